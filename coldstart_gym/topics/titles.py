"""Items' titles as they stand in the name of a topic."""

import re

MAX_TITLE_LENGTH = 40

_BRACKETS = re.compile(r"\s*\([^()]*\)")
_SERIES = re.compile(r"\(([^(),#]+), #")
_TRAILING_ARTICLE = re.compile(r"(.+), (The|A|An|Das|Der|Die|Le|La|Les|Il|El)$")
_SHOUTED = re.compile(r"[A-Z]{5}|[A-Z]{3} [A-Z]{3}")


def short_title(title: str) -> str:
    """A title inside a name: "The Godfather" for "Godfather, The (1972)", and "Dune" for "Dune (Dune, #1)"."""
    short = _TRAILING_ARTICLE.sub(r"\2 \1", _BRACKETS.sub("", title).strip()) or title
    if (series := _SERIES.search(title)) and short.startswith(f"{series[1]} and "):
        return series[1]  # "Harry Potter"
    if len(short) > MAX_TITLE_LENGTH:
        short = re.split(r"(?:,? or)?: | - | / ", short)[0]
    if len(short) > MAX_TITLE_LENGTH:
        short = short[:MAX_TITLE_LENGTH].rsplit(" ", 1)[0] + "\u2026"
    short = " ".join(short.split())
    return short.capitalize() if short.isupper() and _SHOUTED.search(short) else short
