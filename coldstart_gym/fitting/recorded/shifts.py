"""What the surprises say about each item.

An item's shift is weighed against the ratings that the model already has of it. Whatever all items share is not a
shift: people have seen more than they ever rate, and may be kinder in an interview. So the asked items gain nothing
as a whole, and one moves only by doing better or worse than the others.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array, hstack
from scipy.special import expit, logit

from coldstart_gym._util.arrays import Flags, Floats
from coldstart_gym.fitting.recorded.replay import ItemAnswers, TopicTaps
from coldstart_gym.interfaces import Arrival
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.questions import UNSEEN, Questions
from coldstart_gym.questions.distribution import RatingDistribution

PSEUDO_RATERS = 3  # so that one answer does not decide about an item without ratings
# The priors on what all items share: almost any level, and a slope near the model's own.
INTERCEPT_DEVIATION = 3.0
SLOPE_DEVIATION = 0.25
EXTREME = 1e-6  # probabilities are kept this far from 0 and 1
LEAST_VARIANCE = 1e-3  # of an answer, as a share of the squared step between two answers
NUDGE = 0.01  # of a standard deviation, for a numerical derivative
PRIOR_TAPS = 10  # as many taps as expected are added to a topic's own

# Anybody can answer, as often as they like, so no number of answers moves an item further than this from its ratings.
MAX_RISE = 2  # the factor on the odds that a user knows the item
MAX_FALL = 4  # wider, since an item can go out of fashion altogether, and nobody's own item gains much by its fall


class Trust(NamedTuple):
    """How firmly a model holds to its items' popularity.

    Attributes:
        raters: [I] how many ratings each item's parameters rest on.
        pseudo_raters: added to those.
        max_rise: the most that answers multiply an item's odds by.
    """

    raters: Floats
    pseudo_raters: float = PSEUDO_RATERS
    max_rise: float = MAX_RISE

    def bounded(self, log_odds: Floats) -> Floats:
        """These shifts, within the limits."""
        return log_odds.clip(-np.log(MAX_FALL), np.log(self.max_rise))


def popularity_shifts(model: TasteModel, replay: ItemAnswers, trust: Trust) -> Floats:
    """[I] what to add to the log-odds of knowing each item, from "haven't seen it" and from tiles.

    It is a logistic regression with a random effect for each item. Questions and tiles each get an intercept and a
    slope on the model's own log-odds.
    """
    questions = model.questions
    is_tile = replay.arrivals == Arrival.SCREEN
    tells_seen = (replay.arrivals == Arrival.ASKED) & model.tables.tells_seen
    used = is_tile | tells_seen
    expected = np.where(is_tile, replay.liked[:, 0], replay.seen.prod(1))[used]
    is_yes = np.where(is_tile | questions.implicit, questions.is_liking(replay.answers), replay.answers != UNSEEN)
    if not used.any():
        return np.zeros(model.items)

    # Each column is scaled by the standard deviation of its coefficient's prior.
    log_odds = logit(expected.astype(np.float64).clip(EXTREME, 1 - EXTREME))
    forms = np.column_stack([is_tile[used], ~is_tile[used]])
    slopes = SLOPE_DEVIATION * forms * (log_odds - log_odds.mean())[:, None]
    deviations = 1 / np.sqrt(
        trust.raters + trust.pseudo_raters
    )  # n ratings pin down the logarithm of a popularity to 1 / sqrt(n)
    items = replay.items[used]
    starts = np.arange(0, items.size + 1, items.shape[1])
    effects = csr_array((deviations[items.ravel()], items.ravel(), starts), (len(items), model.items))
    design = hstack([effects, csr_array(INTERCEPT_DEVIATION * forms), csr_array(slopes)], format="csr")
    return _logistic_regression(design, log_odds, is_yes[used])[: model.items] * deviations


def favourite_shifts(model: TasteModel, replay: ItemAnswers, trust: Trust) -> Floats:
    """[I] likewise from the favourites. Nobody chose those for the user, so they are pooled with the ratings."""
    is_favourite = (replay.arrivals == Arrival.VOLUNTEERED) & model.questions.is_liking(replay.answers)
    if replay.items.shape[1] > 1 or not is_favourite.any():
        return np.zeros(model.items)
    counts = np.bincount(replay.items[is_favourite, 0], minlength=model.items)
    statistics = model.tastes.statistics
    likes = statistics.light_popularity * statistics.like_rate.astype(np.float64)
    likers = trust.raters * statistics.like_rate + trust.pseudo_raters
    return np.asarray(np.log((likers + counts) / (likers + counts.sum() * likes / likes.sum())))


def rating_shifts(model: TasteModel, replay: ItemAnswers, trust: Trust) -> Floats:
    """[I] what to add to each item's mean rating: one Newton step on the answers of the users who know it."""
    used = (replay.arrivals == Arrival.ASKED) & (replay.answers != UNSEEN)
    if model.questions.implicit or not used.any():
        return np.zeros(model.items)
    items = replay.items[used]
    questions = model.questions.about(items)
    variances = model.tastes.statistics.rating_variance.astype(np.float64).clip(
        (NUDGE * model.tastes.opinion_unit) ** 2
    )
    ratings = replay.ratings[used].astype(np.float64)
    mean, variance = _answer_moments(questions, ratings, variances[items])

    surprise = np.zeros(model.items)
    information = np.zeros(model.items)
    step = NUDGE * model.tastes.opinion_unit
    for side, nudge in enumerate(step * np.eye(items.shape[1])):
        slope = (_answer_moments(questions, ratings + nudge, variances[items])[0] - mean) / step
        surprise += np.bincount(items[:, side], slope * (replay.answers[used] - mean) / variance, model.items)
        information += np.bincount(items[:, side], slope**2 / variance, model.items)

    prior = (trust.raters + PSEUDO_RATERS) / variances
    weights = prior / (prior + information)
    shared = (weights @ surprise) / (weights @ information)
    return np.asarray((surprise - shared * information) / (prior + information))


