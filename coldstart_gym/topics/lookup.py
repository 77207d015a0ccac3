"""`Topics`: a model's topics by id, and the search for one by name."""

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Self

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats32, Ints, frozen
from coldstart_gym._util.memo import Memo, digest_of
from coldstart_gym.catalogue import Catalogue, ItemId
from coldstart_gym.topics.definitions import (
    LABEL_KEY,
    LEARNED_KEY,
    WORD_KEY,
    Definition,
    Source,
    label_name,
    labelled_items,
    membership_matrix,
    plain_label,
    sentence_case,
)
from coldstart_gym.topics.examples import choose_examples
from coldstart_gym.topics.words import WordIndex

if TYPE_CHECKING:
    from scipy.sparse import csr_array

PREFIX = "topic:"
CACHED_TOPICS = 256
LEAST_EXAMPLES = 4  # that a topic keeps under a filter; otherwise others are chosen
REMEMBERED_FILTERS = 1024
LEAST_ITEMS = 3  # of a label or a word that can be named as a topic
# The cached properties of `Topics` that follow from which topics are listed, and from their items.
_CACHES_OF_THE_LIST = ("numbers", "members", "_sizes", "_by_name", "_by_label", "_find_unlisted")


@dataclass(frozen=True)
class Topic:
    """A named set of items. Two topics are equal if their ids are.

    Attributes:
        source: "label", "learned", "operator", or "word" for one that a search found.
        positions: of its items in the catalogue, in rising order.
        example_positions: of a few well-known ones from different series.
        number: its row in the model's tables. None if it can only be volunteered, and is never asked about.
    """

    id: str
    name: str = field(compare=False)
    source: Source = field(compare=False)
    positions: Ints = field(compare=False, repr=False)
    example_positions: Ints = field(compare=False, repr=False)
    number: int | None = field(compare=False, repr=False)
    _catalogue: Catalogue = field(compare=False, repr=False)

    @cached_property
    def items(self) -> list[ItemId]:
        """The ids of its items."""
        return list(self._catalogue.ids[self.positions])

    @property
    def examples(self) -> list[ItemId]:
        """The ids of its examples."""
        return list(self._catalogue.ids[self.example_positions])


