import csv
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from sklearn.metrics import ndcg_score

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.ratings import read_ratings
from coldstart_gym.experiments.backtest import METHODS, Protocol, linear, run_backtest
from coldstart_gym.experiments.backtest.golbandi import GolbandiTree
from coldstart_gym.experiments.backtest.rounds import rounds
from coldstart_gym.experiments.backtest.training import Training
from coldstart_gym.fitting.groups.validators import filled
from coldstart_gym.metrics import mean_squared_error, top_rating
from coldstart_gym.metrics import ndcg as judged

QUICK = Protocol(folds=2, item_splits=1)


@pytest.fixture(scope="module")
def findings(film_ratings):
    return run_backtest(film_ratings, Protocol(folds=3, item_splits=2), budget=6, groups=4)


@pytest.fixture(scope="module")
def training(film_ratings):
    return Training.of(read_ratings(film_ratings).matrix, np.arange(1, 60, 2), np.arange(0, 60, 2), 3.5)


def ridge_error(data, items, ridge):
    given = filled(data.matrix[:, items])
    features = np.nan_to_num(
        np.hstack([~np.isnan(given), given >= 3.5, (given - data.means[items]) / data.deviation / 2])
    )
    fitted = Ridge(ridge).fit(features.astype(float), data.targets)
    scores = fitted.predict(features)
    return np.square(scores - data.targets).sum() + ridge * np.square(fitted.coef_).sum(), scores


def test_nothing_leaks_from_the_test_users_scoring_items(film_ratings):
    data, protocol = read_ratings(film_ratings), replace(QUICK, catalogue=50)
    fold = next(protocol.divide(data))
    cells, changed = np.ix_(fold.users, fold.items[protocol.scoring_items(fold, 0)]), film_ratings.toarray()
    changed[cells] = np.random.default_rng(0).integers(0, 6, changed[cells].shape)  # who rated them changes too
    other = next(protocol.divide(read_ratings(csr_array(changed))))
    both = list(zip(*(rounds(one, protocol, list(METHODS), 6, None) for one in (fold, other)), strict=True))
    assert len(both) == len(METHODS)
    for before, after in both:
        rows = np.intersect1d(before.users, after.users, return_indices=True)
        assert len(rows[0]) > 440
        assert before.model.fingerprint == after.model.fingerprint
        assert (before.result.questions[rows[1]] == after.result.questions[rows[2]]).all()
        assert np.nanmean(before.result.measures["ndcg"]) != np.nanmean(after.result.measures["ndcg"])


def test_every_user_is_tested_once_and_never_trained_on_then(film_ratings):
    folds = list(Protocol().divide(read_ratings(film_ratings)))
    assert sorted(np.concatenate([fold.users for fold in folds])) == list(range(900))
    assert not any({*fold.train.user_ids} & {*fold.test.user_ids} for fold in folds)
    assert Protocol().scoring_items(folds[0], 0).sum() == 18


def test_the_time_split_tests_the_newest(film_ratings):
    data = replace(read_ratings(film_ratings), first_seen=-np.arange(900.0))
    (fold,) = Protocol("time").divide(data)
    assert fold.users.tolist() == list(range(180))
    with pytest.raises(InputError, match="same moment"):
        list(Protocol("time").divide(replace(data, first_seen=np.zeros(900))))


def test_quality_by_hand_and_against_scikit_learn():
    rng = np.random.default_rng(0)
    scores, truth = rng.random((3, 30), np.float32), rng.integers(1, 6, (3, 30)).astype(np.float32)
    truth[0, ::2], truth[1, 2:], truth[1, :2], truth[2] = np.nan, np.nan, [1, 2], np.nan
    ndcg, top, error = (
        judged(scores, truth >= 3.5),
        top_rating(scores, truth, 5),
        mean_squared_error(np.full_like(scores, 3), truth),
    )
    assert ndcg[0] == pytest.approx(ndcg_score(truth[:1] >= 4, scores[:1], k=10))
    assert top[0] == pytest.approx(truth[0, 1::2][np.argsort(-scores[0, 1::2])[:5]].mean())
    assert error[1] == 2.5
    assert np.isnan([*ndcg[1:], *top[1:], error[2]]).all()


def test_the_linear_predictor_is_ridge_regression(training):
    items = training.askable[:4]
    predictor = linear.LinearPredictor(training, items)
    scores = predictor.predict(filled(training.matrix[:, items[:3]]), predictor.solve(3, 10, 10))[0]
    np.testing.assert_allclose(scores, ridge_error(training, items[:3], 10)[1], atol=1e-4)


def test_the_best_list_is_the_greedy_one(training):
    ridge, chosen = linear.choose_ridges(training, training.askable[:3])[0], []
    for _ in range(3):
        rest = set(training.askable) - set(chosen)
        chosen.append(min(rest, key=lambda item: ridge_error(training, [*chosen, item], ridge)[0]))
    assert linear.best_list(training, 3).tolist() == chosen


