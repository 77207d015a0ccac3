"""Naive Filterbots (Park et al., 2006): item-based filtering, with bots that rate every page.

A visit is a rater, and log(1 + seconds) is its rating. A similarity is multiplied by its number of raters.
"""

import math

import numpy as np
from scipy import sparse

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym.agents.browse.base import MissingInputError, Paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.rivals import TINY, PaperRival, category_matrix, value_matrix

NEIGHBOURS = 100
CATEGORY_BOTS = 30  # for the largest categories
BLOCK = 256  # pages whose similarities are in memory at once


class Filterbots(PaperRival):
    """Ranks pages by their summed similarity to those on the path. Each visit is one rater."""

    def __init__(self, knowledge: Knowledge) -> None:
        if not knowledge.traffic.spent.any():
            raise MissingInputError("needs dwell times or ratings")
        super().__init__(knowledge)
        ratings = value_matrix(knowledge)
        bots = bot_ratings(ratings, category_matrix(knowledge.site))
        similarity = Pearson(ratings, bots)
        known = knowledge.traffic.pages
        blocks = np.array_split(np.arange(known), math.ceil(known / BLOCK))
        self._similar = sparse.vstack([_nearest(*similarity(pages), pages) for pages in blocks], format="csr")

    def predict(self, paths: Paths) -> Floats:
        """[paths, pages] the summed similarities."""
        return np.asarray((self.path_matrix(paths) @ self._similar).toarray())


def bot_ratings(ratings: sparse.csr_array, categories: sparse.csr_array) -> Floats:
    """[bots, pages] from ratings [visits, pages] and categories [pages, categories].

    One bot gives each page its mean rating. One rates by the number of ratings, on a log scale up to twice the
    site's mean. A category's bot gives its pages their joint mean, and other pages the joint mean of the rest.
    """
    total = ratings.sum(axis=0)
    count = np.bincount(ratings.indices, minlength=ratings.shape[1])
    site_mean = total.sum() / count.sum()

    def mean(total: Floats, count: Ints) -> Floats:
        return np.where(count > 0, total / np.maximum(count, 1), site_mean)

    largest = np.argsort(-categories.sum(axis=0), stable=True)[:CATEGORY_BOTS]
    member = categories[:, largest].T.toarray()  # [bots, pages]
    inside = mean(member @ total, member @ count)[:, None]
    outside = mean((1 - member) @ total, (1 - member) @ count)[:, None]
    by_count = 2 * site_mean * np.log1p(count) / np.log1p(count.max())
    return np.vstack([mean(total, count), by_count, np.where(member, inside, outside)])


class Pearson:
    """Equation 1 between pages, over the raters that they share. Bots are dense, so they are kept apart."""

    def __init__(self, ratings: sparse.csr_array, bots: Floats) -> None:
        self._rated = ratings.copy()
        self._rated.data[:] = 1
        mean = (ratings.sum(axis=0) + bots.sum(axis=0)) / (self._rated.sum(axis=0) + len(bots))
        self._centred = ratings.copy()
        self._centred.data -= mean[ratings.indices]
        self._squared = self._centred.power(2)
        self._bots = bots - mean

    def __call__(self, pages: Ints) -> tuple[Floats, Floats]:
        """The similarity of `pages` to every page, and how many raters it rests on; [pages, all pages] each."""

        def over_raters(ours: sparse.csr_array, theirs: sparse.csr_array) -> Floats:
            return np.asarray((ours[:, pages].T.tocsr() @ theirs).toarray())

        bot_squares = (self._bots**2).sum(axis=0)
        product = over_raters(self._centred, self._centred) + self._bots[:, pages].T @ self._bots
        ours = over_raters(self._squared, self._rated) + bot_squares[pages, None]
        theirs = over_raters(self._rated, self._squared) + bot_squares
        raters = over_raters(self._rated, self._rated) + len(self._bots)
        return product / np.sqrt(ours * theirs + TINY), raters


def _nearest(similarity: Floats, raters: Floats, pages: Ints) -> sparse.csr_array:
    """Each page's best neighbours. Unweighted, the best would be the pages that agree only through the bots."""
    trusted = similarity * raters
    trusted[np.arange(len(pages)), pages] = 0
    kept = min(NEIGHBOURS, trusted.shape[1])
    np.put_along_axis(trusted, np.argpartition(trusted, -kept, axis=1)[:, :-kept], 0, axis=1)
    return sparse.csr_array(np.maximum(trusted, 0))
