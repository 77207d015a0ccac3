"""Node recommendation: the pages one step from the active page in the integrated routes."""

from coldstart_gym._util.arrays import Ints
from coldstart_gym.agents.browse.base import Paths, Shortlist
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.virtual import VirtualLinks
from coldstart_gym.agents.browse.yardsticks import Popular


class Node:
    """Ranks visited pages by relative weight and new pages by virtual weight, on one scale."""

    def __init__(self, knowledge: Knowledge) -> None:
        links, real = VirtualLinks(knowledge.site, knowledge.traffic), knowledge.routes.real_weights()
        self._next = (links.relative(real, real.rows) + links.from_each_page(real)).ranking()
        self._popular, self._known = Popular(knowledge.traffic), knowledge.traffic.pages

    def rank(self, paths: Paths, count: int) -> Ints:
        """See `Agent.rank`."""
        lists = Shortlist(paths, count, self._known)
        lists.extend(self._next, paths.active)
        return self._popular.fill(lists)
