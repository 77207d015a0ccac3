"""Alternating least squares for implicit feedback (Hu, Koren and Volinsky 2008), from the `implicit` library."""

import math
from typing import Any

import numpy as np
from scipy.sparse import csr_array, csr_matrix

from coldstart_gym._util.arrays import Floats32
from coldstart_gym._util.blas import one_blas_thread
from coldstart_gym._util.errors import require
from coldstart_gym.experiments.backtest.histories import Scorer

ENTRIES_AT_ONCE = 1000  # of histories, whose factors then stay in the processor's cache


class Als:
    """Prepares for `interactions` [U, I], and then gives a `Scorer` for any setting."""

    def __init__(self, interactions: csr_array) -> None:
        self.interactions = as_implicit_matrix(interactions)

    def __call__(self, factors: int, ridge: float, confidence: float) -> Scorer:
        item_factors = self.fitted(factors, ridge, confidence).item_factors
        return lambda histories: user_factors(histories, item_factors, ridge, confidence) @ item_factors.T

    def fitted(self, factors: int, ridge: float, confidence: float, threads: int = 1) -> Any:
        """The library's model. `confidence` is the weight of an interaction, against 1 for none."""
        library = require("implicit.cpu.als", "als")
        with one_blas_thread():  # as the library asks
            model = library.AlternatingLeastSquares(factors, ridge, confidence, num_threads=threads, random_state=0)
            model.fit(self.interactions, show_progress=False)
        return model


def user_factors(histories: csr_array, item_factors: Floats32, ridge: float, confidence: float) -> Floats32:
    """[B, F] what the library's `recalculate_user` gives for `histories` [B, I] of ones, and `item_factors` [I, F].

    The library solves F equations for each user. By Woodbury's identity, one for each item of the history will do.
    """
    gram = item_factors.T.astype(np.float64) @ item_factors
    inverse = np.linalg.inv(gram + ridge * np.eye(len(gram)))
    told, places = np.unique(histories.indices, return_inverse=True)
    whitened = item_factors[told] @ np.linalg.cholesky(inverse)
    lengths = np.diff(histories.indptr)
    weights = np.empty(histories.nnz)
    for length in np.unique(lengths[lengths > 0]):
        entries = histories.indptr[:-1][lengths == length, None] + np.arange(length)
        for block in np.array_split(entries, math.ceil(entries.size / ENTRIES_AT_ONCE)):
            own = whitened[places[block]]
            system = np.eye(length) + (confidence - 1) * (own @ own.transpose(0, 2, 1))
            weights[block] = np.linalg.solve(system, np.full(length, float(confidence)))
    weighted = csr_array((weights, places, histories.indptr), (len(lengths), len(told)))
    return np.asarray(weighted @ item_factors[told] @ inverse, np.float32)


def as_implicit_matrix(matrix: csr_array) -> csr_matrix:
    """The same, in the types that the library takes."""
    parts = matrix.data.astype(np.float32), matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return csr_matrix(parts, matrix.shape)
