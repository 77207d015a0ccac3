"""What an evaluation found: each user's outcome, and the figures that follow from them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Floats
from coldstart_gym.agents.base import Agent
from coldstart_gym.experiments.evaluation.interviews import CURVE, NOT_ASKED
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.experiments.reporting.intervals import Estimate, mean_interval
from coldstart_gym.experiments.reporting.report import can_plot, duration, print_table, write_json
from coldstart_gym.interfaces import Panel, Task, UserModel
from coldstart_gym.version import __version__


class Result:
    """One agent's interviews with U users.

    Attributes:
        weights: [U] each user's weight in every mean.
        measures: the task's measures by name, each [U, T + 1]. Column t holds the state after t turns.
        questions: [U, T * screen] what was asked, and -1 once the user had left.
        asked: [U] how many questions each user stayed for.
    """

    def __init__(self, label: str, agent: Agent, weights: Floats, arrays: Arrays) -> None:
        self.agent = label
        self.weights = weights
        self.measures = {name.removeprefix(CURVE): array for name, array in arrays.items() if name.startswith(CURVE)}
        self.questions = arrays["questions"]
        self.asked = np.count_nonzero(self.questions != NOT_ASKED, axis=1)
        self.seconds_per_question = float(arrays["seconds"].sum() / self.questions.size)
        self.preparation_seconds = agent.preparation_seconds
        self.compilation_seconds = agent.compilation_seconds + float(arrays["compiling"].max())

    def mean(self, values: NDArray[Any]) -> Estimate:
        """The population's mean of one value a user. A NaN is a user who cannot be judged, and is left out."""
        judged = ~np.isnan(values)
        return mean_interval(values[judged], self.weights[judged])

    def curve(self, values: NDArray[Any]) -> list[Estimate]:
        """The mean of a measure [U, T + 1] after each number of questions."""
        return [self.mean(column) for column in values.T]

    @property
    def score(self) -> Estimate:
        """The task's mean score at the end."""
        return self.mean(self.measures["score"][:, -1])

    @property
    def gain(self) -> Estimate:
        """How far the questions raised the score, paired by user."""
        scores = self.measures["score"]
        return self.mean(scores[:, -1].astype(np.float64) - scores[:, 0])

    @property
    def repeated(self) -> float:
        """The share of the questions that were wasted, because they had been asked before."""
        ordered = np.sort(self.questions, axis=1)
        repeats = ((np.diff(ordered, axis=1) == 0) & (ordered[:, 1:] != NOT_ASKED)).sum(1)
        return float(repeats @ self.weights / (self.asked @ self.weights))

    def __repr__(self) -> str:
        return f"Result({self.agent!r}: {self.score:.3f} on {len(self.weights):,} users)"


SomeResult = TypeVar("SomeResult", bound=Result)


class Results(Mapping[str, SomeResult], Generic[SomeResult]):
    """Each agent's `Result` by its label. Row u is the same user of the `panel` in all of them."""

    def __init__(
        self,
        model: UserModel,
        task: Task,
        budget: int,
        seed: int,
        population: str,
        panel: Panel,
        screen: int = 1,
        patience: float | None = None,
    ) -> None:
        self.model = model
        self.task = task
        self.budget = budget
        self.screen = screen
        self.patience = patience
        self.seed = seed
        self.population = population
        self.panel = panel
        self.by_agent: dict[str, SomeResult] = {}

    def add(self, label: str, agent: Agent, arrays: Arrays) -> None:
        """Enter an agent's joined shards."""
        self.by_agent[label] = cast(SomeResult, Result(label, agent, self.panel.weights, arrays))

    def __getitem__(self, agent: str) -> SomeResult:
        return self.by_agent[agent]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_agent)

    def __len__(self) -> int:
        return len(self.by_agent)

    def difference(self, agent: str, other: str, field: str = "score") -> Estimate:
        """How far `agent` ends above `other` in one of the measures, paired by user."""
        ours = self[agent].measures[field][:, -1].astype(np.float64)
        theirs = self[other].measures[field][:, -1]
        return self[agent].mean(ours - theirs)

    def rows(self) -> list[dict[str, Any]]:
        """A row of JSON values for each agent."""
        return [
            {"agent": label, "budget": self.budget, "users": len(self.panel.weights)}
            | self._figures(result)
            | {
                "screen": self.screen,
                "patience": self.patience,
                "questions_asked": result.mean(result.asked).mean,
                "repeated": result.repeated,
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
            for label, result in self.items()
        ]

    def print(self) -> None:
        """Print the table of `coldstart compare`."""
        rows = [
            {"agent": label}
            | self._cells(result)
            | {
                "asked": f"{result.mean(result.asked).mean:.1f}",
                "repeated": f"{result.repeated:.0%}",
                "question": duration(result.seconds_per_question),
                "prepare": f"{result.preparation_seconds:.1f} s",
                "compile": f"{result.compilation_seconds:.1f} s",
            }
            for label, result in self.items()
        ]
        any_repeated = any(result.repeated for result in self.values())
        for row in rows:
            if not any_repeated:
                del row["repeated"]
            if self.patience is None:
                del row["asked"]
        print_table(
            list(rows[0]) if rows else [],
            [list(row.values()) for row in rows],
            title=self._title,
            note=f"{self._rules}, {len(self.panel.weights):,} users ({self.population}), seed {self.seed}, "
            f"95% intervals; model {self.model.fingerprint}, version {__version__}",
        )

    def save(self, folder: PathLike) -> None:
        """Write `results.json`, and plots if matplotlib is installed."""
        write_json(Path(folder, "results.json"), self.rows())
        if can_plot():
            self._plot(Path(folder))

    @property
    def _title(self) -> str:
        return f"{self.model.name}: {self.model.origin}"

    @property
    def _rules(self) -> str:
        turns = f"{self.budget} questions" if self.screen == 1 else f"{self.budget} screens of {self.screen}"
        return turns if self.patience is None else f"up to {turns}, patience {self.patience:g}"

    def _figures(self, result: SomeResult) -> dict[str, Any]:
        """The part of a JSON row that depends on the task."""
        return {
            "metric": self.task.metric,
            **with_intervals(score=result.score, gain=result.gain),
            "score_by_question": [point.mean for point in result.curve(result.measures["score"])],
        }

    def _cells(self, result: SomeResult) -> dict[str, object]:
        """The part of a printed row that depends on the task, by column."""
        return {self.task.metric: result.score, "gain": result.gain}

    def _plot(self, folder: Path, name: str = "score.png") -> None:
        from coldstart_gym.experiments.reporting.plots import figure, plot_curves

        curves = {label: result.curve(result.measures["score"]) for label, result in self.items()}
        xlabel = "questions asked" if self.screen == 1 else "screens shown"
        with figure(folder / name, title=self._title) as (panel,):
            plot_curves(panel, range(self.budget + 1), curves, xlabel=xlabel, ylabel=self.task.metric)


def with_intervals(**figures: Estimate | None) -> dict[str, Any]:
    """Each figure's mean under its name, and its interval under `NAME_interval`. Both are None for no figure."""
    values: dict[str, Any] = {}
    for name, figure in figures.items():
        values[name] = figure and figure.mean
        values[f"{name}_interval"] = figure and [figure.low, figure.high]
    return values
