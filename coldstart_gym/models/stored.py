"""Models that can be saved and changed: what they share in a model file, and in `replace`."""

import json
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.archive import PathLike, as_json_array, write_archive
from coldstart_gym._util.arrays import checked_numbers
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Attributes, Catalogue
from coldstart_gym.catalogue.attributes import FACTS, ItemFileChoices, numbered
from coldstart_gym.fitted_users import UNRECORDED, FittedUsers
from coldstart_gym.interfaces import UserModel
from coldstart_gym.questions import Questions, make_questions

FORMAT_VERSION = 4

_KINDS = ("labels", "numbers", "texts", "vectors")  # of columns, in the order of the fields of `Attributes`
_ARRAY_KINDS = ("numbers", "vectors")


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

    def with_catalogue(self, catalogue: Catalogue) -> Self:
        """A copy over a `catalogue` that begins with this model's items. The rest are ranked by their features."""
        raise InputError(f"{self.name} has only groups, which cannot rank new items: fit it without --independent")

    def with_changed_catalogue(self, catalogue: Catalogue) -> Self:
        """`with_catalogue`, for which a large model may look only at the few items that are new or have changed."""
        return self.with_catalogue(catalogue)

    def add_items(self, items: Any = None, *, embeddings: Any = None, encoding: str = "utf-8") -> Self:
        """A copy that can recommend more items, without a refit. `items` and `embeddings` are as in `fit`.

        An item that the model has keeps its ratings, and takes the title and attributes that are given for it.
        The columns and the items that the fit was told to leave out stay out.
        """
        from coldstart_gym.data.items.additions import with_added_items

        return self.with_changed_catalogue(with_added_items(self.catalogue, items, embeddings, encoding))

    def entries(self) -> Entries:
        """What `save` writes. A subclass adds its own parameters."""
        questions = self.questions
        meta: dict[str, Any] = {
            "name": self.name,
            "origin": self.origin,
            "answers": questions.kind,
            "unseen": questions.unseen,
            "scale": questions.scale,
            "liked_from": questions.custom_liked_from,
        }
        arrays: dict[str, NDArray[Any]] = {"askable": questions.askable}
        _add_catalogue(Entries(meta, arrays), self.catalogue)
        if questions.levels is not None:
            arrays["levels"] = questions.levels
        if self.fitted_users is not None:
            meta["users_salt"] = self.fitted_users.salt
            arrays["users.ids"] = self.fitted_users.ids
            arrays["users.histories"] = self.fitted_users.histories
        return Entries(meta, arrays)


def _add_catalogue(entries: Entries, catalogue: Catalogue) -> None:
    """Each column gets entries of its own, so that `meta` stays quick to read however many items there are."""
    meta, arrays = entries
    attributes = catalogue.attributes
    facts = attributes.facts() | ({} if catalogue.titles is None else {"titles": catalogue.titles.tolist()})
    columns = {kind: getattr(attributes, kind) for kind in _KINDS} | {"facts": facts}
    meta["columns"] = {kind: list(named) for kind, named in columns.items()}
    meta["choices"] = attributes.choices and attributes.choices._asdict()
    arrays["items.ids"] = as_json_array(catalogue.ids.tolist())
    # By number, since a column's header need not be a safe name for an entry of a zip.
    for kind, named in columns.items():
        for number, column in enumerate(named.values()):
            name = f"items.{kind}.{number}"
            if kind == "labels":
                distinct, arrays[f"{name}.rows"] = numbered(map(tuple, column))
                arrays[name] = as_json_array(distinct)
            else:
                arrays[name] = column if kind in _ARRAY_KINDS else as_json_array(list(column))


def column_entries(meta: dict[str, Any], is_wanted: Callable[[str], bool]) -> list[str]:
    """The names of the arrays that `stored_catalogue` needs for some of the columns, in a file of format 4 on."""
    return ["items.ids"] + [
        f"items.{kind}.{number}{part}"
        for kind, names in meta["columns"].items()
        for number, name in enumerate(names)
        if is_wanted(name)
        for part in (["", ".rows"] if kind == "labels" else [""])
    ]


def stored_catalogue(entries: Entries, is_wanted: Callable[[str], bool] = lambda _: True) -> Catalogue:
    """The catalogue in a model file. From format 4 on, it has only the columns and the facts that are wanted."""
    meta, arrays = entries
    if "columns" not in meta:
        return _catalogue_in_meta(entries)
    columns: dict[str, Any] = {
        kind: {
            name: _stored_column(arrays, kind, number)
            for number, name in enumerate(meta["columns"][kind])
            if is_wanted(name)
        }
        for kind in (*_KINDS, "facts")
    }
    facts = columns.pop("facts")
    titles = facts.pop("titles", None)
    choices = _stored_choices(**meta["choices"]) if meta["choices"] else None
    attributes = Attributes(**columns, choices=choices, **facts)
    return Catalogue(json.loads(arrays["items.ids"].tobytes()), titles, attributes)


def _stored_column(arrays: dict[str, NDArray[Any]], kind: str, number: int) -> Any:
    name = f"items.{kind}.{number}"
    if kind in _ARRAY_KINDS:
        return arrays[name]
    cells = json.loads(arrays[name].tobytes())
    if kind != "labels":
        return cells
    distinct = list(map(tuple, cells))
    rows = checked_numbers(f"{name}.rows", arrays[f"{name}.rows"], (None,), 0, len(distinct) - 1, np.int64)
    return [distinct[row] for row in rows.tolist()]


def _catalogue_in_meta(entries: Entries) -> Catalogue:
    """Up to format 3, all text was in `meta`. Format 1 has no attributes."""
    meta, arrays = entries
    attributes = None
    if stored := meta.get("attributes"):
        attributes = Attributes(
            labels={name: [tuple(cell) for cell in cells] for name, cells in dict(stored["labels"]).items()},
            numbers={name: arrays[f"items.numbers.{number}"] for number, name in enumerate(stored["numbers"])},
            texts=dict(stored["texts"]),
            vectors={name: arrays[f"items.vectors.{number}"] for number, name in enumerate(stored["vectors"])},
            choices=_stored_choices(**stored["choices"]) if stored.get("choices") else None,
            **{name: stored.get(name) for name in FACTS},
        )
    return Catalogue(meta["item_ids"], meta.get("titles"), attributes)


def _stored_choices(columns: list[str] | None, excluded: list[str], **headers: str | None) -> ItemFileChoices:
    return ItemFileChoices(columns=None if columns is None else tuple(columns), excluded=tuple(excluded), **headers)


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
