"""Write a large made-up shop, to time `fit`, `serve` and `add-items` on.

    python -m coldstart_gym.experiments.scripts.generate_catalogue FOLDER --items 1000000

| file | holds |
|---|---|
| `items.csv` | titles with series and colours, brands, category paths, prices, stock, years and descriptions |
| `few.csv` | 200,000 ratings of only 2,000 of the items |
| `tail.csv` | four ratings for each item, so that most items have a few and some have thousands |
| `new.csv` | one more item |

Words, brands and popularity follow Zipf's law. Each category has words of its own, and each user favours a few
categories.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.threads import blocks_of

SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
COLOURS = ("Black", "White", "Red", "Blue", "Green", "Navy")
DEPARTMENTS = 12
BRANCHING = 6  # of each department, and then of each aisle
SHELVES = DEPARTMENTS * BRANCHING**2
SHELF_WORDS = 300
SHELF_WORD_SHARE = 0.4  # of the words about an item
ITEMS_PER_BRAND = 30
DESCRIPTION_WORDS = (15, 70)
TITLE_WORDS = (2, 5)
SERIES_SHARE = 0.1  # of the works. As many again come in several colours.
MOST_PARTS = 6
SOLD_OUT_SHARE = 0.1
FEW_ITEMS = 2000
FEW_RATINGS = 200_000
TAIL_RATINGS_PER_ITEM = 4
RATINGS_PER_USER = 20
FAVOURITE_SHELVES = 3
LOYALTY = 0.7  # the share of a user's ratings that are of items on their favourite shelves
ITEMS_AT_ONCE = 20_000
HEADER = ("item_id", "title", "brand", "category", "price", "stock", "year", "description")


class Shape(NamedTuple):
    """What sets one made-up shop apart from another.

    Attributes:
        words: the size of the vocabulary.
        word_power: a word's frequency falls with its rank to this power.
        giant_share: of the items, on one shelf.
        namesake_share: of the items, with one of a handful of titles.
    """

    words: int
    word_power: float
    giant_share: float
    namesake_share: float


USUAL = Shape(words=300_000, word_power=1.05, giant_share=0, namesake_share=0)
AWKWARD = Shape(words=3000, word_power=0.5, giant_share=0.7, namesake_share=0.3)


class Shop:
    """So many `items`. A work is a single item, the parts of a series, or one product in several colours."""

    def __init__(self, items: int, shape: Shape, seed: int) -> None:
        self.items = items
        self._shape = shape
        self._rng = rng = np.random.default_rng(seed)
        spelt = ["".join(syllables) for syllables in product(SYLLABLES, repeat=3)]
        self._words = np.array(spelt, dtype=object)[rng.permutation(len(spelt))]
        self._kinds = rng.choice(3, items, p=[1 - 2 * SERIES_SHARE, SERIES_SHARE, SERIES_SHARE])
        sizes = np.where(self._kinds > 0, rng.integers(2, MOST_PARTS + 1, items), 1)
        self._works = np.repeat(np.arange(items), sizes)[:items]
        self._shelves = np.where(rng.random(items) < shape.giant_share, 0, self._zipf(SHELVES, 0.6, items))
        self._shelf_words = rng.integers(shape.words, size=(SHELVES, SHELF_WORDS))

    def item_rows(self) -> Iterator[Sequence[Any]]:
        """The rows of the item file, under `HEADER`."""
        rng = self._rng
        places = np.arange(self.items) - np.searchsorted(self._works, self._works)
        brand_count = max(self.items // ITEMS_PER_BRAND, 1)
        brands = (self._zipf(brand_count, 0.9, self.items) + self._shelves // BRANCHING) % brand_count
        names = self._texts(self._shelves, *TITLE_WORDS)
        for work in np.flatnonzero(rng.random(self.items) < self._shape.namesake_share).tolist():
            names[work] = names[work % 5]
        for rows in blocks_of(self.items, ITEMS_AT_ONCE):
            works = self._works[rows]
            shelves = self._shelves[works]
            subtitles = self._texts(shelves, *TITLE_WORDS)
            parts = zip(works.tolist(), places[rows].tolist(), subtitles, strict=True)
            yield from zip(
                map(item_id, range(rows.start, rows.stop)),
                [_title(names[work], self._kinds[work], place, subtitle) for work, place, subtitle in parts],
                [word.title() for word in self._words[-1 - brands[works]]],
                map(self._category, shelves.tolist()),
                rng.lognormal(3, 0.8, len(works)).round(2).tolist(),
                (rng.integers(1, 200, len(works)) * (rng.random(len(works)) > SOLD_OUT_SHARE)).tolist(),
                (2025 - rng.geometric(0.12, len(works))).tolist(),
                [f"{text.capitalize()}." for text in self._texts(shelves, *DESCRIPTION_WORDS)],
                strict=True,
            )

    def rating_rows(self, rated: int, ratings: int) -> Iterator[Sequence[Any]]:
        """About so many `ratings`, of a random `rated` of the items."""
        rng = self._rng
        items = rng.permutation(self.items)[:rated]
        popularity = (np.arange(len(items)) + 10.0) ** -0.7
        by_shelf = np.argsort(self._shelves[self._works[items]], kind="stable")
        items, shelves = items[by_shelf], self._shelves[self._works[items[by_shelf]]]
        cumulative = np.concatenate([[0], popularity[by_shelf].cumsum()]) / popularity.sum()
        edges = cumulative[np.searchsorted(shelves, np.arange(SHELVES + 1))]

        user_count = ratings // RATINGS_PER_USER
        activity = rng.lognormal(0, 1, user_count)
        users = rng.choice(user_count, ratings, p=activity / activity.sum())
        favourites = rng.choice(SHELVES, (user_count, FAVOURITE_SHELVES), p=np.diff(edges))
        shelf = favourites[users, rng.integers(FAVOURITE_SHELVES, size=ratings)]
        is_loyal = rng.random(ratings) < LOYALTY
        draws = rng.uniform(np.where(is_loyal, edges[shelf], 0), np.where(is_loyal, edges[shelf + 1], 1))
        chosen = (np.searchsorted(cumulative, draws) - 1).clip(0, len(items) - 1)
        quality = rng.normal(3.3, 0.4, len(items))
        stars = rng.normal(quality[chosen] + 0.8 * is_loyal, 0.8).round().clip(1, 5).astype(np.int64)
        first = np.unique(users * len(items) + chosen, return_index=True)[1]
        columns = users[first].tolist(), map(item_id, items[chosen[first]].tolist()), stars[first].tolist()
        return zip(*columns, strict=True)

    def _zipf(self, ranks: int, power: float, count: int) -> Ints:
        cumulative = (np.arange(1, ranks + 1.0) ** -power).cumsum()
        return np.asarray(np.searchsorted(cumulative, self._rng.random(count) * cumulative[-1]))

    def _texts(self, shelves: Ints, fewest: int, most: int) -> list[str]:
        """One text for an item on each of the `shelves`."""
        lengths = self._rng.integers(fewest, most + 1, len(shelves))
        count = int(lengths.sum())
        own = self._shelf_words[np.repeat(shelves, lengths), self._zipf(SHELF_WORDS, 1, count)]
        common = self._zipf(self._shape.words, self._shape.word_power, count)
        words = self._words[np.where(self._rng.random(count) < SHELF_WORD_SHARE, own, common)].tolist()
        ends = lengths.cumsum().tolist()
        return [" ".join(words[end - length : end]) for end, length in zip(ends, lengths.tolist(), strict=True)]

    def _category(self, shelf: int) -> str:
        aisle = shelf // BRANCHING
        path = aisle // BRANCHING, DEPARTMENTS + aisle, SHELVES + shelf
        return " > ".join(self._words[self._shape.words + step].title() for step in path)


def item_id(number: int) -> str:
    """The id of the item in this row of the item file."""
    return f"P{number:07d}"


def _title(name: str, kind: int, place: int, subtitle: str) -> str:
    if kind == 1:
        return f"{subtitle.title()} ({name.title()}, #{place + 1})"
    return f"{name.title()} - {COLOURS[place]}" if kind == 2 else name.title()


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)


def main(
    folder: Path,
    items: Annotated[int, typer.Option(min=100)] = 1_000_000,
    awkward: Annotated[bool, typer.Option(help="Few words, one giant category and many equal titles.")] = False,
    seed: int = 0,
) -> None:
    """Write the four files into a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    shop = Shop(items, AWKWARD if awkward else USUAL, seed)
    rows = shop.item_rows()
    first = next(rows)
    _write(folder / "new.csv", HEADER, [(item_id(items), f"{first[1]} 2", *first[2:])])
    _write(folder / "items.csv", HEADER, (row for some in ([first], rows) for row in some))
    header = ("user_id", "item_id", "rating")
    _write(folder / "few.csv", header, shop.rating_rows(FEW_ITEMS, min(FEW_RATINGS, 100 * items)))
    _write(folder / "tail.csv", header, shop.rating_rows(items, TAIL_RATINGS_PER_ITEM * items))


if __name__ == "__main__":
    typer.run(main)
