"""SQL that turns text cells into seconds since 1970, in the two passes that `cells` describes."""

from collections.abc import Collection, Sequence

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.tables.cells import first_parsed, quote

_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H:%M %z", " %H:%M:%S %z")
_SPELLED_DATES = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%a, %d %b %Y")
_OTHER_TIMES = ("%d/%b/%Y:%H:%M:%S %z", "%a %b %d %H:%M:%S %z %Y", "%Y-%m-%d %I:%M %p", "%Y-%m-%d %I:%M:%S %p")
_SHORT_DATE = r"^(\d\d?)[/.-](\d\d?)[/.-](\d\d|\d{4})(\s|$)"
# 20240131, and on to the second or the millisecond. In a column with gaps, pandas adds ".0".
_DIGITS_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d((\d\d){0,3}|\d{9})(\.0+)?$"
_YEAR_LAST = r"^[0-3]?\d[0-3]\d(19|20)\d\d(\.0+)?$"  # 31012024 or 1312024
_BASIC_ISO = r"^(\d{4})(\d\d)(\d\d)[T -](\d\d)(\d\d)"  # 20240131T1200, perhaps with seconds and a zone
_ZONE_NAME = r":\d\d(?:\.\d+)? ?([A-Z]{3,5})(?:[^A-Z/]|$)"
# DuckDB's own names differ from common use: its BST is Bangladesh's. CST, IST and AST each name several zones.
_ZONE_OFFSETS = {
    **{"UTC": "+00:00", "GMT": "+00:00", "BST": "+01:00", "WET": "+00:00", "WEST": "+01:00", "CET": "+01:00"},
    **{"CEST": "+02:00", "EET": "+02:00", "EEST": "+03:00", "MSK": "+03:00", "SGT": "+08:00", "HKT": "+08:00"},
    **{"JST": "+09:00", "KST": "+09:00", "AEST": "+10:00", "AEDT": "+11:00", "NZST": "+12:00", "NZDT": "+13:00"},
    **{"EST": "-05:00", "EDT": "-04:00", "CDT": "-05:00", "MST": "-07:00", "MDT": "-06:00", "PST": "-08:00"},
    **{"PDT": "-07:00"},
}
_SPREADSHEET_DAYS = "BETWEEN 30000 AND 60000"  # 1982 to 2064, counted from 1900


def time_style(cell: str) -> str:
    """Classify a time by what it proves about its column, followed by the name of its zone if it has one."""
    day, month = (f"regexp_extract({cell}, '{_SHORT_DATE}', {group})::INT" for group in (1, 2))
    return f"""CASE WHEN TRY_CAST({cell} AS DOUBLE) IS NOT NULL THEN
            CASE WHEN {cell}::DOUBLE {_SPREADSHEET_DAYS} THEN 'serial'
            WHEN regexp_matches({cell}, '{_DIGITS_DATE}') THEN 'digits'
            WHEN regexp_matches({cell}, '{_YEAR_LAST}') THEN 'year-last' ELSE 'epoch' END
        ELSE CASE WHEN regexp_matches({cell}, '{_BASIC_ISO}') THEN 'basic'
            WHEN NOT regexp_matches({cell}, '{_SHORT_DATE}') THEN 'other'
            WHEN {day} > 12 OR regexp_matches({cell}, '^\\d+\\.') THEN 'day'
            WHEN {month} > 12 THEN 'month' ELSE 'either' END
        || ' ' || regexp_extract(upper({cell}), '{_ZONE_NAME}', 1) END"""


def parse_time(cell: str, surveyed: Collection[str], date_format: str | None, column: str) -> str:
    """Parse times, given what `time_style` found in their column. A time without a zone is UTC."""
    styles = {found.partition(" ")[0] for found in surveyed}
    zones = {found.partition(" ")[2] for found in surveyed} - {""}
    if date_format == "epoch":
        return first_parsed(cell, [_epoch(cell)])
    if date_format is not None and "%Z" in date_format and zones:
        return first_parsed(cell, [_strptime(_with_offsets(cell, zones, column), [date_format.replace("%Z", "%z")])])
    if date_format is not None:
        return first_parsed(cell, [_strptime(cell, [date_format])])
    if styles - {"other"} == {"serial"}:
        raise InputError(
            f"{column} may hold a spreadsheet's day numbers or seconds; save them as dates, or give --date-format epoch"
        )
    if "year-last" in styles and "epoch" not in styles:
        raise InputError(f"{column} may hold dates such as 31012024, or seconds; give --date-format %d%m%Y, or epoch")
    text = _with_offsets(cell, zones, column)
    formats = [date + clock for date in _date_formats(styles, column) for clock in _CLOCKS]
    attempts = [_number(cell, styles), _iso(text, styles), _strptime(text, [*formats, *_OTHER_TIMES])]
    return first_parsed(cell, attempts)


