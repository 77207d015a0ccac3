"""A run's TensorBoard log."""

from pathlib import Path
from typing import Self

from torch.utils.tensorboard import SummaryWriter

from coldstart_gym.experiments.evaluation.results import Result
from coldstart_gym.experiments.training.outcome import estimates_of


class TrainingCurves:
    """Two TensorBoard runs with the same tags, so that the teacher is a flat line in the policy's charts.

    Args:
        resumed_at: what an earlier run logged past this step is hidden.
    """

    def __init__(self, folder: Path, resumed_at: int) -> None:
        self._policy = SummaryWriter(folder / "policy", purge_step=resumed_at + 1)
        self._teacher = SummaryWriter(folder / "teacher", purge_step=resumed_at + 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._teacher.close()
        finally:
            self._policy.close()

    def add(self, step: int, figures: dict[str, float], policy: Result, teacher: Result) -> None:
        """Log the figures of a round, and how the two agents score."""
        _write(self._policy, step, _means(policy) | figures)
        _write(self._teacher, step, _means(teacher))


def _means(result: Result) -> dict[str, float]:
    return {tag: estimate.mean for tag, estimate in estimates_of(result).items()}


def _write(writer: SummaryWriter, step: int, figures: dict[str, float]) -> None:
    for tag, value in figures.items():
        writer.add_scalar(tag, value, step)
    writer.flush()
