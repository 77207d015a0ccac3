"""Which of the items' attributes the server lets strangers see. A filter reveals a column as surely as a list does."""

from collections.abc import Collection, Iterable

import numpy as np

from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Attributes, Catalogue
from coldstart_gym.catalogue.attributes import folded
from coldstart_gym.data.items.headers import has_word
from coldstart_gym.data.items.public_columns import is_public

# One shop's brand is another's supplier.
_MAY_NAME_A_SUPPLIER = {"vendor", "manufacturer", "company", "store"}


def public_catalogue(catalogue: Catalogue, names: Collection[str] | None) -> Catalogue:
    """The same items with only the attributes of these `names` or, by default, with those known to be public."""
    attributes = catalogue.attributes
    if names is None:
        public = set(filter(_is_known_public, (*attributes.labels, *attributes.numbers)))
    else:
        public = set(map(catalogue.filters.attribute_named, names))
    # The labels and prices of drafts would otherwise show among the values to filter by.
    shown = catalogue.published
    labels = {
        name: [cell if is_shown else () for cell, is_shown in zip(column, shown, strict=True)]
        for name, column in attributes.labels.items()
        if name in public
    }
    numbers = {name: np.where(shown, column, np.nan) for name, column in attributes.numbers.items() if name in public}
    # No filter takes a text, but search reads such as `original_title`.
    texts = {name: column for name, column in attributes.texts.items() if _is_known_public(name)}
    return Catalogue(catalogue.ids, catalogue.titles, Attributes(labels, numbers, texts, **attributes.facts()))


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
