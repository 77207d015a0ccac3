"""The results of `coldstart-recommend-v0`, as a table and as JSON."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import one_of
from coldstart_gym.experiments.evaluation.results import with_intervals
from coldstart_gym.experiments.reporting.intervals import Estimate
from coldstart_gym.experiments.reporting.report import print_table, write_json
from coldstart_gym.experiments.suite.entries import refusal_notes, title_of
from coldstart_gym.experiments.suite.scores import TaskScores, interquartile_mean, mean_score
from coldstart_gym.version import __version__

FEWEST_TO_CORRELATE = 4  # agents

Figure = Callable[[str, str, str | None], Estimate | None]  # of an agent, on a population, in one task or in all


@dataclass(frozen=True)
class Standings:
    """What a run of the suite found.

    Attributes:
        scores: by agent and population, and then by task.
        refusals: by agent and task, why it could not play.
        conditions: what was run, as JSON values.
    """

    agents: list[str]
    populations: list[str]
    scores: dict[tuple[str, str], dict[str, TaskScores]]
    refusals: dict[str, dict[str, str]]
    conditions: dict[str, Any]

    def score(self, agent: str, population: str = "simulated", task: str | None = None) -> Estimate | None:
        """The mean over all tasks, or over the runs of one. None if the agent did not play them all."""
        played = self._played(agent, population, task)
        return mean_score(played) if played else None

    def difference(
        self, agent: str, other: str, population: str = "simulated", task: str | None = None
    ) -> Estimate | None:
        """The `score` of `agent` less that of `other`, paired by user and by seed."""
        ours, theirs = self._played(agent, population, task), self._played(other, population, task)
        if not (ours and theirs):
            return None
        return mean_score([own.less(rival) for own, rival in zip(ours, theirs, strict=True)])

    def sim_to_real(self) -> float | None:
        """Spearman's correlation of the agents' scores on simulated and on real users, if there are enough of both."""
        from scipy.stats import spearmanr

        agents = [agent for agent in self.agents if agent not in self.refusals]
        if len(agents) < FEWEST_TO_CORRELATE or len(self.populations) < 2:
            return None
        columns = [[self.score(agent, population) for agent in agents] for population in self.populations]
        simulated, real = ([score.mean for score in column if score] for column in columns)
        return float(spearmanr(simulated, real).statistic)

    def to_dict(self) -> dict[str, Any]:
        """All figures as JSON values, with the command that gives them again."""
        rows = [self._row(agent, population) for agent in self.agents for population in self.populations]
        pairs = [self._pair(*pair, users) for pair in combinations(self.agents, 2) for users in self.populations]
        figures = {"sim_to_real": self.sim_to_real(), "results": rows, "pairs": pairs}
        return self.conditions | {"version": __version__} | figures

    def print(self, against: str | None = None) -> None:
        """Print each agent's scores, overall and in each task, and its lead over the agent `against`, or the first."""
        against = one_of("the agent to compare against", self.agents[0] if against is None else against, self.agents)
        notes = [
            "0 is random questions, and 1 every question answered.",
            f"Means over the tasks and {self.conditions['seeds']} seed(s), with 95% bootstrap intervals.",
            *refusal_notes(self.refusals),
        ]
        if (correlation := self.sim_to_real()) is not None:
            notes.append(f"rank correlation of the simulated and the real scores: {correlation:.2f}")
        self._print_by_task(self.agents, self.score, title_of(self.conditions), "\n".join(notes))

        def lead(agent: str, population: str, task: str | None) -> Estimate | None:
            return self.difference(agent, against, population, task)

        if others := [agent for agent in self.agents if agent != against]:
            self._print_by_task(others, lead, f"paired differences from {against}")

    def save(self, folder: PathLike) -> None:
        """Write `suite.json`."""
        write_json(Path(folder, "suite.json"), self.to_dict())

    def _print_by_task(self, agents: list[str], figure: Figure, title: str, note: str = "") -> None:
        tasks = list(self.conditions["tasks"])
        rows = [
            [agent, population, *(figure(agent, population, task) or "-" for task in (None, *tasks))]
            for population in self.populations
            for agent in agents
        ]
        print_table(["agent", "users", "all tasks", *tasks], rows, title=title, note=note, text_columns=(0, 1))

    def _pair(self, agent: str, other: str, population: str) -> dict[str, Any]:
        tasks = {
            task: with_intervals(difference=self.difference(agent, other, population, task))
            for task in self.conditions["tasks"]
        }
        overall = with_intervals(difference=self.difference(agent, other, population))
        return {"agent": agent, "other": other, "population": population, **overall, "tasks": tasks}

    def _played(self, agent: str, population: str, task: str | None) -> list[TaskScores]:
        """The agent's scores in one task or in each, or none if it missed any."""
        played = self.scores[agent, population]
        names = list(self.conditions["tasks"]) if task is None else [task]
        return [played[name] for name in names] if set(names) <= set(played) else []

    def _row(self, agent: str, population: str) -> dict[str, Any]:
        tasks = {
            name: {
                **with_intervals(score=mean_score([task])),
                "score_by_seed": task.normalised().tolist(),
                "ndcg": float(task.own.mean()),
                "ndcg_random": float(task.floor.mean()),
                "ndcg_every_answer": float(task.ceiling.mean()),
                "users": task.own.shape[1],
            }
            for name, task in self.scores[agent, population].items()
        }
        played = self._played(agent, population, None)
        middle = interquartile_mean(played) if played else None
        overall = with_intervals(score=self.score(agent, population), interquartile_mean=middle)
        refused = self.refusals.get(agent, {})
        return {"agent": agent, "population": population, **overall, "tasks": tasks, "refused": refused}
