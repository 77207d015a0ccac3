"""Imitation: the student learns the teacher's preferences in the states that the student reaches (DAgger)."""

import math

import numpy as np
import torch

from coldstart_gym._util.arrays import Ints
from coldstart_gym.envs.setting import Setting
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.experiments.training.designs import Design
from coldstart_gym.experiments.training.layers import masked
from coldstart_gym.experiments.training.learner import descend, optimised_tensors
from coldstart_gym.experiments.training.practice import label_width

MEMORY = 32_768  # the latest labelled states, which batches are drawn from
BATCH = 256


class Imitation:
    """Cross-entropy against the teacher's soft labels. A slow teacher gives few, so each is used more often."""

    def __init__(self, setting: Setting, design: Design, student: torch.nn.Module, device: torch.device) -> None:
        self.design = design
        self.student = student
        self.device = device
        self.optimizer = torch.optim.Adam(student.parameters(), betas=(0.9, 0.99), fused=True)
        question_count = len(setting.model.questions)
        labels = label_width(question_count, setting.screen)
        self.memory: Arrays = {
            "inputs": np.zeros((MEMORY, design.input_width), np.float32),
            "open": np.zeros((MEMORY, math.ceil(question_count / 8)), np.uint8),
            "favourites": np.zeros((MEMORY, labels), np.int32),
            "shares": np.zeros((MEMORY, labels), np.float32),
        }
        self.states_met = np.zeros(1, np.int64)  # an array, so that a checkpoint can write into it

    def learn(self, shards: list[Arrays], rng: np.random.Generator, progress: float) -> dict[str, float]:
        """Remember the shards' labels, then train on some batches for each of their turns."""
        for shard in shards:
            self._remember(shard)
        learning_rate = self.design.imitation_rate * (1 - progress)
        batch_count = self.design.batches_per_turn * sum(len(shard["taken"]) for shard in shards)
        batches = rng.integers(min(self.states_met.item(), MEMORY), size=(batch_count, BATCH))
        losses = [descend(self.optimizer, self._loss(rows), learning_rate) for rows in batches]
        return {"loss": float(np.mean(losses))}

    def tensors(self) -> list[torch.Tensor]:
        """As in `Learner`."""
        arrays = (self.states_met, *self.memory.values())
        return [*optimised_tensors(self.optimizer), *map(torch.from_numpy, arrays)]

    def _remember(self, shard: Arrays) -> None:
        rows = (self.states_met + np.arange(len(shard["inputs"]))) % MEMORY
        states = shard | {"inputs": self.design.scaled(shard["inputs"])}
        for name, array in self.memory.items():
            array[rows] = states[name]
        self.states_met += len(rows)

    def _loss(self, rows: Ints) -> torch.Tensor:
        logits = masked(self.student(self._recall("inputs", rows)), self.memory["open"][rows])
        log_probabilities = logits.log_softmax(1).gather(1, self._recall("favourites", rows).long())
        return -(log_probabilities * self._recall("shares", rows)).sum() / len(rows)

    def _recall(self, name: str, rows: Ints) -> torch.Tensor:
        return torch.as_tensor(self.memory[name][rows], device=self.device)
