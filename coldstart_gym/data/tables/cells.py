"""SQL that turns text cells into numbers.

A column is read in two passes. The first collects the styles that its cells are written in; the
second parses every cell in the one way that those styles allow. A cell that does not parse comes
out as infinity, and a blank one as NaN.
"""

import re
from collections.abc import Collection, Sequence

BLANK_WORDS = ("na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-")
# What a spreadsheet calls a row or a column that sums up the others.
SUMMARY_WORDS = ("total", "totals", "grand total", "subtotal", "sum", "average", "mean", "all")
# What analytics tools, databases and scripts write where a row has no user or no item.
_NO_IDS = {"(not set)", "(not provided)", "(none)", "(other)", "undefined", "NULL", "null", "\\N", "#N/A", "<NA>"}
_MINUS_SIGN = "\u2212"


def is_summary(cell: object) -> bool:
    """Tell a label such as "Total:"."""
    return str(cell).lower().rstrip(": ") in SUMMARY_WORDS


def is_no_id(cell: str) -> bool:
    """Tell a cell such as "(not set)", which would otherwise become the most popular item or the busiest user."""
    return cell in _NO_IDS


def is_spreadsheet_error(cell: str) -> bool:
    """Tell a cell such as #DIV/0!, #WERT! or #NAME?."""
    return re.fullmatch(r"#[¡¿]?[A-ZÉ/0]{2,10}[!?]|#N/[AVD]|#NV", cell) is not None


def quote(text: str) -> str:
    """Write text as an SQL string literal."""
    return "'" + text.replace("'", "''") + "'"


def trimmed(cell: str) -> str:
    """Strip spaces and tabs, and give NULL for nothing. Naming the characters to `trim` is slow, so only tabs do."""
    with_tabs = f"nullif(trim({cell}, ' \t\xa0'), '')"
    return f"CASE WHEN contains({cell}, '\t') THEN {with_tabs} ELSE nullif(trim({cell}), '') END"


def number_style(cell: str) -> str:
    """Classify a number by its decimal mark; `1,234` may have none."""
    return rf"""CASE WHEN contains({cell}, '.') THEN 'point'
        WHEN NOT contains({cell}, ',') THEN NULL
        WHEN regexp_matches({cell}, '^-?[1-9]\d?\d?,\d\d\d$') THEN 'either'
        WHEN regexp_matches({cell}, '^[-\x{{2212}}+]?\d*,\d+([eE][-+]?\d+)?$') THEN 'comma' END"""


def parse_number(cell: str, styles: Collection[str]) -> str:
    """Parse numbers, with a decimal comma if some cell proves it and none contradicts it."""
    decimal_comma = "comma" in styles and not ("either" in styles and "point" in styles)
    text = f"replace({cell}, ',', '.')" if decimal_comma else cell
    with_hyphen = f"replace({text}, '{_MINUS_SIGN}', '-')"
    return first_parsed(cell, [f"TRY_CAST({text} AS DOUBLE)", f"TRY_CAST({with_hyphen} AS DOUBLE)"])


def first_parsed(cell: str, attempts: Sequence[str]) -> str:
    """The first of the attempts that gives a number; else NaN for a blank cell, and infinity for any other."""
    words = ", ".join(map(quote, BLANK_WORDS))
    is_blank = f"{cell} IS NULL OR lower({cell}) IN ({words})"
    return f"coalesce({', '.join(attempts)}, CASE WHEN {is_blank} THEN 'nan' ELSE 'inf' END::DOUBLE)"
