"""Stored files: written whole or not at all, versioned, and free of pickle.

An archive is an uncompressed `.npz`. Its entry `meta` holds UTF-8 JSON with the file's `kind` and `version`.
"""

import json
import math
import os
import secrets
import shutil
import sys
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.errors import InputError

if sys.platform != "win32":
    import fcntl

PathLike = str | os.PathLike[str]
DRAFT_SUFFIX = ".coldstart.tmp"
LOCKING_SECONDS = 1  # far longer than a writer takes from creating its draft to locking it


@contextmanager
def atomic_write(path: PathLike, *, durable: bool = True) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` once the block has ended well. Until then the old file stands.

    A `durable` file is on the disk before it replaces the old one, so that it survives a power cut.
    """
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it is not a plain file; give another name")
    target.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_drafts(target.parent)
    draft = target.with_name(f".{secrets.token_hex(8)}{DRAFT_SUFFIX}")
    try:
        with ExitStack() as until_replaced:
            with draft.open("xb") as file:
                if sys.platform != "win32":
                    lock = os.dup(file.fileno())
                    until_replaced.callback(os.close, lock)
                    with suppress(OSError):  # a file system without locks
                        fcntl.flock(lock, fcntl.LOCK_EX)
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                if durable:
                    os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


@lru_cache(maxsize=1024)  # once for a folder, since a sweep writes thousands of shards into one
def _remove_abandoned_drafts(folder: Path) -> None:
    """Delete what killed writers left behind. A living writer holds a lock on its draft (on Windows, has it open)."""
    for draft in folder.glob(f".*{DRAFT_SUFFIX}"):
        with suppress(OSError):
            status = draft.stat()
            if status.st_size == 0 and time.time() - status.st_mtime < LOCKING_SECONDS:
                continue
            if sys.platform != "win32":
                with draft.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            draft.unlink()


def as_json_array(value: Any) -> NDArray[np.uint8]:
    """A JSON value as an entry of an archive."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def write_archive(
    path: PathLike, kind: str, version: int, meta: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    """Store `arrays` and the JSON values of `meta` under `path`."""
    entries: dict[str, Any] = {"meta": as_json_array({**meta, "kind": kind, "version": version}), **arrays}
    with atomic_write(path) as file:
        np.savez(file, allow_pickle=False, **entries)


def read_archive(
    path: PathLike, kind: str, version: int, *, only: Callable[[dict[str, Any]], Iterable[str] | None] | None = None
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The meta values and the arrays of a `kind` file, of format `version` or older.

    Args:
        only: gives, from the meta values, the names of the arrays to read, or None for all.
    """
    with Path(path).open("rb") as file:
        try:
            meta = dict(json.loads(_read_entries(file, ["meta"])["meta"].tobytes()))
            found = meta["kind"]
            readable = meta["version"] <= version
            arrays = _read_entries(file, only(meta) if only and readable and found == kind else None)
            arrays.pop("meta", None)
        except Exception as error:  # zipfile, NumPy and json have a dozen ways to say "damaged"
            raise InputError(f"{path} is damaged, or is not a coldstart-gym {kind} file ({error})") from error
    if found != kind:
        raise InputError(f"{path} is a {found} file, but a {kind} file is needed here")
    if not readable:
        raise InputError(
            f"{path} has {kind} format {meta['version']}, newer than this release's {version}: upgrade coldstart-gym"
        )
    return meta, arrays


def kind_of(path: PathLike) -> str | None:
    """The kind of an archive, or None for any other file."""
    try:
        with Path(path).open("rb") as file:
            return str(json.loads(_read_entries(file, ["meta"])["meta"].tobytes())["kind"])
    except Exception:
        return None


def _read_entries(file: BinaryIO, only: Iterable[str] | None = None) -> dict[str, NDArray[Any]]:
    """Like `np.load`, but no size that the file merely claims is ever allocated."""
    with zipfile.ZipFile(file) as archive:
        entries = archive.infolist() if only is None else [archive.getinfo(f"{name}.npy") for name in only]
        if sum(max(entry.file_size, entry.compress_size) for entry in entries) > os.fstat(file.fileno()).st_size:
            raise ValueError("its entries claim more bytes than it holds")
        return {entry.filename.removesuffix(".npy"): _read_array(archive, entry) for entry in entries}


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> NDArray[Any]:
    with archive.open(entry) as stream:
        np.lib.format.read_magic(stream)
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        if math.prod(shape) * max(dtype.itemsize, 1) > entry.file_size:
            raise ValueError("an array claims more bytes than it holds")
        stream.seek(0)
        array = np.lib.format.read_array(stream, allow_pickle=False)
        stream.read()  # the checksum is tested at the entry's end
    return array
