"""The job behind an evaluation's shards: one agent interviews a block of users."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.randomness import fold_each, seed_key
from coldstart_gym.agents.base import Agent
from coldstart_gym.episodes import Episodes
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.interfaces import Cohort, Measures, State, Task, Users

CURVE = "curve."  # begins the name of each measure among a shard's arrays
TIMES = ("seconds", "compiling")  # the arrays of a shard that have no row for each user
NOT_ASKED = -1  # stands for the questions that a user did not stay for


class Block(NamedTuple):
    """Some users of a panel, their places [B] in it, and the `numbers` [B] that the agent knows them by."""

    places: Ints
    numbers: Ints
    cohort: Cohort


def aliases(count: int, seed: int, budget: int, screen: int, patience: float | None) -> Ints:
    """[count] a number for each user of a panel, which is another under any other seed or rules.

    Users come in the order of these numbers. An agent that knew a user again, by their number or by their row in a
    batch, could add up what they answered in several runs of a suite.
    """
    run = repr((int(seed), int(budget), int(screen), patience and float(patience)))
    key = np.frombuffer(hashlib.blake2b(run.encode(), digest_size=8).digest(), "<u8")[0]
    return (fold_each(key, np.arange(count)) >> np.uint64(1)).astype(np.int64)


class _Stopwatch:
    """Adds up the time spent in an agent's turns."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.seconds = 0.0
        # A thread's own clock leaves out its waits for other threads. A user's policy may wait on purpose.
        self._clock: Callable[[], float] = time.thread_time if agent.stateless else time.perf_counter

    def act(self, state: State) -> Ints:
        start = self._clock()
        questions = self.agent.turn(state)
        self.seconds += self._clock() - start
        return questions


@dataclass(frozen=True)
class Interviews:
    """Called with a `Block`, it returns the questions [B, T * screen], each measure [B, T + 1], and the times taken."""

    agent: Agent
    users: Users
    task: Task
    budget: int
    screen: int = 1
    patience: float | None = None
    seed: int = 0

    def __call__(self, block: Block) -> Arrays:
        compiling = self._warm_up()
        stopwatch = _Stopwatch(self.agent)
        episodes = self._begin(block.places)
        turns = [
            self._checked(self.measures(state, block.cohort), len(block.places))
            for state in episodes.play(stopwatch.act, self.users, block.cohort, block.numbers)
        ]
        curves = {CURVE + name: np.stack([turn[name] for turn in turns], axis=1) for name in turns[0]}
        was_asked = np.arange(episodes.questions.shape[1]) < episodes.asked[:, None]
        return curves | {
            "questions": np.where(was_asked, episodes.questions, NOT_ASKED).astype(np.int32),
            "seconds": np.array([stopwatch.seconds]),
            "compiling": np.array([compiling]),
        }

    def measures(self, state: State, cohort: Cohort) -> Measures:
        """What is recorded before the first question and after each."""
        return self.task.measures(state, cohort)

    def _begin(self, places: Ints) -> Episodes:
        """A user's key is that of the same episode in an environment with this seed."""
        keys = fold_each(seed_key(self.seed), places)
        return Episodes.begin(
            self.agent.model, self.budget, len(places), screen=self.screen, patience=self.patience, keys=keys
        )

    def _checked(self, measures: Measures, size: int) -> Measures:
        copies = {name: np.array(values) for name, values in measures.items()}
        if "score" not in copies or not _one_for_each(copies, size):
            raise InputError(f"{type(self.task).__name__} must give a score, and one number for each user")
        return copies

    def _warm_up(self) -> float:
        """Have the agent's kernels compiled off the clock, by one cheap question."""
        first = np.zeros(1, np.int64)
        state = self._begin(first).state(first, left=1)
        start = time.perf_counter()
        if self.agent.stateless:
            self.agent.turn(state)
        return time.perf_counter() - start


def in_panel_order(shards: list[Arrays], order: Ints) -> Arrays:
    """Joins the arrays of blocks that met the panel's users in this `order`."""
    joined = {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0]}
    rows = order.argsort()
    return {name: values if name in TIMES else values[rows] for name, values in joined.items()}


def _one_for_each(measures: Measures, users: int) -> bool:
    """The score is a number for each user. Another measure may be a row for each, such as a list of items."""
    return measures["score"].ndim == 1 and all(values.shape[:1] == (users,) for values in measures.values())
