"""The checks that a command makes of its `--out` before it starts work, and the lock on that file."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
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


class ReportFolder:
    """A folder for a command's report, which replaces only an earlier report on the same subjects.

    Make it before the work starts, which refuses any other folder, and call `record` once the report is written.

    Args:
        out: The folder, or None if no report was asked for.
        files: The names of the report's files.
        subjects: What the report is about, such as a model's name or the `Path` of some ratings. The earlier report's
            subjects, of which a hidden file keeps hashes, must all be among them.
        force: Whether to replace whatever is there.
    """

    def __init__(self, out: Path | None, files: Sequence[str], subjects: Iterable[object], force: bool) -> None:
        self._record: Path | None = None
        if out is None:
            return
        check_out_folder(out)
        self._record = out / f".{files[0]}.subjects"
        self._hashes = {hash_of_source(subject, out) for subject in subjects}
        existing = [out / name for name in files if (out / name).exists()]
        is_rebuilt = self._record.is_file() and self._hashes >= set(self._record.read_text(errors="replace").split())
        if existing and not is_rebuilt and not force:
            raise InputError(
                f"{existing[0]} exists, and this command would not rebuild it; "
                "give --out another folder, or replace it with --force"
            )

    def record(self) -> None:
        """Note what the report that is now in the folder is about."""
        if self._record is not None:
            self._record.write_text("\n".join(sorted(self._hashes)))


def hash_of_source(source: object, folder: Path) -> str:
    """A hash of a name or a path. A path counts from `folder`, so that a project can be moved."""
    if isinstance(source, Path):
        source = source.resolve()
        with suppress(ValueError):  # on another drive
            source = os.path.relpath(source, folder.resolve())
    return hashlib.sha256(os.fsencode(str(source))).hexdigest()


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
