"""Lines of a log that is not a table."""

import io
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.tables.dialects import open_text

MAX_LINE = 1 << 20  # characters; anything longer comes in pieces
HEAD_LINES = 100


def read_lines(path: PathLike, encoding: str, errors: str = "strict") -> Iterator[str]:
    """Each line of a text file, gzipped or plain, without the space around it."""
    if Path(path).exists() and not Path(path).is_file():
        raise InputError(f"{path} is not a plain file; give the path of a log")
    try:
        with open_text(Path(path), encoding) as file:
            assert isinstance(file, io.TextIOWrapper)
            file.reconfigure(errors=errors)
            while line := file.readline(MAX_LINE):
                yield line.strip().removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(f"{path} is not {encoding} text; save it as UTF-8, or give --encoding") from None
    except (OSError, EOFError, LookupError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def read_head(path: PathLike, encoding: str) -> list[str]:
    """The first lines that are not blank, from which the layout is told."""
    return list(islice(filter(None, read_lines(path, encoding, "replace")), HEAD_LINES))
