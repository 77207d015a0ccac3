"""The paper's task: name the user's group."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arithmetic import larger
from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym.interfaces import Beliefs, Cohort, Measures, State, Task
from coldstart_gym.models.groups.users import true_groups


class IdentifyGroup(Task):
    """Scores 1 if the most probable group is the true one, and otherwise 0.

    Args:
        groups_of: gives the true groups [B] of a cohort. Users of your own need theirs.
    """

    metric = "accuracy"
    rewards = ("accuracy", "confidence")

    def __init__(self, groups_of: Callable[[Cohort], Ints] = true_groups) -> None:
        self.groups_of = groups_of

    def score(self, beliefs: Beliefs, cohort: Cohort) -> Flags:
        correct = np.empty(len(cohort), np.bool_)
        groups = np.asarray(self.groups_of(cohort))
        if groups.shape != correct.shape:
            raise InputError(f"groups_of must give one group for each user, not {groups.shape}")
        _compare_likeliest(correct, beliefs.summary(), groups)
        return correct

    def progress(self, beliefs: Beliefs, cohort: Cohort) -> Floats:
        """The top probability. Where the model is true, its mean is the accuracy, with far less noise."""
        top = np.empty(len(cohort))
        _top_probabilities(top, beliefs.summary())
        return top

    def outcome(self, cohort: Cohort, scores: NDArray[Any]) -> Measures:
        return {"group": self.groups_of(cohort), "is_success": scores}

    def measures(self, state: State, cohort: Cohort) -> Measures:
        return {"score": self.score(state.beliefs, cohort), "confidence": self.progress(state.beliefs, cohort)}


@kernel(lean=True)
def _compare_likeliest(correct: Flags, probabilities: NDArray[Any], groups: Ints) -> None:
    for row in range(len(correct)):
        correct[row] = _likeliest(probabilities[row]) == groups[row]


@kernel(lean=True)
def _top_probabilities(top: Floats, probabilities: NDArray[Any]) -> None:
    # NumPy's `max` along so short an axis takes ten times as long.
    for row in range(len(top)):
        top[row] = probabilities[row, _likeliest(probabilities[row])]


@subroutine
def _likeliest(belief: Floats) -> int:
    """The most probable group of a belief [G]; the first, if several tie."""
    best = 0
    top = belief[0]
    for group in range(1, len(belief)):
        best = group if belief[group] > top else best
        top = larger(top, belief[group])
    return best
