"""Noticing that a file has changed, and keeping a copy of the last one that worked."""

import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from coldstart_gym._util.archive import PathLike

POLL_SECONDS = 0.1

Result = TypeVar("Result")


class WatchedFile:
    """A file to poll. Without a `path`, it never changes.

    Attributes:
        written: when the version that was last reported was written, in seconds since 1970. Without a file, the start.
    """

    def __init__(self, path: PathLike | None) -> None:
        self.path = None if path is None else Path(path).absolute()  # not resolved: a deployment may repoint a link
        self.written = time.time()
        self._version = self._last_seen = self._look()
        self._note_time()

    def has_changed(self) -> bool:
        """True once for each new version, when two polls in a row have seen it: it may be half written at the first."""
        before, self._last_seen = self._last_seen, self._look()
        if self._last_seen != before or self._last_seen == self._version:
            return False
        self._version = self._last_seen
        self._note_time()
        return True

    def _look(self) -> tuple[int, ...] | None:
        if self.path is None:
            return None
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_ino, status.st_size, status.st_ctime_ns

    def _note_time(self) -> None:
        if self._version is not None:
            self.written = self._version[0] / 1e9


class Spares:
    """Copies of those `sources` that are files. Several processes may share the `folder`. Without one, none is kept."""

    def __init__(self, folder: Path | None, sources: Sequence[object]) -> None:
        self._folder = folder
        self._sources = sources
        self._copies = {
            place: folder / str(place) / Path(source).name
            for place, source in enumerate(sources)
            if folder is not None and isinstance(source, str | os.PathLike)
        }

    def exist(self) -> bool:
        """Whether any file has been kept."""
        return any(copy.exists() for copy in self._copies.values())

    def sources(self) -> list[object]:
        """With each file's copy in its place."""
        kept = {place: str(copy) for place, copy in self._copies.items() if copy.exists()}
        return [kept.get(place, source) for place, source in enumerate(self._sources)]

    def read(self, read: Callable[..., Result]) -> Result:
        """Call `read(*sources)`, and keep the files if it succeeds.

        They are copied before it tries them, because they may be damaged straight after it.
        """
        with ExitStack() as stack:
            drafts = {}
            for place, copy in self._copies.items():
                with suppress(OSError):  # the source is a name, or the disk is full, which must not stop a reload
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    draft = Path(stack.enter_context(TemporaryDirectory(dir=self._folder)), copy.name)
                    drafts[copy] = shutil.copyfile(str(self._sources[place]), draft)
            result = read(*self._sources)
            for copy, draft in drafts.items():
                draft.replace(copy)
        return result
