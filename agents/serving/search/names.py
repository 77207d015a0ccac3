"""What people may call an item: its title and the parts of that, its series, and who made it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym.agents.serving.search.spelling import (
    ARTICLES,
    CACHED_TEXTS,
    Words,
    essence,
    is_unspaced,
    joined,
    joined_pairs,
    terms_of,
    words_of,
)
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.items.headers import english_key, has_word
from coldstart_gym.lists.relations import MAKER_COLUMN

# How much it counts that the whole query is a name of each kind. An author's books come before books about the author.
FIRST_MAKER = 1.15
TITLE = 1.0
OTHER_TITLE = 0.78  # an original title, a series, or what stands before or after a colon
OTHER_MAKER = 0.9
# Factors on those.
WITHOUT_ARTICLE = 0.99
RESPELT = 0.97  # without the optional words, and with numbers in digits
SURNAME = 0.52

# How much it counts that a typed word is among those of the title (`TITLE`), or of anything else.
OTHER_WORD = 0.9  # of another title, or of the first maker
OTHER_MAKER_WORD = 0.7  # often a translator or an illustrator
LABEL_WORD = 0.6  # and the year, so that "2012" finds the film of that name before that year's hits

ACRONYM_WORDS = range(3, 7)  # of a title that people may shorten, as in "lotr"
MAX_CHARACTERS = 300  # of a title or a label; the rest is not searched
CACHED_CELLS = 2**14  # of labels or makers, which many items share

_PUNCTUATION = re.compile(r"[(\[,:;#/|\uff1a\u2013\u2014-]")  # a title without any has one part and no year
_YEAR = re.compile(r"\((\d{4})\)\s*$")
_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_SEPARATOR = re.compile(r"[:;#/|\uff1a]| [-\u2013\u2014] ")
_TRAILING_ARTICLE = re.compile(r"^([^(]*?), (the|an?|l[aeo]s?|l'|el|il|der|die|das)(?=\s*(?:$|[:(]))", re.IGNORECASE)


class Description(NamedTuple):
    """The texts by which one item can be found."""

    title: str
    other_titles: list[str]
    makers: list[str]
    labels: list[str]


class Descriptions:
    """Of a catalogue's I items: from the titles, all labels, and those texts that hold a title or a maker."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        attributes = catalogue.attributes
        self._texts = [(field, texts) for name, texts in attributes.texts.items() if (field := _field_for(name))]
        if attributes.series is not None:
            self._texts.append(("other_titles", attributes.series))
        self._labels = [(_field_for(name) or "labels", cells) for name, cells in attributes.labels.items()]

    def hashes(self) -> Ints:
        """[I] a number that stays the same, in this process, as long as an item's id and texts do."""
        fields = tuple(field for field, _ in self._texts + self._labels)
        return np.fromiter((hash((fields, row)) for row in self._rows()), np.int64, len(self._catalogue))

    def at(self, positions: Ints) -> Iterator[Description]:
        """Of the items at these `positions`."""
        for position in positions.tolist():
            title = self._catalogue.label(position)[:MAX_CHARACTERS]
            item = Description(title, [], [], _YEAR.findall(title))
            for field, texts in self._texts:
                if (text := texts[position]) and text != title:
                    getattr(item, field).append(text[:MAX_CHARACTERS])
            for field, labels in self._labels:
                for text in labels[position]:
                    if text and text != title:
                        getattr(item, field).append(text[:MAX_CHARACTERS])
            yield item

    def _rows(self) -> Iterator[tuple[object, ...]]:
        ids, titles = self._catalogue.ids, self._catalogue.titles
        columns = [texts for _, texts in self._texts] + [map(tuple, cells) for _, cells in self._labels]
        return zip(map(str, ids), ids if titles is None else titles, *columns, strict=True)


def _field_for(column: str) -> str | None:
    """The field of a `Description` that takes a column of titles or makers."""
    if has_word(column, {"title", "titles", "subtitle"}) or english_key(column) == "originalname":
        return "other_titles"
    return "makers" if MAKER_COLUMN.search(english_key(column)) else None


def title_names(item: Description) -> dict[str, float]:
    """The item's title, its other titles, and the parts of each."""
    names: dict[str, float] = {}
    if not (item.other_titles or _PUNCTUATION.search(item.title)):
        _add_name(names, words_of(item.title), TITLE)
        return names
    title = _article_first(item.title)
    whole_titles = {title, _YEAR.sub("", title), _BRACKETED.sub("", title)}
    for text in whole_titles:
        _add_name(names, words_of(text), TITLE)
    for text in {part for title in (item.title, *item.other_titles) for part in _parts(title)} - whole_titles:
        _add_name(names, words_of(text), OTHER_TITLE)
    return names


