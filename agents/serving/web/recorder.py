"""Writing to the record without holding up the event loop."""

import asyncio
import logging
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from fastapi import HTTPException

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.record.answer_records import Entry, check_writable, write_entries
from coldstart_gym.data.record.visits import Plan

TRIAL_SECONDS = 3  # how long a health check waits for its turn at the record
MAX_WAITING = 10_000  # jobs; past that, what nobody waits for is dropped

_log = logging.getLogger("coldstart_gym.serve")


class _Job(NamedTuple):
    entries: Sequence[Entry]  # none asks only whether some could be stored
    done: "Future[bool]"


class Recorder:
    """Commits entries from a thread of its own. Those that arrive during one commit share the next.

    Args:
        plan: the experiment's. It goes with every commit, since the file may be a new one.
    """

    def __init__(self, path: PathLike, plan: Plan | None = None) -> None:
        self.path = Path(path).resolve()
        self._plans = [] if plan is None else [plan]
        write_entries(path, self._plans)  # a wrong path fails now, and not at somebody's first answer
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._writer: threading.Thread | None = None

    async def store(self, entry: Entry, *others: Entry) -> bool:
        """Returns once the entries are on the disk, with whether the first was kept. Otherwise it raises a 503."""
        try:
            return await asyncio.wrap_future(self._submit([entry, *others]))
        except InputError as error:
            _log.error("cannot record answers: %s", error)
            raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, "the answer was not stored: send it again") from error

    def note(self, entries: Sequence[Entry]) -> None:
        """Store entries soon, if possible. No list should wait for the disk, or fail with it."""
        if entries and self._jobs.qsize() < MAX_WAITING:
            self._submit(entries)

    async def is_writable(self) -> bool:
        """Whether an answer would be stored now. It tries, so every worker knows at once of a fault and of its end."""
        try:
            await asyncio.wait_for(asyncio.wrap_future(self._submit([])), TRIAL_SECONDS)
        except (InputError, TimeoutError):
            return False
        return True

    def close(self) -> None:
        """Finish writing."""
        if self._writer is not None and self._writer.is_alive():
            self._jobs.put(None)
            self._writer.join()

    def _submit(self, entries: Sequence[Entry]) -> "Future[bool]":
        # Started only now, because a thread does not survive a server's fork.
        if self._writer is None or not self._writer.is_alive():
            self._writer = threading.Thread(target=self._write_until_closed, name="recorder", daemon=True)
            self._writer.start()
        done: Future[bool] = Future()
        done.set_running_or_notify_cancel()  # it is written even if the request is cancelled
        self._jobs.put(_Job(entries, done))
        return done

    def _write_until_closed(self) -> None:
        closed = False
        while not closed:
            waiting = [self._jobs.get()]
            while not self._jobs.empty():
                waiting.append(self._jobs.get())
            closed = None in waiting
            jobs = [job for job in waiting if job is not None]
            _settle([job for job in jobs if job.entries], self._write)
            _settle([job for job in jobs if not job.entries], self._try_writing)

    def _write(self, jobs: list[_Job]) -> list[bool]:
        entries: list[Entry] = list(self._plans)
        firsts = []
        for job in jobs:
            firsts.append(len(entries))
            entries += job.entries
        kept = write_entries(self.path, entries)
        return [kept[first] for first in firsts]

    def _try_writing(self, jobs: list[_Job]) -> list[bool]:
        check_writable(self.path)
        return [True] * len(jobs)


def _settle(jobs: list[_Job], work: Callable[[list[_Job]], list[bool]]) -> None:
    """Do the `work` that the `jobs` wait for, and tell each how it went."""
    if not jobs:
        return
    try:
        results = work(jobs)
    except Exception as error:  # a full disk, or a lock that somebody holds on to
        for job in jobs:
            job.done.set_exception(error)
    else:
        for job, result in zip(jobs, results, strict=True):
            job.done.set_result(result)
