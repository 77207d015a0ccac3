"""`ReadingOptions`: what a user can say about a ratings file that the file does not say itself."""

import math
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Self

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.tables.columns import ColumnChoice

ItemList = Collection[Any] | str | os.PathLike[str] | None


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """How to read ratings. Each attribute is a keyword of `read_ratings` and `fit`, and a flag of the commands.

    A column is given by its header or by its number from 1, and only if it has none of the usual names.

    Attributes:
        user: The users' column.
        item: The items' column.
        rating: The ratings' column.
        time: The times' column. The latest of repeated ratings counts.
        quantity: A column of quantities, counts or 0/1. An item is chosen if the user's total is above 0.
        event: A column that says what kind of event, or what status, each row is.
        events: The kinds that count, or "all". By default purchases do, or without any, every sign of interest.
        chosen: Read only who chose what, and no ratings.
        scale: The lowest and the highest rating that users could give.
        liked: The lowest rating that counts as liking an item.
        unrated: A number that stands for "not rated", such as 0, -1 or 99.
        exclude_items: The ids of items to leave out, such as postage, or a file of them.
        encoding: The encoding of text files.
        date_format: A `strptime` format for dates that are otherwise ambiguous, or "epoch".
    """

    user: ColumnChoice = None
    item: ColumnChoice = None
    rating: ColumnChoice = None
    time: ColumnChoice = None
    quantity: ColumnChoice = None
    event: ColumnChoice = None
    events: Collection[str] | None = None
    chosen: bool = False
    scale: tuple[float, float] | None = None
    liked: float | None = None
    unrated: float | None = None
    exclude_items: ItemList = None
    encoding: str = "utf-8"
    date_format: str | None = None

    def __post_init__(self) -> None:
        if self.rating is not None and self.quantity is not None:
            raise InputError("give either --rating or --quantity, not both")
        for name, value in ("liked", self.liked), ("unrated", self.unrated):
            if value is not None and not _is_number(value):
                raise InputError(f"{name} must be a number, not {value!r}")
        if self.scale is not None and not _is_range(self.scale):
            raise InputError(f"scale must be the lowest and then the highest rating, such as 1,5, not {self.scale!r}")

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Pick the reading options out of a function's arguments."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls)})

    def asked_events(self) -> list[str] | None:
        """The kinds of event that were asked for, whether as a list or as text with commas."""
        if self.events is None:
            return None
        kinds = self.events.split(",") if isinstance(self.events, str) else self.events
        return [str(kind).strip() for kind in kinds]

    def keywords(self) -> dict[str, Any]:
        """The options as keywords for `read_ratings` or `fit`."""
        return dict(vars(self))


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _is_range(value: Any) -> bool:
    try:
        low, high = value
    except (TypeError, ValueError):
        return False
    return _is_number(low) and _is_number(high) and bool(low < high)
