import json
import pickle

import numpy as np
import pandas as pd
import pytest

from coldstart_gym import Catalogue, InputError, fit, load_model
from coldstart_gym.catalogue import Attributes
from coldstart_gym.data.items.catalogues import read_catalogue
from coldstart_gym.data.ratings import read_ratings

FILMS = pd.DataFrame(
    {
        "item": ["a", "b", "c", "d", "e"],
        "title": ["Space Wars (1977)", "Space Wars II (1980)", "Tea Time (1995)", "Tea Party (1999)", "Nothing"],
        "genres": ["Action|Sci-Fi", "Action|Sci-Fi", "Comedy", "Comedy|Drama", None],
        "ratings_count": [900, 5, 900, 5, 5],
        "poster": ["https://example.com/a.jpg", None, None, None, None],
    }
)


@pytest.fixture(scope="module")
def films():
    return read_catalogue(FILMS)


def likeness(catalogue):
    return (catalogue.features @ catalogue.features.T).toarray()


@pytest.mark.parametrize(
    ("ids", "given", "position"),
    [
        (["0770828", "x"], 770828, 0),
        (["0770828", "x"], np.float64(770828), 0),
        (["0770828", "x"], "770828", 0),
        (["007", "120", "1000"], "7", 0),
        (["007", "12"], "7", None),
        (["007", "120"], "0007", None),
        ([5, 770828], "0770828", 1),
        ([5, 7], "7.0", 1),
        (["007", "7"], 7, 1),
        (["007", "7"], "007", 0),
        (["1.10", "1.1"], "1.10", 0),
        ([5, 7], 7.5, None),
    ],
)
def test_a_number_matches_the_text_that_spells_it(ids, given, position):
    assert Catalogue(ids).index.find(given) == position


@pytest.mark.parametrize(
    ("given", "cause"), [(7, "could be '07' or '007'"), (True, "not an id"), (2.0**60, "lost its last digits")]
)
def test_an_id_in_doubt_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        Catalogue(["07", "007", "1"]).position(given)


@pytest.mark.parametrize("dtype", [float, "Int64", object])
def test_blanks_in_a_column_of_ids_are_passed_over(dtype):
    assert Catalogue(["nan", "1", "2"]).known(pd.Series([2, None, 1], dtype=dtype)).tolist() == [2, 1]


def test_a_fit_matches_ids_by_the_same_rule(cinema):
    ratings, items = cinema
    for excluded in 7, "7":
        assert "0007" not in read_ratings(ratings, exclude_items=[excluded]).item_ids
    numbered = ratings.assign(item=ratings["item"].astype(int))
    model = fit(numbered, 2, items=items, askable=["0003", "0005"], independent=True)
    assert model.catalogue.title(model.catalogue.position(7)).startswith("Film 7 ")
    assert model.item_ids[model.askable].tolist() == [3, 5]


def test_items_are_alike_by_what_they_are_and_not_by_their_success(films):
    alike = likeness(films)
    np.testing.assert_allclose(alike.diagonal(), [1, 1, 1, 1, 0], atol=1e-6)
    assert alike[0, 1] > 0.8 and alike[2, 3] > 0.8 and alike[0, 2] == 0
    assert Catalogue(["a", "b"]).features is None


def test_titles_without_spaces_share_their_words():
    features = Catalogue(range(4), ["軽い登山靴", "登山靴セット", "紅茶ポット", "白い紅茶カップ"]).features
    alike = (features @ features.T).toarray()
    assert alike[0, 1] > 0.5 and alike[2, 3] > 0.5 and alike[0, 2] == 0


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ({"Genres": "comedy"}, "cd"),
        ({"genres": ["Drama", "Action"]}, "abd"),
        ({"genres": {"all": ["Comedy", "Drama"]}}, "d"),
        ({"genres": {"any": "Comedy", "none": "Drama"}}, "c"),
        ({"genres": {"none": ["Action"]}}, "cde"),
        ({"year": (1980, 1995)}, "bc"),
        ({"year": [None, 1980]}, "ab"),
        ({"year": {"min": 1990}, "ratings_count": 5}, "d"),
        ({"genres": []}, ""),
        ({}, "abcde"),
    ],
)
def test_a_filter_means_the_same_after_json(films, where, ids):
    assert "".join(films.ids[films.matching(where)]) == ids
    assert "".join(films.ids[films.matching(json.loads(json.dumps(films.filters.plain(where))))]) == ids


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({"genre": "Comedy"}, "they have: genres"),
        ({"genres": {"none": "Comdy"}}, "try 'Comedy'"),
        ({"genres": {"most": 3}}, "takes any, all, none"),
        ({"genres": [["Comedy"]]}, "needs text"),
        ({"year": "1990"}, "finite numbers"),
        ({"year": (1990, float("nan"))}, "finite numbers"),
        ({"year": (2000, 1990)}, "swap"),
        ({"year": [1, 2, 3]}, "lowest, highest"),
        ("Comedy", "must map"),
    ],
)
def test_a_wrong_filter_is_refused(films, where, cause):
    with pytest.raises(InputError, match=cause):
        films.matching(where)


