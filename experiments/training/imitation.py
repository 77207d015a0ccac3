"""Imitation: the student learns the teacher's scores on the states that the student reaches (DAgger)."""

import numpy as np
import torch

from coldstart_gym.agents.learned.network import feature_count
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.experiments.training.learner import descend, log_chances, optimised_tensors
from coldstart_gym.experiments.training.practice import FAVOURITES
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.fitted import group_model_of

MEMORY = 32_768  # the latest labelled states, which batches are drawn from
BATCH = 256
RATE = 6e-3


class Imitation:
    """Cross-entropy against the teacher's soft scores. A slow teacher's labels are few, so each is used more often."""

    def __init__(self, model: UserModel, student: torch.nn.Module, device: torch.device) -> None:
        self.student, self.device = student, device
        self.optimizer = torch.optim.Adam(student.parameters(), betas=(0.9, 0.99), fused=True)
        questions = len(model.questions)
        self.memory: Arrays = {
            "inputs": np.zeros((MEMORY, feature_count(group_model_of(model).groups)), np.float32),
            "open": np.zeros((MEMORY, -(-questions // 8)), np.uint8),
            "favourites": np.zeros((MEMORY, min(FAVOURITES, questions)), np.int32),
            "shares": np.zeros((MEMORY, min(FAVOURITES, questions)), np.float32),
        }
        self.seen = np.zeros(1, np.int64)

    def learn(self, shards: list[Arrays], rng: np.random.Generator, progress: float) -> dict[str, float]:
        """Remember the shards' labels, then train on one batch for each of their turns."""
        for shard in shards:
            self._remember(shard)
        rate, turns = RATE * (1 - progress), sum(len(shard["asked"]) for shard in shards)
        batches = rng.integers(min(self.seen.item(), MEMORY), size=(turns, BATCH))
        return {"loss": float(np.mean([descend(self.optimizer, self._loss(rows), rate) for rows in batches]))}

    def tensors(self) -> list[torch.Tensor]:
        return [*optimised_tensors(self.optimizer), *map(torch.from_numpy, (self.seen, *self.memory.values()))]

    def _remember(self, shard: Arrays) -> None:
        rows = (self.seen + np.arange(shard["asked"].size)) % MEMORY
        for name, array in self.memory.items():
            array[rows] = shard[name].reshape(len(rows), -1)
        self.seen += len(rows)

    def _loss(self, rows: np.ndarray) -> torch.Tensor:
        inputs, favourites, shares = (
            torch.as_tensor(self.memory[name][rows], device=self.device) for name in ("inputs", "favourites", "shares")
        )
        chances = log_chances(self.student(inputs), self.memory["open"][rows])
        return -(chances.gather(1, favourites.long()) * shares).sum() / len(rows)
