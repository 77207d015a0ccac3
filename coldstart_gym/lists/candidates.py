"""The few thousand items of a large catalogue that are scored for one user's list.

The items are divided into clusters that the same people like. A user's candidates are the best-known items of all,
those of the clusters whose best-known item scores highest, and whatever their answers single out. The earlier parts of
any series among them join too, since a list shows those first.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats, Ints, union
from coldstart_gym._util.jit import kernel
from coldstart_gym.lists.audiences import Audiences
from coldstart_gym.lists.relations import Members, Relations

CLUSTERS = 512
CLUSTERED_ITEMS = 20_000  # the sample from which the clusters are found
KMEANS_ITERATIONS = 5
# Each of these three holds for the rated items, and again for the unrated ones, which are searched apart.
BEST_KNOWN = 1000
BEST_CLUSTERS = 10
ITEMS_PER_CLUSTER = 80
CANDIDATES_PER_PLACE = 4  # a long list takes more of the best-known
FORMS_OF_AN_EARLIER_PART = 4
NARROW_SHARE = 0.03  # of the catalogue. So few open items are sorted faster than they are found among the rest.
STRATA = 200  # of the catalogue by popularity. One item of each tells the average score.

ScoreItems = Callable[[Ints], NDArray[Any]]


class Scored(NamedTuple):
    """One user's scores of M items.

    Attributes:
        items: [M] their positions, in rising order.
        shares: [M] the share of the catalogue that each stands for in an average. None if they are all of it.
    """

    items: Ints
    scores: NDArray[Any]
    shares: Floats | None = None

    @classmethod
    def of_all(cls, scores: NDArray[Any]) -> Self:
        """From the `scores` [I] of the whole catalogue."""
        return cls(np.arange(len(scores)), scores)

    def average(self) -> float:
        """The mean score in the whole catalogue."""
        return float(self.scores.mean() if self.shares is None else self.scores @ self.shares)

    def at(self, items: Ints) -> NDArray[Any]:
        """The scores of some of the items."""
        return self.scores[self.items.searchsorted(items)]


class CandidateIndex:
    """Finds candidates in one catalogue.

    Args:
        usual_scores: [I] those of a user of whom nothing is known.
    """

    def __init__(self, audiences: Audiences, usual_scores: NDArray[Any], relations: Relations) -> None:
        best_first = np.argsort(-usual_scores, kind="stable")
        self._best_first = best_first
        self._ranks = np.argsort(best_first).astype(np.int32)
        self._kinds = audiences.unrated.astype(np.int64)
        self._clusters = self._kinds * CLUSTERS + _clusters(audiences)
        self._previous = relations.previous
        self._whole_lists = self._lists_of(best_first)
        self._by_product = Members.grouped(relations.products, best_first, len(best_first))

        edges = np.unique(np.geomspace(1, len(best_first) + 1, STRATA).round().astype(np.int64)) - 1
        self._sample = np.argsort(-audiences.popularity, kind="stable")[(edges[:-1] + edges[1:]) // 2]
        self._sample_shares = np.diff(edges) / len(best_first)

    def scored(self, score: ScoreItems, is_open: Flags, singled_out: Ints, count: int) -> Scored:
        """The candidates for a list of `count` of the items that are open [I], with what `score` gives them."""
        by_kind, by_cluster = self._whole_lists
        if np.count_nonzero(is_open) < NARROW_SHARE * len(is_open):
            by_kind, by_cluster = self._lists_of(self._best_first[np.sort(self._ranks[np.flatnonzero(is_open)])])
        best_known = _first_open(by_kind, np.arange(2), max(BEST_KNOWN, CANDIDATES_PER_PLACE * count), is_open)
        leaders = _first_open(by_cluster, np.arange(2 * CLUSTERS), 1, is_open)[:, 0]
        merits = np.full(len(leaders), -np.inf)
        merits[leaders >= 0] = score(leaders[leaders >= 0])
        best_clusters = np.argsort(-merits.reshape(2, CLUSTERS), axis=1)[:, :BEST_CLUSTERS]
        best_clusters[1] += CLUSTERS
        clustered = _first_open(by_cluster, best_clusters.ravel(), ITEMS_PER_CLUSTER, is_open)

        found = np.concatenate([best_known.ravel(), clustered.ravel(), singled_out, self._sample])
        found = found[found >= 0]
        earlier = _first_open(
            self._by_product, _earlier_parts(found, self._previous), FORMS_OF_AN_EARLIER_PART, is_open
        )
        items = union([found, earlier[earlier >= 0]])
        shares = np.zeros(len(items))
        shares[items.searchsorted(self._sample)] = self._sample_shares
        return Scored(items, score(items), shares)

    def _lists_of(self, items: Ints) -> tuple[Members, Members]:
        """The `items` by kind, rated or not, and by cluster. They keep their order."""
        return Members.grouped(self._kinds, items, 2), Members.grouped(self._clusters, items, 2 * CLUSTERS)


def _clusters(audiences: Audiences) -> Ints:
    """[I] the number of each item's cluster."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    directions = audiences.directions
    sample = directions[np.random.default_rng(0).permutation(len(directions))[:CLUSTERED_ITEMS]]
    kmeans = KMeans(min(CLUSTERS, len(sample)), init="random", n_init=1, max_iter=KMEANS_ITERATIONS, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # identical items are no fault
        return np.asarray(kmeans.fit(sample).predict(directions), np.int64)


@kernel
def _first_open(lists: Members, numbers: Ints, count: int, is_open: Flags) -> Ints:
    """[N, count] the first open items of the `lists` with these `numbers` [N]. -1 fills the rows."""
    found = np.full((len(numbers), count), -1)
    for row, number in enumerate(numbers):
        filled = 0
        for item in lists.members[lists.starts[number] : lists.starts[number + 1]]:
            if is_open[item]:
                found[row, filled] = item
                filled += 1
                if filled == count:
                    break
    return found


@kernel
def _earlier_parts(items: Ints, previous: Ints) -> Ints:
    """The products that come before any of the `items` in their series."""
    is_listed = np.zeros(len(previous), np.bool_)
    products = []
    for item in items:
        product = previous[item]
        while product >= 0 and not is_listed[product]:
            is_listed[product] = True
            products.append(product)
            product = previous[product]
    return np.array(products, np.int64)
