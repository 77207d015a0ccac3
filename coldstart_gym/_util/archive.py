"""Stored files: written whole or not at all, versioned, and free of pickle.

An archive is an uncompressed `.npz`. Its entry `meta` holds UTF-8 JSON with the file's `kind` and `version`.
"""

import io
import json
import math
import os
import secrets
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` once the block has ended well. Until then the old file stands."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it is not a plain file; give another name")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def write_archive(
    path: PathLike, kind: str, version: int, meta: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    """Store `arrays` and the JSON values of `meta` under `path`."""
    header = json.dumps({**meta, "kind": kind, "version": version}).encode()
    entries: dict[str, Any] = {"meta": np.frombuffer(header, np.uint8), **arrays}
    with atomic_write(path) as file:
        np.savez(file, allow_pickle=False, **entries)


def read_archive(path: PathLike, kind: str, version: int) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The meta values and arrays of a `kind` file, of format `version` or older."""
    with Path(path).open("rb") as file:
        try:
            arrays = _read_entries(file)
            meta = dict(json.loads(arrays.pop("meta").tobytes()))
            found, newer = meta["kind"], not meta["version"] <= version
        except Exception as error:  # zipfile, NumPy and json have a dozen ways to say "damaged"
            raise InputError(f"{path} is damaged, or is not a coldstart-gym {kind} file ({error})") from error
    if found != kind:
        raise InputError(f"{path} is a {found} file, but a {kind} file is needed here")
    if newer:
        raise InputError(
            f"{path} has {kind} format {meta['version']}, newer than this release's {version}: upgrade coldstart-gym"
        )
    return meta, arrays


def kind_of(path: PathLike) -> str | None:
    """The kind of an archive, or None for any other file."""
    try:
        with Path(path).open("rb") as file:
            return str(json.loads(_read_entries(file, "meta.npy")["meta"].tobytes())["kind"])
    except Exception:
        return None


def _read_entries(file: BinaryIO, only: str | None = None) -> dict[str, NDArray[Any]]:
    """Like `np.load`, but no size that the file merely claims is ever allocated."""
    with zipfile.ZipFile(file) as archive:
        entries = archive.infolist() if only is None else [archive.getinfo(only)]
        if sum(max(entry.file_size, entry.compress_size) for entry in entries) > os.fstat(file.fileno()).st_size:
            raise ValueError("its entries claim more bytes than it holds")
        return {entry.filename.removesuffix(".npy"): _parse_array(archive.read(entry)) for entry in entries}


def _parse_array(data: bytes) -> NDArray[Any]:
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if math.prod(shape) * max(dtype.itemsize, 1) > len(data):
        raise ValueError("an array claims more bytes than it holds")
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)
