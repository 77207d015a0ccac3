"""The checkpoint of an unfinished run: its settings, how far it got, and the learner's tensors."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import torch

from coldstart_gym._util.archive import read_archive, write_archive
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.experiments.training.length import Position

FORMAT_VERSION = 1


def save_checkpoint(path: Path, settings: dict[str, Any], position: Position, tensors: list[torch.Tensor]) -> None:
    """Replace the checkpoint, atomically."""
    arrays = {str(index): tensor.numpy(force=True) for index, tensor in enumerate(tensors)}
    write_archive(path, "checkpoint", FORMAT_VERSION, {"settings": settings, "position": asdict(position)}, arrays)


def restore_checkpoint(path: Path, settings: dict[str, Any], tensors: list[torch.Tensor]) -> Position:
    """Write the checkpoint's values into `tensors`, if a run with the same `settings` left it."""
    try:
        meta, arrays = read_archive(path, "checkpoint", FORMAT_VERSION)
        stored = meta["settings"]
        changed = [name for name in settings | stored if stored.get(name) != settings.get(name)]
        if not changed:
            for index, tensor in enumerate(tensors):
                _fill(tensor, arrays[str(index)])
            counts = [whole_number(field.name, meta["position"][field.name], 0) for field in fields(Position)]
            return Position(*counts)
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"cannot resume from {path} ({error}): delete it to start again") from error
    before = ", ".join(f"{name} {stored.get(name)}" for name in changed)
    raise InputError(f"{path} is from an unfinished run with {before}: repeat that run, or delete it to start again")


def _fill(tensor: torch.Tensor, array: np.ndarray) -> None:
    fits = array.shape == tensor.shape and array.dtype == tensor.numpy(force=True).dtype
    if not fits or not np.isfinite(array).all():
        raise ValueError("an array does not fit the network")
    tensor.detach().copy_(torch.tensor(array))
