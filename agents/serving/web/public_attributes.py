"""Which of the items' attributes the server lets strangers see. A filter reveals a column as surely as a list does."""

import copy
import hashlib
from collections.abc import Collection, Iterable
from typing import Self

import numpy as np

from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.serving.scope import Shelf
from coldstart_gym.catalogue import Catalogue, Where
from coldstart_gym.catalogue.attributes import folded
from coldstart_gym.data.items.headers import has_word
from coldstart_gym.data.items.public_columns import is_public
from coldstart_gym.interfaces import UserModel
from coldstart_gym.topics import Topics
from coldstart_gym.topics.lookup import PREFIX

SHELF_DIGITS = 8

# One shop's brand is another's supplier.
_MAY_NAME_A_SUPPLIER = {"vendor", "manufacturer", "company", "store"}


class Public:
    """What strangers may see of a model, while one `shelf` is on show. It begins with the model's own.

    Attributes:
        catalogue: with only the public attributes. Its filters know only the items on show, but its cells are those of
            all items, so check the shelf before you show one.
        topics: of the public attributes, with only the items on show.
        edition: a text that changes with the model and with the items on show.
    """

    def __init__(self, model: UserModel, attributes: Collection[str] | None) -> None:
        self.model = model
        self.catalogue = public_catalogue(model.catalogue, attributes)
        self._all_topics = Topics(self.catalogue)
        if model.questions.about_single_items:
            self._all_topics = model.topics.with_attributes(self.catalogue.attributes.names)
        self._show(Shelf.of(model.catalogue))

    def with_shelf(self, shelf: Shelf) -> Self:
        """A copy for another shelf."""
        other = copy.copy(self)
        other.shelf = shelf
        if not np.array_equal(shelf.shown, self.shelf.shown):
            other._show(shelf)
        return other

    def _show(self, shelf: Shelf) -> None:
        self.shelf = shelf
        self.catalogue = self.catalogue.with_attributes()
        self.catalogue.index = self.model.catalogue.index
        self.catalogue.filters = self.model.catalogue.filters.within(self.catalogue.attributes.names, shelf.shown)
        self.topics = self._all_topics
        self.edition = self.model.fingerprint
        if not np.array_equal(shelf.shown, self.model.catalogue.published):
            self.topics = self._all_topics.within(shelf.shown)
            self.edition += hashlib.sha256(np.packbits(shelf.shown).tobytes()).hexdigest()[:SHELF_DIGITS]
        self._listed_topics = frozenset(self.topics)

    def has(self, item: object) -> bool:
        """Whether this is the id of an item, or of a public topic."""
        return self.catalogue.index.find(item) is not None or item in self.topics

    def check(self, item: object) -> None:
        """Refuse any other id, in the same words for a private topic as for one that does not exist."""
        if item not in self.topics:
            self.catalogue.position(item)

    def check_filter(self, where: Where) -> None:
        """Refuse a mistaken filter, with hints that name nothing private."""
        check_public(self.catalogue, where)
        self.catalogue.filters.plain(where)

    def unlisted_topics(self, subjects: Iterable[object]) -> list[str]:
        """Those `subjects` that have the form of a topic's id, and are none of the topics that may be asked about."""
        return [
            subject
            for subject in subjects
            if isinstance(subject, str) and subject.lstrip("_").startswith(PREFIX)
            if subject not in self._listed_topics and self.catalogue.index.find(subject) is None
        ]


def public_catalogue(catalogue: Catalogue, names: Collection[str] | None) -> Catalogue:
    """The same items with only the attributes of these `names` or, by default, with those known to be public."""
    attributes = catalogue.attributes
    if names is None:
        public = set(filter(_is_known_public, (*attributes.labels, *attributes.numbers)))
    else:
        public = set(map(catalogue.filters.attribute_named, names))
    return catalogue.with_attributes(
        labels={name: column for name, column in attributes.labels.items() if name in public},
        numbers={name: column for name, column in attributes.numbers.items() if name in public},
        # No filter takes a text, but search reads such as `original_title`.
        texts={name: column for name, column in attributes.texts.items() if _is_known_public(name)},
        vectors={},
    )


def check_public(catalogue: Catalogue, names: Iterable[str]) -> None:
    """Refuse a filter on an attribute that a `public_catalogue` lacks, without telling whether the model has it."""
    public = [*catalogue.attributes.labels, *catalogue.attributes.numbers]
    for name in names:
        if folded(name) not in map(folded, public):
            raise InputError(
                f"this server does not filter by {name[:40]!r}, but by {', '.join(public) or 'nothing'}; "
                "its --filters option names the attributes"
            )


def _is_known_public(name: str) -> bool:
    return is_public(name) and not has_word(name, _MAY_NAME_A_SUPPLIER)
