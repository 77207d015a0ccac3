"""Sort the columns of an item file by the kind of thing that they hold, and keep those that a model may store."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.text import listed, unescaped
from coldstart_gym.data.items import public_columns
from coldstart_gym.data.items.headers import english_words, has_word
from coldstart_gym.data.items.labels import LIST_WORDS, is_named_list, parse_structure, read_labels
from coldstart_gym.data.items.numbers import plain_numbers, promises_numbers, read_numbers
from coldstart_gym.data.items.pictures import best_pictures, holds_pictures
from coldstart_gym.data.items.table import ItemTable
from coldstart_gym.data.tables.columns import header_key, plain_header

# Of numbered columns, or of numbers in a cell, that make a vector. `ratings_1` to `ratings_5` and 7.5|8|9 do not.
FEWEST_DIMENSIONS = 8
MOST_WORDS_IN_A_LABEL = 6  # on average; longer cells are free text
_CELLS_TRIED = 1000

_ID_WORDS = {"id", "ids", "isbn", "asin", "sku", "ean", "upc", "gtin", "mpn", "barcode", "url", "link"}
_TEXT_WORDS = {"title", "name", "description", "summary", "overview", "plot", "synopsis", "abstract", "text", "body"}
_CATEGORY_WORDS = {"category", "brand", "genre", "author", "artist", "department", "aisle", "group", "type", "vendor"}
# Under these headers, 38 beside M, or 18 beside PG, is a label too.
_CODE_WORDS = {"size", "sizes", "certificate", "certification", *_CATEGORY_WORDS}
_VECTOR_WORDS = {"embedding", "embeddings", "emb", "vector", "vectors", "vec", "factors", "latent"}
_MARKUP = re.compile(r"<(style|script)\b[^<]*</\1>|</?[a-zA-Z!][^<>]*>|\\n")


class ColumnSorter:
    """Adds columns of text to a `table`.

    Args:
        wanted: the headers of the columns to keep, whether they are public or not.
        only_wanted: whether the other columns are left out even if they are public.
    """

    def __init__(self, table: ItemTable, wanted: Collection[str], *, only_wanted: bool) -> None:
        self._table = table
        self._wanted = set(map(header_key, wanted))
        self._only_wanted = only_wanted

    def add(self, columns: dict[str, list[str]]) -> None:
        """Put each column among the table's pictures, vectors, numbers, labels or texts, or say why it is not."""
        filled = {header: cells for header, cells in columns.items() if any(cells)}
        self._table.roles.update({header: "empty" for header in columns if header not in filled})
        self._take_numbered_columns(filled)
        pictures = {}
        for header, cells in filled.items():
            if not holds_pictures(header, cells):
                self._add_column(header, cells)
            elif self._may_keep(header, cells, is_harmless=True):
                pictures[header] = cells
                self._table.roles[header] = "pictures"
        if pictures:
            self._table.images = best_pictures(pictures)

    def _may_keep(self, header: str, cells: Sequence[str], *, is_harmless: bool = False) -> bool:
        """Cells that are `is_harmless`, such as pictures, need no known header. A refused column is recorded."""
        if header_key(header) in self._wanted:
            return True
        is_typed = plain_header(header) != header  # in RecBole's format, which is for published data sets
        is_known = (
            public_columns.is_public(header)
            or public_columns.is_tally(header)
            or public_columns.is_listing_date(header)
        )
        is_safe = is_known or ((is_harmless or is_typed) and not public_columns.has_private_word(header))
        if is_safe and not self._only_wanted and not public_columns.holds_email_addresses(cells):
            return True
        if header not in self._table.roles:
            self._table.left_out += (header,)
        return False

    def _take_numbered_columns(self, columns: dict[str, list[str]]) -> None:
        """Take a run of columns such as `emb_0` to `emb_63` for one vector."""
        runs = defaultdict(list)
        for header in columns:
            if (name := plain_header(header))[-1:].isdigit():
                runs[name.rstrip("0123456789").strip("_ ") or "vector"].append(header)
        for stem, run in runs.items():
            parts = [plain_numbers(columns[header]) for header in run] if len(run) >= FEWEST_DIMENSIONS else [None]
            numbers = [part for part in parts if part is not None]
            if len(numbers) < len(parts):
                continue
            for header in run:
                del columns[header]
            if header_key(run[0]) in self._wanted or self._may_keep(stem, (), is_harmless=True):
                order = sorted(range(len(run)), key=lambda at: (len(run[at]), run[at]))
                self._table.vectors[stem] = np.column_stack([numbers[at] for at in order])

    def _add_column(self, header: str, cells: list[str]) -> None:
        table, name = self._table, plain_header(header)
        filled = [cell for cell in cells if cell]
        is_id = not _ID_WORDS.isdisjoint(english_words(header)[-1:]) and not _is_structured(filled)
        is_shared = len(set(filled)) <= len(filled) / 2  # as a `category_id` is
        if (is_id and not is_shared) or all(cell.startswith(("http://", "https://")) for cell in filled):
            table.roles.setdefault(header, "ignored, as other ids or links")
        elif is_id or header.endswith(":token"):
            if self._may_keep(header, filled):
                table.labels[name] = [(cell,) if cell else () for cell in cells]
        elif (vectors := _named_or_long_vectors(header, cells)) is not None:
            if self._may_keep(header, filled, is_harmless=True):
                table.vectors[name] = vectors
        elif self._may_keep(header, filled, is_harmless=_holds_shared_lists(header, filled)):
            self._add_attribute(header, cells, filled)

    def _add_attribute(self, header: str, cells: list[str], filled: list[str]) -> None:
        table, name = self._table, plain_header(header)
        is_list = is_named_list(header, filled)
        column = None if is_list else read_numbers(header, cells)
        odd_cells = listed([repr(cell[:40]) for cell in dict.fromkeys(column.odd_cells)]) if column else ""
        if column and odd_cells and has_word(header, _CODE_WORDS):
            table.remarks.append(f"{header!r} is read as labels, though it is mostly numbers: it has {odd_cells}")
            column = None
        if column:
            table.numbers[name] = column.values
            if odd_cells:
                count = len(column.odd_cells)
                table.remarks.append(f"{header!r} is left blank in {count:,} cell(s) that are no numbers: {odd_cells}")
            if column.remark:
                table.remarks.append(f"{header!r} {column.remark}")
        elif _is_free_text(header, filled):
            table.texts[name] = [_plain_text(cell) for cell in cells]
        else:
            table.labels[name] = read_labels(header, cells)
            if promises_numbers(header) and any(re.search(r"\d", cell) for cell in filled):
                table.remarks.append(f"{header!r} is read as labels, as most of its cells are no numbers")


