"""The signals of a history. Scores are linear in the weights, so a signal is what a weight of one on it adds."""

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym.metrics import largest_columns
from coldstart_gym.models.tastes import history_weights as signal
from coldstart_gym.models.tastes.adjustments import labels_of
from coldstart_gym.models.tastes.beliefs import TasteBeliefs
from coldstart_gym.models.tastes.history_weights import HISTORY_LENGTHS, SIGNALS, by_factor
from coldstart_gym.models.tastes.parameters import LIKED, Tastes
from coldstart_gym.models.tastes.scoring import add_links
from coldstart_gym.models.tastes.tables import LIGHT_POPULARITY_COLUMN, POPULARITY_COLUMN, taste_tables
from coldstart_gym.questions import Questions

# No two signals of a set move the same part of a taste vector, or both use the links, so one reading measures them all.
_OF_OPINIONS = [*range(signal.OPINION_FACTORS, signal.OPINION_FACTORS + signal.BANDS), signal.OPINION_LINKS]
_OF_KNOWING = [number for number in range(SIGNALS) if number not in _OF_OPINIONS]

USERS_AT_ONCE = 16  # whose items' columns stay in the processor's cache


class Signals:
    """Reads histories [B, I] under weights other than those of `tastes`."""

    def __init__(self, tastes: Tastes, questions: Questions) -> None:
        self._tastes = tastes
        self._questions = questions
        self._tables = taste_tables(tastes, questions)
        self._labels = labels_of(tastes)
        self._moves = _parts_moved(tastes.rank, self._tables.columns.shape[2])

    def beliefs(self, histories: csr_array, weights: Floats32) -> TasteBeliefs:
        """With the same `weights` [SIGNALS] for every length of history."""
        table = by_factor(np.tile(weights, (len(HISTORY_LENGTHS), 1)), self._tastes.rank)
        tables = self._tables._replace(history_weights=table)
        beliefs = TasteBeliefs(self._questions, self._tastes, tables, self._labels, histories.shape[0])
        beliefs.set_histories(histories)
        return beliefs

    def top_items(self, histories: csr_array, weights: Floats32, count: int) -> Ints:
        """[B, count] each user's best-scored items outside their history, in any order."""
        scores = self.beliefs(histories, weights).expected(LIKED, np.arange(self._tastes.items), adjusted=False)
        scores[histories.tocoo().coords] = -np.inf
        return largest_columns(scores, count)

    def measure(self, histories: csr_array, items: Ints) -> tuple[Floats32, Floats32]:
        """The scores [B, M] of each user's own `items` [B, M] at zero weights, and their signals [B, SIGNALS, M]."""
        users, count = items.shape
        plain = self.beliefs(histories, np.zeros(SIGNALS, np.float32)).posterior.tastes
        tastes = np.empty((users, 1 + SIGNALS, plain.shape[1]), np.float32)
        tastes[:, 0] = plain
        along_links = {}
        for numbers, link_signal in ((_OF_KNOWING, signal.SEEN_LINKS), (_OF_OPINIONS, signal.OPINION_LINKS)):
            beliefs = self.beliefs(histories, np.isin(np.arange(SIGNALS), numbers).astype(np.float32))
            tastes[:, 1:][:, numbers] = (beliefs.posterior.tastes - plain)[:, None] * self._moves[numbers]
            along_links[link_signal] = np.take_along_axis(self._along_links(beliefs), items, 1)

        scores = np.empty((users, 1 + SIGNALS, count), np.float32)
        for start in range(0, users, USERS_AT_ONCE):
            rows = slice(start, start + USERS_AT_ONCE)
            scores[rows] = tastes[rows] @ self._tables.columns[LIKED].take(items[rows], axis=0).transpose(0, 2, 1)
        for link_signal, values in along_links.items():
            scores[:, 1 + link_signal] = values
        return scores[:, 0], scores[:, 1:]

    def _along_links(self, beliefs: TasteBeliefs) -> Floats32:
        """[B, I] the part of the scores that comes through the links."""
        values = np.zeros((beliefs.size, self._tastes.items), np.float32)
        places = np.arange(self._tastes.items, dtype=np.int32)
        add_links(values, places, LIKED, self._tables, beliefs.evidence, beliefs.posterior.link_weights)
        return values


def _parts_moved(rank: int, width: int) -> Floats32:
    """[SIGNALS, D] ones where a signal moves a taste vector."""
    moves = np.zeros((SIGNALS, width), np.float32)
    moves[:, :rank] = by_factor(np.eye(SIGNALS, dtype=np.float32), rank)[:, SIGNALS:].reshape(SIGNALS, 2, rank).sum(1)
    moves[signal.FEATURES, rank:POPULARITY_COLUMN] = 1
    moves[signal.POPULARITY, POPULARITY_COLUMN] = 1
    moves[signal.LIGHT_POPULARITY, LIGHT_POPULARITY_COLUMN] = 1
    return moves
