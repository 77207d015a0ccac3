"""Fine-tuning: an actor-critic policy gradient on the task's progress at the end.

The progress has the mean of the task's score, and so the same optimum, and it is known after every turn.
"""

import math

import numpy as np
import torch

from coldstart_gym._util.arrays import Floats32
from coldstart_gym.agents.learned.network import Network
from coldstart_gym.envs.setting import Setting
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.experiments.training.designs import Design
from coldstart_gym.experiments.training.layers import log_probability, masked
from coldstart_gym.experiments.training.learner import Learner, RoundReport, descend, optimised_tensors
from coldstart_gym.experiments.training.practice import SHARD_USERS, SHARPNESS, Practice, draw_shards

BATCH = 1024
CRITIC_RATE = 3e-3
WARM_UP = 0.1  # of the fine-tuning: the student's learning rate rises from zero while the critic learns
GAE_LAMBDA = 0.25  # of generalised advantage estimation (Schulman et al., 2016)
LEAST_DEVIATION = 1e-9  # of a round's advantages, which are all zero if no question makes a difference


class PolicyGradient(Learner):
    """One pass over each round's interviews, for the student and for its critic."""

    def __init__(
        self,
        setting: Setting,
        design: Design,
        student: torch.nn.Sequential,
        shards: int,
        discount: float,
        device: torch.device,
    ) -> None:
        self.setting = setting
        self.shards = shards
        self.discount = discount
        self.design = design
        self.student = student
        self.device = device
        self.critic = design.critic().to(device)
        self.optimizer = torch.optim.Adam(student.parameters(), fused=True)
        self.critic_optimizer = torch.optim.Adam(self.critic.parameters(), fused=True)

    def learn(self, rng: np.random.Generator, progress: float) -> RoundReport:
        practice = Practice(self.setting, self.network())  # too quick to be worth sending to workers
        parts = draw_shards(rng, self.shards, SHARD_USERS, self.setting)
        judged = [self._with_advantages(practice(part)) for part in parts]
        steps = {name: np.concatenate([shard[name] for shard in judged]) for name in judged[0]}
        steps["advantage"] /= steps["advantage"].std() + LEAST_DEVIATION
        learning_rate = self.design.finetuning_rate * min(progress / WARM_UP, 1 - progress)
        critic_rate = CRITIC_RATE * (1 - progress)

        losses = []
        critic_losses = []
        count = len(steps["asked"])
        for rows in np.array_split(rng.permutation(count), math.ceil(count / BATCH)):
            batch = {name: torch.as_tensor(array[rows], device=self.device) for name, array in steps.items()}
            logits = masked(SHARPNESS * self.student(batch["inputs"]), steps["open"][rows])
            loss = -(log_probability(logits, batch["asked"]) * batch["advantage"]).mean()
            losses.append(descend(self.optimizer, loss, learning_rate))
            values = self.critic(batch["inputs"], batch["turn"], batch["progress"])
            critic_loss = (values - batch["target"]).square().mean()
            critic_losses.append(descend(self.critic_optimizer, critic_loss, critic_rate))
        figures = {"finetune/loss": float(np.mean(losses)), "finetune/critic_loss": float(np.mean(critic_losses))}
        return RoundReport(count, figures)

    def network(self) -> Network:
        return self.design.network(list(self.student))

    def tensors(self) -> list[torch.Tensor]:
        return optimised_tensors(self.optimizer) + optimised_tensors(self.critic_optimizer)

    def _with_advantages(self, shard: Arrays) -> Arrays:
        """A shard's N turns, each with its advantage and the critic's target."""
        taken = shard["taken"]
        progress = self.design.progress(shard)
        steps = {
            "inputs": self.design.scaled(shard["inputs"]),
            "turn": np.nonzero(taken)[0].astype(np.float32),
            "progress": progress[:-1][taken],
        }
        with torch.no_grad():
            estimates = self.critic(*(torch.as_tensor(array, device=self.device) for array in steps.values()))
        values = progress.copy()  # once an episode is over, its value is its progress
        values[:-1][taken] = estimates.numpy(force=True)
        advantage = advantages(values, progress, self.discount)[taken]
        target = values[:-1][taken] + advantage
        return steps | {"open": shard["open"], "asked": shard["asked"], "advantage": advantage, "target": target}


def advantages(values: Floats32, progress: Floats32, discount: float) -> Floats32:
    """[T, B] from the values and the progress before each turn and at the end [T + 1, B].

    A value is the progress so far plus the discounted reward that is still to come.
    """
    to_come = values[1:] - progress[1:]
    gains = np.diff(values, axis=0) - (1 - discount) * to_come
    for turn in reversed(range(len(gains) - 1)):
        gains[turn] += discount * GAE_LAMBDA * gains[turn + 1]
    return gains
