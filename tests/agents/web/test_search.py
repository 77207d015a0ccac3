import numpy as np
import pytest

from coldstart_gym.agents.serving.web.search import TitleSearch

TITLES = [
    "Star Wars: Episode IV - A New Hope (1977)",
    "Godfather: Part II, The (1974)",
    "Godfather, The (1972)",
    "Aliens (1986)",
    "Alien (1979)",
    "Amélie (2001)",
    "Spider-Man (2002)",
    "Batman (1989)",
    "Schindler's List (1993)",
    "Straße nach Tromsø",
    "千と千尋の神隠し",
    "Брат (1997)",
    "The Hobbit",
    "1917",
    "1918",
    "2001: A Space Odyssey (1968)",
    "Alien (2030)",
    "Godfather Returns, The (2030)",
    "Star Trek (2009)",
]
CAPTIONS = ["J. R. R. Tolkien" if title == "The Hobbit" else "" for title in TITLES]


@pytest.fixture(scope="module")
def search():
    index = TitleSearch(TITLES, CAPTIONS, -np.arange(len(TITLES), dtype=float))
    return lambda query: [TITLES[position] for position in index.find(query, 5)]


@pytest.mark.parametrize(
    ("query", "beginning"),
    [
        ("STAR WARS", "Star Wars"),
        ("star tr", "Star Trek"),
        ("star wras", "Star Wars"),
        ("starwars", "Star Wars"),
        ("the godfather", "Godfather, The"),
        ("teh godfather", "Godfather, The"),
        ("2001", "2001: A Space"),
        ("alien 2030", "Alien (2030)"),
        ("1979", "Alien (1979)"),
        ("godfahter", "Godfather, The"),
        ("godfather part ii", "Godfather: Part II"),
        ("alien", "Alien (1979)"),
        ("amelie", "Amélie"),
        ("AME\u0301LIE", "Amélie"),
        ("spiderman", "Spider-Man"),
        ("spidreman", "Spider-Man"),
        ("bat man", "Batman"),
        ("schindlers", "Schindler"),
        ("strasse tromso", "Straße"),
        ("千尋", "千と"),
        ("брат", "Брат"),
        ("tolkien", "The Hobbit"),
    ],
)
def test_the_meant_title_comes_first(search, query, beginning):
    assert search(query)[0].startswith(beginning)


def test_the_better_known_of_equal_matches_comes_first(search):
    assert search("star") == [TITLES[0], TITLES[-1]]


def test_a_number_is_not_taken_for_its_neighbour(search):
    assert search("1918") == ["1918"]


@pytest.mark.parametrize("query", ["", "  ", "?!", "zzzzqqq", "\x00", ".*"])
def test_nonsense_finds_nothing(search, query):
    assert search(query) == []
