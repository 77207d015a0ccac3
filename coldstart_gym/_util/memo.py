"""Results that are costly on a large catalogue, and that the next turn with the same filter needs again."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import numpy as np

from coldstart_gym._util.arrays import Flags

Result = TypeVar("Result")


class Memo(Generic[Result]):
    """Keeps the `size` results that were used last. Threads may share it: at worst, one is worked out twice."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: OrderedDict[Hashable, Result] = OrderedDict()

    def get(self, key: Hashable, work_out: Callable[[], Result]) -> Result:
        """The result for a key."""
        result = self._results.pop(key, None)
        self._results[key] = result = work_out() if result is None else result
        if len(self._results) > self._size:
            self._results.popitem(last=False)
        return result


def digest_of(flags: Flags) -> bytes:
    """A key that equal arrays share."""
    return hashlib.sha256(np.packbits(flags).data).digest()
