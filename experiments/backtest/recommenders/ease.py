"""EASE (Steck 2019): a ridge regression of each item on all the others.

With X the interactions and P = (X'X + ridge)^-1, the weight of item i for item j is -P[i, j] / P[j, j]. The largest
matrix inverted here is `MOST_INVERTED` square, whatever the size of the catalogue.
"""

import numpy as np
from scipy.linalg.lapack import spotrf, spotri
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats32
from coldstart_gym.experiments.backtest.histories import Scorer

MOST_INVERTED = 4000  # takes 64 MB, and about a second
ITEMS_AT_ONCE = 2000
DENSE_SHARE = 0.1  # of a matrix's cells that are filled, from which BLAS multiplies it several times as fast


class Ease:
    """Prepares for `interactions` [U, I], and then gives a `Scorer` for any ridge.

    It is exact with up to `MOST_INVERTED` users or items. Beyond that every item is still scored, by its regression on
    the `MOST_INVERTED` most popular ones.
    """

    def __init__(self, interactions: csr_array) -> None:
        self.interactions = interactions
        self.by_item = interactions.T.tocsr()
        users, items = interactions.shape
        self.through_users = users <= min(items, MOST_INVERTED)
        if self.through_users:
            self.gram = (interactions @ self.by_item).toarray()
        else:
            ranked = np.argsort(-np.diff(self.by_item.indptr), kind="stable")
            self.inputs, self.others = np.split(ranked, [MOST_INVERTED])
            inputs = interactions[:, self.inputs]
            self.gram = (self.by_item[self.inputs] @ inputs).toarray()
            overlaps = self.by_item[self.others] @ inputs
            is_dense = overlaps.nnz > DENSE_SHARE * len(self.others) * len(self.inputs)
            self.others_by_inputs = overlaps.toarray() if is_dense else overlaps

    def __call__(self, ridge: float) -> Scorer:
        inverse = _penalised_inverse(self.gram, ridge)
        return self._through_users(inverse) if self.through_users else self._through_items(inverse)

    def _through_items(self, inverse: Floats32) -> Scorer:
        def scores(histories: csr_array) -> Floats32:
            loadings = histories[:, self.inputs] @ inverse
            result = np.empty(histories.shape, np.float32)
            result[:, self.inputs] = -loadings / inverse.diagonal()
            result[:, self.others] = (self.others_by_inputs @ loadings.T).T
            return result

        return scores

    def _through_users(self, inverse: Floats32) -> Scorer:
        """By Woodbury's identity, ridge x P = 1 - X' (XX' + ridge)^-1 X."""
        diagonal = np.empty(self.by_item.shape[0], np.float32)
        for start in range(0, len(diagonal), ITEMS_AT_ONCE):
            raters = self.by_item[start : start + ITEMS_AT_ONCE]
            diagonal[start : start + ITEMS_AT_ONCE] = 1 - raters.multiply(raters @ inverse).sum(1)

        def scores(histories: csr_array) -> Floats32:
            user_weights = inverse @ (self.interactions @ histories.T).toarray()
            return np.asarray(np.divide((self.by_item @ user_weights).T, diagonal, order="C"))

        return scores


def _penalised_inverse(gram: Floats32, ridge: float) -> Floats32:
    penalised = np.array(gram, np.float32, order="F")
    penalised[np.diag_indices_from(penalised)] += ridge
    factor, failed = spotrf(penalised, lower=True, overwrite_a=True)
    if failed:  # the ridge is lost in the rounding of very large counts
        return np.linalg.inv(gram + ridge * np.eye(len(gram))).astype(np.float32)
    triangle, _ = spotri(factor, lower=True, overwrite_c=True)
    inverse = np.ascontiguousarray(triangle + triangle.T)
    inverse[np.diag_indices_from(inverse)] /= 2
    return np.asarray(inverse)
