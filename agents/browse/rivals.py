"""What the paper's three rivals share: their base class, and the sparse matrices that they work on."""

from abc import abstractmethod

import numpy as np
from scipy import sparse

from coldstart_gym._util.arrays import Floats
from coldstart_gym.agents.browse.base import MissingInputError, Paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.pairs import Pairs, pair_key
from coldstart_gym.agents.browse.shortlist import ScoringAgent, Shortlist
from coldstart_gym.agents.browse.traffic import page_values
from coldstart_gym.browse.site import Site

MAX_PAGES = 20_000
TINY = 1e-12  # keeps a divisor or a probability above 0


class PaperRival(ScoringAgent):
    """An agent that scores every page for every path. On a large site that would take days."""

    def __init__(self, knowledge: Knowledge) -> None:
        if knowledge.traffic.pages > MAX_PAGES:
            raise MissingInputError(f"needs a site of at most {MAX_PAGES:,} pages")
        self._popular = knowledge.traffic.popular()
        self._is_private = knowledge.is_private

    @abstractmethod
    def predict(self, paths: Paths) -> Floats:
        """[paths, pages] a score for each."""

    def recommend(self, paths: Paths, count: int) -> Shortlist:
        """See `ScoringAgent.recommend`."""
        lists = Shortlist(paths, count, self._is_private)
        lists.extend_by_score(self.predict(paths))
        lists.fall_back_on(self._popular)
        return lists

    def path_matrix(self, paths: Paths) -> sparse.csr_array:
        """[paths, pages] 1 for each page on the path."""
        path, page = paths.clicks()
        matrix = sparse.csr_array((np.ones(len(page)), (path, page)), (len(paths), len(self._is_private)))
        matrix.data[:] = 1
        return matrix


def value_matrix(knowledge: Knowledge) -> sparse.csr_array:
    """[visits, pages] ratings, or log(1 + seconds); where unknown, the page's threshold stands in.

    Without the logarithm, one tab left open would outweigh a hundred readers.
    """
    thresholds = knowledge.traffic.thresholds()
    blocks = []
    for visits in knowledge.history:
        opened = Pairs.summed(pair_key(visits.visit, visits.page))
        known = page_values(visits)
        value = thresholds[opened.columns]
        value[opened.keys.searchsorted(known.keys)] = known.values[:, 0]
        if knowledge.measure == "time":
            value = np.log1p(value)
        blocks.append(sparse.csr_array((value, (opened.rows, opened.columns)), (len(visits), len(thresholds))))
    return sparse.csr_array(sparse.vstack(blocks))


def category_matrix(site: Site) -> sparse.csr_array:
    """[pages, categories] 1 for each label."""
    page, category = site.labels.T
    return sparse.csr_array((np.ones(len(page)), (page, category)), (len(site.pages), len(site.categories)))
