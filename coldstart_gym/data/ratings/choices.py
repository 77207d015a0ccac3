"""Which rows of a purchase or event export are choices.

Each row adds its quantity to its (user, item) pair, or takes it away, or does neither. A pair with a total above
zero is a choice. `choice_columns` describes the roles of the columns.
"""

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import listed
from coldstart_gym.data.ratings.choice_columns import is_shopify
from coldstart_gym.data.ratings.options import ReadingOptions
from coldstart_gym.data.ratings.play_times import find_skips
from coldstart_gym.data.ratings.rows import RatingRows
from coldstart_gym.data.tables import events
from coldstart_gym.data.tables.cells import BLANK_WORDS
from coldstart_gym.data.tables.events import Meaning
from coldstart_gym.data.tables.reader import Ids, Table

_MOST_KINDS_LISTED = 15
_MOST_UNDONE = 0.75  # of the rows; more than even a clothes shop gets back
_WITHOUT_CHOICE = (*events.UNDOING, Meaning.NO_CHOICE)


class ChoiceFinder:
    """Works out what each row of a table does to its pair.

    Attributes:
        notes: What was left out, and why.
        adds: [rows] whether the row still stands as a choice.
    """

    def __init__(self, table: Table, rows: RatingRows, options: ReadingOptions) -> None:
        self.notes: list[str] = []
        self.adds = np.ones(table.rows, bool)
        self._table = table
        self._rows = rows
        self._has_ids = rows.has_ids()
        self._asked = options.asked_events()
        self._is_interest = np.zeros(table.rows, bool)
        self._undoes = {meaning: np.zeros(table.rows, bool) for meaning in events.UNDOING}

    def rows_of_counted_kinds(self) -> Flags:
        """[rows] whether the row's event and statuses let it count."""
        for role in self._table.ids:
            if role in ("event", "status"):
                self._apply_kinds(role)
            elif role.startswith("status "):
                self._apply_other_status(role)
            elif role.startswith("mark "):
                self._apply_mark(role)
        return self.adds

    def choices(self) -> Flags:
        """[rows] whether the row stands as a choice, once zeros, rejections and returns are taken into account."""
        self.rows_of_counted_kinds()
        if "flag" in self._table.ids:
            self._leave_out(~self._table.ids["flag"].map(_says_yes, False, bool), f"where {self._label('flag')} is no")
        if "playtime" in self._table.ids:
            self._leave_out_short_plays()
        quantities = self._quantities()
        self._leave_out(quantities == 0, "with a quantity of 0")
        self._undoes[Meaning.RETURN] |= self.adds & (quantities < 0)
        self.adds &= quantities > 0
        if any(rows.any() for rows in self._undoes.values()):
            pairs = np.unique(np.where(self._has_ids, self._rows.pairs(), -1), return_inverse=True)[1]
            is_rejected = np.isin(pairs, pairs[self._undoes[Meaning.REJECTION] & self._has_ids])
            self._leave_out(is_rejected & self._is_interest, "of interest in an item that the user also turned down")
            self._net_returns(pairs, np.abs(quantities))
        if not self.adds.any():
            raise InputError(f"no row of {self._table.name} is a choice: {'; '.join(self.notes)}")
        return self.adds

    def _label(self, role: str) -> str:
        return self._table.found[role]

    def _leave_out(self, mask: Flags, why: str) -> None:
        if count := np.count_nonzero(mask & self.adds):
            self.notes.append(f"left out {count:,} row(s) {why}")
        self.adds &= ~mask

    def _leave_out_short_plays(self) -> None:
        header = self._label("playtime")
        lengths, shortest, in_words = find_skips(header, self._table.ids["playtime"])
        # In a log of events, a like or a purchase has no length.
        is_play = self._is_interest & (lengths > 0) if "event" in self._table.ids else self.adds
        self._leave_out(is_play & (lengths < shortest), f"where {header} is {in_words}")

    def _quantities(self) -> Floats:
        """[rows] how many were chosen, or if negative sent back. A row that does not say counts as one."""
        quantities = np.ones(self._table.rows)
        if "quantity" in self._table.ids:
            quantities = self._numbers("quantity", blank=1)
        if "amount" in self._table.ids:
            is_refund = self._table.ids["amount"].map(lambda cell: (events.number_in(cell) or 0) < 0, False, bool)
            # Beside quantities, amounts that are mostly negative are a ledger's debits.
            if "quantity" not in self._table.ids or is_refund.mean() <= _MOST_UNDONE:
                quantities[is_refund] = -np.abs(quantities[is_refund])
        for role in self._table.ids:
            if role.startswith("returned "):
                quantities -= np.abs(self._numbers(role, blank=0))
        quantities[self._is_interest & (quantities == 0)] = 1  # a view has no quantity
        return quantities

    def _numbers(self, role: str, blank: float) -> Floats:
        def number(cell: str) -> float:
            found = blank if cell.lower() in BLANK_WORDS else events.number_in(cell)
            if found is None:
                raise InputError(
                    f"{self._table.name}: {cell[:40]!r} in {self._label(role)} is not a number; "
                    "correct it or leave it blank"
                )
            return found

        return self._table.ids[role].map(number, blank)

    def _net_returns(self, pairs: Ints, sizes: Floats) -> None:
        """Undo the choices of which as many were sent back, or cancelled, as bought."""
        cancels = self._undoes[Meaning.CANCELLATION]
        if "order" in self._table.ids and "event" not in self._table.ids:
            # Cancelling one order says nothing against another, in which the user bought the item after all.
            orders = self._table.ids["order"].codes
            cancels = cancels & np.isin(orders, orders[self.adds])
        subtracts = (self._undoes[Meaning.RETURN] | cancels) & self._has_ids
        if not subtracts.any():
            return
        bought = np.bincount(pairs, np.where(self.adds & self._has_ids, sizes, 0))
        returned = np.bincount(pairs, np.where(subtracts, sizes, 0))
        is_undone = (bought > 0) & ((returned > bought) | np.isclose(returned, bought))
        self.adds &= ~is_undone[pairs]
        self.notes.append(
            f"{subtracts.sum():,} row(s) are returns or cancellations: netted against purchases, "
            f"which undoes {is_undone.sum():,} choice(s)"
        )

    def _apply_kinds(self, role: str) -> None:
        """Keep the rows of the kinds that count, and mark those that take a choice back."""
        column = self._filled(role)
        tally = np.bincount(column.codes[self._has_ids & (column.codes >= 0)], minlength=len(column.values))
        counts = {str(kind): int(count) for kind, count in zip(column.values, tally, strict=True) if count}
        where = f"{self._table.name}: {self._label(role)}"
        if self._asked is None:
            counted = _default_kinds(counts, role, where)
        else:
            counted = _matching_kinds(counts, self._asked, where)
        # A status is often filled in only when something went wrong.
        blank_counts = self._asked is None and (role == "status" or not counted)
        self.adds &= column.map(counted.__contains__, blank_counts, bool)
        self._is_interest = column.map(lambda kind: events.meaning_of(kind) is Meaning.INTEREST, False, bool)
        self._mark_undoing(column.map(lambda kind: None if kind in counted else events.meaning_of(kind), None, object))
        if counts:
            kept = _listed({kind: counts[kind] for kind in counts if kind in counted}) or "the blank rows"
            others = _listed({kind: counts[kind] for kind in counts if kind not in counted}) or "nothing"
            self.notes.append(f"{self._label(role)}: counted {kept}; left out {others}; --events picks the kinds")

    def _apply_other_status(self, role: str) -> None:
        column = self._filled(role)
        self._mark_undoing(column.map(events.meaning_of, None, object))
        is_void = column.map(lambda kind: events.meaning_of(kind) in _WITHOUT_CHOICE, False, bool)
        self._leave_out(is_void, f"that {self._label(role)} gives as returned, cancelled or failed")

    def _apply_mark(self, role: str) -> None:
        is_marked = self._filled(role).map(events.is_marked, False, bool)
        meaning = events.meaning_of_mark(self._label(role))
        assert meaning is not None
        if meaning in events.UNDOING and is_marked.mean() > _MOST_UNDONE:
            raise InputError(
                f"{self._table.name}: {self._label(role)} marks {is_marked.mean():.0%} of the rows as undone; if they "
                "are choices all the same, as loans are, give --events all, and otherwise keep only the rows that are"
            )
        if meaning in events.UNDOING:
            self._undoes[meaning] |= is_marked
        self._leave_out(is_marked, f"marked in {self._label(role)}")

    def _mark_undoing(self, meanings: NDArray[np.object_]) -> None:
        for meaning, rows in self._undoes.items():
            rows |= np.equal(meanings, np.array(meaning))

    def _filled(self, role: str) -> Ids:
        """The column, with each blank in a Shopify export replaced by what the first line of its order says."""
        column = self._table.ids[role]
        if "order" not in self._table.ids or not is_shopify(self._table.header):
            return column
        orders = self._table.ids["order"]
        of_order = np.full(len(orders.values) + 1, -1, np.int32)
        is_given = (column.codes >= 0) & (orders.codes >= 0)
        of_order[orders.codes[is_given]] = column.codes[is_given]
        return Ids(np.where(column.codes >= 0, column.codes, of_order[orders.codes]), column.values)


