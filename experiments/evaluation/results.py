"""What an evaluation found: each user's outcome, and the figures that follow from them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym.agents.base import Agent
from coldstart_gym.experiments.evaluation.intervals import Estimate, mean_interval
from coldstart_gym.experiments.reporting.report import can_plot, print_table, write_json
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.users.simulated import Panel
from coldstart_gym.version import __version__


@dataclass(frozen=True, repr=False)
class Result:
    """One agent's interviews with U users. Column t of a curve holds the state after t questions.

    Attributes:
        groups, weights: [U] each user's true group, and weight in every mean.
        correct: [U, T + 1] whether the most probable group is the true one: the environment's reward.
        own_correct: [U, T + 1] whether the agent's own verdict is right.
        confidence: [U, T + 1] the top probability. For simulated users with independent answers, its mean estimates
            the accuracy without bias and with far less noise.
        questions: [U, T] what was asked.
        regret: [U] the rating given up in each question.
    """

    agent: str
    groups: Ints
    weights: Floats
    correct: Flags
    own_correct: Flags
    confidence: Floats
    questions: NDArray[np.int32]
    regret: Floats
    measures: dict[str, NDArray[Any]]
    seconds_per_question: float
    preparation_seconds: float
    compilation_seconds: float

    @classmethod
    def from_arrays(cls, label: str, agent: Agent, panel: Panel, arrays: dict[str, NDArray[Any]]) -> Self:
        """From the joined shards."""
        return cls(
            label,
            panel.groups,
            panel.weights,
            **{name: arrays[name] for name in ("correct", "own_correct", "confidence", "questions", "regret")},
            measures={name.partition(".")[2]: array for name, array in arrays.items() if name.startswith("measure.")},
            seconds_per_question=float(arrays["seconds"].sum() / arrays["questions"].size),
            preparation_seconds=agent.preparation_seconds,
            compilation_seconds=agent.compilation_seconds + float(arrays["compiling"].max()),
        )

    def mean(self, values: NDArray[Any]) -> Estimate:
        """The population's mean of one value a user."""
        return mean_interval(values, self.weights)

    def curve(self, values: NDArray[Any]) -> list[Estimate]:
        """The mean of `correct`, `own_correct` or `confidence` after each number of questions."""
        return [self.mean(column) for column in values.T]

    def by_group(self, values: NDArray[Any], groups: int) -> list[Estimate]:
        """The mean of one value a user, in each group."""
        return [mean_interval(values[self.groups == group]) for group in range(groups)]

    @property
    def accuracy(self) -> Estimate:
        """How often the most probable group is the true one at the end."""
        return self.mean(self.correct[:, -1])

    @property
    def own_accuracy(self) -> Estimate:
        """How often the agent's own verdict is right at the end."""
        return self.mean(self.own_correct[:, -1])

    @property
    def claimed_accuracy(self) -> Estimate:
        """The mean top probability at the end: the low-variance estimate, where the model is true."""
        return self.mean(self.confidence[:, -1])

    def __repr__(self) -> str:
        return f"Result({self.agent!r}: accuracy {self.accuracy:.3f} on {len(self.groups):,} users)"


@dataclass(frozen=True)
class Results(Mapping[str, Result]):
    """Each agent's `Result` by its label. Row u is the same user in all of them."""

    model: GroupModel
    budget: int
    seed: int
    population: str
    by_agent: dict[str, Result]

    def __getitem__(self, agent: str) -> Result:
        return self.by_agent[agent]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_agent)

    def __len__(self) -> int:
        return len(self.by_agent)

    def difference(self, agent: str, other: str, field: str = "correct") -> Estimate:
        """How far `agent` ends above `other` in `correct`, `own_correct` or `confidence`, paired by user."""
        ours, theirs = (getattr(self[name], field)[:, -1].astype(np.float64) for name in (agent, other))
        return self[agent].mean(ours - theirs)

    def rows(self) -> list[dict[str, Any]]:
        """A row of JSON values for each agent."""
        return [self._row(result) for result in self.values()]

    def _row(self, result: Result) -> dict[str, Any]:
        row: dict[str, Any] = {"agent": result.agent, "budget": self.budget, "users": len(result.groups)}
        figures = {name: getattr(result, name) for name in ("accuracy", "own_accuracy", "claimed_accuracy")}
        for name, (mean, *interval) in (figures | {"regret": result.mean(result.regret)}).items():
            row |= {name: mean, f"{name}_interval": interval}
        return row | {
            "accuracy_by_question": [point.mean for point in result.curve(result.correct)],
            "own_accuracy_by_question": [point.mean for point in result.curve(result.own_correct)],
            "accuracy_by_group": [point.mean for point in result.by_group(result.correct[:, -1], self.model.groups)],
            "seconds_per_question": result.seconds_per_question,
            "preparation_seconds": result.preparation_seconds,
            "compilation_seconds": result.compilation_seconds,
            "model": self.model.name,
            "origin": self.model.origin,
            "model_hash": self.model.fingerprint,
            "answers": self.model.answers,
            "unseen": self.model.unseen,
            "population": self.population,
            "seed": self.seed,
            "version": __version__,
        }

    def print(self) -> None:
        """Print the table of `coldstart compare`."""
        users = max((len(result.groups) for result in self.values()), default=0)
        print_table(
            ["agent", "accuracy", "own verdict", "claimed", "regret", "question", "prepare", "compile"],
            [
                [
                    *(label, result.accuracy, result.own_accuracy, f"{result.claimed_accuracy.mean:.3f}"),
                    *(f"{result.mean(result.regret).mean:.2f}", duration(result.seconds_per_question)),
                    *(f"{result.preparation_seconds:.1f} s", f"{result.compilation_seconds:.1f} s"),
                ]
                for label, result in self.items()
            ],
            title=f"{self.model.name}: {self.model.origin}",
            note=f"{self.budget} questions, {users:,} users ({self.population}), seed {self.seed}, 95% intervals; "
            f"model {self.model.fingerprint}, version {__version__}",
        )

    def save(self, folder: PathLike) -> None:
        """Write `results.json`, `accuracy.png` and `groups.png`."""
        from coldstart_gym.experiments.reporting.plots import figure, plot_bars, plot_curves

        write_json(Path(folder, "results.json"), self.rows())
        if not can_plot():
            return
        title = f"{self.model.name}: {self.model.origin}"
        with figure(Path(folder, "accuracy.png"), title=title) as (panel,):
            curves = {label: result.curve(result.correct) for label, result in self.items()}
            plot_curves(panel, range(self.budget + 1), curves, xlabel="questions asked", ylabel="accuracy")
        with figure(Path(folder, "groups.png"), title=title, size=(8, 4)) as (panel,):
            bars = {label: result.by_group(result.correct[:, -1], self.model.groups) for label, result in self.items()}
            plot_bars(panel, bars, xlabel="true group", ylabel=f"accuracy after {self.budget} questions")


def duration(seconds: float) -> str:
    """A time in the unit that suits it."""
    scale, unit = next((pair for pair in ((1, "s"), (1e3, "ms"), (1e6, "µs")) if seconds * pair[0] >= 1), (1e9, "ns"))
    return f"{seconds * scale:.3g} {unit}" if seconds * scale < 999 else f"{seconds * scale:,.0f} {unit}"
