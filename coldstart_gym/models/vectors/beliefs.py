"""`VectorBeliefs`: a Gaussian belief about each user's vector."""

import copy
from typing import Self

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.interfaces import Arrival, Beliefs, Scores
from coldstart_gym.models.vectors.observations import Observations
from coldstart_gym.models.vectors.parameters import LIKED, OPINION, VectorParameters
from coldstart_gym.questions import Questions


class VectorBeliefs(Beliefs):
    """Keeps the answers as `observations`, and solves for the users' factors when something is read.

    Likes alone, without the tiles that were left untapped, are a biased sample. Those that a user has volunteered
    therefore move the prior towards their fold-in, which takes all other items for not liked.

    Args:
        item_vectors: [I, D]

    Attributes:
        favourites: the volunteered likes. They are among the `observations` too.
    """

    _factors: Floats32 | None  # None until they are solved for

    def __init__(self, questions: Questions, item_vectors: Floats32, parameters: VectorParameters, size: int) -> None:
        super().__init__(questions, size)
        self.item_vectors = item_vectors
        self.parameters = parameters
        # An observation's row is its variable's number times I, plus its item's position.
        self._loadings = parameters.loadings.reshape(-1, len(parameters.basis))
        self._use(Observations.none(), Observations.none())

    def reset(self, rows: Ints, prior: Floats | None = None) -> None:
        self._use(*(kept.at(~np.isin(kept.users, rows)) for kept in (self.observations, self.favourites)))

    def update(self, questions: Ints, answers: Floats) -> None:
        self.update_items(self.questions.items[questions], answers)

    def update_items(self, items: Ints, answers: Floats, arrival: Arrival = Arrival.ASKED) -> None:
        self.observe(np.arange(self.size), items, answers, arrival)

    def update_screen(self, questions: Ints, answers: Floats) -> None:
        users = np.repeat(np.arange(self.size), questions.shape[1])
        self.observe(users, self.questions.items[questions.ravel()], answers.ravel(), Arrival.SCREEN)

    def update_history(self, items: Ints, answers: Floats, arrival: Arrival) -> None:
        self.observe(np.zeros(len(items), np.int64), items, answers, arrival)

    def observe(self, users: Ints, items: Ints, answers: Floats, arrival: Arrival) -> None:
        """Take N `answers` about `items` [N, S], from any `users` [N] of the batch."""
        parameters = self.parameters
        noise = parameters.noise
        means = parameters.baselines[OPINION, items].astype(np.float64)
        ratings = self.questions.typical_ratings(answers, means, parameters.deviation).ravel()
        users = np.repeat(users, items.shape[1])
        items = items.ravel()

        is_liked = ratings >= self.questions.liked_from
        # A tile says only whether it was tapped.
        is_rating = np.isfinite(ratings) & (arrival is not Arrival.SCREEN)
        like_noise = noise.volunteered if arrival is Arrival.VOLUNTEERED else noise.tap
        scales = np.where(is_liked, like_noise, np.where(is_rating, noise.dislike, noise.untapped))
        likes = self._observed(LIKED, users, items, is_liked.astype(np.float64), scales)
        news = likes.at(~np.isnan(ratings))
        if not self.questions.implicit:
            news = news.joined(self._observed(OPINION, users, items, ratings, noise.opinion).at(is_rating))
        favourites = self.favourites.joined(likes.at(is_liked)) if arrival is Arrival.VOLUNTEERED else self.favourites
        self._use(self.observations.joined(news), favourites)

    def summary(self) -> Floats32:
        """[B, R] the expected factors."""
        if self._factors is None:
            priors = self._prior_factors() if len(self.favourites.users) else None
            self._factors = self.observations.posterior_means(self._loadings, self.size, priors).astype(np.float32)
        return self._factors

    def covariances(self) -> Floats32:
        """[B, R, R] of the factors."""
        return self.observations.posterior_covariances(self._loadings, self.size)

    def vectors(self) -> Floats32:
        return self.parameters.mean + self.summary() @ self.parameters.basis

    def scores(self, items: Ints) -> Floats32:
        scores = self.vectors() @ self.item_vectors[items].T
        scores += self.parameters.biases[items]
        return scores

    def expected(self, variable: int, items: Ints) -> Floats32:
        """[B, M] the value of `LIKED` or `OPINION` for each of `items`. Being linear, it may leave its range."""
        loadings = self.parameters.loadings[variable, items]
        return np.asarray(self.parameters.baselines[variable, items] + self.summary() @ loadings.T)

    def ratings(self, items: Ints) -> Scores:
        if self.questions.implicit:
            return super().ratings(items)
        return self.expected(OPINION, items).clip(*self.questions.scale)

    def scores_without(self, answered: Ints, items: Ints) -> Floats32:
        copies = self.select(np.zeros(len(answered), np.int64))
        both = copies.observations, copies.favourites
        copies._use(*(kept.at(kept.rows % len(self.item_vectors) != answered[kept.users]) for kept in both))
        return copies.scores(items)

    def select(self, rows: Ints) -> Self:
        selected = copy.copy(self)
        selected.size = len(rows)
        selected._use(self.observations.of_users(rows), self.favourites.of_users(rows))
        selected._factors = None if self._factors is None else self._factors[rows]
        return selected

    def _prior_factors(self) -> Floats:
        """[B, R] where the favourites alone put each user."""
        parameters = self.parameters
        users, liked = self.favourites.users, self.favourites.rows
        folded = parameters.fold_in.solutions(users, liked, self.item_vectors, self.size) @ parameters.fold_in.output
        mean_weights, fold_in_weights = self._prior_weights(np.bincount(users, minlength=self.size)[:, None])
        return parameters.factors_along(fold_in_weights * folded + (mean_weights - 1) * parameters.mean)

    def _prior_weights(self, counts: Ints) -> tuple[Floats, Floats]:
        """Of the mean user and of the fold-in, for users with so many favourites.

        A few favourites are only a sample of what the user likes, so their fold-in is scaled up to a typical history.
        """
        history = self.parameters.noise.history
        return history / (counts + history), np.maximum(counts, self.parameters.typical_likes) / (counts + history)

    def _observed(self, variable: int, users: Ints, items: Ints, values: Floats, noise: Floats | float) -> Observations:
        residuals = values - self.parameters.baselines[variable, items]
        precisions = 1 / (noise * self.parameters.variances[variable, items].astype(np.float64))
        return Observations(users, variable * len(self.item_vectors) + items, residuals, precisions)

    def _use(self, observations: Observations, favourites: Observations) -> None:
        self.observations = observations
        self.favourites = favourites
        self._factors = None
