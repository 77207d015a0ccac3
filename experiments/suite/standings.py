"""The results of `coldstart-recommend-v0`, as a table and as JSON."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coldstart_gym._util.archive import PathLike
from coldstart_gym.experiments.evaluation.results import with_intervals
from coldstart_gym.experiments.reporting.intervals import Estimate
from coldstart_gym.experiments.reporting.report import print_table, write_json
from coldstart_gym.experiments.suite.scores import TaskScores, interquartile_mean, mean_score
from coldstart_gym.version import __version__

FEWEST_TO_CORRELATE = 4  # agents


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
        return self.conditions | {"version": __version__, "sim_to_real": self.sim_to_real(), "results": rows}

    def print(self) -> None:
        """Print each agent's mean score, and its score in each task."""
        tasks = list(self.conditions["tasks"])
        rows = []
        for agent in self.agents:
            row: list[object] = [agent, *(self.score(agent, population) or "-" for population in self.populations)]
            for task in tasks:
                scores = [self.score(agent, population, task) for population in self.populations]
                row.append(" / ".join(f"{score.mean:.2f}" if score else "-" for score in scores))
            rows.append(row)

        notes = [
            f"0 is random questions, and 1 every question answered. The tasks show {' / '.join(self.populations)}.",
            f"Means over the tasks and {self.conditions['seeds']} seed(s), with 95% bootstrap intervals.",
        ]
        if (correlation := self.sim_to_real()) is not None:
            notes.append(f"rank correlation of the simulated and the real scores: {correlation:.2f}")
        for agent, reasons in self.refusals.items():
            notes.append(f"{agent} cannot play {', '.join(reasons)}: {next(iter(reasons.values()))}")
        title = self.conditions["suite"] + ("" if self.conditions["complete"] else " (in part, so not comparable)")
        print_table(["agent", *self.populations, *tasks], rows, title=title, note="\n".join(notes))

    def save(self, folder: PathLike) -> None:
        """Write `suite.json`."""
        write_json(Path(folder, "suite.json"), self.to_dict())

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
        overall: dict[str, Any]
        if played := self._played(agent, population, None):
            overall = with_intervals(score=mean_score(played), interquartile_mean=interquartile_mean(played))
        else:
            overall = dict.fromkeys(["score", "score_interval", "interquartile_mean", "interquartile_mean_interval"])
        refused = self.refusals.get(agent, {})
        return {"agent": agent, "population": population, **overall, "tasks": tasks, "refused": refused}
