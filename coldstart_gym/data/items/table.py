"""`ItemTable`: what a file says about each item, with every column sorted by the kind of thing that it holds."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.text import listed
from coldstart_gym.catalogue.attributes import ItemFileChoices

_MOST_HEADERS_LISTED = 40


@dataclass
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
        facts: [n] each of `products`, `series`, `published` and `in_stock` that the file gives, as in `Attributes`.
        row_ids: the id in each row of the source, if `ids` are not in its order.
        choices: how the table was read. None if it is only a list of titles.
        left_out: the headers of the columns that are not known to be public, or were not among those asked for.
        roles: what became of the other columns that are no attributes, by header.
        remarks: what the user should check.
    """

    ids: list[str]
    titles: list[str]
    images: list[str] | None = None
    numbers: dict[str, Floats] = field(default_factory=dict)
    labels: dict[str, list[tuple[str, ...]]] = field(default_factory=dict)
    texts: dict[str, list[str]] = field(default_factory=dict)
    vectors: dict[str, Floats] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    row_ids: list[str] | None = None
    choices: ItemFileChoices | None = None
    left_out: tuple[str, ...] = ()
    roles: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def from_titles(cls, titles: Mapping[str, str]) -> "ItemTable":
        """Items of which only the titles are known."""
        return cls(list(titles), list(titles.values()))

    def title_by_id(self) -> dict[str, str]:
        """The titles of the items that have one."""
        return {item: title for item, title in zip(self.ids, self.titles, strict=True) if title}

    def notes(self) -> list[str]:
        """How each column was read, which were not, and what the user should check."""
        if self.choices is None:
            return []
        headers = defaultdict(list)
        headers["ids"] = [self.choices.id_column]
        headers["titles"] = [self.choices.title_column] if self.choices.title_column else []
        for kind in "labels", "numbers", "texts", "vectors":
            headers[kind] = list(getattr(self, kind))
        for header, role in self.roles.items():
            headers[role].append(header)
        lines = [f"the item file has {len(self.ids):,} items"]
        lines += [f"  {role}: {_quoted(names)}" for role, names in headers.items() if names]
        if self.left_out:
            left_out = listed(self.left_out, _MOST_HEADERS_LISTED)
            lines.append(f"  kept out of the model: {left_out}; --attributes lists the columns to keep")
        return lines + [f"  {remark}" for remark in self.remarks]


def _quoted(headers: list[str | None]) -> str:
    return listed([repr(str(header)[:40]) for header in headers], _MOST_HEADERS_LISTED)
