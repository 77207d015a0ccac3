import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import poisson

from coldstart_gym import InputError
from coldstart_gym._util.randomness import fold_each, seed_key
from coldstart_gym.agents import make_agent
from coldstart_gym.episodes import Episodes
from coldstart_gym.experiments import evaluate
from coldstart_gym.patience import Patience
from coldstart_gym.questions import SKIPPED, UNSEEN
from coldstart_gym.users import ReplayedUsers

KEYS = fold_each(seed_key(0), np.arange(40_000))


@pytest.fixture(scope="module")
def stars(small):
    return small.replace(answers="stars", unseen=True)


def one_user(model, ratings):
    """A replayed user who gave these ratings to the first questions' items. Zero is unrated."""
    row = np.zeros((1, model.items))
    row[0, model.askable[: len(ratings)]] = ratings
    return ReplayedUsers(model, csr_array(row)), np.zeros(1, np.int64)


def test_on_a_screen_the_user_taps_what_they_like(stars):
    episodes = Episodes.begin(stars, 2, 1, screen=4)
    user = one_user(stars, [4, 3, 0, 5])
    assert episodes.ask(np.array([[0, 1, 2, 3]]), *user) == 0
    assert not episodes.repeated[0]
    assert episodes.ask(np.array([[3, 4, 4, 5]]), *user) == 1
    assert episodes.repeated[0]
    np.testing.assert_equal(episodes.answers[0], [5, UNSEEN, UNSEEN, 5, SKIPPED, UNSEEN, SKIPPED, UNSEEN])
    assert episodes.turns[0] == 2


@pytest.mark.parametrize("mean", [1, 2.5, 40])
def test_tolerances_and_the_public_probability_of_leaving_are_one_distribution(mean):
    patience = Patience(mean)
    tolerances = patience.tolerances(KEYS)
    assert tolerances.mean() == pytest.approx(mean, rel=0.01)
    stayed = int(mean) - 1
    expected = poisson.pmf(stayed, mean - 1) / poisson.sf(stayed - 1, mean - 1)
    assert patience.leaving_probability(np.array([stayed]))[0] == pytest.approx(expected)
    assert (tolerances[tolerances > stayed] == stayed + 1).mean() == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("screen", "turns"),
    [(1, [0, 1, 2]), (1, [0, 1, 1]), (2, [[0, 2], [3, 4], [1, 5]])],
    ids=["unseen", "repeated", "no tap"],
)
def test_only_an_unanswered_turn_sends_a_user_away(stars, screen, turns):
    episodes = Episodes.begin(stars, 5, 1, screen=screen, patience=1, keys=KEYS[:1])
    user = one_user(stars, [5, 1, 0, 4])
    assert [episodes.ask(np.array([turn]), *user) for turn in turns] == [0, 0, 1]
    before = episodes.beliefs.summary().copy()
    episodes.ask(np.full(np.shape([turns[0]]), 3), *user)
    assert episodes.turns[0] == 3
    assert episodes.unanswered[0] == 1
    assert (episodes.beliefs.summary() == before).all()


@pytest.mark.parametrize("name", ["random", "tree", "cbb", "fixed", "greedy", "lookahead", "uct:turns=20"])
def test_every_agent_fills_screens_for_impatient_users_without_repeats(stars, name):
    result = evaluate(stars, [name], 3, 40, screen=4, patience=1.5)[name]
    assert result.repeated == 0
    assert result.asked.max() == 12
    assert result.asked.min() < 12
    assert np.isfinite(result.regret).all()


def test_a_users_patience_does_not_depend_on_the_batch(stars):
    agent = make_agent("random", stars, 8)
    whole = evaluate(stars, {"a": agent}, 8, 100, patience=2)["a"]
    agent.block = 7
    np.testing.assert_equal(evaluate(stars, {"a": agent}, 8, 100, patience=2)["a"].questions, whole.questions)


@pytest.mark.parametrize(
    "rules", [{"screen": 0}, {"screen": 9}, {"screen": 2.0}, {"patience": 0}, {"patience": True}, {"patience": np.nan}]
)
def test_bad_rules_are_refused(stars, rules):
    with pytest.raises(InputError, match=next(iter(rules))):
        evaluate(stars, ["random"], 3, 10, **rules)
