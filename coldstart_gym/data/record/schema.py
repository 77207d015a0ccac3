"""The record's tables. `PRAGMA user_version` holds the format, which is 2.

A new record is made in format 1 and upgraded like an old one, so the two cannot differ. The manual's page on the
record describes every column. Times are seconds since 1970.
"""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.record.connections import opened_for_writing

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"Cold")  # in the file's header, to tell it from anybody else's database

# An interview's row counts its own answers, so that a report need not read them all.
COUNTS = {
    "turns": "count(DISTINCT turn) FILTER (WHERE arrival != 'volunteered')",
    "questions": "count(*) FILTER (WHERE arrival = 'asked')",
    "answered": "count(*) FILTER (WHERE arrival = 'asked' AND outcome = 'answered')",
    "skipped": "count(*) FILTER (WHERE arrival = 'asked' AND outcome = 'skipped')",
    "tiles": "count(*) FILTER (WHERE arrival = 'screen')",
    "tapped": "count(*) FILTER (WHERE arrival = 'screen' AND answer = 1)",
    "volunteered": "count(*) FILTER (WHERE arrival = 'volunteered')",
}
RECOUNT = f"""UPDATE interviews SET
    ({", ".join(COUNTS)}) = (SELECT {", ".join(COUNTS.values())} FROM answers WHERE interview = id),
    rejected = (SELECT count(*) FROM reactions WHERE interview = id AND reaction = 'not_for_me')"""
TABLES_BY_INTERVIEW = ("answers", "reactions", "shown", "outcomes")

_FORMAT_1 = (
    """CREATE TABLE interviews (
        id TEXT PRIMARY KEY,
        day TEXT NOT NULL,
        model TEXT NOT NULL,
        kind TEXT NOT NULL
    ) WITHOUT ROWID""",
    """CREATE TABLE answers (
        interview TEXT NOT NULL REFERENCES interviews (id),
        item TEXT NOT NULL,
        versus TEXT NOT NULL,
        turn INTEGER NOT NULL,
        arrival TEXT NOT NULL CHECK (arrival IN ('asked', 'screen', 'volunteered')),
        outcome TEXT NOT NULL CHECK (outcome IN ('answered', 'unseen', 'skipped')),
        answer REAL CHECK ((outcome = 'answered') = (answer IS NOT NULL)),
        PRIMARY KEY (interview, item, versus)
    ) WITHOUT ROWID""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    "PRAGMA user_version = 1",
)
_COLUMNS_OF_FORMAT_2 = (
    "experiment TEXT NOT NULL DEFAULT ''",
    "arm TEXT NOT NULL DEFAULT ''",
    "user TEXT",
    "visitor TEXT",
    "person INTEGER",
    "simulated INTEGER NOT NULL DEFAULT 0",
    "started REAL",
    "updated REAL",
    "completed REAL",
    "finished REAL",
    *(f"{name} INTEGER NOT NULL DEFAULT 0" for name in (*COUNTS, "rejected")),
)
_TO_FORMAT_2 = (
    *(f"ALTER TABLE interviews ADD COLUMN {column}" for column in _COLUMNS_OF_FORMAT_2),
    "ALTER TABLE answers ADD COLUMN time REAL",
    """CREATE TABLE arms (
        number INTEGER PRIMARY KEY,
        experiment TEXT NOT NULL,
        arm TEXT NOT NULL,
        share REAL,
        setup TEXT NOT NULL DEFAULT '',
        UNIQUE (experiment, arm)
    )""",
    """CREATE TABLE reactions (
        interview TEXT NOT NULL REFERENCES interviews (id),
        item TEXT NOT NULL,
        reaction TEXT NOT NULL,
        time REAL NOT NULL,
        PRIMARY KEY (interview, item)
    ) WITHOUT ROWID""",
    """CREATE TABLE shown (
        interview TEXT NOT NULL REFERENCES interviews (id),
        number INTEGER NOT NULL,
        kind TEXT NOT NULL CHECK (kind IN ('question', 'screen', 'list')),
        items TEXT NOT NULL,
        time REAL NOT NULL,
        PRIMARY KEY (interview, number)
    ) WITHOUT ROWID""",
    """CREATE TABLE outcomes (
        interview TEXT NOT NULL REFERENCES interviews (id),
        source TEXT NOT NULL CHECK (source IN ('operator', 'page')),
        name TEXT NOT NULL,
        event TEXT NOT NULL,
        item TEXT,
        value REAL,
        time REAL NOT NULL,
        PRIMARY KEY (interview, source, name, event)
    ) WITHOUT ROWID""",
    "CREATE TABLE forgotten (digest INTEGER PRIMARY KEY)",
    "INSERT INTO arms (experiment, arm) SELECT '', '' FROM interviews LIMIT 1",
    f"{RECOUNT}, person = digest(id)",
    "CREATE INDEX interviews_by_person ON interviews (person)",
    "PRAGMA user_version = 2",
)


def digest(text: str) -> int:
    """A number that stands for a text. Nobody can work out a random id from its digest."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


@contextmanager
def transaction(path: PathLike) -> Iterator[sqlite3.Connection]:
    """Makes the record if there is none, and upgrades an old one. Any other file is left untouched."""
    with opened_for_writing(path) as connection, connection:
        if connection.execute("PRAGMA journal_mode").fetchone()[0] == "wal":  # as release 0.2 wrote it
            checked_format(connection, path)
            connection.execute("PRAGMA journal_mode = DELETE")
        connection.execute("BEGIN IMMEDIATE")
        if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            for statement in _FORMAT_1:
                connection.execute(statement)
        upgrade(connection, path)
        yield connection


def upgrade(connection: sqlite3.Connection, path: PathLike) -> None:
    """Bring a record to the present format."""
    if checked_format(connection, path) == 1:
        connection.create_function("digest", 1, digest, deterministic=True)
        for statement in _TO_FORMAT_2:
            connection.execute(statement)


def checked_format(connection: sqlite3.Connection, path: PathLike) -> int:
    """The format of a file that this release can read."""
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{path} is not a record of answers: give a file that `coldstart serve --record` made")
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has record format {version}, newer than this release's {FORMAT_VERSION}: upgrade coldstart-gym"
        )
    return version


def check_exists(path: PathLike) -> None:
    """For commands that must not begin a new record."""
    if not Path(path).is_file():
        raise InputError(f"there is no file {path}: `coldstart serve --record` writes one")
