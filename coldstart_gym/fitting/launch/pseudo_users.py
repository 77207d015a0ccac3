"""Pseudo-users, who are made up from the items' features.

A pseudo-user has a few *interests*. Each is an item, and stands for whatever resembles it. The user likes some items of
each interest, and also knows others by chance.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.catalogue.features import Features

INTERESTS = 3
DRAWS = 4  # the items that a user likes for each interest
CHANCE_DRAWS = 2  # for each of those draws, the items that they know by chance
ITEMS_PER_DRAW = 100  # in a small catalogue there are fewer draws, or everybody would like everything
COSINE_POWER = 2  # an interest draws an item by its popularity, times their cosine to this power
NEIGHBOURS = 24  # of each item, to link it to
USERS_PER_INTERVIEW = 30  # the most pseudo-users who take their interests from one recorded interview
MOST_FROM_INTERVIEWS = 0.75  # of all pseudo-users
ITEMS_AT_ONCE = 256

# What somebody liked in a recorded interview: the positions of each topic's items, or of a single item.
Likings = list[Ints]


class PseudoUsers(NamedTuple):
    """U pseudo-users of I items.

    Attributes:
        liked, met: [U, any] the positions of the items of their interests, and of those that they know by chance.
        neighbours: [I, I] for the items most like each, the probability that an interest in it draws them.
    """

    liked: Ints
    met: Ints
    neighbours: csr_array

    def ratings(self, levels: Floats, liked_from: float, rng: np.random.Generator) -> csr_array:
        """[U, I] a high one of the `levels` for each liked item, and any of them for the others."""
        items = np.hstack([self.liked, self.met])
        values = np.hstack(
            [rng.choice(levels[levels >= liked_from], self.liked.shape), rng.choice(levels, self.met.shape)]
        )
        shape = (len(items), self.neighbours.shape[0])
        cells, first = np.unique(np.arange(len(items))[:, None] * shape[1] + items, return_index=True)
        return csr_array((values.ravel()[first].astype(np.float32), np.divmod(cells, shape[1])), shape)


def make_pseudo_users(
    features: Features, popularity: Floats, users: int, interviews: Sequence[Likings], rng: np.random.Generator
) -> PseudoUsers:
    """So many `users`, some of whom have the interests of real people in the `interviews`.

    Args:
        popularity: [I] in any unit.
    """
    items = len(popularity)
    shares = popularity / popularity.sum()
    draws = int(np.clip(items // ITEMS_PER_DRAW, 1, DRAWS))
    recorded = _recorded_interests(shares, int(MOST_FROM_INTERVIEWS * users), interviews, rng).ravel()
    interests = np.concatenate([recorded, rng.choice(items, users * INTERESTS - len(recorded), p=shares)])
    by_item = np.argsort(interests, kind="stable")
    starts = np.searchsorted(interests[by_item], np.arange(items + 1))

    liked = np.empty((len(interests), draws), np.int64)
    count = min(NEIGHBOURS, items - 1)
    neighbours = np.empty((items, count), np.int64)
    probabilities = np.empty((items, count), np.float32)
    for item, cosines in enumerate(_cosines(features)):
        cosines[item] = 0
        weights = cosines.clip(0) ** COSINE_POWER * shares
        neighbours[item] = np.argpartition(-cosines, count - 1)[:count]
        # Without the item's own share, one that resembles nothing would have nothing to draw.
        weights[item] = shares[item]
        cumulative = weights.cumsum()
        probabilities[item] = np.where(neighbours[item] == item, 0, weights[neighbours[item]] / cumulative[-1])
        own = by_item[starts[item] : starts[item + 1]]
        liked[own] = np.searchsorted(cumulative, rng.random((len(own), draws)) * cumulative[-1])

    nearest = csr_array((probabilities.ravel(), neighbours.ravel(), np.arange(items + 1) * count), (items, items))
    nearest.eliminate_zeros()
    return PseudoUsers(liked.reshape(users, -1), rng.choice(items, (users, CHANCE_DRAWS * draws), p=shares), nearest)


def _recorded_interests(shares: Floats, most: int, interviews: Sequence[Likings], rng: np.random.Generator) -> Ints:
    """[users, INTERESTS] each user's from what one person liked. A topic gives one of its items, by their `shares`."""
    interviews = [likings for likings in interviews if len(likings) > 1]
    count = min(USERS_PER_INTERVIEW * len(interviews), most)
    interests = np.empty((count, INTERESTS), np.int64)
    for user, number in enumerate(np.resize(rng.permutation(len(interviews)), count).tolist()):
        likings = interviews[number]
        for slot, liking in enumerate(np.resize(rng.permutation(len(likings)), INTERESTS).tolist()):
            members = likings[liking]
            cumulative = shares[members].cumsum()
            interests[user, slot] = members[np.searchsorted(cumulative, rng.random() * cumulative[-1])]
    return interests


def _cosines(features: Features) -> Iterator[Floats32]:
    """[I] for each item in turn. Embeddings are multiplied as dense arrays, which is many times faster."""
    is_dense = np.array(features.kinds) == "vector"
    dense = features.matrix[:, is_dense].toarray()
    sparse = features.matrix[:, ~is_dense]
    by_feature = sparse.T.tocsr()
    for start in range(0, len(dense), ITEMS_AT_ONCE):
        rows = slice(start, start + ITEMS_AT_ONCE)
        yield from (sparse[rows] @ by_feature).toarray() + dense[rows] @ dense.T
