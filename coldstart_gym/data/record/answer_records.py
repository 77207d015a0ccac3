"""Writing interviews to the SQLite file of `coldstart serve --record`, and reading their answers back."""

import math
import shutil
import sqlite3
import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, Protocol

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.record.connections import snapshot
from coldstart_gym.data.record.schema import RECOUNT, check_exists, checked_format, transaction
from coldstart_gym.data.record.visits import Visit, enrol
from coldstart_gym.interfaces import Arrival
from coldstart_gym.questions import SKIPPED, UNSEEN

TRIAL_BYTES = 65_536  # more than an answer adds to the file
LEAST_FREE_BYTES = 1_000_000  # for the journal of a commit

_ANSWERS_OF = "SELECT item, versus, turn, arrival, outcome, answer FROM answers WHERE interview = ?"
_PUT_ANSWER = "INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
_REMOVE_ANSWER = "DELETE FROM answers WHERE interview = ? AND item = ? AND versus = ?"
_NOTE_TIMES = """UPDATE interviews
    SET updated = ?, completed = coalesce(completed, ?), finished = coalesce(finished, ?) WHERE id = ?"""
_ALL_ANSWERS = """SELECT interview, kind, turn, item, versus, arrival, outcome, answer
    FROM answers JOIN interviews ON id = interview {where} ORDER BY interview, turn, item, versus"""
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


class Entry(Protocol):
    """Anything that goes into the record."""

    def write(self, connection: sqlite3.Connection) -> bool:
        """Store it within a transaction, and say whether it was kept."""


class Revision(NamedTuple):
    """An interview as a request left it. It replaces what was stored, so storing it twice does no harm.

    Attributes:
        model: the fingerprint of the model that asked.
        turns: all the answers that stand.
        removed: the answers that this request took back.
        rewinds: whether the user went back to an earlier state. Otherwise one is taken for a request that came late.
        restarts: whether the user discarded all that came before. What they were shown is then erased too.
        reactions: all that stand, by item.
        withdrawn: the items whose reactions this request took back.
        completed: whether the user has answered all that their flow asks.
        finished: whether they have gone on to their list, perhaps early.
    """

    interview: str
    model: str
    kind: str
    turns: list[list[RecordedAnswer]]
    removed: list[RecordedAnswer]
    rewinds: bool = False
    restarts: bool = False
    visit: Visit = Visit()
    reactions: Mapping[str, str] = MappingProxyType({})
    withdrawn: Sequence[str] = ()
    completed: bool = False
    finished: bool = False

    def write(self, connection: sqlite3.Connection) -> bool:
        """Make the interview's rows equal to the revision, unless the interview has been forgotten."""
        if not enrol(connection, self.interview, self.model, self.kind, self.visit):
            return False
        now = time.time()
        times = now, now if self.completed else None, now if self.completed or self.finished else None
        connection.execute(_NOTE_TIMES, (*times, self.interview))
        if self.restarts:
            for table in ("answers", "reactions", "shown"):
                connection.execute(f"DELETE FROM {table} WHERE interview = ?", (self.interview,))
        _write_changes(connection, self, now)
        connection.execute(f"{RECOUNT} WHERE id = ?", (self.interview,))
        return True


def write_entries(path: PathLike, entries: Iterable[Entry]) -> list[bool]:
    """Store `entries` in one commit, in a new record if there is none. They are on the disk when this returns.

    Returns:
        For each, whether it was kept. Nothing is kept about an interview that has been forgotten.
    """
    with transaction(path) as connection:
        return [entry.write(connection) for entry in entries]


def check_writable(path: PathLike) -> None:
    """Raise the reason why answers could not be stored now, if there is one. It commits a row's coming and going."""
    with transaction(path) as connection:
        trial = "INSERT INTO interviews (id, day, model, kind) VALUES ('trial', '', ?, '')"
        connection.execute(trial, (" " * TRIAL_BYTES,))
        connection.execute("DELETE FROM interviews WHERE id = 'trial'")
        if shutil.disk_usage(Path(path).parent).free < LEAST_FREE_BYTES:
            raise OSError("the disk is full")


def read_interviews(path: PathLike) -> list[RecordedInterview]:
    """Every interview that has an answer, except simulated ones. A server may be writing to the file meanwhile."""
    check_exists(path)
    interviews = []
    with snapshot(path) as connection:
        query = _ALL_ANSWERS.format(where="" if checked_format(connection, path) == 1 else "WHERE NOT simulated")
        if _is_damaged(connection):
            raise InputError(f"{path} is damaged, perhaps by being copied during a write: give the server's own file")
        for (interview, kind), rows in groupby(connection.execute(query), itemgetter(0, 1)):
            turns = [[_answer(*row[3:]) for row in turn] for _, turn in groupby(rows, itemgetter(2))]
            interviews.append(RecordedInterview(interview, kind, turns))
    return interviews


def _write_changes(connection: sqlite3.Connection, revision: Revision, now: float) -> None:
    """Of the answers and the reactions. An answer that was there already keeps its turn."""
    interview = revision.interview
    rows = connection.execute(_ANSWERS_OF, (interview,)).fetchall()
    stored_turns = {row[:2]: row[2] for row in rows}
    stored = {row[:2]: row[3:] for row in rows}
    wanted = {
        answer.subject: (answer.arrival.value, *_stored(answer.value)) for turn in revision.turns for answer in turn
    }
    reactions = dict(connection.execute("SELECT item, reaction FROM reactions WHERE interview = ?", (interview,)))

    adds = not (wanted.items() <= stored.items() and revision.reactions.items() <= reactions.items())
    removes = any(answer.subject in stored for answer in revision.removed) or reactions.keys() & revision.withdrawn
    if not (adds or removes or revision.rewinds):
        return  # a repeat of an earlier request, which must not undo the later ones if it arrives after them

    for item in reactions.keys() - revision.reactions.keys():
        connection.execute("DELETE FROM reactions WHERE interview = ? AND item = ?", (interview, item))
    for item, reaction in revision.reactions.items() - reactions.items():
        connection.execute("INSERT OR REPLACE INTO reactions VALUES (?, ?, ?, ?)", (interview, item, reaction, now))

    for subject in stored.keys() - wanted.keys():
        connection.execute(_REMOVE_ANSWER, (interview, *subject))
    last_turn = max(stored_turns.values(), default=-1)
    for turn in revision.turns:
        subjects = [answer.subject for answer in turn]
        if any(subject not in stored for subject in subjects):
            last_turn += 1
        for subject in subjects:
            if wanted[subject] != stored.get(subject):
                row = (interview, *subject, stored_turns.get(subject, last_turn), *wanted[subject], now)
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
