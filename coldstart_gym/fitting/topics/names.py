"""Names for learned topics, from the terms that set each apart, or else from its examples.

| a topic whose likes | is called |
|---|---|
| mostly have a few terms that are rare elsewhere | "Jumbo bag and lunch bag" |
| partly have such terms, where titles would not be recognised | "Cake cases, tea set, jam and more" |
| mostly have a label that is common elsewhere too | "Comedy like Clerks and Swingers" |
| have none of those | "More like Dune and Foundation" |
"""

import re
from collections.abc import Iterable, Iterator
from itertools import combinations, count, takewhile

import numpy as np

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import folded
from coldstart_gym.fitting.topics.terms import LEAST_ITEMS, terms_of
from coldstart_gym.topics.definitions import MAX_NAME_LENGTH, plain_label, sentence_case
from coldstart_gym.topics.titles import short_title

MAX_TERMS = 3
# A term's coverage is the share of a topic's likes that have it, and its lift that over its share of all likes.
LEAST_TERM_LIFT = 3.0
LEAST_TERM_PRECISION = 0.25  # the share of a term's likes that lie in the topic
MAIN_COVERAGE = 0.5  # from which some terms name a topic by themselves
MAIN_TERM_COVERAGE = 0.12  # that each of those must add
MINOR_TERM_COVERAGE = 0.015  # and each before "and more"
LEAST_KIND_COVERAGE = 0.6
LEAST_KIND_LIFT = 1.5
LEAST_NAMED_SHARE = 0.4  # of the likes of a topic's best-known example, for another to stand in its name


