"""Fixed questionnaires, and the linear predictor that reads them."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse import csc_array, hstack
from scipy.special import entr

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.experiments.backtest.training import Training, tuned, with_values
from coldstart_gym.fitting.groups.validators import filled

RIDGES = (3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
FEATURES = 3  # of an answer: seen, liked, and the rating's distance from the item's mean
RATING_BINS = 5  # for entropies, where ratings take more than `MOST_LEVELS` values
MOST_LEVELS = 10


class LinearPredictor:
    """Ridge regressions from the answers to the first t items of one list, for every t.

    Scores are regressed over all users. An item's rating is regressed over its own raters, and shrunk to the
    regression that all items share.
    """

    def __init__(self, data: Training, items: Ints) -> None:
        self.data, self.items = data, items
        features = self._features(filled(data.matrix[:, items]))
        self._centre, self._base = features.mean(0), data.targets.mean(0)
        features -= self._centre
        self._gram, self._cross = (features.T @ features).astype(float), (features.T @ data.targets).astype(float)
        leans, rated = features[:, FEATURES - 1 :: FEATURES], ~np.isnan(data.truth)
        self._rater_grams = np.stack([leans[raters].T @ leans[raters] for raters in rated.T]).astype(float)
        self._rater_cross = np.nan_to_num(data.truth - data.means[data.scoring]).T @ leans
        self._weights: dict[int, tuple[Floats32, Floats32]] = {}

    @classmethod
    def tuned(cls, data: Training, items: Ints) -> "LinearPredictor":
        """With the ridges that validation users favour, and ready for any number of answers."""
        predictor, ridges = cls(data, items), choose_ridges(data, items)
        predictor._weights = {turns: predictor.solve(turns, *ridges) for turns in range(len(items) + 1)}
        return predictor

    def solve(self, turns: int, ridge: float, rating_ridge: float) -> tuple[Floats32, Floats32]:
        """The weights of scores [3 turns, M] and of ratings [turns, M]."""
        size, grams, cross = FEATURES * turns, self._rater_grams[:, :turns, :turns], self._rater_cross[:, :turns]
        of_scores = np.linalg.solve(self._gram[:size, :size] + ridge * np.eye(size), self._cross[:size])
        penalty = rating_ridge * np.eye(turns)
        shared = np.linalg.solve(grams.sum(0) + penalty, cross.sum(0))
        of_ratings = np.linalg.solve(grams + penalty, (cross + rating_ridge * shared)[..., None])[..., 0].T
        return of_scores.astype(np.float32), of_ratings.astype(np.float32)

    def predict(self, given: Floats | Floats32, weights: tuple[Floats32, Floats32]) -> tuple[Floats32, Floats32]:
        """[B, M] scores and ratings, from the ratings [B, t] of the list's first items."""
        features = self._features(given) - self._centre[: FEATURES * given.shape[1]]
        leans = np.ascontiguousarray(features[:, FEATURES - 1 :: FEATURES])
        return self._base + features @ weights[0], self.data.means[self.data.scoring] + leans @ weights[1]

    def __call__(self, given: Floats) -> tuple[Floats32, Floats32]:
        return self.predict(given, self._weights[given.shape[1]])

    def _features(self, given: Floats | Floats32) -> Floats32:
        parts = _features(self.data, given, self.items[: given.shape[1]])
        return np.nan_to_num(np.stack(parts, 2, dtype=np.float32)).reshape(len(given), -1)


def choose_ridges(data: Training, items: Ints) -> tuple[float, float]:
    """For scores and for ratings, on validation users."""
    learners, validators = data.halves
    trial, given = LinearPredictor(learners, items), filled(validators.matrix[:, items])
    return tuned(lambda ridge: validators.errors(trial.predict(given, trial.solve(len(items), ridge, ridge))), RIDGES)


def most_rated(data: Training, budget: int) -> Ints:
    """The items that most users have rated."""
    return data.askable[:budget]


def entropy0(data: Training, budget: int) -> Ints:
    """The items whose answers have the greatest entropy, "unrated" being one answer (Rashid, Karypis and Riedl)."""
    counts = _histograms(data)
    return _best(data, _entropy(np.c_[counts, data.matrix.shape[0] - counts.sum(1)]), budget)