def as_vectors(cells: Sequence[str]) -> Floats | None:
    """[n, d] if every filled cell is a list of d numbers. NaN where blank."""
    try:
        rows = {
            at: np.array(re.split(r"[|,;\s]+", cell.strip("[]{} ")), float) for at, cell in enumerate(cells) if cell
        }
        stacked = np.stack(list(rows.values()))
    except ValueError:
        return None
    if stacked.shape[1] < 2 or not np.isfinite(stacked).all():
        return None
    vectors = np.full((len(cells), stacked.shape[1]), np.nan)
    vectors[list(rows)] = stacked
    return vectors


def _named_or_long_vectors(header: str, cells: list[str]) -> Floats | None:
    if has_word(header, _VECTOR_WORDS):
        return as_vectors(cells)
    first = next(filter(None, cells))
    if has_word(header, LIST_WORDS | _CODE_WORDS) or len(re.findall(r"[|,;\s]+", first)) < FEWEST_DIMENSIONS - 1:
        return None
    vectors = as_vectors(cells)
    return vectors if vectors is not None and np.nansum(vectors % 1) else None  # whole numbers are ids


def _is_structured(filled: list[str]) -> bool:
    return parse_structure(filled[0]) is not None


def _holds_shared_lists(header: str, filled: list[str]) -> bool:
    """Tell tags under any header: some cells list several short names, and items share them."""
    lists = read_labels(header, filled[:_CELLS_TRIED])
    counts = Counter(label for labels in lists for label in labels)
    are_names = all(len(label.split()) <= MOST_WORDS_IN_A_LABEL and not re.search(r"[:=@]", label) for label in counts)
    has_words = sum(label[0].isalpha() for label in counts) > len(counts) / 2
    return are_names and has_words and max(map(len, lists)) > 1 and len(counts) < counts.total()


def _is_free_text(header: str, filled: list[str]) -> bool:
    if has_word(header, LIST_WORDS | _CATEGORY_WORDS | {"series"}):
        return False
    if has_word(header, _TEXT_WORDS):
        return True
    lengths = [len(label.split()) for labels in read_labels(header, filled[:_CELLS_TRIED]) for label in labels]
    return bool(lengths) and bool(np.mean(lengths) > MOST_WORDS_IN_A_LABEL)


def _plain_text(cell: str) -> str:
    """Without markup. Amazon gives a description as a list of paragraphs."""
    if cell.startswith(('["', "['")) and isinstance(paragraphs := parse_structure(cell), list):
        cell = " ".join(map(str, paragraphs))
    if "<" in cell or "\\n" in cell:
        cell = " ".join(_MARKUP.sub(" ", cell).split())
    return unescaped(cell)
