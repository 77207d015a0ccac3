"""The gains: how much each signal of a history predicts the rest of what a user likes.

They are measured on validation users, whom the factors and links have not seen. On its own users, every link would
look better than it is.
"""

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Flags, Floats, Floats32
from coldstart_gym.metrics import LIST_LENGTH
from coldstart_gym.models.tastes.adjustments import labels_of
from coldstart_gym.models.tastes.beliefs import TasteBeliefs
from coldstart_gym.models.tastes.gains import DEFAULT_GAINS, HISTORY_LENGTHS, SIGNALS, by_factor
from coldstart_gym.models.tastes.parameters import LIKED, Tastes
from coldstart_gym.models.tastes.tables import taste_tables
from coldstart_gym.questions import Questions

HISTORIES = 600  # drawn for each length from one set of validation users
MOST_DRAWS = 4  # from one user
MOST_FAVOURITES = 3  # half of the histories up to this length are the user's best-rated items
LEADERS = 200  # only the top of a list matters, so only each user's best-scored items are fitted
PRIOR_LIKES = 100.0  # the default gains count as much as this many liked items of validation users


class GainRegression:
    """A weighted least-squares regression for each length of history, from the signals to liking an item."""

    def __init__(self, questions: Questions, rng: np.random.Generator) -> None:
        self._questions = questions
        self._rng = rng
        self._products = np.zeros((len(HISTORY_LENGTHS), SIGNALS + 1, SIGNALS + 1))
        self._likes = np.zeros(len(HISTORY_LENGTHS))

    def add(self, tastes: Tastes, validation: csr_array) -> None:
        """Learn from the ratings [V, I] of users who took no part in `tastes`."""
        tables = taste_tables(tastes, self._questions)
        labels = labels_of(tastes)
        items = np.arange(tastes.items)

        def scores(histories: csr_array, gains: Floats32) -> Floats32:
            with_gains = tables._replace(gains=by_factor(np.tile(gains, (len(HISTORY_LENGTHS), 1)), tastes.rank))
            beliefs = TasteBeliefs(self._questions, tastes, with_gains, labels, histories.shape[0])
            beliefs.set_histories(histories)
            return beliefs.expected(LIKED, items, adjusted=False)

        for row, length in enumerate(HISTORY_LENGTHS):
            users = np.flatnonzero(np.diff(validation.indptr) > length)[:HISTORIES]
            if not len(users):
                continue
            drawn = validation[np.tile(users, min(HISTORIES // len(users), MOST_DRAWS))]
            histories, told, liked = self._split(drawn, length)
            count = min(LEADERS, tastes.items - length)
            default_scores = np.where(told, -np.inf, scores(histories, DEFAULT_GAINS[row]))
            leaders = np.argpartition(-default_scores, count - 1, axis=1)[:, :count]

            # Scores are linear in the gains, so a signal is the score under a gain of one for it alone.
            without_gains = np.take_along_axis(scores(histories, np.zeros(SIGNALS, np.float32)), leaders, 1)
            columns = [
                np.take_along_axis(scores(histories, gains), leaders, 1) for gains in np.eye(SIGNALS, dtype=np.float32)
            ]
            columns.append(np.take_along_axis(liked, leaders, 1).astype(np.float32))
            design = (np.stack(columns) - without_gains) * np.sqrt(_user_weights(liked))[:, None]
            design = design.reshape(SIGNALS + 1, -1)
            self._products[row] += design @ design.T
            self._likes[row] += columns[-1][: len(users)].sum()

    def gains(self) -> Floats32:
        """The gains that fit best. Where there was little to measure on, they stay near the defaults."""
        gains = DEFAULT_GAINS.copy()
        for row in np.flatnonzero(self._likes):
            gram = self._products[row, :SIGNALS, :SIGNALS]
            ridge = PRIOR_LIKES / self._likes[row] * gram.diagonal() + 1e-12
            gains[row] = np.linalg.solve(gram + np.diag(ridge), self._products[row, :SIGNALS, -1] + ridge * gains[row])
        return np.asarray(gains.clip(-1000, 1000))

    def _split(self, ratings: csr_array, length: int) -> tuple[csr_array, Flags, Flags]:
        """A history of `length` ratings from each user, and [V, I] each: its items, and the other liked ones."""
        entries = ratings.tocoo()
        preference = np.zeros(entries.nnz)
        if length <= MOST_FAVOURITES:
            preference = np.where(self._rng.random(ratings.shape[0])[entries.row] < 0.5, entries.data, 0)
        order = np.lexsort((self._rng.random(entries.nnz), -preference, entries.row))
        chosen = order[np.arange(entries.nnz) - ratings.indptr[entries.row] < length]
        histories = csr_array((entries.data[chosen], (entries.row[chosen], entries.col[chosen])), ratings.shape)

        told, liked = np.zeros((2, *ratings.shape), np.bool_)
        told[entries.row[chosen], entries.col[chosen]] = True
        liked[entries.coords] = self._questions.implicit | (entries.data >= self._questions.liked_from)
        return histories, told, liked & ~told


def _user_weights(liked: Flags) -> Floats:
    """[V] about what a hit adds to each user's NDCG: more if they like few items, and nothing if they like none."""
    counts = liked.sum(1)
    ideal_gains = np.cumsum(1 / np.log2(np.arange(LIST_LENGTH) + 2))
    weights = 1 / ideal_gains[counts.clip(1, LIST_LENGTH) - 1] / (counts + LIST_LENGTH) ** 0.25
    return np.where(counts > 0, weights, 0)
