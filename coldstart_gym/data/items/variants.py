"""Variants: the rows of an export that are sizes or colours of one product, and what they take over from it."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from coldstart_gym.data.items.headers import english_key, english_words, has_word

Columns = Mapping[str, Sequence[str]]

# Columns that name the product's own row, and those that hold a name which its variants share.
_PARENT_HEADERS = (
    *("parent", "parentproduct", "parentid", "parentsku", "parentproductid", "parentasin", "variantof", "parentitem"),
    *("parentitemid", "parentproductsku", "parentcode", "mastersku", "basesku"),
)
_GROUP_HEADERS = (
    *("handle", "urlhandle", "producthandle", "itemgroupid", "productgroupid", "variantgroup", "variantgroupid"),
    *("workid", "productid"),
)
_ROW_NAME_HEADERS = ("id", "productid", "sku")
_CHILDREN_HEADER = "configurablevariations"  # Magento's, as in sku=A-S,size=S|sku=A-M,size=M
_CHILD = re.compile(r"(?:^|[|,])sku=([^,|]+)")
# A blank under one of these is the variant's own: it is not on sale, say, though another is.
_OWN_WORDS = {"variant", "sale", "special", "compare", "stock", "inventory", "quantity", "sku", "barcode", "gtin", "id"}
_OPTION_WORDS = {"option", "attribute", "variation"}
_USUAL_OPTIONS = {"size", "color", "material", "style", "pattern", "format", "flavor", "flavour", "fit"}


class Variants(NamedTuple):
    """How n rows belong together.

    Attributes:
        header: the column that says so.
        products: [n] a name for each row's product, or an empty text.
        heads: for each row that leaves fields to its product, the row that holds them.
    """

    header: str
    products: list[str]
    heads: dict[int, int]


def find_variants(columns: Columns, id_header: str, titles: Sequence[str]) -> Variants | None:
    """None if the file does not say which rows are variants."""
    headers = {english_key(header): header for header, cells in columns.items() if any(cells)}
    ids = columns[id_header]
    if header := headers.get(_CHILDREN_HEADER):
        parent_of = {child: ids[row] for row, cell in enumerate(columns[header]) for child in _CHILD.findall(cell)}
        return _by_parent(header, [parent_of.get(item, "") for item in ids], columns, id_header)
    for key in _PARENT_HEADERS:
        if (header := headers.get(key)) and header != id_header:
            return _by_parent(header, columns[header], columns, id_header)
    for key in _GROUP_HEADERS:
        if header := headers.get(key):
            variants = _by_group(header, columns[header], titles)
            if header != id_header or variants.heads:
                return variants
    return None


def inherited(header: str, cells: Sequence[str], variants: Variants) -> list[str]:
    """The column, with the blanks of variants filled in from their products."""
    filled = list(cells)
    if not has_word(header, _OWN_WORDS) or english_key(header).endswith(("categoryid", "brandid")):
        for row, head in variants.heads.items():
            filled[row] = filled[row] or cells[head]
    return filled


def with_a_row_for_each_sku(columns: Columns, id_header: str) -> dict[str, list[str]] | None:
    """Etsy has a row for each listing, with its variants' SKUs in one cell. None for any other file."""
    cells = columns[id_header]
    has_variations = any(english_key(header) == "variationvalues" for header in columns)
    if english_key(id_header) != "sku" or not has_variations or not any("," in cell for cell in cells):
        return None
    skus = [(row, sku.strip()) for row, cell in enumerate(cells) for sku in cell.split(",")]
    repeated = {header: [column[row] for row, _ in skus] for header, column in columns.items()}
    return repeated | {id_header: [sku for _, sku in skus], "handle": [cells[row].split(",")[0] for row, _ in skus]}


def with_options_as_columns(columns: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Turn pairs of columns such as `Option1 Name` and `Option1 Value` into columns such as `Size`."""
    halves: dict[tuple[str, str], str] = {}
    for header in columns:
        words = set(english_words(header))
        if words & _OPTION_WORDS and (digits := re.search(r"\d+", header)):
            for half in words & {"name", "value", "values"}:
                halves[digits[0], half.removesuffix("s")] = header
    result = dict(columns)
    taken = set(map(english_key, columns))
    for (number, half), header in halves.items():
        if half == "name" and (number, "value") in halves:
            names, values = result.pop(header), result.pop(halves[number, "value"])
            for row, name in enumerate(names):
                if has_word(name, _USUAL_OPTIONS) and english_key(name) not in taken:
                    result.setdefault(name.title(), [""] * len(names))[row] = values[row]
    return result


def _by_parent(header: str, parents: Sequence[str], columns: Columns, id_header: str) -> Variants:
    """WooCommerce names a parent by its SKU or as `id:12`, whichever column the items' ids come from."""
    ids = columns[id_header]
    row_of: dict[str, int] = {}
    for name in [id_header, *(name for name in columns if english_key(name) in _ROW_NAME_HEADERS)]:
        for row, cell in enumerate(columns[name]):
            row_of.setdefault(cell, row)
            if english_key(name) == "id":
                row_of[f"id:{cell}"] = row
    products = ["" if parent == "0" else parent.removeprefix("id:") for parent in parents]
    heads = {row: row_of[parents[row]] for row, product in enumerate(products) if product and parents[row] in row_of}
    for row, head in heads.items():
        products[row] = products[head] = ids[head] or products[row]
    return Variants(header, products, heads)


def _by_group(header: str, groups: Sequence[str], titles: Sequence[str]) -> Variants:
    """Shopify writes a product's fields on its first row only. A row with a title of its own is complete."""
    first_rows: dict[str, int] = {}
    for row, group in enumerate(groups):
        if group and titles[row]:
            first_rows.setdefault(group, row)
    heads = {row: first_rows[group] for row, group in enumerate(groups) if group in first_rows and not titles[row]}
    return Variants(header, list(groups), heads)
