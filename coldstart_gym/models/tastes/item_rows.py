"""Take some items out of a taste model's stored arrays, and write some back, without unpacking the others."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.archive import as_json_array
from coldstart_gym._util.arrays import Flags, Ints, is_among
from coldstart_gym.models.tastes.parameters import Arrays, ItemStatistics, narrowed
from coldstart_gym.models.tastes.settings import TasteSettings
from coldstart_gym.models.tastes.topic_parameters import PREFIX, WORDING

# The arrays that hold a row of numbers for each item, and the axis along which they do.
_AXES = dict.fromkeys(ItemStatistics._fields, 0) | {
    "factor_loadings": 1,
    "feature_vectors": 0,
    PREFIX + "like_probabilities": 0,
    PREFIX + "item_loadings": 0,
}
_MEMBERS = PREFIX + "members"
_SIZES = PREFIX + "sizes"


def select_items(arrays: Arrays, positions: Ints) -> Arrays:
    """The arrays of a model of only the items at these sorted `positions`, without labels or examples of topics."""
    places = np.full(len(arrays["popularity"]), -1)
    places[positions] = np.arange(len(positions))
    selected = dict(arrays)
    selected |= {name: arrays[name].take(positions, axis) for name, axis in _AXES.items() if name in arrays}
    selected["siblings"] = np.append(0, places + 1)[arrays["siblings"][positions]]  # they are stored from 1
    selected["labels"] = selected["labelled"] = np.zeros(0, np.int64)

    is_selected = places >= 0
    links = np.flatnonzero(np.repeat(is_selected, arrays["link_counts"]))
    links = links[is_selected[arrays["link_targets"][links]]]
    selected["link_counts"] = np.bincount(places[_owners(arrays["link_counts"], links)], minlength=len(positions))
    selected["link_targets"] = places[arrays["link_targets"][links]]
    selected["link_correlations"] = arrays["link_correlations"][links]
    if "guessed" in arrays:
        selected["guessed"] = places[arrays["guessed"][is_selected[arrays["guessed"]]]]
    if WORDING in arrays:
        entries = np.flatnonzero(is_selected[arrays[_MEMBERS]])
        selected[_MEMBERS] = places[arrays[_MEMBERS][entries]]
        selected[_SIZES] = np.bincount(_owners(arrays[_SIZES], entries), minlength=len(arrays[_SIZES]))
        selected[WORDING] = _with_examples(arrays, [[] for _ in arrays[_SIZES]])
    return selected


def with_items_from(arrays: Arrays, small: Arrays, positions: Ints, places: Ints) -> Arrays:
    """`arrays` with all that a `small` model says about its items at the sorted `places`.

    Args:
        positions: of each of the small model's items in the large one, in rising order. The last ones may be new.
    """
    changed = positions[places]
    items = max(len(arrays["popularity"]), changed[-1] + 1)
    is_changed = np.zeros(items, np.bool_)
    is_changed[changed] = True
    large = dict(arrays)
    for name, axis in _AXES.items():
        if name in arrays:
            large[name] = _lengthened(arrays[name], items, axis)
            large[name].swapaxes(0, axis)[changed] = small[name].swapaxes(0, axis)[places]
    large["siblings"] = _with_siblings(arrays, small, positions, is_changed)

    is_kept = ~is_changed[arrays["labelled"]]
    large["labels"] = _joined(arrays["labels"][is_kept], small["labels"])
    large["labelled"] = _joined(arrays["labelled"][is_kept], positions[small["labelled"]])
    if "guessed" in small:
        guessed = positions[small["guessed"]]
        large["guessed"] = _joined(arrays.get("guessed", guessed[:0]), guessed[guessed >= len(arrays["popularity"])])
        large |= _with_links(arrays, small, positions, np.isin(np.arange(items), guessed, kind="table"))
    if WORDING in arrays:
        large |= _with_members(arrays, small, positions, is_changed)
    return large


def _with_siblings(arrays: Arrays, small: Arrays, positions: Ints, is_changed: Flags) -> NDArray[Any]:
    """A changed item takes the siblings that its title gives it, and becomes the last one of each item like it."""
    stored = arrays["siblings"]
    measured = TasteSettings.from_json(arrays["settings"].tobytes()).siblings
    siblings = _lengthened(stored.astype(np.min_scalar_type(len(is_changed)), copy=False), len(is_changed), 0)
    found = np.append(0, positions + 1)[small["siblings"][:, measured:]]
    rows, slots = np.nonzero((found > 0) & is_changed[found - 1])
    is_missing = (siblings[positions[rows]] != found[rows, slots, None]).all(axis=1)
    siblings[positions[rows[is_missing]], -1] = found[rows, slots][is_missing]
    is_own = is_changed[positions]
    siblings[positions[is_own], measured:] = found[is_own]
    return siblings


def _with_links(arrays: Arrays, small: Arrays, positions: Ints, is_guessed: Flags) -> Arrays:
    """The links, with those of the items that the small model has guessed [I] in place of any that they had."""
    counts = _lengthened(arrays["link_counts"].astype(np.int64), len(is_guessed), 0)
    targets, correlations = arrays["link_targets"], arrays["link_correlations"]
    if is_guessed[: len(arrays["link_counts"])].any():
        outdated = np.flatnonzero(np.repeat(is_guessed, counts) | is_guessed[targets])
        counts -= np.bincount(_owners(counts, outdated), minlength=len(counts))
        targets, correlations = np.delete(targets, outdated), np.delete(correlations, outdated, axis=0)

    sources, added = np.repeat(positions, small["link_counts"]), positions[small["link_targets"]]
    is_added = is_guessed[sources] | is_guessed[added]
    ends = counts.cumsum()[sources[is_added]]
    targets = targets.astype(np.min_scalar_type(len(counts)), copy=False)
    return {
        "link_counts": narrowed(counts + np.bincount(sources[is_added], minlength=len(counts))),
        "link_targets": _inserted(targets, ends, added[is_added]),
        "link_correlations": _inserted(correlations, ends, small["link_correlations"][is_added]),
    }


def _with_members(arrays: Arrays, small: Arrays, positions: Ints, is_changed: Flags) -> Arrays:
    """The topics' members and examples, with the changed items [I] in just those topics that the small model says."""
    members = []
    for old, found in zip(_members_of(arrays), _members_of(small), strict=True):
        kept = old[~is_changed[old]].astype(np.min_scalar_type(len(is_changed)), copy=False)
        added = positions[found][is_changed[positions[found]]].astype(kept.dtype)
        members.append(_inserted(kept, kept.searchsorted(added), added))
    examples = [np.array(own, members[0].dtype) for own in json.loads(arrays[WORDING].tobytes())["examples"]]
    kept_examples = [own[is_among(own, held)].tolist() for own, held in zip(examples, members, strict=True)]
    return {
        _MEMBERS: np.concatenate(members),
        _SIZES: np.array([len(own) for own in members], np.int32),
        WORDING: _with_examples(arrays, kept_examples),
    }


