import inspect
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_info, threadpool_limits

from coldstart_gym import GroupModel, InputError, load_model
from coldstart_gym.data.ratings import ReadingOptions, read_ratings
from coldstart_gym.fitting import assign_groups, fit, fit_in_detail
from coldstart_gym.fitting.contexts import context_priors
from coldstart_gym.fitting.groups.distinguishers import distinguishers
from coldstart_gym.fitting.groups.estimates import rating_levels
from coldstart_gym.fitting.groups.means import fit_means
from coldstart_gym.fitting.groups.splits import merge
from coldstart_gym.fitting.groups.tallies import tally, tally_levels
from coldstart_gym.fitting.groups.validation import hold_out


def planted(users=600, items=60, groups=4, each=20, gap=1.2, *, uneven=False, stars=False, seed=0):
    """Ratings, the true labels and the true means, with `each` ratings a user on average."""
    rng = np.random.default_rng(seed)
    mean = 3 + gap * rng.standard_normal((groups, items))
    shares = np.linspace(1, 10 if uneven else 1, groups)
    labels = rng.choice(groups, users, p=shares / shares.sum())
    rows, columns = np.nonzero(rng.random((users, items)) < each / items)
    values = mean[labels[rows], columns] + rng.standard_normal(len(rows))
    values = values.round().clip(1, 5) if stars else values
    return csr_array((values.astype(np.float32), (rows, columns)), shape=(users, items)), labels, mean


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("users", "items", "groups", "each", "gap", "uneven"),
    [
        (2000, 400, 4, 25, 1.15, False),
        (3000, 300, 7, 100, 0.52, True),
        (4000, 500, 16, 35, 1.0, True),
        (2000, 1000, 16, 30, 1.2, False),
    ],
)
def test_planted_groups_are_recovered(users, items, groups, each, gap, uneven, seed):
    matrix, labels, mean = planted(users, items, groups, each, gap, uneven=uneven, seed=seed)
    assert adjusted_rand_score(labels, assign_groups(GroupModel(mean, np.ones_like(mean)), matrix)) >= 0.99
    assert adjusted_rand_score(labels, assign_groups(fit(matrix, groups, independent=True), matrix)) > 0.95


def test_searching_a_sample_labels_everybody(monkeypatch):
    monkeypatch.setattr("coldstart_gym.fitting.groups.pipeline.SEARCH_RATINGS", 1000)
    monkeypatch.setattr("coldstart_gym.fitting.groups.pipeline.SEARCH_ITEMS", (1, 40))
    matrix, labels, _ = planted(users=4000)
    assert adjusted_rand_score(labels, fit_in_detail(matrix, 4, independent=True).labels) > 0.95


def test_validation_users_find_the_number_of_groups():
    assert fit(planted(users=1500)[0], independent=True).groups == 4


def test_planted_shoppers_are_recovered_with_their_chances():
    rng = np.random.default_rng(0)
    chances = np.where(np.arange(60) % 3 == np.arange(3)[:, None], 0.4, 0.02)
    labels = rng.integers(3, size=1500)
    matrix = csr_array(rng.random((1500, 60)) < chances[labels])
    model = fit(matrix, 3, independent=True)
    assert (model.answers, model.unseen) == ("chosen", False)
    assert adjusted_rand_score(labels, assign_groups(model, matrix)) > 0.95
    order = model.mean[:, :3].argmax(0)
    assert np.abs(model.mean[order] - chances).mean() < 0.02


@pytest.mark.parametrize("groups", [1, 3, 12])
@pytest.mark.parametrize("kind", ["alike", "one item", "one choice"])
def test_there_are_exactly_so_many_groups_even_without_structure(groups, kind):
    table = {"alike": np.tile([1, 5, 3], (60, 1)), "one item": 1 + np.arange(60)[:, None] % 2, "one choice": np.eye(60)}
    result = fit_in_detail(csr_array(table[kind]), groups)
    assert result.model.groups == groups
    assert np.bincount(result.labels, minlength=groups).min() >= 2


def test_the_same_ratings_give_the_same_model_in_any_form(tmp_path):
    entries = planted(stars=True)[0].tocoo()
    frame = pd.DataFrame({"user": entries.row, "item": entries.col, "rating": entries.data})
    frame.sample(frac=1, random_state=0).to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    prints = {fit(source, 4).fingerprint for source in (entries, frame, tmp_path / "a.csv")}
    assert len(prints) == 1


