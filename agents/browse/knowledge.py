"""Everything learned from the logs so far. Agents are built from it and never change it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.browse import privacy
from coldstart_gym.agents.browse.blend import untrained_ranker
from coldstart_gym.agents.browse.learning import learn
from coldstart_gym.agents.browse.ranker import Ranker
from coldstart_gym.agents.browse.routes import Routes
from coldstart_gym.agents.browse.traffic import Traffic
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.urls import without_query
from coldstart_gym.browse.visits import Measure, Visits

_MEASURE_NAMES = {"time": "dwell times", "rating": "ratings"}


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What the agents know.

    Attributes:
        site: the known pages, which every position refers to, with their links and categories.
            A private page stands under an alias.
        traffic: counts of pages and steps.
        routes: the integrated route profile.
        ranker: the weights of `blend`.
        measure: what the thresholds are means of.
        visitor_marks: by which the visitors of private pages are counted; see `privacy.count_visitors`.
        history: every batch of visits so far, which the rivals refit on. Never saved.
    """

    site: Site = field(default_factory=Site)
    traffic: Traffic = field(default_factory=Traffic)
    routes: Routes = field(default_factory=Routes)
    ranker: Ranker = field(default_factory=untrained_ranker)
    measure: Measure = "none"
    visitor_marks: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    history: tuple[Visits, ...] = ()

    @cached_property
    def is_private(self) -> Flags:
        """[pages] whether too few visitors have opened the page for it to be recommended."""
        return privacy.is_alias(self.site.pages)

    def positions(self, names: Iterable[object]) -> Ints:
        """Each page's position, private or not, or -1."""
        return privacy.positions(self.site, names)

    def path_positions(self, names: Iterable[object]) -> Ints:
        """Like `positions`, for a visitor's path. On a site whose pages have no queries, an unknown one is ignored."""
        texts = [str(name) for name in names]
        found = self.positions(texts)
        unknown = np.flatnonzero(found < 0)
        if len(unknown) and not self._has_queries:
            found[unknown] = self.positions(without_query(texts[place]) for place in unknown)
        return found

    @cached_property
    def _has_queries(self) -> bool:
        return any("?" in name for name in self.site.pages)

    def updated(self, visits: Visits, site: Site | None = None, *, seed: int = 0) -> "Knowledge":
        """This knowledge plus newer visits, and any further pages, links and categories."""
        known = self._with_pages_of(visits, site)
        visits = known.history[-1]
        traffic, ranker = learn(self.traffic, self.ranker, visits, known.site, known.is_private, seed=seed)
        return replace(known, traffic=traffic, ranker=ranker, routes=self.routes.updated(visits, traffic.thresholds()))

    def counted(self, visits: Visits, site: Site | None = None) -> "Knowledge":
        """Like `updated`, but quicker: the routes and the ranker stay as they are."""
        known = self._with_pages_of(visits, site)
        return replace(known, traffic=self.traffic.updated(known.history[-1]))

    def _with_pages_of(self, visits: Visits, listed: Site | None) -> "Knowledge":
        """This knowledge with the pages of both, and with the visits, renumbered, at the end of its history."""
        if {self.measure, visits.measure} == set(_MEASURE_NAMES):
            raise InputError(
                f"the routes were fitted on {_MEASURE_NAMES[self.measure]}, but this log has "
                f"{_MEASURE_NAMES[visits.measure]}; fit it into a file of its own"
            )
        if listed is None:
            listed = Site()
        visits = visits.compacted()
        site = privacy.revealed(self.site, visits.pages + listed.pages).merged(Site(visits.pages))
        _check_overlap(listed, site)
        site = site.merged(listed)
        visits = replace(visits, pages=site.pages, page=site.positions(visits.pages)[visits.page])

        was_private = np.ones(len(site.pages), bool)
        was_private[: len(self.site.pages)] = self.is_private
        was_private[site.positions(listed.pages)] = False
        marks, is_private = privacy.count_visitors(self.visitor_marks, visits, was_private, self.traffic.clicks)
        site = privacy.concealed(site, is_private)
        return replace(
            self,
            site=site,
            measure=visits.measure if self.measure == "none" else self.measure,
            visitor_marks=marks,
            history=(*self.history, replace(visits, pages=site.pages)),
        )


def _check_overlap(listed: Site, known: Site) -> None:
    """Links or categories that touch no known page would be ignored in silence."""
    named = {"links": listed.links.ravel()}
    # Categories may well be given for new pages only, once the site has some.
    if not len(known.labels):
        named["categories"] = listed.labels[:, 0]
    for what, pages in named.items():
        names = [listed.pages[page] for page in np.unique(pages)]
        if names and known.pages and (known.positions(names) < 0).all():
            example = known.pages[privacy.is_alias(known.pages).argmin()]
            raise InputError(
                f"the {what} name pages such as {names[0]!r}, and the log only others such as {example!r}; "
                "spell them alike in both"
            )
