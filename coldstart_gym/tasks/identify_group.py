"""The paper's task: name the user's group."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arithmetic import larger
from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.jit import kernel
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
        groups = np.asarray(self.groups_of(cohort))
        if groups.shape != (len(cohort),):
            raise InputError(f"groups_of must give one group for each user, not {groups.shape}")
        correct: Flags = _likeliest(beliefs)[0] == groups
        return correct

    def progress(self, beliefs: Beliefs, cohort: Cohort) -> Floats:
        """The top probability. Where the model is true, its mean is the accuracy, with far less noise."""
        return _likeliest(beliefs)[1]

    def outcome(self, cohort: Cohort, scores: NDArray[Any]) -> Measures:
        return {"group": self.groups_of(cohort), "is_success": scores}

    def measures(self, state: State, cohort: Cohort) -> Measures:
        return {"score": self.score(state.beliefs, cohort), "confidence": self.progress(state.beliefs, cohort)}


def _likeliest(beliefs: Beliefs) -> tuple[Ints, Floats]:
    """Each user's most probable group [B], the first if several tie, and its probability [B]."""
    probabilities = beliefs.summary()
    groups = np.empty(len(probabilities), np.int64)
    tops = np.empty(len(probabilities))
    _find_likeliest(probabilities, groups, tops)
    return groups, tops


@kernel(lean=True)
def _find_likeliest(probabilities: NDArray[Any], groups: Ints, tops: Floats) -> None:
    # NumPy's `max` along so short an axis takes ten times as long.
    for row in range(len(groups)):
        best = 0
        top = probabilities[row, 0]
        for group in range(1, probabilities.shape[1]):
            best = group if probabilities[row, group] > top else best
            top = larger(top, probabilities[row, group])
        groups[row] = best
        tops[row] = top
