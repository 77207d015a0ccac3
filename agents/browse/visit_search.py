"""Find the past visits that are most like a path, and count their votes."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.browse.visits import bounds_of, spans


class VisitIndex(NamedTuple):
    """Past visits, numbered in the order in which they ended, each without its repeated pages.

    Attributes:
        visit_bounds, page: visit `v` opened `page[visit_bounds[v]:visit_bounds[v + 1]]`, in that order.
        page_bounds, visit, place: page `p` is in the visits `visit[page_bounds[p]:page_bounds[p + 1]]`, oldest first,
            at those places in `page`.
        age: [visits] the share of the log's duration that has passed since each ended.
    """

    visit_bounds: Ints
    page: Ints
    page_bounds: Ints
    visit: Ints
    place: Ints
    age: Floats


class VoteWeights(NamedTuple):
    """The weights that make the search VSKNN or STAN.

    Attributes:
        shared: [paths, look back] what each page of the path, latest first, adds to a visit's similarity.
        latest_shared: [paths, look back] on a neighbour's votes, by the latest page of the path that it has.
        visit: [visits] on a visit's similarity.
        distance: [MAX_VISIT_CLICKS] on a vote, by how far its page is from that latest shared one.
        page: [pages] on a page's votes.
    """

    shared: Floats
    latest_shared: Floats
    visit: Floats
    distance: Floats
    page: Floats


# Tuning builds many agents from the same knowledge.
_indexes: WeakKeyDictionary[Knowledge, VisitIndex] = WeakKeyDictionary()


def index_visits(knowledge: Knowledge) -> VisitIndex:
    """The index of the knowledge's history."""
    if knowledge not in _indexes:
        _indexes[knowledge] = _build_index(knowledge)
    return _indexes[knowledge]


def _build_index(knowledge: Knowledge) -> VisitIndex:
    pages = []
    lengths = []
    for visits in knowledge.history:
        is_first = visits.first_opened()
        pages.append(visits.page[is_first])
        lengths.append(np.bincount(visits.visit[is_first], minlength=len(visits)))
    length = np.concatenate(lengths)
    ended = np.concatenate([visits.ended for visits in knowledge.history])

    by_end = np.argsort(ended, stable=True)
    page = np.concatenate(pages)[spans(bounds_of(length)[by_end], length[by_end])]
    by_page = np.argsort(page, stable=True)
    return VisitIndex(
        visit_bounds=bounds_of(length[by_end]),
        page=page,
        page_bounds=bounds_of(np.bincount(page, minlength=knowledge.traffic.pages)),
        visit=np.repeat(np.arange(len(length)), length[by_end])[by_page],
        place=by_page,
        age=(ended.max() - ended[by_end]) / max(np.ptp(ended), 1),
    )


@kernel
def vote(
    index: VisitIndex,
    weights: VoteWeights,
    paths: tuple[Ints, Ints, Ints],
    latest: Ints,
    sample: int,
    neighbours: int,
    count: int,
) -> tuple[Ints, Floats]:
    """The `count` pages off the path with the most votes, and those votes; [paths, count] each, padded with zeros.

    `paths` is the `page`, `start` and `stop` of `Paths`, and `latest` is its `latest`: [paths, look back].
    """
    opened, start, stop = paths
    best_pages = np.zeros((len(latest), count), np.int64)
    best_votes = np.zeros((len(latest), count))
    votes = np.zeros(len(weights.page))
    voted_for = np.empty(len(weights.page), np.int64)
    for path in range(len(latest)):
        visit, similarity, back, place = _latest_visits(index, latest[path], weights.shared[path], sample)
        for candidate in range(len(visit)):
            similarity[candidate] *= weights.visit[visit[candidate]]

        pages = 0
        for neighbour in _largest(similarity, neighbours):
            strength = similarity[neighbour] * weights.latest_shared[path, back[neighbour]]
            for entry in range(index.visit_bounds[visit[neighbour]], index.visit_bounds[visit[neighbour] + 1]):
                page = index.page[entry]
                weight = strength * weights.distance[abs(entry - place[neighbour])] * weights.page[page]
                if weight > 0:
                    if votes[page] == 0:
                        voted_for[pages] = page
                        pages += 1
                    votes[page] += weight

        for page in opened[start[path] : stop[path]]:
            votes[page] = 0
        totals = np.empty(pages)
        for slot in range(pages):
            totals[slot] = votes[voted_for[slot]]
            votes[voted_for[slot]] = 0
        for column, slot in enumerate(_largest(totals, count)):
            best_pages[path, column] = voted_for[slot]
            best_votes[path, column] = totals[slot]
    return best_pages, best_votes


@kernel
def _latest_visits(index: VisitIndex, path: Ints, page_weight: Floats, sample: int) -> tuple[Ints, Floats, Ints, Ints]:
    """The latest `sample` visits that share a page with the path, by merging the pages' lists from their ends.

    Returns:
        For each: its number, the summed weight of the shared pages, how far back on the path the latest of them is,
        and that page's place in `index.page`.
    """
    # For each distinct page of the path: how far back it is, and the part of its list that is still to be merged.
    page_back = np.empty(len(path), np.int64)
    list_start = np.empty(len(path), np.int64)
    list_stop = np.empty(len(path), np.int64)
    lists = 0
    for distance, page in enumerate(path):
        if page >= 0 and page not in path[:distance]:
            page_back[lists] = distance
            list_start[lists] = index.page_bounds[page]
            list_stop[lists] = index.page_bounds[page + 1]
            lists += 1

    visit = np.empty(sample, np.int64)
    similarity = np.zeros(sample)
    back = np.empty(sample, np.int64)
    place = np.empty(sample, np.int64)
    found = 0
    while found < sample:
        newest = -1
        for slot in range(lists):
            if list_stop[slot] > list_start[slot]:
                newest = max(newest, index.visit[list_stop[slot] - 1])
        if newest < 0:
            break
        visit[found] = newest
        for slot in range(lists - 1, -1, -1):
            if list_stop[slot] > list_start[slot] and index.visit[list_stop[slot] - 1] == newest:
                list_stop[slot] -= 1
                similarity[found] += page_weight[page_back[slot]]
                back[found] = page_back[slot]
                place[found] = index.place[list_stop[slot]]
        found += 1
    return visit[:found], similarity[:found], back[:found], place[:found]


@kernel
def _largest(values: Floats, count: int) -> Ints:
    """The positions of the `count` largest values, in no order. Of equal values the earlier are kept."""
    if len(values) <= count:
        return np.arange(len(values))
    least = np.partition(values, len(values) - count)[len(values) - count]
    ties_to_keep = count - np.sum(values > least)
    positions = np.empty(count, np.int64)
    kept = 0
    for position, value in enumerate(values):
        if value < least:
            continue
        if value == least:
            if ties_to_keep == 0:
                continue
            ties_to_keep -= 1
        positions[kept] = position
        kept += 1
    return positions
