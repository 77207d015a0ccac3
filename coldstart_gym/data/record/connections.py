"""Opening the record so that the one file always holds everything that was committed.

It has SQLite's rollback journal, because a write-ahead log would keep the latest answers in a second file. No
connection outlasts its transaction, so the file may be moved away at any time: the next write begins a new one.
"""

import os
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError

LOCK_WAIT_SECONDS = 10
SIDE_FILES = ("-journal", "-wal")  # left by a crash, and by release 0.2


@contextmanager
def opened_for_writing(path: PathLike) -> Iterator[sqlite3.Connection]:
    """A connection whose commits are on the disk when they return. Several processes may ask for one at once."""
    file = Path(path).resolve()
    with _explained(path), _folder_locked(file.parent, shared=False), _connected(file) as connection:
        connection.execute("PRAGMA synchronous = EXTRA")  # FULL would not wait for the journal's deletion
        connection.execute("PRAGMA secure_delete = ON")  # an answer that is taken back is overwritten
        yield connection


@contextmanager
def snapshot(path: PathLike) -> Iterator[sqlite3.Connection]:
    """The file as it is now, in memory, so that a slow reader does not hold up a server that is writing."""
    file = Path(path).resolve()
    with _explained(path), closing(sqlite3.connect(":memory:")) as memory:
        with _folder_locked(file.parent, shared=True), ExitStack() as stack:
            if not (os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)):
                # SQLite must write in order to take in a side file.
                file = _copied(file, Path(stack.enter_context(TemporaryDirectory())))
            source = stack.enter_context(_connected(file))
            # `backup` would wait for a lock for ever, so a read that can time out takes it first.
            source.execute("BEGIN")
            source.execute("SELECT count(*) FROM sqlite_master")
            source.backup(memory)
        yield memory


def _connected(file: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(file, timeout=LOCK_WAIT_SECONDS, isolation_level=None))


def _copied(file: Path, folder: Path) -> Path:
    for suffix in SIDE_FILES:
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{file}{suffix}", folder / f"{file.name}{suffix}")
    return shutil.copyfile(file, folder / file.name)


@contextmanager
def _folder_locked(folder: Path, *, shared: bool) -> Iterator[None]:
    """SQLite locks a file, but finds its journal by name. After a move, one file could get the other's journal."""
    if sys.platform == "win32":  # where an open file cannot be moved
        yield
        return
    import fcntl

    with ExitStack() as stack:
        descriptor = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # a forked child would otherwise keep the lock
        yield


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise InputError(f"cannot use {path} as a record of answers: {error}") from error
