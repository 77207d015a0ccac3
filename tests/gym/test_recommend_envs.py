"""`ColdStart-Books-v0`, `ColdStart-Shop-v0` and `ColdStart-Recommend-v0`."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector.utils import batch_space

from coldstart_gym import InputError, fit, load_model
from coldstart_gym.agents import Agent, make_agent
from coldstart_gym.data.ratings import read_ratings
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.envs.visits import Visits
from coldstart_gym.experiments import evaluate, evaluate_setting
from coldstart_gym.fitting.benchmark import SPLITS
from coldstart_gym.fitting.recognition import were_fitted
from coldstart_gym.tasks import Recommend
from coldstart_gym.tasks.purpose import purpose_of
from coldstart_gym.users import ReplayedUsers

BOOKS, SHOP, OWN = (f"ColdStart-{name}-v0" for name in ("Books", "Shop", "Recommend"))
RULES = [{}, {"screen": 3, "budget": 4}, {"patience": 2}, {"screen": 2, "patience": 1.5, "reward": "dense"}]
each_rules = pytest.mark.parametrize("rules", RULES, ids=lambda rules: "+".join(rules) or "plain")


@pytest.fixture(scope="module")
def table(film_ratings):
    stored = film_ratings.tocoo()
    return pd.DataFrame({"user": [f"u{row}" for row in stored.row], "item": stored.col, "rating": stored.data})


@pytest.fixture(scope="module")
def films(table):
    """The keywords of real users, with the model already fitted."""
    ratings = read_ratings(table)
    return {"model": setting_for(OWN, ratings=ratings).model, "ratings": ratings, "users": "real"}


def action_at(turn, screen):
    return turn if screen == 1 else np.arange(turn * screen, (turn + 1) * screen)


def play(env, **reset):
    """One episode of the first questions: its rewards, and its last observation and info."""
    env.reset(**reset)
    rewards = []
    terminated = False
    while not terminated:
        observation, reward, terminated, _, info = env.step(action_at(len(rewards), env.unwrapped.setting.screen))
        rewards.append(reward)
    return rewards, observation, info


def first_open(observations, masks):
    return masks.argmax(1)


@each_rules
@pytest.mark.parametrize("env_id", [BOOKS, SHOP, OWN])
def test_both_checkers_pass(env_id, rules, films):
    keywords = rules | (films if env_id == OWN else {})
    check_env(gym.make(env_id, **keywords).unwrapped)
    pytest.importorskip("stable_baselines3.common.env_checker").check_env(gym.make(env_id, **keywords).unwrapped)


def test_the_embedded_ids_need_no_download_and_no_torch(fresh_python):
    code = """import os, sys, gymnasium
os.environ.pop("COLDSTART_DATA", None)
for name in ("Books", "Shop"):
    env = gymnasium.make(f"coldstart_gym:ColdStart-{name}-v0", budget=1)
    env.reset(seed=0)
    env.step(0)
