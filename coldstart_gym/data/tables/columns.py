"""The columns that a reader wants from a table, and how they are found in its header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from coldstart_gym._util.errors import InputError

ColumnChoice = str | int | None


@dataclass(frozen=True)
class Column:
    """One column that a reader wants.

    Attributes:
        role: Its key in the result. Messages call its flag ``--role``.
        names: Its usual headers, likeliest first. Case, spaces and punctuation do not count.
        kind: ``id`` for ids and any other text, ``number`` or ``time``.
        required: Whether a table without it is refused.
        position: Where it stands in a file with no header, from 0.
        given: The user's choice, which overrides ``names`` and ``position``: a header, or a
            column number from 1.
    """

    role: str
    names: Sequence[str] = ()
    kind: Literal["id", "number", "time"] = "id"
    required: bool = True
    position: int | None = None
    given: str | int | None = None

    @property
    def needed(self) -> bool:
        """Whether the table must have this column."""
        return self.required or self.given is not None


def plain_header(name: object) -> str:
    """A header without the type that RecBole adds to it, as in `user_id:token`."""
    return re.sub(r":(token|float)(_seq)?$", "", str(name))


@lru_cache(maxsize=1 << 16)
def header_key(name: str) -> str:
    """Reduce a header to its letters and digits, without a unit in brackets: `User ID` matches `user_id`."""
    return re.sub(r"(?<=\w)\s*\([^()]*\)|[\W_]", "", plain_header(name)).casefold()


def header_words(name: object) -> list[str]:
    """Split `playCount` or `Play count` into `play` and `count`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain_header(name))
    return re.findall(r"[^\W_]+", spaced.casefold())


def named_in(header: Sequence[str], column: Column) -> list[int]:
    """Return the positions whose header is the column's likeliest name among those present."""
    if isinstance(column.given, str) and column.given in header:
        return [at for at, name in enumerate(header) if name == column.given]
    keys = [header_key(name) for name in header]
    wanted = column.names if column.given is None else [column.given]
    for name in map(header_key, wanted):
        if name in keys:
            return [at for at, key in enumerate(keys) if key == name]
    return []


def locate_columns(source: str, header: Sequence[str] | None, width: int, columns: Sequence[Column]) -> dict[str, int]:
    """Map the role of each column that the table has to its position."""
    found: dict[str, int] = {}
    # The user's own choices get the first pick, and then the required columns.
    for column in sorted(columns, key=lambda column: (column.given is None, not column.required)):
        at = _locate(source, header, width, column)
        if at is not None and at not in found.values():
            found[column.role] = at
        elif column.needed:
            raise InputError(_missing_column_message(source, header, width, column))
    return {column.role: found[column.role] for column in columns if column.role in found}


def _locate(source: str, header: Sequence[str] | None, width: int, column: Column) -> int | None:
    matches = [] if header is None else named_in(header, column)
    if len(matches) > 1:
        numbers = " and ".join(str(at + 1) for at in matches)
        raise InputError(
            f"{source}: columns {numbers} have the same name; give the right one's number with --{column.role}"
        )
    if matches:
        return matches[0]
    if column.given is not None:
        at = int(column.given) - 1 if str(column.given).isdecimal() else None
    else:
        at = column.position if header is None else None
    return at if at is not None and 0 <= at < width else None


def _missing_column_message(source: str, header: Sequence[str] | None, width: int, column: Column) -> str:
    wanted = column.role if column.given is None else f"separate {column.given!r}"
    if header is None:
        return (
            f"{source} has no header and {width} column(s), and no {wanted} column; "
            f"give its number with --{column.role}"
        )
    names = ", ".join(repr(name[:40]) for name in header[:20])
    return f"{source} has no {wanted} column among {names}; name it with --{column.role}"
