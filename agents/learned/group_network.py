"""The policy for naming a user's group. It sees the belief over the groups, and has an output for each question."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32
from coldstart_gym.agents.learned.network import Arrays, Network, Perceptron, UnsuitableError
from coldstart_gym.interfaces import State, UserModel
from coldstart_gym.models.groups.model import GroupModel

# For each of these numbers of turns, an input tells how near the end of the interview is.
HORIZONS = np.array([1, 2, 3, 5, 8, 13], np.float32)
LEAST_ROOT = 1e-30  # keeps the odds finite when one group has all the probability

# Each part of the input lies between 0 and 1. It is stretched by its factor and lowered by 1, to centre it near 0.
BELIEF_STRETCH = 4
ODDS_STRETCH = 3
HORIZON_STRETCH = 2


def group_inputs(belief: Floats | Floats32, turns_left: int | Floats32) -> Floats32:
    """[B, F] from beliefs [B, G] and the turns left, as a number or [B, 1].

    Beside the square root of the belief stand each group's odds against the runner-up, capped at one. They still say
    which rivals to rule out when the likeliest group has nearly all the probability.
    """
    users, groups = belief.shape
    roots = np.sqrt(belief).astype(np.float32)
    runner_up = np.sort(roots, axis=1)[:, -min(2, groups), None].clip(LEAST_ROOT)
    inputs = np.empty((users, group_input_width(groups)), np.float32)
    inputs[:, :groups] = BELIEF_STRETCH * roots - 1
    inputs[:, groups : 2 * groups] = ODDS_STRETCH * np.minimum(roots / runner_up, 1) - 1
    inputs[:, 2 * groups :] = HORIZON_STRETCH * np.minimum(HORIZONS / turns_left, 1) - 1
    return inputs


def group_input_width(groups: int) -> int:
    """F, the width of `group_inputs`."""
    return 2 * groups + len(HORIZONS)


class GroupNetwork(Network):
    """Its weights belong to one model's groups and questions."""

    version = 1

    def __init__(self, perceptron: Perceptron) -> None:
        self.perceptron = perceptron

    def inputs(self, state: State) -> Floats32:
        return group_inputs(state.belief, state.left)

    def entries(self) -> tuple[dict[str, Any], Arrays]:
        return {}, self.perceptron.arrays()

    @classmethod
    def from_entries(cls, meta: Mapping[str, Any], arrays: Arrays, model: UserModel, budget: int) -> Self:
        if meta["model_hash"] != model.fingerprint:
            raise UnsuitableError.for_another_model(meta, model)
        if budget > meta["budget"]:
            raise UnsuitableError(
                f"was trained for budgets up to {meta['budget']}, not {budget}: train a policy with --budget {budget}"
            )
        perceptron = Perceptron.from_arrays(arrays, group_input_width(model.part(GroupModel).groups))
        if perceptron.output_width != len(model.questions):
            raise ValueError("its layers do not fit the model")
        return cls(perceptron)