class Topics(Mapping[str, Topic]):
    """The topics that may be asked about, by id, the broadest first. No topic's id is an item's.

    Any other label, and any word of the titles and descriptions, is a topic too, for a user to volunteer. Those are
    not listed, but `search` finds them, and their ids can be looked up.

    Args:
        definitions, members, examples: of each topic. The last two hold positions.
        popularity: [I] by which the examples of unlisted topics are chosen. Without it there are no such topics.
        hidden: the labels and words that must not be found, as `plain_label` spells them.
        is_edited: whether the operator has renamed, hidden or added any.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        definitions: Sequence[Definition] = (),
        members: Sequence[Ints] = (),
        examples: Sequence[Ints] = (),
        popularity: Floats32 | None = None,
        hidden: Collection[str] = (),
        *,
        is_edited: bool = False,
    ) -> None:
        self.is_edited = is_edited
        self._catalogue = catalogue
        self._definitions = definitions
        self._popularity = popularity
        self._hidden = frozenset(hidden)
        self._shown = catalogue.published
        self._attributes = list(catalogue.attributes.labels)
        self._texts = ["title", *catalogue.attributes.texts]
        self._words = WordIndex(catalogue, popularity)
        self._prefix = PREFIX
        while definitions and any(item.startswith(self._prefix) for item in catalogue.positions):
            self._prefix = f"_{self._prefix}"
        self._by_number = [
            self._topic(*parts, number) for number, parts in enumerate(zip(definitions, members, examples, strict=True))
        ]
        self._listed = {topic.id: topic for topic in self._by_number if len(topic.positions)}

    def __getitem__(self, topic_id: str) -> Topic:
        topic = self.find(topic_id)
        if topic is None:
            raise KeyError(topic_id)
        return topic

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)

    def __repr__(self) -> str:
        return f"Topics({len(self):,}: {', '.join(repr(topic.name) for topic in islice(self.values(), 3))}, ...)"

    def find(self, topic_id: object) -> Topic | None:
        """The topic with this id, or with what it stands for since a refit. None for anything else."""
        if not isinstance(topic_id, str) or not topic_id.startswith(self._prefix):
            return None
        if topic_id in self._listed or self._popularity is None:
            return self._listed.get(topic_id)
        return self._find_unlisted(topic_id.removeprefix(self._prefix))

    @cached_property
    def _find_unlisted(self) -> Callable[[str], Topic | None]:
        """A server looks up the same id several times in each request."""
        return lru_cache(CACHED_TOPICS)(self._resolve)

    def _resolve(self, key: str) -> Topic | None:
        if learned := LEARNED_KEY.fullmatch(key):
            return self._learned_topic(int(learned["level"]), learned["item"])
        if word := WORD_KEY.fullmatch(key):
            return self._word_topic(word["word"])
        if label := LABEL_KEY.fullmatch(key):
            return self._label_topic(label["attribute"], label["label"])
        return None

    def search(self, text: str, count: int = 5) -> list[Topic]:
        """The topics whose name, label or word is `text`, whatever its letter case, and in the singular or plural."""
        wanted = plain_label(text)
        if not wanted or self._popularity is None:
            return []
        named = list(self._by_name.get(wanted, ()))
        for attribute, label in self._labels_by_name.get(wanted, ()):
            named += filter(None, [self._label_topic(attribute, label)])
        if not named:
            named += filter(None, [self._word_topic(text)])
        return list(dict.fromkeys(named))[:count]

    def numbered(self, number: int) -> Topic:
        """The topic with this `Topic.number`."""
        return self._by_number[number]

    @cached_property
    def numbers(self) -> Ints:
        """Those of the listed topics."""
        return frozen(np.array([topic.number for topic in self._listed.values()], np.int64))

    @cached_property
    def members(self) -> "csr_array":
        """[T, I] ones where a listed topic holds an item."""
        return membership_matrix([topic.positions for topic in self._listed.values()], len(self._catalogue))

    def sizes_among(self, allowed: Flags) -> Floats32:
        """[T] how many of the `allowed` [I] items each listed topic holds."""
        return self._sizes.get(digest_of(allowed), lambda: self.members @ allowed.astype(np.float32))

    @cached_property
    def _sizes(self) -> Memo[Floats32]:
        return Memo(REMEMBERED_FILTERS)

    def with_attributes(self, attributes: Collection[str]) -> Self:
        """These topics, less the labels and words of any other attribute: what a server may show to strangers."""
        fewer = self._copy_without(*_CACHES_OF_THE_LIST, "_labels_by_name")
        fewer._attributes = [attribute for attribute in self._attributes if attribute in attributes]
        fewer._texts = [text for text in self._texts if text == "title" or text in attributes]
        fewer._listed = {
            topic.id: topic
            for topic, definition in self._listed_definitions()
            if topic.source is not Source.LABEL or definition.labels[0][0] in attributes
        }
        return fewer

    def within(self, items: Flags) -> Self:
        """These topics, with only the `items` [I] in them. One that loses nearly all of its own is left out."""
        fewer = self._copy_without(*_CACHES_OF_THE_LIST)
        fewer._shown = self._shown & items
        narrowed = (self.narrowed(topic, items) for topic in self._listed.values())
        fewer._listed = {topic.id: topic for topic in narrowed if topic is not None}
        return fewer

    def narrowed(self, topic: Topic, items: Flags) -> Topic | None:
        """A topic with only the `items` [I] in it, or None if too few of its own are left."""
        members = frozen(topic.positions[items[topic.positions]])
        if len(members) < min(LEAST_ITEMS, len(topic.positions)):
            return None
        examples = topic.example_positions[items[topic.example_positions]]
        if len(examples) < min(LEAST_EXAMPLES, len(topic.example_positions)) and self._popularity is not None:
            examples = choose_examples(self._catalogue, members, self._popularity)
        return replace(topic, positions=members, example_positions=frozen(examples))

    def _copy_without(self, *caches: str) -> Self:
        other = copy.copy(self)
        for cached in caches:
            vars(other).pop(cached, None)
        return other

    def _topic(self, definition: Definition, members: Ints, examples: Ints, number: int | None) -> Topic:
        members = frozen(members[self._shown[members]])
        examples = frozen(examples[self._shown[examples]])
        return Topic(
            self._prefix + definition.key,
            definition.name,
            definition.source,
            members,
            examples,
            number,
            self._catalogue,
        )

    def _unlisted(self, definition: Definition, members: Ints) -> Topic | None:
        assert self._popularity is not None
        members = members[self._shown[members]]
        topic = self._topic(definition, members, choose_examples(self._catalogue, members, self._popularity), None)
        return topic if len(topic.positions) >= LEAST_ITEMS else None

    def _learned_topic(self, level: int, item: str) -> Topic | None:
        position = self._catalogue.positions.get(item)
        for topic, definition in self._listed_definitions():
            if definition.level == level and position is not None and position in topic.positions:
                return topic
        return None

    def _label_topic(self, attribute: str, label: str) -> Topic | None:
        plain = plain_label(label)
        if (attribute, plain) in self._by_label:
            return self._by_label[attribute, plain]
        if attribute not in self._attributes or plain in self._hidden:
            return None
        namesakes = self._labels_by_name.get(plain_label(label_name(attribute, label)), ())
        spellings = [other for column, other in namesakes if column == attribute and plain_label(other) == plain]
        if not spellings:
            return None
        definition = Definition.of_label(attribute, spellings)
        return self._unlisted(definition, labelled_items(self._catalogue, definition.labels))

    def _word_topic(self, word: str) -> Topic | None:
        plain = plain_label(word)
        found = None if plain in self._hidden else self._words.find(plain, self._texts)
        if found is None:
            return None
        spelling, members = found
        return self._unlisted(Definition(f"word:{spelling}", sentence_case(spelling), Source.WORD), members)

    def _listed_definitions(self) -> Iterator[tuple[Topic, Definition]]:
        for topic, definition in zip(self._by_number, self._definitions, strict=True):
            if topic.id in self._listed:
                yield self._listed[topic.id], definition

    @cached_property
    def _by_name(self) -> dict[str, list[Topic]]:
        named = defaultdict(list)
        for topic in self._listed.values():
            named[plain_label(topic.name)].append(topic)
        return named

    @cached_property
    def _by_label(self) -> dict[tuple[str, str], Topic]:
        return {
            (definition.labels[0][0], plain_label(definition.labels[0][1])): topic
            for topic, definition in self._listed_definitions()
            if topic.source is Source.LABEL
        }

    @cached_property
    def _labels_by_name(self) -> dict[str, list[tuple[str, str]]]:
        labels = defaultdict(list)
        for attribute in self._attributes:
            for label in self._catalogue.filters.label_index(attribute).counts:
                labels[plain_label(label_name(attribute, label))].append((attribute, label))
        return labels
