"""Keeping what was built from a file up to date with that file."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from coldstart_gym._util.text import printable

POLL_SECONDS = 0.5

Built = TypeVar("Built")
_log = logging.getLogger("coldstart_gym.serve")


class Reloading(Generic[Built]):
    """Calls `build` now, and again in the background whenever the file at `path` changes.

    The new result replaces the old one only when it is complete. If `build` fails, the old one stays.

    Args:
        path: the file to watch, or None for none.
        report: is told after each reload whether it succeeded.

    Attributes:
        error: why the file, as it now is, could not be taken up.
    """

    def __init__(self, build: Callable[[], Built], path: Path | None, report: Callable[[bool], None]) -> None:
        self._build = build
        self._path = path and path.absolute()  # not resolved, since a deployment may repoint a link
        self._report = report
        self._version = self._file_version()
        self._built = build()
        self._closed = threading.Event()
        self._watcher: threading.Thread | None = None
        self.error: str | None = None
        self._keep_watching()

    def current(self) -> Built:
        """The latest good result. A request calls this once, and so never meets two of them."""
        self._keep_watching()
        return self._built

    def close(self) -> None:
        """Stop watching."""
        self._closed.set()

    def check(self) -> None:
        """Reload now, if the file has changed."""
        version = self._file_version()
        if version == self._version:
            return
        self._version = version
        try:
            self._built = self._build()
        except Exception as error:  # whatever is wrong with the new file, the old one must go on serving
            self.error = printable(error)
            _log.warning("still serving the previous model: %s", self.error)
        else:
            self.error = None
            _log.info("now serving the new %s", printable(self._path))
        self._report(self.error is None)

    def _keep_watching(self) -> None:
        """Start the thread, or start it again in a worker that a server has forked."""
        if self._path is None or self._closed.is_set() or (self._watcher is not None and self._watcher.is_alive()):
            return
        self._watcher = threading.Thread(target=self._watch, name="model watcher", daemon=True)
        self._watcher.start()

    def _watch(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            self.check()

    def _file_version(self) -> tuple[int, ...] | None:
        if self._path is None:
            return None
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
