"""Which items count as one product, one series or by one maker."""

import numpy as np
import pandas as pd
import pytest

from coldstart_gym import Catalogue
from coldstart_gym.catalogue import Attributes
from coldstart_gym.data.items.catalogues import read_catalogue
from coldstart_gym.lists import Audiences
from coldstart_gym.lists.calibration import genre_shares
from coldstart_gym.lists.relations import find_relations


def relations_of(titles, audiences=None, **attributes):
    """The first title is the best known. Titles with the same number in `audiences` are liked by the same people."""
    vectors = np.eye(len(titles))[audiences or [0] * len(titles)]
    catalogue = Catalogue(range(len(titles)), titles, Attributes(**attributes))
    return find_relations(catalogue, Audiences.of(np.linspace(1, 0.8, len(titles)), vectors))


def share_a_family(relations, first, second):
    starts, members = relations.families
    return bool(set(members[starts[first] : starts[first + 1]]) & set(members[starts[second] : starts[second + 1]]))


@pytest.mark.parametrize(
    "titles",
    [
        ("Birch Mug - S", "Birch Mug - L"),
        ("Birch Mug (Small)", "birch mug, size XL"),
        ("Mug S", "Mug L"),
        ("Mug - Red", "Mug (Blue)"),
        ("RED ALARM CLOCK", "ALARM CLOCK GREEN"),
        ("Steel Flask 500 ml", "Steel Flask 750ml"),
        ("The Moor", "The Moor: Graphic Novel"),
        ("The Moor", "Moor, The (25th Anniversary Edition)"),
        ("Night Train (1982)", "Night Train (Director's Cut) (1982)"),
        ("Café Noir", "CAFE NOIR"),
    ],
)
def test_forms_of_one_product(titles):
    assert relations_of(titles).products.tolist() == [0, 0]


@pytest.mark.parametrize(
    "titles",
    [
        ("Night Train (1982)", "Night Train (2011)"),
        ("Red Moon Rising (Moons, #1)", "Blue Moon Rising (Moons, #2)"),
        ("Flags: Red Sails (1993)", "Flags: White Sails (1994)"),
        ("Green Valley", "Valley"),
        ("Valley", "Valley Red"),
        ("Item 1", "Item 2"),
        ("かき", "かぎ"),
        ("", ""),
        ("!!!", "???"),
    ],
)
def test_different_products(titles):
    assert relations_of(titles).products.tolist() == [0, 1]


def test_a_colour_makes_a_variant_only_for_the_same_audience():
    assert relations_of(["Black Stone Choir", "White Stone Choir"], [0, 1]).products.tolist() == [0, 1]


@pytest.mark.parametrize(
    "options",
    [
        (" - S", " - XL", ""),
        (" - Black / S", " - Fern / M", " - Fern / L"),
        (" - M - Red", " - L - Navy", " - L - Red"),
        (" - 41", " - 42", " - 42.5"),
        (" (UK 7)", " (UK 8)", " (UK 10)"),
        (", Light Blue", ", Dark Green", ", Rust"),
        (" - S/M", " - L/XL", " - One Size"),
        (" - 32/34", " - W34 L34", " - 36/32"),
        (" S", " M", " XXL"),
    ],
)
def test_sizes_are_one_product_though_each_has_its_own_buyers(options):
    titles = [name + option for name in ("Fell Boot", "Moor Boot") for option in options]
    assert relations_of(titles, [0, 1, 2, 0, 1, 2]).products.tolist() == [0, 0, 0, 3, 3, 3]


def test_colours_with_sizes_of_their_own_are_one_product():
    titles = [f"Glass Heart {colour} {size}" for size in ("Small", "Large") for colour in ("Blue", "Green")]
    assert relations_of(titles, [0, 0, 1, 2]).products.tolist() == [0, 0, 0, 0]


def test_numbers_that_start_at_one_are_no_sizes():
    assert relations_of(["Saga - 1", "Saga - 41", "Saga - 42"]).products.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "columns",
    [
        {"Series": ["Days"] * 3, "Series Number": [3, 1, 2]},
        {"series": ["Days"] * 3, "series_index": [3.0, 1.0, 2.0], "year": [2001, 2002, 2003]},
        {"Series": ["Days #3", "Days #1", "Days, Book 2"]},
        {"Series": ["Days"] * 3, "Publication Date": ["2003-01-05", "2001-07-01", "2002-02-03"]},
    ],
)
def test_the_item_file_orders_a_series(columns):
    catalogue = read_catalogue(pd.DataFrame({"id": [*"abc"], "title": ["Dusk", "Dawn", "Noon"], **columns}))
    assert find_relations(catalogue, Audiences.of(np.ones(3))).previous.tolist() == [2, -1, 1]


