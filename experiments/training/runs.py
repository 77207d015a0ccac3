"""A training run, whatever the learner: its rounds, checkpoints, TensorBoard log and policy file."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any, Unpack

import joblib
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from coldstart_gym._util.archive import PathLike, read_archive
from coldstart_gym._util.arrays import checked_numbers
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.learned import policy_file
from coldstart_gym.agents.learned.policy import NetworkAgent
from coldstart_gym.data.models import ModelLike
from coldstart_gym.experiments.evaluation.evaluator import evaluate_setting
from coldstart_gym.experiments.evaluation.results import Result
from coldstart_gym.experiments.reporting import report
from coldstart_gym.experiments.training.checkpoints import restore_checkpoint, save_checkpoint
from coldstart_gym.experiments.training.curves import TrainingCurves
from coldstart_gym.experiments.training.designs import Design, ItemDesign
from coldstart_gym.experiments.training.environments import (
    EnvironmentKeywords,
    agent_for,
    choose_environment,
    default_planner,
)
from coldstart_gym.experiments.training.feed_design import FeedDesign
from coldstart_gym.experiments.training.group_design import GroupDesign
from coldstart_gym.experiments.training.learner import Learner, checked_device
from coldstart_gym.experiments.training.length import Length, Position
from coldstart_gym.experiments.training.outcome import Outcome
from coldstart_gym.users import ReplayedUsers

CHECKPOINT_SECONDS = 10.0
MAX_WIDTH = 2048
TEACHER_TURNS = 160  # times its block of users: the most that a slow teacher is asked, to measure its score
LEAST_TEACHER_USERS = 32


class Purpose(IntEnum):
    """Each has a random stream of its own."""

    WEIGHTS = 0
    WATCHED_USERS = 1
    ROUNDS = 2


class RunKeywords(EnvironmentKeywords, total=False):
    """The keywords of `Run`."""

    teacher: str | None
    steps: int | None
    minutes: float | None
    discount: float
    width: int | None
    seed: int
    device: str
    workers: int | None
    scheduler: str | None
    force: bool


class Run:
    """What all learners share.

    Args:
        model, keywords: what to train on, as in `choose_environment`.
        out: the policy file, written at the end. `OUT.logs` gets TensorBoard's files, and `OUT.checkpoint` lets the
            same call go on after an interruption.
        teacher: an agent's name, with any options. By default `greedy` for naming the group, `taste` for
            recommending and `farsighted` for a feed. Its score is logged as a line.
        steps, minutes: how long, as in `Length`.
        discount: how much a reward counts if it comes one turn later. With 1 the whole episode counts alike, as in
            every score. With 0 only the present turn does.
        width: of the network's first hidden layer.
        device: where torch trains. Users and teachers stay on the CPU.
        workers, scheduler: where the teacher runs, as in `Runner`.
        force: whether to replace the policy of a run with other settings. No other kind of file is ever replaced.

    Attributes:
        setting: what is trained on.
        watched: the same with users who are never trained on: the validation split, or other simulated ones.
    """

    def __init__(
        self,
        model: ModelLike,
        out: PathLike,
        *,
        teacher: str | None = None,
        steps: int | None = None,
        minutes: float | None = None,
        discount: float = 1.0,
        width: int | None = None,
        seed: int = 0,
        device: str = "cpu",
        workers: int | None = None,
        scheduler: str | None = None,
        force: bool = False,
        **keywords: Unpack[EnvironmentKeywords],
    ) -> None:
        environment = choose_environment(model, **keywords)
        if "replay" in environment.keywords:
            raise InputError("naming the group is learnt from simulated users: leave out the ratings, or recommend")
        if width is not None:
            whole_number("width", width, 1, MAX_WIDTH)
        self.out = Path(out)
        self.force = force
        self._earlier_run = _run_behind(self.out)
        self.checkpoint = Path(f"{out}.checkpoint")
        self.logs = Path(f"{out}.logs")
        self.length = Length.of(steps, minutes)
        self.discount = float(checked_numbers("discount", discount, (), 0, 1))
        self.seed = whole_number("seed", seed, 0)
        self.device = checked_device(device)
        self.workers = workers
        self.scheduler = scheduler

        self.environment = environment
        self.setting = environment.setting()
        self.design: Design
        if environment.has_splits:
            self.watched = environment.with_keywords(split="validation").setting()
            self.design = FeedDesign(self.setting, width) if environment.is_feed else ItemDesign(self.setting, width)
        else:
            self.watched = self.setting
            self.design = GroupDesign(self.setting, width)
        self.teacher_name = str(teacher or default_planner(self.setting))
        self.teacher = agent_for(self.teacher_name, self.setting, seed)
        if not self.teacher.stateless:
            raise InputError(f"{teacher} cannot teach: name one of the package's agents, such as greedy or taste")

    def train(self, build: Callable[[], Learner], own_settings: dict[str, Any], show_progress: bool) -> Outcome:
        """Run the learner that `build` makes to the end, from the checkpoint if there is one."""
        settings = own_settings | self._settings()
        if self._earlier_run not in (None, settings) and not self.force:
            raise InputError(f"{self.out} holds the policy of another run: give another name, or --force to replace it")
        with _repeatable(int(self._rng(Purpose.WEIGHTS).integers(2**63))):
            learner = build()
            position = self._resume(settings, learner)
            resumed_at = position.steps
            label = f"resuming at step {resumed_at:,}" if resumed_at else "training"
            with (
                report.progress(label, 1, show=show_progress) as advance,
                TrainingCurves(self.logs, resumed_at) as curves,
            ):
                done = self.length.progress(position)
                advance(done)
                teacher = self._score_teacher()
                for figures in self._rounds(learner, position, settings):
                    before = done
                    done = self.length.progress(position)
                    points = self.design.logged_points
                    if position.rounds == 1 or int(done * points) > int(before * points):
                        policy = self._score_policy(learner)
                        curves.add(position.steps, figures, policy, teacher)
                    advance(done - before)

        questions = self.setting.budget * self.setting.screen
        policy_file.save_network(self.out, learner.network(), self.setting.model, questions, settings)
        self.checkpoint.unlink(missing_ok=True)
        seconds = position.milliseconds / 1000
        return Outcome(self.watched, self.out, self.logs, position.steps, seconds, resumed_at, policy, teacher)

    def _settings(self) -> dict[str, Any]:
        """What must stay the same for a run to resume."""
        setting = self.setting
        settings = {
            "model_hash": setting.model.fingerprint,
            "teacher": self.teacher_name,
            "budget": setting.budget,
            "steps": self.length.steps,
            "minutes": self.length.minutes,
            "width": self.design.hidden_widths[0],
            "seed": self.seed,
        }
        if self.discount != 1:  # checkpoints without one have a discount of 1
            settings["discount"] = self.discount
        if self.environment.has_splits:
            settings |= {"screen": setting.screen, "patience": setting.patience, "users": setting.users.description}
        if isinstance(setting.users, ReplayedUsers):
            matrix = setting.users.matrix
            settings["ratings_hash"] = joblib.hash((matrix.indptr, matrix.indices, matrix.data))
        return settings

    def _resume(self, settings: dict[str, Any], learner: Learner) -> Position:
        tensors = learner.tensors()  # also without a checkpoint, since the first call sets the optimizers up
        if not self.checkpoint.exists():
            return Position()
        position = restore_checkpoint(self.checkpoint, settings, tensors)
        if self.length.progress(position) >= 1:
            raise InputError(f"{self.checkpoint} is damaged (it is past the run's end): delete it to start again")
        return position

    def _rounds(self, learner: Learner, position: Position, settings: dict[str, Any]) -> Iterator[dict[str, float]]:
        """Advance `position` to the end, yielding each round's figures. Checkpoints are saved between rounds."""
        run_began = time.monotonic() - position.milliseconds / 1000
        last_saved = -math.inf
        while True:
            round_began = time.perf_counter()
            steps, figures = learner.learn(self._rng(Purpose.ROUNDS, position.rounds), self.length.progress(position))
            position.rounds += 1
            position.steps += steps
            position.milliseconds = int(1000 * (time.monotonic() - run_began))
            yield figures | {"steps_per_second": steps / (time.perf_counter() - round_began)}
            if self.length.progress(position) >= 1:
                return
            if time.monotonic() - last_saved >= CHECKPOINT_SECONDS:
                save_checkpoint(self.checkpoint, settings, position, learner.tensors())
                last_saved = time.monotonic()

    def _rng(self, purpose: Purpose, *numbers: int) -> np.random.Generator:
        """Every user's seed comes from here, so training never meets the users of a seed that a person would pick."""
        return np.random.default_rng([self.seed, int(purpose), *numbers])

    def _score_policy(self, learner: Learner) -> Result:
        agent = NetworkAgent(self.setting.model, self.teacher.budget, network=learner.network())
        return self._score("policy", agent, self.design.watched_users, workers=1, scheduler=None)

    def _score_teacher(self) -> Result:
        affordable = max(TEACHER_TURNS * self.teacher.block // self.setting.budget, LEAST_TEACHER_USERS)
        users = min(affordable, self.design.watched_users)
        return self._score(self.teacher_name, self.teacher, users, self.workers, self.scheduler)

    def _score(self, label: str, agent: Agent, users: int, workers: int | None, scheduler: str | None) -> Result:
        seed = int(self._rng(Purpose.WATCHED_USERS).integers(2**63))
        results = evaluate_setting(
            self.watched, {label: agent}, seed, sample=users, workers=workers, scheduler=scheduler
        )
        result: Result = results[label]
        return result


def _run_behind(out: Path) -> Any:
    """The settings of the run that wrote the policy file `out`, or None if there is no such file yet."""
    if not out.exists():
        return None
    try:
        meta, _ = read_archive(out, policy_file.KIND, policy_file.LATEST_VERSION)
    except (InputError, IsADirectoryError):
        raise InputError(f"{out} exists and is not a policy file: give another name") from None
    return meta.get("training") or {}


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
