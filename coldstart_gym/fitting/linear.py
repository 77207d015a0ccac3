"""From ratings to a `LinearModel`."""

from collections.abc import Iterator

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.fitting.training_set import TrainingSet, as_dense, with_values
from coldstart_gym.models.linear import FEATURES, OPINION, LinearModel, RatingRegression, ScoreRegression
from coldstart_gym.questions import changed_questions

RIDGES = (1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0)
USERS_AT_ONCE = 4096  # keeps the dense features small
MOST_VALIDATION_TARGETS = 300  # the most popular, which fill most of any top ten


def fit_linear_model(training: TrainingSet, items: Ints, typical_list: Ints | None = None) -> LinearModel:
    """The model that may ask about `items`, with the ridges that validation users favour.

    Args:
        typical_list: what a user is asked, if that is only some of the items. The ridges are chosen for it.
    """
    score_errors, rating_errors = validation_errors(training, items if typical_list is None else typical_list)
    return linear_model(training, items, RIDGES[score_errors.argmin()], RIDGES[rating_errors.argmin()])


def validation_errors(training: TrainingSet, items: Ints) -> tuple[Floats, Floats]:
    """The squared errors of scores and of ratings under each of `RIDGES`, for users who answer about all `items`."""
    learners, validators = training.validation_split
    targets = training.targets[np.argsort(-learners.popularity[training.targets])[:MOST_VALIDATION_TARGETS]]
    utilities = validators.utilities[:, targets].toarray() + validators.utility_offsets[targets]
    ratings = validators.ratings[:, targets].tocoo()
    # An item that was asked about is not recommended, and predicting it from its own answer would be no feat.
    counts = ~np.isin(targets, items)

    model = linear_model(learners, items, RIDGES[0], RIDGES[0])
    beliefs = model.beliefs(validators.users)
    beliefs.answers[:] = as_dense(validators.answers[:, items], training.questions.unknown_answer)
    score_errors = []
    rating_errors = []
    for ridge in RIDGES:
        model.for_scores = model.for_scores._replace(ridge=ridge)
        model.for_ratings = model.for_ratings._replace(ridge=ridge)
        score_errors.append(np.square(beliefs.scores(targets) - utilities).sum(0) @ counts)
        misses = beliefs.ratings(targets)[ratings.coords] - ratings.data
        rating_errors.append(np.square(misses) @ counts[ratings.col])
    return np.array(score_errors), np.array(rating_errors)


def linear_model(training: TrainingSet, items: Ints, score_ridge: float, rating_ridge: float) -> LinearModel:
    """The model that may ask about `items`, with these ridges."""
    return LinearModel(
        training.catalogue,
        changed_questions(training.questions, {"askable": items}),
        training.answer_scale,
        _regress_scores(training, items, score_ridge),
        _regress_ratings(training, items, rating_ridge),
    )


def _regress_scores(training: TrainingSet, items: Ints, ridge: float) -> ScoreRegression:
    size = len(items) * FEATURES
    totals = np.zeros(size)
    gram = np.zeros((size, size))
    cross = np.zeros((len(training.catalogue), size), np.float32)
    for rows, features in _features_in_blocks(training, items):
        flat = features.reshape(-1, size)
        # In single precision, centring a feature that every user has would leave an error larger than the ridge.
        precise = flat.astype(np.float64)
        totals += precise.sum(0)
        gram += precise.T @ precise
        cross += training.utilities[rows].T @ flat
    centre = totals / training.users
    gram -= np.outer(totals, centre)
    cross -= np.outer(training.popularity - training.utility_offsets, totals.astype(np.float32))
    return ScoreRegression(training.popularity, centre.astype(np.float32), gram, cross.T.copy(), ridge)


def _regress_ratings(training: TrainingSet, items: Ints, ridge: float) -> RatingRegression:
    gram = np.zeros((len(items), len(items)))
    traces = np.zeros(len(training.catalogue), np.float32)
    cross = np.zeros((len(training.catalogue), len(items)), np.float32)
    for rows, features in _features_in_blocks(training, items):
        opinions = np.ascontiguousarray(features[..., OPINION])
        ratings = training.centred_ratings[rows]
        gram += (opinions.T * np.diff(ratings.indptr)) @ opinions
        traces += with_values(ratings, np.ones(ratings.nnz)).T @ np.square(opinions).sum(1)
        cross += ratings.T @ opinions
    shares = traces / np.float32(np.trace(gram) or 1)
    pooled_cross = cross.sum(0) - cross[items, np.arange(len(items))]  # without each item's own rating
    return RatingRegression(training.mean_ratings, gram, shares, cross.T.copy(), pooled_cross, ridge)


def _features_in_blocks(training: TrainingSet, items: Ints) -> Iterator[tuple[slice, Floats32]]:
    """Some of the users, and the features [users, items, FEATURES] of their answers."""
    answers = training.answers[:, items]
    for start in range(0, training.users, USERS_AT_ONCE):
        rows = slice(start, start + USERS_AT_ONCE)
        block = as_dense(answers[rows], training.questions.unknown_answer)
        yield rows, training.answer_scale.features(training.questions, items, block)
