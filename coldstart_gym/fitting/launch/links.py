"""Links between single items. Too few pseudo-users share any two items for these to be measured on them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym.fitting.launch.pseudo_users import DRAWS, Likings
from coldstart_gym.models.tastes.parameters import OPINION, SEEN, Links, Tastes
from coldstart_gym.topics.definitions import membership_matrix

LINK_STRENGTH = 0.5 * DRAWS  # about half of those who know an item do so because of an interest
# What a high opinion of an item says about its like, against knowing it. The lowest rating then undoes the knowing.
OPINION_WEIGHT = 1.25
PRIOR_LIKERS = 10  # added to the people who like an item, where their number divides
MOST_LIKED = 50  # of one interview's items. The work grows with the square.


def with_links(tastes: Tastes, neighbours: csr_array, interviews: Sequence[Likings], share: float) -> Tastes:
    """Link each item to its `neighbours` [C, C], and to those that the same people liked in the `interviews`.

    Args:
        share: of their full strength that the links have.
    """
    items = neighbours.shape[0]
    popularity = diags_array(share * tastes.statistics.popularity[:items])
    alike = LINK_STRENGTH * popularity @ neighbours
    alike = (0.5 * alike).maximum(alike.minimum(alike.T))  # in full only where it is mutual
    added = (alike + popularity @ _liked_together(interviews, items)).tocoo()
    covariances = np.zeros((added.nnz, 2, 2), np.float32)
    covariances[:, SEEN, SEEN] = added.data
    loadings = tastes.loadings.copy()
    if tastes.like_slope:
        covariances[:, OPINION, SEEN] = OPINION_WEIGHT * added.data
        # Opinions take over a part of the factors, in such a way that the loadings of liking an item stay the same.
        like_rate = tastes.statistics.like_rate[:, None]
        seen = loadings[SEEN] * like_rate / (like_rate + tastes.like_slope * OPINION_WEIGHT)
        loadings += share * (np.stack([seen, OPINION_WEIGHT * seen]) - loadings)
    links = Links(added.row.astype(np.int64), added.col.astype(np.int64), covariances)
    return replace(tastes, links=_summed(tastes.links, links, tastes.items), loadings=loadings)


def _liked_together(interviews: Sequence[Likings], items: int) -> csr_array:
    """[items, items] how much likelier than others those who liked one item were to like another.

    A pair counts only beyond one person and one standard deviation, so that no link gives away anybody's favourites.
    """
    liked: list[Ints] = [
        np.unique([members[0] for members in likings if len(members) == 1][:MOST_LIKED]).astype(np.int64)
        for likings in interviews
    ]
    if not liked:
        return diags_array(np.zeros(items, np.float32)).tocsr()
    likes = membership_matrix(liked, items)
    likers = likes.sum(axis=0)
    pairs = (likes.T @ likes).tocoo()
    by_chance = likers[pairs.row] * likers[pairs.col] / len(liked)
    excess = pairs.data - by_chance - np.sqrt(by_chance) - 1
    kept = (excess > 0) & (pairs.row != pairs.col)
    rows, columns = pairs.row[kept], pairs.col[kept]
    lifts: Floats = excess[kept] / (likers[rows] + PRIOR_LIKERS)
    return coo_array((lifts, (rows, columns)), shape=(items, items)).tocsr()


def _summed(one: Links, other: Links, items: int) -> Links:
    """Both sets of links, with one for each pair that both have."""
    keys = np.concatenate([links.sources * items + links.targets for links in (one, other)])
    order = np.argsort(keys, kind="stable")
    keys, covariances = keys[order], np.concatenate([one.covariances, other.covariances])[order]
    is_first = np.diff(keys, prepend=-1) > 0
    repeats = np.flatnonzero(~is_first)  # neither set has a pair twice
    covariances[repeats - 1] += covariances[repeats]
    return Links(*np.divmod(keys[is_first], items), covariances[is_first])
