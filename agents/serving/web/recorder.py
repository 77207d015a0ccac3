"""Writing answers to the record without holding up the event loop."""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.record.answer_records import Revision, check_writable, write_revisions

TRIAL_SECONDS = 3  # how long a health check waits for its turn at the record


class _Job(NamedTuple):
    revision: Revision | None  # None asks only whether one could be stored
    done: "Future[None]"


class Recorder:
    """Commits revisions from a thread of its own. Those that arrive during one commit share the next."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).resolve()
        write_revisions(path, [])  # a wrong path fails now, and not at somebody's first answer
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._writer: threading.Thread | None = None

    async def store(self, revision: Revision) -> None:
        """Returns once the revision is on the disk, or raises why it is not."""
        await self._submit(revision)

    async def is_writable(self) -> bool:
        """Whether an answer would be stored now. It tries, so every worker knows at once of a fault and of its end."""
        try:
            await asyncio.wait_for(self._submit(None), TRIAL_SECONDS)
        except (InputError, TimeoutError):
            return False
        return True

    def close(self) -> None:
        """Finish writing."""
        if self._writer is not None and self._writer.is_alive():
            self._jobs.put(None)
            self._writer.join()

    async def _submit(self, revision: Revision | None) -> None:
        # Started only now, because a thread does not survive a server's fork.
        if self._writer is None or not self._writer.is_alive():
            self._writer = threading.Thread(target=self._write_until_closed, name="recorder", daemon=True)
            self._writer.start()
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()  # it is written even if the request is cancelled
        self._jobs.put(_Job(revision, done))
        await asyncio.wrap_future(done)

    def _write_until_closed(self) -> None:
        closed = False
        while not closed:
            waiting = [self._jobs.get()]
            while not self._jobs.empty():
                waiting.append(self._jobs.get())
            closed = None in waiting
            self._carry_out([job for job in waiting if job is not None])

    def _carry_out(self, jobs: list[_Job]) -> None:
        revisions = [job.revision for job in jobs if job.revision is not None]
        _settle([job for job in jobs if job.revision is not None], lambda: write_revisions(self.path, revisions))
        _settle([job for job in jobs if job.revision is None], lambda: check_writable(self.path))


def _settle(jobs: list[_Job], work: Callable[[], None]) -> None:
    """Do the `work` that the `jobs` wait for, and tell each how it went."""
    if not jobs:
        return
    try:
        work()
    except Exception as error:  # a full disk, or a lock that somebody holds on to
        for job in jobs:
            job.done.set_exception(error)
    else:
        for job in jobs:
            job.done.set_result(None)
