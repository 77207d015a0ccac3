"""Whether looking ahead pays a learner: train on Toys and Sports, and measure the policies on the real test users.

    python -m coldstart_gym.experiments.training.feed_study FOLDER [LEARNER ...]

The learners are `ppo-1`, `ppo-0` and `stock`. A policy that is in the folder already is kept.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib import MaskablePPO

from coldstart_gym._util.arrays import Floats
from coldstart_gym.experiments.reporting.intervals import mean_interval
from coldstart_gym.experiments.reporting.report import print_table
from coldstart_gym.experiments.suite.entries import SEEDS, SuiteTask
from coldstart_gym.experiments.suite.feed import TASKS, run_feed_suite
from coldstart_gym.experiments.training import train_ppo
from coldstart_gym.experiments.training.study import ratio
from coldstart_gym.sb3 import ColdStartVecEnv

PPO_STEPS = 200_000
STOCK_SECONDS = 300  # of processor time
RIVALS = ("ppo-0", "myopic", "linucb", "farsighted")


def _train_ppo(task: SuiteTask, path: Path, seed: int, discount: float) -> None:
    # The teacher would only be measured, so it is the cheapest.
    train_ppo(task.env_id, path, steps=PPO_STEPS, discount=discount, teacher="random", seed=seed, **task.keywords)


def _train_stock(task: SuiteTask, path: Path, seed: int) -> None:
    """sb3-contrib's own network on the belief and the real hits. The settings follow docs/guides/rl-examples.md."""
    torch.set_num_threads(1)
    envs = ColdStartVecEnv(task.env_id, 256, seed=seed, observation="belief", **task.keywords)
    settings: dict[str, Any] = {"gamma": 1.0, "n_steps": 6, "batch_size": 512, "n_epochs": 4, "learning_rate": 1e-3}
    model = MaskablePPO("MlpPolicy", envs, seed=seed, device="cpu", **settings)
    deadline = time.process_time() + STOCK_SECONDS
    model.learn(sys.maxsize, callback=lambda *_: time.process_time() < deadline)
    model.save(path)
    print(f"{path}: {model.num_timesteps:,} steps")


class Recipe(NamedTuple):
    """How a learner writes a policy for a task and seed, the ending of that file's name, and how many seeds it gets."""

    train: Callable[[SuiteTask, Path, int], None]
    suffix: str
    seeds: int


LEARNERS = {
    "ppo-1": Recipe(partial(_train_ppo, discount=1), "npz", SEEDS),
    "ppo-0": Recipe(partial(_train_ppo, discount=0), "npz", SEEDS),
    "stock": Recipe(_train_stock, "zip", 1),
}


def study(task: SuiteTask, learners: list[str], folder: Path) -> None:
    """Print each learner's hits, and those as a multiple of each rival's. The baselines are the suite's."""
    hits = run_feed_suite(tasks=[task.name]).tasks[task.name].hits
    hits |= {learner: _hits_of(learner, task, folder) for learner in learners}
    rivals = [rival for rival in RIVALS if rival in hits]
    rows = []
    for name in dict.fromkeys([*learners, *rivals]):
        ratios = (ratio(hits[name], hits[rival][: len(hits[name])]) for rival in rivals)
        cells = [f"{mean:.3f} ({low:.3f} to {high:.3f})" for mean, low, high in ratios]
        rows.append([name, len(hits[name]), f"{mean_interval(hits[name].mean(axis=0)):.3f}", *cells])
    print_table(
        ["agent", "seeds", "hits", *(f"over {rival}" for rival in rivals)],
        rows,
        title=f"{task.name}: {hits['myopic'].shape[1]:,} real test users, 95% intervals",
    )


def _hits_of(learner: str, task: SuiteTask, folder: Path) -> Floats:
    """[seeds, U] of the learner's policies, which are trained if they are missing."""
    train, suffix, seeds = LEARNERS[learner]
    paths = [folder / f"{task.name}-{learner}-{seed}.{suffix}" for seed in range(seeds)]
    for seed, path in enumerate(paths):
        if not path.exists():
            train(task, path, seed)
    standings = run_feed_suite(list(map(str, paths)), seeds=1, tasks=[task.name], baselines=False, workers=1)
    return np.concatenate(list(standings.tasks[task.name].hits.values()))


if __name__ == "__main__":
    policies = Path(sys.argv[1])
    policies.mkdir(parents=True, exist_ok=True)
    for task_name in ("toys", "sports"):
        study(TASKS[task_name], sys.argv[2:] or list(LEARNERS), policies)
