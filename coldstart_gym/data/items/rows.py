"""From the rows of an item file to one row for each item: variants are filled in, and repeated ids are settled."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from coldstart_gym._util.text import listed, unescaped
from coldstart_gym.catalogue.attributes import NO, YES
from coldstart_gym.data.items.availability import publication_columns, stock_columns
from coldstart_gym.data.items.headers import english_key, has_word
from coldstart_gym.data.items.labels import read_labels
from coldstart_gym.data.items.pictures import holds_pictures
from coldstart_gym.data.items.variants import Variants, find_variants, inherited, with_options_as_columns
from coldstart_gym.data.tables.cells import is_no_id, is_summary

_SERIES_HEADERS = {"series", "seriesname", "seriestitle", "seriesid", "franchise", "belongstocollection"}
_PLACE_IN_SERIES = re.compile(r",?\s*\(?(?:#|\b(?:book|vol\.?|volume|band|tome)\s+)([\d.-]+)\)?$", re.IGNORECASE)
_PLACE_HEADER = "series number"
_STORE_VIEW_HEADER = "storeviewcode"  # Magento repeats a product for each translation of the shop


@dataclass
class ItemRows:
    """The cells of n items, as text.

    Attributes:
        ids, titles: [n]
        columns: [n] each, by header.
        facts: [n] each, by the name of their field in `Attributes`.
        roles: what the columns that are no attributes were read as, by header.
        remarks: what the user should check.
    """

    ids: list[str]
    titles: list[str]
    columns: dict[str, list[str]]
    facts: dict[str, list[str]] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


def one_row_an_item(
    columns: dict[str, list[str]], id_header: str, title_header: str | None, order: list[str]
) -> ItemRows:
    """Settle what each item's rows say. The result lists the items in the `order` of their ids."""
    ids = columns[id_header]
    own_titles = columns[title_header] if title_header else [""] * len(ids)
    variants = find_variants(columns, id_header, own_titles)
    rows = ItemRows(
        ids, own_titles, {name: cells for name, cells in columns.items() if name not in (id_header, title_header)}
    )
    _take_availability(rows, variants)
    if variants:
        _fill_in_variants(rows, variants)
    rows.columns = with_options_as_columns(rows.columns)
    _take_series(rows)

    heads = set(variants.heads.values()) if variants else set()
    nameless = [title for row, title in enumerate(own_titles) if title and not ids[row] and row not in heads]
    if nameless := [repr(title[:40]) for title in nameless if not is_summary(title)]:
        rows.remarks.append(f"left out {len(nameless):,} row(s) with no id in {id_header!r}: {listed(nameless)}")
    return _merged(rows, _rows_by_item(rows, order))


def _take_availability(rows: ItemRows, variants: Variants | None) -> None:
    """One column that withdraws a row, or its product, is enough. On stock, the first column that knows counts."""
    if publication := publication_columns(rows.columns):
        states = [NO if NO in said else max(said) for said in zip(*publication.values(), strict=True)]
        for row, head in variants.heads.items() if variants else ():
            states[row] = NO if states[head] == NO else states[row] or states[head]
        rows.facts["published"] = states
    filled = [item for item in rows.ids if item]
    if stock := stock_columns(rows.columns, has_repeated_items=len(set(filled)) < len(filled) / 2):
        rows.facts["in_stock"] = [next(filter(None, said), "") for said in zip(*stock.values(), strict=True)]
    rows.roles |= dict.fromkeys(stock, "stock") | dict.fromkeys(publication, "what is published")
    for header in publication:
        del rows.columns[header]


def _fill_in_variants(rows: ItemRows, variants: Variants) -> None:
    if rows.columns.pop(variants.header, None):
        rows.roles[variants.header] = "variants"
        rows.facts["products"] = variants.products
    # On a row without a title, Shopify lists the product's further pictures. They are not that variant's.
    further_rows = [row for row in variants.heads if not rows.titles[row]]
    for header, cells in rows.columns.items():
        if further_rows and not has_word(header, {"variant"}) and holds_pictures(header, cells):
            for row in further_rows:
                cells[row] = cells[variants.heads[row]] or cells[row]
        rows.columns[header] = inherited(header, cells, variants)
    rows.titles = inherited("title", rows.titles, variants)


