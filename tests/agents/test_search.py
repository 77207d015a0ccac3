"""Finding items by a few typed words, on the server and in the terminal."""

import numpy as np
import pytest

from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.serving.search import ItemSearch, candidates, items
from coldstart_gym.agents.serving.search.index import Postings, TermIndex
from coldstart_gym.agents.serving.search.names import title_names
from coldstart_gym.agents.serving.search.spelling import essence, words_of
from coldstart_gym.catalogue import Attributes, Catalogue
from coldstart_gym.experiments.cli.item_choices import find_item

# From the best known down.
TITLES = [
    "Star Wars: Episode IV - A New Hope (1977)",
    "Godfather: Part II, The (1974)",
    "Godfather, The (1972)",
    "Aliens (1986)",
    "Alien (1979)",
    "Eternal Sunshine of the Spotless Mind (2004)",
    "Stephen King: A Life",
    "The Jane Austen Book Club",
    "Frankenstein",
    "Amélie (2001)",
    "Spider-Man (2002)",
    "Batman (1989)",
    "Schindler's List (1993)",
    "Straße nach Tromsø",
    "千と千尋の神隠し",
    "となりのトトロ",
    "バスの旅",
    "パスの旅",
    "แฮร์รี่พอตเตอร์กับศิลาอาถรรพ์",
    "दिलवाले दुल्हनिया",
    "Брат (1997)",
    "The Hobbit",
    "1917",
    "1918",
    "2001: A Space Odyssey (1968)",
    "Alien (2030)",
    "Godfather Returns, The (2030)",
    "Star Trek (2009)",
    "Ocean's Twelve (2004)",
    "Ocean's Eleven (2001)",
    "E.T. the Extra-Terrestrial (1982)",
    "Rocky II (1979)",
    "Rocky III (1982)",
    "Rocky (1976)",
    "21 Grams (2003)",
    "Sixth Sense, The (1999)",
    "Fast & Furious (2009)",
    "Lord of the Rings: The Two Towers, The (2002)",
    "Harry Potter and the Goblet of Fire (Harry Potter, #4)",
    "Harry Potter and the Chamber of Secrets (Harry Potter, #2)",
    "The Shining",
    "Emma",
    "A Game of Thrones",
    "The Little Prince",
    "Jungle Book, The (1967)",
    "Jungle Fever (1991)",
    "!!!",
]
AUTHORS = {
    "The Hobbit": ["J. R. R. Tolkien"],
    "Harry Potter and the Goblet of Fire (Harry Potter, #4)": ["J.K. Rowling"],
    "Frankenstein": ["Mary Shelley", "Stephen King"],
    "The Shining": ["Stephen King"],
    "Emma": ["Austen, Jane"],
    "A Game of Thrones": ["George R.R. Martin"],
}
CATALOGUE = Catalogue(
    [f"id-{position}" for position in range(len(TITLES))],
    TITLES,
    Attributes(
        labels={"authors": [AUTHORS.get(title, []) for title in TITLES]},
        texts={
            "original_title": ["Le Petit Prince" if title == "The Little Prince" else "" for title in TITLES],
            "description": ["Gripping"] * len(TITLES),
        },
    ),
)


def searcher(catalogue, products=None):
    """The earlier an item, the better known. Others fill the catalogue up, since popularity counts by rank."""
    catalogue = catalogue.merged(Catalogue([f"other-{number}" for number in range(300)], ["Q"] * 300))
    if products is not None:
        products = np.array([*products, *range(len(products), len(catalogue))])
    index = ItemSearch(catalogue, -np.arange(len(catalogue)), products)
    return lambda query, count=5: catalogue.titles[index.find(query, count)].tolist()


def shop(titles, **attributes):
    return Catalogue([f"id-{position}" for position in range(len(titles))], titles, Attributes(**attributes))


@pytest.fixture(scope="module")
def search():
    return searcher(CATALOGUE)


