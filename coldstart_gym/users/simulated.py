"""Who answers: the interface, and users simulated from a model."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints, Keys
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import categorical, fold, fold_each, mix, normal, seed_key, uniform
from coldstart_gym.models.groups.feedback import UNSEEN
from coldstart_gym.models.groups.model import GroupModel


class Panel(NamedTuple):
    """The users that an evaluation meets, each array [B]. The weights make a mean over them the population's."""

    who: Keys
    groups: Ints
    weights: Floats


class Users(ABC):
    """A population. A user is a pair: `who`, a number that only the population understands, and a true group.

    Attributes:
        shares: [G] the groups' shares of the population.
        description: what results call these users.
    """

    shares: Floats
    description: str

    @abstractmethod
    def seat(self, who: Keys, groups: Ints, rows: Ints) -> None:
        """In `rows` of `who` [B], turn a random key into a member of the row's group."""

    @abstractmethod
    def panel(self, count: int, seed: int) -> Panel:
        """The first `count` users under `seed`."""

    @abstractmethod
    def answer(self, who: Keys, groups: Ints, questions: Ints) -> Floats:
        """[B] each user's answer, which is the same whenever it is asked. Questions must be in range."""


class SimulatedUsers(Users):
    """The paper's users: each answer is a fresh draw from the group's distribution. Ratings are not clipped."""

    description = "simulated"

    def __init__(self, model: GroupModel) -> None:
        self.model, self.shares = model, model.prior

    def seat(self, who: Keys, groups: Ints, rows: Ints) -> None:
        """Any key is a user."""

    def panel(self, count: int, seed: int) -> Panel:
        """Stratified: every G users in a row hold each group once, shuffled so that no position gives one away."""
        size = self.model.groups
        who = fold_each(seed_key(seed), np.arange(count + -count % size))
        groups = who.reshape(-1, size).astype(np.uint32).argsort(1, kind="stable").reshape(-1)[:count]
        return Panel(who[:count], groups, self.shares[groups] / np.bincount(groups)[groups])

    def answer(self, who: Keys, groups: Ints, questions: Ints) -> Floats:
        feedback, answers = self.model.feedback, np.empty(len(who))
        _draw_answers(answers, feedback.draws, feedback.values, who, groups, questions)
        return answers


def simulated_users(model: GroupModel) -> SimulatedUsers:
    """Users who behave as `model` says."""
    if model.tastes:
        from coldstart_gym.models.tastes.users import UsersWithTastes

        return UsersWithTastes(model)
    return SimulatedUsers(model)


@kernel(lean=True)
def _draw_answers(answers: Floats, draws: Floats, values: Floats, who: Keys, groups: Ints, questions: Ints) -> None:
    for row in range(len(who)):
        question, group = questions[row], groups[row]
        key, seen = fold(who[row], question), draws[question, group, 0]
        if seen < 1 and uniform(mix(key)) >= seen:
            answers[row] = UNSEEN
        elif len(values):
            answers[row] = values[categorical(key, draws[question, group, 1:])]
        else:
            answers[row] = draws[question, group, 1] + draws[question, group, 2] * normal(key)
