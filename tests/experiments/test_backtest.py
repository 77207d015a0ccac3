import csv
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.stats import t as student
from sklearn.metrics import ndcg_score

from coldstart_gym import InputError
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.ratings import read_ratings
from coldstart_gym.experiments.backtest import METHODS, Method, Protocol, run_backtest
from coldstart_gym.experiments.backtest.curves import MethodCurves, Sample
from coldstart_gym.experiments.backtest.flow_rounds import FlowRounds
from coldstart_gym.experiments.backtest.fold_models import FoldModels
from coldstart_gym.experiments.backtest.folds import least_mainstream
from coldstart_gym.experiments.backtest.inputs import questions_of
from coldstart_gym.experiments.backtest.methods import NOTHING, pairings_of
from coldstart_gym.experiments.backtest.protocol import Fold
from coldstart_gym.experiments.backtest.rounds import Rules, ScoringRound
from coldstart_gym.metrics import mean_squared_error, top_rating

QUICK = Protocol(folds=2, item_splits=1)


@pytest.fixture(scope="module", autouse=True)
def few_users_for_the_flows():
    """They are slow to replay, and test_decision.py is about them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FlowRounds, "block", lambda self, draw: np.arange(15 * draw, 15 * draw + 15))
        yield


@pytest.fixture(scope="module")
def findings(film_ratings):
    return run_backtest(
        film_ratings, Protocol(folds=3, item_splits=2), budget=6, groups=4, recommenders=["ease", "taste"]
    )


def first_round(ratings, rules, protocol=QUICK):
    data = read_ratings(ratings)
    fold = next(protocol.divide(data))
    models = FoldModels(fold.train, Catalogue(fold.train.item_ids), questions_of(data), 3, 0)
    return fold, ScoringRound(models, fold.test.matrix, protocol.scoring_items(fold, 0), rules, 1)


def as_table(ratings):
    entries = ratings.tocoo()
    return pd.DataFrame({"user": entries.row, "item": entries.col, "rating": entries.data})


def test_nothing_leaks_from_the_test_users_scoring_items(film_ratings):
    protocol = replace(QUICK, catalogue=50)
    fold, before = first_round(film_ratings, Rules(4), protocol)
    changed = film_ratings.toarray()
    cells = np.ix_(fold.test.user_ids.astype(int), fold.items[before.scoring])
    changed[cells] = np.random.default_rng(0).integers(0, 6, changed[cells].shape)  # who rated them changes too
    _, after = first_round(csr_array(changed), Rules(4), protocol)
    for method in pairings_of([*METHODS, "taste+ease", "random+linear"], "utf-8"):
        assert (before.ask(method.asker).items == after.ask(method.asker).items).all()
        assert not np.isin(before.ask(method.asker).items, before.scoring).any()
        measured = before.run(method), after.run(method)
        assert (measured[0]["lists"] == measured[1]["lists"]).all()
        assert np.nanmean(measured[0]["ndcg"]) != np.nanmean(measured[1]["ndcg"])


def test_every_user_is_tested_once_and_never_trained_on_then(film_ratings):
    folds = list(Protocol().divide(read_ratings(film_ratings)))
    assert sorted(np.concatenate([fold.test.user_ids for fold in folds])) == list(range(900))
    assert not any({*fold.train.user_ids} & {*fold.test.user_ids} for fold in folds)


def test_a_user_who_rated_only_unknown_items_is_not_tested(film_ratings):
    loner = pd.DataFrame({"user": [900], "item": [60], "rating": [5.0]})
    folds = list(Protocol().divide(read_ratings(pd.concat([as_table(film_ratings), loner]))))
    assert sorted(np.concatenate([fold.test.user_ids for fold in folds])) == list(range(900))


def test_the_whole_catalogue_takes_part_and_each_draw_spans_its_popularity():
    ratings = csr_array(np.random.default_rng(0).random((400, 3000)) < np.linspace(0.5, 0.1, 3000), dtype=float)
    fold = next(Protocol().divide(read_ratings(ratings, chosen=True)))
    draws = np.array([Protocol().scoring_items(fold, draw) for draw in range(2)])
    by_popularity = np.argsort(-fold.train.matrix.sum(0), kind="stable")
    assert (draws[:, by_popularity].reshape(2, 300, 10).sum(2) == 3).all()
    assert (draws[0] != draws[1]).any()


def test_the_time_split_cuts_every_row_at_the_one_date(film_ratings):
    table = as_table(film_ratings)
    # User u arrives on day u, and rates an item every ten days.
    table["timestamp"] = 1.7e9 + 86_400 * (table.user + 10 * table.groupby("user").cumcount())
    data = read_ratings(table, times=True)
    (fold,) = Protocol("time").divide(data)
    date = fold.test.first_seen.min()
    assert sorted(fold.test.user_ids) == list(range(720, 900))
    assert fold.train.matrix.nnz == (table.timestamp < date).sum() < (table.user < 720).sum()
    assert fold.test.matrix.nnz == (table.user >= 720).sum()
    with pytest.raises(InputError, match="same moment"):
        list(Protocol("time").divide(replace(data, first_seen=np.zeros(900))))


def test_an_interval_adds_the_luck_of_the_rounds():
    by_user = np.tile([0.0, 0.2], 50_000)
    by_round = np.array([0.141, 0.095, 0.124, 0.04])
    assert Sample(by_user, by_round).estimate(users_only=True).margin == pytest.approx(0.00062, abs=1e-5)
    expected = student.ppf(0.975, 3) * by_round.std(ddof=1) / 2
    assert Sample(by_user, by_round).estimate().margin == pytest.approx(expected, rel=1e-3)


def test_intervals_cover_the_truth_when_the_item_splits_matter_most():
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(1000):
        gains = rng.normal(0, 0.02, 4) + rng.normal(0, 0.05, (500, 1)) + rng.normal(0, 0.1, (500, 4))
        interval = Sample(gains.mean(1), gains.mean(0)).estimate()
        covered += interval.low < 0 < interval.high
    assert 920 < covered < 980


def test_a_rounds_ndcg_is_scikit_learns_and_its_first_is_that_of_popularity(film_ratings):
    fold, this_round = first_round(film_ratings, Rules(2))
    measured = this_round.run(pairings_of([], "utf-8")[0])["ndcg"][:, 0]
    likes = fold.test.matrix.toarray()[:, this_round.scoring] >= 4
    popularity = (fold.train.matrix.toarray()[:, this_round.scoring] >= 4).sum(0) - np.arange(18) / 100
    judged = likes.any(1)
    assert (np.isnan(measured) == ~judged).all()
    assert measured[judged].mean() == pytest.approx(
        ndcg_score(likes[judged], np.tile(popularity, (judged.sum(), 1)), k=10)
    )


def test_the_rating_figures_by_hand():
    ratings = csr_array(([1, 2, 5, 0, 4], [0, 1, 0, 2, 3], [0, 2, 2, 5]), (3, 4), np.float32)  # a stored 0 is a rating
    scores = np.array([[1, 9, 3, 2]] * 3, np.float32)
    rows = np.array([2, 1, 0])
    np.testing.assert_equal(top_rating(scores, ratings, rows, 2), [2, np.nan, 1.5])
    np.testing.assert_equal(mean_squared_error(np.full((3, 4), 3), ratings, rows), [14 / 3, np.nan, 2.5])


def test_the_least_mainstream_quarter_rates_the_rarest_items():
    train = read_ratings(csr_array(np.triu(np.ones((8, 8)))), chosen=True)  # item i has i + 1 users
    test = read_ratings(csr_array(np.eye(8)[::-1]), chosen=True)
    assert least_mainstream(Fold(0, train, test, np.arange(8))).tolist() == [False] * 6 + [True] * 2


def test_every_method_helps_and_taste_beats_the_papers_pipeline(findings):
    assert findings.headline == "ndcg"
    assert all(findings.gain(method, 6).low > 0 for method in METHODS)
    assert findings.gain("taste", 6, over="paper").low > 0
    assert findings.gain("taste", 6, figure="rmse").high < 0
    assert findings.verdict_on_questions().startswith("Best at single questions: ")
    assert findings.verdict().startswith(f'Serve the flow "{findings.decision.flow}"')
    assert not {0, 1} <= set(findings.questionnaire)
    assert findings.mean(NOTHING, 0, "coverage").mean == pytest.approx(10 / 18)


def test_a_gain_is_the_difference_of_two_means_with_a_paired_interval(findings):
    ours, theirs = findings.mean("taste", 6), findings.mean("best-list", 6)
    lead = findings.gain("taste", 6, over="best-list")
    assert lead.mean == pytest.approx(ours.mean - theirs.mean)
    assert lead.margin < min(ours.margin, theirs.margin)


def test_only_the_methods_that_look_for_a_group_claim_one(findings):
    assert [name for name in METHODS if np.isfinite(findings.mean(name, 6, "claimed").mean)] == ["paper", "greedy"]


def test_screens_favourites_and_histories_all_beat_popularity(findings):
    result = findings.as_json()
    gains = {
        (row["method"], row["favourites"], row["screens"]): row["ndcg_gain_interval"][0] for row in result["screens"]
    }
    assert 0 < gains["best-list", 0, 1] < gains["best-list", 0, 2]
    assert 0 < gains["taste", 3, 0] < gains["taste", 3, 2]
    assert gains["taste", 0, 1] < gains["taste", 3, 1]
    ten = {row["recommender"]: row for row in result["histories"] if row["told"] == "10 ratings"}
    assert ten["popular"]["best_baseline"] == "ease"
    assert ten["popular"]["against_best_baseline_interval"][1] < 0
    assert ten["taste"]["ndcg_interval"][0] > ten["popular"]["ndcg_interval"][1]


def test_worth_is_read_off_the_best_fixed_list_at_each_length(findings):
    def curves(*levels):
        table = {"ndcg": np.array([levels, levels])}
        return MethodCurves(table, table)

    lists = {"most-rated": curves(0, 2, 3, 4), "best-list": curves(0, 1, 4, 8)}
    made_up = replace(findings, budget=3, studies={"questions": lists | {"taste": curves(0, 3, 6, 9)}})
    assert [made_up.worth("taste", turns) for turns in range(4)] == [0, 1.5, 2.5, np.inf]


def test_a_list_with_any_recommender_may_be_the_best_fixed_one(findings):
    def curves(level):
        table = {"ndcg": np.array([[0, level]] * 2)}
        return MethodCurves(table, table)

    for winner in ("tuned-list", "best-list+ease"):
        methods = {"best-list": curves(1), winner: curves(2), "taste": curves(3)}
        assert replace(findings, studies={"questions": methods}).best_fixed_list(1) == winner


def test_items_that_only_the_item_file_lists_are_ranked_too(film_ratings):
    def fit_unrated_first(ratings):
        counts = np.bincount(ratings.matrix.indices, minlength=ratings.items)
        return lambda histories: np.tile(-counts, (histories.shape[0], 1))

    items = pd.DataFrame({"item": range(120), "title": [f"Film {number}" for number in range(120)]})
    methods = [Method("most-rated", fit_unrated_first, "unrated first"), "taste", "paper", "golbandi", "helf"]
    options = {"budget": 3, "groups": 2, "methods": methods, "recommenders": ["taste", "ease", "item-knn"]}
    found = run_backtest(as_table(film_ratings), QUICK, items=items, **options)
    assert found.mean("unrated first", 3).mean == 0
    assert found.mean(NOTHING, 0, "coverage").mean == pytest.approx(10 / 36)
    assert found.gain("taste", 3).low > 0
    assert all(found.mean(name, 1, "ndcg", "histories").low > 0 for name in options["recommenders"])


def test_a_large_gain_that_may_be_luck_does_not_crown_a_small_one(findings):
    def curves(*gains_by_round):
        by_user = np.outer(np.mean(gains_by_round) + np.tile([-0.01, 0.01], 500), [0, 1])
        return MethodCurves({"ndcg": by_user}, {"ndcg": np.outer(gains_by_round, [0, 1])})

    studies = {"questions": {NOTHING: curves(0, 0), "most-rated": curves(0.005, 0.005), "taste": curves(0.01, 0.05)}}
    made_up = replace(findings, budget=1, studies=studies, methods=pairings_of(["taste"], "utf-8"))
    assert made_up.verdict_on_questions().startswith("Unclear: taste gains +0.030")


def test_it_says_when_nothing_beats_popularity():
    rng = np.random.default_rng(0)
    noise = csr_array(rng.integers(1, 6, (400, 40)) * (rng.random((400, 40)) < np.linspace(0.6, 0.05, 40)))
    found = run_backtest(noise, QUICK, budget=4, groups=2, methods=METHODS)
    assert "No questionnaire beats popularity" in found.verdict()


def test_a_small_dense_file_is_judged_by_its_ratings_and_gets_fewer_questions():
    rng = np.random.default_rng(0)
    dense = csr_array(rng.normal(size=(200, 2)) @ rng.normal(size=(2, 24)) + rng.normal(size=(200, 24)))
    found = run_backtest(dense, replace(QUICK, item_splits=4), groups=2, methods=["golbandi", "paper", "taste"])
    assert (found.headline, found.budget) == ("top5", 17)
    assert list(found.curves) == ["no questions", "most-rated", "golbandi", "paper", "taste"]
    assert all(found.gain(method.name, 5).low > 0 for method in found.methods)


def fit_cooccurrence(ratings):
    likes = (ratings.matrix >= 4).astype(float)
    return lambda histories: (histories >= 4) @ (likes.T @ likes)


def ask_best_known(answers, candidates):
    assert not set(answers) & set(candidates)
    assert set(answers.values()) <= {None, 1, 2, 3, 4, 5}
    return candidates[0]


def test_your_own_asker_list_and_recommender(film_ratings, tmp_path):
    (tmp_path / "form.csv").write_text("item,title\n5,Five\n0,Zero\n")
    methods = [Method(ask_best_known, "linear", "mine"), tmp_path / "form.csv", Method("best-list", fit_cooccurrence)]
    found = run_backtest(film_ratings, QUICK, budget=3, methods=methods)
    assert found.gain("mine", 3, over="most-rated") == pytest.approx((0, 0, 0), abs=1e-4)
    assert found.mean("form.csv", 1) != found.mean("form.csv", 2) == found.mean("form.csv", 3)
    assert found.mean("form.csv", 1, "answered").mean == pytest.approx(film_ratings[:, [5]].nnz / 900)
    assert found.mean("best-list+fit_cooccurrence", 3).mean > found.mean("best-list+fit_cooccurrence", 0).mean
    assert list(found.studies["histories"]) == ["popular", "fit_cooccurrence"]


def test_the_folds_give_the_same_figures_on_dask(film_ratings):
    distributed = pytest.importorskip("distributed")
    options = {"budget": 3, "methods": [Method("best-list", fit_cooccurrence), "taste"]}
    with distributed.LocalCluster(
        n_workers=1, processes=False, dashboard_address=None, protocol="tcp://", host="127.0.0.1"
    ) as cluster:
        there = run_backtest(film_ratings, QUICK, scheduler=cluster.scheduler_address, **options)
    np.testing.assert_equal(there.as_json(), run_backtest(film_ratings, QUICK, workers=1, **options).as_json())


@pytest.mark.slow
def test_the_command_on_a_purchase_export(film_ratings, command, tmp_path):
    user, item = film_ratings.nonzero()
    table = pd.DataFrame({"customer_id": user, "sku": [f"={n}" for n in item], "timestamp": 1.7e9 + user})
    table.to_csv(file := tmp_path / "orders.csv", index=False)
    options = "backtest", file, "--split", "time", "--item-splits", 1, "--budget", 4, "--groups", 3
    printed = command(*options, "--out", tmp_path / "out")
    assert all(words in printed for words in ("NDCG@10", "counts as not seen", "newest", "item-knn", *METHODS))
    assert "RMSE" not in printed
    saved = json.loads((tmp_path / "out/backtest.json").read_text())
    assert json.loads(command(*options, "--json", "--workers", 1)) == saved
    with (tmp_path / "out/best_list.csv").open() as rows:
        assert [row["item"] for row in csv.DictReader(rows)] == [f"'{item}" for item in saved["best_list"]]
    pytest.importorskip("matplotlib")
    assert (tmp_path / "out/backtest.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SystemExit, match="give --out a folder"):
        command(*options, "--out", file)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"protocol": Protocol("time")}, "no times"),
        ({"protocol": Protocol(min_ratings=50)}, "needs 100 users"),
        ({"methods": ["magic"]}, "must be one of most-rated"),
        ({"methods": ["taste+magic"]}, "recommender must be one of"),
        ({"recommenders": ["linear"]}, "recommender must be one of"),
        ({"methods": [[3, "nothing"]]}, "lists 'nothing', which nobody has rated"),
        ({"methods": [[3, 3]]}, "each once"),
        ({"methods": [[3], [4]]}, "two methods are called own list"),
        ({"methods": [list(range(55))]}, "fewer than 10 items to score on"),
        ({"methods": [Method(lambda answers, candidates: 999, "linear")]}, "one of its candidates, not 999"),
        ({"methods": [], "recommenders": [lambda ratings: 3]}, "must return a function"),
        ({"methods": [], "recommenders": [lambda ratings: lambda histories: [1]]}, r"must be \[users, items\]"),
    ],
)
def test_mistakes(film_ratings, options, words):
    with pytest.raises(InputError, match=words):
        run_backtest(film_ratings, **{"protocol": QUICK, "budget": 2, "workers": 1} | options)