MEANT = {
    "Star Wars": ["STAR WARS", "star wras", "starwars", "star wars 4", "a new hope", "wars star"],
    "Star Trek": ["star tr"],
    "Godfather, The": ["the godfather", "teh godfather", "godfahter", "godfather", "godfather 1"],
    "Godfather: Part II": ["godfather part ii", "godfather 2", "the godfather two", "godfahter 2"],
    "2001: A Space": ["2001", "two thousand and one"],
    "Alien (2030)": ["alien 2030"],
    "Alien (1979)": ["alien", "1979"],
    "Amélie": ["amelie", "AME\u0301LIE"],
    "Spider-Man": ["spiderman", "spidreman"],
    "Batman": ["bat man"],
    "Schindler": ["schindlers", "schinf"],
    "Straße": ["strasse tromso"],
    "千と": ["千尋", "神隠し", "尋"],
    "となりの": ["トトロ", "ととろ", "ﾄﾄﾛ", "トナリ"],
    "バスの": ["ばす"],
    "パスの": ["ぱす", "ﾊﾟｽ"],
    "แฮร์รี่": ["พอตเตอร์", "ศิลา"],
    "दिलवाले": ["दुल्हनिया"],
    "Брат": ["брат"],
    "The Hobbit": ["tolkien", "tolkein", "jrr tolkien", "j.r.r. tolkien", "hobit"],
    "Ocean's Eleven": ["oceans 11", "ocean's elevn", "oceans xi"],
    "E.T.": ["e.t.", "et", "e t"],
    "Rocky III": ["rocky 3", "rocky iii", "rocky three"],
    "Rocky (": ["rocky", "rocky 1"],
    "21 Grams": ["twenty one grams"],
    "Sixth Sense": ["6th sense"],
    "Fast &": ["fast and furious", "fast n furious"],
    "Lord of": ["lotr", "two towers"],
    "Harry Potter and the Goblet": ["jk rowling", "j k rowling", "j.k.rowling", "rowlnig", "harry potter"],
    "Harry Potter and the Chamber": ["harry potter 2", "harry potter book two"],
    "The Shining": ["stephen king", "steven king", "king shining"],
    "Emma": ["jane austen", "jane austin", "austen"],
    "A Game of": ["george martin", "george rr martin"],
    "The Little Prince": ["le petit prince", "petit prince"],
    "!!!": ["!!!"],
}


@pytest.mark.parametrize(("query", "beginning"), [(query, title) for title in MEANT for query in MEANT[title]])
def test_the_meant_title_comes_first(search, query, beginning):
    assert search(query)[0].startswith(beginning)


def test_the_better_known_of_equal_matches_comes_first(search):
    assert search("star") == [TITLES[0], "Star Trek (2009)"]
    assert search("star", 1) == [TITLES[0]]


def test_an_exact_title_beats_a_famous_one_that_is_a_slip_away():
    search = searcher(shop(["The Long Walk Home", *["Other"] * 200, "The Long Talk Home"]))
    assert search("the long talk home") == ["The Long Talk Home", "The Long Walk Home"]


def test_words_in_a_row_beat_scattered_ones():
    search = searcher(shop([*["Other"] * 20, "Big white hanging heart", "Small white heart"]))
    assert search("white heart")[0] == "Small white heart"


def test_a_number_is_not_taken_for_its_neighbour(search):
    assert search("1918") == ["1918"]


@pytest.mark.parametrize("query", ["", "  ", "?!", "zzzzqqq", "\x00", ".*", "\ud800", "gripping", "zq " * 60])
def test_nonsense_and_descriptions_find_nothing(search, query):
    assert search(query) == []


def test_a_product_appears_once_in_the_form_that_matches_best_or_else_the_best_known():
    titles = ["Enamel camping mug, small", "Enamel camping mug, large", "Enamel camping plate"]
    search = searcher(shop(titles), products=[0, 0, 2])
    assert search("enamel") == [titles[0], titles[2]]
    assert search("large enamel camping mug", 1) == [titles[1]]
    assert titles[0] not in search("large enamel camping mug")


def test_namesakes_that_are_different_products_both_appear():
    assert searcher(shop(["Home", "Home"]), products=[0, 1])("home") == ["Home", "Home"]


def test_an_unpublished_form_hides_nothing_and_is_not_found():
    search = searcher(shop(["Mug, draft", "Mug, large"], published=["no", "yes"]), products=[0, 0])
    assert search("mug") == ["Mug, large"]
    assert search("draft") == []
    assert len(ItemSearch(shop(["Mug"], published=["no"])).find("mug", 5)) == 0


