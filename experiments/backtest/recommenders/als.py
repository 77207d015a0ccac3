"""Alternating least squares for implicit feedback (Hu, Koren and Volinsky 2008), from the `implicit` library."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, csr_matrix

from coldstart_gym._util.arrays import Floats32
from coldstart_gym._util.blas import one_blas_thread
from coldstart_gym._util.errors import require
from coldstart_gym.experiments.backtest.histories import Scorer

ITERATIONS = 8


class Als:
    """Prepares for `interactions` [U, I], and then gives a `Scorer` for any setting."""

    def __init__(self, interactions: csr_array) -> None:
        self.interactions = as_implicit_matrix(interactions)

    def __call__(self, factors: int, ridge: float, confidence: float) -> Scorer:
        model = self.fitted(factors, ridge, confidence)

        def scores(histories: csr_array) -> Floats32:
            users = model.recalculate_user(np.arange(histories.shape[0]), as_implicit_matrix(histories))
            return np.asarray(users @ model.item_factors.T)

        return scores

    def fitted(self, factors: int, ridge: float, confidence: float, threads: int = 1) -> Any:
        """The library's model. `confidence` is the weight of an interaction, against 1 for none."""
        library = require("implicit.cpu.als", "als")
        with one_blas_thread():  # as the library asks
            model = library.AlternatingLeastSquares(
                factors, ridge, confidence, iterations=ITERATIONS, num_threads=threads, random_state=0
            )
            model.fit(self.interactions, show_progress=False)
        return model


def as_implicit_matrix(matrix: csr_array) -> csr_matrix:
    """The same, in the types that the library takes."""
    parts = matrix.data.astype(np.float32), matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return csr_matrix(parts, matrix.shape)
