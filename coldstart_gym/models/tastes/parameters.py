"""`Tastes`: how a user's answers move together.

Behind every item stand two standard normal variables: one decides whether the user has seen it, the other how they
rate it. Both load on the user's taste, a vector of R factors. docs/tastes.md has the model.
"""

from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coldstart_gym._util.arrays import Floats32, Ints, checked_numbers
from coldstart_gym._util.errors import InputError
from coldstart_gym.models.factors.measurements import Factors, checked_covariance

MAX_CLUSTERS = 256
MAX_LINKED = 2000

_ARRAYS = ("centres", "spread", "members", "linked", "link_ends", "link_sizes", "groups_share")
_numbers = partial(checked_numbers, dtype=np.float32)


class Tastes:
    """The arrays that `fit` sets beside a `GroupModel`. They are read-only.

    Args:
        loadings: [2, I, R] of each item's variables on the taste, which over all users has unit covariance.
        centres, spread: [K, R] and [R, R]: the population's tastes as K Gaussian clusters of one covariance.
        members: [G, K] each cluster's share of each group.
        linked: [C] positions of the items that can have links. Their variables are numbered 0 to 2C - 1, seen first.
        link_ends, link_sizes: [2, L] and [L]: pairs of variables, and the correlation between them that the taste
            does not explain, such as that of a book with its sequel.
        groups_share: how much of an item's score comes from the groups' own tables, which keep the small niches
            that factors smooth away.
    """

    def __init__(
        self,
        loadings: ArrayLike,
        centres: ArrayLike,
        spread: ArrayLike,
        members: ArrayLike,
        linked: ArrayLike = (),
        link_ends: ArrayLike = ((), ()),
        link_sizes: ArrayLike = (),
        groups_share: ArrayLike = 0,
    ) -> None:
        self.loadings = _numbers("loadings", loadings, (2, None, None), -1, 1)
        Factors(self.loadings, np.eye(self.loadings.shape[2]))  # checks their sizes
        self.items, self.rank = map(int, self.loadings.shape[1:])
        self.spread = checked_covariance("spread", spread, self.rank)
        self.centres = _numbers("centres", centres, (None, self.rank), -100, 100)
        self.members = _numbers("members", members, (None, len(self.centres)), 0, 1)
        if len(self.centres) > MAX_CLUSTERS or (np.abs(self.members.sum(1) - 1) > 1e-3).any():
            raise InputError(f"members must share each group out among 1 to {MAX_CLUSTERS} clusters")
        self.linked = _positions("linked", linked, (None,), self.items)
        if len(self.linked) > MAX_LINKED or len(np.unique(self.linked)) < len(self.linked):
            raise InputError(f"linked must list at most {MAX_LINKED:,} items, each once")
        self.link_sizes = _numbers("link_sizes", link_sizes, (None,), -1, 1)
        self.link_ends = _positions("link_ends", link_ends, (2, len(self.link_sizes)), 2 * len(self.linked))
        self.groups_share = _numbers("groups_share", groups_share, (), 0, 1)

    def own_arrays(self) -> dict[str, NDArray[Any]]:
        """The constructor's arguments after the loadings, which a model file keeps with the groups' factors."""
        return {name: getattr(self, name) for name in _ARRAYS}

    @cached_property
    def noise(self) -> Floats32:
        """[2, I] the variance of each variable that the taste leaves open."""
        return np.asarray(1 - np.square(self.loadings).sum(2))

    @cached_property
    def variables(self) -> Ints:
        """[2, I] each variable's row of `links`. Those without links share the last."""
        count = len(self.linked)
        rows = np.full((2, self.items), 2 * count)
        rows[:, self.linked] = np.arange(2 * count).reshape(2, count)
        return rows

    @cached_property
    def links(self) -> Floats32:
        """[2C + 1, 2C + 1] the links as a symmetric matrix, with a last row and column of zeros."""
        links = np.zeros((2 * len(self.linked) + 1,) * 2, np.float32)
        one, other = self.link_ends
        links[one, other] = links[other, one] = self.link_sizes
        return links

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.loadings, *self.own_arrays().values())

    def __repr__(self) -> str:
        return f"Tastes(rank {self.rank}, {len(self.centres)} clusters, {len(self.link_sizes):,} links)"


def _positions(name: str, values: ArrayLike, shape: tuple[int | None, ...], count: int) -> NDArray[np.int32]:
    positions = checked_numbers(name, values, shape, 0, count - 1, np.int32)
    if (positions != np.asarray(values)).any():
        raise InputError(f"{name} must hold whole numbers")
    return positions
