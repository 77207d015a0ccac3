"""Files about users: one attribute of each, such as a country or a cluster."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from coldstart_gym._util.errors import InputError
from coldstart_gym.data import names
from coldstart_gym.data.tables import Column, read_table

CONTEXT = Column("context", ("context", "country", "segment", "ageband", "agegroup"), position=1)
LABEL = Column("label", ("label", "group", "cluster", "segment"), position=1)
# MovieLens's users files have no header.
_HEADERS = {
    "u.user": ("user", "age", "gender", "occupation", "zip"),
    "users.dat": ("user", "gender", "age", "occupation", "zip"),
}


def read_user_attribute(
    source: Any,
    attribute: Column,
    *,
    column: str | int | None = None,
    user: str | int | None = None,
    encoding: str = "utf-8",
) -> dict[str, str]:
    """Map user ids to one attribute, both as text. Blanks are left out.

    Args:
        source: A table or frame with a row a user, or a mapping or pandas Series from user id to value.
        attribute: `CONTEXT` or `LABEL`.
        column: The attribute's column, by header or number from 1.
        user: The users' column, if it has none of the usual names.
        encoding: A text file's encoding.
    """
    if hasattr(source, "items") and not hasattr(source, "columns"):
        pairs = (source.dropna() if hasattr(source, "dropna") else source).items()
    else:
        header = _HEADERS.get(Path(source).name, ()) if isinstance(source, str | os.PathLike) else ()
        if str(column).lower() in header:
            column = header.index(str(column).lower()) + 1
        columns = [Column("user-id", (*names.USER, "id"), position=0, given=user), replace(attribute, given=column)]
        ids = read_table(source, columns, encoding=encoding).ids
        pairs = zip(ids["user-id"].tolist(), ids[attribute.role].tolist(), strict=True)
    known: dict[str, str] = {}
    for key, value in pairs:
        if key is not None and value is not None and known.setdefault(str(key), str(value)) != str(value):
            raise InputError(
                f"user {key!r} has two values of {attribute.role}, {known[str(key)]!r} and {value!r}; "
                "keep one row a user"
            )
    return known
