"""Users' text, made safe to show."""

import html
import re
from collections.abc import Sequence

# Control codes, and the overrides that reverse the direction of the text after them.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ENTITY = re.compile(r"&(?:amp;)*#?\w{1,30};")  # an export may have escaped its text twice


def unescaped(text: str) -> str:
    """`Gintama&#039;` as `Gintama'`. Only whole entities count, so `Salt&notes` stays as it is."""
    if "&" not in text:
        return text
    return _ENTITY.sub(lambda entity: html.unescape(re.sub("^&(amp;)+(?=.)", "&", entity[0])), text)


def listed(names: Sequence[str], most: int = 10) -> str:
    """The first names with commas between them, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def printable(text: object) -> str:
    """`text` on one line, with nothing that a terminal would obey."""
    return _CONTROL.sub(" ", str(text))


def spreadsheet_safe(text: object) -> str:
    """`text` for a CSV cell, with nothing that a spreadsheet would run as a formula."""
    cell = printable(text)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
