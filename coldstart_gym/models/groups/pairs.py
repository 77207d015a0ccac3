"""Comparisons, "which of these two?": the pairs worth showing, and the chance of each choice."""

import itertools

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.models.groups.model import GroupModel

MAX_PAIRS = 512


def first_preferred(mean: Floats, variance: Floats) -> Floats:
    """[Q, G] Bradley-Terry's chance of choosing the first item, from the pairs' means and variances [Q, 2, G].

    The logistic noise has the variance of the difference between the two ratings.
    """
    noise = np.sqrt(3 * variance.sum(1)) / np.pi
    return np.asarray(0.5 + 0.5 * np.tanh((mean[:, 0] - mean[:, 1]) / noise / 2))


def telling_pairs(model: GroupModel) -> Ints:
    """[Q, 2] positions of at most `MAX_PAIRS` pairs of askable items.

    Two groups disagree most on a pair made of an item that the one prefers and an item that the other prefers.
    Every two groups put forward their best such pair, then their second best, and so on.
    """
    items = model.askable
    if len(items) < 2:
        raise InputError("comparisons need two askable items or more")
    if len(items) * (len(items) - 1) <= 2 * MAX_PAIRS:
        return np.array(list(itertools.combinations(np.sort(items), 2)))
    rivals = sorted(itertools.combinations_with_replacement(range(model.groups), 2), key=lambda two: two[1] - two[0])
    one, other = np.array(rivals[model.groups :] or rivals)[:MAX_PAIRS].T
    mean, variance = model.mean[:, items], model.variance[:, items]
    lean = (mean[one] - mean[other]) / np.sqrt(variance[one] + variance[other])
    lean -= np.median(lean, axis=1, keepdims=True)  # a choice between two items hides how generous a group is
    if model.unseen and model.seen is not None:
        lean *= (model.seen[one] + model.seen[other])[:, items]
    order, depth = items[np.argsort(lean, axis=1, kind="stable")], min(len(items) // 2, MAX_PAIRS)
    ranked = np.sort(np.stack([order[:, :depth].T, order[:, ::-1][:, :depth].T], axis=2).reshape(-1, 2), axis=1)
    first_seen = np.sort(np.unique(ranked, axis=0, return_index=True)[1])
    return ranked[first_seen[:MAX_PAIRS]]
