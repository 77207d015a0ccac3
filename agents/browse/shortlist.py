"""Lists of pages under construction. Every agent's answer passes through here, so no private page gets out."""

from abc import ABC, abstractmethod

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.browse.base import Paths
from coldstart_gym.agents.browse.pairs import Ranking


class Shortlist:
    """A list of distinct pages for each path. None is private, excluded or on the path.

    Attributes:
        pages: [paths, size], padded with -1.
        scores: [paths, size] on the agent's own scale.
        is_fallback: [paths, size] whether the page is listed for its popularity, and not because of the path.
    """

    def __init__(self, paths: Paths, size: int, is_private: Flags) -> None:
        self.pages = np.full((len(paths), size), -1)
        self.scores = np.zeros((len(paths), size))
        self.is_fallback = np.zeros((len(paths), size), bool)
        self._paths = paths
        # The spare flag at the end takes the -1 of unknown pages.
        self._is_barred = np.append(is_private, True)
        if paths.excluded is not None:
            self._is_barred[paths.excluded] = True

    def extend(self, ranking: Ranking, rows: Ints | None = None, most: int | None = None) -> None:
        """Add up to `most` more pages to each list, from its row [paths] of the ranking or else from row 0."""
        paths = self._paths
        if rows is None:
            rows = np.zeros(len(paths), np.int64)
        if most is None:
            most = self.pages.shape[1]
        first, last = ranking.span(rows)
        _extend(
            (self.pages, self.scores),
            (paths.page, paths.start, paths.stop),
            (ranking.pages, ranking.scores, first, last),
            most,
            self._is_barred,
        )

    def extend_by_score(self, score: Floats) -> None:
        """Fill each list with its pages of highest positive `score` [paths, pages], which is overwritten."""
        score[self._paths.clicks()] = 0
        score[:, self._is_barred[:-1]] = 0
        size = min(self.pages.shape[1], score.shape[1])
        best = np.sort(np.argpartition(-score, size - 1, axis=1)[:, :size])
        path = np.arange(len(score))
        ranking = Ranking.of(path.repeat(size), best.ravel(), np.take_along_axis(score, best, axis=1).ravel())
        self.extend(ranking, path)

    def fall_back_on(self, popular: Ranking) -> None:
        """Give the empty places to popular pages, with a score of 0."""
        was_empty = self.pages < 0
        self.extend(popular)
        self.scores[was_empty] = 0
        self.is_fallback = was_empty

    def keep_best(self, scores: Floats | Floats32, count: int) -> None:
        """Order each list by new `scores` [paths, size], and cut it to `count` pages."""
        best = np.argsort(np.where(self.pages >= 0, -scores, np.inf), stable=True)[:, :count]
        path = np.arange(len(best))[:, None]
        self.pages = self.pages[path, best]
        self.scores = scores[path, best].astype(np.float64)
        self.is_fallback = self.is_fallback[path, best]


class ScoringAgent(ABC):
    """A `PageAgent` that can also say how it scored each page."""

    @abstractmethod
    def recommend(self, paths: Paths, count: int) -> Shortlist:
        """Up to `count` pages for each path, best first."""

    def rank(self, paths: Paths, count: int) -> Ints:
        """See `PageAgent.rank`."""
        return self.recommend(paths, count).pages


@kernel
def _extend(
    lists: tuple[Ints, Floats],
    paths: tuple[Ints, Ints, Ints],
    candidates: tuple[Ints, Floats, Ints, Ints],
    most: int,
    is_barred: Flags,
) -> None:
    listed, listed_scores = lists
    page, start, stop = paths
    ranked, ranked_scores, first, last = candidates
    # For each page, the latest path that has opened or listed it. This saves clearing a set for every path.
    taken_by = np.full(len(is_barred), -1, np.int32)
    for path in range(len(listed)):
        if first[path] == last[path] or listed[path, -1] >= 0:
            continue
        for opened in page[start[path] : stop[path]]:
            taken_by[opened] = path
        size = 0
        while listed[path, size] >= 0:
            taken_by[listed[path, size]] = path
            size += 1
        full_size = min(size + most, listed.shape[1])
        for entry in range(first[path], last[path]):
            if size == full_size:
                break
            candidate = ranked[entry]
            if taken_by[candidate] != path and not is_barred[candidate]:
                listed[path, size] = candidate
                listed_scores[path, size] = ranked_scores[entry]
                size += 1
