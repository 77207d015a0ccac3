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
    trial = RidgeTrial(training, items if typical_list is None else typical_list)
    return linear_model(training, items, RIDGES[trial.score_errors().argmin()], RIDGES[trial.rating_errors().argmin()])


class RidgeTrial:
    """Tries each of `RIDGES` on validation users, who answer about all `items`."""

    def __init__(self, training: TrainingSet, items: Ints) -> None:
        self.learners, self.validators = training.validation_split
        self.items = items
        popularity = self.learners.popularity[training.targets]
        targets = training.targets[np.argsort(-popularity)[:MOST_VALIDATION_TARGETS]]
        # An item that was asked about is not recommended, and predicting it from its own answer would be no feat.
        self.targets = targets[~np.isin(targets, items)]
        answers = as_dense(self.validators.answers[:, items], training.questions.unknown_answer)
        self.features = self.learners.answer_scale.features(training.questions, items, answers.astype(np.float64))

    def score_errors(self) -> Floats:
        """[ridges] the squared errors of the scores."""
        truth = self.validators.utilities[:, self.targets].toarray() + self.validators.utility_offsets[self.targets]
        predictions = self._predictions(_regress_scores(self.learners, self.items, RIDGES[0]))
        return np.array([np.square(scores - truth).sum(dtype=np.float64) for scores in predictions])

    def rating_errors(self) -> Floats:
        """[ridges] the squared errors of the ratings."""
        truth = self.validators.ratings[:, self.targets].tocoo()
        predictions = self._predictions(_regress_ratings(self.learners, self.items, RIDGES[0]))
        misses = (ratings[truth.coords].clip(*self.learners.questions.scale) - truth.data for ratings in predictions)
        return np.array([np.square(miss).sum(dtype=np.float64) for miss in misses])

    def _predictions(self, regression: ScoreRegression | RatingRegression) -> Iterator[Floats32]:
        for ridge in RIDGES:
            yield regression._replace(ridge=ridge).predict(np.arange(len(self.items)), self.features, self.targets)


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
