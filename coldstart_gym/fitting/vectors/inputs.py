"""A recommender's vectors and biases, matched to the ids of the ratings."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from coldstart_gym._util.arrays import Floats32
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Attributes, Catalogue
from coldstart_gym.catalogue.attributes import EMBEDDINGS
from coldstart_gym.data.items.catalogues import ITEM_IDS, read_catalogue, read_embeddings
from coldstart_gym.data.tables import frames, names
from coldstart_gym.data.tables.reader import Column, read_table
from coldstart_gym.models.vectors.model import with_vectors_only

USER_IDS = Column("user-id", (*names.USER, "id"), position=0)
_BIASES = Column("bias", ("bias", "biases", "item_bias", "intercept", "offset"), kind="number", position=1)


def read_vectors(name: str, source: Any, rows: Any, encoding: str, id_column: Column = ITEM_IDS) -> Catalogue:
    """The ids and vectors in the argument of that `name`, without the blank ones.

    Args:
        rows: the item table or `Catalogue` whose order an array follows, if there is one.
    """
    if source is None or (rows is None and _is_array(source)):
        raise InputError(f"{name} must say whose each row is: give a table of ids and numbers, or a mapping from id")
    try:
        ids, vectors = read_embeddings(source, encoding, id_column)
        if ids is None:
            ordered = read_catalogue(rows, vectors)
            ids, vectors = ordered.ids.tolist(), ordered.attributes.vectors[EMBEDDINGS]
        found = Catalogue(ids, attributes=Attributes(vectors={EMBEDDINGS: vectors}))
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    if np.isnan(vectors).all():
        raise InputError(f"every row of {name} has a blank or NaN: check that the training has not diverged")
    return with_vectors_only(found)


def read_biases(source: Any, rows: Any, encoding: str) -> Catalogue:
    """`read_vectors`, for a single number for each item."""
    if frames.is_mapping(source):
        source = {item: [bias] for item, bias in source.items()}
    elif _is_array(source):
        try:
            source = np.reshape(source if isinstance(source, np.ndarray | list) else np.load(source), (-1, 1))
        except (ValueError, EOFError) as error:
            raise InputError(f"biases must be an array of numbers ({error})") from error
    else:
        table = read_table(source, [ITEM_IDS, _BIASES], encoding=encoding)
        ids = table.ids[ITEM_IDS.role].tolist()
        if None in ids or len(set(ids)) < len(ids):
            raise InputError(f"{table.name} must have one row for each item, with its id")
        source, rows = table.numbers["bias"][:, None], Catalogue(ids)
    return read_vectors("biases", source, rows, encoding)


def vectors_of(name: str, ids: Any, vectors: Catalogue) -> Floats32:
    """[N, D] for these N `ids`, with NaN for those that have none."""
    wanted = Catalogue(ids)
    matched = wanted.merged(vectors).attributes.vectors[EMBEDDINGS][: len(wanted)]
    if np.isnan(matched).all():
        raise InputError(
            f"{name} has ids such as {vectors.ids[0]!r}, and the ratings have only others, such as {wanted.ids[0]!r}: "
            "use the same ids in both"
        )
    return matched.astype(np.float32, copy=False)


def with_embeddings(described: Catalogue, vectors: Catalogue) -> Catalogue:
    """Those of the `described` items that have `vectors`, with them."""
    # An item file's own embeddings lie in another space, and must not fill any gap.
    others = {name: column for name, column in described.attributes.vectors.items() if name != EMBEDDINGS}
    plain = Catalogue(described.ids, described.titles, replace(described.attributes, vectors=others))
    return with_vectors_only(plain.merged(vectors))


def biases_of(catalogue: Catalogue, biases: Catalogue | None) -> Floats32:
    """[I] Without any `biases`, all are 0."""
    if biases is None:
        return np.zeros(len(catalogue), np.float32)
    matched = vectors_of("biases", catalogue.ids, biases)
    if len(lacking := np.flatnonzero(np.isnan(matched))):
        raise InputError(f"{len(lacking):,} item(s), such as {catalogue.ids[lacking[0]]!r}, have a vector but no bias")
    return matched[:, 0]


def _is_array(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix == ".npy"
    return isinstance(source, np.ndarray | list)
