"""The two comparisons with UCT: errors, and errors against time."""

import json

import pytest

from coldstart_gym.experiments import evaluate
from coldstart_gym.experiments.paper.error_ratios import geometric_mean, ratios_to_our_uct, ratios_to_printed_uct
from coldstart_gym.experiments.paper.protocol import Cell, Scope
from coldstart_gym.experiments.paper.run import CellOutcome, Reproduction
from coldstart_gym.experiments.reporting.intervals import Estimate


def test_our_uct_and_the_printed_one_are_compared_apart():
    accuracies = {  # the paper prints 0.838, 0.962, 0.987 and 0.994
        ("greedy", 5): 0.9,
        ("uct", 5): 0.8,
        ("greedy", 10): 0.99,  # UCT was left out
        ("greedy", 15): 0.999,  # too few errors to divide by
        ("uct", 15): 0.99,
        ("greedy", 20): 0.995,  # not a hard cell
        ("uct", 20): 0.99,
    }
    found = Reproduction(Scope(), {})
    for (agent, budget), accuracy in accuracies.items():
        estimate = Estimate(accuracy, accuracy, accuracy)
        found.outcomes[Cell("netflix-8", agent, budget)] = CellOutcome(100, estimate, estimate, [], 0)
    assert [ratio.mean for ratio in ratios_to_our_uct(found).values()] == pytest.approx([2])
    assert [ratio.mean for ratio in ratios_to_printed_uct(found).values()] == pytest.approx([1.62, 3.8, 13])
    assert geometric_mean([Estimate(2, 2, 2), Estimate(8, 8, 8)]) == pytest.approx((4, 4, 4))


def test_the_tradeoff_has_the_evaluators_errors_and_a_plot(command, small, tmp_path):
    small.save(tmp_path / "small.npz")
    rows = json.loads(command("tradeoff", tmp_path / "small.npz", "--users", 8, "--json", "--out", tmp_path))
    assert [row["factor"] for row in rows] == [None, None, 1, 5, 10, 50, 100, 200]
    for row, agent in ((rows[0], "greedy"), (rows[-1], f"uct:turns={200 * 4 * 24}")):
        accuracy = evaluate(small, [agent], 5, row["users"])[agent].claimed_accuracy
        assert row["error"] == pytest.approx([1 - accuracy.mean, 1 - accuracy.high, 1 - accuracy.low])
    pytest.importorskip("matplotlib")
    assert (tmp_path / "tradeoff.png").exists()
