"""Refusals of a long table whose columns may not be what they seem. Each names the flag that settles it."""

import re

import numpy as np

from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.ratings.histogram import LARGEST_USUAL_RATING, looks_like_ratings
from coldstart_gym.data.ratings.options import ReadingOptions
from coldstart_gym.data.tables import events, names
from coldstart_gym.data.tables.columns import Column, header_key, header_words
from coldstart_gym.data.tables.reader import Table, TableReader

_WIDEST_WITHOUT_HEADER = 12
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d\d")  # how a spreadsheet saves a barcode


def refuse_doubtful_ids(table: Table, options: ReadingOptions) -> None:
    """Refuse columns that were found unasked and are probably no ids. Naming a column keeps it."""
    if options.item is None and table.header is None and table.width > _WIDEST_WITHOUT_HEADER:
        raise InputError(
            f"{table.name} has {table.width:,} columns and no header; if there is a column for each item, add a header "
            "of `user` and the items' ids, or else give the columns' numbers with --user, --item and --rating"
        )
    is_of_reviews = any(header_key(name) in names.REVIEW_TEXT for name in table.header or ())
    if options.item is None and header_key(table.found["item"]) == "title" and is_of_reviews:
        raise InputError(f"{table.name}: {table.found['item']} may be the review's; name the items' column with --item")
    for role, given in ("user", options.user), ("item", options.item):
        if given is not None:
            continue
        for text in map(str, table.ids[role].values):
            if _ROUNDED_ID.fullmatch(text):
                raise InputError(
                    f"{table.name}: a spreadsheet has rounded ids in {table.found[role]}, such as {text!r}, so "
                    f"different ones look alike; export that column as text, or keep it by naming it with --{role}"
                )
            if "\n" in text:
                raise InputError(
                    f"{table.name}: the id {text[:40]!r} runs over several rows; close its quote, "
                    f"or keep it by naming the column with --{role}"
                )


def refuse_unnamed_rating(reader: TableReader, table: Table) -> None:
    """Do not take a table for a purchase export if one of its other columns may be the rating."""
    others = _other_columns(table)
    suspects = [name for name in others.values() if any(word in header_key(name) for word in names.RATING_WORDS)]
    if not suspects:
        # Among several columns, one of two values is more likely a flag.
        is_alone = len(others) == 1 and len(table.positions) == 2
        fewest_levels = 2 if is_alone else 3
        suspects = [name for at, name in others.items() if _holds_ratings(reader, at, fewest_levels)]
    if suspects:
        raise InputError(
            f"{table.name}: is {suspects[0]!r} the rating? If so give --rating {suspects[0]!r}, "
            "and if the rows only say who chose what, give --chosen"
        )


def refuse_unexplained_flag(reader: TableReader, table: Table, options: ReadingOptions) -> None:
    """Do not count every row as a choice if a column of 0 and 1, or of unnamed quantities, may say which rows are."""
    if options.events or options.quantity or not {"flag", "event", "status", "playtime"}.isdisjoint(table.ids):
        return
    others = _other_columns(table)
    is_alone = len(others) == 1 and "quantity" not in table.ids
    users = len(table.ids["user"].values)
    items = len(table.ids["item"].values)
    lists_every_pair = table.rows == users * items and items > 1
    for at, name in others.items():
        numbers = [events.number_in(cell) for cell in reader.sample[at] if re.fullmatch(r"-?[\d.,]+|[a-zA-Z]+", cell)]
        if None in numbers or len(numbers) < len(reader.sample[at]):
            continue
        values = np.array(numbers, float)
        is_named = header_key(name) in ("label", "target", "y")
        may_say_no = (is_alone or lists_every_pair or is_named) and (values <= 0).any() and (values > 0).any()
        may_hold_returns = "quantity" not in table.ids and (values % 1 == 0).all() and _has_few_negatives(values)
        if may_say_no or may_hold_returns:
            raise InputError(
                f"{table.name}: does {name!r} say which rows are choices? If so give --quantity {name!r}, "
                "and if every row is one, give --events all"
            )


def _has_few_negatives(values: Floats) -> bool:
    return bool((values < 0).any() and np.median(values) > 0)


def _other_columns(table: Table) -> dict[int, str]:
    """The headers, by position, of the columns that were not read and whose names do not say what they are."""
    others = {}
    for at, name in enumerate(table.header or ()):
        key = header_key(name)
        is_known = key in ("", *names.TIME) or key.endswith("id") or any(word in key for word in names.OTHER_WORDS)
        if at not in table.positions.values() and not is_known and not _is_circumstance(name):
            others[at] = name
    return others


def _is_circumstance(header: str) -> bool:
    """Tell `is_gift` and `store` from `store_rating` and `bought_online`."""
    words = header_words(header)
    may_matter = any(word in (*names.RATING_WORDS, *names.FLAG) or events.meaning_of(word) for word in words)
    return not may_matter and any(word in names.CIRCUMSTANCE_WORDS for word in words)


def _holds_ratings(reader: TableReader, at: int, fewest_levels: int) -> bool:
    cells = set(reader.sample[at])
    if cells and all(events.verdict_of(cell) is not None for cell in cells):
        return len(cells) >= fewest_levels
    numbers = [events.number_in(cell) for cell in cells]
    if not numbers or any(number is None or abs(number) > LARGEST_USUAL_RATING for number in numbers):
        return False
    try:
        values = reader.read([Column("other", kind="number", given=at + 1)]).numbers["other"]
    except InputError:  # not numbers, so not ratings
        return False
    return looks_like_ratings(values) and len(np.unique(values[~np.isnan(values)])) >= fewest_levels
