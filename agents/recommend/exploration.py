"""What to do when a user knows none of the usual questions: try the genres that have not come up yet.

The training users who skip ten blockbusters mostly know the eleventh, so the covariances alone would go on asking about
blockbusters. Somebody who watches only horror films would never be asked about one.
"""

from itertools import islice

import numpy as np

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.models.tastes.evidence import NEUTRAL, VOLUNTEERED, Evidence
from coldstart_gym.models.tastes.settings import TasteSettings

MOST_GENRES = 64  # one bit each


class Exploration:
    """Knows the genres of a catalogue: the commonest values of its genre, category or other label columns."""

    def __init__(self, catalogue: Catalogue, settings: TasteSettings) -> None:
        self._settings = settings
        indices = map(catalogue.filters.label_index, catalogue.attributes.labels)
        genres = [
            index.positions(label)
            for index in indices
            for label, count in islice(index.counts.items(), MOST_GENRES)
            if count >= settings.min_genre_share * len(catalogue)
        ]
        self._genres = np.zeros(len(catalogue), np.uint64)
        for bit, items in enumerate(sorted(genres, key=len, reverse=True)[:MOST_GENRES]):
            self._genres[items] |= np.uint64(1 << bit)

    def bonuses(self, evidence: Evidence, items: Ints) -> Floats32 | None:
        """[B, N] what to multiply the value of asking about each of `items` [N] by. None if it is 1 throughout."""
        in_use = evidence.in_use()
        hits = in_use & (evidence.verdicts >= NEUTRAL)
        misses = in_use & ~hits & (evidence.arrivals != VOLUNTEERED)
        excess = misses.sum(1) - self._settings.free_misses - self._settings.misses_per_hit * hits.sum(1)
        if excess.max(initial=0) <= 0 or not self._genres.any():
            return None
        missed_genres = np.bitwise_or.reduce(self._genres[evidence.items], axis=1, where=misses)
        is_untried = (self._genres[items] & ~missed_genres[:, None]) != 0
        return np.asarray(1 + self._settings.genre_bonus * excess.clip(0)[:, None] * is_untried, np.float32)
