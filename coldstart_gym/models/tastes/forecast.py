"""From a taste's posterior to what the user will make of each item."""

import math

import numpy as np

from coldstart_gym._util.arrays import Floats32
from coldstart_gym._util.jit import kernel
from coldstart_gym.models.factors.filter import add_scaled
from coldstart_gym.models.factors.measurements import RATED, SEEN, SURE
from coldstart_gym.models.tastes.tables import Candidates

# Abramowitz and Stegun's 26.2.19, highest power first.
_TAIL = tuple(map(np.float32, [5.383e-6, 4.88906e-5, 3.80036e-5, 3.2776263e-3, 2.11410061e-2, 4.9867347e-2, 1]))
_ONE, _HALF, _SURE = np.float32(1), np.float32(0.5), np.float32(SURE)
KNOWN, LIKED, DEVIATION, SCORE = range(4)  # the rows of an outlook


@kernel
def forecast(
    mean: Floats32, covariance: Floats32, shifts: Floats32, catalogue: Candidates
) -> tuple[Floats32, Floats32]:
    """[B, M] scores and [B, M] expected ratings, from tastes [B, R] and [B, R, R] and links' shifts [B, V]."""
    outlook = np.empty((4, len(catalogue.known)), np.float32)
    scores = np.empty((len(mean), outlook.shape[1]), np.float32)
    ratings = np.empty_like(scores)
    for row in range(len(mean)):
        look(outlook, mean[row], covariance[row], shifts[row], catalogue)
        for item in range(outlook.shape[1]):
            scores[row, item] = outlook[SCORE, item]
            ratings[row, item] = catalogue.liked_from + catalogue.width * outlook[LIKED, item]
    return scores, ratings


@kernel(fastmath=True)
def look(outlook: Floats32, mean: Floats32, covariance: Floats32, shifts: Floats32, catalogue: Candidates) -> None:
    """Fill one user's `outlook` [4, M]: the probits of knowing and of liking each item, the deviation of the variable
    behind knowing it, and its score, which is the chance of both."""
    known, liked, deviation, score = outlook[KNOWN], outlook[LIKED], outlook[DEVIATION], outlook[SCORE]
    combine(known, catalogue.loadings[SEEN], mean)
    combine(liked, catalogue.loadings[RATED], mean)
    variances(deviation, catalogue.loadings[SEEN], covariance)
    for item in range(len(known)):
        known[item] += catalogue.known[item] + shifts[catalogue.rows[SEEN, item]]
        liked[item] += shifts[catalogue.rows[RATED, item]]
    for item in range(len(known)):
        deviation[item] = math.sqrt(abs(deviation[item]) + catalogue.noise[item])
        known[item] /= deviation[item]
    for item in range(len(known)):
        rating = catalogue.mean[item] + catalogue.deviation[item] * liked[item]
        liked[item] = (rating - catalogue.liked_from) / catalogue.width
    for item in range(len(known)):
        score[item] = normal_cdf(known[item]) * normal_cdf(liked[item])


@kernel(lean=True, fastmath=True)
def combine(out: Floats32, loadings: Floats32, taste: Floats32) -> None:
    """`out = taste @ loadings`, for loadings [R, M]."""
    for item in range(len(out)):
        out[item] = 0
    for factor in range(len(taste)):
        add_scaled(out, loadings[factor], taste[factor])


@kernel(fastmath=True)
def variances(out: Floats32, loadings: Floats32, covariance: Floats32) -> None:
    """Fill `out` [M] with the variance of `taste @ loadings`, for loadings [R, M]."""
    spread = covariance @ loadings
    out[:] = 0
    for factor in range(len(loadings)):
        for item in range(len(out)):
            out[item] += spread[factor, item] * loadings[factor, item]


@kernel(lean=True, fastmath=True, forceinline=True)
def normal_cdf(x: np.float32) -> np.float32:
    """Phi(x) to six decimals, in a form that vectorises."""
    size, base = min(abs(x), _SURE), np.float32(0)
    for coefficient in _TAIL:
        base = base * size + coefficient
    for _ in range(4):
        base *= base
    tail = _HALF / base
    return tail if x < 0 else _ONE - tail
