from types import SimpleNamespace

import minari
import numpy as np
import pytest
from typer.testing import CliRunner

from coldstart_gym import GroupModel, InputError
from coldstart_gym.experiments.cli.main import app
from coldstart_gym.experiments.training import export_minari, offline

MODEL = GroupModel(np.random.default_rng(0).uniform(1, 5, (3, 6)), np.ones((3, 6)))


@pytest.fixture(autouse=True)
def minari_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.setattr(offline, "BATCH", 4)


def assert_the_recovered_environment_replays(dataset, first_seed):
    env = dataset.recover_environment()
    for episode, about in zip(dataset, dataset.storage.get_episode_metadata(dataset.episode_indices), strict=True):
        assert about["seed"] == first_seed + episode.id
        start = env.reset(seed=int(about["seed"]))
        observations, rewards, ended, cut, infos = zip(*map(env.step, episode.actions), strict=True)
        np.testing.assert_equal(episode.observations, np.array([start[0], *observations]))
        np.testing.assert_equal(
            [episode.rewards, episode.terminations, episode.truncations], np.array([rewards, ended, cut])
        )
        for key in ("action_mask", "repeated"):
            np.testing.assert_equal(episode.infos[key], np.array([info[key] for info in (start[1], *infos)]))


def test_the_command_writes_a_data_set_that_minari_lists_and_loads():
    arguments = (
        "train export netflix-4 --dataset coldstart/random-v0 --agent random --episodes 6 --answers likes --seed 9"
    )
    assert "6 episodes, 30 steps" in CliRunner().invoke(app, arguments.split(), catch_exceptions=False).stdout
    assert list(minari.list_local_datasets()) == ["coldstart/random-v0"]
    dataset = minari.load_dataset("coldstart/random-v0")
    assert dataset.env_spec.kwargs["model"] == "netflix-4"
    assert_the_recovered_environment_replays(dataset, 9)


def test_ones_own_model_and_policy():
    options = {"budget": 3, "episodes": 5, "observation": "answers", "reward": "confidence"}
    dataset = export_minari(MODEL, "mine-v0", lambda observations, masks: np.full(len(masks), 2), **options)
    assert dataset[4].infos["repeated"].tolist() == [False, False, True, True]
    assert_the_recovered_environment_replays(dataset, 0)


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
