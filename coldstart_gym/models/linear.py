"""`LinearModel`: ridge regressions from a user's answers to what they like, and to how they would rate it.

It keeps the second moments of its training users, and solves the regression for whichever questions a user has
answered. It suits a short list of questions, since its tables are [questions, items].
"""

import copy
import hashlib
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.interfaces import FINGERPRINT_DIGITS, Beliefs, UserModel
from coldstart_gym.questions import SKIPPED, Questions

# The features of an answer.
KNOWN = 0
LIKED = 1
OPINION = 2
FEATURES = 3


class AnswerScale(NamedTuple):
    """Turns answers into features.

    Attributes:
        means: [I] the mean answer of those who know each item.
        unit: the distance from that mean that makes an opinion of 1.
    """

    means: Floats32
    unit: float

    def features(self, questions: Questions, items: Ints, answers: NDArray[Any]) -> Floats32:
        """[..., FEATURES] of `answers` [...] about `items` [...]. All are 0 for an item that the user does not know."""
        known = questions.is_answered(answers)
        features = np.empty((*answers.shape, FEATURES), np.float32)
        features[..., KNOWN] = known
        features[..., LIKED] = questions.is_liking(answers)
        features[..., OPINION] = np.where(known, (answers - self.means[items]) / self.unit, 0)
        return features


class ScoreRegression(NamedTuple):
    """Regresses each item's score on all features, over all users. F is Q x FEATURES.

    Attributes:
        base: [I] the scores before any answer.
        centre: [F] the features' means.
        gram, cross: [F, F] and [F, I] the centred features' products with each other and with the scores.
    """

    base: Floats32
    centre: Floats32
    gram: Floats
    cross: Floats32
    ridge: float

    def predict(self, asked: Ints, features: Floats32, items: Ints) -> Floats32:
        """[B, M] the scores of users who have answered the questions `asked` [T] with `features` [B, T, FEATURES]."""
        columns = (asked[:, None] * FEATURES + np.arange(FEATURES)).ravel()
        centred = features.reshape(len(features), -1) - self.centre[columns]
        penalised = self.gram[columns][:, columns] + self.ridge * np.eye(len(columns))
        loadings = centred @ np.linalg.inv(penalised).astype(np.float32)
        scores: Floats32 = loadings @ self.cross[columns].take(items, axis=1)
        scores += self.base[items]
        return scores


class RatingRegression(NamedTuple):
    """Regresses each item's rating on the opinions of its own raters, and shrinks to the regression of all ratings.

    The Gram matrix of an item's raters is taken to be a share of that of all ratings. One eigendecomposition then
    solves every item's regression, and where everybody has rated everything it does so exactly.

    Attributes:
        base: [I] each item's mean rating.
        gram: [Q, Q] the opinions' products, summed over all ratings.
        shares: [I] each item's part of `gram`.
        cross, pooled_cross: [Q, I] the opinions' products with the centred ratings, and [Q] their sum over the items.
    """

    base: Floats32
    gram: Floats
    shares: Floats32
    cross: Floats32
    pooled_cross: Floats32
    ridge: float

    def predict(self, asked: Ints, features: Floats32, items: Ints) -> Floats32:
        """[B, M] ratings, which may lie outside the scale. The arguments are those of `ScoreRegression.predict`."""
        variances, axes = np.linalg.eigh(self.gram[asked][:, asked])
        variances = variances.astype(np.float32)[:, None]
        axes = axes.astype(np.float32)
        pooled = axes.T @ self.pooled_cross[asked, None] / (variances + self.ridge)
        weights = axes.T @ self.cross[asked].take(items, axis=1) + self.ridge * pooled
        weights /= variances * self.shares[items] + self.ridge
        ratings: Floats32 = (features[..., OPINION] @ axes) @ weights
        ratings += self.base[items]
        return ratings


class LinearModel(UserModel):
    """The recommender of a fixed questionnaire. `fitting.linear.fit_linear_model` makes one from ratings."""

    def __init__(
        self,
        catalogue: Catalogue,
        questions: Questions,
        answer_scale: AnswerScale,
        for_scores: ScoreRegression,
        for_ratings: RatingRegression,
    ) -> None:
        super().__init__(catalogue, questions, name="linear", origin="ridge regressions, fitted to ratings")
        self.answer_scale = answer_scale
        self.for_scores = for_scores
        self.for_ratings = for_ratings

    def beliefs(self, size: int) -> "LinearBeliefs":
        return LinearBeliefs(self, size)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.answers, self.scale, self.questions.liked_from)).encode())
        for part in (self.askable, *self.answer_scale, *self.for_scores, *self.for_ratings):
            digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()[:FINGERPRINT_DIGITS]


class LinearBeliefs(Beliefs):
    """Keeps the `answers` [B, Q], with `SKIPPED` where there is none."""

    def __init__(self, model: LinearModel, size: int) -> None:
        super().__init__(model.questions, size)
        self.model = model
        self.answers = np.full((size, len(model.questions)), SKIPPED)

    def reset(self, rows: Ints, prior: Floats | None = None) -> None:
        self.answers[rows] = SKIPPED

    def update(self, questions: Ints, answers: Floats) -> None:
        rows = np.flatnonzero(~np.isnan(answers))
        self.answers[rows, questions[rows]] = answers[rows]

    def scores(self, items: Ints) -> Floats32:
        return self._predict(self.model.for_scores, items)

    def ratings(self, items: Ints) -> Floats32:
        ratings = self._predict(self.model.for_ratings, items)
        return ratings.clip(*self.questions.scale, out=ratings)

    def summary(self) -> Floats32:
        """[B, Q x FEATURES] the centred features of each answer, and 0 for a question that has none."""
        features = self.model.answer_scale.features(self.questions, self.questions.askable, self.answers)
        features -= self.model.for_scores.centre.reshape(-1, FEATURES)
        features[np.isnan(self.answers)] = 0
        return features.reshape(self.size, -1)

    def select(self, rows: Ints) -> Self:
        selected = copy.copy(self)
        selected.size = len(rows)
        selected.answers = self.answers[rows]
        return selected

    def _predict(self, regression: ScoreRegression | RatingRegression, items: Ints) -> Floats32:
        """[B, M]. The users who have answered the same questions share one regression."""

        def predict(answers: Floats) -> Floats32:
            asked = np.flatnonzero(~np.isnan(answers[0]))
            asked_items = self.questions.askable[asked]
            features = self.model.answer_scale.features(self.questions, asked_items, answers.take(asked, axis=1))
            return regression.predict(asked, features, items)

        answered = ~np.isnan(self.answers)
        if (answered == answered[0]).all():
            return predict(self.answers)
        _, patterns = np.unique(np.packbits(answered, axis=1), axis=0, return_inverse=True)
        predictions = np.empty((self.size, len(items)), np.float32)
        for pattern in range(patterns.max() + 1):
            predictions[patterns == pattern] = predict(self.answers[patterns == pattern])
        return predictions
