"""The one evaluator: every agent interviews the same users."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Floats, Ints, Keys
from coldstart_gym._util.errors import whole_number
from coldstart_gym.agents.base import Agent
from coldstart_gym.data.models import ModelLike, load_model
from coldstart_gym.episodes import Episodes, checked_budget
from coldstart_gym.experiments.evaluation.entrants import as_agent, check_same_model, labelled
from coldstart_gym.experiments.evaluation.results import Result, Results
from coldstart_gym.experiments.evaluation.shards import Arrays, Runner
from coldstart_gym.experiments.reporting import report
from coldstart_gym.users.replayed import ReplayedUsers
from coldstart_gym.users.simulated import Users, simulated_users

MAX_USERS = 20_000_000
Measure = Callable[[Episodes, Keys], Arrays]


def evaluate(
    model: ModelLike,
    agents: Mapping[str, Any] | Iterable[str],
    budget: int = 5,
    users: int | ReplayedUsers = 2000,
    seed: int = 0,
    *,
    sample: int | None = None,
    observation: str = "full",
    measure: Measure | None = None,
    workers: int | None = None,
    store: PathLike | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Results:
    """Interview the same users with each agent. The figures depend on the seed, and not on where the work runs.

    Args:
        agents: by label, each an `Agent`, an agent's name, a policy file, `"module:function"`, a Stable-Baselines3
            model, or a function from observations and masks to actions. A list of names labels itself.
        users: how many to simulate, stratified by group; or real ones to replay, of whom `sample` takes a part.
        observation: the layout that a function is given.
        measure: called with the episodes and their users' `who` before the first question and after each. The arrays
            [B] that it returns by name are kept in `Result.measures`, as [users, budget + 1].
        workers, store, scheduler: as in `Runner`.
    """
    model = load_model(model)
    budget = checked_budget(model, budget)
    if isinstance(users, ReplayedUsers):
        check_same_model("the replayed users", users.model, model)
        population, count = users, len(users) if sample is None else whole_number("sample", sample, 1)
    else:
        population, count = simulated_users(model), whole_number("users", users, 1, MAX_USERS)  # type: ignore[assignment]
    ready = {label: as_agent(agent, model, budget, seed, observation) for label, agent in labelled(agents).items()}
    panel, results = population.panel(count, seed), {}
    with Runner(workers, store, scheduler) as runner:
        for label, agent in ready.items():
            job = Interviews(agent, population, budget, measure)
            with report.progress(label, len(panel.who), show=progress) as advance:
                arrays = _run(job, panel.who, panel.groups, runner if agent.stateless else Runner(1), advance)
            results[label] = Result.from_arrays(label, agent, panel, arrays)
    return Results(model, budget, seed, population.description, results)


class Block(NamedTuple):
    """Some users of a panel: their places in it, who they are and their true groups, each [B]."""

    places: Ints
    who: Keys
    groups: Ints


@dataclass(frozen=True)
class Interviews:
    """The job behind an evaluation's shards: one agent interviews a block of users."""

    agent: Agent
    users: Users
    budget: int
    measure: Measure | None = None

    def __call__(self, block: Block) -> Arrays:
        agent, compiling = self.agent, self._warm_up()
        # A thread's own clock leaves out its waits for other threads. A user's policy may wait on purpose.
        clock, seconds = time.thread_time if agent.stateless else time.perf_counter, 0.0
        episodes = self._begin(len(block.who))
        curves = [self._read(episodes, block)]
        for _ in range(self.budget):
            state, start = episodes.state(block.places), clock()
            actions = agent.act(state)
            seconds += clock() - start
            questions = episodes.checked(actions)
            episodes.record(questions, self.users.answer(block.who, block.groups, questions))
            curves.append(self._read(episodes, block))
        return {name: np.stack([curve[name] for curve in curves], 1) for name in curves[0]} | {
            "questions": episodes.questions.astype(np.int32),
            "regret": _regret(episodes, block.groups),
            "seconds": np.array([seconds]),
            "compiling": np.array([compiling]),
        }

    def _begin(self, size: int) -> Episodes:
        episodes = Episodes(self.agent.model, self.budget, size)
        episodes.reset(np.arange(size), self.agent.model.prior)
        return episodes

    def _warm_up(self) -> float:
        """Have the agent's kernels compiled off the clock, by one cheap question."""
        state, start = self._begin(1).state(np.zeros(1, np.int64), left=1), time.perf_counter()
        if self.agent.stateless:
            self.agent.act(state)
        return time.perf_counter() - start

    def _read(self, episodes: Episodes, block: Block) -> Arrays:
        state = episodes.state(block.places)
        measured = self.measure(episodes, block.who) if self.measure else {}
        return {f"measure.{name}": np.array(values) for name, values in measured.items()} | {
            "correct": episodes.identified(block.groups),
            "own_correct": self.agent.verdict(state) == block.groups,
            "confidence": state.belief.max(1),
        }


def _run(job: Interviews, who: Keys, groups: Ints, runner: Runner, advance: Callable[[float], None]) -> Arrays:
    places, size = np.arange(len(who)), job.agent.block
    blocks = [Block(places[at : at + size], who[at : at + size], groups[at : at + size]) for at in places[::size]]
    prepared = {name: value for name, value in vars(job.agent).items() if not name.endswith("_seconds")}
    settings = type(job.agent), prepared, job.users, job.budget, job.measure
    shards = runner.map(job, blocks, settings=settings, done=lambda block: advance(len(block.who)))
    return {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0]}


def _regret(episodes: Episodes, groups: Ints) -> Floats:
    """[B] the mean rating given up in each question, against asking about the true group's best items.

    A repeated question shows the user nothing new, and counts as the group's worst.
    """
    worth, budget = episodes.model.feedback.worth, episodes.budget
    best = np.partition(worth, -budget, axis=1)[:, -budget:].sum(1)
    asked = np.sort(episodes.questions, axis=1)
    shown = np.where(np.diff(asked, prepend=-1) == 0, worth.min(1)[groups, None], worth[groups[:, None], asked])
    return np.asarray((best[groups] - shown.sum(1)) / budget)
