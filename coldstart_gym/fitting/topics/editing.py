"""The operator's changes to the topics that a fit has found: new names, hidden topics and topics of their own."""

import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.items.topic_edits import TopicEdit
from coldstart_gym.fitting.topics.labels import Draft
from coldstart_gym.topics import Definition, Source, Topic, Topics
from coldstart_gym.topics.definitions import LABEL_KEY, WORD_KEY, label_name, labelled_items, plain_label
from coldstart_gym.topics.lookup import PREFIX

LabelsBySpelling = dict[str, list[tuple[str, str]]]  # each an attribute and a label


def hidden_labels(edits: Sequence[TopicEdit]) -> set[str]:
    """What the `edits` hide, as `plain_label` spells it. No search may find it."""
    hidden = set()
    for edit in edits:
        if edit.hide:
            key = edit.topic.partition(PREFIX)[2]
            if label := LABEL_KEY.fullmatch(key):
                hidden |= {plain_label(label["label"]), plain_label(label_name(label["attribute"], label["label"]))}
            elif word := WORD_KEY.fullmatch(key):
                hidden.add(plain_label(word["word"]))
            elif not key:
                hidden.add(plain_label(edit.topic))
    return hidden


def apply_edits(
    drafts: list[Draft], edits: Sequence[TopicEdit], catalogue: Catalogue, report: Callable[[str], None]
) -> list[Draft]:
    """The `drafts` after the `edits`. A label that was too rare to be among them joins them if it is renamed."""
    if not edits:
        return drafts
    definitions = [draft.definition for draft in drafts]
    members = [draft.members for draft in drafts]
    found = Topics(catalogue, definitions, members, members, np.ones(len(catalogue), np.float32))
    edited = {topic.id: drafts[topic.number] for topic in found.values() if topic.number is not None}
    labels_by_spelling = _labels_by_spelling(catalogue)
    for edit in edits:
        meant = _topics_meant(found, edit.topic)
        if edit.labels or edit.items:
            for topic in meant:
                edited.pop(topic.id, None)
            if not edit.hide:
                edited[edit.topic] = _own_topic(edit, catalogue, labels_by_spelling, report)
            continue
        if not meant:
            closest = difflib.get_close_matches(edit.topic, [topic.name for topic in found.values()], cutoff=0)
            raise InputError(
                f"{edit.place}: there is no topic {edit.topic!r}. The closest are {', '.join(map(repr, closest))}. "
                "`coldstart topics` lists the ids, which outlast a refit; a new topic needs labels or items"
            )
        for topic in meant:
            if edit.hide:
                edited.pop(topic.id, None)
            elif edit.name and (topic.id in edited or topic.number is None):
                draft = edited.get(topic.id) or _draft_of_unlisted(topic)
                edited[topic.id] = draft._replace(definition=draft.definition._replace(name=edit.name))

    # Whoever hides "Horror" does not want "Horror like Scream and Psycho" either, unless they have renamed it.
    hidden = hidden_labels(edits)
    return [
        draft
        for draft in edited.values()
        if draft.definition not in definitions
        or draft.definition.source is not Source.LEARNED
        or hidden.isdisjoint(_terms_in(draft.definition.name))
    ]


def _terms_in(name: str) -> list[str]:
    return [plain_label(term) for term in re.split(", | and ", name.partition(" like ")[0])]


def _topics_meant(topics: Topics, text: str) -> list[Topic]:
    """The topic with this id, or else those with this name."""
    if topic := topics.find(text):
        return [topic]
    return [topic for topic in topics.search(text, len(topics) + 1) if plain_label(topic.name) == plain_label(text)]


def _draft_of_unlisted(topic: Topic) -> Draft:
    key = topic.id.partition(PREFIX)[2]
    label = LABEL_KEY.fullmatch(key)
    labels = ((label["attribute"], label["label"]),) if label else ()
    return Draft(Definition(key, topic.name, topic.source, labels), topic.positions)


def _own_topic(
    edit: TopicEdit, catalogue: Catalogue, labels_by_spelling: LabelsBySpelling, report: Callable[[str], None]
) -> Draft:
    labels = tuple(label for text in edit.labels for label in _labels_meant(labels_by_spelling, text, edit.place))
    listed: Ints = catalogue.known(edit.items)
    if edit.items and not len(listed):
        raise InputError(
            f"{edit.place}: none of the items, such as {edit.items[0]!r}, is in the model, whose ids look like "
            f"{catalogue.ids[0]!r}; put | between two ids"
        )
    if len(listed) < len(edit.items):
        report(f"left out {len(edit.items) - len(listed):,} unknown item(s) of the topic {edit.topic!r}")
    definition = Definition(f"own:{edit.topic}", edit.name or edit.topic, Source.OPERATOR, labels)
    return Draft(definition, np.union1d(listed, labelled_items(catalogue, labels)))


def _labels_by_spelling(catalogue: Catalogue) -> LabelsBySpelling:
    """The last part of a category's path will do for the whole."""
    labels = defaultdict(list)
    for attribute in catalogue.attributes.labels:
        for label in catalogue.filters.label_index(attribute).counts:
            for spelling in {plain_label(label), plain_label(label_name(attribute, label))}:
                labels[spelling].append((attribute, label))
    return labels


def _labels_meant(labels_by_spelling: LabelsBySpelling, text: str, place: str) -> list[tuple[str, str]]:
    meant = labels_by_spelling.get(plain_label(text))
    if not meant:
        closest = difflib.get_close_matches(text, [pairs[0][1] for pairs in labels_by_spelling.values()], cutoff=0)
        hint = f"the closest are {', '.join(map(repr, closest))}" if closest else "the items have no labels"
        raise InputError(f"{place}: no item has the label {text!r}; {hint}. Put | between two labels")
    return meant
