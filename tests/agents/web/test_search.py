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
