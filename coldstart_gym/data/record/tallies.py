"""The record as columns of numbers, for a report. It reads no single answers, and holds a server up only briefly."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.archive import PathLike
from coldstart_gym.data.record.connections import Moment, opened_for_reading, snapshot
from coldstart_gym.data.record.schema import COUNTS, FORMAT_VERSION, check_exists, checked_format, upgrade

INTERVIEWS_AT_A_TIME = 10_000  # a server's commit waits for one such read at most

_WHOSE = [("arm", np.int32), ("simulated", np.bool_), ("person", np.int64)]
_TIMES = ("started", "completed", "finished")
_COUNTS = (*COUNTS, "rejected")
_INTERVIEW = np.dtype([*_WHOSE, *((name, np.float64) for name in _TIMES), *((name, np.int32) for name in _COUNTS)])
_OUTCOME = np.dtype([*_WHOSE, ("kind", np.int32), ("count", np.int32), ("value", np.float64)])

_LAST_ID = "SELECT max(id) FROM (SELECT id FROM interviews WHERE id > ? ORDER BY id LIMIT ?)"
_INTERVIEWS = f"""SELECT number, simulated, person, {", ".join((*_TIMES, *_COUNTS))}
    FROM interviews CROSS JOIN arms USING (experiment, arm) WHERE id > ? AND id <= ?"""
_OUTCOMES = """SELECT number, simulated, person, name, source, count(*), sum(value)
    FROM outcomes CROSS JOIN interviews ON id = interview CROSS JOIN arms USING (experiment, arm)
    WHERE interview > ? AND interview <= ? GROUP BY interview, source, name"""


class RecordedArm(NamedTuple):
    """Outside an experiment, `experiment` is empty and there is no `share`. In format 1 the `name` is empty too."""

    number: int
    experiment: str
    name: str
    share: float | None
    setup: str


class OutcomeKind(NamedTuple):
    """An outcome's name, and who reported it: the `operator` or the `page`."""

    name: str
    source: str


class Tallies(NamedTuple):
    """Each row of both tables has the number of its `arm`, its `person`, and whether it is `simulated`.

    Attributes:
        interviews: a row for each, with its times (NaN for never) and its counts, under the record's own names.
        outcomes: a row for each interview and `kind` of outcome, with their `count` and total `value` (NaN for none).
        kinds: what an outcome's `kind` numbers.
    """

    arms: list[RecordedArm]
    interviews: NDArray[np.void]
    outcomes: NDArray[np.void]
    kinds: list[OutcomeKind]


def read_tallies(path: PathLike) -> Tallies:
    """Of a record of any format, which stays as it is. A server may be writing to it meanwhile."""
    check_exists(path)
    interviews = [np.empty(0, _INTERVIEW)]
    outcomes = [np.empty(0, _OUTCOME)]
    kinds: dict[tuple[str, str], int] = {}
    with _in_present_format(path) as moment:
        for interview_rows, outcome_rows in _batches(moment):
            interviews.append(np.array(interview_rows, _INTERVIEW))
            numbered = [(*row[:3], kinds.setdefault(row[3:5], len(kinds)), *row[5:]) for row in outcome_rows]
            outcomes.append(np.array(numbered, _OUTCOME))
        with moment() as connection:
            arms = [RecordedArm(*row) for row in connection.execute("SELECT * FROM arms ORDER BY number")]
    return Tallies(arms, np.concatenate(interviews), np.concatenate(outcomes), [OutcomeKind(*kind) for kind in kinds])


@contextmanager
def _in_present_format(path: PathLike) -> Iterator[Moment]:
    """An old record is upgraded in memory."""
    with opened_for_reading(path) as moment:
        with moment() as connection:
            is_present = checked_format(connection, path) == FORMAT_VERSION
        if is_present:
            yield moment
            return
    with snapshot(path) as memory:
        upgrade(memory, path)
        yield lambda: nullcontext(memory)


def _batches(moment: Moment) -> Iterator[tuple[list[Any], list[Any]]]:
    """Some interviews and their outcomes, as they were at one moment, and then the next."""
    after = ""
    while True:
        with moment() as connection:
            (last,) = connection.execute(_LAST_ID, (after, INTERVIEWS_AT_A_TIME)).fetchone()
            if last is None:
                return
            interviews = connection.execute(_INTERVIEWS, (after, last)).fetchall()
            outcomes = connection.execute(_OUTCOMES, (after, last)).fetchall()
        yield interviews, outcomes
        after = last