def _with_offsets(cell: str, zones: Collection[str], column: str) -> str:
    """Replace the names of zones with their offsets."""
    for zone in sorted(zones):
        if zone not in _ZONE_OFFSETS:
            raise InputError(
                f"{column} names the time zone {zone}, which may mean several; write an offset such as +05:30, "
                f"or ignore the zone with --date-format, such as '%Y-%m-%d %H:%M:%S {zone}'"
            )
        cell = rf"regexp_replace({cell}, '(\d) ?{zone}( |$)', '\1 {_ZONE_OFFSETS[zone]}\2', 'i')"
    return cell


def _date_formats(styles: set[str], column: str) -> list[str]:
    """The formats of dates, with day and month in the order that some cell proves."""
    orders = styles & {"day", "month"}
    if len(orders) == 2 or (not orders and "either" in styles):
        raise InputError(
            f"{column} has ambiguous dates: day first or month first? Write them as 2024-01-31, "
            "or give --date-format, such as '%d/%m/%Y %H:%M'"
        )
    if not orders:
        return list(_SPELLED_DATES)
    parts = ("%d", "%m") if "day" in orders else ("%m", "%d")
    return [*(mark.join((*parts, year)) for mark in "/.-" for year in ("%y", "%Y")), *_SPELLED_DATES]


def _number(cell: str, styles: set[str]) -> str:
    """Parse a time of digits alone: a date such as 202401311200, or a count since 1970."""
    if "digits" not in styles:
        return _epoch(cell)
    is_date = f"regexp_matches({cell}, '{_DIGITS_DATE}')"
    digits = f"split_part({cell}, '.', 1)"
    if "epoch" in styles:  # beside other counts, ten digits are seconds, and not a date with its hour
        is_date += f" AND length({digits}) != 10"
    date = _strptime(f"rpad({digits}, 14, '0')", ["%Y%m%d%H%M%S"])
    return f"CASE WHEN {is_date} THEN {date} ELSE {_epoch(cell)} END"


def _epoch(cell: str) -> str:
    """Seconds, ms, µs or ns by size: 1e11 is the year 5138 in seconds and 1973 in ms."""
    value = f"TRY_CAST({cell} AS DOUBLE)"
    return f"""{value} / CASE WHEN abs({value}) < 1e11 THEN 1 WHEN abs({value}) < 1e14 THEN 1e3
        WHEN abs({value}) < 1e17 THEN 1e6 ELSE 1e9 END"""


def _iso(cell: str, styles: set[str]) -> str:
    """Parse ISO 8601. DuckDB wants its dashes and colons, seconds before an offset, and no space there."""
    text = cell
    if "basic" in styles:
        text = rf"regexp_replace({text}, '{_BASIC_ISO}(\d\d)', '\1-\2-\3T\4:\5:\6')"
        text = rf"regexp_replace({text}, '{_BASIC_ISO}', '\1-\2-\3T\4:\5')"
    tidied = rf"regexp_replace({text}, ' ([-+]\d\d:?\d\d)$', '\1')"
    tidied = rf"regexp_replace({tidied}, '([T ]\d\d:\d\d)([-+Z])', '\1:00\2')"
    parsed = f"coalesce(TRY_CAST({text} AS TIMESTAMPTZ), TRY_CAST({tidied} AS TIMESTAMPTZ))"
    # Without the four digits, DuckDB would read 01/02/03 as the year 1.
    return rf"CASE WHEN regexp_matches({cell}, '^\d{{4}}') THEN epoch({parsed}) END"


def _strptime(cell: str, formats: Sequence[str]) -> str:
    return f"epoch(try_strptime({cell}, [{', '.join(map(quote, formats))}]))"