def test_the_scale_of_the_ratings_does_not_matter():
    matrix = planted()[0]
    small, large = (fit(matrix * factor, 4, independent=True) for factor in (1, 1024))
    np.testing.assert_allclose(large.mean, 1024 * small.mean, rtol=1e-6)
    np.testing.assert_allclose(large.variance, 1024**2 * small.variance, rtol=1e-6)


def test_stars_get_histograms_and_seen_rates():
    matrix, labels, _ = planted(users=4000, stars=True)
    model = fit(matrix, labels=labels, independent=True)
    assert (model.answers, model.unseen, list(model.levels)) == ("stars", True, [1, 2, 3, 4, 5])
    given = matrix.toarray()[labels == 2, 7]
    np.testing.assert_allclose(model.seen[2, 7], (given > 0).mean(), atol=0.04)
    np.testing.assert_allclose(
        model.histogram[2, 7], np.bincount(given.astype(int), minlength=6)[1:] / (given > 0).sum(), atol=0.02
    )
    np.testing.assert_allclose(model.histogram @ model.levels, model.mean)
    assert model.histogram.min() > 0


@pytest.mark.parametrize(
    ("values", "levels"),
    [([1, 2, 5], [1, 2, 3, 4, 5]), ([0.5, 1, 2], [0.5, 1, 1.5, 2]), ([0.1, 0.3], [0.1, 0.3]), ([1, 2, 100], None)],
)
def test_levels(values, levels):
    found = rating_levels(np.array(values, np.float32))
    assert (found if found is None else list(found)) == levels


def test_tallies_agree_with_numpy():
    matrix, labels, _ = planted(stars=True)
    labels[:50] = -1
    given = matrix.toarray()[labels == 1, 3].astype(float)
    given = given[given > 0]
    cells = tally(matrix, labels, 4)
    expected = len(given), given.mean(), len(given) * given.var()
    np.testing.assert_allclose((cells.count[3, 1], cells.mean[3, 1], cells.scatter[3, 1]), expected)
    assert list(tally_levels(matrix, labels, 4, np.arange(1.0, 6))[3, 1]) == [(given == n).sum() for n in range(1, 6)]


def test_shrinkage_beats_the_cells_own_means_where_they_are_thin():
    matrix, labels, mean = planted(users=200, items=600, gap=0.4)
    cells = tally(matrix, labels, 4)
    rated = cells.count > 0
    assert np.mean((fit_means(cells).mean - mean.T)[rated] ** 2) < 0.3 * np.mean((cells.mean - mean.T)[rated] ** 2)


def test_leverage_is_how_far_one_rating_moves_the_means():
    matrix, labels, _ = planted(users=400, items=400, gap=0.5)
    before = fit_means(tally(matrix, labels, 4))
    matrix.data[0] += 0.5
    moved = (fit_means(tally(matrix, labels, 4)).mean - before.mean)[matrix.indices[0]] / 0.5
    item, group = matrix.indices[0], labels[0]
    of_factors = before.shrinkage[item, group] * before.factor_leverage[item] @ before.group_factors[group]
    expected = before.shrinkage[item] * (before.group_factors @ of_factors)
    expected[group] = before.leverage[item, group]
    np.testing.assert_allclose(moved, expected, atol=0.005)


def test_merging_spares_a_small_group_at_the_cost_of_a_chance_cut():
    labels, centroids = np.repeat([0, 1, 2], [100, 100, 2]), np.array([[0.0], [1.0], [5.0]])
    assert list(merge(labels, centroids, 2, loss_per_nat=0)[[0, 100, 200]]) == [0, 1, 1]  # costs 50 and 31
    assert list(merge(labels, centroids, 2, loss_per_nat=2)[[0, 100, 200]]) == [0, 0, 1]


def test_holding_out_splits_the_ratings_and_leaves_everybody_one():
    matrix = planted(each=2)[0]
    kept, held = hold_out(matrix, 0.5, np.random.default_rng(0))
    assert kept.nnz + held.nnz == matrix.nnz and held.nnz > 300
    np.testing.assert_array_equal((kept + held).toarray(), matrix.toarray())
    np.testing.assert_array_equal(np.diff(kept.indptr) > 0, np.diff(matrix.indptr) > 0)


def test_the_held_out_error_is_no_better_than_the_noise():
    result = fit_in_detail(planted(users=1000, items=300, gap=0)[0], 16, independent=True)
    assert 0.97 < result.one_group_error < result.error


