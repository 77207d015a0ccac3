"""`coldstart train ppo`: sb3-contrib's MaskablePPO, from scratch."""

import math
from typing import Any, NamedTuple, Unpack

import numpy as np
import torch
from gymnasium.spaces import Box
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnvWrapper

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Flags, Floats32
from coldstart_gym.agents.learned.network import Network
from coldstart_gym.data.models import ModelLike
from coldstart_gym.envs.spaces import action_space
from coldstart_gym.experiments.training.designs import Design, ItemDesign
from coldstart_gym.experiments.training.feed_design import FeedDesign, HitsToCome
from coldstart_gym.experiments.training.layers import log_probability
from coldstart_gym.experiments.training.learner import Learner, RoundReport, optimised_tensors
from coldstart_gym.experiments.training.outcome import Outcome
from coldstart_gym.experiments.training.runs import Run, RunKeywords
from coldstart_gym.sb3 import ColdStartVecEnv

ENVIRONMENTS = 256
GAE_LAMBDA = 0.7
ENTROPY_BONUS = 0.01  # at first; it falls to zero with the learning rate


class Schedule(NamedTuple):
    """A round takes `rollout_steps` in each environment, rounded up to whole episodes, and then its `epochs`."""

    rollout_steps: int
    batch: int
    epochs: int


SCHEDULE = Schedule(rollout_steps=20, batch=512, epochs=2)
FEED_SCHEDULE = Schedule(rollout_steps=6, batch=128, epochs=1)  # there, a step costs less to play than to learn from


def train_ppo(model: ModelLike, out: PathLike, *, progress: bool = False, **keywords: Unpack[RunKeywords]) -> Outcome:
    """Train a network from the reward alone, with MaskablePPO, and write it to the policy file `out`.

    The arguments are those of `distill`. The `teacher` teaches nothing here: its score is only logged, for comparison.
    """
    run = Run(model, out, **keywords)
    return run.train(lambda: PPO(run), {"method": "ppo"}, progress)


class PPO(Learner):
    """A round is one rollout under the dense reward, and its updates."""

    def __init__(self, run: Run) -> None:
        setting = run.setting
        self.design = design = run.design
        environment = run.environment.with_keywords(observation=design.observation)
        self.env: NetworkInputs
        if isinstance(design, FeedDesign):
            self.env = CandidateActions(ColdStartVecEnv(environment.id, ENVIRONMENTS, **environment.keywords), design)
            schedule, hidden_widths, logit_count = FEED_SCHEDULE, [], design.candidates.count
        else:
            _, dense = setting.task.rewards
            envs = ColdStartVecEnv(environment.id, ENVIRONMENTS, reward=dense, **environment.keywords)
            self.env = NetworkInputs(envs, design)
            schedule, hidden_widths, logit_count = (
                SCHEDULE,
                design.hidden_widths,
                len(setting.model.questions),
            )
        self.algorithm = MaskablePPO(
            "MlpPolicy",
            self.env,
            n_steps=setting.budget * math.ceil(schedule.rollout_steps / setting.budget),
            batch_size=schedule.batch,
            n_epochs=schedule.epochs,
            gamma=run.discount,
            gae_lambda=GAE_LAMBDA,
            policy_kwargs={
                "net_arch": hidden_widths,
                "activation_fn": torch.nn.ReLU,
                "optimizer_kwargs": {"fused": True},
            },
            device=run.device,
        )
        self.algorithm.set_logger(Logger(None, []))
        policy = self.algorithm.policy
        if isinstance(design, ItemDesign):
            policy.action_net = design.head().to(run.device)
            # A turn's gain is about 0.01, which the noise of a random value head would drown.
            torch.nn.init.zeros_(policy.value_net.weight)
        elif isinstance(design, FeedDesign):
            policy.action_net = design.head().to(run.device)
            policy.value_net = HitsToCome(design.candidates).to(run.device)  # type: ignore[assignment]
        policy.optimizer = policy.optimizer_class(policy.parameters(), **policy.optimizer_kwargs)
        if setting.screen > 1:
            policy.action_dist = ScreenDistribution(logit_count, setting.screen)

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


class CandidateActions(NetworkInputs):
    """A feed whose actions are the policy's candidates, and whose reward is their expected hits."""

    design: FeedDesign

    def __init__(self, env: ColdStartVecEnv, design: FeedDesign) -> None:
        super().__init__(env, design)
        self.episodes = env.simulator.episodes
        self.action_space = action_space(design.candidates.count, self.episodes.screen)

    def step_async(self, actions: np.ndarray) -> None:
        screens = np.take_along_axis(self._tiles, actions.reshape(self.num_envs, -1), axis=1)
        self._rewards = self.design.expected_hits(self._latest_inputs, screens)
        self.venv.step_async(screens.reshape(actions.shape))

    def step_wait(self) -> Any:
        inputs, _, ended, infos = super().step_wait()
        return inputs, self._rewards, ended, infos

    def action_masks(self) -> Flags:
        """[B, screen * C] true for a candidate that has not been shown."""
        return np.tile(np.take_along_axis(self.episodes.mask, self._tiles, axis=1) == 1, self.episodes.screen)

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        """sb3-contrib asks for the masks in this way."""
        if method_name == "action_masks":
            return list(self.action_masks())
        return super().env_method(method_name, *args, **kwargs)

    def _inputs(self, observations: Any) -> Floats32:
        self._latest_inputs = super()._inputs(observations)
        self._tiles = self.design.candidates.tiles(self._latest_inputs)
        return self._latest_inputs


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
