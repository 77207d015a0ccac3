"""Node recommendation: the pages one step from the active page in the integrated routes."""

from coldstart_gym.agents.browse.base import Paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.shortlist import ScoringAgent, Shortlist
from coldstart_gym.agents.browse.virtual import VirtualLinks


class NodeAgent(ScoringAgent):
    """Ranks visited pages by relative weight and new pages by virtual weight, on one scale."""

    def __init__(self, knowledge: Knowledge) -> None:
        links = VirtualLinks(knowledge.site, knowledge.traffic)
        self._next = links.ranking(knowledge.routes.real_weights())
        self._popular = knowledge.traffic.popular()
        self._is_private = knowledge.is_private

    def recommend(self, paths: Paths, count: int) -> Shortlist:
        """See `ScoringAgent.recommend`."""
        lists = Shortlist(paths, count, self._is_private)
        lists.extend(self._next, paths.active)
        lists.fall_back_on(self._popular)
        return lists
