"""Fine-tuning: an actor-critic policy gradient on the top probability at the end.

That is the expectation of the environment's 0/1 reward given the answers, so it has the same optimum and less noise.
"""

import numpy as np
import torch

from coldstart_gym._util.arrays import Floats
from coldstart_gym.agents.learned.network import feature_count
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.experiments.training.learner import descend, log_chances, optimised_tensors, perceptron
from coldstart_gym.experiments.training.practice import SHARPNESS
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.fitted import group_model_of

BATCH = 1024
RATE, CRITIC_RATE = 1e-4, 3e-3
WARM_UP = 0.1  # of the fine-tuning: the student's rate rises from zero while the critic learns
TRACE = 0.25  # the lambda of generalised advantage estimation (Schulman et al., 2016)
CRITIC_WIDTH = 64


class PolicyGradient:
    """One pass over each round's interviews, for the student and for its critic."""

    def __init__(self, model: UserModel, student: torch.nn.Module, device: torch.device) -> None:
        self.student, self.device = student, device
        self.critic = perceptron([feature_count(group_model_of(model).groups) + 1, CRITIC_WIDTH, CRITIC_WIDTH, 1]).to(
            device
        )
        self.optimizer, self.critic_optimizer = (
            torch.optim.Adam(network.parameters(), fused=True) for network in (student, self.critic)
        )

    def learn(self, shards: list[Arrays], rng: np.random.Generator, progress: float) -> dict[str, float]:
        judged = [self._judge(shard) for shard in shards]
        steps = {name: np.concatenate([shard[name] for shard in judged]) for name in judged[0]}
        steps["advantage"] /= steps["advantage"].std() + 1e-9
        rate, losses = RATE * min(progress / WARM_UP, 1 - progress), []
        for rows in np.array_split(rng.permutation(len(steps["asked"])), -(-len(steps["asked"]) // BATCH)):
            batch = {name: torch.as_tensor(array[rows], device=self.device) for name, array in steps.items()}
            chances = log_chances(SHARPNESS * self.student(batch["inputs"]), steps["open"][rows])
            loss = -(chances.gather(1, batch["asked"][:, None])[:, 0] * batch["advantage"]).mean()
            error = (self._value(batch["inputs"], batch["turn"], batch["confidence"]) - batch["target"]).square().mean()
            critic_rate = CRITIC_RATE * (1 - progress)
            losses.append((descend(self.optimizer, loss, rate), descend(self.critic_optimizer, error, critic_rate)))
        return dict(zip(("finetune/loss", "finetune/critic_loss"), np.mean(losses, 0).tolist(), strict=True))

    def tensors(self) -> list[torch.Tensor]:
        return optimised_tensors(self.optimizer) + optimised_tensors(self.critic_optimizer)

    def _value(self, inputs: torch.Tensor, turn: torch.Tensor, confidence: torch.Tensor) -> torch.Tensor:
        """The expected top probability at the end, which is at least the present one.

        The turn stands in for how many good questions have been used up.
        """
        share: torch.Tensor = self.critic(torch.cat([inputs, turn.log1p()[..., None]], -1))[..., 0].sigmoid()
        return confidence + (1 - confidence) * share

    def _judge(self, shard: Arrays) -> Arrays:
        """A shard's steps in one flat list, each with its advantage and the critic's target."""
        confidence = shard["confidence"].astype(np.float32)
        steps = shard | {"confidence": confidence[:-1], "turn": np.indices(shard["asked"].shape, np.float32)[0]}
        with torch.no_grad():
            given = (torch.as_tensor(steps[name], device=self.device) for name in ("inputs", "turn", "confidence"))
            values = self._value(*given).numpy(force=True)
        steps["advantage"] = advantages(np.vstack([values, confidence[-1]]))
        steps["target"] = values + steps["advantage"]
        return {name: array.reshape(-1, *array.shape[2:]) for name, array in steps.items()}


def advantages(values: Floats) -> Floats:
    """[T, B] from each turn's values [T + 1, B], of which the last are the rewards."""
    gains = np.diff(values, axis=0)
    for turn in reversed(range(len(gains) - 1)):
        gains[turn] += TRACE * gains[turn + 1]
    return gains
