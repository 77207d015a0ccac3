"""Cells of an item file as people and programs write them."""

import numpy as np
import pandas as pd
import pytest

from coldstart_gym.data.items import read_items
from coldstart_gym.data.items.catalogues import read_catalogue

NAN = np.nan


def column(header, cells, **options):
    return read_items(pd.DataFrame({"item": range(len(cells)), header: cells}), **options)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12.00 USD", "1,299.50 USD"], [12, 1299.5]),
        (["1 299,99", "1\u202f000 €", "12,50\xa0€"], [1299.99, 1000, 12.5]),
        (["1.299", "12,50", "2.500"], [1299, 12.5, 2500]),
        (["1.299", "950", "2.500"], [1299, 950, 2500]),
        (["1.299", "12.5"], [1.299, 12.5]),
        (["1,299", "950"], [1299, 950]),
        (["1,299", "0,5"], [1.299, 0.5]),
        (["R$ 1.299,00", "R$ 5,00"], [1299, 5]),
        (["CHF 1'299.50", "CHF 12.-"], [1299.5, 12]),
        (["Rs. 1,29,999", "₹499"], [129999, 499]),
        (["1200円", "¥1,500"], [1200, 1500]),
        (["12 zł", "-3,50 zł", "1.234.567 zł"], [12, -3.5, 1234567]),
        (["5", "#DIV/0!", "#WERT!", "#REF!"], [5, NAN, NAN, NAN]),
        (["\uff11\uff12\uff0e\uff15", "7"], [12.5, 7]),
        (["5", "7", "on request"], [5, 7, NAN]),
    ],
)
def test_prices(cells, values):
    np.testing.assert_equal(column("price", cells).numbers["price"], values)


@pytest.mark.parametrize(
    "cell", ["March 5, 2019", "5 Mar 2019", "5. März 2019", "2019年3月5日", "2019/03/05", "3/5/19", "2019-03-05T10:00Z"]
)
def test_a_date_is_its_year(cell):
    assert column("release date", [cell, "1995"]).numbers["release date"].tolist() == [2019, 1995]


def test_dates_that_are_plain_numbers():
    dates = ["43466", "20190305", "1546300800", "1577836799000", "2019"]
    assert column("release date", dates).numbers["release date"].tolist() == [2019] * 5


def test_dates_and_measures_under_other_headers():
    assert column("added", ["March 5, 2019"], attributes="added").numbers["added"] == [2019]
    assert column("runtime", ["142 min", "90 min"]).numbers["runtime"].tolist() == [142, 90]
    assert column("season", ["Season 1", "Season 2"]).labels["season"] == [("Season 1",), ("Season 2",)]
    assert list(column("rating", ["PG-13", "R", "TV-14"]).labels) == ["rating"]


@pytest.mark.parametrize(
    ("header", "cells", "said"),
    [
        ("pages", ["100"] * 9 + ["many"], "'pages' is left blank in 1 cell(s) that are no numbers: 'many'"),
        ("size", ["38"] * 9 + ["M"], "'size' is read as labels, though it is mostly numbers: it has 'M'"),
        ("price", ["5 to 9", "from 6"], "'price' is read as labels"),
        ("price", ["5 EUR", "6 USD"], "'price' mixes EUR, USD"),
        ("price", ["1.299", "2.499"], "'price' has 1.299, whose point is read as a decimal point"),
    ],
)
def test_a_doubt_about_numbers_is_said(header, cells, said):
    assert said in "\n".join(column(header, cells).notes())


@pytest.mark.parametrize(
    ("several", "one"),
    [
        ("Children's|Comedy", "Comedy"),
        ("Children&#039;s; Comedy", "Comedy"),
        ("""["Children's", 'Comedy']""", "['Comedy']"),
        ("""["Children's" 'Comedy']""", "['Comedy']"),
        ('["Children\\u0027s", "Comedy"]', '["Comedy"]'),
        ("""[{"id": 1, "name": "Children's"}, {"id": 2, "name": "Comedy"}]""", "[{'id': 2, 'name': 'Comedy'}]"),
        ("{Children's,Comedy}", "{Comedy}"),
        ("""{"Children's","Comedy"}""", '{"Comedy"}'),
        (["Children's", "Comedy"], ["Comedy"]),
    ],
)
def test_lists_in_any_spelling_and_under_any_header(several, one):
    assert column("x", [several, one]).labels == {"x": [("Children's", "Comedy"), ("Comedy",)]}