def test_a_spreadsheets_slips_make_no_item_and_no_wrong_range():
    rows = pd.DataFrame({"item": ["a", "b", "c", "d", "Total"], "price": ["10", "15", "20", "on request", "45"]})
    catalogue = read_catalogue(rows)
    assert catalogue.ids.tolist() == list("abcd")
    assert catalogue.matching({"price": [10, 20]}).tolist() == [True, True, True, False]
    with pytest.raises(InputError, match="'M'"):
        read_catalogue(rows.assign(size=["38", "40", "42", "M", ""])).matching({"size": [38, 42]})


def test_merging_appends_new_items_and_loses_nothing(films):
    news = pd.DataFrame({"item": ["f", "a"], "title": ["Tea Wars", None], "Genres": ["Comedy", None], "price": [3, 9]})
    merged = films.merged(read_catalogue(news))
    assert merged.ids.tolist() == list("abcdef")
    assert (merged.title(0), merged.image(0), merged.image(5)) == ("Space Wars (1977)", FILMS["poster"][0], None)
    known = {"genres": ["Action", "Sci-Fi"], "ratings_count": 900, "year": 1977, "price": 9}
    assert merged.attributes.of_item(0) == known
    assert "".join(merged.ids[merged.matching({"genres": "Comedy"})]) == "cdf"


def test_new_rows_take_the_kinds_and_the_id_type_of_the_old():
    old = read_catalogue(pd.DataFrame({"item": [1, 2], "size": ["M", "42"], "price": [1.5, 2]}))
    old = Catalogue([1, 2], attributes=old.attributes)
    merged = old.merged(read_catalogue(pd.DataFrame({"item": ["3"], "size": [42]})))
    assert merged.ids[merged.matching({"size": "42"})].tolist() == [2, 3]
    with pytest.raises(InputError, match="holds numbers"):
        old.merged(read_catalogue(pd.DataFrame({"item": [3], "price": ["on request"]})))


def test_embeddings_mean_the_same_in_every_form(tmp_path):
    ids = ["z", "b", "m", "a"]  # not in the order in which the reader sorts them
    vectors = np.random.default_rng(0).normal(size=(4, 8)).round(3)
    items = pd.DataFrame({"item": ids})
    wide = pd.concat([items, pd.DataFrame(vectors).add_prefix("e")], axis=1)
    wide.to_csv(tmp_path / "vectors.csv", index=False)
    np.save(tmp_path / "vectors.npy", vectors)
    lists = items.assign(vector=list(vectors))
    forms = [vectors, tmp_path / "vectors.npy", tmp_path / "vectors.csv", lists, dict(zip(ids, vectors, strict=True))]
    for catalogue in [read_catalogue(wide), read_catalogue(lists), *(read_catalogue(items, form) for form in forms)]:
        np.testing.assert_allclose(catalogue.attributes.vectors["embeddings"][catalogue.known(ids)], vectors, 1e-6)


@pytest.mark.parametrize(
    ("embeddings", "cause"),
    [
        (np.ones((4, 3)), "4 embeddings for 5"),
        ({"a": [1, 2], "b": [1]}, "one length"),
        ({"a": [1, np.inf]}, "must lie"),
        ({"x": [1, 2]}, "none of the items"),
    ],
)
def test_wrong_embeddings_are_refused(embeddings, cause):
    with pytest.raises(InputError, match=cause):
        read_catalogue(FILMS, embeddings)


def test_what_may_be_shown_survives_a_merge_and_the_model_file(cinema_model, tmp_path):
    facts = Attributes(
        published=["no", "", ""], in_stock=["", "no", ""], products=["", "p", "p"], series=["s", "", "s"]
    )
    model = cinema_model.add_items(Catalogue(["0001", "0002", "new"], ["", "", "New"], facts))
    model.add_items({"0001": "Renamed"}).save(tmp_path / "model.npz")
    catalogue = load_model(tmp_path / "model.npz").catalogue
    first, second, new = catalogue.known(["0001", "0002", "new"])
    assert np.flatnonzero(~catalogue.published).tolist() == [first]
    assert np.flatnonzero(~catalogue.recommendable).tolist() == [first, second]
    assert (catalogue.products[new], catalogue.series[new], catalogue.series[second]) == (second, first, second)


def test_a_model_keeps_its_attributes(cinema_model, tmp_path):
    model = cinema_model.add_items(embeddings={"0001": [1.0, 0.5], "0002": [0.0, 1.0], "new": [0.1, 0.9]})
    model.save(tmp_path / "model.npz")
    for copy in load_model(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)), model.replace(answers="likes"):
        assert copy.catalogue.attributes.of_item(21) == {"genres": ["Horror"], "year": 1987}
        np.testing.assert_array_equal(likeness(copy.catalogue), likeness(model.catalogue))
    with pytest.raises(InputError, match="3 dimensions"):
        model.add_items(embeddings={"newer": [1.0, 2.0, 3.0]})
