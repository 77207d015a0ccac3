"""The items that a user's answers raise one by one, and not through the factors.

On a large catalogue only candidates are scored. These items must be among them, however few people know them.
"""

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats32, Ints
from coldstart_gym.models.tastes.adjustments import Labels
from coldstart_gym.models.tastes.evidence import FAVOURED, Evidence
from coldstart_gym.models.tastes.parameters import LIKED, SEEN
from coldstart_gym.models.tastes.tables import Lists, TasteTables

LINKED_ITEMS = 1000
MOST_LABELS = 12
ITEMS_PER_SET = 100  # of a label or a topic
SEARCHED_PER_SET = 20_000  # of its best-known items, for those that are open
SEARCHED_FIRST = 1000  # of those, which are usually enough


def linked_items(tables: TasteTables, evidence: Evidence, link_weights: Floats32, is_open: Flags) -> Ints:
    """The open [I] items to which the users' answers pass most along their links."""
    in_use = evidence.in_use() & ((link_weights[..., SEEN] > 0) | (evidence.verdicts == FAVOURED))
    owners, links = _entries(tables.links, evidence.items[in_use])
    kept = is_open[tables.links.members[links]]
    owners, links = owners[kept], links[kept]
    if len(links) > LINKED_ITEMS:
        lifts = np.einsum("lv,lv->l", link_weights[in_use][owners], tables.link_covariances[LIKED].take(links, axis=0))
        links = links[np.argpartition(-lifts, LINKED_ITEMS)[:LINKED_ITEMS]]
    return tables.links.members[links].astype(np.int64)


def items_for_fans(labels: Labels, evidence: Evidence, least_favourites: int, is_open: Flags) -> list[Ints]:
    """The best-known open [I] items of each label that several of the users' favourites share."""
    favourites = evidence.items[evidence.in_use() & (evidence.verdicts == FAVOURED)]
    own, counts = np.unique(labels.of_items.members[_entries(labels.of_items, favourites)[1]], return_counts=True)
    shared = own[counts >= max(least_favourites, len(favourites) / 2)]
    rarest = shared[np.argsort(labels.shares[shared])[:MOST_LABELS]]
    starts, members = labels.items
    return [first_open(members[starts[label] : starts[label + 1]], is_open) for label in rarest.tolist()]


def first_open(best_known: NDArray[np.integer], is_open: Flags) -> Ints:
    """The first open [I] ones of a label's or a topic's items."""
    for depth in SEARCHED_FIRST, SEARCHED_PER_SET:
        searched = best_known[:depth]
        found = searched[is_open.take(searched)]
        if len(found) >= ITEMS_PER_SET or len(best_known) <= depth:
            break
    return found[:ITEMS_PER_SET].astype(np.int64)


def _entries(lists: Lists, owners: NDArray[np.integer]) -> tuple[Ints, Ints]:
    """For each member of the `owners`' lists, its owner's place among those, and its own place in `lists.members`."""
    starts = lists.starts[owners]
    lengths = lists.starts[owners + 1] - starts
    places = np.repeat(np.arange(len(owners)), lengths)
    return places, np.arange(len(places)) + (starts - lengths.cumsum() + lengths)[places]