def _says_yes(cell: str) -> bool:
    return events.is_marked(cell) and (events.number_in(cell) or 0) >= 0


def _default_kinds(counts: dict[str, int], role: str, where: str) -> set[str]:
    """Purchases, or in a log without any, every sign of interest."""
    meanings = {kind: events.meaning_of(kind) for kind in counts}
    unknown = [kind for kind in counts if meanings[kind] is None]
    if unknown and len(counts) > 1:
        raise InputError(
            f"{where} holds {_listed(counts)}, and {unknown[0][:40]!r} may or may not be a choice; "
            "list the kinds that are with --events, or give --events all"
        )
    if role == "event" and Meaning.PURCHASE in meanings.values():
        return {kind for kind in counts if meanings[kind] in (Meaning.PURCHASE, Meaning.STANDS)}
    return {kind for kind in counts if meanings[kind] not in _WITHOUT_CHOICE}


def _matching_kinds(counts: dict[str, int], asked: list[str], where: str) -> set[str]:
    present = {kind.casefold() for kind in counts}
    for kind in asked:
        if kind.casefold() not in present:
            raise InputError(f"{where} has no {kind!r}; give --events some of {_listed(counts)}")
    wanted = {kind.casefold() for kind in asked}
    return {kind for kind in counts if kind.casefold() in wanted}


def _listed(counts: dict[str, int]) -> str:
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)
    return listed([f"{kind[:40]!r} ({counts[kind]:,})" for kind in commonest], _MOST_KINDS_LISTED)
