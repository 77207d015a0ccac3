"""`TopicParameters`: how taps on topics go with each other and with items, and how a model file keeps that.

A tap on a topic is one more yes-or-no variable of the taste model. The *lift* of item i on topic t is how much likelier
than others those who like i are to tap t, leaving out the taps that i itself causes. Its covariance with the tap is
that lift times the probability of liking i. docs/guides/topics.md has the model.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arithmetic import larger
from coldstart_gym._util.arrays import Floats32, Ints, checked_numbers, union
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.jit import kernel
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.topics import Definition, Source, Topics
from coldstart_gym.topics.definitions import labelled_items, membership_matrix

PREFIX = "topics."  # of these arrays among the taste model's
WORDING = PREFIX + "wording"  # the names and examples, which decide no score and stay out of fingerprints
MAX_LOADING = 1000
ITEMS_AT_ONCE = 4096


class _Wording(NamedTuple):
    """The fields of `TopicParameters` that are stored as JSON."""

    definitions: list[Definition]
    examples: list[list[int]]
    hidden: list[str]
    is_edited: bool


@dataclass(frozen=True, eq=False)
class TopicParameters:
    """T topics of I items, with K factors.

    Attributes:
        definitions, members, examples: of each topic. The last two hold positions.
        hidden, is_edited: as for `Topics`.
        tap_rates: [T] the share of the users who would tap each.
        covariances: [T, T] of the taps.
        like_probabilities: [I] among the same users.
        item_loadings, topic_loadings: [I, K] and [T, K], whose product is the lift.
        member_lifts: [T] what an item's being in the topic adds to that.
        own_lifts: [T] what the taps that the item itself causes add further. They count once it has been answered.
        member_loadings: [T, K] the loadings of an item without ratings are the sum of these over its topics.
    """

    definitions: list[Definition]
    members: list[Ints]
    examples: list[Ints]
    hidden: list[str]
    is_edited: bool
    tap_rates: Floats32
    covariances: Floats32
    like_probabilities: Floats32
    item_loadings: Floats32
    topic_loadings: Floats32
    member_lifts: Floats32
    own_lifts: Floats32
    member_loadings: Floats32

    def __len__(self) -> int:
        return len(self.definitions)

    def listed(self, catalogue: Catalogue) -> Topics:
        """The topics as callers see them."""
        return Topics(
            catalogue,
            self.definitions,
            self.members,
            self.examples,
            self.like_probabilities,
            self.hidden,
            is_edited=self.is_edited,
        )

    def with_items(self, items: Ints, topics: Ints | slice = slice(None), *, answered: bool = False) -> Floats32:
        """[M, N] the covariance of liking each of `items` [M] with a tap on each of `topics` [N].

        Args:
            answered: whether the items are answered about. Otherwise they are candidates for the user's list.
        """
        member_lifts = self.member_lifts + self.own_lifts if answered else self.member_lifts
        lifts: Floats32 = self.item_loadings[items] @ self.topic_loadings[topics].T
        holds = np.unpackbits(self._membership_bits[items], axis=1, count=len(self))[:, topics]
        _complete(lifts, np.ascontiguousarray(holds), np.array(member_lifts[topics]), self.like_probabilities[items])
        return lifts

    def by_membership(self, items: Ints, topics: Ints, values: Floats32, *, summed: bool) -> Floats32:
        """[M] for each of `items` [M], the sum or the greatest of the `values` [N] of those `topics` [N] that hold it.

        It is 0 for an item in none of them.
        """
        results = np.zeros(len(items), np.float32)
        _by_membership(results, self._membership_bits, np.array(items, np.int64), topics, values, summed)
        return results

    @cached_property
    def _membership_bits(self) -> NDArray[np.uint8]:
        bits = np.zeros((len(self.like_probabilities), -(-len(self) // 8)), np.uint8)
        for number, members in enumerate(self.members):
            bits[members, number // 8] |= np.uint8(0x80 >> number % 8)
        return bits

    def for_catalogue(self, catalogue: Catalogue, like_probabilities: Floats32) -> Self:
        """For a `catalogue` that has grown, or whose labels have changed. `like_probabilities` [I] serve new items."""
        known = len(self.like_probabilities)
        members = list(self.members)
        for number, definition in enumerate(self.definitions):
            if definition.labels:
                labelled = labelled_items(catalogue, definition.labels)
                members[number] = labelled if definition.source is Source.LABEL else union([members[number], labelled])
        new = np.arange(known, len(catalogue))
        for level in {definition.level for definition in self.definitions} - {0}:
            numbers = [number for number, definition in enumerate(self.definitions) if definition.level == level]
            grown = with_similar_items([members[number] for number in numbers], catalogue, new)
            for number, positions in zip(numbers, grown, strict=True):
                members[number] = positions
        new_loadings = membership_matrix(members, len(catalogue))[:, known:].T @ self.member_loadings
        return replace(
            self,
            members=members,
            examples=[examples[np.isin(examples, own)] for examples, own in zip(self.examples, members, strict=True)],
            like_probabilities=np.concatenate([self.like_probabilities, like_probabilities[known:]]),
            item_loadings=np.vstack([self.item_loadings, new_loadings]),
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        """What a model file keeps."""
        examples = [own.tolist() for own in self.examples]
        wording = _Wording(self.definitions, examples, self.hidden, self.is_edited)
        arrays = {name: getattr(self, name).astype(np.float32) for name in _NUMBERS}
        arrays["item_loadings"] = arrays["item_loadings"].clip(-MAX_LOADING, MAX_LOADING).astype(np.float16)
        arrays["sizes"] = np.array([len(members) for members in self.members], np.int32)
        arrays["members"] = np.concatenate(self.members).astype(np.min_scalar_type(len(self.like_probabilities)))
        stored = {PREFIX + name: array for name, array in arrays.items()}
        return stored | {WORDING: np.frombuffer(json.dumps(wording._asdict()).encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], items: int) -> Self:
        """The inverse of `arrays`, for a model of so many `items`."""
        try:
            wording = _wording_of(json.loads(arrays[WORDING].tobytes()))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"the topics' names are damaged ({error})") from error
        definitions = wording.definitions
        count = len(definitions)
        members = _positions(PREFIX + "members", arrays[PREFIX + "members"], items)
        sizes = checked_numbers(PREFIX + "sizes", arrays[PREFIX + "sizes"], (count,), 0, items, np.int64)
        if sizes.sum() != len(members) or len(wording.examples) != count:
            raise InputError("the topics' members and examples do not match their sizes")
        lengths = {"T": count, "I": items, "K": arrays[PREFIX + "topic_loadings"].shape[-1]}
        numbers = {
            name: checked_numbers(
                PREFIX + name, arrays[PREFIX + name], tuple(lengths[axis] for axis in axes), low, high, np.float32
            )
            for name, (axes, low, high) in _NUMBERS.items()
        }
        return cls(
            definitions,
            np.split(members, sizes.cumsum()[:-1]),
            [_positions("examples", examples, items) for examples in wording.examples],
            wording.hidden,
            wording.is_edited,
            **numbers,
        )


# The axes and the bounds of each array of numbers.
_NUMBERS = {
    "tap_rates": ("T", 0, 1),
    "covariances": ("TT", -1, 1),
    "like_probabilities": ("I", 0, 1),
    "item_loadings": ("IK", -MAX_LOADING, MAX_LOADING),
    "topic_loadings": ("TK", -MAX_LOADING, MAX_LOADING),
    "member_lifts": ("T", -MAX_LOADING, MAX_LOADING),
    "own_lifts": ("T", -MAX_LOADING, MAX_LOADING),
    "member_loadings": ("TK", -MAX_LOADING, MAX_LOADING),
}


@kernel(lean=True, fastmath=True)
def _complete(lifts: Floats32, holds: NDArray[np.uint8], member_lifts: Floats32, probabilities: Floats32) -> None:
    """Turn the factors' part of the `lifts` [M, N] into covariances, in one pass."""
    for item in range(lifts.shape[0]):
        for topic in range(lifts.shape[1]):
            lift = lifts[item, topic] + np.float32(holds[item, topic]) * member_lifts[topic]
            lifts[item, topic] = lift * probabilities[item]


