"""Count new visits, and train `blend`'s ranker on the latest of them.

Every training step is predicted from the counts before it. Counts that included the step would give it away, and the
ranker would learn to trust a count of one.
"""

from dataclasses import replace

import numpy as np

from coldstart_gym._util.arrays import Flags
from coldstart_gym.agents.browse.base import Paths
from coldstart_gym.agents.browse.candidates import CANDIDATES, Candidates
from coldstart_gym.agents.browse.features import LinkTables, PageFeatures
from coldstart_gym.agents.browse.privacy import MIN_VISITORS
from coldstart_gym.agents.browse.ranker import Ranker, TrainingLists
from coldstart_gym.agents.browse.traffic import ALWAYS, Traffic
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.visits import Visits

# Counting stops at several checkpoints, since each shows only one way in which pages rise and fall.
MAX_CHECKPOINTS = 8
STEPS_A_CHECKPOINT = 4000
# Shares of all the clicks so far.
TRAINED_SHARE = 0.8  # the latest, in which the checkpoints lie
MIN_SPACING = 0.02  # between checkpoints
HORIZON = 0.1  # predicted from each
HIDDEN_SHARE = 0.1  # of a linked site's pages, treated as unvisited at a checkpoint


def learn(
    traffic: Traffic, ranker: Ranker, visits: Visits, site: Site, is_private: Flags, *, seed: int
) -> tuple[Traffic, Ranker]:
    """The counts with `visits` added, and the ranker trained further. `is_private` is [pages]."""
    if not len(visits):
        return traffic.updated(visits), ranker
    rng = np.random.default_rng([seed, traffic.clicks])
    new_clicks = len(visits.page)
    all_clicks = traffic.clicks + new_clicks
    trained_clicks = min(new_clicks, TRAINED_SHARE * all_clicks)
    count = int(np.clip(trained_clicks // (MIN_SPACING * all_clicks), 1, MAX_CHECKPOINTS))
    checkpoints = np.linspace(new_clicks - trained_clicks, new_clicks, count, endpoint=False)

    clicks_before = visits.bounds[:-1]
    ended = visits.ended
    is_counted = np.zeros(len(visits), bool)
    examples = []
    for checkpoint in checkpoints:
        has_begun = clicks_before < checkpoint
        ahead = visits.select(~has_begun & (clicks_before < checkpoint + HORIZON * all_clicks))
        if not len(ahead):
            continue
        # A visit that is still going on holds clicks from the future, and they would be the freshest of all.
        is_past = is_counted | (has_begun & (ended <= ahead.began[0]))
        traffic = traffic.updated(visits.select(is_past & ~is_counted))
        is_counted = is_past
        if traffic.clicks:
            examples.append(_examples(traffic, site, is_private, ahead, rng))
    traffic = traffic.updated(visits.select(~is_counted))
    # A small update must not undo what a long history has taught.
    return traffic, ranker.trained(examples, rng, pace=new_clicks / all_clicks)


def _examples(
    traffic: Traffic, site: Site, is_private: Flags, visits: Visits, rng: np.random.Generator
) -> TrainingLists:
    """The shortlists that `blend` would have made for these visits, where they hold the page that was opened."""
    is_listed = site.is_linked_or_labelled
    was_private = is_private | (~is_listed & (traffic.opened[:, ALWAYS] < MIN_VISITORS))
    was_unknown = ~is_listed & traffic.is_new
    if len(site.links):
        # A mature site has few new pages to learn from, so make some.
        traffic = traffic.without(rng.random(traffic.pages) < HIDDEN_SHARE)

    paths = Paths.before_steps(visits)
    paths = paths[np.sort(rng.permutation(len(paths))[:STEPS_A_CHECKPOINT])]
    opened = paths.page[paths.stop]
    paths = replace(paths, page=np.where(was_unknown[paths.page], -1, paths.page))
    links = LinkTables(traffic, site)
    pages = Candidates(traffic, links, was_private).of(paths, CANDIDATES).pages
    found, place = np.nonzero(pages == opened[:, None])
    features = PageFeatures(traffic, site, links).of(paths[found], pages[found])
    return TrainingLists(features, pages[found] >= 0, place)
