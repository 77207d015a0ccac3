"""Find the columns of a purchase or event export that say whether a row is a choice."""

import re
from collections.abc import Collection

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.ratings.options import ReadingOptions
from coldstart_gym.data.ratings.play_times import holds_play_times
from coldstart_gym.data.tables import events, names
from coldstart_gym.data.tables.columns import Column, header_key, header_words
from coldstart_gym.data.tables.events import Meaning
from coldstart_gym.data.tables.reader import TableReader

# Under these headers, words such as `new`, `return` and `search` are no events.
_NO_EVENT_WORDS = {
    *("customer", "user", "visitor", "condition", "source", "channel", "medium", "page", "referrer", "placement"),
    *("category", "genre", "title", "name", "description", "tag", "tags", "trip", "ticket"),
}
# A header such as `order_type` has one word of each of these two sets.
_KIND_WORDS = {"type", "kind"}
_DOCUMENT_WORDS = {"order", "invoice", "document", "doc", "voucher", "line", "record", "entry", "transaction", "sale"}
_QUANTITY_WORDS = {"quantity", "qty", "units"}
_AMOUNT_WORDS = {"amount", "total", "revenue", "price"}
_NO_SIZE_WORDS = {
    *("stock", "available", "inventory", "hand", "left", "min", "max", "shipped", "fulfillable", "return", "returned"),
    *("refund", "refunded", "cancelled", "canceled", "discount", "tax", "shipping", "change", "difference"),
    *("per", "pack", "case", "invoiced", "backordered"),
}


def choice_columns(reader: TableReader, options: ReadingOptions, taken: Collection[int]) -> list[Column]:
    """The columns that say whether a row is a choice, among those whose position is not `taken`.

    Their roles are `flag`; `quantity`; `amount`; `returned 6` for a quantity sent back in column 6; `event` or
    `status`; `status 7` for another status in column 7; `mark 8` for a column 8 such as `is_returned`; `playtime`;
    and `order`.
    """
    found = _size_columns(reader, options)
    for at, header in enumerate(reader.header or ()):
        if _is_returned_quantity(header) and at not in found.values():
            found[f"returned {at + 1}"] = at
    if options.asked_events() != ["all"]:
        found |= _play_time_column(reader, [*taken, *found.values()] if options.quantity else taken)
        free = [at for at in range(reader.width) if at not in taken and at not in found.values()]
        found |= _state_columns(reader, options, free)
    role_at = {at: role for role, at in found.items() if at not in taken}
    return [Column(role, given=at + 1) for at, role in role_at.items()]


def is_shopify(header: Collection[str] | None) -> bool:
    """Shopify calls an order's number its Name, and writes what concerns the whole order on its first line only."""
    return "lineitemname" in map(header_key, header or ())


def _size_columns(reader: TableReader, options: ReadingOptions) -> dict[str, int]:
    if options.quantity is not None:
        at = reader.find([Column("quantity", given=options.quantity)])["quantity"]
        is_flag = set(map(events.number_in, set(reader.sample[at]))) <= {0, 1} and not _is_named_quantity(reader, at)
        return {"flag" if is_flag else "quantity": at}
    flag = reader.find([Column("flag", names.FLAG, required=False)])
    quantity = reader.find(
        [Column("quantity", [*names.QUANTITY, *_headers_with(reader, _QUANTITY_WORDS)], required=False)]
    )
    amount = reader.find([Column("amount", [*names.AMOUNT, *_headers_with(reader, _AMOUNT_WORDS)], required=False)])
    # Beside `purchased`, a count of views says nothing more, but a quantity can still hold returns.
    if flag and not _headers_with(reader, _QUANTITY_WORDS):
        return flag
    return flag | quantity | amount


def _play_time_column(reader: TableReader, taken: Collection[int]) -> dict[str, int]:
    for at, header in enumerate(reader.header or ()):
        if at not in taken and holds_play_times(header, reader.sample[at]):
            return {"playtime": at}
    return {}


def _is_returned_quantity(header: str) -> bool:
    """Tell a header such as `returned_qty` or `Quantity cancelled`."""
    rest, count = re.subn("|".join(_QUANTITY_WORDS), "", header_key(header))
    return count == 1 and events.meaning_of(rest) in (Meaning.RETURN, Meaning.CANCELLATION)


def _headers_with(reader: TableReader, words: set[str]) -> list[str]:
    """Headers such as `Qty Sold`, but not `Qty in Stock`."""
    split = {name: header_words(name) for name in reader.header or ()}
    return [name for name, own in split.items() if words.intersection(own) and _NO_SIZE_WORDS.isdisjoint(own)]


def _is_named_quantity(reader: TableReader, at: int) -> bool:
    return reader.header is not None and header_key(reader.header[at]) in names.QUANTITY


def _state_columns(reader: TableReader, options: ReadingOptions, free: list[int]) -> dict[str, int]:
    found = reader.find([Column("event", names.EVENT, required=False, given=options.event)])
    found = {role: at for role, at in found.items() if at in free}
    found = found or reader.find([Column("status", names.STATUS, required=False)])
    for at in free:
        header = reader.header[at] if reader.header else ""
        kinds = set(reader.sample[at])
        if at in found.values():
            continue
        if events.meaning_of_mark(header):
            found[f"mark {at + 1}"] = at
        elif "status" in header_words(header) and any(map(events.meaning_of, kinds)):
            found[f"status {at + 1}"] = at
        elif _lacks_kinds(found) and _NO_EVENT_WORDS.isdisjoint(header_words(header)) and events.holds_events(kinds):
            is_status = Meaning.STANDS in map(events.meaning_of, kinds)
            found["status" if is_status else "event"] = at
        elif _holds_kinds_of_order(header, kinds):
            found[f"status {at + 1}"] = at
    if options.events is not None and _lacks_kinds(found):
        raise InputError(f"{reader.name} has no column of events for --events to pick from; name it with --event")
    if found:
        found |= reader.find([Column("order", ("name",) if is_shopify(reader.header) else names.ORDER, required=False)])
    return found


def _holds_kinds_of_order(header: str, kinds: Collection[str]) -> bool:
    """Tell a column such as `order_type`. It may mark credit notes and returns, though its first rows have none."""
    if events.holds_ways_to_pay(kinds) or any(events.number_in(kind) is not None for kind in kinds):
        return False
    words = set(header_words(header))
    if words <= _KIND_WORDS:  # a bare `type` may be the item's, unless it says "Sale"
        return Meaning.PURCHASE in map(events.meaning_of, kinds)
    return bool(words & _KIND_WORDS and words & _DOCUMENT_WORDS) and words <= _KIND_WORDS | _DOCUMENT_WORDS


def _lacks_kinds(found: dict[str, int]) -> bool:
    return "event" not in found and "status" not in found
