"""An agent's episodes as a Minari data set, for offline reinforcement learning."""

import dataclasses
import shutil
import tempfile
from pathlib import Path
from typing import Any, Unpack

import gymnasium as gym
import minari
import numpy as np
from gymnasium.envs.registration import EnvSpec
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_dataset import parse_dataset_id
from minari.dataset.minari_storage import MinariStorage
from minari.namespace import create_namespace, list_local_namespaces, validate_namespace
from minari.storage import get_dataset_path

from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym.data.datasets import paper
from coldstart_gym.data.models import EMBEDDED, ModelLike, load_model
from coldstart_gym.envs.observations import OBSERVATIONS
from coldstart_gym.envs.setting import Setting
from coldstart_gym.envs.simulator import Simulator
from coldstart_gym.experiments.reporting import report
from coldstart_gym.experiments.training import recovery
from coldstart_gym.experiments.training.environments import (
    Environment,
    EnvironmentKeywords,
    agent_for,
    choose_environment,
    default_planner,
)
from coldstart_gym.experiments.training.recording import Recording, record
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.stored import StoredModel

MAX_SEED = 2**62  # episode seeds must fit HDF5's integers
EPISODE_OVERHEAD = 20_000  # bytes of HDF5's own
REFERENCE_EPISODES = 1024
REFERENCE_SEED = 0  # the same for every data set, so that those of one environment share a scale


def export_minari(
    model: ModelLike,
    dataset_id: str,
    agent: Any = None,
    *,
    split: str | None = None,
    episodes: int = 1000,
    epsilon: float = 0.0,
    seed: int = 0,
    observation: str | None = None,
    reward: str | None = None,
    progress: bool = False,
    **keywords: Unpack[EnvironmentKeywords],
) -> minari.MinariDataset:
    """Record an agent's episodes as a data set in Minari's local folder. An interrupted export leaves nothing.

    Its infos hold `action_mask`, `repeated` and `is_success`, each with a row for every observation. Its reference
    scores are the mean returns of `random` and of the default agent.

    Args:
        model, keywords: the environment, as in `distill`.
        dataset_id: the new data set's name, such as `coldstart/greedy-v0`.
        split, observation, reward: as in `gym.make`.
        agent: anything that `evaluate` takes. By default the planner that `distill` would imitate.
        episodes: how many to record.
        epsilon: the share of the turns in which a random question is asked.
    """
    folder = _new_folder(dataset_id)
    episodes = whole_number("episodes", episodes, 1)
    seed = whole_number("seed", seed, 0, MAX_SEED)
    if not 0 <= epsilon <= 1:
        raise InputError(f"epsilon is the share of the turns that are random, from 0 to 1, not {epsilon}")
    environment = choose_environment(model, **keywords)
    if split is not None and not environment.has_splits:
        raise InputError("only the task recommend and the feeds have splits of users: leave out the split")
    if reward is not None and environment.is_feed:
        raise InputError("a feed has one reward, the hits of each turn: leave out the reward")
    if observation is not None:
        one_of("observation", observation, OBSERVATIONS)
    environment = environment.with_keywords(split=split, observation=observation, reward=reward)
    setting = environment.setting()
    if agent is None:
        agent = default_planner(setting)
    ready = agent_for(agent, setting, seed)
    name = Path(agent).name if isinstance(agent, str | Path) else getattr(agent, "__name__", type(agent).__name__)

    folder.parent.mkdir(parents=True, exist_ok=True)
    # Minari lists no hidden folder, so a killed export leaves no half data set.
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        draft = Path(scratch, folder.name)
        draft.mkdir()
        spaces = Simulator(setting, 1)
        spec = _environment_spec(environment, setting, dataset_id, draft)
        storage = MinariStorage.new(draft / "data", spaces.observer.space, spaces.action_space, spec)
        with report.progress(name, episodes, show=progress) as advance:
            for batch in record(setting, ready, episodes, seed, epsilon):
                _check_room(draft, batch)
                first = storage.total_episodes
                storage.update_episodes(
                    _episode_buffer(recording, number, seed, setting) for number, recording in enumerate(batch, first)
                )
                advance(len(batch))
        storage.update_metadata(_metadata(dataset_id, name, epsilon, setting) | _reference_scores(setting))
        draft.rename(folder)
    namespace, _, _ = parse_dataset_id(dataset_id)
    if namespace is not None and namespace not in list_local_namespaces():
        create_namespace(namespace)
    return minari.load_dataset(dataset_id)


