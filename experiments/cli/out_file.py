"""The check that a command makes of its `--out` file before it starts work."""

from pathlib import Path
from zipfile import is_zipfile

from coldstart_gym.errors import InputError


def check_out(out: Path, *inputs: Path | None) -> None:
    """Refuse a place where an archive cannot go, or where it would replace the user's data."""
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"cannot write {out}: give --out a file in a folder that exists")
    if not out.is_file():
        return
    if any(path is not None and path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is one of the input files; give --out another name")
    if out.suffix != ".npz" and out.stat().st_size and (out.suffix in (".zip", ".xlsx") or not is_zipfile(out)):
        raise InputError(f"{out} exists and is not a model file; give --out another name")
