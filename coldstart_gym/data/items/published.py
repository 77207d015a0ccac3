"""Titles in the layouts of published data sets: Jester's jokes and the Netflix Prize's films."""

import html
import re
from pathlib import Path

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.tables import zips

_JOKE = re.compile(r"(?:^|/)init(\d+)\.html$")


def holds_jokes(path: Path) -> bool:
    """Tell whether a file is Jester's zip of joke texts."""
    return any(map(_JOKE.search, zips.member_names(path)))


def read_jokes(path: Path) -> dict[str, str]:
    """Map each joke's number to its text."""
    jokes = {}
    for match, data in zips.read_members(path, _JOKE, str(path)):
        page = data.decode("latin-1")
        joke = page.partition("begin of joke -->")[2].partition("<!--end")[0]
        jokes[match[1]] = " ".join(html.unescape(re.sub(r"<[^<>]*>", " ", joke)).split())
    return jokes


def read_netflix_titles(path: Path) -> dict[str, str]:
    """Map movie ids to titles, from Latin-1 lines `id,year,title` whose commas are not quoted."""
    titles = {}
    with path.open(encoding="latin-1") as file:
        for row, line in enumerate(file, 1):
            if match := re.fullmatch(r"(\d+),(\d*|NULL),(.*)", line.strip()):
                titles[match[1]] = f"{match[3]} ({match[2]})" if match[2].isdigit() else match[3]
            elif line.strip():
                raise InputError(f"{path}, row {row}: expected id,year,title, not {line[:60]!r}")
    return titles
