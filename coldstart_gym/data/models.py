"""Models by name or by path."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.datasets import paper
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.files import read_model
from coldstart_gym.models.stored import StoredModel
from coldstart_gym.questions.kinds import kind_named

EMBEDDED_FOLDER = Path(__file__).with_name("embedded")
EMBEDDED = tuple(f"{family}-{groups}" for family in ("netflix", "jester", "goodreads") for groups in (4, 8, 16, 32))
EMBEDDED_TASTES = ("books", "shop")

ModelLike = UserModel | PathLike


def load_model(model: ModelLike, *, answers: str | None = None, unseen: bool | None = None) -> UserModel:
    """Load an embedded model (`netflix-8`, `books`), one of the paper's tables (`paper/netflix-8`) or a model file.

    `answers` and `unseen` change the kind of answer that the model's users give.
    """
    loaded = model if isinstance(model, UserModel) else _open(model)
    changes: dict[str, Any] = {}
    if answers is not None:
        changes["answers"] = answers
    if unseen is not None:
        changes["unseen"] = unseen
    if not changes:
        return loaded
    if not isinstance(loaded, StoredModel):
        raise InputError(f"{loaded.name} has the questions that it was built with: leave answers and unseen out")
    if answers is not None and kind_named(answers).implicit != loaded.questions.implicit:
        held = "choices" if loaded.questions.implicit else "ratings"
        raise InputError(
            f"{loaded.name} is a model of {held}, which cannot take {answers} as answers: fit one that can"
        )
    return loaded.replace(**changes)


def _open(model: PathLike) -> UserModel:
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"a model must be a UserModel, a name such as netflix-8 or a path, not {type(model).__name__}")
    if model in EMBEDDED or model in EMBEDDED_TASTES:
        return _embedded(str(model))
    if model in paper.NAMES:
        return paper.load_table(str(model))
    if not Path(model).is_file():
        raise InputError(
            f"{model} is neither a model file nor a model's name: try netflix-G, jester-G or goodreads-G with "
            "G of 4, 8, 16 or 32, the same after paper/, books or shop"
        )
    return read_model(model)


@cache
def _embedded(name: str) -> UserModel:
    return read_model(EMBEDDED_FOLDER / f"{name}.npz")
