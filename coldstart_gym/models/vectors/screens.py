"""Choosing the tiles that take most variance out of the differences between the scores of a user's leading items."""

from dataclasses import dataclass

import numpy as np

from coldstart_gym._util.arrays import Floats32, Ints, Masks
from coldstart_gym.metrics import largest_columns
from coldstart_gym.models.vectors.beliefs import VectorBeliefs
from coldstart_gym.models.vectors.parameters import LIKED

SHORTLIST = 64
LEADERS = 64
USERS_AT_ONCE = 32  # their tables then stay small
LEAST_LIKELY = 0.2  # as a share of an item's like rate: a linear prediction may fall below 0
MOST_LIKELY = 0.95


@dataclass(frozen=True, eq=False)
class ScreenPlanner:
    """Serves the `vector` agent, and the interviews by which the fit chooses the noise.

    Attributes:
        targets: the positions of the items among which the leaders are found.
        shortlist, leaders: how many questions are weighed, and how many of the best-scored targets count.
    """

    targets: Ints
    shortlist: int = SHORTLIST
    leaders: int = LEADERS

    def screens(self, beliefs: VectorBeliefs, mask: Masks, size: int) -> Ints:
        """[B, size] questions that are open in `mask` [B, Q], each chosen for what those before it leave in doubt."""
        beliefs.summary()  # solved once, for all the blocks
        screens = np.empty((beliefs.size, size), np.int64)
        for start in range(0, beliefs.size, USERS_AT_ONCE):
            rows = np.arange(start, min(start + USERS_AT_ONCE, beliefs.size))
            screens[rows] = self._tiles(beliefs.select(rows), mask[rows], size)
        return screens

    def _tiles(self, beliefs: VectorBeliefs, mask: Masks, size: int) -> Ints:
        parameters = beliefs.parameters
        users = np.arange(beliefs.size)
        questions, probabilities = self._shortlist(beliefs, mask, max(self.shortlist, 2 * size))
        is_open = np.take_along_axis(mask, questions, axis=1) > 0
        items = beliefs.questions.askable[questions]
        tap_noise = parameters.noise.tap * parameters.variances[LIKED, items]
        untapped_noise = parameters.noise.untapped * parameters.variances[LIKED, items]

        # N is the length of the shortlist, and M the number of leaders.
        loadings = parameters.loadings[LIKED, items]  # [B, N, R]
        with_factors = loadings @ beliefs.covariances()  # [B, N, R] each answer's covariance with the factors
        with_scores = with_factors @ self._leaders_slopes(beliefs)  # [B, N, M] and with the leaders' scores
        tiles = np.empty((beliefs.size, size), np.int64)
        for tile in range(size):
            variances = np.einsum("bnr,bnr->bn", with_factors, loadings).clip(min=0)
            tap_step = (1 - probabilities) / (variances + tap_noise)
            untapped_step = probabilities / (variances + untapped_noise)
            squared_step = probabilities * tap_step**2 + (1 - probabilities) * untapped_step**2
            values = squared_step * np.einsum("bnm,bnm->bn", with_scores, with_scores)
            best = np.where(is_open, values, -1).argmax(axis=1)
            tiles[:, tile] = questions[users, best]
            is_open[users, best] = False

            # Condition on that tile's answer, whichever it will be, as a Kalman filter does.
            precisions = probabilities / (variances + tap_noise) + (1 - probabilities) / (variances + untapped_noise)
            shares = with_factors @ (precisions[users, best, None] * loadings[users, best])[..., None]
            with_scores -= shares * with_scores[users, best][:, None]
            with_factors -= shares * with_factors[users, best][:, None]
        return tiles

    def _shortlist(self, beliefs: VectorBeliefs, mask: Masks, count: int) -> tuple[Ints, Floats32]:
        """[B, N] the open questions whose items each user is likeliest to like, and [B, N] how likely that is."""
        askable = beliefs.questions.askable
        least = LEAST_LIKELY * beliefs.parameters.baselines[LIKED, askable]
        probabilities = beliefs.expected(LIKED, askable).clip(least, MOST_LIKELY)
        questions = largest_columns(np.where(mask, probabilities, -1), count)
        return questions, np.take_along_axis(probabilities, questions, axis=1)

    def _leaders_slopes(self, beliefs: VectorBeliefs) -> Floats32:
        """[B, R, M] how the factors move each leader's score against the others. A common shift changes no ranking."""
        leaders = self.targets[largest_columns(beliefs.scores(self.targets), self.leaders)]
        vectors = beliefs.item_vectors[leaders]
        vectors -= vectors.mean(axis=1, keepdims=True)
        return beliefs.parameters.basis @ vectors.transpose(0, 2, 1)
