"""What people may call an item: its title and the parts of that, its series, and who made it."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from coldstart_gym.agents.serving.search.spelling import (
    ARTICLES,
    Words,
    essence,
    is_unspaced,
    joined,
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


def describe(catalogue: Catalogue) -> list[Description]:
    """[I] from the titles, all labels, and those texts that hold a title or a maker."""
    attributes = catalogue.attributes
    titles = [catalogue.label(position)[:MAX_CHARACTERS] for position in range(len(catalogue))]
    descriptions = [Description(title, [], [], _YEAR.findall(title)) for title in titles]
    for description, series in zip(descriptions, attributes.series or (), strict=False):
        description.other_titles.append(series[:MAX_CHARACTERS])

    columns: dict[str, Sequence[Sequence[str]]] = {name: list(zip(texts)) for name, texts in attributes.texts.items()}
    for name, column in (columns | dict(attributes.labels)).items():
        is_maker = MAKER_COLUMN.search(english_key(name)) is not None
        is_title = has_word(name, {"title", "titles", "subtitle"}) or english_key(name) == "originalname"
        if is_maker or is_title or name in attributes.labels:
            for item, cell in zip(descriptions, column, strict=True):
                texts = item.other_titles if is_title else item.makers if is_maker else item.labels
                texts += [text[:MAX_CHARACTERS] for text in cell if text and text != item.title]
    return descriptions


def title_names(item: Description) -> dict[str, float]:
    """The item's title, its other titles, and the parts of each."""
    names: dict[str, float] = {}
    title = _article_first(item.title)
    whole_titles = {title, _YEAR.sub("", title), _BRACKETED.sub("", title)}
    for text in whole_titles:
        _add_name(names, words_of(text), TITLE)
    for text in {part for title in (item.title, *item.other_titles) for part in _parts(title)} - whole_titles:
        _add_name(names, words_of(text), OTHER_TITLE)
    return names


def maker_names(item: Description) -> dict[str, float]:
    """Each of the item's authors or the like: in full, without middle names, with initials, and by surname."""
    names: dict[str, float] = {}
    for place, maker in enumerate(item.makers):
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
    found: dict[str, float] = {}
    for texts, weight in (
        ([_YEAR.sub("", item.title)], TITLE),
        (item.other_titles + item.makers[:1], OTHER_WORD),
        (item.makers[1:], OTHER_MAKER_WORD),
        (item.labels, LABEL_WORD),
    ):
        for words in map(words_of, texts):
            last_letters = [word[-1] for word in words if is_unspaced(word)]  # no pair of letters begins with them
            _add(found, [*terms_of(words), *last_letters, *map(joined, pairwise(words))], weight)
            _add(found, terms_of(essence(words)), weight * RESPELT)
    return found


def acronyms_of(item: Description) -> dict[str, float]:
    """The first letters of the words of the title or its parts, with and without a leading article."""
    acronyms: dict[str, float] = {}
    for words in map(words_of, _parts(item.title)):
        if len(words) in ACRONYM_WORDS:
            letters = "".join(word[0] for word in words)
            _add(acronyms, [letters, letters[1:] if words[0] in ARTICLES else letters], TITLE)
    return acronyms


def _parts(title: str) -> Iterator[str]:
    """The parts of "Dune: Messiah (Arrakis, #2)" are "Dune", "Dune Messiah", "Messiah", "Arrakis" and "Arrakis 2"."""
    title = _YEAR.sub("", title)
    for text in (_BRACKETED.sub("", title), *_BRACKETED.findall(title)):
        parts = _SEPARATOR.split(_article_first(text))
        yield from accumulate(parts, "{} {}".format)
        yield from (part for part in parts[1:] if not part.strip().isdigit())


def _article_first(title: str) -> str:
    """Libraries file "The Godfather" as "Godfather, The"."""
    return _TRAILING_ARTICLE.sub(r"\2 \1", title)


def _add_name(names: dict[str, float], words: Words, weight: float) -> None:
    _add(names, [joined(words)], weight)
    if words and words[0] in ARTICLES:
        _add(names, [joined(words[1:])], weight * WITHOUT_ARTICLE)
    _add(names, [joined(essence(words))], weight * RESPELT)


def _add(weights: dict[str, float], terms: Words, weight: float) -> None:
    for term in terms:
        if term and weights.get(term, 0) < weight:
            weights[term] = weight
