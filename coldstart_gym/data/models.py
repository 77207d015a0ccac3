"""Models by name, and the model file."""

import os
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import numpy as np

from coldstart_gym._util.archive import PathLike, read_archive, write_archive
from coldstart_gym._util.errors import InputError
from coldstart_gym.data import paper
from coldstart_gym.models.groups.model import ANSWER_KINDS, GroupModel
from coldstart_gym.models.tastes.parameters import Tastes

FORMAT_VERSION = 1
EMBEDDED_FOLDER = Path(__file__).with_name("embedded")
EMBEDDED = tuple(f"{family}-{groups}" for family in ("netflix", "jester", "goodreads") for groups in (4, 8, 16, 32))

_ARRAYS = ("mean", "variance", "prior", "askable", "seen", "levels", "histogram")
_VALUES = ("scale", "answers", "unseen", "name", "origin")
_LISTS = ("item_ids", "titles")

ModelLike = GroupModel | PathLike


def load_model(model: ModelLike, *, answers: str | None = None, unseen: bool | None = None) -> GroupModel:
    """An embedded model (`netflix-8`), one of the paper's tables (`paper/netflix-8`) or a model file.

    `answers` and `unseen` change the kind of answer that the model's users give.
    """
    if not isinstance(model, GroupModel | str | os.PathLike):
        raise InputError(
            f"a model must be a GroupModel, a name such as netflix-8 or a path, not {type(model).__name__}"
        )
    if not isinstance(model, GroupModel):
        model = _named(str(model)) if model in EMBEDDED or model in paper.NAMES else _read(model)
    if answers in ANSWER_KINDS and (answers == "chosen") != (model.answers == "chosen"):
        held = "choices" if model.answers == "chosen" else "ratings"
        raise InputError(f"{model.name} is a model of {held}, which cannot take {answers} as answers: fit one that can")
    changes = {name: value for name, value in (("answers", answers), ("unseen", unseen)) if value is not None}
    return model.replace(**changes) if changes else model


def save_model(model: GroupModel, path: PathLike) -> None:
    """Write `model` to `path`, atomically."""
    fields = {name: value for name, value in model.fields().items() if value is not None}
    meta = {name: fields[name] for name in _VALUES} | {name: list(fields[name]) for name in _LISTS if name in fields}
    meta["contexts"] = list(model.contexts)
    arrays = {name: fields[name] for name in _ARRAYS if name in fields}
    arrays["context_priors"] = np.reshape(list(model.contexts.values()), (-1, model.groups))
    if model.tastes:
        arrays |= {f"tastes.{name}": array for name, array in model.tastes.arrays().items()}
    write_archive(path, "model", FORMAT_VERSION, meta, arrays)


def _named(name: str) -> GroupModel:
    return _embedded(name) if name in EMBEDDED else paper.load_table(name)


@cache
def _embedded(name: str) -> GroupModel:
    return _read(EMBEDDED_FOLDER / f"{name}.npz")


def _read(path: PathLike) -> GroupModel:
    if not Path(path).is_file():
        raise InputError(
            f"{path} is neither a model file nor a model's name: try netflix-G, jester-G or goodreads-G with "
            "G of 4, 8, 16 or 32, or the same after paper/"
        )
    if not is_zipfile(path):
        raise InputError(f"{path} is damaged, or is not a model file: `coldstart fit` makes one from ratings")
    meta, arrays = read_archive(path, "model", FORMAT_VERSION)
    try:
        fields: dict[str, Any] = {name: meta[name] for name in _VALUES} | {name: meta.get(name) for name in _LISTS}
        fields |= {name: arrays.get(name) for name in _ARRAYS}
        fields["contexts"] = dict(zip(meta["contexts"], arrays["context_priors"], strict=True))
        tastes = {name.removeprefix("tastes."): array for name, array in arrays.items() if name.startswith("tastes.")}
        return GroupModel(**fields, tastes=Tastes.from_arrays(tastes) if tastes else None)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is a damaged model file ({error})") from error
