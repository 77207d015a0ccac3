"""Beliefs that are brought up to date only when somebody reads them."""

import copy
from collections.abc import Callable
from functools import partial
from operator import methodcaller
from typing import Any, Generic

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym.interfaces import Beliefs, SomeBeliefs

MAX_PENDING = 4096  # calls; past that they are made, so that memory stays bounded


class Deferred(Generic[SomeBeliefs]):
    """Notes the calls to some beliefs about `size` users, and makes them when `current` is called.

    Args:
        make: builds the beliefs for a number of users. It is not called unless they are read.
    """

    def __init__(self, make: Callable[[int], SomeBeliefs], size: int, beliefs: SomeBeliefs | None = None) -> None:
        self._make = make
        self._size = size
        self._beliefs = beliefs
        self._pending: list[Callable[[Beliefs], None]] = []

    def reset(self, rows: Ints, prior: Floats | None) -> None:
        """Note a reset. One of every row makes all earlier calls needless."""
        if len(rows) == self._size:
            self._pending.clear()
        self.call("reset", rows, prior)

    def call(self, method: str, *arguments: Any) -> None:
        """Note a call. Its arrays are copied, as callers reuse theirs."""
        copies = [argument.copy() if isinstance(argument, np.ndarray) else argument for argument in arguments]
        self._pending.append(methodcaller(method, *copies))
        if len(self._pending) > MAX_PENDING:
            self.current()

    def current(self) -> SomeBeliefs:
        """The beliefs, after every call so far."""
        if self._beliefs is None:
            self._beliefs = self._make(self._size)
        for call in self._pending:
            call(self._beliefs)
        self._pending.clear()
        return self._beliefs

    def select(self, rows: Ints) -> "Deferred[SomeBeliefs]":
        """As `Beliefs.select`. Beliefs that nobody has read yet are not built for it."""
        if self._beliefs is None:
            unread = copy.copy(self)
            unread._pending = self._pending.copy()
            return Deferred(partial(_selected, unread, rows.copy()), len(rows))
        return Deferred(self._make, len(rows), self.current().select(rows))


def _selected(deferred: Deferred[SomeBeliefs], rows: Ints, _size: int) -> SomeBeliefs:
    return deferred.current().select(rows)
