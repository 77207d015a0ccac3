"""Label topics: the item file's genres, categories, brands and tags. They need no ratings."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import PATH_SEPARATOR, folded
from coldstart_gym.topics import Definition
from coldstart_gym.topics.definitions import labelled_items, plain_label

LEAST_ITEMS = 5
MOST_SHARE = 0.5  # of all likes: a label that most items have tells no users apart
SAME_TOPIC_OVERLAP = 0.9  # the share of their items that two labels have in common if they are one topic

# Columns and labels that describe the listing, and not what anybody likes about the item.
_CLERICAL_COLUMN = re.compile(
    r"\blang|locale|currency|status|condition|availab|stock|\bsizes?\b|\bunit|\btax|shipping|isbn|\bsku|price|\burl"
)
_BLANK_LABEL = re.compile(
    r"unknown|other|misc(ellaneou)?|none|no|n|false|n/a|na|null|default|general|variou|uncategori[sz]ed|unbranded"
    r"|\(?no(genres?|tags?|brand|category)?(listed)?\)?|.*import(ed)?"
)


class Draft(NamedTuple):
    """A topic before it has been measured, with the positions of its items."""

    definition: Definition
    members: Ints


def telling_labels(catalogue: Catalogue, attribute: str) -> list[str]:
    """The labels of an attribute that a person could be a fan of, commonest first.

    Nobody is a fan of "Uncategorized", of the language "en-US", or of the translator who is listed after an author.
    """
    if _CLERICAL_COLUMN.search(folded(attribute).replace("_", " ")):
        return []
    counts = catalogue.filters.label_index(attribute).counts
    labels = [label for label in counts if not _BLANK_LABEL.fullmatch(plain_label(label.rpartition(PATH_SEPARATOR)[2]))]
    if "author" not in folded(attribute):
        return labels
    leads = Counter(folded(cell[0]) for cell in catalogue.attributes.labels[attribute] if cell)
    return [label for label in labels if 2 * leads[folded(label)] >= counts[label]]


def label_topics(catalogue: Catalogue, weights: Floats, count: int) -> list[Draft]:
    """The `count` labels whose items have the greatest `weights` [I], such as their likes. The broadest come first."""
    drafts = [draft for attribute in catalogue.attributes.labels for draft in _drafts_of(catalogue, attribute)]
    shares = np.array([weights[draft.members].sum() for draft in drafts]) / weights.sum()
    kept: list[Draft] = []
    for number in np.argsort(-shares, kind="stable").tolist():
        if len(kept) == count:
            break
        is_new = not any(_is_same(drafts[number].members, draft.members) for draft in kept)
        if 0 < shares[number] <= MOST_SHARE and is_new:
            kept.append(drafts[number])
    return _with_distinct_names(kept)


def _drafts_of(catalogue: Catalogue, attribute: str) -> list[Draft]:
    counts = catalogue.filters.label_index(attribute).counts
    spellings = defaultdict(list)
    for label in telling_labels(catalogue, attribute):
        spellings[plain_label(label)].append(label)
    drafts = []
    for labels in spellings.values():
        if sum(map(counts.__getitem__, labels)) >= LEAST_ITEMS:
            definition = Definition.of_label(attribute, labels)
            members = labelled_items(catalogue, definition.labels)
            if np.count_nonzero(catalogue.published[members]) >= LEAST_ITEMS:
                drafts.append(Draft(definition, members))
    return drafts


def _is_same(one: Ints, other: Ints) -> bool:
    """As for an author and their only illustrator, or for a category and its only subcategory."""
    least = SAME_TOPIC_OVERLAP * max(len(one), len(other))
    return min(len(one), len(other)) >= least and len(np.intersect1d(one, other, assume_unique=True)) >= least


def _with_distinct_names(drafts: list[Draft]) -> list[Draft]:
    """Two topics called "Shoes" become "Shoes (Men)" and "Shoes (Women)", by their parents or their columns."""
    uses = Counter(folded(definition.name) for definition, _ in drafts)
    distinct = []
    for definition, members in drafts:
        name = definition.name
        if uses[folded(name)] > 1:
            attribute, label = definition.labels[0]
            parents = label.split(PATH_SEPARATOR)[:-1]
            name = f"{name} ({', '.join(parents) or attribute})"
        distinct.append(Draft(definition._replace(name=name), members))
    return distinct
