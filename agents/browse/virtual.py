"""Virtual weights (equations 13 to 18): how a page that nobody has visited gets recommended."""

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym.agents.browse.pairs import Pairs, Ranking, pair_key
from coldstart_gym.agents.browse.traffic import ALWAYS, Traffic
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.visits import spans

CATEGORY_LEADERS = 5  # on a site without links, these pages of a category stand for it
MAX_NEW_LINKS = 100  # followed from one page; an index of every new page says little about any


class VirtualLinks:
    """The paper's e: the links, or failing those the shared categories, that lead to new pages."""

    def __init__(self, site: Site, traffic: Traffic) -> None:
        source, target = (site.links if len(site.links) else _category_links(site, traffic)).T
        is_new = traffic.is_new[target]
        links = Pairs.summed(pair_key(source, target)[is_new])
        self._sources = np.bincount(links.columns, minlength=traffic.pages)
        self._links = links.ranking(1 / self._sources[links.columns])
        self._thresholds = traffic.thresholds()

    def relative(self, real: Pairs, active: Ints) -> Pairs:
        """Equation 13: weight(A, x) * threshold(x) / threshold(A), given each pair's A [pairs].

        With ratings, a threshold is a mean rating, and this is equation 17.
        """
        ratio = self._thresholds[real.columns] / self._thresholds[active]
        return real.scaled(ratio[:, None])

    def virtual(self, relative: Pairs) -> Pairs:
        """Equation 18: for each new page, the mean of `relative` over the pages x that link to it."""
        start, stop = self._links.span(relative.columns)
        count = np.minimum(stop - start, MAX_NEW_LINKS)
        new = self._links.pages[spans(start, count)]
        weight = np.repeat(relative.values[:, 0], count) / self._sources[new]
        return Pairs.summed(pair_key(np.repeat(relative.rows, count), new), weight)

    def from_each_page(self, real: Pairs) -> Pairs:
        """(A, new page) -> its virtual weight, from the real weights (A, x) of single steps.

        A itself is one of the x. It goes with itself in every step that leaves it, and at least
        once, so that its own links count even before anyone has followed one.
        """
        page = np.arange(len(self._thresholds))
        itself = Pairs(pair_key(page, page), np.maximum(real.row_totals(len(page)), 1))
        return self.virtual(self.relative(real, real.rows) + itself)

    def ranking(self, real: Pairs) -> Ranking:
        """From each page, the visited pages by relative weight and the new ones by virtual weight."""
        return (self.relative(real, real.rows) + self.from_each_page(real)).ranking()


def _category_links(site: Site, traffic: Traffic) -> Ints:
    """[links, 2] from the most visited pages of each category to its new pages."""
    page, category = site.labels.T
    members = Pairs.summed(pair_key(category, page), traffic.opened[page, ALWAYS])
    is_new = traffic.is_new[page]

    source = members.ranking().head(category[is_new], CATEGORY_LEADERS).ravel()
    links = np.column_stack([source, np.repeat(page[is_new], CATEGORY_LEADERS)])
    return np.unique(links[source >= 0], axis=0)
