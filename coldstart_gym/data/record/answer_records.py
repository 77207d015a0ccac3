"""The SQLite file in which `coldstart serve --record` keeps answers.

`PRAGMA user_version` holds the format, which is 1. It has two tables:

- `interviews`: `id` (random), `day`, `model` (its fingerprint) and `kind` (of answer).
- `answers`: `interview`, `item`, `versus` (in a comparison), `turn`, `arrival` (asked, screen or volunteered),
  `outcome` (answered, unseen or skipped) and `answer` (1 for a tapped tile, or for preferring `item`).
"""

import math
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError
from coldstart_gym.interfaces import Arrival
from coldstart_gym.questions import SKIPPED, UNSEEN

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"Cold")  # in the file's header, to tell it from anybody else's database
LOCK_WAIT_SECONDS = 10

_SCHEMA = (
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
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_ADD_INTERVIEW = "INSERT OR IGNORE INTO interviews VALUES (?, date('now'), ?, ?)"
_NEXT_TURN = "SELECT coalesce(max(turn) + 1, 0) FROM answers WHERE interview = ?"
_PUT_ANSWER = """INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
    SET arrival = excluded.arrival, outcome = excluded.outcome, answer = excluded.answer"""
_REMOVE_ANSWER = "DELETE FROM answers WHERE interview = ? AND item = ? AND versus = ?"
_ALL_ANSWERS = """SELECT interview, kind, turn, item, versus, arrival, outcome, answer
    FROM answers JOIN interviews ON id = interview ORDER BY interview, turn, item, versus"""


class RecordedAnswer(NamedTuple):
    """One answer.

    Attributes:
        item, versus: ids as text. `versus` is the second item of a comparison, and otherwise empty.
        value: as `Beliefs` take it, so perhaps `UNSEEN` or `SKIPPED`.
    """

    item: str
    versus: str
    arrival: Arrival
    value: float


class RecordedInterview(NamedTuple):
    """One person's answers, of one `kind`, in `turns`: those of one screen share a turn."""

    id: str
    kind: str
    turns: list[list[RecordedAnswer]]


class Revision(NamedTuple):
    """What one request changed in an interview. Storing it twice is the same as storing it once.

    Attributes:
        model: the fingerprint of the model that asked.
        given: new answers, and new values for earlier ones.
        removed: the answers that were taken back.
    """

    interview: str
    model: str
    kind: str
    given: list[RecordedAnswer]
    removed: list[RecordedAnswer]


def open_for_writing(path: PathLike) -> sqlite3.Connection:
    """Open a record, or make one. Several processes may write to it at once. Any other file is left untouched."""
    with _explained(path):
        connection = sqlite3.connect(Path(path).resolve(), LOCK_WAIT_SECONDS, isolation_level=None)
        try:
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                    for statement in _SCHEMA:
                        connection.execute(statement)
                _check_format(connection, path)
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = FULL")
        except BaseException:
            connection.close()
            raise
    return connection


def write_revisions(connection: sqlite3.Connection, revisions: Iterable[Revision]) -> None:
    """Store all of `revisions` or none. They are on the disk when this returns."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for interview, model, kind, given, removed in revisions:
            connection.execute(_ADD_INTERVIEW, (interview, model, kind))
            (turn,) = connection.execute(_NEXT_TURN, (interview,)).fetchone()
            for answer in removed:
                connection.execute(_REMOVE_ANSWER, (interview, answer.item, answer.versus))
            for answer in given:
                row = (interview, answer.item, answer.versus, turn, answer.arrival.value, *_stored(answer.value))
                connection.execute(_PUT_ANSWER, row)


def read_interviews(path: PathLike) -> list[RecordedInterview]:
    """Every interview that has an answer. A server may be writing to the file meanwhile."""
    if not Path(path).is_file():
        raise InputError(f"there is no file {path}: `coldstart serve --record` writes one")
    interviews = []
    with _explained(path), closing(sqlite3.connect(Path(path).resolve(), LOCK_WAIT_SECONDS)) as connection:
        _check_format(connection, path)
        for (interview, kind), rows in groupby(connection.execute(_ALL_ANSWERS), itemgetter(0, 1)):
            turns = [[_answer(*row[3:]) for row in turn] for _, turn in groupby(rows, itemgetter(2))]
            interviews.append(RecordedInterview(interview, kind, turns))
    return interviews


def _stored(value: float) -> tuple[str, float | None]:
    if math.isnan(value):
        return "skipped", None
    if value == UNSEEN:
        return "unseen", None
    return "answered", value


def _answer(item: str, versus: str, arrival: str, outcome: str, value: float) -> RecordedAnswer:
    value = {"skipped": SKIPPED, "unseen": UNSEEN}.get(outcome, value)
    return RecordedAnswer(item, versus, Arrival(arrival), value)


def _check_format(connection: sqlite3.Connection, path: PathLike) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{path} is not a record of answers: give a file that `coldstart serve --record` made")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has record format {version}, newer than this release's {FORMAT_VERSION}: upgrade coldstart-gym"
        )


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(f"cannot use {path} as a record of answers ({error}): check the file's name") from error
