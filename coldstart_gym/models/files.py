"""Opening a model file of any released format. docs/reference/models.md describes the formats."""

from collections.abc import Collection
from typing import Any
from zipfile import is_zipfile

from coldstart_gym._util.archive import PathLike, read_archive
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import folded
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.stored import FORMAT_VERSION, Entries, StoredModel, column_entries, stored_catalogue
from coldstart_gym.models.tastes.model import TasteModel, taste_arrays
from coldstart_gym.models.vectors.model import VectorModel, holds_vector_model


def read_model(path: PathLike) -> StoredModel:
    """The model that `save` wrote to `path`."""
    if not is_zipfile(path):
        raise InputError(f"{path} is damaged, or is not a model file: `coldstart fit` makes one from ratings")
    entries = Entries(*read_archive(path, "model", FORMAT_VERSION))
    try:
        if entries.meta["version"] == 1:
            entries = _upgraded_from_1(entries)
        if holds_vector_model(entries):
            return VectorModel.from_entries(entries)
        if not taste_arrays(entries):
            return GroupModel.from_entries(entries)
        return FittedModel.from_entries(entries) if "mean" in entries.arrays else TasteModel.from_entries(entries)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is a damaged model file ({error})") from error


def read_columns(path: PathLike, names: Collection[str]) -> Catalogue:
    """The ids in a model file, with at least the columns and facts of these `names`, which are in lower case.

    It leaves the rest of a large file unread.
    """

    def is_wanted(name: str) -> bool:
        return folded(name) in names

    def needed(meta: dict[str, Any]) -> list[str] | None:
        return column_entries(meta, is_wanted) if "columns" in meta else None

    return stored_catalogue(Entries(*read_archive(path, "model", FORMAT_VERSION, only=needed)), is_wanted)


def _upgraded_from_1(entries: Entries) -> Entries:
    """Format 1 kept the groups' factors among the tastes."""
    renamed = {"tastes.loadings": "factors.loadings", "tastes.within": "factors.covariance"}
    return Entries(entries.meta, {renamed.get(name, name): array for name, array in entries.arrays.items()})
