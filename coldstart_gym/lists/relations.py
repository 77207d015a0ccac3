"""`Relations`: which items are one product, one series or by one maker.

The item file's own columns say so where there are any. Otherwise the titles do, and where a title only hints at it,
the two items must also be liked by the same people.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.memory import without_garbage_collection
from coldstart_gym._util.references import by_reference
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import folded, numbered
from coldstart_gym.catalogue.translations import english_name
from coldstart_gym.lists.audiences import Audiences
from coldstart_gym.lists.series import find_series
from coldstart_gym.lists.titles import Title, Words, read_title

MAKER_COLUMN = re.compile(r"author|artist|brand|vendor|manufacturer|maker|director|creator|developer|designer|writer")
HOUSE_BRAND_SHARE = 0.3  # a maker of more of the catalogue than this is the shop itself, and floods nothing
VARIANT_OVERLAP = 0.2  # the least cosine between the audiences of two titles that differ in a colour or a size
FIRST_PARTS = {("1",), ("2",), ("3",)}  # where one of these stands for an option, the numbers are no sizes
MAX_SET_CANDIDATES = 1000  # of a maker's best-known items, among which a set's contents are looked for


class Members(NamedTuple):
    """A list of numbers for each of N owners. Owner n's are `members[starts[n] : starts[n + 1]]`."""

    starts: Ints
    members: Ints

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> "Members":
        """From the lists themselves."""
        members = np.array([member for own in lists for member in own], np.int64)
        return cls(np.cumsum([0, *map(len, lists)]), members)

    @classmethod
    def grouped(cls, owners: Ints, order: Ints, count: int) -> "Members":
        """The items of each of `count` owners, of those in `order` and in that order, from each item's owner [I]."""
        owners = owners[order].astype(np.min_scalar_type(count))  # short numbers sort faster
        starts = np.concatenate([[0], np.bincount(owners, minlength=count).cumsum()])
        return cls(starts, order[np.argsort(owners, kind="stable")])


@by_reference
class Relations(NamedTuple):
    """A product is numbered by the position of its best-known form.

    Attributes:
        products: [I] each item's product. Editions, sizes and colours share one.
        overlaps: for each product, the sets that hold it. For a set, the products that it holds.
        previous: [I] the product that comes before each item in its series, or -1. For a set, its last part.
        families: for each item the numbers of its series and makers, each of which may fill only so much of a list.
        family_count: how many series and makers there are.
    """

    products: Ints
    overlaps: Members
    previous: Ints
    families: Members
    family_count: int


@without_garbage_collection()
def find_relations(catalogue: Catalogue, audiences: Audiences) -> Relations:
    """The relations between a catalogue's items. The time grows in proportion to their number."""
    count = len(catalogue)
    blank = read_title("")
    titles = [blank] * count if catalogue.titles is None else [read_title(title) for title in catalogue.titles]
    makers = _makers(catalogue)
    first_makers = [own[0] if own else "" for own in makers]
    by_popularity: list[int] = np.argsort(-audiences.popularity, kind="stable").tolist()

    products = _products(catalogue, titles, makers, by_popularity, audiences)
    leaders = [item for item in by_popularity if products[item] == item]
    series, previous = find_series(catalogue, titles, first_makers, leaders, audiences)
    overlaps: list[list[int]] = [[] for _ in range(count)]
    for bundle, contents in _contents_of_sets(titles, first_makers, leaders, series).items():
        previous[bundle] = contents[-1]
        for product in contents:
            overlaps[bundle].append(product)
            overlaps[product].append(bundle)

    numbers: dict[Hashable, int] = {}
    families = [
        [numbers.setdefault(name, len(numbers)) for name in (*series[product], *own)]
        for product, own in zip(products.tolist(), makers, strict=True)
    ]
    return Relations(products, Members.of(overlaps), previous[products], Members.of(families), len(numbers))


