"""An agent's episodes as a Minari data set, for offline reinforcement learning."""

import dataclasses
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_dataset import parse_dataset_id
from minari.dataset.minari_storage import MinariStorage
from minari.storage import get_dataset_path

from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.agents.base import Agent
from coldstart_gym.data import paper
from coldstart_gym.data.models import EMBEDDED, ModelLike, load_model
from coldstart_gym.envs.setting import make_setting
from coldstart_gym.envs.simulator import Simulator
from coldstart_gym.experiments.evaluation.entrants import as_agent
from coldstart_gym.experiments.reporting import report
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.fitted import group_model_of
from coldstart_gym.models.stored import StoredModel

MAX_SEED = 2**62  # episode seeds must fit HDF5's integers
BATCH = 128  # episodes held in memory
EPISODE_OVERHEAD = 20_000  # bytes of HDF5's own


def export_minari(
    model: ModelLike,
    dataset_id: str,
    agent: Any = "greedy",
    *,
    budget: int = 5,
    episodes: int = 1000,
    seed: int = 0,
    observation: str = "full",
    reward: str = "accuracy",
    progress: bool = False,
) -> minari.MinariDataset:
    """Add a data set to Minari's local folder, whole or not at all. `agent` is anything that `evaluate` takes.

    Episode i is what the recovered environment gives after `reset(seed=seed + i)`. Its infos hold `action_mask` and
    `repeated`, each with a row for every observation.
    """
    model, folder = load_model(model), _new_folder(dataset_id)
    episodes, seed = whole_number("episodes", episodes, 1), whole_number("seed", seed, 0, MAX_SEED)
    options: dict[str, Any] = {"budget": budget, "observation": observation, "reward": reward}
    spaces = Simulator(make_setting(model=model, **options), 1)
    ready = as_agent(agent, model, budget, seed, observation)
    name = str(agent) if isinstance(agent, str | Path) else type(agent).__name__
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Minari lists no hidden folder, so a killed export leaves no half data set.
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        draft = Path(scratch, folder.name)
        draft.mkdir()
        spec = dataclasses.replace(gym.spec("ColdStart-v0"), kwargs=options | _model_options(model, draft, folder))
        storage = MinariStorage.new(draft / "data", spaces.observer.space, spaces.action_space, spec)
        description = f"{name} asks {budget} questions of simulated users of {model.name}: {model.origin}"
        identity = {"dataset_id": dataset_id, "minari_version": minari.__version__}
        storage.update_metadata(identity | {"algorithm_name": name, "description": description})
        with report.progress(name, episodes, show=progress) as advance:
            for first in range(0, episodes, BATCH):
                simulator = Simulator(spaces.setting, min(BATCH, episodes - first))
                _check_room(draft, simulator)
                storage.update_episodes(_play(simulator, ready, first, seed))
                advance(len(simulator.rows))
        draft.rename(folder)
    return minari.load_dataset(dataset_id)


def _new_folder(dataset_id: str) -> Path:
    try:
        parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise InputError(f"{dataset_id!r} is not a Minari id: write it like coldstart/greedy-v0") from None
    folder = Path(get_dataset_path(dataset_id)).resolve()
    if folder.exists():
        raise InputError(f"the Minari data set {dataset_id} exists already, in {folder}: give another name or version")
    return folder


def _check_room(folder: Path, simulator: Simulator) -> None:
    """HDF5 crashes the process on a full disk, so stop while there is still twice the room for a batch."""
    episodes = simulator.episodes
    turn = 4 * simulator.observer.width + episodes.mask.shape[1]
    if shutil.disk_usage(folder).free < 2 * len(simulator.rows) * ((episodes.budget + 1) * turn + EPISODE_OVERHEAD):
        raise InputError("the disk is nearly full: free some space, export fewer episodes or set MINARI_DATASETS_PATH")


def _model_options(model: UserModel, draft: Path, folder: Path) -> dict[str, Any]:
    """How `recover_environment` finds the model: by its name, or else in a copy beside the data."""
    kind: dict[str, Any] = {"answers": model.answers, "unseen": model.unseen}
    if model.name in (*EMBEDDED, *paper.NAMES):
        named = group_model_of(load_model(model.name))
        if (named.seen is not None or not model.unseen) and named.replace(**kind).fingerprint == model.fingerprint:
            return {"model": model.name, **kind}
    if not isinstance(model, StoredModel):
        raise InputError(f"{model.name} has no file format, so its environment could not be recovered")
    model.save(draft / "model.npz")
    return {"model": str(folder / "model.npz")}


def _play(simulator: Simulator, agent: Agent, first: int, seed: int) -> Iterator[EpisodeBuffer]:
    """One episode in each of the simulator's environments, numbered from `first`."""
    episodes = simulator.episodes
    simulator.seed(seed + first)
    simulator.reset(simulator.rows)
    views, steps = [(simulator.observe(), episodes.mask.copy(), episodes.repeated.copy())], []
    for _ in range(episodes.budget):
        paid, _ = simulator.step(episodes.checked(agent.act(episodes.state(first + simulator.rows))))
        views.append((simulator.observe(), episodes.mask.copy(), episodes.repeated.copy()))
        steps.append((paid, episodes.ended.copy()))
    observations, masks, repeated = (np.stack(turns, 1) for turns in zip(*views, strict=True))
    rewards, ended = (np.stack(turns, 1) for turns in zip(*steps, strict=True))
    for row in range(len(rewards)):
        yield EpisodeBuffer(
            id=first + row,
            seed=seed + first + row,
            observations=observations[row],
            actions=episodes.questions[row],
            rewards=rewards[row],
            terminations=ended[row],
            truncations=np.zeros_like(ended[row]),
            infos={"action_mask": masks[row], "repeated": repeated[row]},
        )
