"""Find each item's picture among the columns of an item file."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from coldstart_gym.data.items.headers import has_word
from coldstart_gym.data.items.labels import parse_structure

_IMAGE_WORDS = {"image", "images", "img", "imurl", "poster", "cover", "thumbnail", "picture", "photo", "photos"}
_ENDING = r"\.(?:jpe?g|png|webp|gif|avif)"
_PICTURE = re.compile(rf"{_ENDING}(\?|$)", re.IGNORECASE)
_ADDRESS = re.compile(rf"^(https?:)?/|({_ENDING}|\.svg)(\?|$)", re.IGNORECASE)
# A comma may also be part of an address, as in /w_200,h_200/mug.jpg.
_BETWEEN_ADDRESSES = re.compile(r"\s*[,;|]\s*(?=https?://|/)|[,;]\s+|\||(?<=\.jpg)[,;]|(?<=\.png)[,;]")
_SIZE_KEYS = ("large", "src", "url", "hi_res", "medium", "thumb")
_CELLS_TRIED = 100


def holds_pictures(header: str, cells: Sequence[str]) -> bool:
    """Not every cell need be an address: one "coming soon" must not cost the other items their pictures."""
    tried = list(islice(filter(None, cells), _CELLS_TRIED))
    if has_word(header, _IMAGE_WORDS):
        return any(_ADDRESS.search(first_address(cell)) for cell in tried)
    return sum(_PICTURE.search(cell) is not None for cell in tried) > len(tried) / 2


def best_pictures(columns: Mapping[str, Sequence[str]]) -> list[str]:
    """[n] a variant's own picture, or else the first address in the first of the `columns` that has one."""
    headers = sorted(columns, key=lambda header: not has_word(header, {"variant"}))
    rows = zip(*(columns[header] for header in headers), strict=True)
    return [next(filter(None, map(first_address, cells)), "") for cells in rows]


def first_address(cell: str) -> str:
    """Of a cell that may list several."""
    if cell.startswith("http") and not ("," in cell or ";" in cell or "|" in cell):
        return cell
    structure = parse_structure(cell)
    return _BETWEEN_ADDRESSES.split(cell, maxsplit=1)[0] if structure is None else _address_in(structure)


def _address_in(value: Any) -> str:
    if isinstance(value, dict):
        value = [value.get(key) for key in _SIZE_KEYS]
    if isinstance(value, list):
        return next(filter(None, map(_address_in, value)), "")
    return value if isinstance(value, str) else ""
