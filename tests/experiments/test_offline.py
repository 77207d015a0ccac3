from types import SimpleNamespace

import minari
import numpy as np
import pytest
from typer.testing import CliRunner

from coldstart_gym import GroupModel, InputError, fit
from coldstart_gym.experiments.cli.main import app
from coldstart_gym.experiments.training import export_minari, recording

MODEL = GroupModel(np.random.default_rng(0).uniform(1, 5, (3, 6)), np.ones((3, 6)))


@pytest.fixture(autouse=True)
def minari_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.setattr(recording, "BATCH", 4)
    monkeypatch.setattr("coldstart_gym.experiments.training.offline.REFERENCE_EPISODES", 8)


def assert_the_recovered_environment_replays(dataset, first_seed, in_passes=False, **keywords):
    env = dataset.recover_environment(**keywords)
    for episode, about in zip(dataset, dataset.storage.get_episode_metadata(dataset.episode_indices), strict=True):
        seed = None if in_passes and episode.id else first_seed + int(episode.id)
        assert about.get("seed") == seed
        start = env.reset(seed=seed)
        observations, rewards, ended, cut, infos = zip(*map(env.step, episode.actions), strict=True)
        np.testing.assert_allclose(episode.observations, np.array([start[0], *observations]), atol=1e-6)
        np.testing.assert_equal(
            [episode.rewards, episode.terminations, episode.truncations], np.array([rewards, ended, cut])
        )
        for key in ("action_mask", "repeated"):
            np.testing.assert_equal(episode.infos[key], np.array([info[key] for info in (start[1], *infos)]))
        assert episode.infos["is_success"].tolist() == [False] * len(infos) + [infos[-1]["is_success"]]


def test_the_command_writes_a_data_set_that_minari_lists_and_loads():
    arguments = (
        "train export netflix-4 --dataset coldstart/random-v0 --agent random --episodes 6 --answers likes --seed 9"
    )
    assert "6 episodes, 30 steps" in CliRunner().invoke(app, arguments.split(), catch_exceptions=False).stdout
    assert minari.namespace.list_local_namespaces() == ["coldstart"]
    assert list(minari.list_local_datasets()) == ["coldstart/random-v0"]
    dataset = minari.load_dataset("coldstart/random-v0")
    assert dataset.env_spec.kwargs["model"] == "netflix-4"
    assert_the_recovered_environment_replays(dataset, 9)


def test_ones_own_model_and_policy():
    options = {"budget": 3, "episodes": 5, "observation": "answers", "reward": "confidence"}
    dataset = export_minari(MODEL, "mine-v0", lambda observations, masks: np.full(len(masks), 2), **options)
    assert dataset[4].infos["repeated"].tolist() == [False, False, True, True]
    assert_the_recovered_environment_replays(dataset, 0)


def test_a_data_set_names_no_path_and_can_be_moved(tmp_path, tmp_path_factory, monkeypatch):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    MODEL.save(elsewhere / "model.npz")
    export_minari(elsewhere / "model.npz", "mine-v0", "random", episodes=2)
    metadata = (tmp_path / "mine-v0" / "data" / "metadata.json").read_text()
    assert tmp_path.name not in metadata and elsewhere.name not in metadata
    (elsewhere / "model.npz").unlink()
    (tmp_path / "mine-v0").rename(elsewhere / "mine-v0")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(elsewhere))
    assert_the_recovered_environment_replays(minari.load_dataset("mine-v0"), 0)


def test_the_reference_scores_put_random_at_0_and_the_planner_at_1():
    for agent, expected in (("random", 0), ("greedy", 1)):
        dataset = export_minari(MODEL, f"{agent}-v0", agent, budget=1, episodes=8, reward="confidence")
        mean_return = np.mean([episode.rewards.sum() for episode in dataset])
        assert minari.get_normalized_score(dataset, mean_return) == pytest.approx(expected)


