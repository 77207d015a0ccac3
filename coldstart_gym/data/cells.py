"""SQL that turns text cells into numbers and times.

A column is read in two passes. The first collects the styles that its cells are written in; the
second parses every cell in the one way that those styles allow. A cell that does not parse comes
out as infinity, and a blank one as NaN.
"""

from collections.abc import Collection

from coldstart_gym._util.errors import InputError

_BLANKS = "('na', 'n/a', '#n/a', 'nan', 'nat', 'null', 'none', '\\n', '-')"
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S %z")
_SPELLED_DATES = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y")
_OTHER_TIMES = ("%d/%b/%Y:%H:%M:%S %z", "%Y-%m-%d %I:%M %p", "%Y-%m-%d %I:%M:%S %p")
_SHORT_DATE = r"^(\d\d?)[/.-](\d\d?)[/.-](\d\d|\d{4})(\s|$)"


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
    signed = f"TRY_CAST(replace({text}, chr(8722), '-') AS DOUBLE)"
    return _or_flagged(cell, f"TRY_CAST({text} AS DOUBLE), {signed}")


def time_style(cell: str) -> str:
    """Classify a time by what it proves about the order of day and month."""
    day, month = (f"regexp_extract({cell}, '{_SHORT_DATE}', {group})::INT" for group in (1, 2))
    return f"""CASE WHEN TRY_CAST({cell} AS DOUBLE) IS NOT NULL THEN
            CASE WHEN {cell}::DOUBLE BETWEEN 30000 AND 60000 THEN 'serial' ELSE 'epoch' END
        WHEN {cell} IS NULL OR NOT regexp_matches({cell}, '{_SHORT_DATE}') THEN NULL
        WHEN {day} > 12 OR regexp_matches({cell}, '^\\d+\\.') THEN 'day'
        WHEN {month} > 12 THEN 'month' ELSE 'either' END"""


def parse_time(cell: str, styles: Collection[str], date_format: str | None, column: str) -> str:
    """Parse times to seconds since 1970. A time without a zone is UTC."""
    if date_format == "epoch":
        return _or_flagged(cell, _epoch(cell))
    if date_format is not None:
        return _or_flagged(cell, _strptime(cell, [date_format]))
    if set(styles) == {"serial"}:
        raise InputError(
            f"{column} may hold a spreadsheet's day numbers or seconds; save them as dates, or give --date-format epoch"
        )
    orders = {"day", "month"}.intersection(styles)
    if len(orders) == 2 or (not orders and "either" in styles):
        raise InputError(
            f"{column} has ambiguous dates: day first or month first? Write them as 2024-01-31, "
            "or give --date-format, such as '%d/%m/%Y %H:%M'"
        )
    dates = list(_SPELLED_DATES)
    if orders:
        parts = ("%d", "%m") if "day" in orders else ("%m", "%d")
        dates = [mark.join((*parts, year)) for mark in "/.-" for year in ("%y", "%Y")] + dates
    formats = [date + clock for date in dates for clock in _CLOCKS] + list(_OTHER_TIMES)
    compact = _strptime(cell, ["%Y%m%d", "%Y%m%d%H%M%S"])
    # DuckDB would read 01/02/03 as the year 1, and wants no space before an offset.
    iso = rf"regexp_replace({cell}, ' ([-+]\d\d:?\d\d)$', '\1')"
    return _or_flagged(
        cell,
        rf"""CASE WHEN length({cell}) IN (8, 14) AND regexp_matches({cell}, '^(19|20)\d+$')
            THEN {compact} END,
        {_epoch(cell)},
        CASE WHEN regexp_matches({cell}, '^\d{{4}}') THEN epoch(TRY_CAST({iso} AS TIMESTAMPTZ)) END,
        {_strptime(cell, formats)}""",
    )


def _epoch(cell: str) -> str:
    """Seconds, ms, µs or ns by size: 1e11 is the year 5138 in seconds and 1973 in ms."""
    value = f"TRY_CAST({cell} AS DOUBLE)"
    return f"""{value} / CASE WHEN abs({value}) < 1e11 THEN 1 WHEN abs({value}) < 1e14 THEN 1e3
        WHEN abs({value}) < 1e17 THEN 1e6 ELSE 1e9 END"""


def _strptime(cell: str, formats: list[str]) -> str:
    return f"epoch(try_strptime({cell}, [{', '.join(map(quote, formats))}]))"


def _or_flagged(cell: str, attempts: str) -> str:
    blank = f"{cell} IS NULL OR lower({cell}) IN {_BLANKS}"
    return f"coalesce({attempts}, CASE WHEN {blank} THEN 'nan' ELSE 'inf' END::DOUBLE)"