def _new_folder(dataset_id: str) -> Path:
    try:
        namespace, _, _ = parse_dataset_id(dataset_id)
        if namespace is not None:
            validate_namespace(namespace)
    except (ValueError, TypeError):
        raise InputError(f"{dataset_id!r} is not a Minari id: write it like coldstart/greedy-v0") from None
    folder = Path(get_dataset_path(dataset_id)).resolve()
    if folder.exists():
        raise InputError(f"the Minari data set {dataset_id} exists already, in {folder}: give another name or version")
    return folder


def _environment_spec(environment: Environment, setting: Setting, dataset_id: str, draft: Path) -> EnvSpec:
    """What `recover_environment` makes. It names no path: a model without a name is copied into the `draft` folder."""
    registered = gym.spec(environment.id)
    keywords: dict[str, Any] = environment.keywords | {"budget": setting.budget, "observation": setting.observation}
    model = keywords.pop("model", None)
    ratings_keyword = next((name for name in ("ratings", "replay") if name in keywords), None)
    if ratings_keyword is not None:
        del keywords[ratings_keyword]
    if keywords.pop("items", None) is not None:
        keywords["needs_items"] = True
    named = {} if model is None else _keywords_naming(model, environment)
    if named is not None and ratings_keyword is None:
        return dataclasses.replace(registered, kwargs=registered.kwargs | keywords | named)

    if named is None:
        if not isinstance(model, StoredModel):
            raise InputError(f"{model.name} has no file format, so its environment could not be recovered")
        model.save(draft / recovery.MODEL_FILE)
    keywords |= named or {}
    keywords |= {"env_id": environment.id, "dataset_id": dataset_id, "ratings_keyword": ratings_keyword}
    return dataclasses.replace(registered, entry_point=recovery.ENTRY_POINT, vector_entry_point=None, kwargs=keywords)


def _keywords_naming(model: UserModel, environment: Environment) -> dict[str, Any] | None:
    """The keywords that give the environment this very model by its name, if there are any."""
    if model.name not in (*EMBEDDED, *paper.NAMES):
        return None
    kind: dict[str, Any] = {} if environment.recommends else {"answers": model.answers, "unseen": model.unseen}
    try:
        is_same = load_model(model.name, **kind).fingerprint == model.fingerprint
    except InputError:  # another model has taken the name, and the named one cannot give its kind of answer
        return None
    return {"model": model.name, **kind} if is_same else None


def _episode_buffer(recording: Recording, number: int, seed: int, setting: Setting) -> EpisodeBuffer:
    follows_on = setting.in_passes and number > 0
    return EpisodeBuffer(
        id=number,
        seed=None if follows_on else seed + number,
        truncations=np.zeros_like(recording.terminations),
        **recording._asdict(),
    )


def _check_room(folder: Path, batch: list[Recording]) -> None:
    """HDF5 crashes the process on a full disk, so stop while there is still twice the room for a batch."""
    sizes = (episode.observations.nbytes + episode.infos["action_mask"].nbytes + EPISODE_OVERHEAD for episode in batch)
    if shutil.disk_usage(folder).free < 2 * sum(sizes):
        raise InputError("the disk is nearly full: free some space, export fewer episodes or set MINARI_DATASETS_PATH")


def _metadata(dataset_id: str, agent: str, epsilon: float, setting: Setting) -> dict[str, Any]:
    model = setting.model
    return {
        "dataset_id": dataset_id,
        "minari_version": minari.__version__,
        "algorithm_name": agent,
        "epsilon": float(epsilon),
        "description": f"{agent} interviews users ({setting.users.description}) of {model.name}: {model.origin}",
    }


def _reference_scores(setting: Setting) -> dict[str, Any]:
    """What `minari.get_normalized_score` maps to 0 and to 1. A model that has no planner gets none."""
    expert = default_planner(setting)
    if expert == "random":
        return {}
    count = min(REFERENCE_EPISODES, setting.users.count or REFERENCE_EPISODES)
    scores: dict[str, Any] = {"num_episodes_average_score": count, "ref_max_agent": expert}
    for key, name in (("ref_min_score", "random"), ("ref_max_score", expert)):
        batches = record(setting, agent_for(name, setting, REFERENCE_SEED), count, REFERENCE_SEED)
        scores[key] = float(np.mean([episode.rewards.sum() for batch in batches for episode in batch]))
    return scores
