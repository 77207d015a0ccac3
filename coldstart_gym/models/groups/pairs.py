"""The comparisons, "which of these two?", that best tell the groups apart."""

import itertools

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym.models.answer_tables import RatingTables
from coldstart_gym.questions import Questions
from coldstart_gym.questions.kinds import MAX_PAIRS


def telling_pairs(questions: Questions, ratings: RatingTables) -> Ints:
    """[Q, 2] positions of at most `MAX_PAIRS` pairs of askable items.

    Two groups disagree most on a pair made of an item that the one prefers and an item that the other prefers.
    Every two groups put forward their best such pair, then their second best, and so on.
    """
    items = questions.askable
    if len(items) * (len(items) - 1) <= 2 * MAX_PAIRS:
        return np.array(list(itertools.combinations(np.sort(items), 2)))

    one, other = _pairs_of_groups(len(ratings.mean))
    mean = ratings.mean[:, items]
    variance = ratings.variance[:, items]
    preference = (mean[one] - mean[other]) / np.sqrt(variance[one] + variance[other])
    # A choice between two items hides how generous a group is.
    preference -= np.median(preference, axis=1, keepdims=True)
    if questions.unseen and ratings.seen is not None:
        preference *= (ratings.seen[one] + ratings.seen[other])[:, items]

    order = items[np.argsort(preference, axis=1, kind="stable")]
    depth = min(len(items) // 2, MAX_PAIRS)
    preferred_by_other = order[:, :depth].T
    preferred_by_one = order[:, ::-1][:, :depth].T
    ranked = np.sort(np.stack([preferred_by_other, preferred_by_one], axis=2).reshape(-1, 2), axis=1)
    first_occurrences = np.sort(np.unique(ranked, axis=0, return_index=True)[1])
    return ranked[first_occurrences[:MAX_PAIRS]]


def _pairs_of_groups(groups: int) -> Ints:
    """[2, P] neighbours first, so that every group takes part even if the list is cut. A lone group meets itself."""
    pairs = sorted(itertools.combinations(range(groups), 2), key=lambda pair: pair[1] - pair[0])
    return np.array(pairs or [(0, 0)])[:MAX_PAIRS].T
