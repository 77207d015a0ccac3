"""Everything learned from the logs so far. Agents are built from it and never change it."""

from dataclasses import dataclass, field, replace

import numpy as np

from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.browse import blend
from coldstart_gym.agents.browse.ranker import Ranker
from coldstart_gym.agents.browse.routes import Routes
from coldstart_gym.agents.browse.traffic import Traffic
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.visits import Measure, Visits

_VALUES = {"time": "dwell times", "rating": "ratings"}


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What the agents know.

    Attributes:
        site: the known pages, which every position refers to, with their links and categories.
        traffic: counts of pages and steps.
        routes: the integrated route profile.
        ranker: the weights of `blend`.
        measure: what the thresholds are means of.
        history: every batch of visits so far, which the paper's rivals refit on. Never saved.
    """

    site: Site = field(default_factory=Site)
    traffic: Traffic = field(default_factory=Traffic)
    routes: Routes = field(default_factory=Routes)
    ranker: Ranker = field(default_factory=blend.untrained_ranker)
    measure: Measure = "none"
    history: tuple[Visits, ...] = ()

    def updated(self, visits: Visits, site: Site | None = None, *, seed: int = 0) -> "Knowledge":
        """This knowledge plus newer visits, and any further links and categories."""
        if {self.measure, visits.measure} == set(_VALUES):
            raise InputError(
                f"the routes were fitted on {_VALUES[self.measure]}, but this log has "
                f"{_VALUES[visits.measure]}; fit it into a file of its own"
            )
        visited = Site(tuple(visits.pages[page] for page in np.unique(visits.page)))
        known = self.site.merged(visited)
        if site is not None:
            _check_overlap(site, known)
            known = known.merged(site)
        visits = replace(visits, pages=known.pages, page=known.positions(visits.pages)[visits.page])
        traffic, ranker = blend.learn(self.traffic, self.ranker, visits, known, seed=seed)
        return Knowledge(
            site=known,
            traffic=traffic,
            routes=self.routes.updated(visits, traffic.thresholds()),
            ranker=ranker,
            measure=visits.measure if self.measure == "none" else self.measure,
            history=(*self.history, visits),
        )


def _check_overlap(site: Site, known: Site) -> None:
    """Links or categories that touch no known page would be ignored in silence."""
    # Categories may well be given for new pages only, once the site has some.
    labelled = site.labels[: 0 if len(known.labels) else None, 0]
    for what, pages in ("links", site.links.ravel()), ("categories", labelled):
        names = [site.pages[page] for page in np.unique(pages)]
        if names and known.pages and (known.positions(names) < 0).all():
            raise InputError(
                f"the {what} name pages such as {names[0]!r}, and the log only others such as {known.pages[0]!r}; "
                "spell them alike in both"
            )
