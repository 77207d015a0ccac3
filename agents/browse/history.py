"""Visits, paths and categories as the sparse matrices that the paper's rivals work on."""

import numpy as np
from scipy import sparse

from coldstart_gym.agents.browse.base import MissingInputError, Paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.pairs import Pairs, pair_key
from coldstart_gym.agents.browse.traffic import page_values
from coldstart_gym.browse.site import Site

MAX_PAGES = 20_000


def check_size(knowledge: Knowledge) -> None:
    """A rival scores every page for every path, or every pair of pages, so a large site would take days."""
    if knowledge.traffic.pages > MAX_PAGES:
        raise MissingInputError(f"needs a site of at most {MAX_PAGES:,} pages")


def value_matrix(knowledge: Knowledge) -> sparse.csr_array:
    """[visits, pages] ratings, or log(1 + seconds); where unknown, the page's threshold stands in.

    Without the logarithm, one tab left open would outweigh a hundred readers.
    """
    thresholds, blocks = knowledge.traffic.thresholds(), []
    for visits in knowledge.history:
        opened, known = Pairs.summed(pair_key(visits.visit, visits.page)), page_values(visits)
        value = thresholds[opened.columns]
        value[opened.keys.searchsorted(known.keys)] = known.values[:, 0]
        value = np.log1p(value) if knowledge.measure == "time" else value
        blocks.append(sparse.csr_array((value, (opened.rows, opened.columns)), (len(visits), len(thresholds))))
    return sparse.csr_array(sparse.vstack(blocks))


def path_matrix(paths: Paths, pages: int) -> sparse.csr_array:
    """[paths, pages] 1 for each page on the path."""
    path, page = paths.clicks()
    matrix = sparse.csr_array((np.ones(len(page)), (path, page)), (len(paths), pages))
    matrix.data[:] = 1
    return matrix


def category_matrix(site: Site) -> sparse.csr_array:
    """[pages, categories] 1 for each label."""
    page, category = site.labels.T
    return sparse.csr_array((np.ones(len(page)), (page, category)), (len(site.pages), len(site.categories)))