@pytest.mark.parametrize(
    ("header", "cells", "labels"),
    [
        ("sizes", ["38,39", "42"], [("38", "39"), ("42",)]),
        ("Größe", ["38,39", "42"], [("38", "39"), ("42",)]),
        ("sizes", ["7.5|8|9", "8|9.5|10"], [("7.5", "8", "9"), ("8", "9.5", "10")]),
        ("author", ["Tolkien, J. R. R.", "Le Guin"], [("Tolkien, J. R. R.",), ("Le Guin",)]),
        ("category", ["Sci-Fi/Fantasy", "Crime"], [("Sci-Fi/Fantasy",), ("Crime",)]),
        ("category", ["Food, Drink > Tea", "Toys"], [("Food, Drink", "Food, Drink > Tea"), ("Toys",)]),
        ("categories", [r"Home &gt; Cups\, Jugs, Sale"], [("Home", "Home > Cups, Jugs", "Sale")]),
        ("categories", ["Default Category/Men/Tops,Default Category/Sale"], [("Men", "Men > Tops", "Sale")]),
        ("category", ["Home/Mugs/", "Home/Pots/"], [("Home", "Home > Mugs"), ("Home", "Home > Pots")]),
    ],
)
def test_labels_and_paths(header, cells, labels):
    assert column(header, cells).labels == {header: labels}


@pytest.mark.parametrize(
    ("label", "ids"), [("clothing", "abc"), ("Clothing > Shirts", "a"), ("clothing>shirts", "a"), ("Shirts", "ad")]
)
def test_a_category_finds_its_subcategories(label, ids):
    paths = ["Clothing > Shirts", "Clothing>Hats", "Clothing", "Sport > Shirts"]
    catalogue = read_catalogue(pd.DataFrame({"item": list("abcd"), "category": paths}))
    assert "".join(catalogue.ids[catalogue.matching({"category": label})]) == ids


@pytest.mark.parametrize(
    "cell",
    [
        "/w_2,h_2/a.jpg, /b.jpg",
        "/w_2,h_2/a.jpg,/b.jpg",
        "/w_2,h_2/a.jpg|/b.jpg",
        '["/w_2,h_2/a.jpg", "/b.jpg"]',
        '[{"thumb": "/b.jpg", "large": "/w_2,h_2/a.jpg"}]',
    ],
)
def test_the_first_of_several_pictures_is_taken(cell):
    assert column("Images", [cell]).images == ["/w_2,h_2/a.jpg"]


def test_entities_and_markup_are_not_part_of_the_text():
    titles = ["Gintama&#039;", "Tom &amp;amp; Jerry", "Salt&notes", "a <b> c"]
    assert column("title", titles).titles == ["Gintama'", "Tom & Jerry", "Salt&notes", "a <b> c"]
    items = read_items(pd.DataFrame({"item": [1], "title": "A", "Body (HTML)": "<p>Tea &amp; <b>cake</b></p>"}))
    assert items.texts == {"Body (HTML)": ["Tea & cake"]}


@pytest.mark.parametrize(
    "header",
    [
        "Buy price GBP",
        "EK netto",
        "Einkaufspreis",
        "Prix d'achat",
        "Price (wholesale)",
        "Vendor price",
        "Landed",
        "GM%",
    ],
)
def test_numbers_under_an_unknown_header_are_stored_only_on_request(header):
    assert column(header, ["4.50", "3"]).left_out == (header,)
    assert list(column(header, ["4.50", "3"], attributes=[header]).numbers) == [header]


@pytest.mark.parametrize("header", ["Lieferanten", "Vendor notes", "Factory country", "Sourced from", "Brand sales"])
def test_so_is_text(header):
    assert column(header, ["Acme", "Acme"]).left_out == (header,)


@pytest.mark.parametrize(
    "header", ["Regulärer Preis", "Tarif promo", "Variant Compare At Price", "UnitPrice", "Poids (kg)"]
)
def test_a_shops_public_numbers_are_stored(header):
    assert list(column(header, ["4.50", "3"]).numbers) == [header]
