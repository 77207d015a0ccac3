"""The Bayes update of a taste: a mixture of Gaussians that share one covariance, for a batch of users.

A continuous rating is a Kalman step. Any other answer says that a normal variable lies in an interval, and the
Gaussian with the same mean and variance replaces the exact posterior (assumed density filtering).
"""

import copy
import math
from typing import Self

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.models.factors.measurements import SURE, Measurements
from coldstart_gym.questions import UNSEEN
from coldstart_gym.questions.levels import nearest_level

_FAR = 30.0  # standard deviations, beyond which a normal tail underflows
_NARROW = 1e-4
_NO_LINKS = np.zeros((0, 0), np.float32)


class Mixtures:
    """Each of B users' tastes, as C Gaussians that start at `centres` [C, R] with the covariance `spread` [R, R].

    Attributes:
        means, covariance: [B, C, R] and [B, R, R].
        probabilities, log_odds: [B, C] of each Gaussian, and against the likeliest. The caller restarts these two.
        shifts: [B, V] how far `links` [V, V] have moved each linked variable.
    """

    def __init__(
        self, centres: Floats32, spread: Floats32, log_odds: Floats, probabilities: Floats, links: Floats32 = _NO_LINKS
    ) -> None:
        self._centres, self._spread, self._links, size = centres, spread, links, len(log_odds)
        self.log_odds, self.probabilities = log_odds, probabilities
        self.means = np.zeros((size, *centres.shape), np.float32)
        self.covariance = np.zeros((size, *spread.shape), np.float32)
        self.shifts = np.zeros((size, len(links)), np.float32)

    def reset(self, rows: Ints) -> None:
        """Forget what `rows` have answered."""
        self.means[rows], self.covariance[rows], self.shifts[rows] = self._centres, self._spread, 0

    def update(self, measurements: Measurements, questions: Ints, answers: Floats) -> None:
        """Take each user's answer [B] to a question [B] of `measurements`. A `SKIPPED` one changes nothing."""
        state = self.means, self.covariance, self.log_odds, self.probabilities, self.shifts
        _update(*state, self._links, measurements, questions, answers)

    def select(self, rows: Ints, log_odds: Floats, probabilities: Floats) -> Self:
        """A copy of `rows`, which keeps their weights in the two arrays given."""
        selected = copy.copy(self)
        selected.log_odds = log_odds
        selected.probabilities = probabilities
        selected.means = self.means[rows]
        selected.covariance = self.covariance[rows]
        selected.shifts = self.shifts[rows]
        return selected

    def moments(self) -> tuple[Floats32, Floats32]:
        """The mean [B, R] and covariance [B, R, R] of each user's whole mixture."""
        shares = self.probabilities.astype(np.float32)[:, None]
        mean = shares @ self.means
        gaps = self.means - mean
        return mean[:, 0], self.covariance + (gaps.transpose(0, 2, 1) * shares) @ gaps


@kernel
def _update(
    means: Floats32,
    covariance: Floats32,
    log_odds: Floats,
    probabilities: Floats,
    shifts: Floats32,
    links: Floats32,
    measurements: Measurements,
    questions: Ints,
    answers: Floats,
) -> None:
    bounds, scratch = np.empty((means.shape[1], 2)), np.empty((means.shape[1], 2))
    gain, sides = np.empty(means.shape[2], np.float32), measurements.rows.shape[2] if len(links) else 0
    for row in range(len(answers)):
        question, answer = questions[row], answers[row]
        for slot in range(0 if math.isnan(answer) else 1 if answer == UNSEEN else 2):
            if slot == 0 and measurements.seen_from[question, 0] == -math.inf:
                continue
            shift = 0.0
            for side in range(sides):
                shift += (
                    measurements.weights[question, slot, side] * shifts[row, measurements.rows[question, slot, side]]
                )
            _bound(bounds, log_odds[row], measurements, question, slot, answer)
            direction = measurements.directions[question, slot]
            deviation = math.sqrt(_project(gain, covariance[row], direction) + measurements.noise[question, slot])
            _weigh(scratch, log_odds[row], probabilities[row], means[row], direction, bounds, shift, deviation)
            surprise = _step(means[row], covariance[row], probabilities[row], scratch, gain, deviation)
            for side in range(sides):
                linked = links[measurements.rows[question, slot, side]]
                add_scaled(shifts[row], linked, measurements.weights[question, slot, side] * surprise)


