"""What a shop's export says about whether a product is published, and whether it is in stock.

Each function gives `YES`, `NO` or an empty text for each row.
"""

from collections.abc import Callable, Mapping, Sequence

from coldstart_gym.catalogue.attributes import NO, YES
from coldstart_gym.catalogue.translations import without_accents
from coldstart_gym.data.items.headers import english_key, english_words
from coldstart_gym.data.tables.columns import header_key
from coldstart_gym.data.tables.events import number_in

Columns = Mapping[str, Sequence[str]]


def _states(yes: str, no: str) -> dict[str, str]:
    return dict.fromkeys(yes.split(), YES) | dict.fromkeys(no.split(), NO)


_FLAGS = _states(
    yes="true t yes y ja oui si sim wahr vrai verdadero vero waar",
    no="false f no n nein non nao nee falsch faux falso onwaar",
)
_OPPOSITE = {YES: NO, NO: YES, "": ""}

_PUBLICATION = _states(
    yes="active published publish visible enabled live public online aktiv actif activo attivo ativo actief",
    no="""draft archived unpublished notpublished inactive disabled deactivated discontinued hidden private pending
        trash trashed deleted removed unlisted delisted expired offline retired scheduled future inreview
        pendingreview entwurf archiviert inaktiv brouillon archive
        inactif borrador archivado inactivo bozza archiviato rascunho arquivado inativo concept gearchiveerd""",
)
_STATUS_HEADERS = {
    *("status", "state", "visibility", "visibilitycatalog", "catalogvisibility", "lifecycle", "lifecyclestatus"),
    *("publicationstatus", "publishstatus", "publishedstatus", "publishingstatus"),
}
_SHOWN_HEADERS = {"published", "publishedonlinestore", "visible", "active", "enabled", "online", "live"}
_WITHDRAWN_HEADERS = {"archived", "draft", "hidden", "deleted", "discontinued", "disabled", "inactive", "unpublished"}
_FILLER_WORDS = {"is", "in", "on", "of", "el", "le", "no", "product", "item", "post", "listing", "variant"}

_STOCK = _states(
    yes="""instock available backorder onbackorder preorder presale limitedavailability lowstock availablefororder
        auflager verfugbar lieferbar enstock disponible disponibile opvoorraad""",
    no="""outofstock soldout unavailable notavailable notinstock discontinued ausverkauft nichtauflager nichtverfugbar
        nichtlieferbar nichtvorratig epuise rupturedestock enrupturedestock indisponible agotado sinstock nodisponible
        esaurito esgotado uitverkocht nietopvoorraad currentlyunavailable temporarilyunavailable
        temporarilyoutofstock nolongeravailable outofprint""",
)
_IN_STOCK_HEADERS = {"instock", "isinstock", "availability", "available", "isavailable", "availableforsale"}
_STOCK_STATUS_HEADERS = {"stockstatus", "inventorystatus", "availabilitystatus", "status"}
_SOLD_OUT_HEADERS = {"soldout", "issoldout", "outofstock", "isoutofstock"}
_COUNT_WORDS = {"stock", "inventory", "quantity", "hand"}
_BESIDE_A_COUNT = {"variant", "level", "on", "units", "available", "in", "count", "total", "current"}
_BACKORDER_HEADERS = {
    *("variantinventorypolicy", "inventorypolicy", "continuesellingwhenoutofstock", "backordersallowed"),
    "allowbackorders",
}
_TRACKING_HEADERS = {"variantinventorytracker", "inventorytracker", "managestock", "trackinventory"}


