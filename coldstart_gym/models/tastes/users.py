"""Simulated users who have tastes."""

import math

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints, Keys
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import fold, mix, normal
from coldstart_gym.models.groups.feedback import UNSEEN
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.tastes.tables import Probes
from coldstart_gym.users.simulated import SimulatedUsers


class UsersWithTastes(SimulatedUsers):
    """Each user's taste departs from the group's by a draw that all of that user's answers share."""

    description = "simulated, with tastes"

    def __init__(self, model: GroupModel) -> None:
        super().__init__(model)
        tables = model.taste_tables
        self._loadings = tables.of_groups.directions @ np.linalg.cholesky(tables.tastes.within)

    def answer(self, who: Keys, groups: Ints, questions: Ints) -> Floats:
        answers = np.empty(len(who))
        _draw_answers(answers, self.model.taste_tables.of_groups, self._loadings, who, groups, questions)
        return answers


@kernel(lean=True)
def _draw_answers(
    answers: Floats, probes: Probes, loadings: Floats32, who: Keys, groups: Ints, questions: Ints
) -> None:
    """`loadings` [Q, 2, R] are on independent standard normals, which are drawn again from the user's key."""
    for row in range(len(who)):
        question, group = questions[row], groups[row]
        key = fold(who[row], question)
        seen = math.sqrt(probes.noise[question, 0]) * normal(mix(key))
        rated = math.sqrt(probes.noise[question, 1]) * normal(key)
        for factor in range(loadings.shape[2]):
            taste = normal(fold(~who[row], factor))
            seen += loadings[question, 0, factor] * taste
            rated += loadings[question, 1, factor] * taste
        if seen < probes.seen_from[question, group]:
            answers[row] = UNSEEN
        elif len(probes.values):
            level = 0
            for cut in range(1, len(probes.values)):
                level += rated > probes.cuts[question, group, cut]
            answers[row] = probes.values[level]
        else:
            answers[row] = probes.cuts[question, group, 0] + probes.cuts[question, group, 1] * rated
