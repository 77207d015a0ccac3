"""The policy for naming a user's group, as training sees it. Nothing else in training knows what a group is."""

from collections.abc import Sequence

import torch

from coldstart_gym._util.arrays import Floats32
from coldstart_gym.agents.learned.group_network import GroupNetwork, group_input_width, group_inputs
from coldstart_gym.envs.setting import Setting
from coldstart_gym.experiments.training.designs import CRITIC_WIDTH, Design
from coldstart_gym.experiments.training.layers import linear_layers, to_perceptron
from coldstart_gym.models.groups.model import GroupModel

WIDTH_PER_GROUP = 8
LEAST_WIDTH = 64
MOST_WIDTH = 256


class GroupDesign(Design):
    """`width` is that of both hidden layers. By default it grows with the number of groups."""

    observation = "belief"
    imitation_rate = 6e-3
    finetuning_rate = 1e-4
    ppo_rate = 3e-3
    batches_per_turn = 1
    logged_points = 50
    watched_users = 4096

    def __init__(self, setting: Setting, width: int | None) -> None:
        groups = setting.model.part(GroupModel).groups
        width = width or min(max(WIDTH_PER_GROUP * groups, LEAST_WIDTH), MOST_WIDTH)
        self.input_width = group_input_width(groups)
        self.hidden_widths = [width, width]
        self.question_count = len(setting.model.questions)
        self.budget = setting.budget

    def head(self) -> torch.nn.Linear:
        return torch.nn.Linear(self.hidden_widths[-1], self.question_count)

    def critic(self) -> "ConfidenceCritic":
        return ConfidenceCritic(self.input_width)

    def inputs_from(self, observations: Floats32) -> Floats32:
        return group_inputs(observations[:, :-1], observations[:, -1:] * self.budget)

    def network(self, layers: Sequence[torch.nn.Module]) -> GroupNetwork:
        return GroupNetwork(to_perceptron(layers))


class ConfidenceCritic(torch.nn.Module):
    """The expected top probability at the end, which lies between the present one and 1.

    The turn stands in for how many good questions have been used up.
    """

    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.layers = linear_layers([input_width + 1, CRITIC_WIDTH, CRITIC_WIDTH, 1])

    def forward(self, inputs: torch.Tensor, turns: torch.Tensor, confidence: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.layers(torch.column_stack([inputs, turns.log1p()]))
        return confidence + (1 - confidence) * logits[:, 0].sigmoid()
