import numpy as np
import pandas as pd
import polars as pl
import pytest

from coldstart_gym import InputError
from coldstart_gym.data.items import read_items


def test_each_column_is_sorted_into_its_kind(saved):
    items = read_items(
        saved(
            "sku,name,genres,authors,brand,price,released,description,image_url,ean,link\n"
            'a,Mug,Home|Gift,"Ann Lee, Bo Li",Acme,$4.50,2019-05-01,Holds tea.,/img/a.jpg,1001,https://a.example\n'
            "b,Cup,(no genres listed),Bo Li,ACME,,01-Jan-1995,,,1002,https://b.example\n"
        )
    )
    assert (items.ids, items.titles, items.images) == (["a", "b"], ["Mug", "Cup"], ["/img/a.jpg", ""])
    assert items.labels == {
        "genres": [("Home", "Gift"), ()],
        "authors": [("Ann Lee", "Bo Li"), ("Bo Li",)],
        "brand": [("Acme",), ("Acme",)],
    }
    assert items.texts == {"description": ["Holds tea.", ""]}
    np.testing.assert_equal(items.numbers, {"price": [4.5, np.nan], "released": [2019, 1995]})


def test_recboles_types(saved):
    header = "item_id:token\tmovie_title:token_seq\tclass:token_seq\tshop:token\tyear:float\n"
    items = read_items(saved(header + "7\tToy Story\tComedy Family\t3\t1995\n", "films.item"))
    assert (items.titles, items.labels) == (["Toy Story"], {"class": [("Comedy", "Family")], "shop": [("3",)]})
    assert items.numbers["year"] == [1995]


def test_lists_in_frames_are_labels_or_vectors():
    columns = {"item": [1, 2], "tags": [["a", "b"], ["b"]], "embedding": [[0.5, 1e-7], [-1.0, 2.0]]}
    for frame in pd.DataFrame(columns), pl.DataFrame(columns):
        items = read_items(frame)
        assert (items.ids, items.titles, items.labels) == (["1", "2"], ["", ""], {"tags": [("a", "b"), ("b",)]})
        np.testing.assert_array_equal(items.vectors["embedding"], columns["embedding"])


def test_an_export_keeps_only_what_describes_the_item(saved):
    items = read_items(saved("customer,sku,title,aisle\nann,a,Mug,Home\nbo,a,Mug,Home\ncy,a,broken,Home\n"))
    assert (items.titles, items.labels) == (["Mug"], {"aisle": [("Home",)]})


def test_movielens_flags_become_genres(saved):
    flags = "|".join("1" if genre in (1, 18) else "0" for genre in range(19))
    items = read_items(saved(f"1|Café (1995)|01-Jan-1995||http://a.example|{flags}\n".encode("latin-1"), "u.item"))
    assert (items.titles, items.labels) == (["Café (1995)"], {"genres": [("Action", "Western")]})


def test_numbered_columns_are_one_vector():
    vectors = np.random.default_rng(0).normal(size=(3, 8))
    items = read_items(pd.DataFrame(vectors).add_prefix("emb_").assign(item=[1, 2, 3], year=1995).iloc[::-1])
    assert list(items.numbers) == ["year"]
    np.testing.assert_array_equal(items.vectors["emb"], vectors)


@pytest.mark.parametrize("odd", ["coming soon", "javascript:alert(1)", "images/3"])
@pytest.mark.parametrize("header", ["image", "media"])
def test_one_odd_cell_leaves_a_column_of_pictures_what_it_is(saved, header, odd):
    items = read_items(saved(f"id,title,{header}\na,Mug,a.jpg?v=2\nb,Cup,b.png?v=2\nc,Pot,{odd}\n"))
    assert items.images == ["a.jpg?v=2", "b.png?v=2", odd]
    assert not items.labels


EXPORT = {
    "sku": ["a", "b"],
    "Cost per item": [2.5, 3],
    "Supplier": ["Acme", "Zeta"],
    "unitCosts": [1, 2],
    "Purchase price": [2, 3],
    "Notes": ["overstocked", ""],
    "buyer": ["ann@example.org", ""],
    "Tasting notes": ["plum", "oak"],
    "costume": ["pirate", "witch"],
    "price": [5, 6],
    "image": ["mug@2x.webp", "cup@2x.webp"],
}


def test_columns_that_are_not_known_to_be_public_are_left_out():
    items = read_items(pd.DataFrame(EXPORT))
    assert [*items.labels, *items.numbers, *items.texts] == ["Tasting notes", "price"]
    assert items.left_out == ("Cost per item", "Supplier", "unitCosts", "Purchase price", "Notes", "buyer", "costume")
    assert items.images == EXPORT["image"]


def test_the_user_names_the_columns_to_keep():
    items = read_items(pd.DataFrame(EXPORT), attributes=["supplier", "price"])
    assert [*items.labels, *items.numbers, *items.texts] == ["Supplier", "price"]
    with pytest.raises(InputError, match=r"no attribute 'colour'.*'Supplier'"):
        read_items(pd.DataFrame(EXPORT), attributes="price, colour")
