"""The two agents that any other has to beat."""

from coldstart_gym._util.arrays import Ints
from coldstart_gym.agents.browse.base import Paths, Shortlist
from coldstart_gym.agents.browse.traffic import ALWAYS, Traffic


class Popular:
    """The most visited pages. Every other agent fills a short list up with these."""

    def __init__(self, traffic: Traffic) -> None:
        self._ranking, self._known = traffic.popular(), traffic.pages

    def rank(self, paths: Paths, count: int) -> Ints:
        """See `Agent.rank`."""
        return self.fill(Shortlist(paths, count, self._known))

    def fill(self, lists: Shortlist) -> Ints:
        """The lists, with their empty places given to popular pages."""
        lists.extend(self._ranking)
        return lists.pages


class Markov:
    """The pages most often opened straight after the active one; ties go to the more visited."""

    def __init__(self, traffic: Traffic) -> None:
        visits = traffic.opened[traffic.steps.columns, ALWAYS]
        self._next = traffic.steps.ranking(traffic.steps.values[:, ALWAYS] + visits / (visits + 1))
        self._popular, self._known = Popular(traffic), traffic.pages

    def rank(self, paths: Paths, count: int) -> Ints:
        """See `Agent.rank`."""
        lists = Shortlist(paths, count, self._known)
        lists.extend(self._next, paths.active)
        return self._popular.fill(lists)
