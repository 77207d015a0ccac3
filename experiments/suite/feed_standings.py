"""The results of `coldstart-feed-v0`, as tables and as JSON."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.errors import one_of
from coldstart_gym.experiments.evaluation.results import with_intervals
from coldstart_gym.experiments.reporting.intervals import Estimate
from coldstart_gym.experiments.reporting.report import print_table, write_json
from coldstart_gym.experiments.suite.entries import Refusals, refusal_notes, title_of
from coldstart_gym.experiments.suite.scores import TaskScores, mean_score
from coldstart_gym.version import __version__

USUAL_RIVAL = "myopic"


class TaskHits(NamedTuple):
    """Each user's hits in each run of one task.

    Attributes:
        hits: [runs, U] for each agent that played.
        clairvoyant: [runs, U] for an agent that knows what every user likes.
        stratum, same_users: as in `TaskScores`.
    """

    hits: dict[str, Floats]
    clairvoyant: Floats
    stratum: str
    same_users: bool

    def scaled(self, hits: Floats, unit: Floats | None = None) -> TaskScores:
        """`hits` as a multiple of the mean of `unit` among the same users, or else as they are."""
        unit = np.ones_like(hits) if unit is None else unit
        return TaskScores(hits, np.zeros_like(hits), unit, self.stratum, self.same_users)


@dataclass(frozen=True)
class FeedStandings:
    """What a run of the suite found. Intervals are 95%, from a bootstrap over the users and the seeds.

    A figure is None if an agent did not play a task that it needs.

    Attributes:
        conditions: what was run, as JSON values.
    """

    agents: list[str]
    tasks: dict[str, TaskHits]
    refusals: Refusals
    conditions: dict[str, Any]

    def score(self, agent: str, task: str | None = None) -> Estimate | None:
        """The agent's share of the clairvoyant's hits in one task, or the mean of those shares over all tasks."""
        played = self._played(task, agent)
        return mean_score([own.scaled(own.hits[agent], own.clairvoyant) for own in played]) if played else None

    def difference(self, agent: str, other: str, task: str | None = None) -> Estimate | None:
        """The `score` of `agent` less that of `other`, paired by user and by seed."""
        played = self._played(task, agent, other)
        leads = [own.scaled(own.hits[agent] - own.hits[other], own.clairvoyant) for own in played]
        return mean_score(leads) if played else None

    def hits(self, agent: str, task: str) -> Estimate | None:
        """The mean hits in an episode."""
        played = self._played(task, agent)
        return mean_score([own.scaled(own.hits[agent]) for own in played]) if played else None

    def ratio(self, agent: str, other: str, task: str) -> Estimate | None:
        """The `hits` of `agent` as a multiple of those of `other`, paired likewise. None if the other had none."""
        played = [own for own in self._played(task, agent, other) if own.hits[other].any()]
        if not played:
            return None
        with np.errstate(divide="ignore", invalid="ignore"):  # among few users, a resample may hold no hit
            lead = mean_score([own.scaled(own.hits[agent] - own.hits[other], own.hits[other]) for own in played])
        return Estimate(*(1 + value for value in lead))

    def clairvoyant(self, task: str) -> Estimate:
        """The mean hits of an agent that knows what each user likes: a bound that no agent can pass."""
        (own,) = self._played(task)
        return mean_score([own.scaled(own.clairvoyant)])

    def to_dict(self) -> dict[str, Any]:
        """All figures as JSON values, with the command that gives them again."""
        tasks = {
            name: task | with_intervals(clairvoyant=self.clairvoyant(name)) | {"users": self._users(name)}
            for name, task in self.conditions["tasks"].items()
        }
        results = [self._row(agent) for agent in self.agents]
        differences = [self._pair(*pair) for pair in combinations(self.agents, 2)]
        return self.conditions | {"version": __version__, "tasks": tasks, "results": results, "pairs": differences}

    def print(self, against: str | None = None) -> None:
        """Print each agent's score and hits, and how they compare with those of the agent `against`."""
        if against is None:
            against = USUAL_RIVAL if USUAL_RIVAL in self.agents else self.agents[0]
        one_of("the agent to compare against", against, self.agents)
        rows: list[list[object]] = [
            [agent, self.score(agent) or "-", *(self.hits(agent, task) or "-" for task in self.tasks)]
            for agent in self.agents
        ]
        rows.append(["clairvoyant bound", "1", *map(self.clairvoyant, self.tasks)])
        rows.append(["users in a run", "", *(f"{self._users(task):,}" for task in self.tasks)])
        notes = [
            "The tasks show hits in an episode. The score is the mean share of the clairvoyant bound.",
            f"Means over {self.conditions['seeds']} seed(s), with 95% bootstrap intervals.",
            *refusal_notes(self.refusals),
        ]
        print_table(["agent", "score", *self.tasks], rows, title=title_of(self.conditions), note="\n".join(notes))

        rows = []
        for agent in (agent for agent in self.agents if agent != against):
            lead = self.difference(agent, against)
            ratios = [self.ratio(agent, against, task) or "-" for task in self.tasks]
            rows.append([agent, f"{lead:+.4f}" if lead else "-", *ratios])
        if rows:
            note = "The difference in score, and the ratio of the hits in each task."
            print_table(["agent", "score", *self.tasks], rows, title=f"paired with {against}", note=note)

    def save(self, folder: PathLike) -> None:
        """Write `suite.json`."""
        write_json(Path(folder, "suite.json"), self.to_dict())

    def _played(self, task: str | None, *agents: str) -> list[TaskHits]:
        """The results of one task or of each, or none if one of the `agents` missed any."""
        for agent in agents:
            one_of("the agent", agent, self.agents)
        results = list(self.tasks.values()) if task is None else [self.tasks[one_of("the task", task, self.tasks)]]
        return results if all(agent in own.hits for own in results for agent in agents) else []

    def _users(self, task: str) -> int:
        return int(self.tasks[task].clairvoyant.shape[1])

    def _row(self, agent: str) -> dict[str, Any]:
        tasks = {
            name: with_intervals(score=self.score(agent, name), hits=self.hits(agent, name))
            | {"hits_by_seed": own.hits[agent].mean(axis=1).tolist()}
            for name, own in self.tasks.items()
            if agent in own.hits
        }
        refused = self.refusals.get(agent, {})
        return {"agent": agent, **with_intervals(score=self.score(agent)), "tasks": tasks, "refused": refused}

    def _pair(self, agent: str, other: str) -> dict[str, Any]:
        tasks = {
            task: with_intervals(difference=self.difference(agent, other, task), ratio=self.ratio(agent, other, task))
            for task in self.tasks
        }
        return {
            "agent": agent,
            "other": other,
            **with_intervals(difference=self.difference(agent, other)),
            "tasks": tasks,
        }
