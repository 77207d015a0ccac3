"""Keeping what was built from a file up to date with that file."""

import logging
import os
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Generic, TypeVar

from coldstart_gym._util.text import printable

POLL_SECONDS = 0.5

Built = TypeVar("Built")
_log = logging.getLogger("coldstart_gym.serve")


class Reloading(Generic[Built]):
    """Calls `build(*sources)` now, and again in the background whenever the first source's file changes.

    The new result replaces the old one only when it is complete. If `build` fails, the old one stays.

    Args:
        sources: paths of files, or anything else that `build` takes.
        report: is told after each reload whether it succeeded.
        spares: a folder for copies of the last files that worked. If the first `build` fails, it gets those.

    Attributes:
        error: why the file, as it now is, could not be taken up.
    """

    def __init__(
        self,
        build: Callable[..., Built],
        sources: Sequence[object],
        report: Callable[[bool], None],
        spares: Path | None = None,
    ) -> None:
        self._build = build
        self._sources = sources
        # Not resolved, since a deployment may repoint a link.
        self._path = Path(sources[0]).absolute() if isinstance(sources[0], str | os.PathLike) else None
        self._report = report
        self._spares = None if spares is None else _Spares(spares, sources)
        self._closed = threading.Event()
        self._watcher: threading.Thread | None = None
        self.error: str | None = None
        self._version = self._file_version()
        try:
            self._built = self._build_afresh()
        except Exception as error:
            if self._spares is None or not self._spares.exist():
                raise
            self._built = build(*self._spares.sources())
            self._note_failure(error)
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
            self._built = self._build_afresh()
        except Exception as error:  # whatever is wrong with the new file, the old one must go on serving
            self._note_failure(error)
        else:
            self.error = None
            _log.info("now serving the new %s", printable(self._path))
        self._report(self.error is None)

    def _build_afresh(self) -> Built:
        with nullcontext() if self._spares is None else self._spares.renewed_on_success():
            return self._build(*self._sources)

    def _note_failure(self, error: Exception) -> None:
        self.error = printable(error)
        _log.warning("still serving the previous model: %s", self.error)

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


class _Spares:
    """Copies of those `sources` that are files. Several processes may share the folder."""

    def __init__(self, folder: Path, sources: Sequence[object]) -> None:
        self._folder = folder
        self._sources = sources
        self._copies = {
            place: folder / str(place) / Path(source).name
            for place, source in enumerate(sources)
            if isinstance(source, str | os.PathLike)
        }

    def exist(self) -> bool:
        return any(copy.exists() for copy in self._copies.values())

    def sources(self) -> list[object]:
        """With each file's copy in its place."""
        kept = {place: str(copy) for place, copy in self._copies.items() if copy.exists()}
        return [kept.get(place, source) for place, source in enumerate(self._sources)]

    @contextmanager
    def renewed_on_success(self) -> Iterator[None]:
        """The files are copied before the block tries them, because they may be damaged straight after it."""
        with ExitStack() as stack:
            drafts = {}
            for place, copy in self._copies.items():
                with suppress(OSError):  # the source is a name, or the disk is full, which must not stop a reload
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    draft = Path(stack.enter_context(TemporaryDirectory(dir=self._folder)), copy.name)
                    drafts[copy] = shutil.copyfile(str(self._sources[place]), draft)
            yield
            for copy, draft in drafts.items():
                draft.replace(copy)
