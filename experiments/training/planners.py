"""The planners that a learned policy is measured against, each with the settings that are tried for impatient users."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.recommend.fixed_lists import BestList
from coldstart_gym.agents.recommend.taste import Taste
from coldstart_gym.catalogue import ItemId
from coldstart_gym.envs.setting import Setting
from coldstart_gym.experiments.training.environments import agent_for
from coldstart_gym.fitting.training_set import TrainingSet
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.tastes.beliefs import TasteBeliefs
from coldstart_gym.models.tastes.parameters import SEEN
from coldstart_gym.questions import changed_questions

# (a, b) of `WeightedTaste`. (0, 1) is the value for each unanswered turn, which is what patience rations.
POWERS = ((0, 1), (0, 0.5), (0.25, 0), (0.5, 0), (1, 0), (-0.25, 0))
LIST_POOLS = (25, 50, 100)  # `best-list` is also tried on only so many of the best-known items


class WeightedTaste(Taste):
    """Multiplies the value that `taste` gives a question by p^a / (1 - p)^b, if p of the users can answer it."""

    def __init__(self, model: UserModel, budget: int, powers: tuple[float, float]) -> None:
        super().__init__(model, budget)
        self.powers = powers

    def _weigh(self, state: State) -> tuple[Ints, Floats32]:
        questions, values = super()._weigh(state)
        known = state.beliefs.part(TasteBeliefs).probabilities(SEEN, self.model.questions.items[:, 0])
        known = np.take_along_axis(known, questions, axis=1)
        return questions, values * known ** self.powers[0] / (1 - known) ** self.powers[1]


class ListFromPool(BestList):
    """`best-list` over the `pool` best-known items, which more users can answer about."""

    def __init__(self, model: UserModel, budget: int, pool: int, ratings: Any, among: Iterable[ItemId]) -> None:
        self.pool = pool
        super().__init__(model, budget, ratings=ratings, among=among)

    def choose(self, training: TrainingSet, length: int) -> Ints:
        questions = changed_questions(training.questions, {"askable": training.by_popularity[: self.pool]})
        return super().choose(dataclasses.replace(training, questions=questions), length)


def planner_families(training: Setting) -> dict[str, dict[str, Agent]]:
    """Planners by family and then by setting. Those that learn do so from the `training` setting's real users."""
    model = training.model
    judged = vars(training.task)["items"]
    length = training.budget * training.screen
    learning: dict[str, Any] = {"ratings": training.users, "among": model.item_ids[judged]}
    lists: dict[str, Agent] = {"best-list": BestList(model, length, **learning)}
    families = {"taste": {"taste": agent_for("taste", training, 0)}, "best-list": lists}
    if training.patience is None:
        return families

    lists["best-list from simulated users"] = BestList(model, length, among=learning["among"])
    for pool in LIST_POOLS:
        lists[f"best-list of the {pool} best known"] = ListFromPool(model, length, pool, **learning)
    families["weighted taste"] = {
        f"taste weighted by {powers}": WeightedTaste(model, length, powers).aimed_at(judged) for powers in POWERS
    }
    return families