def test_the_series_of_the_item_file_is_searched():
    assert searcher(shop(["Mort", "Emma"], series=["Discworld", ""]))("discworld") == ["Mort"]


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("One Hundred and One Dalmatians", "101 dalmatians"),
        ("Nineteen Eighty-Four", "19 84"),
        ("Twenty Thousand Leagues", "20000 leagues"),
        ("One, Two, Three", "1 2 3"),
        ("The Jungle Book, Part II", "jungle book 2"),
        ("Vitamin A", "vitamin a"),
    ],
)
def test_the_essence_of_a_name(text, written):
    assert essence(words_of(text)) == written.split()


@pytest.mark.parametrize("term", ["dune", "tolkien", "shakespeare"])
def test_the_index_finds_a_term_after_a_slip_in_any_place(term):
    postings = Postings()
    postings.add({"other": 1.0})
    postings.add({term: 1.0})
    index = TermIndex().updated(np.arange(0), postings, np.arange(2))
    for place in range(len(term)):
        before, letter, after = term[:place], term[place], term[place + 1 :]
        for slip in {after, "x" + after, "x" + letter + after, after[:1] + letter + after[1:]} - {letter + after}:
            assert [hits.items.tolist() for hits in index.mistyped(before + slip, 1)] == [[1]], before + slip


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("id-3", "Aliens (1986)"),
        ("The Godfather", "Godfather, The (1972)"),
        ("godfather 2", "Godfather: Part II, The (1974)"),
        ("alien 1979", "Alien (1979)"),
        ("amelie", "Amélie (2001)"),
        ("spotless sunshine", "Eternal Sunshine of the Spotless Mind (2004)"),
        ("petit prince", "The Little Prince"),
    ],
)
def test_the_terminal_takes_a_name_that_fits_one_item(text, title):
    assert CATALOGUE.title(CATALOGUE.position(find_item(CATALOGUE, text))) == title


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("alien", "fits 2 items"),
        ("harry potter", "fits 2 items"),
        ("jungle", "fits 2 items"),
        ("hobit", "no item with the id or title 'hobit'. Closest: id-21: The Hobbit"),
        ("rocky 4", "no item"),
        ("", "no item with the id or title ''$"),
    ],
)
def test_the_terminal_does_not_guess(text, message):
    with pytest.raises(InputError, match=message):
        find_item(CATALOGUE, text)


def test_a_search_that_builds_on_an_earlier_one_reads_only_what_changed_and_finds_the_same(monkeypatch):
    earlier = ItemSearch(CATALOGUE)
    changes = Catalogue(["id-3", "new"], ["Predator (1987)", "Alien: Romulus (2024)"])
    later = CATALOGUE.merged(changes).select(np.arange(len(CATALOGUE), 0, -1))  # in another order, less the first
    popularity = np.random.default_rng(0).random(len(later))
    fresh = ItemSearch(later, popularity)

    read = []
    monkeypatch.setattr(items, "title_names", lambda item: read.append(item.title) or title_names(item))
    updated = ItemSearch(later, popularity, earlier=earlier)
    assert sorted(read) == sorted(changes.titles)
    for title in [*CATALOGUE.titles, *changes.titles]:
        for query in (title, title[:4], title[1:]):
            assert updated.find(query, 50).tolist() == fresh.find(query, 50).tolist(), query
    assert CATALOGUE.title(earlier.find("aliens", 1)[0]) == "Aliens (1986)"


def test_an_item_that_a_filter_rules_out_is_not_found_and_changes_no_result():
    titles = ["Rollins", "Collins", "Red Rollins Mug"]
    among = np.array([False, True, False])
    assert 1 not in ItemSearch(shop(titles)).find("rollins", 5, least_match=0.8)
    assert ItemSearch(shop(titles)).find("rollins", 5, among=among).tolist() == [1]


def test_a_word_of_very_many_items_still_finds_the_best_known_and_counts_for_the_rest(monkeypatch):
    monkeypatch.setattr(candidates, "MAX_FROM_ONE_MATCH", 20)
    monkeypatch.setattr(candidates, "SAMPLING_STEP", 2)
    search = ItemSearch(shop([f"Mug {number}" for number in range(300)] + ["Teal Bowl", "Teal Enamel Mug"]))
    assert search.find("mug", 3).tolist() == [0, 1, 2]
    assert search.find("mug teal", 1).tolist() == [301]
    assert search.find("mug", 3, among=np.arange(302) >= 290).tolist() == [290, 291, 292]
