"""The terms that topics are named with: the labels that strangers may see, and the phrases of the titles."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from coldstart_gym._util.arrays import Flags, Floats
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import folded
from coldstart_gym.data.items.public_columns import is_public
from coldstart_gym.fitting.topics.labels import telling_labels
from coldstart_gym.lists.relations import MAKER_COLUMN
from coldstart_gym.lists.titles import COLOURS
from coldstart_gym.topics.definitions import label_name, plain_label

LEAST_ITEMS = 3  # that have a term
PHRASE_MERITS = (1.0, 2.0, 2.3, 2.4)  # by words: "cake cases" is better than "cases", though it covers less
MAX_PHRASE_WORDS = len(PHRASE_MERITS)
LABEL_MERIT = 2.5
# Goods are named by their last words. A phrase that never ends a title, such as "hanging", has this merit.
MODIFIER_MERIT = 0.5
# Titles describe their items, as those of goods do and those of films do not, if they have so many common phrases.
DESCRIPTIVE_PHRASES = 1.5
COMMON_PHRASE_ITEMS = 0.003  # of the catalogue

_WORD = re.compile(r"[^\W\d_][\w'\u2019-]*")
_CLAUSE_END = re.compile(r"[(),:;./#&+\d]")
_FILLERS = {
    *("set", "pack", "piece", "small", "large", "mini", "assorted", "design", "colour", "color"),
    *("vol", "volume", "part", "iii"),
}


class Terms(NamedTuple):
    """N terms of C items.

    Attributes:
        matrix: [C, N] ones where an item has a term.
        texts: [N] as a name shows each.
        merits: [N] how well each serves as a name, whatever the topic.
        is_kind: [N] whether it says what an item is, as a genre does and an author does not.
        has_descriptive_titles: whether the titles say what the items are.
    """

    matrix: csr_array
    texts: list[str]
    merits: Floats
    is_kind: Flags
    has_descriptive_titles: bool


def terms_of(catalogue: Catalogue) -> Terms:
    """The terms of a catalogue. The spellings of one term share a column."""
    labels_of_items: list[list[str]] = [[] for _ in range(len(catalogue))]
    makers = set()
    for attribute in filter(is_public, catalogue.attributes.labels):
        index = catalogue.filters.label_index(attribute)
        for label in telling_labels(catalogue, attribute):
            text = label_name(attribute, label)
            text = text.lower() if label.islower() else text
            for position in index.positions(label).tolist():
                labels_of_items[position].append(text)
            if MAKER_COLUMN.search(folded(attribute)):
                makers.add(text)
    with_labels, labels = _indexed(labels_of_items)

    titles = [""] * len(catalogue) if catalogue.titles is None else list(catalogue.titles)
    found = [list(_phrases(title)) if title else [] for title in titles]
    with_phrases, phrases = _indexed([[phrase for phrase, _ in own] for own in found])
    endings = Counter(plain_label(phrase) for own in found for phrase, is_last in own if is_last)
    sizes = with_phrases.sum(axis=0)
    ending_shares = np.array([endings[plain_label(phrase)] for phrase in phrases]) / sizes
    phrase_merits = np.array([PHRASE_MERITS[phrase.count(" ")] for phrase in phrases])
    phrase_merits *= MODIFIER_MERIT + (1 - MODIFIER_MERIT) * ending_shares.clip(max=1)
    common_sizes = sizes[sizes >= COMMON_PHRASE_ITEMS * len(catalogue)]
    return Terms(
        matrix=hstack([with_labels, with_phrases], format="csr"),
        texts=labels + phrases,
        merits=np.concatenate([np.full(len(labels), LABEL_MERIT), phrase_merits]),
        is_kind=np.array([label not in makers for label in labels] + [False] * len(phrases), np.bool_),
        has_descriptive_titles=bool(common_sizes.sum() >= DESCRIPTIVE_PHRASES * len(catalogue)),
    )


def _indexed(terms_of_items: list[list[str]]) -> tuple[csr_array, list[str]]:
    """[C, N] which items have each term that enough of them share, and each term's commonest spelling."""
    spellings = Counter(term for terms in terms_of_items for term in terms)
    no_terms = csr_array(np.zeros((len(terms_of_items), 0), np.float32))
    if not spellings:
        return no_terms, []
    plain = {term: plain_label(term) for term in spellings}
    commonest = {plain[term]: term for term, _ in reversed(spellings.most_common())}
    vectorizer = CountVectorizer(
        analyzer=lambda terms: [plain[term] for term in terms],
        binary=True,
        min_df=LEAST_ITEMS,
        dtype=np.float32,
    )
    try:
        matrix = csr_array(vectorizer.fit_transform(terms_of_items))
    except ValueError:  # no term is shared
        return no_terms, []
    return matrix, [commonest[key] for key in vectorizer.get_feature_names_out()]


def _phrases(title: str) -> Iterator[tuple[str, bool]]:
    """The runs of words that could stand alone, as "Lord of" could not, and whether each ends a clause."""
    for clause in _CLAUSE_END.split(title.lower() if title.isupper() else title):
        words = _WORD.findall(clause)
        ends = [place for place, word in enumerate(words) if _is_meaningful(word.lower())]
        for number, first in enumerate(ends):
            for last in ends[number : number + MAX_PHRASE_WORDS]:
                if last < first + MAX_PHRASE_WORDS:
                    yield " ".join(words[first : last + 1]), last == ends[-1]


def _is_meaningful(word: str) -> bool:
    return len(word) > 2 and word not in ENGLISH_STOP_WORDS and word not in COLOURS and word not in _FILLERS
