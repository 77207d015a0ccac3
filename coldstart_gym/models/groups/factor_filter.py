"""The Bayes update of a user's group and factors: a Gaussian for each group, all of one covariance.

A continuous rating is a Kalman step. Any other answer says that a normal variable lies in an interval, and the
Gaussian with the same mean and variance replaces the exact posterior (assumed density filtering). The order of such
answers therefore changes the belief slightly.
"""

import math
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arithmetic import add_scaled, dot
from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.references import by_reference
from coldstart_gym.models.groups.factors import RATED, SEEN, Measurements
from coldstart_gym.questions import UNSEEN
from coldstart_gym.questions.levels import nearest_level

# In standard deviations:
_FAR = 30.0  # beyond which a normal tail underflows
_NARROW = 1e-4  # an interval narrower than this is a point
_WILDEST = 8.0  # a rating farther out moves the factors as a merely extreme one does

_LEAST_WIDTH = 1e-12  # of an answer's interval, which tells it from a continuous rating's point
_ROOT_TWO = math.sqrt(2)
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


@by_reference
class Posterior(NamedTuple):
    """What is believed about B users.

    Attributes:
        log_odds, probabilities: [B, G] of each group; the log-odds are against the likeliest.
        means: [B, G, R] the user's factors, if they are a member of the group.
        covariance: [B, R, R] of the factors, in any group.
    """

    log_odds: Floats
    probabilities: Floats
    means: Floats32
    covariance: Floats32


@kernel
def update(posterior: Posterior, measurements: Measurements, questions: Ints, answers: Floats) -> None:
    """Take each user's answer [B] to a question [B] of `measurements`. A `SKIPPED` one changes nothing."""
    _, groups, rank = posterior.means.shape
    bounds = np.empty((groups, 2))
    moments = np.empty((groups, 2))
    gain = np.empty(rank, np.float32)
    for row in range(len(answers)):
        question = questions[row]
        answer = answers[row]
        if math.isnan(answer):
            continue
        log_odds = posterior.log_odds[row]
        probabilities = posterior.probabilities[row]
        means = posterior.means[row]
        covariance = posterior.covariance[row]
        for variable in (SEEN, RATED):
            if variable == SEEN and measurements.seen_from[question, 0] == -math.inf:
                continue
            if variable == RATED and answer == UNSEEN:
                continue
            _bound_variable(bounds, log_odds, measurements, question, variable, answer)
            direction = measurements.directions[question, variable]
            deviation = math.sqrt(_project(gain, covariance, direction) + measurements.noise[question, variable])
            _weigh_groups(moments, log_odds, probabilities, means, direction, bounds, deviation)
            _move_factors(means, covariance, probabilities, moments, gain, deviation)


@kernel(lean=True)
def truncated(low: float, high: float) -> tuple[float, float, float]:
    """Of a standard normal that is known to lie from `low` to `high`.

    Returns:
        The log-probability of that (for a point, the log-density), its mean, and the share of variance that is gone.
    """
    sign = 1.0
    if low + high > 0:  # mirror it into the lower tail, which keeps its digits
        low, high = -high, -low
        sign = -1.0
    if high < -_FAR or high - low < _NARROW:
        width = 1.0 if high == low else min(high - low, 1 / _FAR)
        return math.log(width / _ROOT_TWO_PI) - high * high / 2, sign * high, 1.0

    probability = math.erfc(-high / _ROOT_TWO) / 2
    density_at_high = math.exp(-high * high / 2) / _ROOT_TWO_PI
    mean = -density_at_high
    edge_terms = high * density_at_high
    if low > -math.inf:
        density_at_low = math.exp(-low * low / 2) / _ROOT_TWO_PI
        probability -= math.erfc(-low / _ROOT_TWO) / 2
        mean += density_at_low
        edge_terms -= low * density_at_low
    mean /= probability
    variance_gone = mean * mean + edge_terms / probability
    return math.log(probability), sign * mean, min(max(variance_gone, 0.0), 1.0)


@kernel(lean=True)
def _bound_variable(
    bounds: Floats, log_odds: Floats, measurements: Measurements, question: int, variable: int, answer: float
) -> None:
    """Fill `bounds` [G, 2] with where the answer puts the variable in each group. A rating puts it at one point."""
    level = nearest_level(measurements.values, answer)
    for group in range(len(bounds)):
        cuts = measurements.cuts[question, group]
        if variable == SEEN:
            seen_from = measurements.seen_from[question, group]
            low, high = (-math.inf, seen_from) if answer == UNSEEN else (seen_from, math.inf)
        elif len(measurements.values) > 0:
            low = cuts[level]
            high = max(cuts[level + 1], low + _LEAST_WIDTH)
        else:
            mean = cuts[0]
            deviation = cuts[1]
            low = (answer - mean) / deviation
            high = low
            log_odds[group] -= math.log(deviation)  # the density of the rating, and not of the variable
        bounds[group, 0] = low
        bounds[group, 1] = high


@kernel(lean=True)
def _weigh_groups(
    moments: Floats,
    log_odds: Floats,
    probabilities: Floats,
    means: Floats32,
    direction: Floats32,
    bounds: Floats,
    deviation: float,
) -> None:
    """Weigh the groups by the answer's likelihood, and fill `moments` [G, 2] with those of `truncated` in each."""
    top = -math.inf
    for group in range(len(means)):
        expected = _dot(means[group], direction)
        low = (bounds[group, 0] - expected) / deviation
        high = (bounds[group, 1] - expected) / deviation
        log_likelihood, moments[group, 0], moments[group, 1] = truncated(low, high)
        log_odds[group] += log_likelihood
        top = max(top, log_odds[group])
    total = 0.0
    for group in range(len(means)):
        log_odds[group] -= top
        probabilities[group] = math.exp(log_odds[group])
        total += probabilities[group]
    for group in range(len(means)):
        probabilities[group] /= total


@kernel(lean=True)
def _move_factors(
    means: Floats32, covariance: Floats32, probabilities: Floats, moments: Floats, gain: Floats32, deviation: float
) -> None:
    """Move each group's mean along `gain` [R], and narrow the covariance by the groups' average."""
    variance_gone = 0.0
    for group in range(len(means)):
        surprise = min(max(moments[group, 0], -_WILDEST), _WILDEST)
        _add_scaled(means[group], gain, surprise / deviation)
        variance_gone += probabilities[group] * moments[group, 1]
    for factor in range(len(gain)):
        _add_scaled(covariance[factor], gain, -gain[factor] * variance_gone / deviation**2)


@kernel(lean=True, fastmath=True)
def _project(gain: Floats32, covariance: Floats32, direction: Floats32) -> float:
    """Fill `gain` [R] with the factors' covariance with `direction @ factors`, and return the variance of that."""
    for factor in range(len(gain)):
        gain[factor] = _dot(covariance[factor], direction)
    return max(_dot(gain, direction), 0.0)


# These two are kernels of their own, since they may use fast arithmetic and their callers, which meet infinities, not.
@kernel(lean=True, fastmath=True)
def _dot(one: Floats32, other: Floats32) -> float:
    return float(dot(one, other, len(one)))


@kernel(lean=True, fastmath=True)
def _add_scaled(target: Floats32, vector: Floats32, scale: float) -> None:
    add_scaled(target, vector, scale, len(target))
