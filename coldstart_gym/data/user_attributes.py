"""Files about users: one attribute of each, such as a country or a cluster."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.tables import frames, names
from coldstart_gym.data.tables.columns import ColumnChoice
from coldstart_gym.data.tables.reader import Column, read_table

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
    column: ColumnChoice | Sequence[str | int] = None,
    user: ColumnChoice = None,
    encoding: str = "utf-8",
) -> dict[str, str]:
    """Map user ids to one attribute, both as text. Blanks are left out.

    Args:
        source: A table or frame with a row a user, or a mapping or pandas Series from user id to value.
        attribute: `CONTEXT` or `LABEL`.
        column: The attribute's column, by header or number from 1. Several are joined, as in `north|paid`.
        user: The users' column, if it has none of the usual names.
        encoding: A text file's encoding.
    """
    if frames.is_mapping(source):
        pairs = frames.text_pairs(source)
    else:
        choices = [column] if isinstance(column, str | int | None) else list(dict.fromkeys(column))
        pairs = _read_pairs(source, attribute, choices, user, encoding)
    values: dict[str, str] = {}
    for user_id, value in pairs:
        if values.setdefault(user_id, value) != value:
            raise InputError(
                f"user {user_id!r} has two values of {attribute.role}, {values[user_id]!r} and {value!r}; "
                "keep one row a user"
            )
    return values


def _read_pairs(
    source: Any, attribute: Column, choices: Sequence[ColumnChoice], user: ColumnChoice, encoding: str
) -> list[tuple[str, str]]:
    """Each row's user and joined values, for the rows that have them all."""
    known_header = _HEADERS.get(Path(source).name, ()) if isinstance(source, str | os.PathLike) else ()
    columns = [Column("user-id", (*names.USER, "id"), position=0, given=user)]
    for number, choice in enumerate(choices):
        if str(choice).lower() in known_header:
            choice = known_header.index(str(choice).lower()) + 1
        # Roles must differ, and messages show them as the flag: a trailing space does both.
        columns.append(replace(attribute, role=attribute.role + " " * number, given=choice))
    table = read_table(source, columns, encoding=encoding)
    rows = zip(*(table.ids[column.role].tolist() for column in columns), strict=True)
    return [(str(row[0]), "|".join(map(str, row[1:]))) for row in rows if None not in row]
