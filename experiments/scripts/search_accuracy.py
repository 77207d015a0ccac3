"""How often search puts a right item first, for names with typos. docs/results/search.md has the results.

python -m coldstart_gym.experiments.scripts.search_accuracy MODEL --rivals
"""

import re
import sqlite3
import time
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np
import typer
from numpy.typing import NDArray
from rapidfuzz import fuzz, process

from coldstart_gym import load_model
from coldstart_gym._util.arrays import Ints
from coldstart_gym.agents.serving.recommendations import list_maker
from coldstart_gym.agents.serving.search import ItemSearch
from coldstart_gym.agents.serving.web.public_attributes import public_catalogue
from coldstart_gym.catalogue import Catalogue

NAMES = 200
RIVAL_CANDIDATES = 200
RIVAL_POPULARITY_BONUS = 10  # on rapidfuzz's scale of 100

Search = Callable[[str], Sequence[int] | Ints]


class Case(NamedTuple):
    """A query, and the positions of the items that it is right to put first."""

    query: str
    right: set[int]


def typed(name: str) -> str:
    """In lower case, without accents or punctuation. This shares no code with the search that it tests."""
    plain = re.sub("[\u0300-\u036f'\u2019.]", "", unicodedata.normalize("NFKD", name.lower()))
    return " ".join(re.sub(r"[\W_]", " ", unicodedata.normalize("NFC", plain)).split())


def spoken(title: str) -> str:
    """Without the year or the series in brackets, and with the article in front."""
    return typed(re.sub(r"^(.*), (The|An?)$", r"\2 \1", re.sub(r"\s*\(.*\)\s*$", "", title))) or typed(title)


def shortened(title: str) -> str:
    """Also without a leading article."""
    return re.sub("^(the|an?) ", "", spoken(title))


def with_slip(query: str, rng: np.random.Generator) -> str:
    """One letter, anywhere, is dropped, added, replaced or swapped with the next character."""
    letters = [place for place, character in enumerate(query) if character.isalpha()]
    if not letters:
        return query
    place = rng.choice(letters)
    before, letter, after = query[:place], query[place], query[place + 1 :]
    other = rng.choice([other for other in ascii_lowercase if other != letter])
    slips = [after, other + letter + after, other + after, after[:1] + letter + after[1:]]
    return str(before + rng.choice([slip for slip in slips if slip != letter + after]))


def make_cases(catalogue: Catalogue, popularity: NDArray[Any], skip: int, seed: int) -> dict[str, list[Case]]:
    """For the best-known titles and authors after the first `skip`. Any item of that very name is right."""
    rng = np.random.default_rng(seed)
    titles = [catalogue.title(position) for position in range(len(catalogue))]
    best_known = np.argsort(-popularity, kind="stable")[skip : skip + NAMES]
    cases = {}
    for kind, spell in {"whole title": typed, "no brackets": spoken, "no article": shortened}.items():
        namesakes = defaultdict(set)
        for position, title in enumerate(titles):
            namesakes[spell(title)].add(position)
        cases[kind] = [Case(spell(titles[item]), namesakes[spell(titles[item])]) for item in best_known]
    # For a part of a title, any item is right whose title has those words in a row.
    wordings = [f" {shortened(title)} " for title in titles]
    cases["two last words"] = [
        Case(end, {item for item, wording in enumerate(wordings) if f" {end} " in wording})
        for end in (" ".join(wordings[item].split()[-2:]) for item in best_known)
    ]

    books: dict[str, set[int]] = defaultdict(set)
    fame: Counter[str] = Counter()
    for position, authors in enumerate(catalogue.attributes.labels.get("authors", ())):
        if authors:  # the others are often translators and illustrators
            books[typed(authors[0])].add(position)
            fame[typed(authors[0])] += popularity[position]
    if books:
        famous = [author for author, _ in fame.most_common()[skip : skip + NAMES]]
        cases["author"] = [Case(author, books[author]) for author in famous]
        by_surname: dict[str, set[int]] = defaultdict(set)
        for author, own in books.items():
            by_surname[author.rpartition(" ")[2]] |= own
        cases["surname"] = [Case(name, by_surname[name]) for name in (author.rpartition(" ")[2] for author in famous)]
    slipped = {
        f"{kind}, slip": [Case(with_slip(query, rng), right) for query, right in own] for kind, own in cases.items()
    }
    return cases | slipped


def rival_searches(catalogue: Catalogue, popularity: NDArray[Any]) -> dict[str, Search]:
    """What libraries do with the same tidied titles and authors, and a bonus for popularity."""
    titles = [catalogue.title(position) for position in range(len(catalogue))]
    names = {(spell(title), item) for item, title in enumerate(titles) for spell in (typed, spoken, shortened)}
    authors = catalogue.attributes.labels.get("authors", ())
    texts, items = zip(*sorted(names | {(typed(own[0]), item) for item, own in enumerate(authors) if own}), strict=True)
    ranks = np.argsort(np.argsort(-popularity, kind="stable"))
    bonus = RIVAL_POPULARITY_BONUS * (1 - np.log1p(ranks) / np.log(len(ranks)))
    database = sqlite3.connect(":memory:")
    database.execute("create virtual table names using fts5(name, tokenize=trigram)")
    database.executemany("insert into names(rowid, name) values (?, ?)", enumerate(f" {text} " for text in texts))

    def best_of(query: str, rows: Iterable[int]) -> list[int]:
        ranked = sorted(rows, key=lambda row: -fuzz.ratio(query, texts[row]) - bonus[items[row]])
        return [items[row] for row in ranked]

    def by_rapidfuzz(query: str) -> list[int]:
        closest = process.extract(query, texts, scorer=fuzz.ratio, limit=RIVAL_CANDIDATES)
        return best_of(query, [row for _, _, row in closest])

    def by_fts5(query: str) -> list[int]:
        trigrams = " OR ".join(f'"{f" {query} "[start : start + 3]}"' for start in range(len(query))) or '""'
        statement = "select rowid from names where name match ? order by rank limit ?"
        return best_of(query, [row for (row,) in database.execute(statement, (trigrams, RIVAL_CANDIDATES))])

    return {"rapidfuzz": by_rapidfuzz, "FTS5, rapidfuzz": by_fts5}


def report(name: str, search: Search, cases: dict[str, list[Case]], products: Ints) -> None:
    """Print the share of each kind of query whose first result is right, or another form of a right product."""
    started = time.process_time()
    hits = {
        kind: [any(products[item] in products[list(right)] for item in search(query)[:1]) for query, right in own]
        for kind, own in cases.items()
    }
    milliseconds = 1000 * (time.process_time() - started) / sum(map(len, cases.values()))
    shares = "; ".join(f"{kind} {np.mean(own):.1%}" for kind, own in hits.items())
    print(f"{name}: {shares}; {milliseconds:.2f} ms a query")


def main(model: Path, skip: int = 0, seed: int = 0, rivals: bool = False) -> None:
    """The settings were chosen with --skip 200 --seed 1."""
    loaded = load_model(model)
    catalogue = public_catalogue(loaded.catalogue, None)
    maker = list_maker(loaded)
    popularity, products = maker.audiences.popularity, maker.relations.products
    cases = make_cases(catalogue, popularity, skip, seed)
    ours = ItemSearch(catalogue, popularity, products)
    report("coldstart-gym", lambda query: ours.find(query, 10), cases, products)
    if rivals:
        for name, search in rival_searches(catalogue, popularity).items():
            report(name, search, cases, products)


if __name__ == "__main__":
    typer.run(main)
