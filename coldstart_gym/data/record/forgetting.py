"""Erasing people from the record, down to the file's bytes, while a server writes to it."""

import sqlite3
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from coldstart_gym._util.archive import PathLike
from coldstart_gym.data.record.connections import opened_for_writing
from coldstart_gym.data.record.schema import TABLES_BY_INTERVIEW, check_exists, digest, transaction
from coldstart_gym.data.record.visits import person_of

_DOOM = "INSERT OR IGNORE INTO doomed SELECT id FROM interviews WHERE "
_BEGAN_BEFORE = "coalesce(started, strftime('%s', day) + 0) < ?"  # format 1 has only the day


class Forgotten(NamedTuple):
    """How many `interviews` were erased, and the ids that were asked for and that the record did not have."""

    interviews: int
    unknown: list[str]


def forget(
    path: PathLike,
    *,
    users: Sequence[str] = (),
    interviews: Sequence[str] = (),
    older_than: timedelta | None = None,
    simulated: bool = False,
) -> Forgotten:
    """Erase interviews with their answers, reactions, outcomes and what was shown. No late request brings one back.

    Args:
        users: the operator's own ids. Every interview of these users goes.
        interviews: ids in the record. Every interview of the same people goes.
        older_than: every interview that began longer ago goes.
        simulated: whether every simulated interview goes.
    """
    check_exists(path)
    with transaction(path) as connection:
        connection.create_function("digest", 1, digest, deterministic=True)
        connection.execute("CREATE TEMP TABLE doomed (id TEXT PRIMARY KEY) WITHOUT ROWID")
        unknown = [user for user in users if not _doom_person(connection, person_of(user))]
        for interview in interviews:
            found = connection.execute("SELECT person FROM interviews WHERE id = ?", (interview,)).fetchone()
            if found is None:
                unknown.append(interview)
            else:
                _doom_person(connection, found[0])
        if older_than is not None:
            connection.execute(_DOOM + _BEGAN_BEFORE, (time.time() - older_than.total_seconds(),))
        if simulated:
            connection.execute(_DOOM + "simulated")

        connection.execute("INSERT OR IGNORE INTO forgotten SELECT digest(id) FROM doomed")
        for table in TABLES_BY_INTERVIEW:
            connection.execute(f"DELETE FROM {table} WHERE interview IN doomed")
        count = connection.execute("DELETE FROM interviews WHERE id IN doomed").rowcount

    # Deleted rows are overwritten, but a page may hold copies from before it was split. Only a rebuild removes those.
    # It is done even if nothing was found, since an earlier call may have been cut off just here.
    with opened_for_writing(path) as connection:
        connection.execute("VACUUM")
    return Forgotten(count, unknown)


def _doom_person(connection: sqlite3.Connection, person: int) -> bool:
    """The tokens with which they came are barred too, or a late `start` would bring their id back."""
    connection.execute(_DOOM + "person = ?", (person,))
    bar = "INSERT OR IGNORE INTO forgotten SELECT digest(visitor) FROM interviews WHERE person = ? AND visitor NOTNULL"
    connection.execute(bar, (person,))
    return connection.execute("SELECT 1 FROM interviews WHERE person = ?", (person,)).fetchone() is not None
