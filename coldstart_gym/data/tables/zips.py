"""Files inside zip files."""

import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import IO

from coldstart_gym._util.errors import InputError

MAX_BYTES_IN_MEMORY = 2_000_000_000
_SIGNATURE = b"PK\x03\x04"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_NO_TABLE = re.compile(r"(^|/)(\.|__MACOSX/|readme|licen[cs]e)|/$|\.(md|pdf|html?)$", re.IGNORECASE)


def member_names(path: Path) -> list[str]:
    """The names in a zip file, or none for any other path."""
    if not path.is_file():
        return []
    with path.open("rb") as file:
        if file.read(len(_SIGNATURE)) != _SIGNATURE:
            return []
    with _open_zip(path, str(path)) as archive:
        return archive.namelist()


def is_zipped_workbook(path: Path) -> bool:
    """Tell whether a file is an `.xlsx`, `.xlsb` or `.ods` workbook, each of which is a zip."""
    return not _WORKBOOK_PARTS.isdisjoint(member_names(path))


def only_match(names: Sequence[str], patterns: Sequence[str]) -> str | None:
    """The name that matches the first of the patterns that exactly one matches. Its folders do not count."""
    for pattern in patterns:
        matches = [name for name in names if fnmatch(PurePosixPath(name).name.lower(), pattern)]
        if len(matches) == 1:
            return matches[0]
    return None


def find_table(path: Path, patterns: Sequence[str]) -> str | None:
    """The one table in a zip file, or the one with a usual name. None if the path is no zip of files."""
    names = member_names(path)
    if not names or is_zipped_workbook(path):
        return None
    tables = [name for name in names if not _NO_TABLE.search(name)]
    if table := only_match(tables, [*patterns, "*"]):
        return table
    listed = ", ".join(map(repr, tables[:10])) or "no table"
    raise InputError(f"{path} holds {listed}; unpack it and give the one file to read")


def unpack(path: Path, member: str, copy: Path) -> Path:
    """Write one member of a zip file to `copy`, and return that."""
    with _open_zip(path, str(path)) as archive:
        size = archive.getinfo(member).file_size
        if size > shutil.disk_usage(copy.parent).free:
            raise InputError(f"{path} unpacks to {size:,} bytes, more than the temporary folder holds; set TMPDIR")
        with archive.open(member) as packed, copy.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
    return copy


def read_members(file: Path | IO[bytes], pattern: re.Pattern[str], name: str) -> Iterator[tuple[re.Match[str], bytes]]:
    """Yield the content of each member whose name matches. Messages call the zip file `name`."""
    with _open_zip(file, name) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES_IN_MEMORY:
            raise InputError(f"{name} unpacks past the limit of {MAX_BYTES_IN_MEMORY:,} bytes; save it as CSV")
        for member in archive.infolist():
            if match := pattern.search(member.filename):
                with archive.open(member) as content:
                    yield match, content.read(member.file_size)


@contextmanager
def _open_zip(file: Path | IO[bytes], name: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{name} is a damaged or locked zip file ({error}); get a new copy") from error
