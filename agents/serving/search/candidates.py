"""`Candidates`: the items that one query is judged on. The work then follows the matches, and not the catalogue."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arithmetic import larger
from coldstart_gym._util.arrays import Flags, Floats32
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.serving.search.index import Hits

MAX_FROM_ONE_MATCH = 10_000
SAMPLING_STEP = 100

IsAllowed = Callable[[NDArray[np.int32]], Flags]


class Candidates:
    """The allowed items of all the `hits`. Items are numbered from the best known down.

    Of the very many items that have a word such as "the", or a word that begins with "s", only the best known become
    candidates by it. The word still counts for any other item that a rarer word, or two in a row, bring in.

    Attributes:
        items: [C] in rising order.
    """

    def __init__(self, hits: Iterable[Hits], is_allowed: IsAllowed, all_items: int) -> None:
        self._is_candidate = np.zeros(all_items, np.bool_)
        found = np.concatenate([np.zeros(0, np.int32), *(_best_known(own.items, is_allowed) for own in hits)])
        self._is_candidate[found[is_allowed(found)]] = True
        self.items = np.flatnonzero(self._is_candidate)
        self._places = np.empty(all_items, np.int32)
        self._places[self.items] = np.arange(len(self.items))

    def quality(self, hits: Iterable[Hits]) -> Floats32:
        """[C] each candidate's best match among the `hits`, or 0."""
        quality = np.zeros(len(self.items), np.float32)
        for items, weights, level in hits:
            _raise_to(quality, self._is_candidate, self._places, items, weights, float(level))
        return quality


@kernel(lean=True)
def _raise_to(
    quality: Floats32,
    is_candidate: Flags,
    places: NDArray[np.int32],
    items: NDArray[np.int32],
    weights: Floats32,
    level: float,
) -> None:
    """One pass over the `items`, since a common word has hundreds of thousands."""
    for entry in range(len(items)):
        item = np.uint32(items[entry])
        if is_candidate[item]:
            quality[places[item]] = larger(quality[places[item]], np.float32(level) * weights[entry])


def _best_known(items: NDArray[np.int32], is_allowed: IsAllowed) -> NDArray[np.int32]:
    """Those up to about the `MAX_FROM_ONE_MATCH`th allowed one. A sample tells which that is, without a sort."""
    if len(items) <= MAX_FROM_ONE_MATCH:
        return items
    sample = items[::SAMPLING_STEP]
    later = np.sort(sample[is_allowed(sample)])[MAX_FROM_ONE_MATCH // SAMPLING_STEP :]
    return items[items <= later[0]] if len(later) else items
