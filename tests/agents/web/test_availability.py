"""What the server shows of a shop's drafts and sold-out items."""

import pandas as pd
import pytest

from coldstart_gym.catalogue import Attributes, Catalogue
from coldstart_gym.data.items import read_items


@pytest.fixture(scope="module")
def shop(films):
    """Every third film is a draft of a secret collection, and the next is sold out."""
    kinds = [position % 3 for position in range(films.items)]
    columns = {
        "item": films.item_ids,
        "status": ["draft" if kind == 0 else "active" for kind in kinds],
        "stock": [0 if kind == 1 else 5 for kind in kinds],
        "collection": ["Secret" if kind == 0 else "Summer" for kind in kinds],
        "Vendor": "Zeta",
        "image": [f"/pictures/{item}.jpg" for item in films.item_ids],
    }
    return films.add_items(read_items(pd.DataFrame(columns), attributes=["collection", "Vendor"]))


def test_drafts_are_not_asked_about_and_only_what_is_in_stock_is_recommended(serve, shop):
    api = serve(shop)
    drafts, in_stock = set(shop.item_ids[0::3]), set(shop.item_ids[2::3])
    reply = api.call("start")
    for _ in range(5):
        assert reply["questions"] and drafts.isdisjoint(card["id"] for card in reply["questions"])
        assert reply["recommendations"] and {card["id"] for card in reply["recommendations"]} <= in_stock
        reply = api.rate(reply, 5)


def test_search_and_filters_do_not_give_drafts_away(serve, shop):
    api = serve(shop)
    draft, sold_out = (f'"{shop.item_ids[position]}"' for position in (3, 4))
    assert draft not in api.get("/v1/search", params={"q": shop.titles[3]}).text
    assert sold_out in api.get("/v1/search", params={"q": shop.titles[4]}).text
    description = api.get("/v1/model").text
    assert "Summer" in description and "Secret" not in description and "Zeta" not in description
    mistyped = api.post("/v1/start", json={"where": {"collection": "Secrt"}}).text
    assert "Summer" in mistyped and "Secret" not in mistyped


def test_a_drafts_own_id_brings_back_neither_its_title_nor_its_picture(serve, shop):
    api = serve(shop)
    draft = str(shop.item_ids[3])
    state = api.call("start")["state"]
    view = {"with_answers": True, "topics": True, "tiles": 12, "count": 100}
    replies = [
        api.call("start", history=[{"item": draft}], **view),
        api.call("answer", state=state, favourites=[draft], **view),
        api.call("react", state=state, reactions=[{"item": draft, "reaction": "have_it"}], **view),
        api.call("recommend-from-history", history=[{"item": draft}], count=100),
        api.call("recommend", state=state, among=[draft]),
    ]
    assert replies[0]["answers"][0]["item"]["id"] == draft
    assert replies[0]["recommendations"] != api.call("start", **view)["recommendations"]  # it still counts
    for text in map(str, replies):
        assert shop.titles[3] not in text and f"/{draft}.jpg" not in text


def test_a_card_has_labels_under_a_header_in_another_language(serve, with_tastes):
    api = serve(with_tastes.add_items(Catalogue(["a"], ["Tasse"], Attributes(labels={"Marke": [("Holm",)]}))))
    assert api.get("/v1/search", params={"q": "Tasse"}).json()["items"][0]["labels"] == ["Holm"]
