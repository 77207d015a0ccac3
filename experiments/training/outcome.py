"""What a finished training run reports."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coldstart_gym.experiments.evaluation.groups import GroupResult
from coldstart_gym.experiments.evaluation.results import duration
from coldstart_gym.experiments.reporting.report import print_table
from coldstart_gym.interfaces import UserModel


@dataclass(frozen=True)
class Outcome:
    """Where a run's files are, how long it took, and how policy and teacher do on users that it never trained on.

    `steps` and `seconds` include what came before an interruption. `resumed_at` is 0 if there was none.
    """

    model: UserModel
    budget: int
    path: Path
    logs: Path
    steps: int
    seconds: float
    resumed_at: int
    policy: GroupResult
    teacher: GroupResult

    def row(self) -> dict[str, Any]:
        """The same as JSON values."""
        row: dict[str, Any] = {"model": self.model.name, "origin": self.model.origin, "budget": self.budget}
        row |= {"path": str(self.path), "logs": str(self.logs), "teacher": self.teacher.agent}
        row |= {"steps": self.steps, "seconds": self.seconds, "resumed_at": self.resumed_at}
        for prefix, result in (("", self.policy), ("teacher_", self.teacher)):
            mean, *interval = result.accuracy
            figures = {"users": len(result.groups), "accuracy": mean, "accuracy_interval": interval}
            row |= {prefix + name: value for name, value in figures.items()}
        return row

    def print(self) -> None:
        """Print the table of `coldstart train`."""
        print_table(
            ["agent", "users", "accuracy", "claimed", "question"],
            [
                [
                    *(result.agent, f"{len(result.groups):,}", result.accuracy, result.claimed_accuracy),
                    duration(result.seconds_per_question),
                ]
                for result in (self.policy, self.teacher)
            ],
            title=f"{self.model.name}: {self.model.origin}",
            note=f"{self.budget} questions, 95% intervals; trained for {self.steps:,} steps in {self.seconds:.0f} s\n"
            f"wrote {self.path}; for the curves, run: tensorboard --logdir {self.logs}",
        )
