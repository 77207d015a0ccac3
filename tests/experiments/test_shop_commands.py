"""What a shop leaves out stays out, through `fit`, `add-items`, a refit and `recommend`."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from coldstart_gym import Catalogue, fit, load_model
from coldstart_gym.data.items import read_items

SKUS = [f"0{number:02}" for number in range(12)]
DRAFT, SOLD_OUT, GONE, POSTAGE = SKUS[:4]
PRODUCTS = pd.DataFrame(
    {
        "sku": SKUS,
        "title": [f"Mug {sku}" for sku in SKUS],
        "category": ["Home", "Gifts"] * 6,
        "price": 5,
        "image": "/mug.jpg",
        "status": ["draft" if sku == DRAFT else "active" for sku in SKUS],
        "stock": [0 if sku == SOLD_OUT else 3 for sku in SKUS],
    }
)
LISTED = PRODUCTS[PRODUCTS["sku"] != GONE]
ORDERS = pd.DataFrame(
    [(user, sku) for user in range(40) for sku in np.random.default_rng(user).choice(SKUS, 4, replace=False)],
    columns=["user", "sku"],
)


@pytest.fixture(scope="module")
def shop_model():
    return fit(ORDERS, 2, items=read_items(LISTED, attributes="category"), exclude_items=[POSTAGE])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, shop_model):
    monkeypatch.chdir(tmp_path)
    ORDERS.to_csv("orders.csv", index=False)
    LISTED.to_csv("products.csv", index=False)
    shop_model.save("model.npz")


def test_unpublished_items_are_not_asked_about_or_found(command):
    model = load_model("model.npz")
    assert set(model.item_ids[~model.catalogue.published]) == {DRAFT, GONE}
    assert set(model.item_ids[model.askable]) == set(SKUS) - {DRAFT, GONE, POSTAGE}
    with pytest.raises(SystemExit, match="no item with the id or title"):
        command("recommend", "model.npz", "--like", f"Mug {DRAFT}")


def test_added_items_bring_back_nothing_that_was_withheld(command, shop_model):
    command("add-items", "model.npz", "products.csv")
    for model in load_model("model.npz"), load_model("model.npz").add_items(read_items(LISTED)):
        attributes = model.catalogue.attributes
        assert (attributes.names, attributes.images, POSTAGE in model.item_ids) == (["category"], None, False)
        assert (model.catalogue.recommendable == shop_model.catalogue.recommendable).all()
    command("add-items", "model.npz", "products.csv", "--attributes", "price")
    assert load_model("model.npz").add_items(LISTED).catalogue.attributes.names == ["category", "price"]


def test_a_model_that_does_not_say_what_was_withheld_gets_no_new_columns(shop_model):
    catalogue = shop_model.catalogue
    old = shop_model.with_catalogue(
        Catalogue(catalogue.ids, catalogue.titles, replace(catalogue.attributes, choices=None))
    )
    assert old.add_items(LISTED).add_items(LISTED).catalogue.attributes.names == ["category"]


def test_added_items_update_stock_and_publication(shop_model):
    def hidden(model):
        return set(model.item_ids[~model.catalogue.recommendable])

    assert hidden(shop_model) == {DRAFT, SOLD_OUT, GONE}
    feed = pd.DataFrame({"sku": [DRAFT, SOLD_OUT, GONE, "011", "pallet"], "stock": [5, 5, 5, 0, 5]})
    restocked = shop_model.add_items(feed)
    assert hidden(restocked) == {DRAFT, GONE, "011", "pallet"}  # two of them would be bare ids
    assert hidden(restocked.add_items(PRODUCTS.assign(status="active", stock=1))) == {"pallet"}


def test_a_shop_that_counts_no_stock_is_not_sold_out():
    assert fit(ORDERS, 2, items=PRODUCTS.assign(stock=0), independent=True).catalogue.recommendable.sum() == 11


def test_a_refit_that_forgets_a_file_needs_force(command, shop_model):
    refit = ["fit", "orders.csv", "--groups", 2, "--independent", "--exclude-items", POSTAGE]
    before = Path("model.npz").read_bytes()
    with pytest.raises(SystemExit, match="give --items FILE again, or --force"):
        command(*refit)
    assert Path("model.npz").read_bytes() == before

    Path("users.csv").write_text("user,country\n" + "".join(f"{user},{user % 2}\n" for user in range(40)))
    command(*refit, "--items", "products.csv", "--attributes", "category", "--users", "users.csv")
    with pytest.raises(SystemExit, match="give --users FILE again"):
        command(*refit, "--items", "products.csv")
    command(*refit, "--force")
    assert load_model("model.npz").titles is None


@pytest.mark.parametrize("forgotten", ["--attributes", "--exclude-items"])
def test_a_refit_brings_back_nothing_that_was_withheld(command, forgotten):
    flags = {"--attributes": "category", "--exclude-items": POSTAGE}
    del flags[forgotten]
    with pytest.raises(SystemExit, match=f"bring back what {forgotten} kept out"):
        command("fit", "orders.csv", "--items", "products.csv", *flags.popitem())


@pytest.mark.parametrize("copies", [1, 5], ids=["leaning on the catalogue", "enough orders"])
def test_guessed_counts_do_not_stand_in_the_way_of_a_refit(command, copies):
    orders = pd.concat([ORDERS.assign(user=ORDERS["user"] + 100 * copy) for copy in range(copies)])
    orders.to_csv("orders.csv", index=False)
    unsold = PRODUCTS.iloc[4:].assign(sku=lambda rows: "unsold" + rows["sku"])
    pd.concat([PRODUCTS, unsold]).to_csv("products.csv", index=False)
    refit = ["fit", "orders.csv", "--items", "products.csv", "--groups", 2, "--out", "shop.npz"]
    command(*refit)
    assert (load_model("shop.npz").tastes.prior_share > 0) == (copies == 1)
    pd.concat([orders.head(1).assign(user=99), orders]).to_csv("orders.csv", index=False)  # the newest first
    command(*refit)
    assert f"{40 * copies + 1} users" in load_model("shop.npz").origin
    orders.head(80).to_csv("orders.csv", index=False)
    with pytest.raises(SystemExit, match="a model of other data"):
        command(*refit)


def test_a_goodreads_library_is_one_readers(command):
    ratings = ORDERS.assign(rating=np.arange(len(ORDERS)) % 5 + 1)
    fit(ratings, 2).save("books.npz")
    rows = [f'{500 + at},Book,Writer,"=""{sku}""","=""""",{at},3.9,read\n' for at, sku in enumerate(SKUS[:5])]
    Path("library.csv").write_text(
        "Book Id,Title,Author,ISBN,ISBN13,My Rating,Average Rating,Exclusive Shelf\n" + "".join(rows)
    )
    flags = ["--item", "ISBN", "--rating", "My Rating", "--unrated", 0, "--count", 12, "--json"]
    listed = json.loads(command("recommend", "books.npz", "library.csv", *flags))["recommendations"]
    assert {entry["item"] for entry in listed} == set(SKUS) - set(SKUS[1:5])