def test_a_new_sequel_waits_for_the_earlier_parts_and_holds_up_none():
    catalogue = Catalogue(range(4), [f"{name} (Days, #{part})" for part, name in enumerate("BCDE", 1)])
    audiences = Audiences.of(np.ones(4), unrated=np.array([False, True, False, True]))
    assert find_relations(catalogue, audiences).previous.tolist() == [-1, 0, 0, 2]


def test_one_title_is_one_product_only_with_a_maker_in_common():
    authors = [("Ann",), ("Bo",), ("Cy", "Ann"), *((f"Other {number}",) for number in range(7))]
    titles = ["Home", "Home", "Home: A Graphic Novel", *"bcdefgh"]
    assert relations_of(titles, labels={"authors": authors}).products[:3].tolist() == [0, 1, 0]


def test_the_item_files_columns_overrule_the_titles():
    titles = ["Red Wool Hat", "Blue Wool Hat", "Scarf", "Dawn", "Dusk"]
    relations = relations_of(
        titles,
        products=["a", "b", "a", "", ""],
        series=["", "", "", "Days", "Days"],
        numbers={"year": np.array([np.nan, np.nan, np.nan, 2003, 2001])},
    )
    assert relations.products.tolist() == [0, 1, 0, 3, 4]
    assert relations.previous[3:].tolist() == [4, -1]


@pytest.mark.parametrize(
    ("titles", "previous"),
    [
        (
            ["C (Tides, #3)", "A (Tides, #1)", "B (Tides #2)", "Tale (Tides, #1.5)", "Zero (Tides, #0.5)"],
            [2, -1, 1, 1, 1],
        ),
        (["Heist 2 (1999)", "Heist, The (1995)", "Heist: Part III, The (2010)"], [1, -1, 0]),
        (["Sky War: Episode IV - Hope (1977)", "Sky War: Episode I - Gloom (1999)"], [-1, 0]),
        (["Ida Marsh and the Well (2002)", "Ida Marsh and the Key (2001)", "Ida Marsh Again (2020)"], [1, -1, -1]),
        (["Saga, Vol. 2: Embers", "Saga, Volume One"], [1, -1]),
        (["Gemini 13 (1995)", "Gemini 8 (1990)"], [-1, -1]),
        (["Heist (2008)", "Heist (1931)", "Heist 2 (2010)"], [-1, -1, 0]),
    ],
)
def test_the_order_of_a_series(titles, previous):
    assert relations_of(titles).previous.tolist() == previous


def test_titles_that_begin_or_end_alike_are_a_line_only_for_the_same_audience():
    titles = ["LUNCH BAG OWLS", "LUNCH BAG CARS", "LUNCH BAG RIVETS", "FOX WATER BOTTLE", "HEART WATER BOTTLE"]
    relations = relations_of(titles, [0, 0, 1, 2, 2])
    pairs = [(0, 1), (0, 2), (3, 4), (0, 3)]
    assert [share_a_family(relations, *pair) for pair in pairs] == [True, False, True, False]


def test_a_set_holds_its_range_or_what_it_names():
    titles = [
        "A (Tides, #1)",
        "B (Tides, #2)",
        "C (Tides, #3)",
        "Moor",
        "Both (Tides, #1-2)",
        "Boxed Set: Moor and Tides",
    ]
    authors = [("Ann",)] * 6 + [(f"Other {number}",) for number in range(20)]
    starts, members = relations_of(titles + [""] * 20, labels={"author": authors}).overlaps
    assert [sorted(members[starts[item] : starts[item + 1]]) for item in (4, 5, 2)] == [[0, 1], [0, 1, 2, 3], [5]]


def test_the_shops_own_brand_is_no_family():
    brands = [("Ours",)] * 6 + [("Acme",)] * 2 + [()] * 2
    relations = relations_of([""] * 10, labels={"Brand": brands})
    assert (share_a_family(relations, 0, 1), share_a_family(relations, 6, 7)) == (False, True)


@pytest.mark.parametrize(("maker", "genre"), [("Marke", "Kategorie"), ("Auteur", "Catégorie"), ("autor", "Género")])
def test_makers_and_genres_are_known_in_other_languages(maker, genre):
    labels = [("Acme",)] * 2 + [()] * 8
    assert share_a_family(relations_of([""] * 10, labels={maker: labels}), 0, 1)
    catalogue = Catalogue(range(10), None, Attributes(labels={genre: labels}))
    assert genre_shares(catalogue, Audiences.of(np.ones(10))).shape == (10, 1)
