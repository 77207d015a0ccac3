"""Which of the items' attributes the server lets strangers see. A filter reveals a column as surely as a list does."""

from collections.abc import Collection, Iterable

import numpy as np

from coldstart_gym._util.arrays import Flags
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Attributes, Catalogue, Where
from coldstart_gym.catalogue.attributes import folded
from coldstart_gym.data.items.headers import has_word
from coldstart_gym.data.items.public_columns import is_public
from coldstart_gym.interfaces import UserModel
from coldstart_gym.topics import Topics
from coldstart_gym.topics.lookup import PREFIX

# One shop's brand is another's supplier.
_MAY_NAME_A_SUPPLIER = {"vendor", "manufacturer", "company", "store"}


class Public:
    """What strangers may see of a model: a `catalogue` with fewer attributes, and the `topics` of only those."""

    def __init__(self, model: UserModel, attributes: Collection[str] | None) -> None:
        self.catalogue = public_catalogue(model.catalogue, attributes)
        self.topics = Topics(self.catalogue)
        if model.questions.about_single_items:
            self.topics = model.topics.with_attributes(self.catalogue.attributes.names)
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
    """The same items with only the attributes of these `names` or, by default, with those known to be public.

    Of an unpublished item, nothing is left but its id.
    """
    attributes = catalogue.attributes
    if names is None:
        public = set(filter(_is_known_public, (*attributes.labels, *attributes.numbers)))
    else:
        public = set(map(catalogue.filters.attribute_named, names))
    shown = catalogue.published
    labels = {
        name: [cell if is_shown else () for cell, is_shown in zip(column, shown, strict=True)]
        for name, column in attributes.labels.items()
        if name in public
    }
    numbers = {name: np.where(shown, column, np.nan) for name, column in attributes.numbers.items() if name in public}
    # No filter takes a text, but search reads such as `original_title`.
    texts = {name: _blanked(column, shown) for name, column in attributes.texts.items() if _is_known_public(name)}
    facts = attributes.facts()
    if attributes.images is not None:
        facts["images"] = _blanked(attributes.images, shown)
    titles = None if catalogue.titles is None else _blanked(catalogue.titles, shown)
    return Catalogue(catalogue.ids, titles, Attributes(labels, numbers, texts, **facts))


def _blanked(texts: Iterable[str], shown: Flags) -> list[str]:
    return [text if is_shown else "" for text, is_shown in zip(texts, shown, strict=True)]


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
