"""Forward selection of questions for a ridge regression: the search behind `best-list`.

It is a Cholesky factorisation of the features' Gram matrix that picks its next pivots by their gain. With R the
features of a question less what the chosen ones explain, and Y the centred utilities, asking it lowers the penalised
squared error by trace((R'R + ridge)^-1 R'Y Y'R). Both small matrices are kept up to date for every question.
"""

import numpy as np
from scipy.sparse import csc_array, hstack

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym.agents.recommend.covariances import covariance_products
from coldstart_gym.fitting.small_matrices import invert_in_place
from coldstart_gym.fitting.training_set import TrainingSet
from coldstart_gym.models.linear import FEATURES


def select_forward(training: TrainingSet, length: int, ridge: float) -> Ints:
    """[length] the positions of the chosen items, in order."""
    search = _Search(training, ridge)
    chosen: list[int] = []
    for _ in range(length):
        gains = search.gains()
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        search.add(chosen[-1])
    return training.candidates[chosen]


class _Search:
    """The state of the factorisation, for Q candidates with K features each, M targets and C chosen features.

    Attributes:
        grams, products: [Q, K, K] R'R + ridge, and R'Y Y'R.
        factor: [Q, K, C] the columns of the Cholesky factor so far.
        explained: [C, M] the chosen features' whitened products with Y.
        own_target, own_cross: [Q] each candidate's place among the targets, or -1, and [Q, K] that column of R'Y.
        is_open: [M] whether a target still counts. One that has been asked about will not be recommended.
    """

    def __init__(self, training: TrainingSet, ridge: float) -> None:
        answers = training.candidate_answers.tocsc()
        count = answers.shape[1]
        question_of_entry = np.repeat(np.arange(count), np.diff(answers.indptr))
        values = training.answer_scale.features(
            training.questions, training.candidates[question_of_entry], answers.data.astype(np.float64)
        )
        self.products, self.totals = covariance_products(answers, values, training.target_utilities, np.full(count, -1))

        # In single precision, centring a feature that every user has would leave an error larger than the ridge.
        layout = answers.indices, answers.indptr
        parts = [csc_array((column, *layout), answers.shape, np.float64) for column in values.T]
        self.features = hstack(parts, format="csc")
        self.features.eliminate_zeros()
        self.utilities = training.target_utilities.astype(np.float64)
        self.mean_utilities: Floats = self.utilities.mean(0)
        self.grams = np.empty((count, FEATURES, FEATURES))
        for one, other in np.ndindex(FEATURES, FEATURES):
            terms = values[:, one].astype(np.float64) * values[:, other]
            self.grams[:, one, other] = np.bincount(question_of_entry, terms, count)
        self.grams += ridge * np.eye(FEATURES) - _outer(self.totals) / training.users
        self.factor = np.zeros((count, FEATURES, 0))
        self.explained = np.zeros((0, len(training.targets)))

        self.own_target = training.own_targets
        self.is_open = np.ones(len(training.targets), np.bool_)
        own_utilities = training.utilities[:, training.candidates]
        self.own_cross: Floats = np.column_stack([part.multiply(own_utilities).sum(0) for part in parts])
        self.own_cross -= self.totals * self.mean_utilities[self.own_target, None]

    def gains(self) -> Floats:
        """[Q] how much each candidate would lower the error on the targets other than itself."""
        products = self.products - _outer(self.own_cross * (self.own_target >= 0)[:, None])
        inverses = invert_in_place(self.grams.transpose(1, 2, 0).copy())
        return np.asarray(np.einsum("abq,qba->q", inverses, products))

    def add(self, question: int) -> None:
        """Choose a candidate."""
        if self.own_target[question] >= 0:
            self._close_target(self.own_target[question])
        count = len(self.grams)
        features = self.features[:, question + count * np.arange(FEATURES)].toarray()
        features -= features.mean(0)
        whitening = np.linalg.inv(np.linalg.cholesky(self.grams[question]))
        explained = whitening @ ((self.utilities.T @ features).T - self.factor[question] @ self.explained)
        explained *= self.is_open

        # One pass over the sparse features serves both products.
        both = self._times_residuals(
            np.hstack([features, self._times_utilities(explained.T)]),
            np.hstack([self.factor[question].T, self.explained @ explained.T]),
        )
        step = _times(both[..., :FEATURES], whitening.T)
        step[question] = 0  # its own block is finished with, and must stay invertible
        transposed = step.transpose(0, 2, 1).copy()
        overlap = both[..., FEATURES:] @ transposed
        self.products -= overlap + overlap.transpose(0, 2, 1)
        self.products += _times(step, explained @ explained.T) @ transposed
        self.grams -= step @ transposed
        self.own_cross -= np.einsum("qab,bq->qa", step, explained[:, self.own_target])
        self.factor = np.concatenate([self.factor, step], axis=2)
        self.explained = np.concatenate([self.explained, explained])

    def _close_target(self, target: int) -> None:
        selector = np.zeros((len(self.is_open), 1))
        selector[target] = 1
        cross = self._times_residuals(self._times_utilities(selector), self.explained @ selector)
        self.products -= _outer(cross[..., 0])
        self.is_open[target] = False

    def _times_utilities(self, columns: Floats) -> Floats:
        """[U, N] Y times `columns` [M, N]."""
        return np.asarray(self.utilities @ columns - self.mean_utilities @ columns)

    def _times_residuals(self, columns: Floats, with_chosen: Floats) -> Floats:
        """[Q, K, N] R' times centred `columns` [U, N], whose whitened products with the chosen features are [C, N]."""
        products = np.asarray(self.features.T @ columns).reshape(FEATURES, len(self.grams), -1).transpose(1, 0, 2)
        return np.asarray(products - _times(self.factor, with_chosen))


def _times(stack: Floats, matrix: Floats) -> Floats:
    """`stack @ matrix` as one product, where NumPy would make one for each of the stack."""
    return np.tensordot(stack, matrix, 1)


def _outer(vectors: Floats) -> Floats:
    """[Q, K, K] each of `vectors` [Q, K] times itself."""
    return vectors[:, :, None] * vectors[:, None, :]
