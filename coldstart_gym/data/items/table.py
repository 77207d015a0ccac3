"""`ItemTable`: what a file says about each item, with every column sorted by the kind of thing that it holds."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from coldstart_gym._util.arrays import Floats
from coldstart_gym.data.tables import events
from coldstart_gym.data.tables.cells import BLANK_WORDS
from coldstart_gym.data.tables.columns import header_words, plain_header
from coldstart_gym.data.tables.reader import Ids

_BLANKS = {*BLANK_WORDS, "(no genres listed)", "[]"}
_IMAGE_WORDS = {"image", "img", "poster", "cover", "thumbnail", "picture", "photo"}
_ID_WORDS = {"id", "ids", "isbn", "isbn13", "asin", "sku", "ean", "upc", "barcode", "url", "link"}
_LIST_WORDS = {"genre", "genres", "tags", "authors", "categories", "cast", "actors", "directors", "keywords", "artists"}
_TEXT_WORDS = {"title", "name", "description", "summary", "overview", "plot", "synopsis", "abstract", "text", "body"}
_CATEGORY_WORDS = {"category", "brand", "genre", "author", "artist", "department", "aisle", "group", "type", "vendor"}
_MOST_WORDS_IN_A_LABEL = 6  # on average; longer cells are free text
_SHORTEST_RUN = 8  # of numbered columns that make a vector; goodbooks' `ratings_1` to `ratings_5` do not
_NUMBER = re.compile(r"[-+]?[$€£]?\s?[\d.,]*\d([eE][-+]?\d\d?)?\s?[€%]?")
_DATE = re.compile(r"((?:1[89]|20)\d\d)-\d\d-\d\d.*|\d\d?[-/. ]\w{1,9}[-/. ]((?:1[89]|20)\d\d)")


@dataclass(frozen=True)
class ItemTable:
    """Items, a row each. The dicts map a column's header to its values.

    Attributes:
        ids: [n] as text.
        titles: [n], empty where there is none.
        images: [n] the address of a picture, empty where there is none; or None if the file has no such column.
        numbers: [n] each, such as a year or a price. NaN where blank. A date is given as its year.
        labels: [n] each, such as an item's genres, authors or category, with lists split.
        texts: [n] each, free text such as a description.
        vectors: [n, d] each, such as embeddings, from lists of numbers or numbered columns. NaN where blank.
        row_ids: the id in each row of the source, if `ids` are not in its order.
        left_out: the headers of the columns that looked private, or were not among those asked for.
    """

    ids: list[str]
    titles: list[str]
    images: list[str] | None = None
    numbers: dict[str, Floats] = field(default_factory=dict)
    labels: dict[str, list[tuple[str, ...]]] = field(default_factory=dict)
    texts: dict[str, list[str]] = field(default_factory=dict)
    vectors: dict[str, Floats] = field(default_factory=dict)
    row_ids: list[str] | None = None
    left_out: tuple[str, ...] = ()

    @classmethod
    def from_titles(cls, titles: Mapping[str, str]) -> "ItemTable":
        """Items of which only the titles are known."""
        return cls(list(titles), list(titles.values()))

    @classmethod
    def from_columns(cls, ids: list[str], titles: list[str], columns: Mapping[str, list[str]]) -> "ItemTable":
        """Sort columns of text, by header, into their kinds. Other ids and links say nothing, and are left out."""
        columns = {header: [_or_blank(cell) for cell in cells] for header, cells in columns.items()}
        pictures = [header for header, cells in columns.items() if _holds_images(header, cells)]
        table = cls(ids, titles, columns[pictures[0]] if pictures else None)
        for header, cells in columns.items():
            if any(cells) and header not in pictures:
                table._add(header, cells)
        table._join_numbered_columns()
        return table

    def title_by_id(self) -> dict[str, str]:
        """The titles of the items that have one."""
        return {item: title for item, title in zip(self.ids, self.titles, strict=True) if title}

    def notes(self) -> list[str]:
        """What the user should be told about the reading."""
        if not self.left_out:
            return []
        return [f"kept out of the model: {', '.join(self.left_out)}; --attributes lists the columns to keep"]

    def _join_numbered_columns(self) -> None:
        """Take a run of columns such as `emb_0` to `emb_63` for one vector."""
        runs = defaultdict(list)
        for name in self.numbers:
            if name[-1].isdigit():
                runs[name.rstrip("0123456789").strip("_ ") or "vector"].append(name)
        for stem, run in runs.items():
            if len(run) >= _SHORTEST_RUN:
                self.vectors[stem] = np.column_stack([self.numbers.pop(name) for name in run])

    def _add(self, header: str, cells: list[str]) -> None:
        name = plain_header(header)
        words = header_words(header)
        filled = [cell for cell in cells if cell]
        if not _ID_WORDS.isdisjoint(words[-1:]) or header.endswith(":token"):
            if len(set(filled)) <= len(filled) / 2 or header.endswith(":token"):  # shared, as a `category_id` is
                self.labels[name] = [(cell,) if cell else () for cell in cells]
        elif all(cell.startswith(("http://", "https://")) for cell in filled):
            return
        elif (numbers := _as_numbers(cells)) is not None:
            self.numbers[name] = numbers
        elif (vectors := _as_vectors(cells)) is not None:
            self.vectors[name] = vectors
        elif _is_free_text(header, filled):
            self.texts[name] = cells
        else:
            separator = _list_separator(header, filled)
            self.labels[name] = _with_one_spelling([_split(cell, separator) for cell in cells])


def commonest_by_id(ids: Ids, column: Ids) -> tuple[list[str], float]:
    """[distinct ids] the commonest text in each id's rows, or "". Also the share of an id's other rows that agree."""
    is_given = (ids.codes >= 0) & (column.codes >= 0)
    choices = max(len(column.values), 1)
    pairs, counts = np.unique(
        ids.codes[is_given].astype(np.int64) * choices + column.codes[is_given], return_counts=True
    )
    order = np.argsort(-counts, kind="stable")
    owners, first = np.unique(pairs[order] // choices, return_index=True)
    commonest = np.full(len(ids.values), "", dtype=object)
    commonest[owners] = column.values[pairs[order[first]] % choices]
    other_rows = counts.sum() - len(owners)
    agreement = (counts[order[first]].sum() - len(owners)) / other_rows if other_rows else 1.0
    return [str(text) for text in commonest], float(agreement)


def _or_blank(cell: str) -> str:
    return "" if cell.lower() in _BLANKS else cell


def _holds_images(header: str, cells: list[str]) -> bool:
    """Not every cell need be an address: one "coming soon" must not cost the other items their pictures."""
    filled = [cell for cell in cells if cell][:100]
    is_named = not _IMAGE_WORDS.isdisjoint(header_words(header))
    pattern = r"^(https?:)?/|\.(jpe?g|png|webp|gif|avif|svg)(\?|$)"
    if not is_named:
        pattern = r"\.(jpe?g|png|webp|gif|avif)(\?|$)"
    addresses = [cell for cell in filled if re.search(pattern, cell, re.IGNORECASE)]
    return bool(addresses) if is_named else len(addresses) > len(filled) / 2


def _as_numbers(cells: list[str]) -> Floats | None:
    """[n] if every filled cell is a number, a price or a date."""
    with suppress(ValueError):  # plain numbers, as embeddings are, need no look at each cell
        plain = np.array([cell or "nan" for cell in cells], float)
        if not np.isinf(plain).any():
            return plain
    numbers = np.full(len(cells), np.nan)
    for at, cell in enumerate(cells):
        if not cell:
            continue
        if date := _DATE.fullmatch(cell):
            numbers[at] = int(date[1] or date[2])
        elif _NUMBER.fullmatch(cell) and (number := events.number_in(cell)) is not None:
            numbers[at] = number
        else:
            return None
    return numbers


def _as_vectors(cells: list[str]) -> Floats | None:
    """[n, d] if every filled cell is a list of d numbers, not all of them whole."""
    try:
        rows = {at: np.array(re.split(r"[|,\s]+", cell.strip("[] ")), float) for at, cell in enumerate(cells) if cell}
        stacked = np.stack(list(rows.values()))
    except ValueError:
        return None
    if stacked.shape[1] < 2 or not np.isfinite(stacked).all() or (stacked == stacked.round()).all():
        return None
    vectors = np.full((len(cells), stacked.shape[1]), np.nan)
    vectors[list(rows)] = stacked
    return vectors


def _is_free_text(header: str, filled: list[str]) -> bool:
    words = set(header_words(header))
    if words & (_LIST_WORDS | _CATEGORY_WORDS):
        return False
    if words & _TEXT_WORDS:
        return True
    separator = _list_separator(header, filled)
    lengths = [len(label.split()) for cell in filled for label in _split(cell, separator)]
    return bool(lengths) and bool(np.mean(lengths) > _MOST_WORDS_IN_A_LABEL)


def _list_separator(header: str, filled: list[str]) -> str | None:
    """What stands between the labels of a cell, if the column holds lists."""
    if header.endswith(":token_seq"):
        return " "
    if any("|" in cell for cell in filled):
        return "|"
    if all(cell.startswith("[") for cell in filled):
        return ","
    if _LIST_WORDS.isdisjoint(header_words(header)):
        return None
    return ";" if any(";" in cell for cell in filled) else ","


def _with_one_spelling(lists: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Spell labels that differ only in case, accents' encoding or a full stop as most items do."""
    counts = Counter(label for labels in lists for label in labels)
    commonest: dict[str, str] = {}
    spelling = {}
    for label, _ in counts.most_common():
        key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        spelling[label] = commonest.setdefault(key, label)
    return [tuple(dict.fromkeys(spelling[label] for label in labels)) for labels in lists]


def _split(cell: str, separator: str | None) -> tuple[str, ...]:
    if separator is None:
        return (cell,) if cell else ()
    is_bracketed = cell.startswith("[") and cell.endswith("]")
    parts = cell[1:-1].split(separator) if is_bracketed else cell.split(separator)
    labels = [part.strip(" '\"" if is_bracketed else " ") for part in parts]
    return tuple(filter(None, labels))