def test_the_best_list_stays_exact_when_many_users_rate_everything():
    rng = np.random.default_rng(0)
    for users in (14_116, 30_000, 50_000):
        ratings = rng.normal(size=(users, 1)) * [1, 9, 3, 5] + rng.normal(size=(users, 4))
        data = Training.of(csr_array(ratings.astype(np.float32)), np.arange(3), np.array([3]), 2.5)
        assert linear.best_list(data, 3).tolist() == [1, 2, 0]


def test_the_classic_lists():
    # Item 0 is known to all and loved by all, 1 is known to most and disputed, 2 is rare and disputed.
    columns = [[5] * 12, [1, 2, 3, 4, 5] * 2 + [0, 0], [1, 5] + [0] * 10, [3] * 12]
    data = Training.of(csr_array(np.float32(columns).T), np.arange(3), np.array([3]), 3.5)
    assert linear.most_rated(data, 3).tolist() == [0, 1, 2]
    assert linear.entropy0(data, 3).tolist() == linear.helf(data, 3).tolist() == [1, 2, 0]


def test_the_tree_splits_on_the_telling_item_and_shrinks_to_the_parent():
    columns = [[4] * 30, [5] * 10 + [1] * 10 + [0] * 10, [5] * 10 + [1] * 20]
    tree = GolbandiTree(Training.of(csr_array(np.float32(columns).T), np.arange(2), np.array([2]), 3.5), 2, 10)
    assert tree.items.tolist() == [1, -1, -1, -1]
    assert tree(np.array([[5], [2], [np.nan]]))[0][:, 0] == pytest.approx([2 / 3, 1 / 6, 1 / 6])


def test_taste_beats_the_papers_pipeline_and_every_method_helps(findings):
    assert findings.headline == "ndcg"
    assert all(findings.gain(method, 6).low > 0 for method in METHODS)
    assert findings.gain("taste", 6, over="paper").low > 0
    assert findings.gain("taste", 6, over="best-list").high > 0
    assert findings.gain("taste", 6, figure="rmse").high < 0
    assert findings.gain("taste", 6).margin < findings.mean("taste", 6).margin * 2**0.5
    assert findings.verdict().startswith("Best: ")
    assert not {0, 1} <= set(findings.questionnaire)


def test_it_says_when_nothing_beats_popularity():
    rng = np.random.default_rng(0)
    noise = csr_array(rng.integers(1, 6, (400, 40)) * (rng.random((400, 40)) < np.linspace(0.6, 0.05, 40)))
    assert "No questionnaire beats popularity" in run_backtest(noise, QUICK, budget=4, groups=2).verdict()


def test_a_small_dense_file_is_judged_by_its_ratings_and_gets_fewer_questions():
    rng = np.random.default_rng(0)
    dense = csr_array(rng.normal(size=(200, 2)) @ rng.normal(size=(2, 24)) + rng.normal(size=(200, 24)))
    found = run_backtest(dense, QUICK, groups=2, methods=["taste"])
    assert (found.headline, found.budget, list(found.curves)) == ("top5", 17, ["no questions", "most-rated", "taste"])
    assert found.gain("taste", 5).low > 0


def test_the_command_on_a_purchase_export(film_ratings, command, tmp_path):
    user, item = film_ratings.nonzero()
    table = pd.DataFrame({"customer_id": user, "sku": [f"={n}" for n in item], "timestamp": 1.7e9 + user})
    table.to_csv(file := tmp_path / "orders.csv", index=False)
    options = "backtest", file, "--split", "time", "--item-splits", 1, "--budget", 4, "--groups", 3
    printed = command(*options, "--out", tmp_path / "out")
    assert all(words in printed for words in ("NDCG@10", "counts as not seen", "newest", *METHODS))
    assert "RMSE" not in printed
    saved = json.loads((tmp_path / "out/backtest.json").read_text())
    assert json.loads(command(*options, "--json", "--workers", 1)) == saved
    with (tmp_path / "out/best_list.csv").open() as rows:
        assert [row["item"] for row in csv.DictReader(rows)] == [f"'{item}" for item in saved["best_list"]]
    assert (tmp_path / "out/backtest.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SystemExit, match="give --out a folder"):
        command(*options, "--out", file)


def test_mistakes(film_ratings):
    for attempt, words in [
        (lambda: run_backtest(film_ratings[:50]), "needs 100 users"),
        (lambda: run_backtest(film_ratings[:, :5]), "needs 10 rated items"),
        (lambda: run_backtest(film_ratings, Protocol("time")), "no times"),
        (lambda: run_backtest(film_ratings, methods=["magic"]), "must be one of most-rated"),
        (lambda: Protocol(folds=1), "folds must be"),
    ]:
        with pytest.raises(InputError, match=words):
            attempt()
