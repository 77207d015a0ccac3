"""A few items join a large model, or change in it, without a pass over the text of all the others.

They are placed by a small model, made of a sample of the rated items and of those that share a label or a word with
them. What it finds about them is then written into the large model's stored arrays.
"""

from dataclasses import replace

import numpy as np

from coldstart_gym._util.arrays import Ints, is_among, union
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.features import keys_of_terms
from coldstart_gym.models.tastes.features import with_new_items
from coldstart_gym.models.tastes.item_rows import select_items, with_items_from
from coldstart_gym.models.tastes.parameters import Arrays, Tastes

LEAST_ITEMS = 10_000  # up to so many, all guesses are made afresh
MOST_CHANGES = 2000  # and likewise past so many new or changed items
SAMPLED_ITEMS = 2500
RELATIVES = 1500  # and so many more for each new or changed item:
RELATIVES_PER_CHANGE = 50


def with_few_changes(arrays: Arrays, before: Catalogue, after: Catalogue) -> Arrays | None:
    """The `arrays` of a model of the items `before`, for those `after`. None if all guesses should be made afresh."""
    if len(before) <= LEAST_ITEMS or "label_keys" not in arrays:
        return None
    changed = after.changed_since(before)
    if changed is None or len(changed) > MOST_CHANGES:
        return None
    if not len(changed):
        return arrays

    rows, labels = _labels_of(after.select(changed), arrays)
    is_rated = np.ones(len(before), np.bool_)
    is_rated[arrays.get("guessed", [])] = False
    rated = np.flatnonzero(is_rated)
    sample = np.random.default_rng(0).choice(rated, min(SAMPLED_ITEMS, len(rated)), replace=False)
    relatives = _relatives(labels, arrays, rated, RELATIVES + RELATIVES_PER_CHANGE * len(changed))
    positions = union([sample, relatives, changed])

    catalogue = after.select(positions)
    small = Tastes.from_arrays(select_items(arrays, positions[positions < len(before)]))
    small = with_new_items(small, catalogue, keep_directions=True)
    places = positions.searchsorted(changed)
    small = replace(small, features=small.features._replace(labels=labels, labelled=places[rows]))
    return with_items_from(arrays, small.arrays(), positions, places)


def _labels_of(items: Catalogue, arrays: Arrays) -> tuple[Ints, Ints]:
    """Which of the `items` has which of the model's labels."""
    rows, keys = keys_of_terms(items.attributes, items.titles)
    order = np.argsort(arrays["label_keys"])
    known = arrays["label_keys"][order]
    is_known = is_among(keys, known)
    return rows[is_known], order[known.searchsorted(keys[is_known])]


def _relatives(labels: Ints, arrays: Arrays, rated: Ints, count: int) -> Ints:
    """Up to `count` `rated` items that have any of these `labels`. Those with the rarest come first."""
    is_wanted = np.zeros(len(arrays["label_keys"]), np.bool_)
    is_wanted[labels] = True
    entries = np.flatnonzero(is_wanted[arrays["labels"]])
    entries = entries[np.isin(arrays["labelled"][entries], rated, kind="table")]
    own_labels = arrays["labels"][entries]
    luck = np.random.default_rng(0).random(len(entries))
    rarest = np.argsort(np.bincount(own_labels)[own_labels] + luck)[:count]
    return np.asarray(arrays["labelled"][entries[rarest]], np.int64)
