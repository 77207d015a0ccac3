"""Opening the record so that the one file always holds everything that was committed.

It has SQLite's rollback journal, because a write-ahead log would keep the latest answers in a second file. No
writer outlasts its transaction, so the file may be moved away at any time: the next write begins a new one.
"""

import os
import shutil
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError

LOCK_WAIT_SECONDS = 10
SIDE_FILES = ("-journal", "-wal")  # left by a crash, and by release 0.2

Moment = Callable[[], AbstractContextManager[sqlite3.Connection]]  # within its block, the file does not change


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
    with _explained(path), closing(sqlite3.connect(":memory:")) as memory:
        with opened_for_reading(path) as moment, moment() as source:
            source.backup(memory)
        yield memory


@contextmanager
def opened_for_reading(path: PathLike) -> Iterator[Moment]:
    """For a reader that takes a little at a time. A server can write between any two moments."""
    file = Path(path).resolve()
    with _explained(path), ExitStack() as stack:
        with _folder_locked(file.parent, shared=True):
            is_writable = os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)
            # SQLite must write in order to take in a side file.
            opened = file if is_writable else _copied(file, Path(stack.enter_context(TemporaryDirectory())))
            connection = stack.enter_context(_connected(opened))

        @contextmanager
        def moment() -> Iterator[sqlite3.Connection]:
            with _folder_locked(file.parent, shared=True), connection:
                # `backup` would wait for a lock for ever, so a read that can time out takes it first.
                connection.execute("BEGIN")
                connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
                yield connection

        yield moment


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
