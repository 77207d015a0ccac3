"""The tree, the bandit and UCT, against plain versions of themselves and against the paper."""

import itertools
import math

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from coldstart_gym import GroupModel
from coldstart_gym._util.randomness import below, fold, mix, pick, uniform
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.agents.groups import tree, uct
from coldstart_gym.agents.groups.uct_search import count_visits
from coldstart_gym.episodes import Episodes
from coldstart_gym.experiments import evaluate


def states(agent, users):
    """The state before each of an agent's questions."""
    people = agent.model.simulated_users()
    episodes = Episodes.begin(agent.model, agent.budget, users)
    turns = episodes.play(agent.act, people, people.panel(users, 3).cohort, np.arange(users))
    return itertools.islice(turns, agent.budget)


def plain_bandit(mean, variance, asked, answers):
    gap, own = mean[:, None] - mean, np.diag(np.full(len(mean), np.inf))
    gain = gap**2 / (8 * variance[:, None])
    s = gain[..., asked].sum(2)
    n = ((gap / (8 * variance[:, None]))[..., asked] * (answers - mean[:, asked])).sum(2)
    a, s = np.divide(abs(n), s, out=0 * s, where=s > 0) + own, s + own
    candidates = np.flatnonzero(abs(a.min(1) - 1) <= 0.5)
    e = candidates[(a * np.sqrt(2 * s)).min(1)[candidates].argmax()] if len(candidates) else s.argmin() // len(s)
    merit = gain[e, s[e].argmin()].copy()
    if len(candidates) and ((len(candidates) == 1 and len(asked) + 1 > 3 * math.log2(len(s))) or s[e].min() > 5):
        merit = mean[e] - 100 * ((abs(gap[e]) <= 0.01).sum(0) > 1)
    merit[asked] = -np.inf
    return merit.argmax(), e


def test_the_bandit_agrees_with_a_plain_one(small):
    agent, arrays = make_agent("cbb", small, 12), (small.mean[:, small.askable], small.variance[:, small.askable])
    for state in states(agent, 40):
        expected = [plain_bandit(*arrays, *history) for history in zip(state.questions, state.answers, strict=True)]
        assert list(zip(agent.act(state), agent.verdict(state), strict=True)) == expected


def test_the_tree_ends_where_scikit_learn_does(small, monkeypatch):
    cart = DecisionTreeClassifier(min_samples_split=10, random_state=0)
    monkeypatch.setattr(tree, "DecisionTreeClassifier", lambda **_: cart)
    agent, people = make_agent("tree", small, 24, users_per_group=200), small.simulated_users()
    cohort = people.panel(100, 3).cohort
    answers = np.column_stack([people.answer(cohort, np.full(100, question)) for question in range(24)])
    for state in states(agent, 100):
        verdicts = agent.verdict(state)
    assert (verdicts == cart.predict(answers)).all()


def test_at_a_leaf_the_tree_asks_for_its_groups_favourites():
    model = GroupModel([[0, 1, 2, 3], [50, 1.1, 2.1, 0.9]], [[1, 9, 9, 9]] * 2)
    interview, asked = Interview(make_agent("tree", model, 4)), []
    for answer in (50, -99, -99, -99):
        asked.append(interview.ask())
        interview.answer(asked[-1], answer)
    assert asked == [0, 2, 1, 3]


def plain_uct(agent, belief, left, key):
    """Algorithms 1 to 3 with a dictionary for the tree, on the kernel's random draws. Returns the root's visits."""
    table, width = agent.model.answer_table, len(agent.model.questions)
    visits, wins, ranked_at, numbers, blocks = {(): 0}, {}, {}, {(): 0}, {}
    for turn in range(agent.turns):
        path, user = (), np.uint64(fold(key, turn))
        while len(path) < left and path in visits:
            first = below(np.uint64(mix(np.uint64(numbers[path]))), width)
            order = [(first + child) % width for child in range(width)]
            children = [(*path, question) for question in order if question not in path]
            if untried := [child for child in children if child not in visits]:
                path = untried[0]
                break
            block = blocks.setdefault(path, len(blocks) + 1)
            if path not in ranked_at or visits[path] > ranked_at[path] * 9 // 8:
                ranked_at[path] = visits[path]
            log = 0.25 * math.log(ranked_at[path])
            path = max(children[::-1], key=lambda c: round(wins[c] / visits[c] + math.sqrt(log / visits[c]), 10))
            numbers[path] = block * width + order.index(path[-1])
        group, odds = pick(uniform(user), belief), belief.copy()
        for step, question in enumerate(path):
            answer = np.searchsorted(table[question, :, group].cumsum(), uniform(np.uint64(fold(user, step))))
            odds *= table[question, answer]
        for depth in range(len(path) + 1):
            visits[path[:depth]] = visits.get(path[:depth], 0) + 1
            wins[path[:depth]] = wins.get(path[:depth], 0) + int(odds.argmax() == group)
    return [visits[question,] for question in range(width)]


@pytest.mark.parametrize(("questions", "left"), [(1, 1), (4, 4), (5, 1), (17, 3), (32, 2), (35, 2)])
def test_uct_agrees_with_a_plain_one_turn_for_turn(questions, left):
    rng = np.random.default_rng(0)
    model = GroupModel(rng.normal(3, 0.5, (4, questions)), rng.uniform(0.6, 1.4, (4, questions)), prior=[4, 3, 2, 1])
    agent, belief, key = make_agent("uct", model, left, turns=2500), model.prior.copy(), np.uint64(5)
    visits = count_visits(agent.tables, belief, np.arange(questions), left=left, turns=2500, rollouts=False, key=key)
    assert visits.tolist() == plain_uct(agent, belief, left, key)


@pytest.mark.parametrize("rollouts", [False, True])
def test_uct_finds_the_one_telling_item(rollouts):
    mean = np.zeros((2, 12))
    mean[1, 7] = 4
    agent = make_agent("uct", GroupModel(mean, np.ones_like(mean)), 2, rollouts=rollouts, turns=2000)
    assert (evaluate(agent.model, {"uct": agent}, 2, 16)["uct"].questions == 7).any(1).all()
    assert uct.paper_turns(agent.model, 2) == 5.25 * 2 * 12


@pytest.mark.parametrize(("table", "printed"), [("netflix-4", 0.951), ("jester-8", 0.542)])
def test_uct_is_as_good_as_printed(shared_data, table, printed):
    assert evaluate(f"paper/{table}", ["uct"], 5, 400)["uct"].claimed_accuracy.mean > printed - 0.04


def test_the_baselines_match_the_published_figures(shared_data):
    results = evaluate("paper/jester-8", ["cbb", "tree", "tree:users_per_group=100"], 25, 8000)
    np.testing.assert_allclose(results["cbb"].own_correct[:, [4, 9, 24]].mean(0), [0.484, 0.670, 0.837], atol=0.025)
    printed_tree = 0.463  # Table 6. Trained on 100 users a group our tree matches it, and by default it is stronger.
    assert results["tree:users_per_group=100"].own_accuracy.mean == pytest.approx(printed_tree, abs=0.03)
    assert results["tree"].own_accuracy.low > printed_tree


@pytest.mark.parametrize("groups", [4, 8, 16, 32])
def test_the_synthetic_models_are_as_hard_as_the_authors_tables(shared_data, groups):
    runs = [evaluate(f"{source}netflix-{groups}", ["random"], 25, 3200)["random"] for source in ("", "paper/")]
    np.testing.assert_allclose(*(run.confidence[:, [5, 10, 25]].mean(0) for run in runs), atol=0.04)
