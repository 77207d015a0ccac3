"""Score lists of recommendations against what the visitors went on to open."""

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym.agents.browse.base import Paths
from coldstart_gym.browse.visits import Visits
from coldstart_gym.experiments.reporting.intervals import Estimate, mean_interval

OVERALL = ("hit_rate", "precision", "coverage", "novelty")
NEW_PAGES = tuple(f"new_{name}" for name in OVERALL)
METRICS = (*OVERALL, *NEW_PAGES, "young_hit_rate")


def tally(visits: Visits, lists: Ints, is_new: Flags, is_young: Flags) -> Ints:
    """Count each metric's numerator and denominator, for each visit.

    Args:
        visits: What was replayed.
        lists: [steps, count] the pages offered at each of `Paths.before_steps(visits)`, padded with -1.
        is_new: [pages] whether training had no visit to the page.
        is_young: [clicks] whether the page was under an hour old.

    Returns:
        [metrics, 2, visits] in the order of `METRICS`.
    """
    click = Paths.before_steps(visits).stop
    visit = visits.visit[click]
    target = visits.page[click]
    step = np.arange(len(click))
    is_listed = lists >= 0
    is_hit = (lists == target[:, None]).any(axis=1)

    # One number for each (visit, page). A visit's steps open each of its pages once.
    offered = np.where(is_listed, visit[:, None] * len(is_new) + lists, -1)
    opened = visit * len(is_new) + target
    by_page = np.argsort(opened)
    opening_step = by_page.take(opened.searchsorted(offered, sorter=by_page), mode="clip")
    is_opened_later = (opened[opening_step] == offered) & (opening_step >= step[:, None])
    is_first_offer = np.zeros(lists.shape, bool)
    is_first_offer.flat[np.unique(offered, return_index=True)[1]] = True
    # A step's page is a target of its own list, and of every earlier list in the visit.
    lists_so_far = step - visit.searchsorted(visit) + 1

    fractions: dict[str, tuple[ArrayLike, ArrayLike]] = {}
    for prefix, is_counted in ("", np.ones_like(is_new)), ("new_", is_new):
        is_shown = is_listed & is_counted[lists]
        is_wanted = is_counted[target]
        shown = is_shown.sum(axis=1)
        taken_up = (is_opened_later & is_shown).sum(axis=1)
        fractions[f"{prefix}hit_rate"] = is_hit & is_wanted, is_wanted
        fractions[f"{prefix}precision"] = taken_up, shown
        fractions[f"{prefix}coverage"] = taken_up, np.where(is_wanted, lists_so_far, 0)
        fractions[f"{prefix}novelty"] = (is_first_offer & is_shown).sum(axis=1), shown
    fractions["young_hit_rate"] = is_hit & is_young[click], is_young[click]
    return np.array([[np.bincount(visit, part, len(visits)) for part in fractions[name]] for name in METRICS], np.int64)


def ratio(numerator: Ints, denominator: Ints) -> Estimate:
    """The ratio of two sums over visits. Visits, not steps, are taken as independent."""
    counted = denominator > 0
    return mean_interval(numerator[counted] / denominator[counted], denominator[counted])
