"""Fit on visits, save, update from new logs, and recommend by page name."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym.agents.browse import storage
from coldstart_gym.agents.browse.base import Paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.ledger import Ledger
from coldstart_gym.agents.browse.registry import SERVED
from coldstart_gym.agents.browse.shortlist import ScoringAgent
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.visits import Visits

# Two updates at once would both start from the same knowledge, and one would be lost.
# One lock serves all recommenders, so that they can still be pickled.
_UPDATE_LOCK = threading.Lock()


class RecommendedPage(NamedTuple):
    """One entry of a list.

    Attributes:
        page: Its name.
        score: On the agent's own scale; higher is better.
        new: Whether nobody has visited it yet.
        fallback: Whether it is there for its popularity, and not because of the visitor's path.
    """

    page: str
    score: float
    new: bool
    fallback: bool


@dataclass(eq=False, repr=False)
class Recommender:
    """Recommends pages from a visitor's path alone. Threads may share one, also while they update it.

    Attributes:
        knowledge: What has been learned.
        ledger: Which clicks that was learned from.
        origin: Where the first log came from.
    """

    knowledge: Knowledge
    ledger: Ledger
    origin: str
    _agents: dict[str, tuple[Knowledge, ScoringAgent]] = field(default_factory=dict, init=False)

    @classmethod
    def fit(cls, visits: Visits, site: Site | None = None, *, seed: int = 0) -> "Recommender":
        """Learn from visits, and from the site's pages, links and categories if there are any."""
        if not isinstance(visits, Visits) or not len(visits):
            raise InputError("fit needs at least one visit; get visits from read_visits or Visits.from_paths")
        recommender = cls(Knowledge(), Ledger(), visits.origin)
        recommender.update(visits, site, seed=seed)
        return recommender

    @classmethod
    def load(cls, path: PathLike) -> "Recommender":
        """Open a routes file."""
        return cls(*storage.load(path))

    def save(self, path: PathLike) -> None:
        """Write a routes file."""
        with _UPDATE_LOCK:
            knowledge = self.knowledge
            ledger = self.ledger
        storage.save(path, knowledge, ledger, self.origin)

    def update(self, visits: Visits | None = None, site: Site | None = None, *, seed: int = 0) -> int:
        """Learn from newer visits, further pages, links and categories, or both. The older logs are not needed.

        Returns:
            How many clicks were learned. Those that had been learned before are skipped.
        """
        seed = whole_number("seed", seed, 0)
        if visits is None:
            visits = Visits.from_paths([])
        with _UPDATE_LOCK:
            visits, ledger = self.ledger.enter(visits, self.knowledge)
            self.knowledge = replace(self.knowledge.updated(visits, site, seed=seed), history=())
            self.ledger = ledger
        return len(visits.page)

    def can_be_rebuilt_from(self, visits: Visits, site: Site) -> bool:
        """Whether these hold every click, page, link and category that this recommender has learned."""
        if self.ledger.surely_learned(visits) < self.knowledge.traffic.clicks:
            return False
        known = self.knowledge.site
        unvisited = [known.pages[page] for page in np.flatnonzero(self.knowledge.traffic.is_new)]
        given = site.merged(Site(visits.pages))
        both = given.merged(known)
        return (
            len(both.links) == len(given.links)
            and len(both.labels) == len(given.labels)
            and bool((given.positions(unvisited) >= 0).all())
        )

    def recommend(
        self, path: Iterable[object] = (), count: int = 5, *, agent: str = "blend", exclude: Iterable[object] = ()
    ) -> list[str]:
        """Pages for a visitor who has opened `path`, best first. An empty or unknown path gets popular pages.

        Args:
            path: The pages opened so far, oldest first. None of them is recommended.
            count: How many pages; fewer come back only if the site has run out.
            agent: `blend`, `node`, `batch`, `markov` or `popular`. The first call with each prepares its tables.
            exclude: Other pages to leave out, such as those that have been taken down.
        """
        return [entry.page for entry in self.explain(path, count, agent=agent, exclude=exclude)]

    def explain(
        self, path: Iterable[object] = (), count: int = 5, *, agent: str = "blend", exclude: Iterable[object] = ()
    ) -> list[RecommendedPage]:
        """The pages of `recommend`, each with its score and whether it is new or a fallback."""
        knowledge, scorer = self._agent(one_of("agent", agent, SERVED))
        names = knowledge.site.pages
        count = min(whole_number("count", count, 1), len(names))
        opened = knowledge.path_positions([path] if isinstance(path, str) else path)
        excluded = knowledge.site.positions([exclude] if isinstance(exclude, str) else exclude)
        lists = scorer.recommend(Paths.single(opened, excluded), count)
        entries = zip(lists.pages[0].tolist(), lists.scores[0].tolist(), lists.is_fallback[0].tolist(), strict=True)
        return [
            RecommendedPage(names[page], score, bool(knowledge.traffic.is_new[page]), is_fallback)
            for page, score, is_fallback in entries
            if page >= 0
        ]

    def _agent(self, name: str) -> tuple[Knowledge, ScoringAgent]:
        """The agent with the knowledge that it was built from, so that an update cannot come between the two."""
        knowledge = self.knowledge
        built = self._agents.get(name)
        if built is None or built[0] is not knowledge:
            built = knowledge, SERVED[name](knowledge)
            self._agents[name] = built
        return built

    def __repr__(self) -> str:
        known = self.knowledge
        return f"<recommender of {len(known.site.pages):,} pages and {len(known.routes):,} routes, from {self.origin}>"
