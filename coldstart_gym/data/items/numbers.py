"""Read a column of an item file as numbers: plain ones, prices, measures, or dates as their year."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np
from dateutil.parser import parse as parse_date  # type: ignore[import-untyped]
from price_parser import Price
from price_parser.parser import parse_number

from coldstart_gym._util.arrays import Floats
from coldstart_gym.data.items.headers import has_word
from coldstart_gym.data.tables.cells import is_spreadsheet_error

# Of the filled cells. A column with fewer numbers holds labels, and in one with more the other cells are slips.
LEAST_SHARE_OF_NUMBERS = 0.8
LEAST_SHARE_UNDER_A_NUMBERS_HEADER = 0.5
_CELLS_TRIED_FIRST = 200  # so that a large column of text is given up quickly
_LONGEST_CELL = 60

_MONEY_WORDS = {"price", "cost", "msrp", "rrp", "mrp"}
_DATE_WORDS = {"date", "year", "release", "released", "published", "publication", "aired", "premiered"}
_MEASURE_WORDS = {"weight", "runtime", "duration", "pages", "count", "stock", "quantity"}
_AMOUNT = re.compile(
    r"(?P<minus>[-\u2212]?)(?P<before>[^\d-]{0,5}?)\s?(?P<inner_minus>-?)"
    r"(?P<digits>\d{1,3}(?:[\s'\u2019]\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|[.,]\d+)(?:[.,]-)?(?P<after>\D{0,9})"
)
_IN_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1.299 may be 1299
_WELL_GROUPED = re.compile(r"\d*[.,]?\d+|\d{1,3}(?:([.,])\d{2,3})*[.,]\d{3}(?:[.,]\d+)?")
_SCIENTIFIC = re.compile(r"[-+]?\d+([.,]\d+)?[eE][-+]?\d\d?")
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
_DATE_IN_DIGITS = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ].*)?")
# Dates as plain numbers: each kind's lowest and highest usual value, what it counts from, and in which unit.
_COUNTED_DATES = ((3e3, 8e4, "1899-12-30", "D"), (1e8, 5e9, "1970-01-01", "s"), (1e11, 5e12, "1970-01-01", "ms"))
# Only a price such as 1.299 may mean something else than it does to a program.
_PLAIN_PRICES = re.compile(r"(?:[0-9]{1,12}(?:\.[0-9]{1,2})?(?:\n|\Z)|\n)*+")
_COMPACT_DATES = (15_000_101, 21_001_231)
_NO_DATE = datetime(1, 1, 1)


class NumberColumn(NamedTuple):
    """A column of n cells.

    Attributes:
        values: [n], NaN where a cell is blank or is no number.
        odd_cells: the cells that are no numbers.
        remark: what the user should check, if anything.
    """

    values: Floats
    odd_cells: list[str]
    remark: str = ""


def read_numbers(header: str, cells: Sequence[str]) -> NumberColumn | None:
    """The column as numbers, or None if too few of its cells are."""
    is_money = has_word(header, _MONEY_WORDS)
    is_doubtful = is_money and not _PLAIN_PRICES.fullmatch("\n".join(cells))
    if not is_doubtful and (plain := plain_numbers(cells)) is not None:
        return NumberColumn(_as_years(plain) if has_word(header, {"date", "released"}) else plain, [])
    least_share = LEAST_SHARE_UNDER_A_NUMBERS_HEADER if promises_numbers(header) else LEAST_SHARE_OF_NUMBERS
    filled = [cell for cell in cells if cell]
    tried = filled[:: max(1, len(filled) // _CELLS_TRIED_FIRST)]
    found = _parse(header, set(tried))[0]
    if sum(cell in found or is_spreadsheet_error(cell) for cell in tried) < least_share / 2 * len(tried):
        return None
    found, remark = _parse(header, set(filled))
    odd_cells = [cell for cell in filled if cell not in found]
    errors = sum(map(is_spreadsheet_error, odd_cells))
    if not found or len(filled) - len(odd_cells) < least_share * (len(filled) - errors):
        return None
    return NumberColumn(np.array([found.get(cell, np.nan) for cell in cells], np.float64), odd_cells, remark)


def promises_numbers(header: str) -> bool:
    """Tell a header such as `price`, `year` or `weight`."""
    return has_word(header, _MONEY_WORDS | _DATE_WORDS | _MEASURE_WORDS)


def plain_numbers(cells: Sequence[str]) -> Floats | None:
    """[n] if every cell is blank or a number as programs write them. Embeddings need no look at each cell."""
    with suppress(ValueError):
        numbers = np.array([cell or "nan" for cell in cells], np.float64)
        if not np.isinf(numbers).any():
            return numbers
    return None


def _parse(header: str, cells: Iterable[str]) -> tuple[dict[str, float], str]:
    """The value of each cell that has one, and a remark."""
    found: dict[str, float] = {}
    amounts = {}
    for cell in cells:
        if len(cell) > _LONGEST_CELL or not any(map(str.isdigit, cell)):
            continue
        if _SCIENTIFIC.fullmatch(cell):
            found[cell] = float(cell.replace(",", "."))
        elif (year := _year_of(cell, has_word(header, _DATE_WORDS))) is not None:
            found[cell] = year
        elif (amount := _AMOUNT.fullmatch(unicodedata.normalize("NFKC", cell))) and _WELL_GROUPED.fullmatch(
            _digits(amount)
        ):
            amounts[cell] = amount

    is_money = has_word(header, _MONEY_WORDS)
    unit_counts = Counter((amount["before"], amount["after"]) for amount in amounts.values())
    units = _known_units(unit_counts, is_money or has_word(header, _MEASURE_WORDS))
    amounts = {cell: amount for cell, amount in amounts.items() if (amount["before"], amount["after"]) in units}
    mark, remark = _decimal_mark([_digits(amount) for amount in amounts.values()], is_money)
    for cell, amount in amounts.items():
        digits = _digits(amount)
        size = parse_number(digits, mark if _IN_THOUSANDS.fullmatch(digits) else _own_decimal_mark(digits))
        if size is not None:
            found[cell] = -float(size) if amount["minus"] or amount["inner_minus"] else float(size)
    currencies = sorted({(before + after).strip() for before, after in units} - {""})
    if len(currencies) > 1:
        remark = f"mixes {', '.join(currencies[:5])}, which are not converted"
    return found, remark


def _digits(amount: re.Match[str]) -> str:
    return re.sub(r"[^\d.,]", "", amount["digits"])


def _known_units(counts: Counter[tuple[str, str]], is_measure: bool) -> set[tuple[str, str]]:
    """Which texts before and after a number leave it one: a currency, a per cent sign, or the column's usual unit."""
    units = {("", ""), ("", "%"), ("", " %")} & counts.keys()
    for before, after in counts:
        sides = [side.strip(" .\xa0\u202f") for side in (before, after) if side.strip()]
        if sides and all(_is_currency(side) for side in sides):
            units.add((before, after))
    for (before, after), _ in counts.most_common(1):
        if is_measure and not before:  # "142 min", but not the size "2 XL"
            units.add((before, after))
    return units


