"""`coldstart train distill`: imitate a planner, then improve on it by policy gradient."""

from typing import Any

import numpy as np
import torch

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.agents.learned.network import Network
from coldstart_gym.data.models import ModelLike
from coldstart_gym.experiments.evaluation.shards import Runner
from coldstart_gym.experiments.training.environments import choose_environment
from coldstart_gym.experiments.training.imitation import Imitation
from coldstart_gym.experiments.training.learner import Learner, Round
from coldstart_gym.experiments.training.length import Length
from coldstart_gym.experiments.training.outcome import Outcome
from coldstart_gym.experiments.training.policy_gradient import PolicyGradient
from coldstart_gym.experiments.training.practice import SHARD_USERS, Practice, draw_shards
from coldstart_gym.experiments.training.runs import Run

MAX_SHARDS = 4096


def distill(
    model: ModelLike,
    out: PathLike,
    *,
    teacher: str | None = None,
    task: str | None = None,
    users: str | None = None,
    ratings: Any = None,
    budget: int | None = None,
    screen: int = 1,
    patience: float | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    finetune: float = 0.5,
    width: int | None = None,
    shards: int = 16,
    seed: int = 0,
    device: str = "cpu",
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Outcome:
    """Train one network for every budget up to `budget`, and write it to the policy file `out`.

    Args:
        model, task, users, ratings, budget, screen, patience: what to train on, as in `choose_environment`.
        steps, minutes: how long, as in `Length`.
        finetune: the share of the run, at its end, that goes to policy gradient. 0 is imitation alone.
        shards: how many pieces a round is cut into. So many workers can label at once.
        workers, scheduler: where the teacher labels, as in `Runner`.

    `Run` explains the other arguments.
    """
    if not 0 <= finetune < 1:
        raise InputError(f"finetune is a share of the run, from 0 to under 1, not {finetune}")
    shards = whole_number("shards", shards, 1, MAX_SHARDS)
    environment = choose_environment(
        model, task=task, users=users, ratings=ratings, budget=budget, screen=screen, patience=patience
    )
    run = Run(environment, out, teacher, Length.of(steps, minutes), width, seed, device, workers, scheduler)
    with Runner(workers, scheduler=scheduler) as runner:
        settings = {"method": "distill", "finetune": finetune, "shards": shards}
        return run.train(lambda: Student(run, runner, finetune, shards), settings, progress)


class Student(Learner):
    """A network that practises on the training users: first with the teacher's labels, then with the reward alone."""

    def __init__(self, run: Run, runner: Runner, finetune: float, shards: int) -> None:
        self.setting = run.setting
        self.design = run.design
        self.teacher = run.teacher
        self.runner = runner
        self.finetune = finetune
        self.shards = shards
        self.layers = run.design.layers().to(run.device)
        self.imitation = Imitation(run.setting, run.design, self.layers, run.device)
        self.policy_gradient = PolicyGradient(run.design, self.layers, run.device)

    def learn(self, rng: np.random.Generator, progress: float) -> Round:
        imitation_share = 1 - self.finetune
        if progress < imitation_share:
            parts = draw_shards(rng, self.shards, min(self.teacher.block, SHARD_USERS), self.setting)
            shards = self.runner.map(Practice(self.setting, self.network(), self.teacher), parts)
            figures = self.imitation.learn(shards, rng, progress / imitation_share)
        else:
            parts = draw_shards(rng, self.shards, SHARD_USERS, self.setting)
            practice = Practice(self.setting, self.network())
            shards = [practice(part) for part in parts]  # too quick to be worth sending out
            figures = self.policy_gradient.learn(shards, rng, (progress - imitation_share) / self.finetune)
        return Round(sum(len(shard["asked"]) for shard in shards), figures)

    def network(self) -> Network:
        return self.design.network(list(self.layers))

    def tensors(self) -> list[torch.Tensor]:
        return self.imitation.tensors() + self.policy_gradient.tensors()