@kernel(lean=True)
def _by_membership(
    results: Floats32, bits: NDArray[np.uint8], items: Ints, topics: Ints, values: Floats32, summed: bool
) -> None:
    for number in range(len(topics)):
        byte, shift = topics[number] >> 3, 7 - (topics[number] & 7)
        for place in range(len(items)):
            value = values[number] * np.float32((bits[np.uint64(items[place]), np.uint64(byte)] >> shift) & 1)
            results[place] = results[place] + value if summed else larger(results[place], value)


def scoring_arrays(arrays: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
    """Those of a taste model's `arrays` that its fingerprint covers."""
    return [array for name, array in arrays.items() if name != WORDING]


def with_similar_items(members: list[Ints], catalogue: Catalogue, items: Ints) -> list[Ints]:
    """The `members` of some topics, after each of `items` has joined the one whose features are most like its own."""
    if not len(items) or catalogue.features is None:
        return members
    from sklearn.preprocessing import normalize

    centres = normalize(membership_matrix(members, len(catalogue)) @ catalogue.features).T.toarray(order="C")
    nearest = np.empty(len(items), np.int64)
    for start in range(0, len(items), ITEMS_AT_ONCE):
        cosines = catalogue.features[items[start : start + ITEMS_AT_ONCE]] @ centres
        nearest[start : start + ITEMS_AT_ONCE] = np.where(cosines.max(axis=1) > 0, cosines.argmax(axis=1), -1)
    return [union([own, items[nearest == number]]) for number, own in enumerate(members)]


def _wording_of(stored: Any) -> _Wording:
    definitions = []
    for key, name, source, labels, level in stored["definitions"]:
        pairs = tuple((str(attribute), str(label)) for attribute, label in labels)
        if source == Source.LABEL and not pairs:
            raise ValueError(f"{key!r} has no label")
        definitions.append(Definition(str(key), str(name), Source(source), pairs, int(level)))
    return _Wording(definitions, list(stored["examples"]), list(map(str, stored["hidden"])), bool(stored["is_edited"]))


def _positions(name: str, values: Any, items: int) -> Ints:
    return checked_numbers(name, values, (None,), 0, items - 1, np.int64)
