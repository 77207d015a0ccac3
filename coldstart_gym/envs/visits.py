"""Remembers the key of each user's last episode, so that a user who is asked for by name is as patient as before."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Keys

REMEMBERED = 2**16  # episodes, or two for each environment if that is more


class Visits:
    """The latest episodes of `size` environments. Users go by what `info["user"]` calls them."""

    def __init__(self, size: int) -> None:
        capacity = max(REMEMBERED, 2 * size)
        self._users = np.zeros(capacity, np.uint64)
        self._keys = np.zeros(capacity, np.uint64)
        self._count = 0

    def record(self, users: NDArray[Any], keys: Keys) -> None:
        """Note the episodes that begin, in place of the oldest."""
        places = np.arange(self._count, self._count + len(keys)) % len(self._keys)
        self._users[places] = _as_numbers(users)
        self._keys[places] = keys
        self._count += len(keys)

    def last_keys(self, users: NDArray[Any]) -> Keys:
        """[B] the key of each user's last episode. For a user without one, it follows from their name alone."""
        distinct, repeats = np.unique(_as_numbers(users), return_inverse=True)
        keys = distinct.copy()
        for row, user in enumerate(distinct):
            places = np.flatnonzero(self._users[: self._count] == user)
            if len(places):
                ages = (self._count - 1 - places) % len(self._keys)
                keys[row] = self._keys[places[ages.argmin()]]
        return keys[repeats]


def _as_numbers(users: NDArray[Any]) -> Keys:
    if users.dtype.kind in "iu":
        return users.astype(np.uint64)
    digests = (hashlib.blake2b(str(user).encode(errors="replace"), digest_size=8).digest() for user in users)
    return np.frombuffer(b"".join(digests), "<u8")
