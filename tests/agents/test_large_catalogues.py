"""What only a large catalogue needs, on a small one with the thresholds lowered."""

import csv

import numpy as np
import pytest
from scipy.sparse import csr_array

from coldstart_gym import fit, load_model
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.catalogue import items as catalogue_items
from coldstart_gym.data.items import reader
from coldstart_gym.data.items.additions import with_added_items
from coldstart_gym.experiments.bench.catalogue import filters_of, recall_of_candidates
from coldstart_gym.experiments.scripts.generate_catalogue import HEADER, USUAL, Shop
from coldstart_gym.lists import candidates, maker
from coldstart_gym.models.tastes import additions, singled_out
from coldstart_gym.models.tastes.beliefs import TasteBeliefs

ITEMS, RATED, ADDED = 2500, 500, 3
SETTINGS = {"rank": 12, "topic_levels": 1, "label_topics": 20, "validation_folds": 0}


def written(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


@pytest.fixture(scope="module")
def shop():
    return Shop(ITEMS, USUAL._replace(words=5000), seed=0)


@pytest.fixture(scope="module")
def rows(shop):
    return list(shop.item_rows())


@pytest.fixture(scope="module")
def model(shop, rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    ratings = written(folder / "ratings.csv", ("user_id", "item_id", "rating"), shop.rating_rows(RATED, 20_000))
    return fit(ratings, 2, items=written(folder / "items.csv", HEADER, rows), settings=SETTINGS)


@pytest.fixture
def few_candidates(monkeypatch):
    monkeypatch.setattr(maker, "MOST_SCORED_ITEMS", 100)
    monkeypatch.setattr(singled_out, "LINKED_ITEMS", 100)
    for name, value in {"CLUSTERS": 40, "BEST_KNOWN": 60, "BEST_CLUSTERS": 4, "ITEMS_PER_CLUSTER": 20}.items():
        monkeypatch.setattr(candidates, name, value)


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(additions, "LEAST_ITEMS", 100)
    monkeypatch.setattr(additions, "SAMPLED_ITEMS", 300)


def test_the_groups_are_stored_for_the_rated_items_and_read_for_all(model, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    assert loaded.fitted_groups.items == RATED
    assert loaded.mean.shape == loaded.seen.shape == (2, ITEMS)
    assert loaded.fingerprint == model.fingerprint == model.replace(titles=None).fingerprint
    assert loaded.replace(askable=[0, ITEMS - 1]).askable.tolist() == [0, ITEMS - 1]


@pytest.mark.parametrize("name", ["no filter", "by price", "by category"])
def test_a_list_from_candidates_is_nearly_that_from_all_items(model, few_candidates, name):
    assert np.mean(recall_of_candidates(model, filters_of(model)[name], users=12)) >= 0.9


def test_only_a_part_of_a_large_catalogue_is_scored(model, few_candidates, monkeypatch):
    interview = Interview(make_agent("taste", model, 3))
    interview.react(model.item_ids[3], "click")
    interview.tell(model.item_ids[5])
    interview.recommend(10)  # the first list also finds a stranger's scores
    counts = []
    scores = TasteBeliefs.scores
    monkeypatch.setattr(TasteBeliefs, "scores", lambda self, items: counts.append(len(items)) or scores(self, items))
    assert len(interview.explain(10)) == 10
    assert max(counts) < ITEMS / 3
    assert len(set(interview.recommend(400))) == 400


@pytest.mark.parametrize("name", ["by price", "by category"])
def test_sorting_the_few_open_items_gives_the_same_list(model, few_candidates, monkeypatch, name):
    interview = Interview(make_agent("taste", model, 3), where=filters_of(model)[name])
    interview.tell_many(model.item_ids[:3])
    lists = []
    for share in 0, 1:
        monkeypatch.setattr(candidates, "NARROW_SHARE", share)
        lists.append(interview.recommend(100))
    assert lists[0] == lists[1] != []


def test_a_fans_scores_do_not_depend_on_which_way_the_labels_are_walked(model):
    interview = Interview(make_agent("taste", model, 3))
    interview.tell_many(model.item_ids[model.catalogue.matching(filters_of(model)["by category"])][:3])
    one_by_one = [interview.beliefs.scores(np.array([item])).item() for item in range(ITEMS)]
    np.testing.assert_allclose(one_by_one, interview.beliefs.scores(np.arange(ITEMS))[0], rtol=1e-4, atol=1e-7)


def scores_for_fans_of(model, favourites, items):
    histories = np.zeros((len(favourites), model.items))
    histories[np.arange(len(favourites)), favourites] = 5
    return model.beliefs_from(csr_array(histories)).scores(items)


def test_a_few_items_join_as_if_all_were_guessed_afresh(model, rows, small_sample, tmp_path):
    by_id = {row[0]: row for row in rows}
    twins = [(f"new {number}", *by_id[model.item_ids[number]][1:]) for number in range(ADDED)]
    file = written(tmp_path / "new.csv", HEADER, twins)
    model.add_items(file).save(tmp_path / "longer.npz")
    quick = load_model(tmp_path / "longer.npz")
    afresh = model.with_catalogue(with_added_items(model.catalogue, file, None, "utf-8"))

    fans, old, new = np.arange(RATED), np.arange(ITEMS), np.arange(ITEMS, ITEMS + ADDED)
    np.testing.assert_array_equal(scores_for_fans_of(quick, fans[:20], old), scores_for_fans_of(model, fans[:20], old))
    scores = [scores_for_fans_of(one, fans, new) for one in (quick, afresh)]
    assert np.corrcoef(scores[0].ravel(), scores[1].ravel())[0, 1] > 0.8
    for twin, item in enumerate(new):
        assert twin in np.argsort(-scores[0][:, twin])[:3]
        assert twin in quick.tastes.siblings[item]
        assert item in quick.tastes.siblings[twin]
        for topic in quick.topics.values():
            if topic.source == "label":
                assert (item in topic.positions) == (twin in topic.positions)


def test_a_corrected_item_loses_its_old_links_and_topics(model, rows, small_sample, tmp_path):
    original = next(row for row in rows if row[0] == model.item_ids[0])
    unrated = ITEMS - 1
    corrected = model.add_items(written(tmp_path / "fix.csv", HEADER, [(model.item_ids[unrated], *original[1:])]))
    added = model.add_items(written(tmp_path / "new.csv", HEADER, [("new", *original[1:])]))

    def linked_to(one, item):
        sources, targets, _ = one.tastes.links
        return sorted(sources[targets == item]), sorted(targets[sources == item])

    assert linked_to(corrected, unrated) == linked_to(added, ITEMS) != linked_to(model, unrated)
    for topic in corrected.topics.values():
        if topic.source == "label":
            assert (unrated in topic.positions) == (0 in topic.positions)


def test_a_feed_of_prices_leaves_a_large_model_as_it_is(model, small_sample, tmp_path):
    repriced = model.add_items(written(tmp_path / "prices.csv", ("item_id", "price"), [(model.item_ids[7], 999)]))
    assert repriced.catalogue.attributes.numbers["price"][7] == 999
    assert repriced.fingerprint == model.fingerprint


def test_a_catalogue_past_the_limit_is_refused(model, rows, monkeypatch, tmp_path):
    monkeypatch.setattr(catalogue_items, "MAX_ITEMS", ITEMS)
    with pytest.raises(InputError, match="2,501 items; the limit is 2,500"):
        model.add_items({"new": "One too many"})
    monkeypatch.setattr(reader, "MAX_ROWS", 10)
    with pytest.raises(InputError, match="more than 10 rows"):
        reader.read_items(written(tmp_path / "items.csv", HEADER, rows[:11]))