@kernel(lean=True)
def _bound(
    bounds: Floats, log_odds: Floats, measurements: Measurements, question: int, slot: int, answer: float
) -> None:
    """Fill `bounds` [C, 2] with where the answer puts the variable. A rating puts it at one point."""
    values = measurements.values
    level = nearest_level(values, answer)
    for part in range(len(bounds)):
        group = min(part, measurements.cuts.shape[1] - 1)  # clusters all share the population's one table
        if slot == 0:
            cut = measurements.seen_from[question, group]
            bounds[part, 0], bounds[part, 1] = (-math.inf, cut) if answer == UNSEEN else (cut, math.inf)
        elif len(values):
            bounds[part, 0] = measurements.cuts[question, group, level]
            bounds[part, 1] = max(measurements.cuts[question, group, level + 1], bounds[part, 0] + 1e-12)
        else:
            deviation = measurements.cuts[question, group, 1]
            bounds[part, 0] = bounds[part, 1] = (answer - measurements.cuts[question, group, 0]) / deviation
            log_odds[part] -= math.log(deviation)


@kernel(lean=True)
def _weigh(
    moves: Floats,
    log_odds: Floats,
    probabilities: Floats,
    means: Floats32,
    direction: Floats32,
    bounds: Floats,
    shift: float,
    deviation: float,
) -> None:
    """Reweigh the Gaussians by the answer's chance, and note in `moves` [C, 2] how it would move and narrow each."""
    top, total = -math.inf, 0.0
    for part in range(len(means)):
        centre = dot(means[part], direction) + shift
        low, high = (bounds[part, 0] - centre) / deviation, (bounds[part, 1] - centre) / deviation
        log_chance, moves[part, 0], moves[part, 1] = truncated(low, high)
        log_odds[part] += log_chance
        top = max(top, log_odds[part])
    for part in range(len(means)):
        log_odds[part] -= top
        probabilities[part] = math.exp(log_odds[part])
        total += probabilities[part]
    for part in range(len(means)):
        probabilities[part] /= total


@kernel(lean=True)
def _step(
    means: Floats32, covariance: Floats32, probabilities: Floats, moves: Floats, gain: Floats32, deviation: float
) -> float:
    """Move the means and narrow the covariance. Returns the answer's surprise, over the variable's variance."""
    surprise, narrowing = 0.0, 0.0
    for part in range(len(means)):
        move = min(max(moves[part, 0], -SURE), SURE) / deviation  # a wild rating counts as a merely extreme one
        add_scaled(means[part], gain, move)
        surprise += probabilities[part] * move
        narrowing += probabilities[part] * moves[part, 1]
    for factor in range(len(gain)):
        add_scaled(covariance[factor], gain, -gain[factor] * narrowing / deviation**2)
    return surprise


@kernel(lean=True)
def truncated(low: float, high: float) -> tuple[float, float, float]:
    """For a standard normal known to lie from `low` to `high`: the log-chance of that (for a point, the log-density),
    its mean, and the share of its variance that has gone."""
    sign = 1.0
    if low + high > 0:  # the lower tail keeps its digits
        low, high, sign = -high, -low, -1.0
    if high < -_FAR or high - low < _NARROW:
        width = 1.0 if high == low else min(high - low, 1 / _FAR)
        return math.log(width / math.sqrt(2 * math.pi)) - high * high / 2, sign * high, 1.0
    chance, at_high = math.erfc(-high / math.sqrt(2)) / 2, math.exp(-high * high / 2) / math.sqrt(2 * math.pi)
    mean, edges = -at_high, high * at_high
    if low > -math.inf:
        at_low = math.exp(-low * low / 2) / math.sqrt(2 * math.pi)
        chance, mean, edges = chance - math.erfc(-low / math.sqrt(2)) / 2, mean + at_low, edges - low * at_low
    mean /= chance
    return math.log(chance), sign * mean, min(max(mean * mean + edges / chance, 0.0), 1.0)


@kernel(lean=True, fastmath=True)
def _project(gain: Floats32, covariance: Floats32, direction: Floats32) -> float:
    """Fill `gain` [R] with the taste's covariance with `direction @ taste`, and return the variance of that."""
    for factor in range(len(gain)):
        gain[factor] = dot(covariance[factor], direction)
    return max(dot(gain, direction), 0.0)


@kernel(lean=True, fastmath=True)
def dot(one: Floats32, other: Floats32) -> float:
    """The inner product of two vectors."""
    total = np.float32(0)
    for at in range(len(one)):
        total += one[at] * other[at]
    return float(total)


@kernel(lean=True, fastmath=True)
def add_scaled(target: Floats32, vector: Floats32, scale: float) -> None:
    """`target += scale * vector`, without a temporary."""
    single = np.float32(scale)
    for at in range(len(target)):
        target[at] += single * vector[at]
