"""What the agents that look for the user's group share."""

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.groups.model import GroupModel


class GroupAgent(Agent):
    """Plans on `group_model`: the model itself, or the groups of a fitted one. `state.belief` is [B, G] for both."""

    def __init__(self, model: UserModel, budget: int, seed: int = 0) -> None:
        super().__init__(model, budget, seed)
        self.group_model = model.part(GroupModel)

    def verdict(self, state: State) -> Ints:
        """[B] the group that the agent itself would name now."""
        return np.asarray(state.belief.argmax(1))
