"""Features: each item's attributes and title as one sparse vector, so that inner products measure likeness."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.preprocessing import normalize

from coldstart_gym._util.arrays import Floats
from coldstart_gym.catalogue.attributes import Attributes, folded

# A word is rare more often than a label is, and says less: many unrelated titles share "night".
WORD_WEIGHT = 0.6
# A description is scaled down to weigh no more than about three rare labels, however long it is.
MAX_TEXT_NORM = 10.0
YEARS_PER_BIN = (5, 10, 20)  # nested bins, so that likeness fades with the years between two items
QUANTILE_BINS = 5
NUMBER_WEIGHT = 0.5
FEWEST_ITEMS = 2  # with a feature; one that a single item has links nothing
UNSPACED_SHARE = 0.2  # of a column's texts; from there on, its language counts as written without spaces

_WORD = re.compile(r"[^\W\d_]{2,}")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+")  # Thai, Japanese and Chinese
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


def make_features(attributes: Attributes, titles: Iterable[str] | None) -> Features | None:
    """The tf-idf of labels, words and binned numbers, beside any embeddings. None if no two items share anything."""
    blocks = [_tfidf(name, "label", labels, _folded_labels) for name, labels in attributes.labels.items()]
    if titles is not None:
        blocks.append(_words_of("title", list(titles)))
    blocks += [_words_of(name, texts) for name, texts in attributes.texts.items()]
    for name, numbers in attributes.numbers.items():
        if not _TALLY_NAME.search(folded(name)):
            blocks.append(_binned(name, numbers))

    # The attributes together weigh as much as each kind of embedding.
    embeddings = [_embedded(name, vectors) for name, vectors in attributes.vectors.items()]
    return _joined([_joined(blocks), *embeddings])


def _tfidf(name: str, kind: str, cells: Iterable[Any], terms_of: Callable[[Any], Sequence[str]]) -> Features | None:
    vectorizer = TfidfVectorizer(analyzer=terms_of, binary=True, norm=None, min_df=FEWEST_ITEMS, dtype=np.float32)
    try:
        matrix = csr_array(vectorizer.fit_transform(cells))
    except ValueError:  # no term is shared
        return None
    matrix.data -= 1  # scikit-learn adds 1 to the idf, but what every item has should count for nothing
    matrix.eliminate_zeros()
    terms = vectorizer.get_feature_names_out().tolist()
    return Features(matrix, [(name, term) for term in terms], [kind] * len(terms))


def _folded_labels(labels: Sequence[str]) -> list[str]:
    return [folded(label) for label in labels]


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(folded(text)) if word not in ENGLISH_STOP_WORDS]


def _words_and_character_pairs(text: str) -> list[str]:
    """Where words are written without spaces, each two neighbouring characters stand in for one."""
    text = folded(text)
    pairs = ["".join(pair) for run in _UNSPACED.findall(text) for pair in pairwise(run)]
    return [*_words(_UNSPACED.sub(" ", text)), *pairs]


def _is_unspaced(texts: Sequence[str]) -> bool:
    filled = [text for text in texts if text]
    return len(list(filter(_UNSPACED.search, filled))) > UNSPACED_SHARE * len(filled)


def _words_of(name: str, texts: Sequence[str]) -> Features | None:
    block = _tfidf(name, "word", texts, _words_and_character_pairs if _is_unspaced(texts) else _words)
    if block is not None:
        matrix = block.matrix
        matrix.data *= WORD_WEIGHT
        norms = np.sqrt(matrix.power(2).sum(axis=1))
        matrix.data *= np.repeat(MAX_TEXT_NORM / np.maximum(norms, MAX_TEXT_NORM), np.diff(matrix.indptr))
    return block


def _binned(name: str, numbers: Floats) -> Features | None:
    is_known = np.isfinite(numbers)
    if not is_known.any():
        return None
    known = numbers[is_known]
    edges = np.quantile(known, np.linspace(0, 1, QUANTILE_BINS + 1))
    is_year = _YEAR_NAME.search(folded(name)) is not None and 1000 < np.median(known) < 3000

    def bins_of(number: float) -> list[str]:
        if not np.isfinite(number):
            return []
        if is_year:
            return [f"{width} years from {number // width * width:g}" for width in YEARS_PER_BIN]
        return [f"up to {edges[max(int(edges.searchsorted(number)), 1)]:g}"]

    block = _tfidf(name, "number", numbers.tolist(), bins_of)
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
    matrix = csr_array(normalize(hstack([block.matrix for block in present], format="csr")), dtype=np.float32)
    names = [name for block in present for name in block.names]
    return Features(matrix, names, [kind for block in present for kind in block.kinds])