def maker_names(item: Description) -> dict[str, float]:
    """Each of the item's authors or the like: in full, without middle names, with initials, and by surname."""
    return _names_of_makers(tuple(item.makers))


@lru_cache(CACHED_CELLS)
def _names_of_makers(makers: tuple[str, ...]) -> dict[str, float]:
    names: dict[str, float] = {}
    for place, maker in enumerate(makers):
        weight = OTHER_MAKER if place else FIRST_MAKER
        _add_name(names, words_of(maker), weight)
        before_comma, _, after_comma = maker.partition(",")  # "King, Stephen"
        words = [word for word in words_of(f"{after_comma} {before_comma}") if word not in ("jr", "sr")]
        if len(words) > 1:
            *given_names, surname = words
            initials = "".join(name[0] for name in given_names)
            _add(names, [joined(words), given_names[0] + surname], weight)
            _add(names, [initials + surname, surname], weight * SURNAME)
    return names


def words_in(item: Description) -> dict[str, float]:
    """The item's words in both spellings, and each two neighbours as one: "spiderman" finds "Spider-Man"."""
    respelt, as_written = _spellings(_YEAR.sub("", item.title), TITLE)
    # From the least weight up, so that a word is left with its greatest.
    return {
        **_terms_in(tuple(item.labels), LABEL_WORD),
        **_terms_in(tuple(item.makers[1:]), OTHER_MAKER_WORD),
        **_terms_in((*item.other_titles, *item.makers[:1]), OTHER_WORD),
        **respelt,
        **as_written,
    }


@lru_cache(CACHED_CELLS)
def _terms_in(texts: tuple[str, ...], weight: float) -> dict[str, float]:
    found: dict[str, float] = {}
    spellings = [_label_spellings(text, weight) for text in texts]
    for respelt, _ in spellings:
        found |= respelt
    for _, as_written in spellings:
        found |= as_written
    return found


@lru_cache(CACHED_CELLS)
def _label_spellings(text: str, weight: float) -> tuple[dict[str, float], dict[str, float]]:
    return _spellings(text, weight)


def _spellings(text: str, weight: float) -> tuple[dict[str, float], dict[str, float]]:
    """The weighted terms of a text's essence, and of the text as it is written."""
    words = words_of(text)
    as_written = words
    if not text.isascii():
        last_letters = [word[-1] for word in words if is_unspaced(word)]  # no pair of letters begins with them
        as_written = terms_of(words) + last_letters
    essential = essence(words)
    respelt = [] if essential == words else terms_of(essential)
    return dict.fromkeys(respelt, weight * RESPELT), dict.fromkeys([*as_written, *joined_pairs(words)], weight)


def acronyms_of(item: Description) -> dict[str, float]:
    """The first letters of the words of the title or its parts, with and without a leading article."""
    acronyms: dict[str, float] = {}
    for words in map(words_of, _parts(item.title)):
        if len(words) in ACRONYM_WORDS:
            letters = "".join([word[0] for word in words])
            _add(acronyms, [letters, letters[1:] if words[0] in ARTICLES else letters], TITLE)
    return acronyms


@lru_cache(CACHED_TEXTS)
def _parts(title: str) -> list[str]:
    """The parts of "Dune: Messiah (Arrakis, #2)" are "Dune", "Dune Messiah", "Messiah", "Arrakis" and "Arrakis 2"."""
    if not _PUNCTUATION.search(title):
        return [title]
    title = _YEAR.sub("", title)
    found: list[str] = []
    for text in (_BRACKETED.sub("", title), *_BRACKETED.findall(title)):
        parts = _SEPARATOR.split(_article_first(text))
        found += accumulate(parts, "{} {}".format)
        found += [part for part in parts[1:] if not part.strip().isdigit()]
    return found


def _article_first(title: str) -> str:
    """Libraries file "The Godfather" as "Godfather, The"."""
    return _TRAILING_ARTICLE.sub(r"\2 \1", title) if ", " in title else title


def _add_name(names: dict[str, float], words: Words, weight: float) -> None:
    _add(names, [joined(words)], weight)
    if words and words[0] in ARTICLES:
        _add(names, [joined(words[1:])], weight * WITHOUT_ARTICLE)
    if (essential := essence(words)) != words:
        _add(names, [joined(essential)], weight * RESPELT)


def _add(weights: dict[str, float], terms: Words, weight: float) -> None:
    for term in terms:
        if term and weights.get(term, 0) < weight:
            weights[term] = weight
