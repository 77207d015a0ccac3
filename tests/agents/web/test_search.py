"""What the server's search reads of the item file."""

import pandas as pd

from coldstart_gym.data.items import read_items


def test_search_reads_public_columns_only_and_gives_a_product_once(serve, films):
    others = [f"Number {number} of many" for number in range(3, films.items)]
    columns = {
        "item": films.item_ids,
        "title": ["Zebra mug, small", "Zebra mug, large", "Zebra plate", *others],
        "parent": ["mug", "mug", *[""] * (films.items - 2)],
        "original_title": ["", "", "Assiette rayée", *others],
        "internal title": ["Loss leader", "", "", *others],
        "Vendor": ["Acme"] * 3 + ["Zeta"] * len(others),
    }
    api = serve(films.add_items(read_items(pd.DataFrame(columns), attributes=list(columns)[3:])))

    def found(query):
        return [card["title"] for card in api.get("/v1/search", params={"q": query}).json()["items"]]

    assert found("assiette rayee") == ["Zebra plate"]
    assert found("loss leader") == found("acme") == []
    assert len(found("zebra")) == 2
    assert found("large zebra mug")[0] == "Zebra mug, large"


def test_topics_are_found_by_name_or_by_a_public_word_and_only_on_request(serve, films):
    columns = {
        "item": films.item_ids,
        "title": films.titles,
        "description": [
            f"Story {number} tells of {'boxing' if number < 9 else 'life'}" for number in range(films.items)
        ],
        "internal description": [
            f"Note {number} says {'overstock' if number < 9 else 'fine'}" for number in range(films.items)
        ],
    }
    model = films.add_items(read_items(pd.DataFrame(columns), attributes=list(columns)[2:]))
    [private] = model.topics.search("overstock")
    api = serve(model)

    def found(query):
        return [card["title"] for card in api.get("/v1/search", params={"q": query, "topics": True}).json()["topics"]]

    assert [found(query)[0] for query in ("horror", "horr", "horrro")] == ["Horror"] * 3
    assert found("boxing") == ["Boxing"]
    assert found("overstock") == found("horror of the deep lagoon") == []
    state = api.call("start")["state"]
    assert api.post("/v1/answer", json={"state": state, "favourites": [private.id]}).is_client_error
    assert list(api.get("/v1/search", params={"q": "horror"}).json()) == ["items"]
