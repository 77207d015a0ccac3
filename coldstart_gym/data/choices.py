"""Which rows of a purchase or event export are choices.

Each row adds its quantity to its (user, item) pair, or takes it away, or does neither. A pair with a total above
zero is a choice.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.data import events, names
from coldstart_gym.data.columns import Column, header_key, header_words
from coldstart_gym.data.events import Meaning
from coldstart_gym.data.rating_rows import RatingRows
from coldstart_gym.data.reading_options import ReadingOptions
from coldstart_gym.data.tables import Ids, Table, TableReader

MOST_KINDS_LISTED = 15
_ALL = "all"


def choice_columns(reader: TableReader, options: ReadingOptions, taken: Collection[int]) -> list[Column]:
    """The columns that say whether a row is a choice, among those whose position is not `taken`.

    Their roles are `quantity` or `amount`, `event` or `status`, `status 7` for another status in column 7, `mark 8`
    for a column 8 such as `is_returned`, and `order`.
    """
    found = reader.find([Column("quantity", names.QUANTITY, required=False, given=options.quantity)])
    found = found or reader.find([Column("amount", names.AMOUNT, required=False)])
    if asked_kinds(options) != [_ALL]:
        free = [at for at in range(reader.width) if at not in taken and at not in found.values()]
        found |= _state_columns(reader, options, free)
    return [Column(role, given=at + 1) for role, at in found.items() if at not in taken]


def asked_kinds(options: ReadingOptions) -> list[str] | None:
    """The kinds of event that the user asked for, from a list or from text with commas."""
    if options.events is None:
        return None
    kinds = options.events.split(",") if isinstance(options.events, str) else options.events
    return [str(kind).strip() for kind in kinds]


def holds_events(cells: list[str]) -> bool:
    """Tell a column of events or statuses by its cells, whatever its header."""
    return bool(cells) and all(map(events.is_usual_kind, set(cells)))


def _state_columns(reader: TableReader, options: ReadingOptions, free: list[int]) -> dict[str, int]:
    found = reader.find([Column("event", names.EVENT, required=False, given=options.event)])
    found = {role: at for role, at in found.items() if at in free or options.event is not None}
    found = found or reader.find([Column("status", names.STATUS, required=False)])
    for at in free:
        header = reader.header[at] if reader.header else ""
        if at in found.values():
            continue
        if events.meaning_of_mark(header):
            found[f"mark {at + 1}"] = at
        elif "status" in header_words(header) and any(map(events.meaning_of, set(reader.sample[at]))):
            found[f"status {at + 1}"] = at
        elif holds_events(reader.sample[at]) and found.keys().isdisjoint({"event", "status"}):
            found["event"] = at
    if options.events is not None and found.keys().isdisjoint({"event", "status"}):
        raise InputError(f"{reader.name} has no column of events for --events to pick from; name it with --event")
    if found.keys() - {"event"}:
        # Shopify calls an order's number its Name.
        is_shopify = "lineitemname" in map(header_key, reader.header or ())
        found |= reader.find([Column("order", ("name",) if is_shopify else names.ORDER, required=False)])
    return found


@dataclass
class _Effects:
    """What each row does to its pair. Every array is [rows]."""

    adds: Flags
    subtracts: Flags
    rejects: Flags  # the pair's interest, though not its purchases
    is_purchase: Flags


def find_choices(table: Table, rows: RatingRows, options: ReadingOptions, notes: list[str]) -> Flags:
    """[rows] whether each row stands as a choice. What is left out is said in `notes`."""
    effects = _effects_of_states(table, options, notes)
    quantities = _quantities(table)
    if zeros := np.count_nonzero(effects.adds & (quantities == 0)):
        notes.append(f"left out {zeros:,} row(s) with 0 in {table.found['quantity']}")
    effects.subtracts |= effects.adds & (quantities < 0)
    effects.adds &= quantities > 0
    if not effects.adds.any():
        raise InputError(f"no row of {table.name} is a choice: {'; '.join(notes[1:])}")
    if not (effects.subtracts.any() or effects.rejects.any()):
        return effects.adds

    pairs = np.unique(np.where(rows.has_ids(), rows.pairs(), -1), return_inverse=True)[1]
    if effects.rejects.any():
        is_rejected = np.isin(pairs, pairs[effects.rejects]) & effects.adds & ~effects.is_purchase & rows.has_ids()
        effects.adds &= ~is_rejected
        if is_rejected.any():
            notes.append(f"left out {is_rejected.sum():,} row(s) of interest in an item that the user also turned down")
    if effects.subtracts.any():
        _net_returns(effects, pairs, np.abs(quantities), rows.has_ids(), notes)
    return effects.adds


def rows_of_asked_kinds(table: Table, options: ReadingOptions, notes: list[str]) -> Flags:
    """[rows] whether each row is of a kind that the user asked for."""
    return _effects_of_states(table, options, notes).adds


def _net_returns(effects: _Effects, pairs: Ints, sizes: Floats, has_ids: Flags, notes: list[str]) -> None:
    bought = np.bincount(pairs, np.where(effects.adds & has_ids, sizes, 0))
    returned = np.bincount(pairs, np.where(effects.subtracts & has_ids, sizes, 0))
    is_undone = (bought > 0) & ((returned > bought) | np.isclose(returned, bought))
    effects.adds &= ~is_undone[pairs]
    notes.append(
        f"{np.count_nonzero(effects.subtracts & has_ids):,} row(s) are returns or refunds: netted against "
        f"purchases, which undoes {is_undone.sum():,} choice(s)"
    )


def _quantities(table: Table) -> Floats:
    """[rows] how many were chosen, or if negative sent back. A row that does not say counts as one."""

    def quantity(cell: str) -> float:
        number = events.number_in(cell)
        return 1.0 if number is None else number

    if "quantity" in table.ids:
        column = table.ids["quantity"]
        quantities = column.map(quantity, 1.0)
        # Among ticks, a blank means no.
        is_ticks = all(events.verdict_of(str(cell)) is not None or cell == "x" for cell in column.values)
        if is_ticks and len(column.values):
            quantities[column.codes < 0] = 0
        return quantities
    if "amount" in table.ids:
        return np.where(table.ids["amount"].map(quantity, 1.0) < 0, -1.0, 1.0)
    return np.ones(table.rows)


def _effects_of_states(table: Table, options: ReadingOptions, notes: list[str]) -> _Effects:
    nothing = np.zeros(table.rows, bool)
    effects = _Effects(adds=~nothing, subtracts=nothing.copy(), rejects=nothing.copy(), is_purchase=nothing)
    for role in table.ids:
        if role in ("event", "status"):
            _apply_kinds(effects, table, role, asked_kinds(options), notes)
        elif role.startswith(("status ", "mark ")):
            is_undone = _undone_rows(table, role)
            if count := np.count_nonzero(is_undone & effects.adds):
                notes.append(f"left out {count:,} row(s) that {table.found[role]} marks as returned or cancelled")
            # A row that marks itself as a return, with a negative quantity, must still be netted.
            effects.adds &= ~is_undone | (_quantities(table) < 0)
    return effects


def _undone_rows(table: Table, role: str) -> Flags:
    def is_undone(cell: str) -> bool:
        if role.startswith("mark "):
            return events.is_marked(cell)
        return events.meaning_of(cell) not in (None, Meaning.PURCHASE, Meaning.INTEREST)

    column = table.ids[role] if role.startswith("mark ") and not _is_per_order(table) else _filled(table, role)
    return column.map(is_undone, False, bool)


def _is_per_order(table: Table) -> bool:
    """Shopify writes what concerns a whole order on its first line only."""
    return "order" in table.found and table.found["order"].lower() == "'name'"


def _filled(table: Table, role: str) -> Ids:
    """The column, with each blank replaced by what another line of the same order says."""
    column = table.ids[role]
    if "order" not in table.ids or role == "event":
        return column
    orders = table.ids["order"]
    of_order = np.full(len(orders.values) + 1, -1, np.int32)
    is_given = (column.codes >= 0) & (orders.codes >= 0)
    of_order[orders.codes[is_given]] = column.codes[is_given]
    return Ids(np.where(column.codes >= 0, column.codes, of_order[orders.codes]), column.values)


def _apply_kinds(effects: _Effects, table: Table, role: str, asked: list[str] | None, notes: list[str]) -> None:
    """Keep the rows of the kinds that count, and mark those that take a choice back."""
    column = _filled(table, role)
    kinds = [str(kind) for kind in column.values]
    counts = dict(zip(kinds, np.bincount(column.codes[column.codes >= 0], minlength=len(kinds)), strict=True))
    where = f"{table.name}: {table.found[role]}"
    counted = _default_kinds(counts, role, where) if asked is None else _matching_kinds(counts, asked, where)

    def rows_that_mean(*meanings: Meaning) -> Flags:
        return column.map(lambda kind: kind not in counted and events.meaning_of(kind) in meanings, False, bool)

    # A status is often filled in only when something went wrong.
    blank_counts = asked is None and (role == "status" or not counted)
    effects.adds &= column.map(counted.__contains__, blank_counts, bool)
    effects.is_purchase = column.map(lambda kind: events.meaning_of(kind) is Meaning.PURCHASE, blank_counts, bool)
    effects.rejects |= rows_that_mean(Meaning.REJECTION)
    # A cancelled order is one row with that status, whereas the event of cancelling follows a purchase.
    undoing = [Meaning.RETURN] if role == "status" else [Meaning.RETURN, Meaning.CANCELLATION]
    effects.subtracts |= rows_that_mean(*undoing)
    if kinds:
        kept = _listed({kind: count for kind, count in counts.items() if kind in counted}) or "the blank rows"
        others = _listed({kind: count for kind, count in counts.items() if kind not in counted}) or "nothing"
        notes.append(f"{table.found[role]}: counted {kept}; left out {others}; --events picks the kinds")


def _default_kinds(counts: dict[str, int], role: str, where: str) -> set[str]:
    """Purchases, or in a log without any, every sign of interest."""
    meanings = {kind: events.meaning_of(kind) for kind in counts}
    purchases = {kind for kind in counts if meanings[kind] is Meaning.PURCHASE}
    interest = {kind for kind in counts if meanings[kind] is Meaning.INTEREST}
    unknown = {kind for kind in counts if meanings[kind] is None}
    if role == "event" and purchases:
        return purchases
    if unknown and len(counts) > 1:
        raise InputError(
            f"{where} holds {_listed(counts)}, and {min(unknown)!r} may or may not be a choice; "
            "list the kinds that are with --events, or give --events all"
        )
    return purchases | interest | unknown


def _matching_kinds(counts: dict[str, int], asked: list[str], where: str) -> set[str]:
    present = {kind.casefold() for kind in counts}
    for kind in asked:
        if kind.casefold() not in present:
            raise InputError(f"{where} has no {kind!r}; give --events some of {_listed(counts)}")
    wanted = {kind.casefold() for kind in asked}
    return {kind for kind in counts if kind.casefold() in wanted}


def _listed(counts: dict[str, int]) -> str:
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)
    listed = ", ".join(f"{kind[:40]!r} ({counts[kind]:,})" for kind in commonest[:MOST_KINDS_LISTED])
    return listed if len(counts) <= MOST_KINDS_LISTED else f"{listed} and {len(counts) - MOST_KINDS_LISTED:,} more"
