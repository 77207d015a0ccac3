"""The benchmark suite `coldstart-v0`: embedded tasks that no agent has solved, and one score over them all."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.entrants import as_agent, labelled
from coldstart_gym.data.models import load_model
from coldstart_gym.experiments.evaluation.evaluator import evaluate
from coldstart_gym.experiments.evaluation.groups import GroupResult
from coldstart_gym.experiments.evaluation.results import Results
from coldstart_gym.experiments.reporting.intervals import Estimate
from coldstart_gym.experiments.reporting.report import print_table, write_json


class GroupTask(NamedTuple):
    """A model, a budget, and the seed of its test users. Train and tune on other seeds."""

    model: str
    budget: int
    seed: int

    def __str__(self) -> str:
        return f"{self.model}@{self.budget}"


NAME = "coldstart-v0"
USERS = 10_000
TASKS = (
    GroupTask("netflix-8", 3, 900_001),
    GroupTask("netflix-16", 5, 900_002),
    GroupTask("netflix-32", 5, 900_003),
    GroupTask("jester-8", 10, 900_004),
    GroupTask("jester-16", 5, 900_005),
    GroupTask("goodreads-8", 5, 900_006),
)


@dataclass(frozen=True)
class SuiteResults:
    """Each task's results. An agent is missing from a task that it cannot take, and `refusals` says why."""

    agents: list[str]
    tasks: dict[GroupTask, Results[GroupResult]]
    refusals: dict[str, str]

    def score(self, agent: str) -> Estimate | None:
        """The mean over the tasks of the accuracy, on a scale where `random` has 0 and `greedy` has 1."""
        if agent in self.refusals:
            return None
        scores, margins = [], []
        for results in self.tasks.values():
            own, low, high = (results[name].confidence[:, -1] for name in (agent, "random", "greedy"))
            mean = results[agent].mean
            span = mean(high - low).mean
            scores.append(mean(own - low).mean / span)
            margins.append(mean(own - low - scores[-1] * (high - low)).margin / span)  # the delta method
        score, margin = float(np.mean(scores)), float(np.linalg.norm(margins)) / len(scores)
        return Estimate(score, score - margin, score + margin)

    def rows(self) -> list[dict[str, Any]]:
        """A row of JSON values for each agent, with its row of `compare` for each task."""
        every = [row for results in self.tasks.values() for row in results.rows()]
        rows: list[dict[str, Any]] = []
        for agent in self.agents:
            score, tasks = self.score(agent), [row for row in every if row["agent"] == agent]
            interval = score and [score.low, score.high]
            rows.append({"agent": agent, "suite": NAME, "score": score and score.mean, "score_interval": interval})
            rows[-1]["tasks"] = tasks
        return rows

    def print(self) -> None:
        """Print each task's accuracy, and the score."""
        rows = [
            [str(task), *(results[agent].claimed_accuracy if agent in results else "-" for agent in self.agents)]
            for task, results in self.tasks.items()
        ]
        origins = {results.model.name.split("-")[0]: results.model.origin for results in self.tasks.values()}
        users = len(next(iter(self.tasks.values()))["random"].groups)
        print_table(
            ["model@budget", *self.agents],
            [*rows, ["score", *(self.score(agent) or "-" for agent in self.agents)]],
            title=f"{NAME}: accuracy by the low-variance estimate, {users:,} users a task, 95% intervals",
            note="\n".join(f"{name}: {text}" for name, text in (origins | self.refusals).items()),
        )

    def save(self, folder: PathLike) -> None:
        """Write `suite.json`, and each task's results and plots in a folder of its own."""
        write_json(Path(folder, "suite.json"), self.rows())
        for task, results in self.tasks.items():
            results.save(Path(folder, str(task)))


def run_suite(
    agents: Mapping[str, Any] | Iterable[str], users: int | None = None, *, observation: str = "full", **running: Any
) -> SuiteResults:
    """Score `agents` on the group-finding benchmark. `random` and `greedy` are run too, because they set the scale.

    The arguments are those of `evaluate`. By default each task has 10,000 `users`.
    """
    agents = labelled(agents)
    tasks, refusals = {}, {}
    for task in TASKS:
        model, ready = load_model(task.model), {}
        for label, agent in ({"random": "random", "greedy": "greedy"} | agents).items():
            try:
                ready[label] = as_agent(agent, model, task.budget, task.seed, observation)
            except InputError as error:  # a trained policy serves one model
                refusals[label] = str(error)
        tasks[task] = evaluate(model, ready, task.budget, USERS if users is None else users, task.seed, **running)
    for label, reason in refusals.items():
        if not any(label in results for results in tasks.values()):
            raise InputError(reason)
    return SuiteResults(list(agents), tasks, refusals)
