"""Users' text, made safe to show."""

import re

# Control codes, and the overrides that reverse the direction of the text after them.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """`text` on one line, with nothing that a terminal would obey."""
    return _CONTROL.sub(" ", str(text))


def spreadsheet_safe(text: object) -> str:
    """`text` for a CSV cell, with nothing that a spreadsheet would run as a formula."""
    cell = printable(text)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
