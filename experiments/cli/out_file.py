"""The checks that a command makes of its `--out` before it starts work, and the lock on that file."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import is_zipfile

from coldstart_gym._util.archive import kind_of
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import printable


def check_out(out: Path, kind: str, *inputs: Path | None) -> None:
    """Refuse a place where a `kind` archive cannot go, or where it would replace anything but its like."""
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"cannot write {out}: give --out a file in a folder that exists")
    check_out_folder(out.resolve().parent)
    if not out.is_file():
        return
    if any(path is not None and path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is one of the input files; give --out another name")
    damaged = out.suffix == ".npz" and not is_zipfile(out)
    if out.stat().st_size and not damaged and kind_of(out) != kind:
        raise InputError(f"{out} exists and is not a {kind} file; give --out another name")


def check_out_folder(out: Path | None) -> None:
    """Refuse a folder that can be neither written to nor made."""
    if out is None:
        return
    nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file; give --out a folder")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} cannot be written to; give --out another place")


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Make commands that write the same file take turns. The system frees the lock if its holder dies."""
    from filelock import FileLock, Timeout

    target = out.resolve()
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        print(printable(f"waiting for another command to finish with {out}"), file=sys.stderr)
        held = lock.acquire()
    with held:
        yield
