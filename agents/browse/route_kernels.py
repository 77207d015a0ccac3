"""The inner loops of `Routes.absorbed` and `Routes.integrated`. Route `r` is `page[bounds[r]:bounds[r + 1]]`."""

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.browse.visits import MAX_VISIT_CLICKS

JOIN_TRIES = 8  # routes tried at each overlap; a bound keeps integration linear on hub pages


@kernel
def _begins_with(page: Ints, start: int, stop: int, run: Ints) -> bool:
    if stop - start < len(run):
        return False
    matched = 0
    while matched < len(run) and page[start + matched] == run[matched]:
        matched += 1
    return matched == len(run)


@kernel
def absorb(page: Ints, bounds: Ints, end: Ints, following: Ints, order: Ints, weight: Floats) -> Flags:
    """Move each absorbed route's weights to its host, which comes later in `order`."""
    kept = np.ones(len(order), np.bool_)
    for route in order:
        start = bounds[route]
        stop = bounds[route + 1]
        host = following[start]
        if host >= 0 and _begins_with(page, host, end[host], page[start:stop]):
            weight[host : host + stop - start] += weight[start:stop]
            kept[route] = False
    return kept


@kernel
def join(page: Ints, bounds: Ints, by_name: Ints, place: Ints, order: Ints) -> tuple[Ints, Ints]:
    """Chain the routes: each one's follower (or -1), and the pages it shares with its leader.

    `by_name` lists the routes in dictionary order, and `place` [entries] where each suffix
    would stand among them.
    """
    follower = np.full(len(order), -1)
    overlap = np.zeros(len(order), np.int64)
    free = np.arange(len(order) + 1)  # over `by_name`: skips the routes that have a leader
    chain_of = np.full(page.max() + 1, -1)  # the latest chain that holds each page
    for head in order:
        if overlap[head]:
            continue
        member = head
        length = 0
        while member >= 0:
            added = page[bounds[member] + overlap[member] : bounds[member + 1]]
            chain_of[added] = head
            length += len(added)
            entry = bounds[member] + 1
            while follower[member] < 0 and entry < bounds[member + 1]:
                tail = page[entry : bounds[member + 1]]
                at = place[entry]
                for _ in range(JOIN_TRIES):
                    at = _next_free(free, at)
                    if at == len(by_name):
                        break
                    other = by_name[at]
                    if not _begins_with(page, bounds[other], bounds[other + 1], tail):
                        break
                    gain = _gain(page, bounds, follower, overlap, other, len(tail), chain_of, head)
                    if other != head and 0 < gain <= MAX_VISIT_CLICKS - length:
                        follower[member] = other
                        overlap[other] = len(tail)
                        free[at] = at + 1
                        break
                    at += 1
                entry += 1
            member = follower[member]
    return follower, overlap


@kernel
def _next_free(free: Ints, at: int) -> int:
    """The first place from `at` on whose route has no leader yet: a union-find with path halving."""
    while free[at] != at:
        free[at] = free[free[at]]
        at = free[at]
    return at


@kernel
def _gain(
    page: Ints,
    bounds: Ints,
    follower: Ints,
    overlap: Ints,
    route: int,
    shared: int,
    chain_of: Ints,
    chain: int,
) -> int:
    """How many pages `route` and its followers would add to the chain; 0 if they make a loop."""
    gain = 0
    while route >= 0:
        for added in page[bounds[route] + shared : bounds[route + 1]]:
            if chain_of[added] == chain:
                return 0
            gain += 1
        route = follower[route]
        shared = overlap[route]
    return gain


@kernel
def lay_out(lengths: Ints, follower: Ints, overlap: Ints) -> tuple[Ints, Ints]:
    """The bounds of the chains, and where each route starts in them."""
    heads = np.flatnonzero(overlap == 0)
    bounds = np.zeros(len(heads) + 1, np.int64)
    start = np.empty(len(lengths), np.int64)
    for chain, route in enumerate(heads):
        stop = bounds[chain]
        while route >= 0:
            start[route] = stop - overlap[route]
            stop = start[route] + lengths[route]
            route = follower[route]
        bounds[chain + 1] = stop
    return bounds, start
