"""What a title says of its item: the work that it is a form of, its series, and its place there."""

import re
import unicodedata
from typing import NamedTuple

ROMAN_NUMERALS = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii")
SPELT_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight")
NUMBERS = {word: number for words in (ROMAN_NUMERALS, SPELT_NUMBERS) for number, word in enumerate(words, 1)}
FILLERS = {"the", "a", "an", "and", "of", "in", "on", "to", "for", "with", "at", "from"}
MAX_OPTIONS = 3
COLOURS = {
    *("black", "white", "grey", "gray", "red", "green", "blue", "pink", "purple", "yellow", "orange", "brown"),
    *("beige", "cream", "ivory", "navy", "teal", "turquoise", "lilac", "mint", "gold", "silver", "khaki", "burgundy"),
    *("chocolate", "charcoal", "olive", "maroon", "violet", "natural", "sage", "rust", "coral", "mustard"),
    *("tan", "taupe"),
}

_NUMBER = rf"\d{{1,2}}|{'|'.join(ROMAN_NUMERALS)}"
_YEAR = re.compile(r"\s*\((\d{4})\)\s*$")
_TRAILING_ARTICLE = re.compile(r", (?:the|a|an)(?=$|\s*[:(])")  # "Godfather, The"
# "(Harry Potter, #1)" or "(Dune Book 2)", and for a set "(Dune #1-3)".
_SERIES_IN_BRACKETS = re.compile(
    r"\(([^()#]+?),?\s*(?:#|\b(?:book|vol\.?|volume)\s+)(\d{1,4}(?:\.\d+)?)(?:\s*-\s*#?(\d{1,4}(?:\.\d+)?))?[^()]*\)"
)
# "Toy Story 2", "Godfather: Part II" or "Saga, Vol. 3: The Return".
_NUMBERED = re.compile(
    rf"(?P<stem>.+?)(?:[\s,:-]+(?P<marker>part|vol\.?|volume|episode|book|season|chapter)\s+"
    rf"(?P<marked>{_NUMBER}|{'|'.join(SPELT_NUMBERS)})|\s+(?P<bare>{_NUMBER}))\s*(?::.*|\s-\s.*|\(.*)?"
)
_EDITION = re.compile(
    r"\s*(?:[:(\[,]|\s-\s)[^:()\[\],]*\b(?:edition|graphic novel|a novel|director'?s cut|remaster(?:ed)?|unabridged"
    r"|illustrated|annotated|paperback|hardcover|hardback|audiobook|blu-ray|dvd|a\.k\.a\.)[^:()\[\]]*[)\]]?"
)
_SET = re.compile(r"\bbox(?:ed)? ?set\b|\bomnibus\b|\bbundle\b|\btrilogy\b|\bcollection\b| / ")
_SIZE = re.compile(
    r"\bsize:? \S+|\b(?:a\d|single) size\b|\b(?:x{1,3}[sl]|[2-5]xl|(?:extra )?(?:small|large)|medium)\b"
    r"|\b\d+(?:[.,]\d+)? ?(?:[cm]m|ml|oz|k?g|[gt]b|inch)\b|(?<=[\s(/,-])[sml](?=\)?\s*$|\s*/)"
)
_SIZE_WORDS = {"size", "small", "medium", "large", "s", "m", "l", "xs", "xxs", "xxxs", "xl", "xxl", "xxxl"}
_DIGIT = re.compile(r"\d")
_PUNCTUATION = re.compile(r"[-\u2013|,:(\[]")
_SEPARATOR = re.compile(r"\s-\s|[(,/]")
# A variant's options end its title: "Tee - M - Navy", "Tee - Fern / M", "Boot (UK 8)", "Boot, 42" or "Tee XL".
_OPTION = re.compile(
    rf"(?:(?:light|dark|pale) )?(?:{'|'.join(sorted(COLOURS))})|one size|[sml]|{_SIZE.pattern}"
    r"|(?:(?:uk|us|eu|gr\.|w) ?)?\d\d?(?:[.,]5)?(?: ?l\d\d)?"
)
_LAST_PART = re.compile(r"(?:\s[-\u2013|]\s|,\s|[(\[])((?:(?!\s[-\u2013|]\s|,\s)[^()\[\]])+)[)\]]?$")
_SIZE_AT_END = re.compile(rf"\s({_SIZE.pattern})$")
_WORD = re.compile(r"[^\W_]+")

