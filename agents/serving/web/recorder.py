"""Writing answers to the record without holding up the event loop."""

import asyncio
import queue
import sqlite3
import threading
from concurrent.futures import Future
from pathlib import Path

from coldstart_gym._util.archive import PathLike
from coldstart_gym.data.record.answer_records import Revision, open_for_writing, write_revisions

Job = tuple[Revision, "Future[None]"]


class Recorder:
    """Commits revisions from a thread of its own. Those that arrive during one commit share the next."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).resolve()
        open_for_writing(path).close()  # a wrong path fails now, and not at somebody's first answer
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._writer: threading.Thread | None = None
        self._connection: sqlite3.Connection | None = None

    async def store(self, revision: Revision) -> None:
        """Returns once the revision is on the disk, or raises why it is not."""
        # Started only now, because neither a thread nor a connection survives a server's fork.
        if self._writer is None or not self._writer.is_alive():
            self._writer = threading.Thread(target=self._write_until_closed, name="recorder", daemon=True)
            self._writer.start()
        stored: Future[None] = Future()
        stored.set_running_or_notify_cancel()  # it is written even if the request is cancelled
        self._jobs.put((revision, stored))
        await asyncio.wrap_future(stored)

    def close(self) -> None:
        """Finish writing, and fold the write-ahead log into the file."""
        if self._writer is not None and self._writer.is_alive():
            self._jobs.put(None)
            self._writer.join()

    def _write_until_closed(self) -> None:
        closed = False
        while not closed:
            waiting = [self._jobs.get()]
            while not self._jobs.empty():
                waiting.append(self._jobs.get())
            closed = None in waiting
            if jobs := [job for job in waiting if job is not None]:
                self._commit(jobs)
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _commit(self, jobs: list[Job]) -> None:
        try:
            self._connection = self._connection or open_for_writing(self.path)
            write_revisions(self._connection, [revision for revision, _ in jobs])
        except Exception as error:  # a full disk, or a lock that somebody holds on to
            for _, stored in jobs:
                stored.set_exception(error)
        else:
            for _, stored in jobs:
                stored.set_result(None)
