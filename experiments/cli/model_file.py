"""The model file that `coldstart fit` writes, and whether it may replace the one that is there.

A model may be replaced if the new ratings hold the ones that it was fitted to. The file records its source as two
hashes, of the path and of the bytes, so that the same ratings are recognised after they have grown.
"""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from coldstart_gym._util.archive import kind_of, read_archive, write_archive
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue.attributes import ItemFileChoices
from coldstart_gym.catalogue.ids import IdIndex, plain_id
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.experiments.cli.out_file import hash_of_source
from coldstart_gym.fitting.recognition import origin_of, were_fitted
from coldstart_gym.models.files import read_model
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.stored import FORMAT_VERSION, StoredModel

_BLOCK_BYTES = 1 << 22
# A later export has lost a few ratings, to returns and closed accounts, and a model's counts are smoothed.
_MOST_LOST = 0.03
# Two data sets may both number their users from 1, but hardly this share of them will have the same ratings.
_LEAST_UNCHANGED_USERS = 0.1
_LEAST_KEPT_ITEMS = 0.5


def describe_source(ratings: Path, out: Path) -> dict[str, Any]:
    """What a model file records of the ratings file or folder that it is fitted to."""
    size = sum(file.stat().st_size for file in _files(ratings))
    return {
        "path": hash_of_source(ratings, out.resolve().parent),
        "size": size,
        "content": _hash_of_start(ratings, size),
    }


def save_model(model: StoredModel, source: dict[str, Any] | None, out: Path) -> None:
    """Write the model with the record of its source."""
    meta, arrays = model.entries()
    write_archive(out, "model", FORMAT_VERSION, {**meta, "source": source}, arrays)


def save_with_added_items(model: StoredModel, items_before: int, original: Path, out: Path) -> None:
    """Write a model that extends the one in `original`, with that file's source and a record of the added ids."""
    earlier = _meta_of(original)
    meta, arrays = model.entries()
    meta["source"] = earlier.get("source")
    meta["added_items"] = [*earlier.get("added_items", []), *model.item_ids[items_before:]]
    write_archive(out, "model", FORMAT_VERSION, meta, arrays)


def check_keeps_added_items(out: Path, item_ids: Iterable[Any]) -> None:
    """Refuse to replace a model at `out` that was given items by `add-items` which the new fit's `item_ids` lack."""
    if kind_of(out) != "model":
        return
    added = _meta_of(out).get("added_items")
    if not added:
        return
    index = IdIndex([plain_id(item) for item in item_ids])
    if lost := [item for item in added if index.find(item) is None]:
        raise InputError(
            f"{out} holds {len(lost):,} added item(s), such as {lost[0]!r}, that these files lack; "
            "list them in --items, or drop them with --force"
        )


def check_nothing_forgotten(out: Path, data: Ratings, given_flags: Collection[str]) -> None:
    """Refuse to replace a model at `out` that had a file, or a limit on one, which this fit was not given."""
    if kind_of(out) != "model":
        return
    model = read_model(out)
    attributes = model.catalogue.attributes
    has_columns = attributes.labels or attributes.numbers or attributes.texts or attributes.facts()
    holdings = {
        "--items": ("what an item file said", has_columns or (model.titles is not None and not data.titles)),
        "--embeddings": ("embeddings", attributes.vectors),
        "--users": ("the users' contexts", model.contexts),
        "--answers": ("what it learnt from recorded answers", "interviews" in model.origin),
        "--topics": ("your changes to its topics", model.topics.is_edited),
    }
    for flag, (what, is_held) in holdings.items():
        if is_held and flag not in given_flags:
            raise InputError(f"{out} holds {what}, which this fit would lose; give {flag} FILE again, or --force")
    choices = attributes.choices or ItemFileChoices()
    for flag, has_withheld in ("--attributes", choices.columns is not None), ("--exclude-items", choices.excluded):
        if has_withheld and flag not in given_flags:
            raise InputError(f"this fit would bring back what {flag} kept out of {out}; give it again, or --force")