def _is_currency(text: str) -> bool:
    currency = Price.fromstring(f"1 {text}").currency
    return currency is not None and (currency.strip(".") == text or not text.isalpha())


def _own_decimal_mark(digits: str) -> str | None:
    """The decimal mark that a number proves: the last of its marks, unless that is repeated."""
    marks = re.findall(r"[.,]", digits)
    if not marks or _IN_THOUSANDS.fullmatch(digits):
        return None
    if marks.count(marks[-1]) > 1:
        return "," if marks[-1] == "." else "."
    return str(marks[-1])


def _decimal_mark(numbers: list[str], is_money: bool) -> tuple[str, str]:
    """The decimal mark by which to read numbers such as 1.299, as the others tell; and a remark if they do not."""
    doubtful = sorted(number for number in numbers if _IN_THOUSANDS.fullmatch(number))
    proven = Counter(filter(None, map(_own_decimal_mark, numbers)))
    if proven or not doubtful:
        return (proven.most_common(1)[0][0] if proven else "."), ""
    # A program that writes 2.500 for two and a half also writes 950.000.
    has_whole_numbers = any(number.isdecimal() for number in numbers)
    has_padding = any(number.endswith("0") for number in doubtful)
    if "." in doubtful[0] and not (is_money and has_whole_numbers and has_padding):
        return ".", f"has {doubtful[0]}, whose point is read as a decimal point" if is_money else ""
    return ("," if "." in doubtful[0] else "."), f"has {doubtful[0]}, which is read as thousands"


def _as_years(dates: Floats) -> Floats:
    """The years of dates that are written as 20190305, as a spreadsheet's count of days, or as epoch times."""
    years = np.where((dates >= _COMPACT_DATES[0]) & (dates <= _COMPACT_DATES[1]), dates // 10_000, dates)
    for lowest, highest, start, unit in _COUNTED_DATES:
        is_counted = (dates >= lowest) & (dates <= highest)
        moments = np.datetime64(start) + dates[is_counted].astype(np.int64).astype(f"timedelta64[{unit}]")
        years[is_counted] = 1970 + moments.astype("datetime64[Y]").astype(np.int64)
    return years


def _year_of(cell: str, is_named_date: bool) -> int | None:
    """The year of a date. Under a header that says so, a date may be in any language, as `5. März 2019` is."""
    years = _YEAR.findall(cell)
    if years and (is_named_date or _DATE_IN_DIGITS.fullmatch(cell)):
        return int(years[0])
    if not (years or is_named_date) or len(re.findall(r"\d+|[^\W\d]+", cell)) < 3 or _AMOUNT.fullmatch(cell):
        return None
    try:
        date = parse_date(cell, default=_NO_DATE, ignoretz=True)
    except (ValueError, OverflowError):
        return None
    return None if date.year == _NO_DATE.year else date.year
