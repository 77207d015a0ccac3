"""Bring what a version 1 routes file holds up to date. It kept every spelling of every page, and no visitors."""

from dataclasses import replace

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym.agents.browse import privacy
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.pairs import Pairs, pair_key, split_key
from coldstart_gym.agents.browse.traffic import ALWAYS, Traffic
from coldstart_gym.browse.site import Site

# More than `privacy.MIN_VISITORS`, since one visitor may have come back.
MIN_VISITS = 5


def upgraded(knowledge: Knowledge) -> Knowledge:
    """The knowledge with one position for each page, and with its rarely visited pages private."""
    old_site = knowledge.site
    most_visited_first = np.argsort(-knowledge.traffic.opened[:, ALWAYS], stable=True)
    site = Site().merged(old_site)
    if len(site.pages) < len(old_site.pages):
        # Of a page's spellings, the most visited is kept.
        site = Site().merged(Site(tuple(old_site.pages[page] for page in most_visited_first))).merged(old_site)
        position = site.positions(old_site.pages)
        knowledge = replace(
            knowledge,
            traffic=_renumbered(knowledge.traffic, position, len(site.pages)),
            routes=replace(knowledge.routes, page=position[knowledge.routes.page]),
        )
    traffic = knowledge.traffic
    is_private = (traffic.opened[:, ALWAYS] < MIN_VISITS) & ~traffic.is_new & ~site.is_linked_or_labelled
    return replace(knowledge, site=privacy.concealed(site, is_private))


def _renumbered(traffic: Traffic, position: Ints, pages: int) -> Traffic:
    """The counts with each page moved to `position` [old pages], and added up where several meet."""

    def summed(values: Floats) -> Floats:
        totals = np.zeros((pages, *values.shape[1:]))
        np.add.at(totals, position, values)
        return totals

    def moved(pairs: Pairs, rows: Ints) -> Pairs:
        return Pairs.summed(pair_key(rows, position[pairs.columns]), pairs.values)

    first_seen = np.full(pages, float(traffic.clicks))
    np.minimum.at(first_seen, position, traffic.first_seen)
    previous, active = split_key(traffic.turns.rows)
    return replace(
        traffic,
        opened=summed(traffic.opened),
        arrivals=summed(traffic.arrivals),
        first_seen=first_seen,
        first_time=np.zeros(pages),
        spent=summed(traffic.spent),
        measured=summed(traffic.measured),
        steps=moved(traffic.steps, position[traffic.steps.rows]),
        turns=moved(traffic.turns, pair_key(position[previous], position[active])),
        near=moved(traffic.near, position[traffic.near.rows]),
    )
