"""Series and product lines, and the order of a series' parts."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.translations import english_name
from coldstart_gym.lists.audiences import Audiences
from coldstart_gym.lists.titles import COLOURS, Title, Words

PART_COLUMN = re.compile(r"(series|book|volume).?(number|position|index|order)|(number|position).in.series")
YEAR_COLUMNS = (re.compile(r"year"), re.compile(r"release|publication|published"))  # the first that a file has counts
# The least cosine between the audiences of two items whose titles only begin or end alike.
NAMESAKE_OVERLAP = 0.55
# Of parts without numbers, one is a fresh start if it comes so many years after the last, as "Batman Begins" does.
RESTART_YEARS = 8
# Nor need anybody begin with a part without a number that has less than this share of a later one's popularity.
LEAST_KNOWN_SHARE = 0.5
MAX_PASSED_OVER = 20  # such little-known parts in a row


def find_series(
    catalogue: Catalogue, titles: list[Title], makers: list[str], products: list[int], audiences: Audiences
) -> tuple[list[list[Hashable]], Ints]:
    """The names of the series that each product is in, and [I] the product that comes before it, or -1.

    Args:
        products: their positions, the best-known first.
    """
    declared = catalogue.attributes.series or [""] * len(catalogue)
    main_series: dict[int, Hashable] = {
        product: ("declared", declared[product]) for product in products if declared[product]
    }
    rest = [product for product in products if not declared[product]]
    main_series |= _named_in_titles(titles, makers, rest, audiences)

    series: list[list[Hashable]] = [[] for _ in titles]
    parts = defaultdict(list)
    for product, name in main_series.items():
        series[product].append(name)
        if not titles[product].is_set:
            parts[name].append(product)
    for product, name in _product_lines(titles, makers, rest, audiences).items():
        series[product].append(name)

    years = _years(catalogue, titles)
    titles = _with_declared_parts(catalogue, titles)
    previous = np.full(len(titles), -1)
    for members in parts.values():
        if len(members) > 1:
            _put_in_order(previous, members, titles, years, audiences)
        # A new sequel waits for the earlier parts, but no part that has sold waits for one that has not.
        rated = [member for member in members if not audiences.unrated[member]]
        if 0 < len(rated) < len(members):
            previous[rated] = -1
            _put_in_order(previous, rated, titles, years, audiences)
    return series, previous


def _named_in_titles(
    titles: list[Title], makers: list[str], products: list[int], audiences: Audiences
) -> dict[int, Hashable]:
    """The series of each product that has one."""
    whole_titles = {(titles[product].words, makers[product]) for product in products}
    stated = {}
    for product in products:
        title = titles[product]
        name = (title.series, makers[product])
        # "Toy Story 2" is a sequel because there is a "Toy Story". "Apollo 13" is none.
        if title.series and (title.is_marked or (title.part is not None and name in whole_titles)):
            stated[product] = name
    stated_names = set(stated.values())

    series: dict[int, Hashable] = {}
    best_known: dict[Hashable, int] = {}
    for product in products:
        words = titles[product].words
        whole = (words, makers[product])
        # "Matrix Reloaded" begins with a whole title, and "Indiana Jones and the Last Crusade" as others do.
        beginnings = [(words[:length], makers[product]) for length in (1, 2)]
        shared = [
            name for name in beginnings if name in best_known and _is_namesake(product, best_known[name], audiences)
        ]
        if shared and (product not in stated or titles[product].year):
            series[product] = shared[0]
        elif product in stated:
            series[product] = stated[product]
        elif whole in stated_names or len(words) == 1:
            series[product] = whole
        elif _is_distinctive(words[:2]) and beginnings[1] not in best_known:
            series[product] = beginnings[1]
        if product in series:
            best_known.setdefault(series[product], product)
    return series


def _product_lines(
    titles: list[Title], makers: list[str], products: list[int], audiences: Audiences
) -> dict[int, Hashable]:
    """Goods are named by their last words, as in "Scottie Dog Hot Water Bottle". Films and books are not."""
    lines: dict[int, Hashable] = {}
    best_known: dict[Hashable, int] = {}
    for product in products:
        title = titles[product]
        ending = tuple(word for word in title.words if word not in COLOURS)[-2:]
        if title.year is None and not makers[product] and _is_distinctive(ending):
            name = ("ending", ending)
            if best_known.setdefault(name, product) == product or _is_namesake(product, best_known[name], audiences):
                lines[product] = name
    return lines


def _is_distinctive(words: Words) -> bool:
    return len(words) == 2 and not any(word.isdigit() or word in COLOURS for word in words)


def _is_namesake(item: int, other: int, audiences: Audiences) -> bool:
    return audiences.has_directions and audiences.overlap(item, other, NAMESAKE_OVERLAP)


def _years(catalogue: Catalogue, titles: list[Title]) -> list[float]:
    """Each item's year, or NaN."""
    for pattern in YEAR_COLUMNS:
        for name, numbers in catalogue.attributes.numbers.items():
            if pattern.search(english_name(name)):
                return list(numbers)
    return [title.year or np.nan for title in titles]


def _with_declared_parts(catalogue: Catalogue, titles: list[Title]) -> list[Title]:
    """The item file's own numbers in a series overrule those in the titles."""
    for name, numbers in catalogue.attributes.numbers.items():
        if PART_COLUMN.fullmatch(english_name(name)):
            parts = zip(titles, numbers.tolist(), strict=True)
            return [title._replace(part=part) if part >= 0 else title for title, part in parts]
    return titles


def _put_in_order(
    previous: Ints, members: list[int], titles: list[Title], years: list[float], audiences: Audiences
) -> None:
    """Fill in `previous` for one series. Films go by their years, since "Episode IV" came first; books by numbers."""
    parts = {member: part for member in members if (part := titles[member].part) is not None}
    names = {titles[member].series for member in parts}
    originals = {member: 1.0 for member in members if titles[member].words in names}  # often without a number
    parts = originals | parts
    if parts and not all(titles[member].year for member in members):
        _order_by_numbers(previous, parts)
        return

    dated = sorted((member for member in members if years[member] > 0), key=years.__getitem__)
    popularity = audiences.popularity
    for place, member in enumerate(dated):
        for other in reversed(dated[max(place - MAX_PASSED_OVER, 0) : place]):
            gap = years[member] - years[other]
            is_numbered = (
                titles[member].part is not None and other in parts and (gap > 0 or parts[other] < parts[member])
            )
            is_well_known = popularity[other] >= LEAST_KNOWN_SHARE * popularity[member]
            if is_numbered or (is_well_known and 0 < gap < RESTART_YEARS):
                previous[member] = other
                break


def _order_by_numbers(previous: Ints, parts: dict[int, float]) -> None:
    """A novella at 2.5 comes after part 2, and nobody needs it for part 3. One at 0.5 comes after part 1."""
    best_known = {part: member for member, part in reversed(parts.items()) if part >= 1 and part.is_integer()}
    numbers = sorted(best_known)
    for member, part in parts.items():
        place = bisect_left(numbers, part if part >= 1 else 1.5)
        if place:
            previous[member] = best_known[numbers[place - 1]]