def helf(data: Training, budget: int) -> Ints:
    """The items with the greatest harmonic mean of scaled entropy and scaled log count (the same authors)."""
    counts = _histograms(data)
    fame = np.log(np.maximum(counts.sum(1), 1)) / np.log(data.matrix.shape[0])
    dispute = _entropy(counts) / np.log(max(counts.shape[1], 2))
    return _best(data, fame * dispute / (fame + dispute + 1e-12), budget)


def best_list(data: Training, budget: int) -> Ints:
    """The list grown by whichever item most lowers the linear predictor's squared error on the scoring items.

    This is a Cholesky factorisation of the features' Gram matrix that picks its next pivots by that gain.
    """
    ridge, count = choose_ridges(data, most_rated(data, budget))[0], len(data.askable)
    # In single precision, centring a feature that every user has would leave an error larger than the ridge.
    features, targets = _feature_matrix(data).astype(np.float64), data.targets.astype(np.float64)
    centre, users = np.asarray(features.mean(0), np.float64), features.shape[0]
    cross = (features.T @ (targets - targets.mean(0))).reshape(FEATURES, count, -1).transpose(1, 0, 2).copy()
    own = np.nonzero(data.askable[:, None] == data.scoring)
    parts = [features[:, at * count : (at + 1) * count] for at in range(FEATURES)]
    blocks = np.array([[(one * other).sum(0) for one in parts] for other in parts], float).T + ridge * np.eye(FEATURES)
    blocks -= users * np.einsum("aq,bq->qab", *[centre.reshape(FEATURES, count)] * 2)
    factor, chosen = np.zeros((count, FEATURES, 0)), list[int]()
    for _ in range(budget):
        cross[own[0], :, own[1]] = 0  # predicting an item from its own answer is no gain
        gains = np.einsum("qab,qab->q", np.linalg.inv(blocks), cross @ cross.transpose(0, 2, 1))
        gains[chosen] = -np.inf
        chosen.append(best := int(gains.argmax()))
        columns = best + count * np.arange(FEATURES)
        gram = np.asarray(features.T @ (features[:, columns].toarray() - centre[columns]))
        gram = gram.reshape(FEATURES, count, FEATURES).transpose(1, 0, 2) - factor @ factor[best].T
        whiten = solve_triangular(np.linalg.cholesky(blocks[best]), np.eye(FEATURES), lower=True)
        step = gram @ whiten.T
        cross -= (step.reshape(-1, FEATURES) @ (whiten @ cross[best])).reshape(cross.shape)
        cross[:, :, data.scoring == data.askable[best]] = 0
        factor, blocks = np.concatenate([factor, step], 2), blocks - step @ step.transpose(0, 2, 1)
        blocks[chosen] = np.eye(FEATURES)
    return data.askable[chosen]


def _features(data: Training, ratings: Floats | Floats32, items: Ints) -> list[np.typing.NDArray[np.generic]]:
    # Half a deviation gives the rating the scale of the two flags, so that one ridge suits all three.
    return [~np.isnan(ratings), ratings >= data.liked_from, (ratings - data.means[items]) / (2 * data.deviation)]


def _feature_matrix(data: Training) -> "csc_array[np.float32]":
    """[U, 3Q] one feature of every question, then the next."""
    answers = data.matrix[:, data.askable]
    parts = _features(data, answers.data, data.askable[answers.indices])
    return hstack([with_values(answers, part) for part in parts], format="csc")


def _histograms(data: Training) -> Floats:
    """[Q, L] how often each question got each rating."""
    answers = data.matrix[:, data.askable]
    levels, level = np.unique(answers.data, return_inverse=True)
    if len(levels) > MOST_LEVELS:
        level = np.digitize(answers.data, np.linspace(levels[0], levels[-1], RATING_BINS + 1)[1:-1])
    counts = np.zeros((len(data.askable), level.max(initial=0) + 1))
    np.add.at(counts, (answers.indices, level), 1)
    return counts


def _entropy(counts: Floats) -> Floats:
    return np.asarray(entr(counts / np.maximum(counts.sum(1, keepdims=True), 1)).sum(1))


def _best(data: Training, merit: Floats, budget: int) -> Ints:
    return data.askable[np.argsort(-merit, kind="stable")[:budget]]
