"""Files about users: one attribute of each, such as a country or a cluster."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from coldstart_gym.data import names
from coldstart_gym.data.tables import Column, read_table
from coldstart_gym.errors import InputError

CONTEXT = Column("context", ("context", "country", "segment", "ageband", "agegroup"), position=1)
LABEL = Column("label", ("label", "group", "cluster", "segment"), position=1)
# MovieLens's users files have no header.
_HEADERS = {
    "u.user": ("user", "age", "gender", "occupation", "zip"),
    "users.dat": ("user", "gender", "age", "occupation", "zip"),
}


def read_user_attribute(
    source: Any,
    user_ids: Sequence[Any] | NDArray[Any],
    attribute: Column,
    *,
    column: str | int | None = None,
    user: str | int | None = None,
    encoding: str = "utf-8",
) -> list[str | None]:
    """Return one attribute of each of `user_ids` as text, or None where the source has none.

    Args:
        source: A table or frame with a row a user, or a mapping from user id to value.
        user_ids: The users of the ratings. Ids are compared as text.
        attribute: `CONTEXT` or `LABEL`.
        column: The attribute's column, by header or number from 1.
        user: The users' column, if it has none of the usual names.
        encoding: A text file's encoding.
    """
    if isinstance(source, Mapping):
        pairs = list(source.items())
    else:
        header = _HEADERS.get(Path(source).name, ()) if isinstance(source, str | os.PathLike) else ()
        if str(column).lower() in header:
            column = header.index(str(column).lower()) + 1
        columns = [
            Column("user-id", (*names.USER, "id"), position=0, given=user),
            Column(attribute.role, attribute.names, position=attribute.position, given=column),
        ]
        ids = read_table(source, columns, encoding=encoding).ids
        pairs = list(zip(ids["user-id"].tolist(), ids[attribute.role].tolist(), strict=True))
    known: dict[str, str] = {}
    for key, value in pairs:
        if None not in (key, value) and known.setdefault(str(key), str(value)) != str(value):
            raise InputError(
                f"user {key!r} has two values of {attribute.role}, {known[str(key)]!r} and "
                f"{value!r}; keep one row a user"
            )
    values = [known.get(str(user_id)) for user_id in user_ids]
    if all(value is None for value in values):
        raise InputError(
            f"none of the users with ratings, such as {user_ids[0]!r}, has a {attribute.role}; "
            "check that both files use the same ids"
        )
    return values
