"""On real ratings, `taste` keeps its lead over the best fixed list and over EASE."""

import pytest

from coldstart_gym.experiments.backtest import Protocol, run_backtest
from coldstart_gym.experiments.backtest.folds import HISTORIES
from coldstart_gym.experiments.backtest.histories import CASES


@pytest.fixture(scope="module")
def findings(shared_data):
    protocol = Protocol(folds=3, item_splits=2)
    methods = ["best-list", "taste"]
    return run_backtest(shared_data / "ml-100k", protocol, budget=10, methods=methods, recommenders=["ease", "taste"])


def test_ten_questions_gain_more_than_the_best_fixed_ten(findings):
    assert findings.gain("taste", 10, "best-list").low > 0
    assert findings.gain("taste", 10).mean > 1.15 * findings.gain("best-list", 10).mean


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.label)
def test_known_histories_are_ranked_better_than_by_ease(findings, case):
    lead = findings.gain("taste", CASES.index(case), "ease", "ndcg", HISTORIES)
    assert lead.low > 0
    assert lead.mean > 0.015


def test_the_backtest_measures_the_settings_that_it_is_given(film_ratings):
    def quality(settings):
        found = run_backtest(
            film_ratings, Protocol(folds=2, item_splits=1), budget=3, methods=["taste"], settings=settings
        )
        return found.mean("taste", 3).mean

    assert quality({"rank": 1, "link_threshold": 100}) < quality(None) - 0.01
