"""The links of items that nobody has rated.

Such an item is treated as a blend of the rated items that it most resembles. It is linked to them, and it inherits the
links that lead to them.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym.catalogue.features import Features
from coldstart_gym.catalogue.neighbours import Neighbours, nearest_rows
from coldstart_gym.models.tastes.parameters import SEEN, Links, Tastes

# Past so many new items, each gets fewer neighbours and links than the settings say, down to this share.
FULLY_LINKED_ITEMS = 40_000
LEAST_LINK_SHARE = 0.125
MOST_LINKS_FROM_AN_ITEM = 1024  # to new items. Every answer about the item walks them all.


def linked_to_neighbours(tastes: Tastes, features: Features, is_new: Flags) -> Tastes:
    """`tastes` with links to and from the items that are new [I], which have none yet."""
    settings = tastes.settings
    new = np.flatnonzero(is_new)
    share = min(max(FULLY_LINKED_ITEMS / len(new), LEAST_LINK_SHARE), 1)
    popularity = tastes.statistics.popularity

    # Many items have just the same genres. In a fixed order, the same few would be everybody's neighbours.
    rated = np.flatnonzero(~is_new)
    rated = rated[np.argsort(np.random.default_rng(0).exponential(size=len(rated)) / popularity[rated])]
    count = math.ceil(share * settings.new_item_neighbours)
    nearest = nearest_rows(features.matrix[new], features.matrix[rated], count, is_dense=features.are("vector"))
    blend = _as_matrix(nearest, rated, tastes.items).power(2)
    # One neighbour that is only somewhat alike must not be taken for the item itself.
    blend = diags_array(1 / (1 + blend.sum(1))) @ blend

    sources, targets, covariances = tastes.links
    unique = tastes.statistics.seen_variance - np.vecdot(tastes.loadings[SEEN], tastes.loadings[SEEN])
    from_source = csr_array((covariances[:, SEEN, SEEN].clip(0), (sources, targets)), shape=(tastes.items,) * 2)
    from_source = (from_source + diags_array(unique.clip(0)))[rated]
    strongest = nearest_rows(blend, from_source, math.ceil(share * settings.new_item_links))
    inward = _strongest_in_rows(_as_matrix(strongest, rated, tastes.items).T.tocsr(), MOST_LINKS_FROM_AN_ITEM).tocoo()
    outward = (diags_array(popularity[new] + settings.popularity_prior_raters / tastes.users) @ blend).tocoo()

    added = np.zeros((inward.nnz + outward.nnz, 2, 2), np.float32)
    added[:, SEEN, SEEN] = np.concatenate([inward.data, outward.data])
    links = Links(np.concatenate([inward.row, new[outward.row]]), np.concatenate([new[inward.col], outward.col]), added)
    return replace(tastes, links=tastes.links.joined(links))


def _as_matrix(nearest: Neighbours, pool: Ints, items: int) -> csr_array:
    """[N, items] the products, at the positions of the `pool`'s rows."""
    is_found = nearest.rows >= 0
    starts = np.concatenate([[0], is_found.sum(axis=1).cumsum()])
    return csr_array((nearest.products[is_found], pool[nearest.rows[is_found]], starts), (len(is_found), items))


def _strongest_in_rows(matrix: csr_array, count: int) -> csr_array:
    """`matrix`, changed in place to hold only the `count` largest entries of each row."""
    for row in np.flatnonzero(np.diff(matrix.indptr) > count).tolist():
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        values[np.argpartition(values, -count)[:-count]] = 0
    matrix.eliminate_zeros()
    return matrix
