"""The feed environments: their rules, and Gymnasium's contract."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from coldstart_gym import InputError
from coldstart_gym.envs.ids import setting_for

FEED = "ColdStart-Feed-v0"


@pytest.fixture(params=["made up", "real"])
def source(request, cinema):
    return {"groups": 4} if request.param == "made up" else dict(zip(("ratings", "items"), cinema, strict=True))


def truth(env):
    """[Q] whether the hidden user would tap each tile."""
    tiles = np.arange(env.model.items)
    return env.users.answer_screen(env.simulator.cohort, tiles[None])[0] == 1


@pytest.mark.parametrize("observation", ["history", "belief", "full", "answers", "text"])
@pytest.mark.parametrize("rules", [{}, {"screen": 1, "patience": 2}])
def test_gymnasium_finds_no_fault(source, observation, rules):
    env = gym.make(FEED, observation=observation, **source, **rules).unwrapped
    check_env(env, skip_render_check=observation != "history")
    assert isinstance(env.action_space, gym.spaces.Discrete if rules else gym.spaces.MultiDiscrete)


@pytest.mark.parametrize("rules", [{}, {"screen": 1, "observation": "belief"}])
def test_stable_baselines_finds_no_fault(rules):
    pytest.importorskip("stable_baselines3.common.env_checker").check_env(gym.make(FEED, groups=4, **rules).unwrapped)


def test_a_liked_item_pays_at_once_and_only_once_and_a_topic_never(source):
    env = gym.make(FEED, budget=5, screen=3, **source).unwrapped
    rng = np.random.default_rng(0)
    topics = env.model.topic_count
    paid = tapped_topics = 0
    for seed in range(40):
        env.reset(seed=seed)
        taps = truth(env)
        shown = set()
        for _ in range(5):
            tiles = rng.integers(topics + 12, size=3)
            _, reward, terminated, _, info = env.step(tiles)
            new = set(tiles.tolist()) - shown
            assert reward == sum(taps[tile] for tile in new if tile >= topics)
            assert info["repeated"] == (len(new) < 3)
            shown |= new
            assert set(np.flatnonzero(info["action_mask"] == 0)) == shown
            paid += reward
        assert terminated
        assert info["score"] == sum(taps[tile] for tile in shown if tile >= topics)
        tapped_topics += sum(taps[tile] for tile in shown if tile < topics)
    assert paid > 10 and tapped_topics > 10


def test_a_tap_on_a_topic_keeps_an_impatient_user(source):
    env = gym.make(FEED, screen=1, patience=1, **source).unwrapped
    left = []
    for seed in range(30):
        env.reset(seed=seed)
        left.append(env.step(0)[2])
        assert left[-1] != truth(env)[0]
    assert 0 < sum(left) < 30


@pytest.mark.parametrize("observation", ["history", "belief", "text"])
def test_the_native_vector_plays_what_single_environments_play(observation):
    keywords = {"groups": 4, "budget": 3, "screen": 2, "patience": 2, "observation": observation}
    native = gym.make_vec(FEED, 5, **keywords)
    singles = gym.make_vec(FEED, 5, vectorization_mode="sync", **keywords)
    assert data_equivalence(native.reset(seed=3), singles.reset(seed=3))
    for actions in np.random.default_rng(0).integers(60, size=(12, 5, 2)):
        ours, theirs = native.step(actions), singles.step(actions)
        assert data_equivalence(ours[:4], theirs[:4])
        assert ours[0] in native.observation_space


def test_nothing_that_is_shown_depends_on_what_the_user_has_not_said(source):
    """Users who have given the same answers look the same, in every observation and rendering."""
    for observation in ("history", "belief", "text"):
        env = gym.make(FEED, screen=1, observation=observation, render_mode="ansi", **source).unwrapped
        looks = {}
        hidden = set()
        for seed in range(8):
            env.reset(seed=seed)
            seen, *_, info = env.step(0)
            look = pickle.dumps((seen, info, env.render()))
            assert looks.setdefault(truth(env)[0], look) == look
            hidden.add(truth(env).tobytes())
        assert len(hidden) > len(looks)


def test_the_belief_is_calibrated_in_the_made_up_world():
    envs = gym.make_vec(FEED, 4000, groups=4, screen=2, observation="belief")
    envs.reset(seed=0)
    beliefs = envs.step(np.tile([0, 1], (4000, 1)))[0][:, :-1]
    item = envs.model.items - 1
    rewards = envs.step(np.tile([item, 2], (4000, 1)))[1]
    for probability in np.unique(beliefs[:, item]):
        alike = rewards[beliefs[:, item] == probability]
        assert abs(alike.mean() - probability) < 4 * np.sqrt(probability * (1 - probability) / len(alike))


def test_text_has_the_titles_and_the_numbers_of_the_actions(cinema):
    env = gym.make(FEED, ratings=cinema[0], items=cinema[1], screen=2, observation="text").unwrapped
    env.reset(seed=0)
    item = env.model.topic_count
    text = env.step([0, item])[0]
    topic, title = env.model.titles[[0, item]]
    assert topic.startswith("topic: ") and title.startswith("Film")
    assert f"0. {topic} -> " in text and f"{item}. {title} -> " in text and "Turns left: 5 of 6" in text
    assert f"\n{item}. {title}\n" in env.instructions


def test_text_does_not_call_a_repeated_tile_untapped():
    env = gym.make(FEED, groups=2, screen=2, observation="text").unwrapped
    env.reset(seed=0)
    tapped = truth(env).argmax()
    first, second = env.step([tapped, tapped])[0].splitlines()[1:3]
    assert first.endswith("-> tapped") and second.endswith("-> repeated, so wasted")


def test_worker_processes_give_the_texts_or_refuse_shared_memory():
    keywords = {"groups": 2, "observation": "text", "vectorization_mode": "async"}
    with pytest.raises(ValueError, match="shared_memory=False"):
        gym.make_vec(f"coldstart_gym:{FEED}", 1, **keywords)
    envs = gym.make_vec(f"coldstart_gym:{FEED}", 1, vector_kwargs={"shared_memory": False}, **keywords)
    texts, _ = envs.reset(seed=0)
    envs.close()
    assert texts == ("Turns left: 6 of 6.",)


@pytest.mark.parametrize(("name", "title"), [("Books", "Harry Potter"), ("Shop", "HEART")])
def test_books_and_shop_have_titles_in_text_and_play_the_same_episodes(shared_data, name, title):
    text, numbers = (gym.make(f"ColdStart-{name}-v0", budget=2, observation=kind) for kind in ("text", "history"))
    assert title in text.unwrapped.instructions
    assert text.unwrapped.model.fingerprint == numbers.unwrapped.model.fingerprint
    for env in (text, numbers):
        env.reset(seed=1)
        env.step(3)
    told, reward, *_ = text.step(4)
    assert told in text.observation_space and "item " not in told
    assert reward == numbers.step(4)[1]


def test_a_redrawn_copy_goes_on_from_the_same_history_and_leaves_the_original_alone(source):
    env, control = (gym.make(FEED, screen=2, patience=3, **source).unwrapped for _ in range(2))
    for each in (env, control):
        each.reset(seed=4)
        seen = each.step([0, 1])[0]
    twin = env.redrawn(seed=1)
    assert (twin.simulator.observe()[0] == seen).all()
    assert (truth(twin) == truth(env.redrawn(seed=1))).all()
    assert len({truth(env.redrawn(seed)).tobytes() for seed in range(10)}) > 5
    twin.step([10, 11])
    twin.reset()
    assert data_equivalence(env.step([12, 13]), control.step([12, 13]))
    assert data_equivalence(env.reset(), control.reset())


def test_a_redrawn_user_follows_the_answers_and_not_the_true_user(source):
    env = gym.make(FEED, screen=1, split="test", **source).unwrapped
    draws = {}
    for seed in range(12):
        env.reset(seed=seed)
        env.step(0)
        drawn = np.array([truth(env.redrawn(number)) for number in range(60)])
        assert (draws.setdefault(truth(env)[0], drawn) == drawn).all()
    topic_rate = {tapped: drawn[:, 0].mean() for tapped, drawn in draws.items()}
    assert topic_rate[True] > 0.75 and topic_rate[False] < 0.25


def test_a_training_user_is_never_redrawn_as_themself(cinema):
    env = gym.make(FEED, ratings=cinema[0], items=cinema[1], budget=2, screen=20, split="train").unwrapped
    for seed in range(10):
        env.reset(seed=seed)
        env.step(np.arange(20))  # nobody matches so many answers as well as the user who gave them
        twins = [env.redrawn(number) for number in range(10)]
        twins += [twin.redrawn(0) for twin in twins]
        true_user = env.step(np.arange(20, 40))[4]["user"]
        for twin in twins:
            taps = truth(twin)
            drawn_user = twin.step(np.arange(20, 40))[4]["user"]
            assert drawn_user != true_user
            env.reset(options={"user": drawn_user})
            assert (truth(env) == taps).all()


def test_a_redrawn_user_is_as_patient_as_those_who_have_stayed_so_long():
    env = gym.make(FEED, groups=2, screen=1, patience=2).unwrapped
    for seed in range(50):
        env.reset(seed=seed)
        if not env.step(0)[2] and not truth(env)[0]:
            break
    left = [env.redrawn(seed).step(0)[2] for seed in range(600)]  # a repeat is an unanswered turn
    assert np.mean(left) == pytest.approx(np.exp(-1) / (1 - np.exp(-1)), abs=0.06)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"users": "real"}, "needs ratings="),
        ({"items": "items.csv"}, "give both"),
        ({"groups": 1}, "groups must be"),
        ({"ratings": "ratings.csv", "groups": 4}, "dial of the made-up world"),
        ({"ratings": "ratings.csv", "users": "simulated"}, "simulates nobody"),
        ({"data_set": "toys", "ratings": "ratings.csv"}, "has its own ratings"),
        ({"groups": 2, "budget": 11}, "more than the 81"),
        ({"split": "dev"}, "split must be"),
    ],
)
def test_a_mistake_in_the_keywords_is_named(keywords, message):
    with pytest.raises(InputError, match=message):
        setting_for(FEED, **keywords)
