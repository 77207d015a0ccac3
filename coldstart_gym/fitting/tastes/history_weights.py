"""The history weights: how much each signal of a history predicts the rest of what a user likes.

They are measured on validation users, whom the factors and links have not seen. On its own users, every link would
look better than it is.
"""

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Flags, Floats, Floats32
from coldstart_gym.fitting.tastes.signals import Signals
from coldstart_gym.fitting.training_set import entries_where, sample_of_rows
from coldstart_gym.metrics import LIST_LENGTH
from coldstart_gym.models.tastes.history_weights import HISTORY_LENGTHS, MAX_WEIGHT, SIGNALS
from coldstart_gym.models.tastes.parameters import Tastes
from coldstart_gym.models.tastes.settings import TasteSettings
from coldstart_gym.questions import Questions

MOST_DRAWS = 4  # from one user
MOST_FAVOURITES = 3  # half of the histories up to this length are the user's best-rated items


class WeightRegression:
    """A weighted least-squares regression for each length of history, from the signals to liking an item."""

    def __init__(self, questions: Questions, settings: TasteSettings, rng: np.random.Generator) -> None:
        self._questions = questions
        self._settings = settings
        self._prior = np.array(settings.prior_history_weights, np.float32)
        self._rng = rng
        self._products = np.zeros((len(HISTORY_LENGTHS), SIGNALS + 1, SIGNALS + 1))
        self._likes = np.zeros(len(HISTORY_LENGTHS))

    def add(self, tastes: Tastes, validation: csr_array) -> None:
        """Learn from the ratings [V, I] of users who took no part in `tastes`."""
        signals = Signals(tastes, self._questions)
        for row, length in enumerate(HISTORY_LENGTHS):
            users = np.flatnonzero(np.diff(validation.indptr) > length)[: self._settings.validation_histories]
            if not len(users):
                continue
            drawn = validation[np.tile(users, min(self._settings.validation_histories // len(users), MOST_DRAWS))]
            histories, liked = self._split(drawn, length)
            # Only the top of a list matters, so only each user's best-scored items are fitted.
            count = min(self._settings.validation_items, tastes.items - length)
            top_items = signals.top_items(histories, self._prior[row], count)
            unweighted, by_signal = signals.measure(histories, top_items)
            hits = np.take_along_axis(liked, top_items, 1)
            design = np.concatenate([by_signal, (hits - unweighted)[:, None]], axis=1)
            products = design @ design.transpose(0, 2, 1)
            self._products[row] += np.tensordot(_user_weights(liked), products, 1)
            self._likes[row] += hits[: len(users)].sum()

    def weights(self) -> Floats32:
        """The weights that fit best. Where there was little to measure on, they stay near the prior ones."""
        weights = self._prior.copy()
        for row in np.flatnonzero(self._likes):
            gram = self._products[row, :SIGNALS, :SIGNALS]
            ridge = self._settings.history_prior_likes / self._likes[row] * gram.diagonal() + 1e-12
            moments = self._products[row, :SIGNALS, -1] + ridge * self._prior[row]
            weights[row] = np.linalg.solve(gram + np.diag(ridge), moments)
        return np.asarray(weights.clip(-MAX_WEIGHT, MAX_WEIGHT))

    def _split(self, ratings: csr_array, length: int) -> tuple[csr_array, Flags]:
        """A history of `length` ratings from each user, and [V, I] the other items that they like."""
        entries = ratings.tocoo()
        merits = None
        if length <= MOST_FAVOURITES:
            merits = np.where(self._rng.random(ratings.shape[0])[entries.row] < 0.5, entries.data, 0)
        is_told = sample_of_rows(ratings, length, self._rng, merits)
        liked = np.zeros(ratings.shape, np.bool_)
        liked[entries.coords] = ~is_told & (self._questions.implicit | (entries.data >= self._questions.liked_from))
        return entries_where(ratings, is_told), liked


def _user_weights(liked: Flags) -> Floats:
    """[V] about what a hit adds to each user's NDCG: more if they like few items, and nothing if they like none."""
    counts = np.count_nonzero(liked, axis=1)
    ideal_dcg = np.cumsum(1 / np.log2(np.arange(LIST_LENGTH) + 2))
    weights = 1 / ideal_dcg[counts.clip(1, LIST_LENGTH) - 1] / (counts + LIST_LENGTH) ** 0.25
    return np.where(counts > 0, weights, 0)
