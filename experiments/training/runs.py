"""A training run, whatever the learner: its length, checkpoints, TensorBoard log and policy file."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.utils.tensorboard import SummaryWriter

from coldstart_gym._util.archive import PathLike, read_archive
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.learned import network
from coldstart_gym.agents.learned.policy import NetworkAgent
from coldstart_gym.data.models import ModelLike, load_model
from coldstart_gym.episodes import checked_budget
from coldstart_gym.experiments.evaluation.entrants import as_agent
from coldstart_gym.experiments.evaluation.evaluator import evaluate
from coldstart_gym.experiments.evaluation.groups import GroupResult
from coldstart_gym.experiments.reporting import report
from coldstart_gym.experiments.training.checkpoints import Position, restore_checkpoint, save_checkpoint
from coldstart_gym.experiments.training.learner import Learner, checked_device
from coldstart_gym.experiments.training.outcome import Outcome
from coldstart_gym.models.fitted import group_model_of

DEFAULT_MINUTES = 2.0
CHECKPOINT_SECONDS = 10.0
LOG_POINTS = 50
WATCHED_USERS = 4096  # behind each logged accuracy
TEACHER_TURNS = 160  # times its block of users: what a slow teacher is asked, to measure its accuracy


class Run:
    """The settings that all learners share. A step is one question put to one simulated user.

    Args:
        out: the policy file, written at the end. `OUT.logs` gets TensorBoard's files, and `OUT.checkpoint` lets the
            same call go on after an interruption.
        teacher: an agent's name, with any options. Its accuracy is logged as a line.
        steps, minutes: the length, as one or the other. The last round may pass it. With `steps`, the same seed on the
            same machine gives the same policy, whatever the workers and interruptions.
        device: where torch trains. Users are simulated on the CPU.
    """

    def __init__(
        self,
        model: ModelLike,
        out: PathLike,
        teacher: str,
        budget: int,
        steps: int | None,
        minutes: float | None,
        seed: int,
        device: str,
        workers: int | None,
        scheduler: str | None,
    ) -> None:
        self.model, self.out = load_model(model), _checked_out(out)
        self.budget, self.seed = checked_budget(self.model, budget), whole_number("seed", seed, 0)
        self.steps, self.minutes = _checked_length(steps, minutes)
        self.device, self.workers, self.scheduler = checked_device(device), workers, scheduler
        self.checkpoint, self.logs = Path(f"{out}.checkpoint"), Path(f"{out}.logs")
        self.teacher_name, self.teacher = str(teacher), as_agent(teacher, self.model, budget, seed)
        if not self.teacher.stateless:
            raise InputError(f"{teacher} cannot teach: name one of the package's agents, such as greedy or uct")

    def train(self, build: Callable[[], Learner], own_settings: dict[str, Any], progress: bool) -> Outcome:
        """Run the learner that `build` makes to the end, from the checkpoint if there is one."""
        settings = own_settings | {"model_hash": self.model.fingerprint, "teacher": self.teacher_name}
        settings |= {"budget": self.budget, "steps": self.steps, "minutes": self.minutes, "seed": self.seed}
        with _repeatable(int(self._rng(0).integers(2**63))):
            learner = build()
            tensors = learner.tensors()
            position = (
                restore_checkpoint(self.checkpoint, settings, tensors) if self.checkpoint.exists() else Position()
            )
            resumed_at, saved = position.steps, -math.inf
            label = f"resuming at step {resumed_at:,}" if resumed_at else "training"
            with report.progress(label, 1, show=progress) as advance, self._log(resumed_at) as log:
                advance(self._progress(position))
                teacher = self._score_teacher()
                for figures, gain, due in self._rounds(learner, position):
                    if due:
                        log(position.steps, figures, policy := self._score(learner), teacher)
                    if time.monotonic() - saved >= CHECKPOINT_SECONDS and self._progress(position) < 1:
                        save_checkpoint(self.checkpoint, settings, position, tensors)
                        saved = time.monotonic()
                    advance(gain)
        learner.network().save(self.out, self.model, self.budget, settings)
        self.checkpoint.unlink(missing_ok=True)
        length = position.steps, position.milliseconds / 1000, resumed_at
        return Outcome(self.model, self.budget, self.out, self.logs, *length, policy, teacher)

    def _rounds(self, learner: Learner, position: Position) -> Iterator[tuple[dict[str, float], float, bool]]:
        """Advance `position` by rounds. Each gives its figures, its share of the run, and whether to log it."""
        began, before = time.monotonic() - position.milliseconds / 1000, self._progress(position)
        if before >= 1:
            raise InputError(f"{self.checkpoint} is damaged (it is past the run's end): delete it to start again")
        while before < 1:
            start = time.monotonic()
            steps, figures = learner.learn(self._rng(2, position.rounds), before)
            figures["steps_per_second"] = steps / max(time.monotonic() - start, 1e-6)
            position.rounds, position.steps = position.rounds + 1, position.steps + steps
            position.milliseconds = int(1000 * (time.monotonic() - began))
            after = self._progress(position)
            yield figures, after - before, not before or int(after * LOG_POINTS) > int(before * LOG_POINTS)
            before = after

    def _progress(self, position: Position) -> float:
        done, length = (position.milliseconds, 60_000 * self.minutes) if self.minutes else (position.steps, self.steps)
        return float(min(done, length or 1) / (length or 1))

    def _rng(self, *purpose: int) -> np.random.Generator:
        """Every user's seed comes from here, so training never meets the users of a seed that a person would pick."""
        return np.random.default_rng([self.seed, *purpose])

    def _score(self, learner: Learner) -> GroupResult:
        agent = NetworkAgent(self.model, self.budget, network=learner.network())
        return self._evaluate("policy", agent, WATCHED_USERS, workers=1)

    def _score_teacher(self) -> GroupResult:
        users = min(
            max(TEACHER_TURNS * self.teacher.block // self.budget, group_model_of(self.model).groups), WATCHED_USERS
        )
        return self._evaluate(self.teacher_name, self.teacher, users, workers=self.workers, scheduler=self.scheduler)

    def _evaluate(self, label: str, agent: Agent, users: int, **where: Any) -> GroupResult:
        seed = int(self._rng(1).integers(2**63))
        result: GroupResult = evaluate(self.model, {label: agent}, self.budget, users, seed, **where)[label]
        return result

    @contextmanager
    def _log(self, steps: int) -> Iterator[Callable[[int, dict[str, float], GroupResult, GroupResult], None]]:
        """Two TensorBoard runs with the same tags, so that the teacher is a line in the policy's charts."""
        # What an earlier run logged past this step is hidden.
        ours, theirs = (SummaryWriter(self.logs / name, purge_step=steps + 1) for name in ("policy", "teacher"))

        def log(step: int, figures: dict[str, float], policy: GroupResult, teacher: GroupResult) -> None:
            for writer, result, own in ((ours, policy, figures), (theirs, teacher, {})):
                scores = {"accuracy": result.accuracy.mean, "claimed_accuracy": result.claimed_accuracy.mean}
                for tag, value in (scores | own).items():
                    writer.add_scalar(tag, value, step)
                writer.flush()

        with ours, theirs:
            yield log


def _checked_length(steps: int | None, minutes: float | None) -> tuple[int | None, float | None]:
    if steps is not None and minutes is not None:
        raise InputError("give the run's length in steps or in minutes, not both")
    if steps is not None:
        return whole_number("steps", steps, 1), None
    if minutes is not None and not 0 < minutes < math.inf:
        raise InputError(f"minutes must be a number above 0, not {minutes}")
    return None, float(minutes or DEFAULT_MINUTES)


def _checked_out(out: PathLike) -> Path:
    """`out`, unless writing there would destroy something other than an older policy."""
    if Path(out).exists():
        try:
            read_archive(out, "policy", network.FORMAT_VERSION)
        except (InputError, IsADirectoryError):
            raise InputError(f"{out} exists and is not a policy file: give another name") from None
    return Path(out)


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """Seed torch, and keep to one thread: sums then round alike on any number of cores, at little cost at this size."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