def _members_of(arrays: Arrays) -> list[NDArray[Any]]:
    return np.split(arrays[_MEMBERS], arrays[_SIZES].cumsum()[:-1])


def _with_examples(arrays: Arrays, examples: list[list[int]]) -> NDArray[np.uint8]:
    return as_json_array(json.loads(arrays[WORDING].tobytes()) | {"examples": examples})


def _owners(counts: NDArray[Any], entries: Ints) -> Ints:
    """To whom these `entries` belong, if each owner in turn has `counts` of them."""
    return np.asarray(counts.cumsum(dtype=np.int64).searchsorted(entries, side="right"))


def _lengthened(values: NDArray[Any], length: int, axis: int) -> NDArray[Any]:
    """A copy with zeros at its end."""
    return np.pad(values, [(0, length - size if own == axis else 0) for own, size in enumerate(values.shape)])


def _joined(stored: NDArray[Any], added: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([stored, narrowed(added)]) if len(stored) else narrowed(added)


def _inserted(values: NDArray[Any], places: Ints, added: NDArray[Any]) -> NDArray[Any]:
    """`np.insert` for sorted `places`, which is slow on long arrays with several axes."""
    distinct, firsts = np.unique(places, return_index=True)
    parts = zip(
        np.split(values, distinct), [*np.split(added.astype(values.dtype), firsts)[1:], values[:0]], strict=True
    )
    return np.concatenate([part for pair in parts for part in pair])