def publication_columns(columns: Columns) -> dict[str, list[str]]:
    """What each column that bears on it says about whether a row is published."""
    found = {}
    for header, cells in columns.items():
        key = "".join(word for word in english_words(header) if word not in _FILLER_WORDS)
        if key == "status" and _is_mostly_ones(cells):
            states = _each(cells, _shown)
        elif key in _STATUS_HEADERS:
            states = _each(cells, lambda cell: _PUBLICATION.get(_word(cell)) or _FLAGS.get(_word(cell), ""))
        elif key in _SHOWN_HEADERS and _holds_flags(cells):  # a book's `published` holds dates
            states = _each(cells, _shown)
        elif key in _WITHDRAWN_HEADERS and _holds_flags(cells):
            states = [_OPPOSITE[state] for state in _each(cells, _shown)]
        elif key.removesuffix("at") in _WITHDRAWN_HEADERS and key.endswith("at"):
            states = [NO if cell else YES for cell in cells]
        else:
            continue
        if any(states):
            found[header] = states
    return found


def stock_columns(columns: Columns, *, has_repeated_items: bool) -> dict[str, list[str]]:
    """What each column that bears on it says about whether a row is in stock. Counts come after plain statements."""
    statements = {}
    counts = {}
    for header, cells in columns.items():
        key, words = english_key(header), set(english_words(header))
        if key in _IN_STOCK_HEADERS:
            statements[header] = _each(cells, _in_stock)
        elif key in _STOCK_STATUS_HEADERS:
            statements[header] = _each(cells, lambda cell: _STOCK.get(_word(cell), ""))
        elif key in _SOLD_OUT_HEADERS:
            statements[header] = [_OPPOSITE[state] for state in _each(cells, _in_stock)]
        elif words & _COUNT_WORDS and words <= _COUNT_WORDS | _BESIDE_A_COUNT:
            is_of_an_order = key == "quantity" and has_repeated_items
            if not is_of_an_order:
                counts[header] = _each(cells, _in_stock)
    if counts:
        statements |= _sold_without_stock(columns)
    return {header: states for header, states in (statements | counts).items() if any(states)}


def _sold_without_stock(columns: Columns) -> dict[str, list[str]]:
    """A count of 0 says nothing where the shop takes backorders, or does not track its stock."""
    found = {}
    for header, cells in columns.items():
        if english_key(header) in _BACKORDER_HEADERS:
            found[header] = _each(cells, lambda cell: YES if _allows_backorders(cell) else "")
        elif english_key(header) in _TRACKING_HEADERS:
            found[header] = _each(cells, lambda cell: YES if not cell or _in_stock(cell) == NO else "")
    return found


def _allows_backorders(cell: str) -> bool:
    return _word(cell) in ("continue", "notify") or _in_stock(cell) == YES


def _each(cells: Sequence[str], state_of: Callable[[str], str]) -> list[str]:
    states = {cell: state_of(cell) for cell in set(cells)}
    return [states[cell] for cell in cells]


def _word(cell: str) -> str:
    """`In Stock`, `in_stock` and `https://schema.org/InStock` are one word."""
    return without_accents(header_key(cell.rpartition("schema.org/")[2]))


def _is_mostly_ones(cells: Sequence[str]) -> bool:
    """A shop's database writes 1 for an enabled product. Where few are 1, the codes mean something else."""
    return cells.count("1") > len(cells) / 2


def _holds_flags(cells: Sequence[str]) -> bool:
    """A stray cell must not make a whole column say nothing."""
    states = [state for cell, state in zip(cells, _each(cells, _shown), strict=True) if cell]
    return states.count("") <= len(states) / 2


def _shown(cell: str) -> str:
    """WooCommerce writes -1 for a draft and 0 for a private product, and Magento 2 for a disabled one."""
    number = cell.lstrip("'").removesuffix(".0").removesuffix(",0")
    if number in ("1", "0", "-1", "2"):
        return YES if number == "1" else NO
    return _FLAGS.get(_word(cell)) or _PUBLICATION.get(_word(cell), "")


def _in_stock(cell: str) -> str:
    if state := _FLAGS.get(_word(cell)) or _STOCK.get(_word(cell)):
        return state
    count = number_in(cell)
    if count is None:
        return ""
    return YES if count > 0 else NO
