"""Read a column of an item file as labels: lists in any of the usual spellings, and category paths."""

import ast
import csv
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from coldstart_gym._util.text import unescaped
from coldstart_gym.catalogue.attributes import folded, with_ancestors
from coldstart_gym.data.items.headers import has_word
from coldstart_gym.data.tables.cells import is_spreadsheet_error

# Under these headers, a comma parts labels. Under others it may belong to one, as in "Tolkien, J. R. R.".
LIST_WORDS = {
    *("genre", "genres", "tags", "authors", "categories", "cast", "actors", "directors", "keywords", "artists"),
    *("sizes", "colors", "materials", "collections", "topics", "subjects", "themes", "labels", "bookshelves"),
    *("languages", "platforms", "studios", "writers", "ingredients", "countries", "brands"),
}
_PATH_WORDS = {"category", "categories", "type", "path", "tree", "department"}
_NAME_KEYS = ("name", "label", "title", "value")
_ARROW = re.compile(r"\s*(?:>+|\u203a|»)\s*")
_SPACED_ARROW = re.compile(r"\s(?:>+|\u203a|»)\s")
_SLASH = re.compile(r"\s*/\s*")
_ROOTS = {"Default Category", "Root Catalog"}  # Magento's, which no customer sees
_LIST_OF_SIZES = re.compile(r"\d,\s*\d\d|[^\d],")  # but not 38,5
_MOST_CHARACTERS_PARSED = 100_000


def read_labels(header: str, cells: Sequence[str]) -> list[tuple[str, ...]]:
    """[n] the labels of each cell, each in the spelling that most items use."""
    texts = {cell: unescaped(cell) for cell in set(cells) if cell and not is_spreadsheet_error(cell)}
    structured = {cell: parse_structure(cell) for cell in texts}
    separator = _separator(header, [texts[cell] for cell in texts if structured[cell] is None])
    lists = {
        cell: _split(text, separator) if structured[cell] is None else list(_names_in(structured[cell]))
        for cell, text in texts.items()
    }
    if step := _path_step(header, {label for labels in lists.values() for label in labels}):
        lists = {cell: [part for label in labels for part in _path(label, step)] for cell, labels in lists.items()}
    return _with_one_spelling(lists, cells)


def is_named_list(header: str, cells: Sequence[str]) -> bool:
    """Whether the header says that a cell such as `38,39` is a list, and no number with a decimal comma."""
    if has_word(header, {"size", "sizes"}):
        return any(_LIST_OF_SIZES.search(cell) or "|" in cell or ";" in cell for cell in cells)
    return has_word(header, LIST_WORDS) and not has_word(header, {"count", "number", "num"})


def parse_structure(cell: str) -> list[Any] | dict[Any, Any] | None:
    """A list or an object as JSON, Python or PostgreSQL writes it. None for any other cell."""
    if cell[:1] + cell[-1:] not in ("[]", "{}", "()") or len(cell) > _MOST_CHARACTERS_PARSED:
        return None
    for parse in json.loads, _python_literal:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = parse(cell)
            if isinstance(value, list | tuple | dict):
                return value if isinstance(value, dict) else list(value)
    if cell.startswith("(") or re.search(r"[\]}].*[\[{]|[\r\n]", cell):
        return None
    [parts] = csv.reader([cell[1:-1]], skipinitialspace=True, escapechar="\\")
    return [part[1:-1] if part[:1] == part[-1:] == "'" else part for part in parts if part != "NULL"]


def _python_literal(cell: str) -> Any:
    with warnings.catch_warnings(action="ignore"):  # about a backslash in the user's text
        # NumPy prints no commas, and Python would join its strings into one.
        return ast.literal_eval(re.sub(r"""(?<=['"])\s+(?=['"])""", ", ", cell))


def _names_in(value: Any) -> Iterator[str]:
    """An object stands for its name or else its id. One that has neither, such as {"Colour": "Red"}, for its pairs."""
    if isinstance(value, list | tuple):
        for part in value:
            yield from _names_in(part)
    elif isinstance(value, dict):
        keys = [key for key in _NAME_KEYS if key in value] or [key for key in value if str(key).endswith("_id")]
        if keys:
            yield from _names_in(value[keys[0]])
        else:
            yield from (f"{key}: {part}" for key, part in value.items() if part and not isinstance(part, dict | list))
    elif value is not None and (name := unescaped(str(value)).strip()):
        yield name


def _separator(header: str, cells: list[str]) -> str | None:
    """What stands between the labels of a cell, if the column holds lists."""
    if header.endswith(":token_seq"):
        return " "
    for separator in "|;":
        if any(separator in cell for cell in cells):
            return separator
    return "," if is_named_list(header, cells) else None


def _split(cell: str, separator: str | None) -> list[str]:
    """A backslash keeps a separator within a label, as in WooCommerce's `Cups\\, Jugs`."""
    parts = [cell] if separator is None else re.split(rf"(?<!\\){re.escape(separator)}", cell)
    return [label for part in parts if (label := re.sub(r"\\([,;|])", r"\1", part).strip())]


def _path_step(header: str, labels: set[str]) -> re.Pattern[str] | None:
    """What stands between a category and its subcategory, if the labels are paths."""
    if not has_word(header, _PATH_WORDS):
        return _SPACED_ARROW if any(map(_SPACED_ARROW.search, labels)) else None
    if any(_ARROW.search(label, 1) for label in labels):
        return _ARROW
    # A slash may also join two names, as in "Sci-Fi/Fantasy". Paths are the rule in their column, and share roots.
    roots = [_SLASH.split(label.strip("/"))[0] for label in labels if "/" in label]
    is_rule = len(roots) > len(labels) / 2 and len(set(roots)) < len(roots)
    return _SLASH if is_rule or not _ROOTS.isdisjoint(roots) else None


def _path(label: str, step: re.Pattern[str]) -> list[str]:
    return with_ancestors([part for part in map(str.strip, step.split(label)) if part and part not in _ROOTS])


def _with_one_spelling(lists: dict[str, list[str]], cells: Sequence[str]) -> list[tuple[str, ...]]:
    """Spell labels that differ only in case, accents' encoding or a full stop as most items do."""
    counts: Counter[str] = Counter()
    for cell, items in Counter(cells).items():
        for label in lists.get(cell, ()):
            counts[label] += items
    commonest: dict[str, str] = {}
    spelling = {label: commonest.setdefault(folded(label), label) for label, _ in counts.most_common()}
    spelled = {cell: tuple(dict.fromkeys(spelling[label] for label in labels)) for cell, labels in lists.items()}
    return [spelled.get(cell, ()) for cell in cells]