def test_epsilon_varies_the_first_question_and_repeats_none():
    def first_questions(epsilon):
        dataset = export_minari(MODEL, f"share{int(100 * epsilon)}-v0", "greedy", episodes=40, epsilon=epsilon)
        assert not any(episode.infos["repeated"].any() for episode in dataset)
        return np.bincount([episode.actions[0] for episode in dataset], minlength=6)

    assert first_questions(0).max() == 40
    assert 15 < first_questions(0.5).max() < 32
    with pytest.raises(InputError, match="epsilon is the share"):
        export_minari(MODEL, "odd-v0", epsilon=1.5)


@pytest.mark.parametrize("rules", [{"budget": 2, "screen": 3}, {"budget": 8, "patience": 2, "reward": "dense"}])
def test_recommending_with_screens_or_patience(rules):
    dataset = export_minari("ColdStart-Books-v0", "books-v0", episodes=6, epsilon=0.3, seed=2, **rules)
    assert dataset.env_spec.id == "ColdStart-Books-v0"
    assert_the_recovered_environment_replays(dataset, 2)


def test_real_users_come_in_a_pass_and_their_ratings_stay_out(film_ratings, tmp_path):
    model = fit(film_ratings[:600], 2)
    frame = film_ratings.tocoo()
    ratings = tmp_path / "ratings.csv"
    rows = [f"{user},{item},{rating}" for user, item, rating in zip(*frame.coords, frame.data, strict=True)]
    ratings.write_text("\n".join(["user,item,rating", *rows]))
    dataset = export_minari(model, "real-v0", ratings=ratings, split="test", budget=3, episodes=6, seed=5)
    assert "ratings.csv" not in (tmp_path / "real-v0" / "data" / "metadata.json").read_text()
    with pytest.raises(InputError, match="does not hold its users' ratings"):
        dataset.recover_environment()
    assert_the_recovered_environment_replays(dataset, 5, in_passes=True, ratings=ratings)


def test_nothing_is_overwritten_or_left_half_written(tmp_path):
    export_minari(MODEL, "first-v0", "random", episodes=1)
    with pytest.raises(InputError, match="exists already"):
        export_minari(MODEL, "first-v0", "random")
    for name in ("no-version", "../up-v0"):
        with pytest.raises(InputError, match="not a Minari id"):
            export_minari(MODEL, name, "random")
    with pytest.raises(InputError, match="out of range"):
        export_minari(MODEL, "second-v0", lambda observations, masks: np.full(len(masks), 99))
    assert [path.name for path in tmp_path.iterdir()] == ["first-v0"]


def test_a_full_disk_leaves_no_data_set(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=30_000))
    with pytest.raises(InputError, match="disk is nearly full"):
        export_minari("jester-4", "coldstart/full-v0", "random", episodes=4)
    assert not list(tmp_path.glob("coldstart/*"))


def test_a_made_up_feed():
    dataset = export_minari(
        "ColdStart-Feed-v0", "feed-v0", "myopic", groups=2, budget=2, split="validation", episodes=6
    )
    assert dataset[0].actions.shape == (2, 8)
    assert dataset.storage.metadata["ref_max_agent"] == "farsighted"
    assert_the_recovered_environment_replays(dataset, 0)


def test_a_feed_of_ones_own_users_stores_neither_their_ratings_nor_the_items(cinema):
    ratings, items = cinema
    options = {"ratings": ratings, "items": items, "budget": 2, "screen": 2, "observation": "belief"}
    dataset = export_minari("ColdStart-Feed-v0", "feed-v0", "myopic", episodes=6, epsilon=0.5, **options)
    with pytest.raises(InputError, match="does not hold its items"):
        dataset.recover_environment(ratings=ratings)
    assert_the_recovered_environment_replays(dataset, 0, in_passes=True, ratings=ratings, items=items)


@pytest.mark.parametrize(("name", "value"), [("reward", "dense"), ("observation", "text")])
def test_what_a_feed_cannot_record_is_refused(name, value):
    with pytest.raises(InputError, match=name):
        export_minari("ColdStart-Feed-v0", "feed-v0", **{name: value})
