"""The labels by which one user may want to narrow their list: a parent is offered Children, and not Horror."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from coldstart_gym._util.arrays import Flags
from coldstart_gym._util.text import printable
from coldstart_gym.agents.serving.web.replies import FilterCard
from coldstart_gym.catalogue import Catalogue, ItemId
from coldstart_gym.catalogue.attributes import folded
from coldstart_gym.catalogue.translations import english_name
from coldstart_gym.lists.calibration import GENRE_COLUMN
from coldstart_gym.topics.definitions import label_name

LEADING_ITEMS = 48  # of a user's list, whose labels are counted
LEAST_ITEMS = 3  # of those, for a label to be worth a filter
HALF_WEIGHT_PLACES = 16  # an item so much further down counts half
LEAST_LIFT = 1.2  # a label's share of the leading items, over its share of the catalogue
LEAST_MERIT = 0.08  # of the best label's; weaker ones come from the bestsellers that are on everybody's list
MAX_FILTERS = 8


class FilterSuggester:
    """Suggests the labels that are over-represented among a user's leading items.

    The labels are those of the columns of genres and categories or, if there are none, of the first other column.

    Args:
        catalogue, shown: with only the attributes that strangers may see, and [I] the items that they may see.
    """

    def __init__(self, catalogue: Catalogue, shown: Flags) -> None:
        self._catalogue = catalogue
        self._shown = int(shown.sum())
        columns = [name for name in catalogue.attributes.labels if len(catalogue.filters.label_index(name).counts) > 1]
        self._columns = [name for name in columns if GENRE_COLUMN.search(english_name(name))] or columns[:1]

    def suggest(self, leading: Sequence[ItemId]) -> list[FilterCard]:
        """Best first, by each label's term in the Kullback-Leibler divergence of `leading` from the catalogue."""
        positions = self._catalogue.known(leading).tolist()
        weights = 0.5 ** (np.arange(len(positions)) / HALF_WEIGHT_PLACES)
        merits = {}
        for column in self._columns:
            cells = self._catalogue.attributes.labels[column]
            index = self._catalogue.filters.label_index(column)
            places = defaultdict(list)
            for place, position in enumerate(positions):
                for label in cells[position]:
                    places[label].append(place)
            for label, own in places.items():
                share = weights[own].sum() / weights.sum()
                usual_share = len(index.positions(label)) / self._shown
                if len(own) >= LEAST_ITEMS and share >= LEAST_LIFT * usual_share:
                    merits[column, label] = share * math.log(share / usual_share)

        by_title: dict[str, FilterCard] = {}  # two columns, or two paths of categories, may end in the same word
        least = LEAST_MERIT * max(merits.values(), default=0)
        for column, label in sorted(
            (key for key in merits if merits[key] >= least), key=merits.__getitem__, reverse=True
        ):
            title = printable(label_name(column, label))
            by_title.setdefault(folded(title), FilterCard(title=title, where={column: label}))
        return list(by_title.values())[:MAX_FILTERS]
