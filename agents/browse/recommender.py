"""The front door: fit on visits, save, update from new logs, and recommend by page name."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym.agents.browse import storage
from coldstart_gym.agents.browse.base import Agent, Paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.ledger import Entry, entry_for, unlearned
from coldstart_gym.agents.browse.registry import SERVED
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.visits import Visits


@dataclass(eq=False, repr=False)
class Recommender:
    """Recommends pages from a visitor's path alone. Threads may share one, also while one of them updates it.

    Attributes:
        knowledge: What has been learned.
        ledger: An entry for each log in it.
        origin: Where the first log came from.
    """

    knowledge: Knowledge
    ledger: tuple[Entry, ...]
    origin: str
    _agents: dict[str, tuple[Knowledge, Agent]] = field(default_factory=dict, init=False)

    @classmethod
    def fit(cls, visits: Visits, site: Site | None = None, *, seed: int = 0) -> "Recommender":
        """Learn from visits, and from the site's links and categories if there are any."""
        if not isinstance(visits, Visits) or not len(visits):
            raise InputError("fit needs at least one visit; get visits from read_visits or Visits.from_paths")
        recommender = cls(Knowledge(), (), visits.origin)
        recommender.update(visits, site, seed=seed)
        return recommender

    @classmethod
    def load(cls, path: PathLike) -> "Recommender":
        """Open a routes file."""
        return cls(*storage.load(path))

    def save(self, path: PathLike) -> None:
        """Write a routes file."""
        storage.save(path, self.knowledge, self.ledger, self.origin)

    def update(self, visits: Visits | None = None, site: Site | None = None, *, seed: int = 0) -> int:
        """Learn from newer visits, further links and categories, or both. The older logs are not needed.

        Returns:
            How many clicks were learned. Those of a log that was learned before are skipped.
        """
        visits = Visits.from_paths([]) if visits is None else unlearned(visits, self.ledger)
        knowledge = self.knowledge.updated(visits, site, seed=whole_number("seed", seed, 0))
        self.knowledge = replace(knowledge, history=())
        if len(visits):
            self.ledger += (entry_for(visits),)
        return len(visits.page)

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
        knowledge, ranker = self._agent(one_of("agent", agent, SERVED))
        site = knowledge.site
        opened, barred = (site.positions([names] if isinstance(names, str) else names) for names in (path, exclude))
        count = min(whole_number("count", count, 1), len(site.pages))
        return [site.pages[page] for page in ranker.rank(Paths.single(opened, barred), count)[0] if page >= 0]

    def _agent(self, name: str) -> tuple[Knowledge, Agent]:
        """The agent with the knowledge that it was built from, so that an update cannot come between the two."""
        knowledge, built = self.knowledge, self._agents.get(name)
        if built is None or built[0] is not knowledge:
            built = self._agents[name] = knowledge, SERVED[name](knowledge)
        return built

    def __repr__(self) -> str:
        known = self.knowledge
        return f"<recommender of {len(known.site.pages):,} pages and {len(known.routes):,} routes, from {self.origin}>"
