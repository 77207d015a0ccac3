"""Score lists of recommendations against what the visitors went on to open."""

import numpy as np

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym.agents.browse.base import Paths
from coldstart_gym.browse.visits import Visits
from coldstart_gym.experiments.evaluation.intervals import Estimate, mean_interval

OVERALL = ("hit_rate", "precision", "coverage", "novelty")
METRICS = (*OVERALL, *(f"new_{name}" for name in OVERALL))


def tally(visits: Visits, lists: Ints, is_new: Flags) -> Ints:
    """Count each metric's numerator and denominator, for each visit.

    Args:
        visits: What was replayed.
        lists: [steps, count] the pages offered at each of `Paths.before_steps(visits)`, padded with -1.
        is_new: [pages] whether training had no visit to the page.

    Returns:
        [metrics, 2, visits] in the order of `METRICS`.
    """
    click = Paths.before_steps(visits).stop
    visit, target = visits.visit[click], visits.page[click]
    step, listed = np.arange(len(click)), lists >= 0
    offered = np.where(listed, visit[:, None] * len(is_new) + lists, -1)

    # The steps from this one to the end of its visit open the target pages, each once.
    opened = visit * len(is_new) + target
    by_page = np.argsort(opened)
    opened_at = by_page.take(opened.searchsorted(offered, sorter=by_page), mode="clip")
    hit = (opened[opened_at] == offered) & (opened_at >= step[:, None])
    novel = np.zeros(lists.shape, bool)
    novel.flat[np.unique(offered, return_index=True)[1]] = True
    steps_so_far = step - visit.searchsorted(visit) + 1  # how many lists have this step's page as a target

    rows = []
    for counted in np.ones_like(is_new), is_new:
        shown, wanted = listed & counted[lists], counted[target]
        hits = (hit & shown).sum(axis=1)
        rows += [
            ((lists == target[:, None]).any(axis=1) & wanted, wanted),
            (hits, shown.sum(axis=1)),
            (hits, wanted * steps_so_far),
            ((novel & shown).sum(axis=1), shown.sum(axis=1)),
        ]
    return np.array([[np.bincount(visit, part, len(visits)) for part in row] for row in rows], np.int64)


def ratio(numerator: Ints, denominator: Ints) -> Estimate:
    """The ratio of two sums over visits. Visits, not steps, are taken as independent."""
    counted = denominator > 0
    return mean_interval(numerator[counted] / denominator[counted], denominator[counted])
