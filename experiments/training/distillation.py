"""`coldstart train distill`: imitate a planner, then improve on it by policy gradient."""

import numpy as np
import torch

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.learned.network import Network, feature_count
from coldstart_gym.data.models import ModelLike
from coldstart_gym.experiments.evaluation.shards import Runner
from coldstart_gym.experiments.training.imitation import Imitation
from coldstart_gym.experiments.training.learner import Learner, Round, exported, hidden_widths, perceptron
from coldstart_gym.experiments.training.outcome import Outcome
from coldstart_gym.experiments.training.policy_gradient import PolicyGradient
from coldstart_gym.experiments.training.practice import SHARD_USERS, Practice, draw_shards
from coldstart_gym.experiments.training.runs import Run
from coldstart_gym.models.fitted import group_model_of


def distill(
    model: ModelLike,
    out: PathLike,
    *,
    teacher: str = "greedy",
    budget: int = 5,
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
        finetune: the share of the run, at its end, that goes to policy gradient. 0 is imitation alone.
        width: of the two hidden layers.
        shards: in a round. So many workers can label at once.
        workers, scheduler: where the teacher labels, as in `Runner`.

    `Run` explains the other arguments.
    """
    if not 0 <= finetune < 1:
        raise InputError(f"finetune is a share of the run, from 0 to under 1, not {finetune}")
    run = Run(model, out, teacher, budget, steps, minutes, seed, device, workers, scheduler)
    widths, shards = hidden_widths(run.model, width), whole_number("shards", shards, 1, 4096)
    with Runner(workers, scheduler=scheduler) as runner:
        settings = {"method": "distill", "finetune": finetune, "width": widths[0], "shards": shards}
        return run.train(lambda: Student(run.teacher, runner, widths, finetune, shards, run.device), settings, progress)


class Student(Learner):
    """A network that practises on simulated users: first with the teacher's labels, then with the reward alone."""

    def __init__(
        self, teacher: Agent, runner: Runner, widths: list[int], finetune: float, shards: int, device: torch.device
    ) -> None:
        model = teacher.model
        self.teacher, self.runner, self.finetune, self.shards = teacher, runner, finetune, shards
        self.layers = perceptron([feature_count(group_model_of(model).groups), *widths, len(model.questions)]).to(
            device
        )
        self.imitation = Imitation(model, self.layers, device)
        self.gradient = PolicyGradient(model, self.layers, device)

    def learn(self, rng: np.random.Generator, progress: float) -> Round:
        teacher, switch = self.teacher, 1 - self.finetune
        if progress < switch:
            parts = draw_shards(rng, self.shards, min(teacher.block, SHARD_USERS), teacher.budget)
            shards = self.runner.map(Practice(teacher.model, self.network(), teacher), parts)
            figures = self.imitation.learn(shards, rng, progress / switch)
        else:
            parts = draw_shards(rng, self.shards, SHARD_USERS, teacher.budget)
            shards = list(map(Practice(teacher.model, self.network()), parts))  # too quick to be worth sending out
            figures = self.gradient.learn(shards, rng, (progress - switch) / self.finetune)
        return Round(sum(part.users * part.budget for part in parts), figures)

    def network(self) -> Network:
        return exported(self.layers)

    def tensors(self) -> list[torch.Tensor]:
        return self.imitation.tensors() + self.gradient.tensors()