print(sorted({"torch", "pooch", "duckdb"} & set(sys.modules)))"""
    assert fresh_python(code) == "[]"
    assert load_model("books").titles is None
    assert load_model("shop").titles is None


def test_the_reward_is_the_ndcg_of_the_items_that_are_never_asked(films, table):
    from sklearn.metrics import ndcg_score

    env = gym.make(OWN, **films)
    model = env.unwrapped.model
    held_back = np.setdiff1d(np.arange(model.items), model.askable)
    for seed in range(5):
        rewards, _, info = play(env, seed=seed)
        liked = table[(table.user == info["user"]) & (table.rating >= 4)].item.astype(str)
        relevant = np.isin(model.item_ids[held_back].astype(str), liked)
        scores = env.unwrapped.simulator.episodes.beliefs.scores(held_back)
        assert rewards == [0] * 9 + [pytest.approx(ndcg_score([relevant], scores, k=10))]
        assert info["score"] == rewards[-1]


@pytest.mark.parametrize("env_id", [BOOKS, SHOP])
def test_a_reward_of_your_own_gets_the_scores_and_the_ratings(env_id):
    from coldstart_gym.metrics import ndcg

    liked_from = setting_for(env_id).model.questions.liked_from
    own = gym.make_vec(env_id, 200, budget=1, reward=lambda scores, ratings: 2 * ndcg(scores, ratings >= liked_from))
    usual = gym.make_vec(env_id, 200, budget=1)
    for envs in (own, usual):
        envs.reset(seed=0)
    np.testing.assert_allclose(own.step(np.zeros(200, int))[1], 2 * usual.step(np.zeros(200, int))[1])
    with pytest.raises(InputError, match="one number for each"):
        play(gym.make(env_id, reward=lambda scores, ratings: scores), seed=0)


def test_dense_rewards_add_up_to_the_final_one_less_the_start():
    start = evaluate_setting(setting_for(BOOKS), ["random"], seed=3, sample=1)["random"].measures["score"][0, 0]
    dense = play(gym.make(BOOKS, reward="dense", patience=4), seed=3)[0]
    assert sum(dense) == pytest.approx(play(gym.make(BOOKS, patience=4), seed=3)[0][-1] - start)


def test_no_user_is_in_two_splits_or_was_fitted_on(films):
    ratings = films["ratings"]
    fitted = set(ratings.user_ids[were_fitted(films["model"].fitted_users, ratings)])
    splits = [set(setting_for(OWN, **films, split=split).users.ids) for split in SPLITS]
    assert 400 < len(fitted) < 500
    assert len(fitted.union(*splits)) == len(fitted) + sum(map(len, splits)) > 750
    simulated = [set(setting_for(BOOKS, split=split).users.panel(50, 0).cohort) for split in SPLITS]
    assert len(set.union(*simulated)) == 150


def test_ratings_alone_give_the_same_users_as_with_their_model_in_any_order(films, table):
    alone = setting_for(OWN, ratings=table.sample(frac=1, random_state=0), users="real", split="test")
    assert list(alone.users.ids) == list(setting_for(OWN, **films, split="test").users.ids)


def test_a_fitted_model_meets_only_new_users_and_holds_items_back(table):
    old = table.user.str[1:].astype(int) < 600
    model = fit(table[old], 2)
    setting = setting_for(OWN, model=model, ratings=table, users="real")
    assert not set(setting.users.ids) & set(table.user[old])
    assert len(setting.task.items) == len(setting.model.askable) == 30
    with pytest.raises(InputError, match="fitted on every one"):
        setting_for(OWN, model=model, ratings=table[old], users="real")
    chosen = setting_for(OWN, model=model, held_back=[3, 4, 5])
    assert sorted(map(int, model.item_ids[chosen.task.items])) == [3, 4, 5]
    assert len(chosen.model.askable) == 57


@pytest.mark.parametrize("users", ["real", "simulated"])
def test_everybody_who_is_met_likes_a_held_back_item(films, users):
    setting = setting_for(OWN, **films | {"users": users}, held_back=[30])
    ratings = setting.users.ratings(setting.users.panel(100, 0).cohort, setting.task.items)
    assert (ratings >= 4).all()


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_pass_meets_each_user_once_across_the_environments(films, mode):
    envs = gym.make_vec(OWN, 7, **films, budget=1, autoreset_mode=mode)
    everybody = sorted(envs.users.ids)
    envs.reset(seed=0)
    met = []
    while len(met) < 2 * len(everybody):
        *_, terminated, _, info = envs.step(np.zeros(7, int))
        if terminated.any():
            met += list(info.get("final_info", info)["user"])
    first, second = met[: len(everybody)], met[len(everybody) : 2 * len(everybody)]
    assert sorted(first) == sorted(second) == everybody
    assert first != second


@pytest.mark.parametrize("users", ["real", "simulated"])
def test_a_user_can_be_met_again(films, users):
    env = gym.make(OWN, **films | {"users": users})
    first = play(env, seed=1)
    assert data_equivalence(play(env, seed=2, options={"user": first[2]["user"]}), first, exact=True)
    assert play(env)[2]["user"] != first[2]["user"]
    with pytest.raises(InputError, match="user"):
        env.reset(options={"user": "nobody"})


@pytest.mark.parametrize("users", ["real", "simulated"])
def test_a_user_who_is_met_again_is_as_patient_as_before(films, users):
    keywords = films | {"users": users, "patience": 6, "budget": 25}
    env = gym.make(OWN, **keywords)
    visits = [play(env, seed=None if episode else 1) for episode in range(8)]
    for seed, visit in enumerate(visits):
        named = {"user": visit[2]["user"]}
        assert data_equivalence(play(env, options=named), visit, exact=True)
        assert data_equivalence(play(env, seed=seed, options=named), visit, exact=True)
    strangers = [play(gym.make(OWN, **keywords), seed=seed, options=named) for seed in range(4)]
    assert all(data_equivalence(visit, strangers[0], exact=True) for visit in strangers)


def test_the_latest_visit_is_remembered_when_the_oldest_are_forgotten(monkeypatch):
    monkeypatch.setattr("coldstart_gym.envs.visits.REMEMBERED", 3)
    visits = Visits(1)
    for key, user in enumerate([7, 8, 9, 9], start=100):
        visits.record(np.array([user]), np.array([key], np.uint64))
    assert visits.last_keys(np.array([9, 8, 7])).tolist() == [103, 101, 7]


@pytest.mark.parametrize("screen", [1, 6])
def test_the_action_space_samples_open_questions_from_the_mask(films, screen):
    keywords = films | {"screen": screen, "budget": 30 // screen}  # every question is needed
    single, vector = gym.make(OWN, **keywords).unwrapped, gym.make_vec(OWN, 3, **keywords)
    assert vector.action_space == batch_space(single.action_space, 3)
    for env in (single, vector):
        info = env.reset(seed=0)[1]
        for _ in range(env.budget):
            action = env.action_space.sample(info["action_mask"])
            assert action in env.action_space
            info = env.step(action)[-1]
        assert not info["action_mask"].any()
    with pytest.raises(InputError, match="30 entries"):
        vector.action_space.sample(np.ones(30, np.int8))


@pytest.mark.parametrize("name", ["taste", "best-list", "golbandi"])
def test_an_agent_made_with_the_environments_model_is_the_one_that_is_evaluated(films, name):
    setting = setting_for(OWN, **films, budget=2, screen=4)
    judged = setting.model.item_ids[setting.task.items]
    agents = {
        "as documented": make_agent(name, setting.model, budget=2),
        "by name": name,
        "told everything": make_agent(name, setting.model.replace(name="untold"), budget=8, among=judged),
    }
    first, *others = (result.questions for result in evaluate_setting(setting, agents).values())
    assert all(np.array_equal(first, questions) for questions in others)


def test_an_environment_leaves_the_model_that_it_was_given_as_it_was():
    books = load_model("books")
    assert len(purpose_of(setting_for(OWN, model=books).model).items) == 1500
    assert len(purpose_of(books).items) == 2000


@pytest.mark.parametrize("other", [{"seed": 1}, {"patience": 50}, {"budget": 4}])
def test_neither_a_row_nor_a_number_tells_who_a_user_was_in_another_run(films, other):
    class Spy(Agent):
        def act(self, state):
            if state.questions.shape[1] == 2:
                seen.append((state.users, np.nan_to_num(state.answers)))
            return state.mask.argmax(1)

    setting = setting_for(OWN, **films)
    seen = []
    runs = [
        evaluate(setting.model, {"spy": Spy}, users=setting.users, **{"budget": 3} | rules)["spy"]
        for rules in ({}, other)
    ]
    (numbers, answers), (other_numbers, other_answers) = seen
    assert not set(numbers) & set(other_numbers)
    assert sorted(answers.tolist()) == sorted(other_answers.tolist()) != answers.tolist() != other_answers.tolist()
    np.testing.assert_allclose(*(run.measures["score"][:, 2] for run in runs), atol=1e-6)


@pytest.mark.parametrize("users", ["real", "simulated"])
def test_the_evaluator_plays_the_same_episodes(films, users):
    env = gym.make(OWN, **films | {"users": users}, split="validation", patience=2)
    setting = env.unwrapped.setting
    count = setting.users.count or 60
    results = evaluate_setting(setting, {"first": first_open}, seed=5, sample=count)
    evaluated = zip(results["first"].asked, results["first"].measures["score"][:, -1], strict=True)
    expected = dict(zip(setting.users.identities(results.panel.cohort), evaluated, strict=True))
    episodes = [play(env, seed=None if episode else 5) for episode in range(count)]
    assert {info["user"]: (len(rewards), rewards[-1]) for rewards, _, info in episodes} == expected


@each_rules
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_environment_gives_what_single_ones_give(rules, mode):
    ours = gym.make_vec(BOOKS, 4, autoreset_mode=mode, **rules)
    theirs = gym.make_vec(BOOKS, 4, "sync", {"autoreset_mode": mode}, **rules)
    assert data_equivalence(ours.reset(seed=0), theirs.reset(seed=0))
    ours.action_space.seed(0)
    for _ in range(25):
        actions = ours.action_space.sample() % 40
        assert data_equivalence(ours.step(actions), theirs.step(actions))


@each_rules
def test_the_sb3_environment_gives_what_single_ones_give(rules):
    dummy = pytest.importorskip("stable_baselines3.common.vec_env").DummyVecEnv
    from coldstart_gym.sb3 import ColdStartVecEnv

    ours = ColdStartVecEnv(SHOP, 3, seed=4, **rules)
    theirs = dummy([lambda: gym.make(SHOP, **rules)] * 3)
    theirs.seed(4)
    np.testing.assert_equal(ours.reset(), theirs.reset())
    ours.action_space.seed(0)
    for _ in range(25):
        actions = np.array([ours.action_space.sample() % 40 for _ in range(3)])
        np.testing.assert_equal(ours.step(actions), theirs.step(actions))
        np.testing.assert_equal(ours.env_method("action_masks"), theirs.env_method("action_masks"))


def test_a_copy_goes_on_with_the_same_episodes(films):
    env = gym.make(OWN, **films, patience=2).unwrapped
    play(env, seed=0)
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    following = play(env)
    assert all(data_equivalence(play(twin), following, exact=True) for twin in twins)


def test_the_observation_does_not_grow_with_the_catalogue(films, small):
    books, own = gym.make(BOOKS).unwrapped, gym.make(OWN, **films).unwrapped
    assert own.observation_space.shape <= books.observation_space.shape < (150,)
    for env in (books, own, gym.make(OWN, model=small).unwrapped):
        assert len(np.unique(env.item_features, axis=0)) == env.action_space.n


def test_rendering_shows_the_list_and_the_turns():
    env = gym.make(BOOKS, screen=4, budget=2, render_mode="ansi")
    play(env, seed=0)
    assert "recommended:" in env.render()
    assert "2. of 4, tapped" in env.render()


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_users_look_alike_until_they_answer(mode):
    envs = gym.make_vec(BOOKS, 20, render_mode=mode)
    envs.reset(seed=0)
    first, *others = envs.render()
    assert all(np.array_equal(first, frame) for frame in others)


@pytest.mark.parametrize(
    ("env_id", "keywords", "cause"),
    [
        (OWN, {}, "needs ratings=, model="),
        (OWN, {"model": "books", "users": "real"}, "needs ratings="),
        (BOOKS, {"model": "shop"}, "its own model"),
        (BOOKS, {"users": "imaginary"}, "simulated, real"),
        (BOOKS, {"split": "dev"}, "train, validation, test"),
        (BOOKS, {"reward": "accuracy"}, "final, dense"),
        (BOOKS, {"screen": 51}, "held back to be judged: pass a smaller budget"),
        (BOOKS, {"patience": 0.5}, "patience"),
        (BOOKS, {"held_back": ["no such book"]}, "no such book"),
    ],
)
def test_a_bad_option_names_its_cause(env_id, keywords, cause):
    with pytest.raises(InputError, match=cause):
        gym.make(env_id, **keywords)


def test_a_bad_screen_leaves_the_episode_as_it_was():
    env = gym.make(BOOKS, screen=2).unwrapped
    env.reset(seed=0)
    for action in (3, [1], [1, 500], [0.5, 1], [[1], [2, 3]], None):
        with pytest.raises(InputError):
            env.step(action)
    assert env.action_masks().all()


def test_a_class_in_place_of_an_instance_is_named():
    for call in (
        lambda: gym.make(BOOKS, users=ReplayedUsers),
        lambda: gym.make("ColdStart-v0", model="books", task=Recommend),
        lambda: evaluate("books", ["random"], users=ReplayedUsers),
        lambda: evaluate("books", ["random"], task=Recommend),
    ):
        with pytest.raises(InputError, match="not a class"):
            call()
