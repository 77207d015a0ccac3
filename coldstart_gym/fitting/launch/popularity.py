"""How well known each item is likely to be, going by the item file alone."""

import re
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import folded, numbered, without_ancestors
from coldstart_gym.data.items.headers import english_words
from coldstart_gym.data.items.public_columns import is_tally
from coldstart_gym.fitting.topics.labels import telling_labels
from coldstart_gym.lists import Audiences
from coldstart_gym.lists.relations import find_relations

# How many ratings of the average item each kind of guess counts as.
GUESSED_RATERS = 0.5
TALLIED_RATERS = 3.0

MOST_LABELS = 4  # beyond these, a further label no longer widens an item's audience
UNLABELLED = 0.5  # what an item counts as without any label, in labels
SERIES_OPENER = 2.5  # only a success gets a sequel

LEAST_FILLED = 0.5  # the share of the items that a tally must give a count for
TALLY_FLOOR = 0.05  # of the mean count, added to each: an item with none may just be new
_COUNTED = re.compile(
    r"(rating|review|vote|member)s?.?count|count.*(rating|review|vote)|reviews|votes|members|popularity|num.*rating"
)
_NOT_A_COUNT = re.compile(r"av(era)?g|mean|score|star|rank|stock|inventory|quantity")


class PriorPopularity(NamedTuple):
    """A guess at each item's audience.

    Attributes:
        raters: [I] the guess, as the number of ratings that it counts for.
        column: the item file's column that it comes from, if any.
    """

    raters: Floats
    column: str | None


def prior_popularity(catalogue: Catalogue) -> PriorPopularity:
    """From a public count of ratings, reviews or votes, or else from labels and series. The rows' order is ignored."""
    column = tally_column(catalogue)
    if column is None:
        weights = _by_labels(catalogue) * _by_series(catalogue)
        return PriorPopularity(GUESSED_RATERS * weights / weights.mean(), None)
    counts = catalogue.attributes.numbers[column]
    counts = np.where(np.isfinite(counts), counts, np.nanquantile(counts, 0.25))
    weights = counts / counts.mean() + TALLY_FLOOR
    return PriorPopularity(TALLIED_RATERS * weights / weights.mean(), column)


def tally_column(catalogue: Catalogue) -> str | None:
    """The column with the largest counts of ratings, reviews or votes, if one can be trusted.

    A model's lists give away the order of such a column, so it must be one that shops print, which sales are not. Its
    numbers must also look like counts: a few items have most. That rules out ranks, where less is better, and averages.
    """
    totals = {}
    for name, numbers in catalogue.attributes.numbers.items():
        header = " ".join(english_words(name))
        known = numbers[np.isfinite(numbers)]
        is_named = is_tally(name) and _COUNTED.search(header) and not _NOT_A_COUNT.search(header)
        if is_named and len(known) >= LEAST_FILLED * len(numbers) and _has_long_tail(known):
            totals[name] = known.sum()
    return max(totals, key=totals.__getitem__, default=None)


def _has_long_tail(counts: Floats) -> bool:
    """Ranks and scores spread evenly, so that their mean is near their median."""
    return bool(counts.min() >= 0 and counts.mean() > 1.2 * np.median(counts))


def _by_labels(catalogue: Catalogue) -> Floats:
    """[I] an item is found by the fans of each label that it shares with others."""
    counts = np.zeros(len(catalogue))
    for attribute, cells in catalogue.attributes.labels.items():
        uses = catalogue.filters.label_index(attribute).counts
        shared = {folded(label) for label in telling_labels(catalogue, attribute) if uses[label] > 1}
        distinct, rows = numbered(map(tuple, cells))
        own = [len(without_ancestors([label for label in cell if folded(label) in shared])) for cell in distinct]
        counts += np.array(own)[rows]
    return np.asarray(counts.clip(max=MOST_LABELS) + UNLABELLED)


def _by_series(catalogue: Catalogue) -> Floats:
    """[I] more for the first part of a series."""
    previous = find_relations(catalogue, Audiences.of(np.ones(len(catalogue)))).previous
    has_sequel = np.isin(np.arange(len(catalogue)), previous)
    return np.where(has_sequel & (previous < 0), SERIES_OPENER, 1.0)
