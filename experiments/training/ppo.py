"""`coldstart train ppo`: sb3-contrib's MaskablePPO, from scratch."""

import math
from typing import Any, Unpack

import numpy as np
import torch
from gymnasium.spaces import Box
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnvWrapper

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Floats32
from coldstart_gym.agents.learned.network import Network
from coldstart_gym.data.models import ModelLike
from coldstart_gym.experiments.training.designs import Design, ItemDesign
from coldstart_gym.experiments.training.layers import log_probability
from coldstart_gym.experiments.training.learner import Learner, RoundReport, optimised_tensors
from coldstart_gym.experiments.training.outcome import Outcome
from coldstart_gym.experiments.training.runs import Run, RunKeywords
from coldstart_gym.sb3 import ColdStartVecEnv

ENVIRONMENTS = 256
ROLLOUT_STEPS = 20  # of each environment in a round, rounded up to whole episodes
BATCH = 512
EPOCHS = 2
GAE_LAMBDA = 0.7
ENTROPY_BONUS = 0.01  # at first; it falls to zero with the learning rate


def train_ppo(model: ModelLike, out: PathLike, *, progress: bool = False, **keywords: Unpack[RunKeywords]) -> Outcome:
    """Train on episodes of `budget` turns, and write the policy file `out`. The arguments are those of `distill`.

    The teacher is only measured, by `workers` or a `scheduler`, for its line in the log.
    """
    run = Run(model, out, **keywords)
    return run.train(lambda: PPO(run), {"method": "ppo"}, progress)


class PPO(Learner):
    """A round is one rollout under the dense reward, and its updates."""

    def __init__(self, run: Run) -> None:
        setting = run.setting
        self.design = run.design
        _, dense = setting.task.rewards
        environment = run.environment.with_keywords(observation=run.design.observation, reward=dense)
        self.env = NetworkInputs(ColdStartVecEnv(environment.id, ENVIRONMENTS, **environment.keywords), run.design)
        self.algorithm = MaskablePPO(
            "MlpPolicy",
            self.env,
            n_steps=setting.budget * math.ceil(ROLLOUT_STEPS / setting.budget),
            batch_size=BATCH,
            n_epochs=EPOCHS,
            gamma=1.0,
            gae_lambda=GAE_LAMBDA,
            policy_kwargs={
                "net_arch": run.design.hidden_widths,
                "activation_fn": torch.nn.ReLU,
                "optimizer_kwargs": {"fused": True},
            },
            device=run.device,
        )
        self.algorithm.set_logger(Logger(None, []))
        policy = self.algorithm.policy
        if isinstance(run.design, ItemDesign):
            policy.action_net = run.design.head().to(run.device)
            # A turn's gain is about 0.01, which the noise of a random value head would drown.
            torch.nn.init.zeros_(policy.value_net.weight)
            policy.optimizer = policy.optimizer_class(policy.parameters(), **policy.optimizer_kwargs)
        if setting.screen > 1:
            policy.action_dist = ScreenDistribution(len(setting.model.questions), setting.screen)

    def learn(self, rng: np.random.Generator, progress: float) -> RoundReport:
        algorithm = self.algorithm
        algorithm.set_random_seed(int(rng.integers(2**32)))
        self.env.seed(int(rng.integers(2**63)))
        algorithm.lr_schedule = lambda _: self.design.ppo_rate * (1 - progress)
        algorithm.ent_coef = ENTROPY_BONUS * (1 - progress)
        steps = ENVIRONMENTS * algorithm.n_steps
        algorithm.learn(steps)
        figures = {tag: value for tag, value in algorithm.logger.name_to_value.items() if tag.startswith("train/")}
        return RoundReport(steps, {"loss": figures["train/loss"]} | figures)

    def network(self) -> Network:
        policy = self.algorithm.policy
        return self.design.network([*policy.mlp_extractor.policy_net, policy.action_net])

    def tensors(self) -> list[torch.Tensor]:
        return optimised_tensors(self.algorithm.policy.optimizer)


class NetworkInputs(VecEnvWrapper):
    """Turns the environment's observations into the scaled inputs of the policy's network."""

    def __init__(self, env: ColdStartVecEnv, design: Design) -> None:
        super().__init__(env, observation_space=Box(-np.inf, np.inf, (design.input_width,)))
        self.design = design

    def reset(self) -> Floats32:
        return self._inputs(self.venv.reset())

    def step_wait(self) -> Any:
        observations, rewards, ended, infos = self.venv.step_wait()
        return self._inputs(observations), rewards, ended, infos

    def _inputs(self, observations: Any) -> Floats32:
        return self.design.scaled(self.design.inputs_from(observations))


class ScreenDistribution(MaskableCategoricalDistribution):
    """The tiles of a screen, drawn without replacement from one set of logits.

    sb3-contrib would draw each tile from logits of its own, and so could show an item twice. The entropy is that of
    the first tile.
    """

    def __init__(self, question_count: int, screen: int) -> None:
        super().__init__(question_count)
        self.screen = screen

    def apply_masking(self, masks: Any) -> None:
        """The environment repeats its mask for each tile."""
        super().apply_masking(None if masks is None else masks[:, : self.action_dim])

    def log_prob(self, actions: torch.Tensor) -> torch.Tensor:
        return log_probability(self.distribution.logits, actions.long())

    def sample(self) -> torch.Tensor:
        logits = self.distribution.logits
        gumbel_noise = -torch.empty_like(logits).exponential_().log()
        return (logits + gumbel_noise).topk(self.screen).indices

    def mode(self) -> torch.Tensor:
        return self.distribution.logits.topk(self.screen).indices
