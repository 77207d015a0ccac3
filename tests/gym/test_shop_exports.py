"""Item files in the shapes that shops export."""

import numpy as np
import pandas as pd
import pytest

from coldstart_gym.data.items import read_items
from coldstart_gym.data.items.catalogues import read_catalogue
from coldstart_gym.lists.unrated import NEVER_SOLD_PLACES, NEW_PLACES, UNDATED_PLACES, allowances


def ids_where(catalogue, mask):
    return " ".join(catalogue.ids[mask])


def product_of(catalogue):
    return " ".join(catalogue.ids[catalogue.products])


SHOPIFY = """\
Handle,Title,Type,Published,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,\
Variant Inventory Policy,Variant Price,Variant Compare At Price,Image Src,Variant Image,Cost per item,Status
cap,Cap,Hat,TRUE,Size,S,'01,shopify,0,deny,5.00,9.00,/cap.jpg,,2,active
cap,,,,,M,'02,shopify,0,continue,6.00,,/cap-back.jpg,,2,
cap,,,,,L,'03,shopify,4,deny,7.00,,,/cap-large.jpg,2,
cap,,,,,,,,,,,,/cap-side.jpg,,,
mug,Mug,Cup,TRUE,Color,Red,04,shopify,5,deny,8.00,,/mug.jpg,,3,archived
mug,,,,,Blue,05,shopify,5,deny,8.00,,,,3,
pot,Pot,Cup,FALSE,Title,Default Title,06,shopify,5,deny,9.00,,/pot.jpg,,3,active
tea,Tea,Food,TRUE,Title,Default Title,07,,0,deny,3.00,,/tea.jpg,,1,active
"""


def test_shopify(saved):
    items = read_catalogue(saved(SHOPIFY))
    assert list(items.titles) == ["Cap", "Cap", "Cap", "Mug", "Mug", "Pot", "Tea"]
    assert items.attributes.images[:5] == ["/cap.jpg", "/cap.jpg", "/cap-large.jpg", "/mug.jpg", "/mug.jpg"]
    assert items.attributes.of_item(1) == {
        "Type": ["Hat"],
        "Size": ["M"],
        "Variant Inventory Qty": 0,
        "Variant Price": 6,
    }
    assert product_of(items) == "01 01 01 04 04 06 07"
    assert ids_where(items, items.published) == "01 02 03 07"
    assert ids_where(items, items.recommendable) == "02 03 07"


def test_shopify_by_handle_is_in_stock_while_any_variant_is(saved):
    items = read_catalogue(read_items(saved(SHOPIFY), rated=["cap", "mug", "tea"]))
    assert list(items.titles) == ["Cap", "Mug", "Pot", "Tea"]
    assert ids_where(items, items.recommendable) == "cap tea"


WOO_ROWS = """
10,variable,,Hoodie,1,visible,1,,,Clothing > Tops,/h.jpg,
11,variation,H-R,Hoodie - Red,1,visible,0,0,"45,50",,,id:10
12,variation,H-B,Hoodie - Blue,1,visible,backorder,0,45,,/blue.jpg,id:10
20,variable,V,Vest,-1,visible,1,,,Clothing,/v.jpg,
21,variation,V-R,Vest - Red,1,visible,1,3,20,,,V
30,simple,,Hat,1,hidden,1,,7,Clothing,/hat.jpg,
"""


