"""Where each item stands among those that are being scored."""

import threading

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Ints

_spare = threading.local()  # a thread's array of -1s: filling a million of them takes longer than scoring the items


class Places:
    """Lends, within a `with` block, [I] the place of each of `count` items among `items`, or -1.

    It lends None if some item stands there twice.
    """

    def __init__(self, items: Ints, count: int) -> None:
        self._items = items
        self._count = count

    def __enter__(self) -> NDArray[np.int32] | None:
        places: NDArray[np.int32] | None = vars(_spare).pop("places", None)
        if places is None or len(places) != self._count:
            places = np.full(self._count, -1, np.int32)
        places[self._items] = numbers = np.arange(len(self._items), dtype=np.int32)
        self._places = places
        return places if (places[self._items] == numbers).all() else None

    def __exit__(self, *_: object) -> None:
        self._places[self._items] = -1
        _spare.places = self._places
