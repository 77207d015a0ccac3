"""The Netflix Prize layout: a line `movie:`, then a line `user,rating,date` for each rating."""

import re
import tarfile
import zlib
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.ratings.matrix import Ratings
from coldstart_gym.data.ratings.rows import RatingRows

MAX_USER_ID = 100_000_000
_CHUNK_BYTES = 1 << 22
_SECONDS_PER_DAY = 86_400
_LONGEST_LINE = 100  # bytes, with room to spare
_HEADING = re.compile(rb"\s*(\d{1,9}):\s*")
_MOVIE_FILE = re.compile(r"(?:^|/)mv_\d+\.txt$")
_IN_FOLDERS = ("mv_*.txt", "training_set/mv_*.txt", "combined_data_*.txt", "training_set.tar")
_ROW = np.dtype([("user", np.int32), ("rating", np.float32), ("date", "datetime64[D]")])

Block = tuple[int, NDArray[Any]]


def find_netflix(path: Path) -> list[Path]:
    """Return the Netflix Prize files that a path is or holds."""
    if path.is_dir():
        for pattern in _IN_FOLDERS:
            if files := sorted(path.glob(pattern)):
                return files
    if not path.is_file():
        return []
    with path.open("rb") as file:
        return [path] if _is_tar(path) or _HEADING.fullmatch(file.readline(_LONGEST_LINE)) else []


def read_netflix(files: list[Path], *, times: bool) -> Ratings:
    """Read files of one movie or many, or tar files of those."""
    movies = []
    users = []
    values = []
    days = []
    for movie, rows in (block for file in files for block in _blocks_in(file)):
        movies.append(movie)
        users.append(rows["user"].copy())
        values.append(rows["rating"].copy())
        days.append(rows["date"].astype(np.int32))
    if not movies:
        raise InputError(f"{files[0]} holds no ratings in the Netflix Prize layout")
    item_codes, item_ids = _rank_ids(np.array(movies))
    items = np.repeat(item_codes, [len(block) for block in users])
    user_codes, user_ids = _rank_ids(_join(users))

    def read_times() -> NDArray[np.float64]:
        return np.concatenate(days, dtype=np.float64) * _SECONDS_PER_DAY

    all_rows = RatingRows(user_codes, items, user_ids, item_ids, _join(values), read_times() if times else None)
    return all_rows.assemble([f"Netflix Prize layout: {len(files):,} file(s)"], read_times)


def _join(blocks: list[NDArray[Any]]) -> NDArray[Any]:
    """Concatenate, and let go of the parts."""
    joined = np.concatenate(blocks)
    blocks.clear()
    return joined


def _rank_ids(ids: NDArray[Any]) -> tuple[NDArray[np.int32], NDArray[np.object_]]:
    """Return each id's rank among the distinct ids, and those as text."""
    distinct = np.unique(ids)
    if distinct[-1] > MAX_USER_ID:
        raise InputError(f"id {distinct[-1]} is past the layout's limit of {MAX_USER_ID:,}")
    ranks = np.zeros(distinct[-1] + 1, dtype=np.int32)
    ranks[distinct] = np.arange(len(distinct))
    return ranks[ids], distinct.astype(str).astype(object)


def _is_tar(path: Path) -> bool:
    return path.name.lower().endswith((".tar", ".tar.gz", ".tgz"))


def _blocks_in(path: Path) -> Iterator[Block]:
    try:
        with path.open("rb") as file:
            yield from _tar_blocks(file, str(path)) if _is_tar(path) else _blocks(file, str(path))
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged tar file ({error}); download it again") from error


def _tar_blocks(file: IO[bytes], name: str, *, nested: bool = False) -> Iterator[Block]:
    with tarfile.open(fileobj=file, mode="r:*") as archive:
        for member in archive:
            if not member.isfile() or (content := archive.extractfile(member)) is None:
                continue
            if _MOVIE_FILE.search(member.name):
                yield from _blocks(content, f"{name}: {member.name}")
            elif member.name.endswith("training_set.tar") and not nested:
                yield from _tar_blocks(content, name, nested=True)
        # tarfile takes a damaged or missing header for the end of the archive.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it ends early")


def _blocks(file: IO[bytes], name: str) -> Iterator[Block]:
    """Yield runs of one movie's ratings, reading a few megabytes at a time."""
    movie = None
    row = 1
    while chunk := file.read(_CHUNK_BYTES):
        lines = (chunk + file.readline(_LONGEST_LINE)).splitlines()
        headings = [at for at, line in enumerate(lines) if b":" in line]
        for start, stop in pairwise(sorted({0, *headings, len(lines)})):
            if heading := _HEADING.fullmatch(lines[start]):
                movie = int(heading[1])
                start += 1
            if any(map(bytes.strip, lines[start:stop])):
                if movie is None:
                    raise InputError(f"{name}, row {row}: expected a movie's id and a colon")
                yield movie, _parse(lines[start:stop], name, row + start)
        row += len(lines)


def _parse(lines: list[bytes], name: str, row: int) -> NDArray[Any]:
    """Parse rating lines; on a fault, halve them to find its row."""
    filled = list(filter(bytes.strip, lines))
    if not filled:
        return np.empty(0, _ROW)
    try:
        rows = np.loadtxt(filled, _ROW, delimiter=",", comments=None, ndmin=1, encoding="ascii")
        stars = rows["rating"]
        if ((rows["user"] >= 0) & (stars >= 1) & (stars <= 5) & ~np.isnat(rows["date"])).all():
            return rows
    except (ValueError, OverflowError):
        pass
    if len(lines) == 1:
        text = lines[0][:60].decode("latin-1")
        raise InputError(f"{name}, row {row}: expected user,rating (1-5),YYYY-MM-DD, not {text!r}")
    half = len(lines) // 2
    return np.concatenate([_parse(lines[:half], name, row), _parse(lines[half:], name, row + half)])