def _take_series(rows: ItemRows) -> None:
    for header, cells in rows.columns.items():
        if english_key(header) in _SERIES_HEADERS and any(cells):
            names = [_PLACE_IN_SERIES.sub("", labels[0]) if labels else "" for labels in read_labels(header, cells)]
            # A column of yes and no only says whether an item is in some series.
            if not {name.lower() for name in names} <= {"", "true", "false", "yes", "no", "0", "1"}:
                rows.columns[header] = rows.facts["series"] = names
                rows.roles[header] = "series"
                _take_places_in_series(rows, cells)
                return


def _take_places_in_series(rows: ItemRows, cells: Sequence[str]) -> None:
    """The 2 of "Tides #2" gets a column of its own. A set's range is no place."""
    matches = map(_PLACE_IN_SERIES.search, cells)
    places = [match[1] if match and "-" not in match[1] else "" for match in matches]
    if any(places) and english_key(_PLACE_HEADER) not in map(english_key, rows.columns):
        rows.columns[_PLACE_HEADER] = places


def _rows_by_item(rows: ItemRows, order: list[str]) -> dict[str, list[int]]:
    """Without the rows of totals, and without Magento's translations of a row."""
    views = next((cells for header, cells in rows.columns.items() if english_key(header) == _STORE_VIEW_HEADER), None)
    found = defaultdict(list)
    for row, item in enumerate(rows.ids):
        found[item].append(row)
    by_item = {}
    for item in order:
        own = found[item]
        is_total = is_summary(item) and not any(rows.titles[row] for row in own)
        if own and not is_total and not is_no_id(item):
            by_item[item] = own if views is None else [row for row in own if not views[row]] or own
    return by_item


def _merged(rows: ItemRows, by_item: dict[str, list[int]]) -> ItemRows:
    """Where an item's rows disagree, most of them decide. A column on which most items' rows do is about the rows."""
    ids = list(by_item)
    first_rows = [own[0] for own in by_item.values()]
    repeated = {at: own for at, own in enumerate(by_item.values()) if len(own) > 1}

    def settled(cells: Sequence[str], pick: Callable[[Counter[str]], str]) -> tuple[list[str], list[int]]:
        """Each item's cell, and the items whose rows disagree."""
        picked = [cells[row] for row in first_rows]
        disputed = []
        for at, own in repeated.items():
            if counts := Counter(filter(None, map(cells.__getitem__, own))):
                picked[at] = pick(counts)
                if len(counts) > 1:
                    disputed.append(at)
        return picked, disputed

    titles = list(map(unescaped, settled(rows.titles, _usual_title)[0]))
    items = ItemRows(ids, titles, {}, roles=rows.roles, remarks=rows.remarks)
    # A draft copy of a product, or one empty warehouse, does not withdraw it.
    items.facts = {name: settled(cells, _yes_if_any)[0] for name, cells in rows.facts.items()}
    for header, cells in rows.columns.items():
        if repeated and holds_pictures(header, cells):
            items.columns[header] = settled(cells, _commonest)[0]
            continue
        picked, disputed = settled(cells, _majority)
        if len(disputed) > len(ids) / 2:
            items.roles.setdefault(header, "ignored, as an item's rows differ")
            continue
        items.columns[header] = picked
        if doubtful := [repr(ids[at]) for at in disputed if not picked[at]]:
            items.remarks.append(f"{header!r} is left blank for {listed(doubtful)}, whose rows disagree")
    return items


def _commonest(counts: Counter[str]) -> str:
    return counts.most_common(1)[0][0]


def _usual_title(counts: Counter[str]) -> str:
    """A tie goes to the first in the alphabet, whatever the order of the rows."""
    return min(counts, key=lambda title: (-counts[title], title))


def _majority(counts: Counter[str]) -> str:
    cell = _commonest(counts)
    return cell if counts[cell] > counts.total() / 2 else ""


def _yes_if_any(counts: Counter[str]) -> str:
    return YES if YES in counts else _commonest(counts)