@pytest.mark.parametrize(
    "header",
    [
        "ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Stock,Regular price,Categories,Images,Parent",
        "ID,Typ,Artikelnummer,Name,Veröffentlicht,Sichtbarkeit im Katalog,Vorrätig?,Bestand,Regulärer Preis,"
        "Kategorien,Bilder,Übergeordnetes Produkt",
        "ID,Type,UGS,Nom,Publié,Visibilité dans le catalogue,En stock ?,Stock,Tarif régulier,Catégories,Images,Parent",
        "ID,Tipo,SKU,Nombre,Publicado,Visibilidad en el catálogo,¿En inventario?,Inventario,Precio normal,"
        "Categorías,Imágenes,Superior",
    ],
    ids=["English", "German", "French", "Spanish"],
)
def test_woocommerce(saved, header):
    price, categories = header.split(",")[8:10]
    path = saved(header + WOO_ROWS)
    items = read_catalogue(read_items(path, rated=["11", "12", "30"]))
    assert (product_of(items), items.title(1), items.image(1)) == ("10 10 10 20 20 30", "Hoodie - Red", "/h.jpg")
    assert ids_where(items, items.published) == "10 11 12"
    assert ids_where(items, items.recommendable) == "10 12"
    assert ids_where(items, items.matching({categories: "Clothing", price: (40, 46)})) == "11 12"

    by_sku = read_items(path, rated=["H-R", "V-R"])
    assert product_of(read_catalogue(by_sku)) == "H-B H-B V V"
    assert any("1 row(s) with no id" in note and "'Hat'" in note for note in by_sku.notes())


def test_merchant_center(saved):
    rows = [
        "id\ttitle\tavailability\tprice\tsale price\titem group id\tcost_of_goods_sold",
        "a\tMug\tout of stock\t12.00 USD\t9.00 USD\tmug\t3.00 USD",
        "b\tMug\tin_stock\t12.00 USD\t\tmug\t3.00 USD",
        "c\tPot\tpreorder\t30.00 USD\t\t\t8.00 USD",
        "d\tJug\thttps://schema.org/SoldOut\t15.00 USD\t\t\t4.00 USD",
    ]
    items = read_catalogue(saved("\n".join(rows)))
    assert (product_of(items), ids_where(items, items.recommendable)) == ("a a c d", "b c")
    assert items.attributes.of_item(1) == {"availability": ["in_stock"], "price": 12}
    assert ids_where(items, items.matching({"price": (None, 20)})) == "a b d"


def test_magento(saved):
    items = read_catalogue(
        saved(
            "sku,store_view_code,name,categories,product_online,price,qty,is_in_stock,configurable_variations\n"
            'T,,Tee,Default Category/Men/Tops,1,20,0,1,"sku=T-M,size=M|sku=T-S,size=S"\n'
            "T,de,Hemd,,1,22,,,\n"
            "T-M,,Tee M,,1,20,0,0,\n"
            "T-S,,Tee S,,1,20,5,1,\n"
            "U,,Cap,Default Category/Men,2,9,5,1,\n"
        )
    )
    assert (items.title(0), items.attributes.numbers["price"][0], product_of(items)) == ("Tee", 20, "T T T U")
    assert ids_where(items, items.recommendable) == "T T-S"
    assert ids_where(items, items.matching({"categories": "Men > Tops"})) == "T T-M T-S"


def test_etsy(saved):
    items = read_catalogue(
        saved(
            "TITLE,PRICE,QUANTITY,TAGS,IMAGE1,IMAGE2,VARIATION 1 NAME,VARIATION 1 VALUES,SKU\n"
            'Ring,20,0,"silver,gift",/a.jpg,/b.jpg,Size,"S,M","a1,a2"\n'
            "Bowl,30,2,gift,,/c.jpg,,,b\n"
        )
    )
    assert (items.attributes.images, ids_where(items, items.recommendable)) == (["/a.jpg", "/a.jpg", "/c.jpg"], "b")
    assert product_of(items) == "a1 a1 b"
    assert items.attributes.of_item(1) == {"TAGS": ["silver", "gift"], "Size": ["S", "M"], "PRICE": 20, "QUANTITY": 0}


@pytest.mark.parametrize(
    ("header", "cells", "published"),
    [
        ("is_active", "1 0", "a"),
        ("discontinued", "no yes", "a"),
        ("deleted_at", " 2024-01-01", "a"),
        ("state", "Active Draft", "a"),
        ("published", "1999 2004", "a b"),
        ("status", "Released Ended", "a b"),
    ],
)
def test_only_a_column_about_publication_withdraws_an_item(saved, header, cells, published):
    first, second = cells.split(" ")
    items = read_catalogue(saved(f"id,title,{header}\na,A,{first}\nb,B,{second}\n"))
    assert ids_where(items, items.published) == published