def check_replaceable(out: Path, ratings: Path | None, data: Ratings, item_ids: Collection[Any] = ()) -> None:
    """Refuse to replace a model at `out` that cannot be rebuilt from `data`, which was read from `ratings`.

    A model without ratings may be replaced by any fit to the same catalogue, whose ids are `item_ids`.
    """
    if not out.is_file() or not out.stat().st_size:
        return
    advice = "give --out another name, or replace it with --force"
    try:
        whole = read_model(out)
        model = _groups_of(whole)
    except InputError as error:
        raise InputError(f"{out} exists and cannot be opened as a fitted model; {advice}") from error
    if isinstance(whole, FittedModel) and whole.tastes.prior_share == 1:
        if item_ids and len(whole.catalogue.known(item_ids)) < _LEAST_KEPT_ITEMS * whole.items:
            raise InputError(f"{out} holds a model of another catalogue ({model.origin}); {advice}")
        return
    if ratings is None:
        raise InputError(f"{out} holds a model of real ratings ({model.origin}); give them again, {advice}")
    source = _meta_of(out).get("source")
    if source and source["size"] and _hash_of_start(ratings, source["size"]) == source["content"]:
        return
    is_same_file = source is not None and source["path"] == hash_of_source(ratings, out.resolve().parent)
    if not (_has_as_many_ratings(whole, data) and (is_same_file or _has_same_users(model, data))):
        raise InputError(f"{out} holds a model of other data than {ratings} ({model.origin}); {advice}")


def _meta_of(path: Path) -> dict[str, Any]:
    return read_archive(path, "model", FORMAT_VERSION, only=lambda _: [])[0]


def _groups_of(model: StoredModel) -> GroupModel:
    return model.fitted_groups if isinstance(model, FittedModel) else model.part(GroupModel)


def _has_as_many_ratings(whole: StoredModel, data: Ratings) -> bool:
    """Tell whether nearly every item has at least the ratings that the model counted for it."""
    model = _groups_of(whole)
    record = model.fitted_users
    if record is None or model.seen is None or not record.recorded:
        return model.origin == origin_of(data)  # format 1 does not count its users, so only the same totals will do
    users = max(len(record.ids), len(record.histories))
    before = users * (model.prior @ model.seen)
    if isinstance(whole, FittedModel):
        if whole.tastes.prior_share:  # every count is partly a guess from the catalogue
            return data.users >= (1 - _MOST_LOST) * users
        before[whole.tastes.guessed[whole.tastes.guessed < model.items]] = 0
    counts = np.bincount(data.matrix.indices, minlength=data.items)
    count_of = dict(zip(map(str, data.item_ids), counts, strict=True))
    now = np.array([count_of.get(str(item), 0) for item in model.catalogue.ids])
    # Smoothing adds up to one rating to each item.
    return bool(np.maximum(before - 1 - now, 0).sum() <= _MOST_LOST * before.sum())


def _has_same_users(model: GroupModel, data: Ratings) -> bool:
    """Tell whether some users have just the ratings that they had. A file of format 1 has no record to object."""
    record = model.fitted_users
    if record is None or not record.recorded:
        return True
    unchanged = were_fitted(record._replace(ids=record.ids[:0]), data)
    return bool(unchanged.sum() >= _LEAST_UNCHANGED_USERS * len(record.histories))


def _files(ratings: Path) -> list[Path]:
    """The file itself, or those of a data set's folder but for the models that are kept there."""
    if not ratings.is_dir():
        return [ratings]
    return sorted(file for file in ratings.iterdir() if file.is_file() and file.suffix != ".npz")


def _hash_of_start(ratings: Path, size: int) -> str:
    """Of the first `size` bytes, which stay the same when rows are appended."""
    digest = hashlib.sha256()
    for block in _blocks(ratings):
        digest.update(block[:size])
        size -= len(block)
        if size <= 0:
            break
    return digest.hexdigest()


def _blocks(ratings: Path) -> Iterator[bytes]:
    for path in _files(ratings):
        with path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES):
                yield block
