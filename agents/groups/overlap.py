"""How hard each pair of groups is to tell apart by each question.

Groups g and h *overlap* on a question by `sum over answers of P[a | g]^s P[a | h]^(1 - s)`: 1 if the answer cannot
tell them apart, and 0 if it always does.

Between two equally likely groups the *tilt* s is a half. Once one leads, an error needs answers that look like the
leader's from a member of the other group, and s moves as it does in Chernoff's bound.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from coldstart_gym._util.arrays import Floats32
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.groups.tables import cumulative_probabilities
from coldstart_gym.models.groups.model import GroupModel

TILTS = (0.8, 0.65, 0.5, 0.35, 0.2)  # from h far ahead to g far ahead
EVEN_TILT = 0.5
MAX_OVERLAPS = 1_000_000_000  # pairs of groups times questions, at four bytes each
MAX_TILTED_OVERLAPS = 20_000_000  # a model with more keeps the even tilt alone
QUESTIONS_AT_ONCE = 64  # bounds the memory of the [questions, G, G] products
BEST_QUESTIONS = 10  # of a pair, over which its separability is averaged
LEAST_OVERLAP = 1e-30  # keeps the separability finite


class OverlapTables(NamedTuple):
    """What the planners know of a model. The pair (g, h), with h < g, is number `g (g - 1) / 2 + h`.

    Attributes:
        probabilities: [Q, G, A] of each answer.
        cumulative: [Q, G, A] the same, summed along the answers.
        overlaps: [pairs, tilts, Q].
        separability: [pairs] the Bhattacharyya distance that one of the pair's best questions gives.
    """

    probabilities: Floats32
    cumulative: Floats32
    overlaps: Floats32
    separability: Floats32


_TABLES: WeakKeyDictionary[GroupModel, OverlapTables] = WeakKeyDictionary()


def overlap_tables(model: GroupModel) -> OverlapTables:
    """The model's tables, built once for as long as it lives."""
    if model not in _TABLES:
        pairs = model.groups * (model.groups - 1) // 2
        if pairs * len(model.questions) > MAX_OVERLAPS:
            raise InputError(f"{model.name} has too many groups and askable items to plan over: make fewer askable")
        _TABLES[model] = _build_tables(model.answer_table)
    return _TABLES[model]


def _build_tables(answer_table: Floats32) -> OverlapTables:
    probabilities = np.ascontiguousarray(answer_table.transpose(0, 2, 1))
    overlaps = _overlaps(probabilities)
    even_overlaps = overlaps[:, overlaps.shape[1] // 2]
    separability = np.array([_separability(of_pair) for of_pair in even_overlaps], np.float32)
    return OverlapTables(probabilities, cumulative_probabilities(answer_table), overlaps, separability)


def _overlaps(probabilities: Floats32) -> Floats32:
    """[pairs, tilts, Q] from the answers' probabilities [Q, G, A]."""
    questions, groups, _ = probabilities.shape
    g, h = np.tril_indices(groups, -1)
    tilts = TILTS if len(g) * questions <= MAX_TILTED_OVERLAPS else (EVEN_TILT,)
    overlaps = np.empty((len(g), len(tilts), questions), np.float32)
    for start in range(0, questions, QUESTIONS_AT_ONCE):
        part = slice(start, start + QUESTIONS_AT_ONCE)
        for index, tilt in enumerate(tilts):
            sums = probabilities[part] ** tilt @ probabilities[part].transpose(0, 2, 1) ** (1 - tilt)
            # The power puts all tilts on one scale, that of the squared overlap, which favours settling a pair.
            overlaps[:, index, part] = sums[:, g, h].T ** (0.5 / tilt / (1 - tilt))
    return overlaps


def _separability(squared_overlaps: Floats32) -> float:
    """One pair's mean Bhattacharyya distance over its best questions, from its squared overlaps [Q]."""
    count = min(BEST_QUESTIONS, len(squared_overlaps))
    least = np.partition(squared_overlaps, count - 1)[:count]
    return float(-np.log(least.clip(LEAST_OVERLAP, 1)).mean() / 2)
