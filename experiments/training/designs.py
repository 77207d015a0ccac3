"""A `Design` is all that training needs to know about a kind of policy. Two more kinds have files of their own."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch

from coldstart_gym._util.arrays import Floats32
from coldstart_gym.agents.learned.item_network import (
    PROGRESS_INPUTS,
    ItemNetwork,
    inputs_from_history,
    inputs_from_state,
)
from coldstart_gym.agents.learned.network import Network
from coldstart_gym.agents.uniform import Random
from coldstart_gym.envs.features import question_features
from coldstart_gym.envs.setting import Setting
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.experiments.training.layers import ItemHead, Scaling, linear_layers, to_perceptron
from coldstart_gym.experiments.training.practice import Shard, begin_shard

CRITIC_WIDTH = 64
ITEM_WIDTH = 128
SCALING_USERS = 512  # whose random interviews show how the inputs vary


class Design(ABC):
    """The policy is hidden layers and a head, over `input_width` inputs.

    Attributes:
        hidden_widths: of the hidden layers.
        observation: the layout from which `inputs_from` reads the inputs.
        imitation_rate, finetuning_rate, ppo_rate: the learning rates at their highest.
        batches_per_turn: of imitation, for each turn of a shard. Dear labels are used more often.
        logged_points, watched_users: how often a run measures the policy, and on how many users.
    """

    observation: ClassVar[str]
    imitation_rate: ClassVar[float]
    finetuning_rate: ClassVar[float]
    ppo_rate: ClassVar[float]
    batches_per_turn: ClassVar[int]
    logged_points: ClassVar[int]
    watched_users: ClassVar[int]
    input_width: int
    hidden_widths: list[int]

    def layers(self) -> torch.nn.Sequential:
        """An untrained policy, from `scaled` inputs to a logit for each question."""
        hidden = linear_layers([self.input_width, *self.hidden_widths])
        return torch.nn.Sequential(*hidden, torch.nn.ReLU(), self.head())

    def scaled(self, inputs: Floats32) -> Floats32:
        """[B, F] a network's inputs as the layers in torch take them."""
        return inputs

    def progress(self, shard: Arrays) -> Floats32:
        """[T + 1, B] what fine-tuning is paid, summed over the turns so far, in a shard of `Practice`."""
        return shard["progress"].astype(np.float32)

    @abstractmethod
    def head(self) -> torch.nn.Module:
        """An untrained last layer."""

    @abstractmethod
    def critic(self) -> torch.nn.Module:
        """An untrained estimate of the task's progress at the end [N], from inputs [N, F], turns and progress [N]."""

    @abstractmethod
    def inputs_from(self, observations: Floats32) -> Floats32:
        """[B, F] a network's inputs, from the environment's observations."""

    @abstractmethod
    def network(self, layers: Sequence[torch.nn.Module]) -> Network:
        """A copy of the hidden layers and the head, as a policy in NumPy."""


class ItemDesign(Design):
    """The policy that scores items by their features. It suits any model and task.

    Args:
        width: of the first hidden layer and of the item tower. The two towers meet in half as many numbers.
    """

    observation = "history"
    imitation_rate = 3e-3
    finetuning_rate = 3e-4
    ppo_rate = 1e-3
    batches_per_turn = 3
    logged_points = 10  # ranking a catalogue after every turn is dear
    watched_users = 1024

    def __init__(self, setting: Setting, width: int | None) -> None:
        width = width or ITEM_WIDTH
        self.model = setting.model
        self.hidden_widths = [width, max(width // 2, 1)]
        self.features = question_features(setting.model)
        self.feature_scaling = Scaling.of(self.features)
        self.input_scaling = Scaling.of(_inputs_of_random_interviews(setting))
        self.input_width = len(self.input_scaling.means)

    def scaled(self, inputs: Floats32) -> Floats32:
        return self.input_scaling(inputs)

    def head(self) -> ItemHead:
        return ItemHead(self.feature_scaling(self.features), *self.hidden_widths)

    def critic(self) -> "GainCritic":
        return GainCritic(self.input_width)

    def inputs_from(self, observations: Floats32) -> Floats32:
        return inputs_from_history(observations, self.input_width - PROGRESS_INPUTS)

    def network(self, layers: Sequence[torch.nn.Module]) -> ItemNetwork:
        *hidden, head = layers
        user_tower = self.input_scaling.folded_into(to_perceptron(hidden))
        item_tower = self.feature_scaling.folded_into(to_perceptron(head.modules()))
        return ItemNetwork(user_tower, item_tower, self.model)


class GainCritic(torch.nn.Module):
    """The present score plus the gain that is still to come. Unlike the policy, it is told the present score."""

    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.layers = linear_layers([input_width + 2, CRITIC_WIDTH, CRITIC_WIDTH, 1])

    def forward(self, inputs: torch.Tensor, turns: torch.Tensor, progress: torch.Tensor) -> torch.Tensor:
        gain: torch.Tensor = self.layers(torch.column_stack([inputs, turns.log1p(), progress]))
        return progress + gain[:, 0]


def _inputs_of_random_interviews(setting: Setting) -> Floats32:
    """[N, F] always the same ones, so that a resumed run scales its inputs as it did before."""
    agent = Random(setting.model, setting.budget)
    episodes, cohort, numbers = begin_shard(setting, Shard(SCALING_USERS, setting.budget, seed=0))
    states = episodes.play(agent.turn, setting.users, cohort, numbers)
    return np.concatenate([inputs_from_state(state, setting.model)[~episodes.ended] for state in states])
