"""From ratings and labels to the rules of a feed: the splits, the items that pay, the topics, and who taps what.

Everything here is counted, and nothing is fitted. The constants define the `-v0` ids, and must not change.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, vstack

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.threads import blocks_of
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import folded
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.fitting.benchmark import user_quantiles
from coldstart_gym.questions.base import LIKED_FROM
from coldstart_gym.users.taps import topic_shares, topic_taps

# The part of the users that each split holds, as an interval of the hashes of their ids.
SPLITS = {"train": (0.0, 0.5), "validation": (0.5, 0.7), "test": (0.7, 1.0)}
FEWEST_TRAINING_USERS = 10
MAX_PAYING_ITEMS = 2000
MAX_TOPICS = 128
CANDIDATE_TOPICS = 3 * MAX_TOPICS  # the most liked labels, among which the most tapped become topics
MAX_TOPIC_SHARE = 0.5  # of all likes: a broader label, such as the shop's own name, says nothing
LIFT = 1.2  # as in `topic_taps`
USERS_AT_ONCE = 50_000  # whose taps are worked out

_WORD = re.compile(r"[^\W\d_]{3,}")
logger = logging.getLogger(__name__)


class Split(NamedTuple):
    """Some users, in the order of the hashes of their `ids`. `taps` [U, Q] has a 1 for each tile that they tap."""

    ids: NDArray[Any]
    taps: csr_array


class Feed(NamedTuple):
    """The tiles, which are the `topics` and then the paying `items`, and the users of each of `SPLITS`."""

    topics: list[str]
    items: Catalogue
    splits: dict[str, Split]


def make_feed(ratings: Ratings, catalogue: Catalogue) -> Feed:
    """The feed of `ratings`, whose items `catalogue` describes in the same order. Only training users shape it.

    Every second item by popularity pays, up to `MAX_PAYING_ITEMS`. The others are never shown, and they alone decide
    which topics a user taps. A tap therefore hints at a taste, and never gives a paying item away.
    """
    likes = _likes(ratings)
    members = _split_members(ratings)
    training = likes[members["train"]]
    popularity = training.sum(axis=0)
    if np.count_nonzero(popularity) < 2 or len(members["train"]) < FEWEST_TRAINING_USERS:
        raise InputError(
            f"{ratings.users:,} user(s) with {likes.nnz:,} like(s) are too few for a feed: half of the users train, "
            f"and it takes {FEWEST_TRAINING_USERS} of those, with likes for two different items between them"
        )
    # Ids break ties, so that the order of a file's rows changes nothing.
    most_liked = np.lexsort((catalogue.ids.astype(str), -popularity))
    paying = most_liked[::2][:MAX_PAYING_ITEMS]
    evidence = np.ones(len(catalogue), np.bool_)
    evidence[paying] = False

    topics, topic_items = _choose_topics(catalogue, training, evidence)
    shares = topic_shares(training, topic_items, evidence)
    splits = {}
    for split, rows in members.items():
        taps = hstack([_taps(likes[rows], topic_items, shares, evidence), likes[rows][:, paying]], format="csr")
        splits[split] = Split(ratings.user_ids[rows], taps.astype(np.float32).sorted_indices())
    return Feed(topics, catalogue.select(paying), splits)


def _likes(ratings: Ratings) -> csr_array:
    """[users, items] with a 1 for each item that was chosen, or rated high enough to count as liked."""
    values = ratings.matrix.data
    if not ratings.chosen:
        low, high = ratings.scale or (values.min(), values.max())
        liked_from = low + LIKED_FROM * (high - low) if ratings.liked_from is None else ratings.liked_from
        ratings = ratings.select_ratings(values >= liked_from)
    matrix = ratings.matrix
    return csr_array((np.ones(matrix.nnz), matrix.indices, matrix.indptr), shape=matrix.shape)


def _split_members(ratings: Ratings) -> dict[str, Ints]:
    quantiles = user_quantiles(ratings, b"feed")
    order = np.lexsort((ratings.user_ids.astype(str), quantiles))
    return {split: order[slice(*quantiles[order].searchsorted(bounds))] for split, bounds in SPLITS.items()}


def _choose_topics(catalogue: Catalogue, training: csr_array, evidence: Flags) -> tuple[list[str], csr_array]:
    """The labels that most training users tap, most tapped first, and [T, I] the items of each."""
    names, members = _labelled_items(catalogue)
    liked = members @ training.sum(axis=0)
    candidates = np.argsort(-liked, kind="stable")
    candidates = candidates[liked[candidates] < MAX_TOPIC_SHARE * training.nnz][:CANDIDATE_TOPICS]
    shares = topic_shares(training, members[candidates], evidence)
    tappers = _taps(training, members[candidates], shares, evidence).sum(axis=0)
    most_tapped = np.argsort(-tappers, kind="stable")[: min(MAX_TOPICS, np.count_nonzero(tappers))]
    topics = candidates[most_tapped]
    if not len(topics):
        logger.warning("this feed has no topics to ask about: give items= a file with labels, such as categories")
    return [names[topic] for topic in topics], members[topics]


def _labelled_items(catalogue: Catalogue) -> tuple[list[str], csr_array]:
    """Every label in alphabetical order, and [labels, I] with a 1 for each of its items."""
    items_of = defaultdict(set)
    for item, label in _labels(catalogue):
        items_of[folded(label)].add(item)
    names = sorted(items_of)
    items = np.array([item for name in names for item in sorted(items_of[name])], np.int64)
    starts = np.cumsum([0, *(len(items_of[name]) for name in names)])
    return names, csr_array((np.ones(len(items)), items, starts), shape=(len(names), len(catalogue)))


def _labels(catalogue: Catalogue) -> Iterator[tuple[int, str]]:
    """Each item with each of its labels. Where the items have none, the words of their titles stand in.

    With several columns, a label names its own, because the colour orange is not the flavour orange.
    """
    columns = catalogue.attributes.labels
    if not columns and catalogue.titles is not None:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        for item, title in enumerate(catalogue.titles):
            yield from ((item, word) for word in set(_WORD.findall(folded(title))) - ENGLISH_STOP_WORDS)
    for name, column in columns.items():
        for item, labels in enumerate(column):
            yield from ((item, f"{label} ({name})" if len(columns) > 1 else label) for label in labels)


def _taps(likes: csr_array, members: csr_array, shares: NDArray[Any], evidence: Flags) -> csr_array:
    """[U, T] `topic_taps`, sparse."""
    blocks = blocks_of(likes.shape[0], USERS_AT_ONCE) or [slice(0)]
    return csr_array(vstack([csr_array(topic_taps(likes[rows], members, shares, evidence, LIFT)) for rows in blocks]))