def tap_shifts(taps: TopicTaps) -> Floats:
    """[T] what to add to the log-odds of a tap on each topic. A topic that was never shown follows the others."""
    shown, tapped, expected = taps

    def log_ratio(tapped: Floats, expected: Floats, shown: Floats) -> Floats:
        gain = np.log((tapped + PRIOR_TAPS) / (expected + PRIOR_TAPS))
        return np.asarray(gain - np.log((shown - tapped + PRIOR_TAPS) / (shown - expected + PRIOR_TAPS)))

    shared = log_ratio(tapped.sum(), expected.sum(), shown.sum())
    rates = expit(logit((expected / shown.clip(1)).clip(EXTREME, 1 - EXTREME)) + shared)
    return np.asarray(shared + log_ratio(tapped, rates * shown, shown))


def _logistic_regression(design: csr_array, offsets: Floats, outcomes: Flags) -> Floats:
    """The most probable coefficients under standard normal priors. scikit-learn's takes no offsets."""

    def loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
        log_odds = offsets + design @ coefficients
        loss = np.logaddexp(0, log_odds).sum() - log_odds[outcomes].sum() + coefficients @ coefficients / 2
        return float(loss), design.T @ (expit(log_odds) - outcomes) + coefficients

    start = np.zeros(design.shape[1])
    return np.asarray(minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-12}).x)


def _answer_moments(questions: Questions, ratings: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """[N] the mean and the variance of the answer, given the `ratings` [N, S] to expect and their `variances`."""
    values = questions.values
    if not values.size:
        return ratings[:, 0], variances[:, 0]
    probabilities = questions.probabilities(RatingDistribution(ratings[..., None], variances[..., None]))[..., 0]
    mean = probabilities @ values
    variance = probabilities @ values**2 - mean**2
    return mean, variance.clip(LEAST_VARIANCE * np.diff(values).min() ** 2)
