"""`coldstart train distill`: imitate a planner, then improve on it by the reward."""

from typing import Unpack

import numpy as np
import torch

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.agents.learned.network import Network
from coldstart_gym.data.models import ModelLike
from coldstart_gym.experiments.evaluation.shards import Runner
from coldstart_gym.experiments.training.designs import ItemDesign
from coldstart_gym.experiments.training.environments import is_feed_id
from coldstart_gym.experiments.training.feature_tuning import FeatureTuning
from coldstart_gym.experiments.training.imitation import Imitation
from coldstart_gym.experiments.training.learner import Learner, RoundReport
from coldstart_gym.experiments.training.outcome import Outcome
from coldstart_gym.experiments.training.policy_gradient import PolicyGradient
from coldstart_gym.experiments.training.practice import SHARD_USERS, Practice, draw_shards
from coldstart_gym.experiments.training.runs import Run, RunKeywords

DEFAULT_FINETUNE = 0.5
MAX_SHARDS = 4096
# With exploration it would show unlikely items, which are not among a student's candidates.
FEED_TEACHER = "farsighted:exploration=0"


def distill(
    model: ModelLike,
    out: PathLike,
    *,
    finetune: float | None = None,
    shards: int = 16,
    progress: bool = False,
    **keywords: Unpack[RunKeywords],
) -> Outcome:
    """Train a network to imitate a planner, improve it on the reward, and write it to a policy file.

    The policy plays every budget up to the one that it is trained with.

    Args:
        model: an environment's id, or a model, its name or its file.
        out: the policy file to write. After an interruption, the same call resumes.
        finetune: the share of the run, at its end, that learns from the reward. 0 is imitation alone. By default
            it is a half, and 0 for recommending to simulated users.
        shards: how many pieces each round is cut into. That many workers can run the teacher at once.
        keywords: the options of `coldstart train distill`. `teacher`, `steps`, `minutes`, `discount`, `width`, `seed`,
            `device`, `workers`, `scheduler` and `force` set up the run. `task`, `users`, `ratings`, `new_users`,
            `budget`, `screen`, `patience`, `items`, `groups` and `data_set` choose the environment.
    """
    if finetune is not None and not 0 <= finetune < 1:
        raise InputError(f"finetune is a share of the run, from 0 to under 1, not {finetune}")
    shards = whole_number("shards", shards, 1, MAX_SHARDS)
    if is_feed_id(model) and not keywords.get("teacher"):
        keywords["teacher"] = FEED_TEACHER
    run = Run(model, out, **keywords)
    share = _default_finetune(run) if finetune is None else finetune
    if run.discount != 1 and (share == 0 or _tunes_features(run)):
        cause = "this run only imitates" if share == 0 else "this run is fine-tuned on the final score alone"
        raise InputError(f"a discount would change nothing, because {cause}: leave it out, or train with ppo")
    with Runner(run.workers, scheduler=run.scheduler) as runner:
        settings = {"method": "distill", "finetune": share, "shards": shards}
        return run.train(lambda: Student(run, runner, share, shards), settings, progress)


def _default_finetune(run: Run) -> float:
    """What a policy learns from the simulated users' NDCG does not carry over to real users, so that is left off."""
    simulated_recommending = isinstance(run.design, ItemDesign) and run.setting.users.count is None
    return 0.0 if simulated_recommending else DEFAULT_FINETUNE


def _tunes_features(run: Run) -> bool:
    """Whether the users are so few, and the network so large, that a policy gradient would learn them by heart."""
    return isinstance(run.design, ItemDesign) and run.setting.users.count is not None


class Student(Learner):
    """A network that practises on the training users: first with the teacher's labels, then with the reward alone.

    Fine-tuning is by `PolicyGradient`, or by `FeatureTuning` for recommending to real users.
    """

    def __init__(self, run: Run, runner: Runner, finetune: float, shards: int) -> None:
        self.setting = run.setting
        self.design = run.design
        self.teacher = run.teacher
        self.runner = runner
        self.finetune = finetune
        self.shards = shards
        self.layers = run.design.layers().to(run.device)
        self.imitation = Imitation(run.setting, run.design, self.layers, run.device)
        self.finetuning: PolicyGradient | FeatureTuning
        if _tunes_features(run):
            assert isinstance(run.design, ItemDesign) and run.setting.users.count is not None
            self.finetuning = FeatureTuning(run.setting, run.design, self.layers, run.setting.users.count)
        else:
            self.finetuning = PolicyGradient(run.setting, run.design, self.layers, shards, run.discount, run.device)

    def learn(self, rng: np.random.Generator, progress: float) -> RoundReport:
        imitation_share = 1 - self.finetune
        if progress >= imitation_share:
            return self.finetuning.learn(rng, (progress - imitation_share) / self.finetune)
        parts = draw_shards(rng, self.shards, min(self.teacher.block, SHARD_USERS), self.setting)
        shards = self.runner.map(Practice(self.setting, self.network(), self.teacher), parts)
        figures = self.imitation.learn(shards, rng, progress / imitation_share)
        return RoundReport(sum(len(shard["asked"]) for shard in shards), figures)

    def network(self) -> Network:
        return self.finetuning.network()

    def tensors(self) -> list[torch.Tensor]:
        return self.imitation.tensors() + self.finetuning.tensors()
