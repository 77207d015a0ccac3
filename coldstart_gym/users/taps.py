"""When a replayed user taps a topic. A ratings file holds no such taps, so they are derived from the user's likes."""

from typing import TYPE_CHECKING

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Somebody who likes hundreds of films likes some of every genre, and would still tap only those that they favour.
LEAST_LIFT = 1.2


def topic_shares(likes: "csr_array", members: "csr_array", evidence: Flags | None = None) -> Floats:
    """[T] each topic's share of all these users' likes. The arguments are those of `topic_taps`."""
    counts, totals = _liked_counts(likes, members, evidence)
    return np.asarray(counts.sum(axis=0) / max(totals.sum(), 1))


def topic_taps(
    likes: "csr_array",
    members: "csr_array",
    shares: Floats,
    evidence: Flags | None = None,
    lift: float = LEAST_LIFT,
) -> Flags:
    """[U, T] whether each user likes an item of each topic, and `lift` times its usual share of their likes.

    Args:
        likes: [U, I] ones where a user likes an item.
        members: [T, I] ones where a topic holds an item.
        shares: [T] the `topic_shares` of the training users.
        evidence: [I] the items that count. Leave out those that a test scores on, so that no tap gives one away.
    """
    counts, totals = _liked_counts(likes, members, evidence)
    return is_tapped(counts.toarray(), totals[:, None], shares, lift)


def is_tapped(counts: Floats, totals: Floats, shares: Floats, lift: float = LEAST_LIFT) -> Flags:
    """The rule itself, for users who like `counts` items of a topic and `totals` in all. The arrays broadcast."""
    return np.asarray((counts > 0) & (counts >= lift * shares * totals))


def _liked_counts(likes: "csr_array", members: "csr_array", evidence: Flags | None) -> tuple["csr_array", Floats]:
    """How many items each user likes: in each topic [U, T], and in all [U]."""
    likes = likes.astype(np.float64)
    if evidence is not None:
        likes = likes[:, evidence]
        members = members[:, evidence]
    return likes @ members.T, np.asarray(likes.sum(axis=1))