def test_distinguishers_by_hand():
    mean = np.array([[0.0, 0, 0, 0], [3, 2, 1, 0]])
    variance, seen = np.ones((2, 4)), np.ones((2, 4))
    assert list(distinguishers(mean, variance, seen, 2)) == [0, 1]
    variance[1, 2] = 0.01
    assert list(distinguishers(mean, variance, seen, 1)) == [0, 2]
    seen[:, 0] = 0.1
    assert list(distinguishers(mean, variance, seen, 1)) == [1, 2]
    assert len(distinguishers(mean, variance, seen, 1, limit=1)) == 1


def test_only_a_context_that_says_something_moves_the_prior():
    labels = np.arange(400) % 2
    assert context_priors(labels, labels, 2).diagonal().min() > 0.99
    noise = np.random.default_rng(0).integers(20, size=400)
    np.testing.assert_allclose(context_priors(noise, labels, 2), 0.5, atol=0.06)


def test_side_inputs_are_matched_by_id():
    matrix, labels, _ = planted()
    names = {user: ("b", "c", "d", "a")[label] for user, label in enumerate(labels) if user >= 10}
    contexts = pd.Series(np.where(labels == 3, "north", "south")).iloc[::-1]
    result = fit_in_detail(matrix, labels=names, contexts=contexts, items={"5": "Five"}, askable=["9", 5, "gone"])
    np.testing.assert_array_equal(result.labels, (labels + 1) % 4)
    assert result.model.contexts["north"][0] > 0.95
    assert [result.model.catalogue.title(item) for item in result.model.askable] == ["Five", "9"]


def test_a_context_is_stored_only_if_five_users_share_it(tmp_path):
    contexts = ["five"] * 5 + ["four"] * 4 + [f"person{user}@example.com" for user in range(591)]
    model = fit(planted()[0], 2, contexts=contexts, independent=True)
    assert list(model.contexts) == ["five"]
    fit(planted()[0], 2, contexts=[f"person{user}@example.com" for user in range(600)]).save(tmp_path / "model.npz")
    assert b"example.com" not in (tmp_path / "model.npz").read_bytes()


def test_the_fit_runs_on_one_blas_thread_and_gives_the_others_back():
    def blas_threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    during = {}
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        fit(planted()[0], 2, independent=True, report=lambda line: during.update({line: blas_threads()}))
        assert during["fitting 2 groups"] == {1} and blas_threads() == before


def test_fit_and_read_ratings_take_every_reading_option():
    assert inspect.signature(fit).parameters == inspect.signature(fit_in_detail).parameters
    for function in fit, read_ratings:
        defaults = {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}
        assert asdict(ReadingOptions()).items() <= defaults.items()


def test_assigning_matches_items_by_id():
    model = GroupModel([[1, 5], [5, 1]], np.ones((2, 2)), item_ids=["b", "a"])
    frame = pd.DataFrame({"user": [1, 2, 3], "item": ["a", "b", "new"], "rating": [5, 4, 1]})
    assert list(assign_groups(model, frame)) == [0, 1, -1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": 200}, "too few for 200 groups"),
        ({"groups": 257}, "from 1 to 256"),
        ({"groups": 3, "labels": [0, 1] * 300}, "name 2 groups, not 3"),
        ({"labels": [0, 1]}, "2 labels for 600 users"),
        ({"contexts": {"nobody": "x"}}, "same ids"),
        ({"items": {"nothing": "x"}}, "same ids"),
        ({"askable": ["nothing"]}, "none of the askable"),
        ({"chosen": True, "answers": "stars"}, "no ratings"),
    ],
)
def test_mistakes_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit(planted()[0], **options)


@pytest.mark.parametrize("name", [f"{family}-{n}" for family in ("jester", "goodreads") for n in (4, 8, 16, 32)])
def test_embedded_models_are_the_papers_kind_and_hold_no_text(name):
    model = load_model(name)
    assert (model.name, model.answers, model.unseen, model.titles, model.tastes) == (name, "ratings", False, None, None)
    assert name.endswith(f"-{model.groups}") and 25 <= len(model.askable) == model.items <= 500


def test_jester_is_predicted_as_well_as_by_the_authors_blc(shared_data):
    ratings = read_ratings(shared_data / "jester")
    assert (ratings.users, ratings.matrix.nnz) == (73_421, 4_136_360)
    result = fit_in_detail(ratings, 4, items=shared_data / "jester/jester_dataset_1_joke_texts.zip", independent=True)
    assert result.error <= 4.50 and all(result.model.titles)
    embedded = load_model("jester-4")
    kept = [result.model.catalogue.positions[item] for item in embedded.item_ids]
    np.testing.assert_allclose(np.sort(result.model.mean[:, kept], 0), np.sort(embedded.mean, 0), atol=0.3)
