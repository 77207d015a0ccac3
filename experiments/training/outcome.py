"""What a finished training run reports."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coldstart_gym.envs.setting import Setting
from coldstart_gym.experiments.evaluation.groups import GroupResult
from coldstart_gym.experiments.evaluation.results import Result
from coldstart_gym.experiments.reporting.intervals import Estimate
from coldstart_gym.experiments.reporting.report import duration, print_table
from coldstart_gym.interfaces import UserModel


def estimates_of(result: Result) -> dict[str, Estimate]:
    """The figures that a run watches, by the names that its log and its JSON give them."""
    if isinstance(result, GroupResult):
        return {"accuracy": result.accuracy, "claimed_accuracy": result.claimed_accuracy}
    return {"score": result.score, "gain": result.gain}


@dataclass(frozen=True)
class Outcome:
    """Where a run's files are, how long it took, and how policy and teacher do on users that it never trained on.

    Attributes:
        setting: what the two were measured in.
        steps, seconds: these include what came before an interruption.
        resumed_at: the step of the checkpoint that the run went on from, or 0.
    """

    setting: Setting
    path: Path
    logs: Path
    steps: int
    seconds: float
    resumed_at: int
    policy: Result
    teacher: Result

    @property
    def model(self) -> UserModel:
        """The model that was trained on."""
        return self.setting.model

    @property
    def budget(self) -> int:
        """The turns in an interview."""
        return self.setting.budget

    def row(self) -> dict[str, Any]:
        """The same as JSON values."""
        row: dict[str, Any] = {
            "model": self.model.name,
            "origin": self.model.origin,
            "budget": self.budget,
            "screen": self.setting.screen,
            "patience": self.setting.patience,
            "population": self.setting.users.description,
            "path": str(self.path),
            "logs": str(self.logs),
            "teacher": self.teacher.agent,
            "steps": self.steps,
            "seconds": self.seconds,
            "resumed_at": self.resumed_at,
        }
        for prefix, result in (("", self.policy), ("teacher_", self.teacher)):
            row[f"{prefix}users"] = len(result.weights)
            for name, estimate in estimates_of(result).items():
                row[f"{prefix}{name}"] = estimate.mean
                row[f"{prefix}{name}_interval"] = [estimate.low, estimate.high]
        return row

    def print(self) -> None:
        """Print the table of `coldstart train`."""
        figures = [name.replace("_", " ") for name in estimates_of(self.policy)]
        rows = [
            [
                result.agent,
                f"{len(result.weights):,}",
                *estimates_of(result).values(),
                duration(result.seconds_per_question),
            ]
            for result in (self.policy, self.teacher)
        ]
        print_table(
            ["agent", "users", *figures, "time a question"],
            rows,
            title=f"{self.model.name}: {self.model.origin}",
            note=f"{self.setting.task.metric} after {self._rules()}, with 95% intervals; "
            f"users: {self.setting.users.description}\n"
            f"trained for {self.steps:,} steps in {self.seconds:.0f} s, and wrote {self.path}\n"
            f"for the curves, run: tensorboard --logdir {self.logs}",
        )

    def _rules(self) -> str:
        screen = self.setting.screen
        turns = f"{self.budget} questions" if screen == 1 else f"{self.budget} screens of {screen}"
        return turns if self.setting.patience is None else f"up to {turns} at patience {self.setting.patience:g}"
