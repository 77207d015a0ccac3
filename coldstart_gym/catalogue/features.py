"""Features: each item's attributes and title as one sparse vector, so that inner products measure likeness."""

import hashlib
import math
import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms

from coldstart_gym._util.arrays import Flags, Floats, Ints, Keys
from coldstart_gym.catalogue.attributes import Attributes, folded
from coldstart_gym.catalogue.terms import Terms, label_terms, terms_of, word_terms

# A word is rare more often than a label is, and says less: many unrelated titles share "night".
WORD_WEIGHT = 0.6
# A description is scaled down to weigh no more than about three rare labels, however long it is.
MAX_TEXT_NORM = 10.0
YEARS_PER_BIN = (5, 10, 20)  # nested bins, so that likeness fades with the years between two items
QUANTILE_BINS = 5
NUMBER_WEIGHT = 0.5
FEWEST_ITEMS = 2  # with a feature; one that a single item has links nothing

_YEAR_NAME = re.compile(r"year|date|release|publi")
# These follow an item's success or the state of the warehouse, and not what it is. A new item has none yet.
_TALLY_NAME = re.compile(
    r"(?<!page.)(?<!word.)(?<!dis)count(?!r)|rating|review|vote|view|click|plays|listeners|likes|sales|sold|orders"
    r"|revenue|stock|inventory|quantity|popular|rank|score|stars|^column \d"
)


class Features(NamedTuple):
    """D features of I items.

    Attributes:
        matrix: [I, D] with rows of unit length, or of zeros where nothing is known.
        names: [D] each feature's attribute and value, such as ("genres", "comedy").
        kinds: [D] "label", "word", "number" or "vector". Only the last can be negative.
    """

    matrix: csr_array
    names: list[tuple[str, str]]
    kinds: list[str]

    def are(self, kind: str) -> Flags:
        """[D] whether each feature is of this kind."""
        return np.array([own == kind for own in self.kinds], np.bool_)

    def of(self, attribute: str) -> Flags:
        """[D] whether each feature is of this attribute."""
        return np.array([own == attribute for own, _ in self.names], np.bool_)


def keys_of(names: Iterable[tuple[str, str]]) -> Keys:
    """A hash of each feature's name, by which a model finds the feature again without keeping its text."""
    digests = (hashlib.blake2b(repr(name).encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u8")


def keys_of_terms(attributes: Attributes, titles: Iterable[str] | None) -> tuple[Ints, Keys]:
    """For every label and word of every item, whether or not another has it: the item's position, and its key."""
    columns = [(name, label_terms(labels)) for name, labels in attributes.labels.items()]
    columns += [(name, word_terms(texts)) for name, texts in attributes.texts.items()]
    columns.append(("title", word_terms([] if titles is None else list(titles))))
    entries = [(terms.matrix.tocoo(), keys_of((name, term) for term in terms.names)) for name, terms in columns]
    items = np.concatenate([matrix.row for matrix, _ in entries]).astype(np.int64)
    return items, np.concatenate([keys[matrix.col] for matrix, keys in entries])


def make_features(attributes: Attributes, titles: Iterable[str] | None) -> Features | None:
    """The tf-idf of labels, words and binned numbers, beside any embeddings. None if no two items share anything."""
    blocks = [_tfidf(name, "label", label_terms(labels)) for name, labels in attributes.labels.items()]
    if titles is not None:
        blocks.append(_words_of("title", list(titles)))
    blocks += [_words_of(name, texts) for name, texts in attributes.texts.items()]
    for name, numbers in attributes.numbers.items():
        if not _TALLY_NAME.search(folded(name)):
            blocks.append(_binned(name, numbers))

    # The attributes together weigh as much as each kind of embedding.
    embeddings = [_embedded(name, vectors) for name, vectors in attributes.vectors.items()]
    return _joined([_joined(blocks), *embeddings])


def _tfidf(name: str, kind: str, terms: Terms, ignored: Collection[str] = ()) -> Features | None:
    """The terms that several items share, in alphabetical order. What every item has counts for nothing."""
    counts = terms.matrix.count_nonzero(axis=0)
    shared = [
        column for column in np.flatnonzero(counts >= FEWEST_ITEMS).tolist() if terms.names[column] not in ignored
    ]
    if not shared:
        return None
    shared.sort(key=terms.names.__getitem__)
    matrix, names = terms.select(shared)
    matrix.data = np.log((matrix.shape[0] + 1) / (counts[shared] + 1)).astype(np.float32)[matrix.indices]
    matrix.eliminate_zeros()
    return Features(matrix, [(name, term) for term in names], [kind] * len(names))


def _words_of(name: str, texts: Sequence[str]) -> Features | None:
    block = _tfidf(name, "word", word_terms(texts), ENGLISH_STOP_WORDS)
    if block is not None:
        matrix = block.matrix
        matrix.data *= WORD_WEIGHT
        norms = row_norms(matrix)
        matrix.data *= np.repeat(MAX_TEXT_NORM / np.maximum(norms, MAX_TEXT_NORM), np.diff(matrix.indptr))
    return block


def _binned(name: str, numbers: Floats) -> Features | None:
    is_known = np.isfinite(numbers)
    if not is_known.any():
        return None
    known = numbers[is_known]
    edges = np.quantile(known, np.linspace(0, 1, QUANTILE_BINS + 1)).tolist()
    is_year = _YEAR_NAME.search(folded(name)) is not None and 1000 < np.median(known) < 3000

    def bins_of(number: float) -> list[str]:
        if number == math.inf:
            return []
        if is_year:
            return [f"{width} years from {number // width * width:g}" for width in YEARS_PER_BIN]
        return [f"up to {edges[max(bisect_left(edges, number), 1)]:g}"]

    block = _tfidf(name, "number", terms_of(np.where(is_known, numbers, math.inf).tolist(), bins_of))
    if block is not None:
        block.matrix.data *= NUMBER_WEIGHT
    return block


def _embedded(name: str, vectors: NDArray[np.floating[Any]]) -> Features | None:
    is_known = np.isfinite(vectors).all(axis=1)
    if not is_known.any():
        return None
    # Without their mean, which in text embeddings makes every two items look alike.
    directions = normalize(vectors[is_known])
    centred = np.zeros(vectors.shape, np.float32)
    centred[is_known] = directions - directions.mean(axis=0)
    names = [(name, str(dimension)) for dimension in range(vectors.shape[1])]
    return Features(csr_array(normalize(centred)), names, ["vector"] * len(names))


def _joined(blocks: Iterable[Features | None]) -> Features | None:
    """The blocks side by side, with rows of unit length."""
    present = [block for block in blocks if block is not None and block.matrix.nnz]
    if not present:
        return None
    matrix = present[0].matrix if len(present) == 1 else hstack([block.matrix for block in present], format="csr")
    matrix = csr_array(normalize(matrix, copy=False), dtype=np.float32)
    names = [name for block in present for name in block.names]
    return Features(matrix, names, [kind for block in present for kind in block.kinds])
