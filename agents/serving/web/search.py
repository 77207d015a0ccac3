"""Finding items by a few typed words, forgiving of case, accents, punctuation and typing errors."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from coldstart_gym._util.arrays import Floats, Floats32, Ints

# How well a typed word matches a word of a title.
WHOLE_WORD = 1.0
PREFIX = 0.85
MISTYPED = 0.6
CAPTION_WEIGHT = 0.6  # of a match in the genres or the author, against one in the title

# What decides between items that match equally well.
POPULARITY_BONUS = 0.25
WHOLE_TITLE_BONUS = 0.15

ONE_ERROR_FROM = 4  # letters; a shorter word is one error away from too many others
TWO_ERRORS_FROM = 8
MAX_WORDS = 12  # of a query
LEAST_MATCH = 0.4  # the mean over the query's words, so that one wrong word among several does no harm

_ARTICLES = {"the", "a", "an"}
_MISTYPED_ARTICLES = {"teh": "the", "hte": "the"}  # too short for the rule about typing errors
_YEAR = re.compile(r"\(\d{4}\)\s*$")
# Chinese and Japanese are written without spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
# Letters that Unicode does not decompose, and apostrophes, which people leave out.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "\u0131": "i", "'": "", "\u2019": ""}
)


def words_of(text: str) -> list[str]:
    """The words of `text` in lower case, without accents."""
    if not text.isascii():
        text = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return _WORD.findall(text.casefold().translate(_PLAIN))


class WordIndex:
    """Which of I items have each word. The words are sorted, so those that share a prefix lie together."""

    def __init__(self, words_by_item: Iterable[Iterable[str]]) -> None:
        items_by_word = defaultdict(list)
        for item, words in enumerate(words_by_item):
            for word in set(words):
                items_by_word[word].append(item)
        self._words = sorted(items_by_word)
        lists = [items_by_word[word] for word in self._words]
        self._starts = np.cumsum([0, *map(len, lists)])
        self._items = np.fromiter(chain.from_iterable(lists), np.int32)

    def mark_prefix(self, quality: Floats32, typed: str, weight: float = 1.0) -> None:
        """Raise the `quality` [I] of the items that have a word which begins with `typed`."""
        first = bisect_left(self._words, typed)
        end = bisect_left(self._words, typed + "\U0010ffff")
        self._raise(quality, first, end, weight * PREFIX)
        if first < end and self._words[first] == typed:
            self._raise(quality, first, first + 1, weight * WHOLE_WORD)

    def mark_mistyped(self, quality: Floats32, typed: str, weight: float = 1.0) -> None:
        """Likewise for the words that are a typing error or two away. A number is never taken for another."""
        if len(typed) < ONE_ERROR_FROM or typed.isdigit():
            return
        allowed = 2 if len(typed) >= TWO_ERRORS_FROM else 1
        matches = process.extract(typed, self._words, scorer=OSA.distance, score_cutoff=allowed, limit=None)
        for _, errors, index in matches:
            self._raise(quality, index, index + 1, weight * MISTYPED ** ((1 + errors) / 2))

    def _raise(self, quality: Floats32, first: int, end: int, level: float) -> None:
        items = self._items[self._starts[first] : self._starts[end]]
        quality[items] = np.maximum(quality[items], level)


class TitleSearch:
    """A search over I items.

    Args:
        titles, captions: [I] the texts to match.
        popularity: [I] any numbers that are higher for better-known items.
    """

    def __init__(self, titles: Sequence[str], captions: Sequence[str], popularity: Floats) -> None:
        # The year behind a title counts as a caption. Otherwise "2012" would find that year's hits, and not the film.
        title_words = [words_of(_YEAR.sub("", title)) for title in titles]
        years = ["".join(_YEAR.findall(title)) for title in titles]
        self._titles = WordIndex(title_words)
        self._joined = WordIndex(map("".join, pairwise(words)) for words in title_words)  # "spiderman"
        self._captions = WordIndex(words_of(caption + year) for caption, year in zip(captions, years, strict=True))
        self._lengths = np.array([_main_word_count(words) for words in title_words])
        # By rank, on a logarithmic scale: 1 for the best-known item and 0 for the least known.
        ranks = np.argsort(np.argsort(-popularity, kind="stable")) + 1
        self._fame = 1 - np.log(ranks) / np.log(len(ranks) + 1)

    def find(self, query: str, count: int) -> Ints:
        """The positions of up to `count` items, best first."""
        words = words_of(query)[:MAX_WORDS]
        if not words:
            return np.zeros(0, np.int64)
        words[:-1] = [_MISTYPED_ARTICLES.get(word, word) for word in words[:-1]]  # the last may be unfinished
        weights = [0.2 if word in _ARTICLES else 1.0 for word in words]
        match = np.average([self._quality(word) for word in words], axis=0, weights=weights)
        if len(words) > 1:
            self._titles.mark_prefix(match, "".join(words))  # "bat man"
        items = np.flatnonzero(match >= max(LEAST_MATCH, MISTYPED * match.max()))
        scores = match[items] + POPULARITY_BONUS * self._fame[items]
        scores[self._lengths[items] == _main_word_count(words)] += WHOLE_TITLE_BONUS
        return items[np.argsort(-scores, kind="stable")[:count]]

    def _quality(self, typed: str) -> Floats32:
        """[I] how well each item's best word matches."""
        quality = np.zeros(len(self._fame), np.float32)
        self._titles.mark_prefix(quality, typed)
        self._titles.mark_mistyped(quality, typed)
        self._joined.mark_prefix(quality, typed)
        self._captions.mark_prefix(quality, typed, CAPTION_WEIGHT)
        if not quality.any():
            self._joined.mark_mistyped(quality, typed)
            self._captions.mark_mistyped(quality, typed)
        return quality


def _main_word_count(words: list[str]) -> int:
    return len([word for word in words if word not in _ARTICLES])
