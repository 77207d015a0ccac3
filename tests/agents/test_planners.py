"""Our planners, against plain NumPy and exact dynamic programming."""

import itertools

import numpy as np
import pytest

from coldstart_gym import GroupModel
from coldstart_gym._util import threads
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.agents.groups.costs import question_costs
from coldstart_gym.agents.groups.overlap import overlap_tables
from coldstart_gym.agents.groups.rule import cheapest_questions, choose_last_questions, final_errors
from coldstart_gym.episodes import Episodes
from coldstart_gym.experiments import evaluate


def tiny(seed, groups=4, items=12):
    rng = np.random.default_rng(seed)
    mean, variance = rng.normal(3, 0.7, (groups, items)), rng.uniform(0.5, 1.5, (groups, items))
    return GroupModel(mean, variance, scale=(1, 5), answers="stars")


def optimum(table, joint, left, asked=()):
    """The best possible chance of naming the group, from the joint probabilities [G] of the answers so far."""
    rest = [question for question in range(len(table)) if question not in asked]
    if left == 1:
        return (table[rest] * joint).max(2).sum(1).max()
    return max(sum(optimum(table, row * joint, left - 1, (*asked, q)) for row in table[q]) for q in rest)


def exact_accuracy(agent):
    """Over every sequence of answers."""
    model, values = agent.model, agent.model.questions.values
    paths = np.array(list(itertools.product(range(len(values)), repeat=agent.budget)))
    episodes, joint = Episodes(model, agent.budget, len(paths)), model.prior
    episodes.reset(np.arange(len(paths)), model.prior)
    for levels in paths.T:
        questions = agent.act(episodes.state(np.zeros(len(paths), int)))
        episodes.record(questions, values[levels])
        joint = joint * model.answer_table[questions, levels]
    return joint.max(1).sum()


@pytest.mark.parametrize("seed", range(10))
def test_lookahead_is_within_a_hair_of_the_optimum(seed, monkeypatch):
    monkeypatch.setattr("coldstart_gym.agents.groups.greedy.OPENING_INTERVIEWS", 50_000)
    model = tiny(seed)
    best = optimum(model.answer_table, model.prior, 3)
    assert best - 0.003 < exact_accuracy(make_agent("lookahead", model, 3)) < best + 1e-5


def test_a_single_question_is_the_best_one():
    model = tiny(0)
    assert exact_accuracy(make_agent("greedy", model, 1)) == pytest.approx(optimum(model.answer_table, model.prior, 1))


def test_the_fixed_list_is_nearly_the_best_list(monkeypatch):
    monkeypatch.setattr("coldstart_gym.agents.groups.fixed.WORK", 250_000)
    model = tiny(1)
    table, lists = model.answer_table, itertools.combinations(range(12), 3)
    best = max(np.einsum("ag,bg,cg,g->abcg", *table[[*three]], model.prior).max(3).sum() for three in lists)
    assert best - 0.005 < exact_accuracy(make_agent("fixed", model, 3)) < best + 1e-5


@pytest.mark.parametrize(("groups", "tolerance"), [(2, 1e-6), (5, 0.002), (40, 0.01)])
def test_the_costs_are_the_weighted_overlaps(groups, tolerance):
    model, belief, left = tiny(2, groups), np.random.default_rng(0).dirichlet(np.ones(groups)), 4
    tables, table, (g, h) = overlap_tables(model), model.answer_table, np.tril_indices(groups, -1)
    reach = -np.log(np.sort(np.sqrt(table[..., g] * table[..., h]).sum(1).T)[:, :10]).mean(1)
    lead = np.log(belief[g] / belief[h]) / (0.5 + 1.6 * reach)
    tilt = 0.5 - 0.15 * np.sign(lead) * np.digitize(abs(lead), [1, 3])
    overlaps = (table[..., g] ** tilt * table[..., h] ** (1 - tilt)).sum(1) ** (0.5 / tilt / (1 - tilt))
    weights = (belief[g] * belief[h]) ** 0.8 / (1 + 1.5 * reach)
    costs = question_costs(tables, belief[None], np.array([[0] + [1] * 11], np.int8), left)
    np.testing.assert_allclose(costs[0, 1:], (overlaps @ weights / weights.sum())[1:], atol=tolerance)
    in_order = costs[0].argsort()[:11].tolist()
    assert cheapest_questions(costs, 5).tolist() == [in_order[:5]]
    assert cheapest_questions(costs, 32).tolist() == [[*in_order, in_order[0]]]
    exact = 1 - (model.answer_table[3] * belief).max(1).sum()
    assert final_errors(tables, belief[None], np.array([[3]])).item() == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_rounding_does_not_choose_among_last_questions_that_cannot_change_the_guess(seed):
    rng = np.random.default_rng(seed)
    model = GroupModel(rng.normal(3, 0.05, (2, 12)), np.ones((2, 12)))
    tables = overlap_tables(model)
    doubts = np.linspace(0.01, 0.1, 20)
    beliefs, masks = np.column_stack([doubts, 1 - doubts]), np.ones((20, 12), np.int8)
    questions, errors = choose_last_questions(tables, beliefs, masks)
    np.testing.assert_allclose(errors, doubts, rtol=1e-5)
    assert questions.tolist() == question_costs(tables, beliefs, masks, 1).argmin(axis=1).tolist()


def test_greedy_leaves_its_opening_under_another_prior():
    # Item 0 parts the first two groups from the others; item 1 parts those two from each other.
    model = GroupModel([[0, 0], [0, 4], [9, 2], [9, 2]], np.ones((4, 2)), prior=[3, 1, 3, 1])
    agent = make_agent("greedy", model, 1)
    assert (Interview(agent).ask(), Interview(agent, prior=[1, 1, 0, 0]).ask()) == (0, 1)


@pytest.mark.parametrize("name", ["greedy", "lookahead", "fixed", "uct"])
def test_two_cores_ask_what_one_does(name, monkeypatch):
    monkeypatch.setattr(threads, "_cores", lambda: 2)
    monkeypatch.setattr("coldstart_gym.agents.groups.rule.BLOCK_NANOSECONDS", 2000)
    model = tiny(3)
    episodes = Episodes(model, 5, 20)
    episodes.reset(np.arange(20), model.prior)
    episodes.record(np.arange(20) % 12, np.arange(20) % 5 + 1.0)
    state = episodes.state(np.arange(20))
    with threads.single_threaded():
        expected = make_agent(name, model, 5).preferences(state)
    np.testing.assert_array_equal(make_agent(name, model, 5).preferences(state), expected)


def test_adapting_beats_the_best_list():
    assert evaluate("netflix-16", ["greedy", "fixed"], 5, 3200).difference("greedy", "fixed", "confidence").low > 0.02


@pytest.mark.parametrize(("table", "budget", "uct"), [("netflix-8", 5, 0.838), ("jester-32", 25, 0.761)])
def test_greedy_beats_the_papers_uct(shared_data, table, budget, uct):
    assert evaluate(f"paper/{table}", ["greedy"], budget, 3200)["greedy"].claimed_accuracy.low > uct + 0.05