Words = tuple[str, ...]


class Title(NamedTuple):
    """A title taken apart. Words are in lower case, without accents or such fillers as "the".

    Attributes:
        words: what is left without the year, the series in brackets and any mention of an edition.
        plain_words: the same without colours and sizes, in alphabetical order. Empty if too little is left.
        series: the name of the series that the title gives or suggests: what stands before a number or a colon.
        is_marked: whether the title says outright that it is part of a series, as "#2" and "Volume 2" do.
        part, last_part: its number in the series, and the last number that a set holds.
        is_set: whether it sounds like several works in one.
        options: the sizes and colours at its end, which are the last of its `words`.
    """

    words: Words
    plain_words: Words
    year: int | None
    series: Words
    is_marked: bool
    part: float | None
    last_part: float | None
    is_set: bool
    options: Words

    @property
    def stem(self) -> Words:
        """The `words` before the `options`."""
        return self.words[: len(self.words) - len(self.options)]


def read_title(title: str) -> Title:
    """Take apart a title such as "Godfather: Part II, The (1974)" or "Dune Messiah (Dune, #2)"."""
    # A catalogue may have a million titles, so each slow pattern is tried only where it could match.
    year = _YEAR.search(title) if ")" in title else None
    text = _folded(title[: year.start()] if year else title)
    bracketed = None
    has_parts = _PUNCTUATION.search(text) is not None
    if has_parts:
        text = _TRAILING_ARTICLE.sub("", text)
        bracketed = _SERIES_IN_BRACKETS.search(text)
        text = _EDITION.sub("", _SERIES_IN_BRACKETS.sub("", text) if bracketed else text)
    text = text.strip()
    words = _words(text)
    has_digit = _DIGIT.search(text) is not None
    may_have_size = has_digit or not _SIZE_WORDS.isdisjoint(words)

    part = last_part = None
    if bracketed:
        series, is_marked = bracketed[1], True
        part = float(bracketed[2])
        last_part = float(bracketed[3]) if bracketed[3] else None
    elif (has_digit or not NUMBERS.keys().isdisjoint(words)) and (numbered := _NUMBERED.fullmatch(text)):
        series, is_marked = numbered["stem"].partition(":")[0], bool(numbered["marker"])
        number = numbered["marked"] or numbered["bare"]
        part = float(NUMBERS.get(number, number))
    else:
        series, is_marked = text.partition(":")[0] if ":" in text else "", False

    without_sizes = _words(_SIZE.sub(" ", text)) if may_have_size else words
    plain_words = tuple(sorted(word for word in without_sizes if word not in COLOURS))
    # One word is a name only if the rest is a size, or is set apart as an option: "Mug - Red", but not "Texas Red".
    if len(plain_words) == 1 and (
        plain_words != words[:1] or (plain_words != without_sizes and not _SEPARATOR.search(text))
    ):
        plain_words = ()
    is_set = last_part is not None or (part is None and _SET.search(text) is not None)
    may_have_options = may_have_size or (has_parts and not COLOURS.isdisjoint(words))
    options = words[len(_words(_without_options(text))) :] if may_have_options else ()
    return Title(
        words, plain_words, int(year[1]) if year else None, _words(series), is_marked, part, last_part, is_set, options
    )


def _without_options(text: str) -> str:
    """One known option vouches for those that a slash joins to it, as M does for the colour in "Fern / M"."""
    for _ in range(MAX_OPTIONS):
        last = _LAST_PART.search(text)
        if not (last and any(_OPTION.fullmatch(option.strip()) for option in last[1].split("/"))):
            last = _SIZE_AT_END.search(text)
        if last is None:
            break
        text = text[: last.start()].rstrip()
    return text


def _folded(text: str) -> str:
    if not text.isascii():  # only the accents of Latin letters: other scripts spell with their marks
        text = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))
    return text.casefold()


def _words(text: str) -> Words:
    if not text:
        return ()
    words = _WORD.findall(text.replace("'s", "").replace("\u2019s", ""))
    return tuple([word for word in words if word not in FILLERS or word == words[-1]])
