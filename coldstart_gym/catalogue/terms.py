"""Which labels and words each item has."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym.catalogue.attributes import Cell, Labels, folded, numbered

UNSPACED_SHARE = 0.2  # of a column's texts; from there on, its language counts as written without spaces

_WORD = re.compile(r"[^\W\d_]{2,}")
_ASCII_WORD = re.compile(r"[a-z]{2,}")  # the same on folded ASCII text, and faster
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+")  # Thai, Japanese and Chinese


class Terms(NamedTuple):
    """The N terms of one column about I items.

    Attributes:
        matrix: [I, N] ones where an item has a term.
        names: [N]
    """

    matrix: csr_array
    names: list[str]

    def select(self, columns: list[int]) -> "Terms":
        """Some of the terms, in the given order."""
        matrix = self.matrix[:, np.array(columns, np.int32)]
        matrix.sort_indices()
        return Terms(matrix, [self.names[column] for column in columns])


def terms_of(cells: Iterable[Cell], split: Callable[[Cell], Iterable[str]]) -> Terms:
    """The terms that `split` finds in each of the `cells`. It is called once for equal cells."""
    distinct, rows = numbered(cells)
    column_of: dict[str, int] = defaultdict(count().__next__)
    columns = array("i")
    starts = array("i", [0])
    for cell in distinct:
        columns.extend(set(map(column_of.__getitem__, split(cell))))
        starts.append(len(columns))
    entries = np.ones(len(columns), np.float32), np.asarray(columns), np.asarray(starts)
    matrix = csr_array(entries, shape=(len(distinct), len(column_of)))
    return Terms(matrix if len(distinct) == len(rows) else matrix[rows], list(column_of))


def label_terms(labels: Labels) -> Terms:
    """Labels that differ only in their letter case are one term."""
    return terms_of(map(tuple, labels), lambda cell: map(folded, cell))


def word_terms(texts: Sequence[str]) -> Terms:
    """The words of the `texts`, in lower case."""
    return terms_of(texts, _words_and_character_pairs if _is_unspaced(texts) else _words)


def _words(text: str) -> list[str]:
    return _ASCII_WORD.findall(text.lower()) if text.isascii() else _WORD.findall(folded(text))


def _words_and_character_pairs(text: str) -> list[str]:
    """Where words are written without spaces, each two neighbouring characters stand in for one."""
    text = folded(text)
    pairs = ["".join(pair) for run in _UNSPACED.findall(text) for pair in pairwise(run)]
    return [*_words(_UNSPACED.sub(" ", text)), *pairs]


def _is_unspaced(texts: Sequence[str]) -> bool:
    filled = [text for text in texts if text]
    unspaced = [text for text in filled if not text.isascii() and _UNSPACED.search(text)]
    return len(unspaced) > UNSPACED_SHARE * len(filled)
