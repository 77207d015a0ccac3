"""The few items that stand for a topic."""

import re
from collections.abc import Hashable

import numpy as np

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import folded
from coldstart_gym.lists.titles import COLOURS, read_title

EXAMPLES = 6  # more than a tile shows, since a filter may rule some out
MAX_CANDIDATES = 60  # of a topic's best items, among which those of different series are looked for

# A shop's export lists these beside its goods.
_FEE = re.compile(r"(dotcom )?postage|shipping( (fee|cost|charge)s?)?|carriage|delivery|manual|discount|bank charges")


def choose_examples(
    catalogue: Catalogue, positions: Ints, merits: Floats32, count: int = EXAMPLES, siblings: Ints | None = None
) -> Ints:
    """Up to `count` of the items at `positions`: those with the greatest `merits` [I], but no two of one series.

    Args:
        siblings: [I, S] each item's closest relatives, which catch the sequels that no title gives away.
    """
    positions = positions[catalogue.published[positions]]
    if len(positions) > MAX_CANDIDATES:
        own = merits[positions]
        positions = positions[own >= np.partition(own, -MAX_CANDIDATES)[-MAX_CANDIDATES]]
    candidates = positions[np.argsort(-merits[positions], kind="stable")[:MAX_CANDIDATES]]
    examples: list[int] = []
    taken: set[Hashable] = set()
    for position in candidates.tolist():
        if _FEE.fullmatch(folded(catalogue.title(position))):
            continue
        families = _families(catalogue, position)
        if taken.isdisjoint(families):
            examples.append(position)
            if siblings is not None:
                taken |= {("product", catalogue.products[other]) for other in siblings[position] if other >= 0}
        taken |= families
        if len(examples) == count:
            break
    return np.array(examples, np.int64) if examples else candidates[:1]


def _families(catalogue: Catalogue, position: int) -> set[Hashable]:
    """Whatever would make another item look like more of the same. A wrong guess only costs the topic an example."""
    families: set[Hashable] = {("product", catalogue.products[position]), ("series", catalogue.series[position])}
    if catalogue.titles is not None:
        title = read_title(catalogue.titles[position])
        words = tuple(word for word in title.words if word not in COLOURS)
        families |= {part for part in (title.series, words[:2], words[-2:]) if part}
    return families
