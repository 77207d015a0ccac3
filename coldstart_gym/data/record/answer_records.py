"""The SQLite file in which `coldstart serve --record` keeps answers.

`PRAGMA user_version` holds the format, which is 1. It has two tables:

- `interviews`: `id` (random), `day`, `model` (its fingerprint) and `kind` (of answer).
- `answers`: `interview`, `item`, `versus` (in a comparison), `turn`, `arrival` (asked, screen or volunteered),
  `outcome` (answered, unseen or skipped) and `answer` (1 for a tapped tile, or for preferring `item`).
"""

import math
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.record.connections import opened_for_writing, snapshot
from coldstart_gym.interfaces import Arrival
from coldstart_gym.questions import SKIPPED, UNSEEN

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"Cold")  # in the file's header, to tell it from anybody else's database
TRIAL_BYTES = 65_536  # more than an answer adds to the file
LEAST_FREE_BYTES = 1_000_000  # for the journal of a commit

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
_REMOVE_INTERVIEW = "DELETE FROM interviews WHERE id = ?"
_ANSWERS_OF = "SELECT item, versus, turn, arrival, outcome, answer FROM answers WHERE interview = ?"
_PUT_ANSWER = "INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?, ?, ?)"
_REMOVE_ANSWER = "DELETE FROM answers WHERE interview = ? AND item = ? AND versus = ?"
_ALL_ANSWERS = """SELECT interview, kind, turn, item, versus, arrival, outcome, answer
    FROM answers JOIN interviews ON id = interview ORDER BY interview, turn, item, versus"""
_ROWS_OUT_OF_PLACE = """
    SELECT 1 FROM answers AS a WHERE NOT EXISTS
        (SELECT 1 FROM answers WHERE interview = a.interview AND item = a.item AND versus = a.versus)
    UNION ALL
    SELECT 1 FROM interviews AS i WHERE NOT EXISTS (SELECT 1 FROM interviews WHERE id = i.id)"""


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

    @property
    def subject(self) -> tuple[str, str]:
        """What it is about. An interview has one answer on each subject."""
        return self.item, self.versus


class RecordedInterview(NamedTuple):
    """One person's answers, of one `kind`, in `turns`: those of one screen share a turn."""

    id: str
    kind: str
    turns: list[list[RecordedAnswer]]


class Revision(NamedTuple):
    """An interview as a request left it. It replaces what was stored, so storing it twice does no harm.

    Attributes:
        model: the fingerprint of the model that asked.
        turns: all the answers that stand. With none, the interview is erased.
        removed: the answers that this request took back.
        rewinds: whether the user went back to an earlier state. Otherwise one is taken for a request that came late.
    """

    interview: str
    model: str
    kind: str
    turns: list[list[RecordedAnswer]]
    removed: list[RecordedAnswer]
    rewinds: bool = False


def write_revisions(path: PathLike, revisions: Iterable[Revision]) -> None:
    """Store all of `revisions` or none, in a new record if there is none. They are on the disk when this returns."""
    with _transaction(path) as connection:
        for revision in revisions:
            _write(connection, revision)


def check_writable(path: PathLike) -> None:
    """Raise the reason why answers could not be stored now, if there is one. It commits a row's coming and going."""
    with _transaction(path) as connection:
        connection.execute(_ADD_INTERVIEW, ("trial", " " * TRIAL_BYTES, ""))
        connection.execute(_REMOVE_INTERVIEW, ("trial",))
        if shutil.disk_usage(Path(path).parent).free < LEAST_FREE_BYTES:
            raise OSError("the disk is full")


def read_interviews(path: PathLike) -> list[RecordedInterview]:
    """Every interview that has an answer. A server may be writing to the file meanwhile."""
    if not Path(path).is_file():
        raise InputError(f"there is no file {path}: `coldstart serve --record` writes one")
    interviews = []
    with snapshot(path) as connection:
        _check_format(connection, path)
        if _is_damaged(connection):
            raise InputError(f"{path} is damaged, perhaps by being copied during a write: give the server's own file")
        for (interview, kind), rows in groupby(connection.execute(_ALL_ANSWERS), itemgetter(0, 1)):
            turns = [[_answer(*row[3:]) for row in turn] for _, turn in groupby(rows, itemgetter(2))]
            interviews.append(RecordedInterview(interview, kind, turns))
    return interviews


@contextmanager
def _transaction(path: PathLike) -> Iterator[sqlite3.Connection]:
    """Makes the record if there is none. Any other file is left untouched."""
    with opened_for_writing(path) as connection, connection:
        if connection.execute("PRAGMA journal_mode").fetchone()[0] == "wal":  # as release 0.2 wrote it
            _check_format(connection, path)
            connection.execute("PRAGMA journal_mode = DELETE")
        connection.execute("BEGIN IMMEDIATE")
        if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            for statement in _SCHEMA:
                connection.execute(statement)
        _check_format(connection, path)
        yield connection


def _write(connection: sqlite3.Connection, revision: Revision) -> None:
    """Make the interview's rows equal to the revision. An answer that was there already keeps its turn."""
    interview = revision.interview
    rows = connection.execute(_ANSWERS_OF, (interview,)).fetchall()
    stored_turns = {row[:2]: row[2] for row in rows}
    stored = {row[:2]: row[3:] for row in rows}
    wanted = {
        answer.subject: (answer.arrival.value, *_stored(answer.value)) for turn in revision.turns for answer in turn
    }
    removes_nothing = not revision.rewinds and stored.keys().isdisjoint(answer.subject for answer in revision.removed)
    if wanted and removes_nothing and wanted.items() <= stored.items():
        return  # a repeat of an earlier request, which must not undo the later ones if it arrives after them

    for subject in stored.keys() - wanted.keys():
        connection.execute(_REMOVE_ANSWER, (interview, *subject))
    if not wanted:
        connection.execute(_REMOVE_INTERVIEW, (interview,))
        return
    connection.execute(_ADD_INTERVIEW, (interview, revision.model, revision.kind))
    last_turn = max(stored_turns.values(), default=-1)
    for turn in revision.turns:
        subjects = [answer.subject for answer in turn]
        if any(subject not in stored for subject in subjects):
            last_turn += 1
        for subject in subjects:
            if wanted[subject] != stored.get(subject):
                row = (interview, *subject, stored_turns.get(subject, last_turn), *wanted[subject])
                connection.execute(_PUT_ANSWER, row)


def _stored(value: float) -> tuple[str, float | None]:
    if math.isnan(value):
        return "skipped", None
    if value == UNSEEN:
        return "unseen", None
    return "answered", value


def _answer(item: str, versus: str, arrival: str, outcome: str, value: float) -> RecordedAnswer:
    value = {"skipped": SKIPPED, "unseen": UNSEEN}.get(outcome, value)
    return RecordedAnswer(item, versus, Arrival(arrival), value)


def _is_damaged(connection: sqlite3.Connection) -> bool:
    if connection.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
        return True
    # The check of an older SQLite does not notice rows that cannot be found by their keys.
    return connection.execute(_ROWS_OUT_OF_PLACE).fetchone() is not None


def _check_format(connection: sqlite3.Connection, path: PathLike) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{path} is not a record of answers: give a file that `coldstart serve --record` made")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has record format {version}, newer than this release's {FORMAT_VERSION}: upgrade coldstart-gym"
        )
