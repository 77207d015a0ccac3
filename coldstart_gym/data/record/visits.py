"""What the record keeps beside the answers: who came, in which arm, what they were shown, and what came of it."""

import json
import secrets
import sqlite3
import time
from collections.abc import Sequence
from typing import NamedTuple

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.record.schema import digest

# For one interview. Anybody can send requests, so what they add to the file is bounded.
MAX_SHOWN = 500
MAX_PAGE_OUTCOMES = 200

_ADD_ARM = "INSERT OR IGNORE INTO arms (experiment, arm, share, setup) VALUES (?, ?, ?, ?)"
_ADD_INTERVIEW = """INSERT OR IGNORE INTO interviews
    (id, day, model, kind, experiment, arm, user, visitor, simulated, person, started)
    VALUES (?, date('now'), ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
# Any visitor can start an interview that is marked as simulated, which must not take their outcomes out of the report.
_LATEST_OF_USER = "SELECT id FROM interviews WHERE person = ? AND user = ? ORDER BY simulated, started DESC LIMIT 1"


class Visit(NamedTuple):
    """Whose interview it is. It is settled when the interview starts.

    Attributes:
        experiment, arm: outside an experiment, the first is empty and the second is the flow's name.
        user: the operator's own id for the user.
        visitor: the random id in the token with which the user came.
        simulated: whether a program played the user.
    """

    experiment: str = ""
    arm: str = ""
    user: str | None = None
    visitor: str | None = None
    simulated: bool = False


def person_of(user: str) -> int:
    """The number that all interviews of one of the operator's users share."""
    return digest(f"user {user}")


def enrol(connection: sqlite3.Connection, interview: str, model: str, kind: str, visit: Visit) -> bool:
    """Give an interview its row, if it has none. Returns False for one that has been forgotten, which gets none."""
    digests = digest(interview), digest(visit.visitor or interview)
    if connection.execute("SELECT 1 FROM forgotten WHERE digest IN (?, ?)", digests).fetchone():
        return False
    person = digest(visit.visitor or interview) if visit.user is None else person_of(visit.user)
    if connection.execute(_ADD_INTERVIEW, (interview, model, kind, *visit, person, time.time())).rowcount:
        connection.execute(_ADD_ARM, (visit.experiment, visit.arm, None, ""))
    return True


class PlannedArm(NamedTuple):
    """An arm, its share of the users from 0 to 1, and its settings in words."""

    name: str
    share: float
    setup: str


class Plan(NamedTuple):
    """The arms of an experiment. The first is the control."""

    experiment: str
    arms: Sequence[PlannedArm]

    def write(self, connection: sqlite3.Connection) -> bool:
        """Refuses to change an experiment that has users, since its results would be a mixture of the two."""
        name = (self.experiment,)
        query = "SELECT arm, share, setup FROM arms WHERE experiment = ? ORDER BY number"
        stored = [PlannedArm(*row) for row in connection.execute(query, name)]
        if stored == list(self.arms):
            return True
        was_planned = stored and all(arm.share is not None for arm in stored)  # unless the file came after its end
        if was_planned and connection.execute("SELECT 1 FROM interviews WHERE experiment = ?", name).fetchone():
            arms = "; ".join(f"{arm.name}: {arm.share:.0%}, {arm.setup}" for arm in stored)
            raise InputError(
                f"the record has users of an experiment {self.experiment!r} with other arms ({arms}): "
                "give the experiment a new name, or keep those arms"
            )
        connection.execute("DELETE FROM arms WHERE experiment = ?", name)
        connection.executemany(_ADD_ARM, [(self.experiment, *arm) for arm in self.arms])
        return True


class Shown(NamedTuple):
    """The ids in a `question`, a `screen` or a `list` that was sent to a user, in their order."""

    interview: str
    kind: str
    items: Sequence[str]

    def write(self, connection: sqlite3.Connection) -> bool:
        """What is sent again, as after a reload, is stored once."""
        items = json.dumps(list(self.items), separators=(",", ":"))
        query = "SELECT count(*), total(kind = ? AND items = ?) FROM shown WHERE interview = ?"
        count, repeats = connection.execute(query, (self.kind, items, self.interview)).fetchone()
        if repeats or count >= MAX_SHOWN or not _has_interview(connection, self.interview):
            return False
        row = (self.interview, count, self.kind, items, time.time())
        connection.execute("INSERT INTO shown VALUES (?, ?, ?, ?, ?)", row)
        return True


class Outcome(NamedTuple):
    """Something that a user did, such as a purchase.

    Attributes:
        source: `operator`, or `page` for what a visitor's browser says.
        interview, user: one of the two. The outcome of a user goes to their latest interview.
        event: an id under which the outcome counts once, however often it is sent.
    """

    name: str
    source: str
    interview: str | None = None
    user: str | None = None
    event: str | None = None
    item: str | None = None
    value: float | None = None

    def write(self, connection: sqlite3.Connection) -> bool:
        """Returns whether the record has it now. Nothing is kept about somebody who has no interview there."""
        interview = self.interview
        if self.user is not None:
            latest = connection.execute(_LATEST_OF_USER, (person_of(self.user), self.user)).fetchone()
            interview = latest and latest[0]
        if interview is None or not _has_interview(connection, interview):
            return False
        if self._is_stored(connection, interview):
            return True
        if self.source == "page":
            query = "SELECT count(*) FROM outcomes WHERE interview = ? AND source = 'page'"
            if connection.execute(query, (interview,)).fetchone()[0] >= MAX_PAGE_OUTCOMES:
                return False
        event = self.event or secrets.token_hex(8)
        row = (interview, self.source, self.name, event, self.item, self.value, time.time())
        connection.execute("INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        return True

    def _is_stored(self, connection: sqlite3.Connection, interview: str) -> bool:
        """With any interview of the same person. A page's events count anew in each experiment."""
        query = """SELECT 1 FROM interviews AS own JOIN interviews AS other USING (person)
            JOIN outcomes ON interview = other.id
            WHERE own.id = ? AND source = ? AND name = ? AND event = ?
            AND (source = 'operator' OR other.experiment = own.experiment)"""
        return connection.execute(query, (interview, self.source, self.name, self.event)).fetchone() is not None


def _has_interview(connection: sqlite3.Connection, interview: str) -> bool:
    return connection.execute("SELECT 1 FROM interviews WHERE id = ?", (interview,)).fetchone() is not None
