"""What the words in a table mean: kinds of event, states of an order, and yes or no."""

import re
from collections.abc import Collection
from enum import Enum, auto

from coldstart_gym.data.tables.cells import BLANK_WORDS
from coldstart_gym.data.tables.columns import header_key, header_words


class Meaning(Enum):
    """What a row says about its user and item."""

    PURCHASE = auto()
    STANDS = auto()  # the status of an order that is under way or done
    INTEREST = auto()  # a view, a click, a like or a cart
    RETURN = auto()  # takes back a purchase
    CANCELLATION = auto()  # of an order that was never delivered
    REJECTION = auto()  # takes back interest
    NO_CHOICE = auto()  # the item was only shown, or the order was never paid


_WORDS = {
    Meaning.PURCHASE: """purchase purchased purchases ecommercepurchase inapppurchase buy bought order ordered
        ordercompleted orderplaced placedorder orderedproduct sale sold transaction conversion rent rented booked""",
    Meaning.STANDS: """paid partiallypaid partiallyrefunded authorized authorised complete completed success successful
        succeeded confirmed approved invoiced created placed new open closed pending processing processed onhold
        inprogress unshipped shipping shipped partiallyshipped dispatched intransit delivered fulfilled unfulfilled
        partial kept ok""",
    Meaning.INTEREST: """view viewed pv pageview viewitem viewproduct productview productviewed viewedproduct detail
        detailview click clicked clicks selectitem productclicked cart carts addtocart addedtocart addcart productadded
        addtobasket viewcart checkout begincheckout checkoutstarted addpaymentinfo addshippinginfo wishlist
        addtowishlist fav favorite favourite bookmark save saved like liked love thumbsup upvote share shared follow
        comment rate rated rating review reviewed
        play played listen listened stream watch watched watching read reading download install""",
    Meaning.RETURN: """return returns returned sentback refund refunds refunded orderrefunded chargeback creditnote
        creditnotes creditmemo creditinvoice salescredit credited reversal reversed rma restocked
        gutschrift retoure retour avoir remboursement devolución devolucion reembolso""",
    Meaning.CANCELLATION: """cancel canceled cancelled cancellation cancelation ordercancelled ordercanceled void
        voided storno storniert""",
    Meaning.REJECTION: """removefromcart removedfromcart removecart cartremove remove removed productremoved
        removefrombasket removefromwishlist dislike disliked unlike unfav unfavorite unfavourite unfollow thumbsdown
        downvote hide notinterested dropped""",
    Meaning.NO_CHOICE: """impression impressions shown viewitemlist viewpromotion skip skipped search failed
        paymentfailed declined rejected expired unpaid unavailable abandoned draft fraud""",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
UNDOING = (Meaning.RETURN, Meaning.CANCELLATION, Meaning.REJECTION)
# Alone in a cell, this is a credit note. Among other words, or beside one of the others, it is a way to pay.
_CREDIT = "credit"
_WAYS_TO_PAY = {"cash", "card", "debit", "cheque", "check", "paypal", "prepaid", "cod"}
_MOST_KINDS = 12  # a column of more distinct values holds something else, such as titles
_HEDGES = {"not", "no", "non", "partial", "partially", "partly"}
# What may stand beside `returned` in the header of a column that marks returned rows.
_MARK_WORDS = {
    *("is", "was", "has", "order", "item", "at", "on", "date", "flag", "reason", "amount", "total", "id", "number"),
}
# A status may go on after one of these, as in "Returned to seller". A title seldom starts so.
_UNDONE_WORDS = ("returned", "refunded", "cancelled", "canceled")

_YES = {"true", "t", "yes", "y", "up", "thumbsup", "thumbup", "like", "liked", "upvote", "positive", "recommended"}
_NO = {"false", "f", "no", "n", "down", "thumbsdown", "thumbdown", "dislike", "disliked", "downvote", "negative"}
_VERDICTS = {**dict.fromkeys([*_YES, "👍"], 1.0), **dict.fromkeys([*_NO, "notrecommended", "👎"], 0.0)}


def meaning_of(kind: str) -> Meaning | None:
    """What a kind of event or a status means, or None if it is not known."""
    if meaning := _MEANINGS.get(header_key(kind)):
        return meaning
    if header_key(kind) == _CREDIT:
        return Meaning.RETURN
    words = header_words(kind)
    if _HEDGES.isdisjoint(words):
        for meaning in map(_MEANINGS.get, words):  # as in "Cancelled by customer"
            if meaning in UNDOING:
                return meaning
    return None


def holds_events(cells: Collection[str]) -> bool:
    """Tell a column of events or statuses by its cells: all are usual kinds, or one of a few undoes a choice."""
    meanings = [_MEANINGS.get(header_key(cell)) for cell in set(cells)]
    is_undone = any(meaning in UNDOING for meaning in meanings)
    is_undone |= any(cell.lower().startswith(_UNDONE_WORDS) for cell in cells)
    return bool(meanings) and (None not in meanings or (is_undone and len(meanings) <= _MOST_KINDS))


def holds_ways_to_pay(cells: Collection[str]) -> bool:
    """Tell a column such as Cash, Card and Credit, in which a credit is a sale."""
    return any(not _WAYS_TO_PAY.isdisjoint(header_words(cell)) for cell in cells)


def meaning_of_mark(header: str) -> Meaning | None:
    """What a column such as `is_returned` or `skipped` says of the rows that it marks. None for other columns."""
    words = [word for word in header_words(header) if word not in _MARK_WORDS]
    if words in (["skip"], ["skipped"]):
        return Meaning.NO_CHOICE
    meaning = _MEANINGS.get("".join(words))
    return meaning if meaning in UNDOING else None


def is_marked(cell: str) -> bool:
    """Tell whether a cell of such a column says yes, gives a date or gives a reason."""
    says_no = verdict_of(cell) == 0 or number_in(cell) == 0 or not _HEDGES.isdisjoint(header_words(cell)[:1])
    return not says_no and cell.lower() not in BLANK_WORDS


def verdict_of(cell: str) -> float | None:
    """1 for a word such as True, yes or thumbs up, 0 for its opposite, and None for any other."""
    return _VERDICTS.get(header_key(cell) or cell)


def number_in(cell: str) -> float | None:
    """Read a quantity or a sum of money as people write it, such as `1 200`, `-$4.50` or `(3)`. True is 1."""
    if (verdict := verdict_of(cell)) is not None:
        return verdict
    if re.fullmatch(r"[-+]?\d+(\.\d*)?([eE][-+]?\d\d?)?", cell):
        return float(cell)
    found = re.fullmatch(r"(\D*?)(\d[\d.,]*|\.\d+)(\D*)", re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))", "", cell))
    if found is None or cell.startswith("#"):  # a spreadsheet's #DIV/0! is no 0
        return None
    before, digits, after = found.groups()
    without_thousands = re.sub(r",(?=\d{3}(\D|$))|\.(?=\d{3}[.,])", "", digits)
    try:
        size = float(without_thousands.replace(",", "."))
    except ValueError:
        return None
    is_negative = re.search("[-(\u2212]", before) or after == "-"
    return -size if is_negative else size
