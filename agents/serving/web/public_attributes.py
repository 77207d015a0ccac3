"""Which of the items' attributes the server lets strangers see. A filter reveals a column as surely as a list does."""

from collections.abc import Collection, Iterable

from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Attributes, Catalogue
from coldstart_gym.catalogue.attributes import folded
from coldstart_gym.data.tables.columns import header_words

# What any shop or library prints beside an item. A header is public if it has one of these words, and no unknown one.
_PUBLIC_WORDS = {
    *("genre", "category", "categories", "subcategory", "subgenre", "department", "aisle", "collection", "type"),
    *("class", "tag", "keyword", "topic", "subject", "theme", "mood", "style", "cuisine", "series", "season"),
    *("author", "artist", "director", "actor", "cast", "brand", "publisher", "studio", "album", "platform"),
    *("year", "decade", "release", "released", "published", "language", "country", "format", "rating"),
    *("runtime", "duration", "length", "page", "color", "colour", "size", "material", "gender", "age"),
    *("price", "instock", "available", "availability"),
}
_HARMLESS_WORDS = {
    *("item", "product", "movie", "film", "book", "variant", "main", "primary", "sub", "original", "publication"),
    *("name", "code", "id", "date", "group", "average", "minute", "list", "retail", "sale", "is", "usd", "eur", "gbp"),
}


def public_catalogue(catalogue: Catalogue, names: Collection[str] | None) -> Catalogue:
    """The same items with only the attributes of these `names` or, by default, with those that are usually public."""
    attributes = catalogue.attributes
    if names is None:
        public = set(filter(_is_usually_public, (*attributes.labels, *attributes.numbers)))
    else:
        public = set(map(catalogue.filters.attribute_named, names))
    labels = {name: column for name, column in attributes.labels.items() if name in public}
    numbers = {name: column for name, column in attributes.numbers.items() if name in public}
    return Catalogue(catalogue.ids, catalogue.titles, Attributes(labels, numbers, **attributes.facts()))


def check_public(catalogue: Catalogue, names: Iterable[str]) -> None:
    """Refuse a filter on an attribute that a `public_catalogue` lacks, without telling whether the model has it."""
    public = [*catalogue.attributes.labels, *catalogue.attributes.numbers]
    for name in names:
        if folded(name) not in map(folded, public):
            raise InputError(
                f"this server does not filter by {name[:40]!r}, but by {', '.join(public) or 'nothing'}; "
                "its --filters option names the attributes"
            )


def _is_usually_public(header: str) -> bool:
    words = header_words(header)
    if "".join(words) in _PUBLIC_WORDS:
        return True
    telling = [word for word in words if not word.isdecimal() and not _is_among(word, _HARMLESS_WORDS)]
    return bool(telling) and all(_is_among(word, _PUBLIC_WORDS) for word in telling)


def _is_among(word: str, singulars: Collection[str]) -> bool:
    return word in singulars or word.removesuffix("s") in singulars
