"""The factors through which a user's answers go together within a group."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri
from sklearn.utils.extmath import randomized_range_finder

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.fitting.groups.correlations import PSEUDO_USERS, density
from coldstart_gym.fitting.groups.tallies import Matrix
from coldstart_gym.models.answer_tables import RatingTables
from coldstart_gym.models.groups.factors import RATED, SEEN

MOST_EXPLAINED = 0.9  # of any variable's variance
TAIL_EXPLAINED = 0.6  # the same beyond the core items, where loadings rest on few users
FIRST_EXPLAINED = 0.6  # the most that a variable starts with, before the factors are known
RATING_WEIGHT = 0.5  # against "seen", in choosing the factors
SPARE_DIRECTIONS = 24  # carried along, so that the wanted ones converge
ROUNDS = 3
LEAST_WITHIN = 0.01  # of a factor's variance, which is left within a group


class Spectrum(NamedTuple):
    """The leading eigenvalues [E], largest first, and vectors [2C, E] of correlations weighted by `weights` [2C]."""

    values: Floats32
    vectors: Floats32
    weights: Floats32

    def loadings(self, rank: int) -> Floats32:
        """[2, C, rank]. Each factor gives up half of the first one left out, which stands for the sampling noise."""
        noise = max(self.values[rank], 0) / 2 if rank < len(self.values) else 0
        loadings = self.vectors[:, :rank] * np.sqrt(np.maximum(self.values[:rank] - noise, 0))
        return _capped(loadings / self.weights[:, None], MOST_EXPLAINED).reshape(2, len(loadings) // 2, -1)


def principal_axes(correlations: Floats32, seen: Floats, rank: int, rng: np.random.Generator) -> Spectrum:
    """Principal-axis factoring of the `correlations` [2C, 2C]: the diagonal follows what the factors explain.

    Items with high seen-rates `seen` [C] weigh more, as their correlations are measured better.
    """
    weights = np.outer([1, RATING_WEIGHT], np.sqrt(seen)).ravel().astype(np.float32)
    matrix = correlations * weights * weights[:, None]
    explained = np.abs(correlations).max(1).clip(0, FIRST_EXPLAINED)
    size = min(rank + SPARE_DIRECTIONS, len(matrix))
    for _ in range(ROUNDS):
        np.fill_diagonal(matrix, explained * weights**2)
        basis = randomized_range_finder(matrix, size=size, n_iter=2, random_state=int(rng.integers(2**31)))
        values, rotation = np.linalg.eigh(basis.T @ matrix @ basis)
        spectrum = Spectrum(values[::-1], basis @ rotation[:, ::-1], weights)
        explained = np.square(spectrum.loadings(rank)).sum(2).ravel()
    return spectrum


def all_loadings(scores: Matrix, core: Ints, of_core: Floats32, seen: Floats) -> Floats32:
    """[2, I, R] the loadings `of_core` items, and for the others those that their raters' factors imply.

    Args:
        scores, seen: [users, I] the standardised ratings, and [I] the seen-rates.
    """
    rated = csr_array((np.ones_like(scores.data), scores.indices, scores.indptr), scores.shape)
    # How far a unit of an item's normal variable moves the flag for knowing it, and its score (0 if unknown).
    slopes = np.stack([density(ndtri(seen)), seen]).astype(np.float32)
    variances = np.stack([seen * (1 - seen), seen])[:, core] * (1 - np.square(of_core).sum(2)) + 1e-6

    # The best linear estimate of each user's factors, from the core items.
    covariances = slopes[:, core, None] * of_core
    weights = (covariances / variances[..., None]).astype(np.float32)
    identity = np.eye(of_core.shape[2])
    precision = identity + np.einsum("vcr,vcs->rs", weights, covariances)
    factors = (rated[:, core] @ weights[SEEN] + scores[:, core] @ weights[RATED]) @ np.linalg.inv(precision)
    factors -= factors.mean(0)

    spread = factors.T @ factors + PSEUDO_USERS * identity
    regression = np.linalg.solve(spread, factors.T).T.astype(np.float32)
    covariances = np.array([rated.T @ regression, scores.T @ regression])
    loadings = covariances / slopes[..., None].clip(1e-9)
    raters = np.bincount(scores.indices, minlength=scores.shape[1])[:, None]
    loadings = _capped(loadings * raters / (raters + PSEUDO_USERS), TAIL_EXPLAINED).astype(np.float32)
    loadings[:, core] = of_core
    return loadings


def covariance_within(groups: RatingTables, prior: Floats, population: RatingTables, loadings: Floats32) -> Floats:
    """[R, R] the factors' covariance, less that of the factors which best explain each group's own tables."""
    assert groups.seen is not None
    assert population.seen is not None
    probits = ndtri(groups.seen.clip(1e-9, 1 - 1e-9))
    gaps = np.hstack([probits - prior @ probits, (groups.mean - population.mean) / np.sqrt(population.variance)])
    seen = population.seen[0]
    flat = loadings.reshape(-1, loadings.shape[2])
    weighted = flat.T * np.concatenate([4 * seen * (1 - seen), seen])
    identity = np.eye(loadings.shape[2])
    centres = np.linalg.solve(weighted @ flat + 1e-3 * identity, weighted @ gaps.T)
    sizes, axes = np.linalg.eigh(identity - centres * prior @ centres.T)
    return np.asarray(axes * sizes.clip(LEAST_WITHIN) @ axes.T)


def _capped(loadings: Floats32, most: float) -> Floats32:
    """`loadings` [..., R], scaled down wherever they would explain more than `most` of a variance."""
    return np.asarray(loadings * np.sqrt(most / np.maximum(np.square(loadings).sum(-1, keepdims=True), most)))