class Namer:
    """Gives each topic a name that no other has.

    Args:
        core, weights: [C] the sorted positions of the best-known items, and how much each counts.
        taken: the names of the other topics.
    """

    def __init__(self, catalogue: Catalogue, core: Ints, weights: Floats32, taken: Iterable[str]) -> None:
        self._catalogue = catalogue
        self._core = core
        self._weights = weights * catalogue.published[core]
        self._terms = terms_of(catalogue.select(core))
        self._term_weights = self._weights @ self._terms.matrix + 1e-12
        self._taken = set(map(_words_of, taken))
        self._named_items: set[int] = set()

    def name(self, members: Ints, examples: Ints) -> str | None:
        """For the topic of the items at the positions `members`. None if it alone would have to be named by ids."""
        name, named = next(pair for pair in self._names(members, examples) if _words_of(pair[0]) not in self._taken)
        if named and self._catalogue.titles is None and self._terms.texts:
            return None
        self._taken.add(_words_of(name))
        self._named_items.update(named)
        return sentence_case(name)[:MAX_NAME_LENGTH]

    def _names(self, members: Ints, examples: Ints) -> Iterator[tuple[str, tuple[int, ...]]]:
        """Possible names, the best first, each with the items that it mentions. They never run out."""
        rows = np.flatnonzero(np.isin(self._core, members, kind="table"))
        terms, coverage = self._covering_terms(rows, MAIN_TERM_COVERAGE, LEAST_TERM_PRECISION)
        if coverage >= MAIN_COVERAGE:
            yield _listed(terms), ()
        if self._catalogue.titles is None or self._terms.has_descriptive_titles:
            # Without titles an item has many tags, and those that the first one leaves uncovered are beside the point.
            overlapping = self._catalogue.titles is None
            terms, _ = self._covering_terms(rows, MINOR_TERM_COVERAGE, 0, MAX_TERMS + 1, overlapping=overlapping)
            for chosen in combinations(terms, min(MAX_TERMS, len(terms))) if len(terms) > 1 else ():
                yield (_listed(list(chosen)) if overlapping else _listed([*chosen, "more"])), ()

        # A narrow topic is named after other items than the broad one that holds it, unless those are obscure.
        weights = {item: self._weights[self._core == item].sum() for item in examples.tolist()}
        least = LEAST_NAMED_SHARE * max(weights.values())
        ranked = sorted(
            weights, key=lambda item: (weights[item] < least, item in self._named_items, self._has_and(item))
        )
        pairs = list(combinations(ranked, min(2, len(ranked))))
        for pair in pairs:
            yield self._like(rows, pair), pair
        for number in count(2):
            yield f"{self._like(rows, pairs[0])} ({number})", pairs[0]

    def _title(self, item: int) -> str:
        """Of the item's product: "Gravel Jersey" for "Gravel Jersey - 41", if it comes in other sizes too."""
        catalogue = self._catalogue
        has_variants = catalogue.attributes.products is not None
        variants = np.flatnonzero(catalogue.products == catalogue.products[item]).tolist() if has_variants else [item]
        words = zip(*(catalogue.label(variant).split() for variant in variants), strict=False)
        shared = " ".join(column[0] for column in takewhile(lambda column: len(set(column)) == 1, words))
        is_named = len(variants) > 1 and catalogue.titles is not None
        return short_title((is_named and shared.rstrip(" -/,(")) or catalogue.label(item))

    def _has_and(self, item: int) -> bool:
        """Such a title is hard to read in "More like Jane Eyre and Romeo and Juliet"."""
        return " and " in self._title(item)

    def _covering_terms(
        self,
        rows: Ints,
        least_coverage: float,
        least_precision: float,
        most: int = MAX_TERMS,
        *,
        overlapping: bool = False,
    ) -> tuple[list[str], float]:
        """Some terms that set the core items in `rows` apart, and the share of their likes that those cover.

        Unless they may be `overlapping`, each term is judged on the likes that those before it leave uncovered.
        """
        if not self._terms.texts:
            return [], 0
        matrix = self._terms.matrix[rows]
        weights = self._weights[rows]
        total = weights.sum() + 1e-12
        precision = weights @ matrix / self._term_weights
        is_fit = precision >= max(least_precision, LEAST_TERM_LIFT * total / self._weights.sum())
        is_fit &= matrix.sum(axis=0) >= LEAST_ITEMS
        texts: list[str] = []
        uncovered = weights
        while len(texts) < most:
            coverage = (weights if overlapping else uncovered) @ matrix / total
            fitting = np.flatnonzero(is_fit & (coverage >= least_coverage))
            scores = (coverage * np.sqrt(precision) * self._terms.merits)[fitting]
            ranked = fitting[np.argsort(-scores, kind="stable")].tolist()
            best = next((term for term in ranked if not _repeats(self._terms.texts[term], texts)), None)
            if best is None:
                break
            texts.append(self._terms.texts[best])
            uncovered = uncovered * (matrix[:, [best]].toarray()[:, 0] == 0)
        return texts, (1 - uncovered.sum() / total) if texts else 0

    def _like(self, rows: Ints, examples: tuple[int, ...]) -> str:
        """A name after some examples. It begins with a label if they have it, and so do most of the topic's likes."""
        titles = _listed([self._title(item) for item in examples])
        if not self._terms.is_kind.any():
            return f"More like {titles}"
        matrix = self._terms.matrix
        coverage = self._weights[rows] @ matrix[rows] / (self._weights[rows].sum() + 1e-12)
        lifts = coverage * self._weights.sum() / self._term_weights
        is_fit = self._terms.is_kind & (coverage >= LEAST_KIND_COVERAGE) & (lifts >= LEAST_KIND_LIFT)
        is_fit &= matrix[np.flatnonzero(np.isin(self._core, examples))].sum(axis=0) == len(examples)
        kind = self._terms.texts[np.argmax(is_fit * coverage * np.log1p(lifts))] if is_fit.any() else "More"
        return f"{sentence_case(kind)} like {titles}"


def _repeats(text: str, earlier: list[str]) -> bool:
    """Whether a term is part of an earlier one, or the other way round, as "bag" is of "jumbo bag"."""
    return any(plain_label(text) in plain_label(other) or plain_label(other) in plain_label(text) for other in earlier)


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _words_of(name: str) -> frozenset[str]:
    """What makes a name distinct. "Cake and tea" is no other name than "Tea and cake"."""
    return frozenset(re.findall(r"\w+", folded(name)))