def _makers(catalogue: Catalogue) -> list[Words]:
    """Each item's authors, brand or the like."""
    makers: list[Words] = [()] * len(catalogue)
    for name, column in catalogue.attributes.labels.items():
        if MAKER_COLUMN.search(english_name(name)):
            counts = catalogue.filters.label_index(name).counts
            house = {folded(label) for label, items in counts.items() if items > HOUSE_BRAND_SHARE * len(catalogue)}
            distinct, rows = numbered(zip(makers, map(tuple, column), strict=True))
            joined = [
                tuple(dict.fromkeys([*own, *(maker for maker in map(folded, labels) if maker not in house)]))
                for own, labels in distinct
            ]
            makers = [joined[row] for row in rows.tolist()]
    return makers


def _products(
    catalogue: Catalogue, titles: list[Title], makers: list[Words], by_popularity: list[int], audiences: Audiences
) -> Ints:
    """[I] the best-known form of each item."""
    declared = catalogue.attributes.products or [""] * len(catalogue)
    years = catalogue.attributes.numbers.get("year")
    products = np.arange(len(catalogue))
    stems = _stems_with_options(titles)
    best_known: dict[Hashable, int] = {}
    for item in by_popularity:
        title = titles[item]
        has_options = title.stem in stems and not _is_work(title)
        if declared[item]:
            products[item] = best_known.setdefault(declared[item], item)
        elif has_options and (first := best_known.setdefault(("stem", title.stem, *makers[item]), item)) != item:
            # Audiences are no test here: each customer buys their own size, so no two sizes have the same buyers.
            products[item] = products[first]
        elif title.words:
            # A remake has its original's title, and another year. A book's editions have other years too.
            year = title.year or (None if makers[item] or years is None else str(years[item]))
            part = None if title.part == 1 else title.part
            # A graphic novel may name its adapter first, so any maker in common will do.
            names = [(title.words, maker, year, part, title.last_part) for maker in makers[item] or [""]]
            editions = [best_known[name] for name in names if name in best_known]
            product = next((other for other in editions if _may_be_same_series(title, titles[other])), item)
            if product == item and _may_be_variant(title):
                other = best_known.setdefault((title.plain_words, *makers[item]), item)
                if audiences.overlap(item, other, VARIANT_OVERLAP):
                    product = other
            products[item] = product
            for name in names:
                best_known.setdefault(name, product)
    return products


def _stems_with_options(titles: list[Title]) -> set[Words]:
    """The names that come in several sizes or colours. Beside "Saga - 1", the 42 of "Saga - 42" is no size."""
    options = defaultdict(set)
    for title in titles:
        if title.stem and title.options and not _is_work(title):
            options[title.stem].add(title.options)
    return {stem for stem, own in options.items() if len(own) > 1 and own.isdisjoint(FIRST_PARTS)}


def _is_work(title: Title) -> bool:
    return title.year is not None or title.is_marked


def _may_be_same_series(title: Title, other: Title) -> bool:
    return not (title.is_marked and other.is_marked) or title.series[:1] == other.series[:1]


def _may_be_variant(title: Title) -> bool:
    """In the title of a book or a film, such as "Red Mars (Mars, #1)", a colour is part of the name."""
    return bool(title.plain_words) and not _is_work(title)


def _contents_of_sets(
    titles: list[Title], makers: list[str], products: list[int], series: Sequence[Sequence[Hashable]]
) -> dict[int, list[int]]:
    """The products in each set: its series' parts in a range such as #1-3, or else what its title names."""
    bundles = [product for product in products if titles[product].is_set]
    if not bundles:
        return {}
    works = defaultdict(list)
    for product in products:
        if not titles[product].is_set:
            for family in (makers[product], *series[product]):
                works[family].append(product)

    contents = {}
    for bundle in bundles:
        relatives = (work for family in (makers[bundle], *series[bundle]) if family for work in works[family])
        held = {work for work in islice(relatives, MAX_SET_CANDIDATES) if _holds(titles[bundle], titles[work])}
        if held:
            contents[bundle] = sorted(held, key=lambda work: (max(titles[work].part or 1, 1), work))
    return contents


def _holds(bundle: Title, work: Title) -> bool:
    if bundle.part is not None and bundle.last_part is not None:
        return work.series == bundle.series and bundle.part <= (work.part or -1) <= bundle.last_part
    return any(_is_within(name, bundle.words) for name in (work.words, work.series) if name)


def _is_within(words: Iterable[str], longer: Iterable[str]) -> bool:
    return f" {' '.join(words)} " in f" {' '.join(longer)} "