def test_a_series_is_kept_without_the_place_in_it(saved):
    items = read_catalogue(saved("id,title,series\na,A,Discworld #1\nb,B,\nc,C,Discworld #2\nd,D,\n"))
    assert (items.series.tolist(), items.attributes.series[0]) == ([0, 1, 0, 3], "Discworld")


def test_a_repeated_id_puts_only_its_own_cells_in_doubt(saved):
    items = read_items(saved("id,title,price\na,A,1\nb,B,2\nb,B,3\nc,C,4\nc,C,4\nc,C,5\nd,D,6\nTotal,,25\n"))
    assert (items.ids, str(items.numbers["price"].tolist())) == (list("abcd"), "[1.0, nan, 4.0, 6.0]")
    assert "'price' is left blank for 'b', whose rows disagree" in items.notes()[-1]


def test_a_column_that_numbers_the_rows_does_not_replace_the_ids(saved):
    path = saved("id,item_id,title\n1,2,A\n2,3,B\n3,9,C\n")
    assert read_items(path, rated=["1", "2", "3"]).title_by_id() == {"2": "A", "3": "B", "9": "C"}
    assert read_items(saved("id,title,artist\n1,Song,Band\n")).ids == ["1"]


def test_an_empty_column_of_ids_gives_way_to_another(saved):
    assert read_items(saved("Handle,Title,Variant SKU\ntee,Tee,\nmug,Mug,\n")).ids == ["mug", "tee"]


def test_the_notes_name_every_column(saved):
    notes = "\n".join(read_items(saved(SHOPIFY)).notes())
    for header in SHOPIFY.partition("\n")[0].split(","):
        assert header in notes or header.startswith("Option1")


def places_of_the_last_two(**columns):
    """The other four items have sold."""
    catalogue = read_catalogue(pd.DataFrame({"sku": [*"abcdef"], "name": [*"ABCDEF"], **columns}))
    return allowances(catalogue, np.arange(6) >= 4).places[4:].tolist()


@pytest.mark.parametrize("header", ["created_at", "Date Added", "Published At", "Launch date", "Erstellt am"])
def test_the_day_of_listing_tells_new_from_never_sold(header):
    days = [f"{year}-05-06 10:00" for year in (2021, 2022, 2023, 2024, 2021, 2025)]
    assert places_of_the_last_two(**{header: days}) == [NEVER_SOLD_PLACES, NEW_PLACES]


def test_an_old_book_is_new_if_it_has_just_been_listed():
    added = [2021, 2022, 2023, 2024, 2021, 2025]
    assert places_of_the_last_two(year=[1990, 1991, 1992, 1993, 1999, 1950], added=added) == [
        NEVER_SOLD_PLACES,
        NEW_PLACES,
    ]


def test_the_year_in_which_most_items_came_makes_none_new():
    assert places_of_the_last_two(created_at=["2025-03-01"] * 5 + ["2026-01-02"]) == [UNDATED_PLACES, NEW_PLACES]


@pytest.mark.parametrize(
    ("header", "offered", "withdrawn"),
    [
        ("publish_status", "published", "draft"),
        ("Lifecycle", "Active", "Retired"),
        ("Status", "publish", "future"),
        ("status", 1, 0),
        ("Availability", "In Stock", "Temporarily out of stock"),
        ("Availability", "Available", "Out of print"),
    ],
)
def test_other_ways_to_withdraw_an_item(header, offered, withdrawn):
    catalogue = read_catalogue(pd.DataFrame({"sku": [*"abc"], "name": [*"ABC"], header: [offered, offered, withdrawn]}))
    assert catalogue.recommendable.tolist() == [True, True, False]


@pytest.mark.parametrize("header", ["parent_item_id", "Master SKU", "variant_group"])
def test_other_names_for_a_parent(header):
    assert product_of(read_catalogue(pd.DataFrame({"sku": [*"abc"], "name": [*"ABC"], header: [*"ppq"]}))) == "a a c"
