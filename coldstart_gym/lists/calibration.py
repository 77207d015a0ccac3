"""A user's tastes, and how much of each an item serves, for calibrated recommendations (Steck 2018).

Steck's tastes are genres. Many catalogues have none, so each item that the user likes also counts as a taste, which
another item serves as far as the same people like both.
"""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats32, Ints, is_among
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.translations import english_name
from coldstart_gym.lists.audiences import Audiences

GENRE_COLUMN = re.compile(r"genre|categor|type|tag|department|subject|style|topic|collection|shelves")
MAX_GENRES = 64  # the commonest, of all such columns together
UNIVERSAL_SHARE = 0.5  # a label that more of the items have is nobody's taste in particular
MAX_LIKES = 40  # spread over a longer history, which they then stand for
TINY = 1e-9


class Calibration(NamedTuple):
    """K tastes and M items.

    Attributes:
        targets: [K] the share of the list that each taste deserves.
        shares: [M, K] how much of each taste an item serves.
    """

    targets: Floats32
    shares: Floats32


def genre_shares(catalogue: Catalogue, audiences: Audiences) -> Floats32:
    """[I, G] each item's genres, as shares that sum to one. A rare genre says more, and gets more. G may be 0."""
    counts = {
        (name, label): items
        for name in catalogue.attributes.labels
        if GENRE_COLUMN.search(english_name(name))
        for label, items in catalogue.filters.label_index(name).counts.items()
        if 1 < items <= UNIVERSAL_SHARE * len(catalogue)
    }
    genres = sorted(counts, key=counts.__getitem__, reverse=True)[:MAX_GENRES]
    shares = np.zeros((len(catalogue), len(genres)), np.float32)
    for column, (name, label) in enumerate(genres):
        shares[:, column] = catalogue.matching({name: label})
    weights = audiences.popularity - audiences.popularity.min() + TINY
    shares /= np.sqrt(weights @ shares / weights.sum())
    return np.asarray(shares / shares.sum(axis=1, keepdims=True).clip(TINY), np.float32)


def calibration(audiences: Audiences, genres: Floats32, strengths: Mapping[int, float], items: Ints) -> Calibration:
    """The tastes of a user who likes some items with these `strengths`, and how the candidate `items` serve them."""
    stride = max(math.ceil(len(strengths) / MAX_LIKES), 1)
    liked = sorted(strengths, key=strengths.__getitem__)[::-stride]
    weights = np.array([strengths[item] for item in liked], np.float32)
    weights /= max(weights.sum(), 1)
    cosines = np.maximum(audiences.directions.take(items, axis=0) @ audiences.directions[liked].T, 0)
    likeness = cosines * cosines * cosines  # so that a distant relative serves a taste hardly at all
    likeness /= likeness.sum(axis=1, keepdims=True).clip(1)
    genre_targets = (weights @ genres[liked]) ** 2  # what several liked items share is less likely to be chance
    genre_targets *= weights.sum() / max(genre_targets.sum(), TINY)
    own = np.flatnonzero(genre_targets)
    shares = np.hstack([likeness, genres[items].take(own, axis=1)])
    return Calibration(np.concatenate([weights, genre_targets[own]]), shares)


def with_topics(
    tastes: Calibration, strengths: Mapping[int, float], topics: Sequence[tuple[Ints, float]], items: Ints
) -> Calibration:
    """The `tastes` from liked items with these `strengths`, and one for each liked topic, which its items serve."""
    weights = np.array([strength for _, strength in topics], np.float32)
    of_items = min(sum(strengths.values()), MAX_LIKES)
    total = max(of_items + weights.sum(), 1)
    shares = np.array([is_among(items, members) for members, _ in topics], np.float32).T
    shares /= shares.sum(axis=1, keepdims=True).clip(1)
    targets = np.concatenate([tastes.targets * max(of_items, 1), weights]) / total
    return Calibration(targets.astype(np.float32), np.hstack([tastes.shares, shares]))
