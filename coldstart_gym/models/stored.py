"""Models that can be saved and changed: what they share in a model file, and in `replace`."""

from abc import abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.archive import PathLike, write_archive
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.fitted_users import UNRECORDED, FittedUsers
from coldstart_gym.interfaces import UserModel
from coldstart_gym.questions import Questions, make_questions

FORMAT_VERSION = 2


class Entries(NamedTuple):
    """The contents of a model file: JSON values, and arrays."""

    meta: dict[str, Any]
    arrays: dict[str, NDArray[Any]]


class StoredModel(UserModel):
    """A model that has a file format."""

    def save(self, path: PathLike) -> None:
        """Write the model to a `.npz` file that `load_model` opens. The file is replaced whole or not at all."""
        write_archive(path, "model", FORMAT_VERSION, *self.entries())

    @abstractmethod
    def replace(self, **changes: Any) -> Self:
        """A copy with other constructor arguments, such as `answers="likes"`."""

    def entries(self) -> Entries:
        """What `save` writes. A subclass adds its own parameters."""
        questions = self.questions
        meta: dict[str, Any] = {
            "name": self.name,
            "origin": self.origin,
            "item_ids": list(self.catalogue.ids),
            "titles": None if self.catalogue.titles is None else list(self.catalogue.titles),
            "answers": questions.kind,
            "unseen": questions.unseen,
            "scale": questions.scale,
            "liked_from": questions.custom_liked_from,
        }
        arrays: dict[str, NDArray[Any]] = {"askable": questions.askable}
        if questions.levels is not None:
            arrays["levels"] = questions.levels
        if self.fitted_users is not None:
            meta["users_salt"] = self.fitted_users.salt
            arrays["users.ids"] = self.fitted_users.ids
            arrays["users.histories"] = self.fitted_users.histories
        return Entries(meta, arrays)


def stored_catalogue(entries: Entries) -> Catalogue:
    """The catalogue in a model file."""
    return Catalogue(entries.meta["item_ids"], entries.meta.get("titles"))


def stored_questions(entries: Entries) -> Questions:
    """The questions in a model file."""
    meta, arrays = entries
    return make_questions(
        meta["answers"],
        arrays["askable"],
        meta["scale"],
        levels=arrays.get("levels"),
        unseen=meta["unseen"],
        liked_from=meta.get("liked_from"),
    )


def stored_users(entries: Entries) -> FittedUsers | None:
    """Whom the model in a file was fitted on. In format 1 only the origin tells that there was anybody."""
    meta, arrays = entries
    if "users_salt" in meta:
        ids = arrays["users.ids"].astype(np.uint64).ravel()
        histories = arrays["users.histories"].astype(np.uint64).ravel()
        return FittedUsers(int(meta["users_salt"]) % 2**64, ids, histories)
    return UNRECORDED if "fitted" in str(meta["origin"]) else None
