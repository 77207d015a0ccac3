"""`coldstart train ppo`: sb3-contrib's MaskablePPO, from scratch."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Floats32
from coldstart_gym.agents.learned.network import Network, feature_count, features
from coldstart_gym.data.models import ModelLike
from coldstart_gym.experiments.training.learner import Learner, Round, exported, hidden_widths, optimised_tensors
from coldstart_gym.experiments.training.outcome import Outcome
from coldstart_gym.experiments.training.runs import Run
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.fitted import group_model_of
from coldstart_gym.sb3 import ColdStartVecEnv

ENVIRONMENTS = 256
ROLLOUT = 20  # steps of each environment in a round, rounded up to whole episodes
RATE = 3e-3
SETTINGS: dict[str, Any] = {"batch_size": 512, "n_epochs": 2, "gamma": 1.0, "gae_lambda": 0.7, "ent_coef": 0.01}


def train_ppo(
    model: ModelLike,
    out: PathLike,
    *,
    teacher: str = "greedy",
    budget: int = 5,
    steps: int | None = None,
    minutes: float | None = None,
    width: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Outcome:
    """Train on episodes of `budget` questions, and write the policy file `out`.

    The teacher is only measured, by `workers` or a `scheduler`, for its line in the log. `width` is that of the two
    hidden layers. `Run` explains the other arguments.
    """
    run = Run(model, out, teacher, budget, steps, minutes, seed, device, workers, scheduler)
    widths = hidden_widths(run.model, width)
    settings = {"method": "ppo", "width": widths[0]}
    return run.train(lambda: PPO(run.model, run.budget, widths, run.device), settings, progress)


class FeatureEnv(ColdStartVecEnv):
    """The environment with the dense reward, seen through the inputs of a policy file's network."""

    def __init__(self, model: UserModel, budget: int) -> None:
        super().__init__(num_envs=ENVIRONMENTS, model=model, budget=budget, observation="belief", reward="confidence")
        self.observation_space = Box(-1, 3, (feature_count(group_model_of(model).groups),))

    def reset(self) -> Floats32:
        return self._features(super().reset())

    def step_wait(self) -> Any:
        observations, *rest = super().step_wait()
        return self._features(observations), *rest

    def _features(self, observations: Floats32) -> Floats32:
        return features(observations[:, :-1], observations[:, -1:] * self.budget)


class PPO(Learner):
    """A round is one rollout and its updates."""

    def __init__(self, model: UserModel, budget: int, widths: list[int], device: torch.device) -> None:
        self.env = FeatureEnv(model, budget)
        self.algorithm = MaskablePPO(
            "MlpPolicy",
            self.env,
            n_steps=ROLLOUT + -ROLLOUT % budget,
            policy_kwargs={"net_arch": widths, "activation_fn": torch.nn.ReLU, "optimizer_kwargs": {"fused": True}},
            device=device,
            **SETTINGS,
        )
        self.algorithm.set_logger(Logger(None, []))

    def learn(self, rng: np.random.Generator, progress: float) -> Round:
        algorithm, steps = self.algorithm, ENVIRONMENTS * self.algorithm.n_steps
        algorithm.set_random_seed(int(rng.integers(2**32)))
        self.env.seed(int(rng.integers(2**63)))
        algorithm.lr_schedule = lambda _: RATE * (1 - progress)
        algorithm.ent_coef = SETTINGS["ent_coef"] * (1 - progress)
        algorithm.learn(steps)
        logged = algorithm.logger.name_to_value
        return Round(steps, {"loss": logged["train/loss"]} | {tag: logged[tag] for tag in logged if "train/" in tag})

    def network(self) -> Network:
        policy = self.algorithm.policy
        return exported([*policy.mlp_extractor.policy_net, policy.action_net])

    def tensors(self) -> list[torch.Tensor]:
        return optimised_tensors(self.algorithm.policy.optimizer)
