"""One way to write what people type in many ways: letter case, accents, punctuation, kana and numbers."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from operator import add

from coldstart_gym._util.text import printable

Words = list[str]

CACHED_TEXTS = 64  # an index reads a title several times in a row. A larger cache is slower.

ARTICLES = {"the", "a", "an"}
# People add and drop these freely, and the next ones before a number: "godfather 2" means "The Godfather: Part II".
OPTIONAL_WORDS = ARTICLES | {"and", "n", "aka"}
_PART_WORDS = {"part", "pt", "episode", "vol", "volume", "book", "chapter", "season", "no"}

_SPELT = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_SPELT_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth"
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx"
_NUMBERS = {
    **{word: number for number, word in enumerate(["zero", *_SPELT.split(), "eighteen", "nineteen"])},
    **{word: 10 * number for number, word in enumerate(_SPELT_TENS.split(), 2)},
    **{word: number for words in (_ORDINALS, _ROMAN) for number, word in enumerate(words.split(), 1)},
}
_MULTIPLIERS = {"hundred": 100, "thousand": 1000}
_RESPELT_WORDS = {*OPTIONAL_WORDS, *_NUMBERS, *_MULTIPLIERS}
_ORDINAL_IN_DIGITS = re.compile(r"(?<=\d)(?:st|nd|rd|th)$")

# Letters that Unicode does not decompose, signs that stand for a word, and apostrophes, which people leave out.
_REPLACEMENTS = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "\u0131": "i", "&": " and "}
_REPLACEMENTS |= dict.fromkeys("'`\u2019\u02bc", "")
# The accents of Latin, Greek and Cyrillic, and the vowel marks of Hebrew and Arabic. Other scripts spell with marks.
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f]")
_KATAKANA = range(0x30A1, 0x30F7)
_KATAKANA_TO_HIRAGANA = -0x60
# Thai, Lao, Burmese, Khmer, Japanese and Chinese are written without spaces.
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff]+)")
_NUMBERS_IN_A_ROW = re.compile(r"\d \d")
_NEEDLESS_SPACE = re.compile(r"(?<!\d) | (?!\d)")
_THOUSANDS_MARK = re.compile(r"(?<=\d),(?=\d{3}\b)")
_SPACE_BETWEEN_INITIALS = re.compile(r"(?<=\b[a-z]) +(?=[a-z]\b)")


@lru_cache(CACHED_TEXTS)
def words_of(text: str) -> Words:
    """The words in lower case, without accents or punctuation. Initials are one word: "J. K." gives "jk"."""
    plain = _THOUSANDS_MARK.sub("", text) if "," in text else text
    if plain.isascii():
        plain = plain.translate(_PLAIN_ASCII)
    else:
        plain = _UNSPACED.sub(r" \1 ", "".join(map(_plain, unicodedata.normalize("NFKC", plain))))
    words = plain.split()
    if 1 in map(len, words):
        words = _SPACE_BETWEEN_INITIALS.sub("", plain).split()
    return words or printable(text).split()  # "!!!" is a band


def essence(words: Words) -> Words:
    """Without the optional words, and with numbers in digits. It is what most ways to type a name have in common."""
    if _RESPELT_WORDS.isdisjoint(words) and "".join(words).isalpha():
        return words
    kept = _with_digits([word for word in words[:-1] if word not in OPTIONAL_WORDS] + words[-1:])
    return [word for word, after in pairwise([*kept, ""]) if not (word in _PART_WORDS and after.isdigit())]


def joined(words: Sequence[str]) -> str:
    """As one word, so that it does not matter where people put spaces. Only numbers stay apart: 1.5 is not 15."""
    letters = "".join(words)
    if letters.isalpha() or not _NUMBERS_IN_A_ROW.search(spaced := " ".join(words)):
        return letters
    return _NEEDLESS_SPACE.sub("", spaced)


def joined_pairs(words: Words) -> Iterable[str]:
    """Each two neighbours, `joined`."""
    return map(add, words, words[1:]) if "".join(words).isalpha() else map(joined, pairwise(words))


def terms_of(words: Words) -> Words:
    """What an index holds. Text without spaces is cut into overlapping pairs of letters, to find any word inside it."""
    terms: Words = []
    for word in words:
        terms += map("".join, pairwise(word)) if len(word) > 2 and is_unspaced(word) else [word]
    return terms


def is_unspaced(word: str) -> bool:
    """Whether a word is in a script that has no spaces, and so may be many words."""
    return not word.isascii() and _UNSPACED.match(word) is not None


@cache
def _plain(character: str) -> str:
    if ord(character) in _KATAKANA:
        return chr(ord(character) + _KATAKANA_TO_HIRAGANA)
    if is_unspaced(character) and character.isalpha():
        return character
    letters = _ACCENT.sub("", unicodedata.normalize("NFD", character.casefold()))
    return "".join(
        _REPLACEMENTS.get(letter, letter if unicodedata.category(letter)[0] in "LMN" else " ") for letter in letters
    )


_PLAIN_ASCII = [_plain(chr(code)) for code in range(128)]


def _with_digits(words: Words) -> Words:
    """Numbers in words, Roman numerals and ordinals become digits. "twenty one" gives "21"."""
    written: Words = []
    number = 0  # that the words just before spell
    for word in words:
        if word in _MULTIPLIERS:
            continues = 0 < number < _MULTIPLIERS[word]
            number = _MULTIPLIERS[word] * (number if continues else 1)
        elif word in _NUMBERS:
            continues = number >= 20 and number % (10 if _NUMBERS[word] < 10 else 100) == 0
            number = _NUMBERS[word] + (number if continues else 0)
        else:
            number = 0
            written.append(word if word.isalpha() else _ORDINAL_IN_DIGITS.sub("", word))
            continue
        if continues:
            written.pop()
        written.append(str(number))
    return written
