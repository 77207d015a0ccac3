"""Cut a log into periods, and ask an agent for its lists in one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.browse.base import PageAgent, Paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.visits import Visits

BLOCK = 256  # paths ranked at once


@dataclass(frozen=True, eq=False)
class Period:
    """Some visits, and what was known before they began.

    Attributes:
        knowledge: From the visits that had ended by then.
        visits: In the numbering of `knowledge`, with the pages that it lacks after the others.
    """

    knowledge: Knowledge
    visits: Visits

    @classmethod
    def of(cls, knowledge: Knowledge, visits: Visits) -> "Period":
        """The period of `visits`, which are in the log's numbering."""
        visits = visits.compacted()
        position = knowledge.positions(visits.pages)
        unknown = np.flatnonzero(position < 0)
        position[unknown] = knowledge.traffic.pages + np.arange(len(unknown))
        pages = knowledge.site.pages + tuple(visits.pages[page] for page in unknown)
        return cls(knowledge, replace(visits, pages=pages, page=position[visits.page]))

    @property
    def is_new(self) -> Flags:
        """[pages] whether training had no visit to the page."""
        is_new = np.ones(len(self.visits.pages), bool)
        is_new[: self.knowledge.traffic.pages] = self.knowledge.traffic.is_new
        return is_new

    def steps(self) -> tuple[Paths, Ints]:
        """The path before each step, as an agent sees it, and [steps] the page that was opened."""
        paths = Paths.before_steps(self.visits)
        page = self.visits.page
        return replace(paths, page=np.where(page < self.knowledge.traffic.pages, page, -1)), page[paths.stop]


def walk_periods(
    visits: Visits,
    site: Site | None,
    period_of: Ints,
    is_hidden: Flags,
    learn: Callable[[Knowledge, Visits, Site | None], Knowledge],
) -> Iterator[Period]:
    """Each period in turn.

    Args:
        visits: The log.
        site: Its links and categories.
        period_of: [visits] from 0; negative for a visit that is only learned from.
        is_hidden: [pages] whether the page's clicks are kept out of training.
        learn: Adds the visits that have ended since the last period.
    """
    knowledge = Knowledge()
    is_learned = np.zeros(len(visits), bool)
    for period in range(period_of.max() + 1):
        current = visits.select(period_of == period)
        has_ended = visits.ended < current.began.min()
        fresh = visits.select(has_ended & ~is_learned)
        is_learned = has_ended
        published = None if site is None else site.as_of(current.began.max())
        knowledge = learn(knowledge, fresh.select_clicks(~is_hidden[fresh.page]), published)
        yield Period.of(knowledge, current)


def number_periods(visits: int, first: int, periods: int) -> Ints:
    """[visits] the period of each, if those from `first` on are shared out equally; negative before that."""
    return (np.arange(visits) - first) * periods // (visits - first)


def offered_lists(name: str, agent: PageAgent, paths: Paths, count: int, is_private: Flags) -> Ints:
    """[paths, count] what the agent offers. A private page leaves its place empty, whichever agent offers it."""
    lists = np.empty((len(paths), count), np.int64)
    for start in range(0, len(paths), BLOCK):
        block = slice(start, start + BLOCK)
        offered = np.asarray(agent.rank(paths[block], count))
        if offered.shape != lists[block].shape or offered.min() < -1 or offered.max() >= len(is_private):
            raise InputError(f"{name} must return [paths, {count}] positions of known pages, padded with -1")
        lists[block] = offered
    ordered = np.sort(lists)
    if ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).any():
        raise InputError(f"{name} must not offer a page twice in one list")
    return np.where(is_private[lists], -1, lists)
