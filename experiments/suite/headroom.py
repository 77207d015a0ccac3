"""Train stock MaskablePPO on tasks of the suite, for a fixed amount of processor time, to show how much is left.

python -m coldstart_gym.experiments.suite.headroom runs/ppo books-questions
coldstart suite --tasks books-questions \\
        --agents 'runs/ppo/{task}-{seed}.zip:statistics=runs/ppo/{task}-{seed}.pkl'
"""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from coldstart_gym._util.errors import one_of, require
from coldstart_gym._util.threads import single_threaded
from coldstart_gym.experiments.suite.entries import SEEDS
from coldstart_gym.experiments.suite.recommend import TASKS, RecommendTask

SECONDS = 300.0
ENVS = 256
# Undiscounted, as the task is. The others were the best of three sets, on simulated validation users of Books.
SETTINGS: dict[str, Any] = {
    "gamma": 1.0,
    "gae_lambda": 0.5,
    "n_steps": 20,
    "batch_size": 512,
    "n_epochs": 4,
    "learning_rate": 3e-3,
}


def train_stock_ppo(task: RecommendTask, seed: int, seconds: float = SECONDS) -> Any:
    """The library's own algorithm and network, trained on one core, on simulated users and the dense reward."""
    from coldstart_gym.sb3 import ColdStartVecEnv

    require("torch", "train").set_num_threads(1)
    algorithm = require("sb3_contrib", "train").MaskablePPO
    normalised = require("stable_baselines3.common.vec_env", "train").VecNormalize
    envs = normalised(ColdStartVecEnv(task.env_id, ENVS, reward="dense", **task.keywords), gamma=1.0)
    learner = algorithm("MlpPolicy", envs, seed=seed, device="cpu", **SETTINGS)
    end = time.process_time() + seconds
    with single_threaded():
        return learner.learn(10**12, callback=lambda *_: time.process_time() < end)


def main(
    folder: Path,
    tasks: Annotated[list[str] | None, typer.Argument(show_default="all six")] = None,
    seeds: int = SEEDS,
    seconds: float = SECONDS,
) -> None:
    """Write FOLDER/TASK-SEED.zip, and its scaling as TASK-SEED.pkl, for each task and seed."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in tasks or TASKS:
        for seed in range(seeds):
            learner = train_stock_ppo(TASKS[one_of("a task", name, TASKS)], seed, seconds)
            learner.save(folder / f"{name}-{seed}.zip")
            learner.get_vec_normalize_env().save(folder / f"{name}-{seed}.pkl")
            print(f"{name}, seed {seed}: {learner.num_timesteps:,} steps", flush=True)


if __name__ == "__main__":
    typer.run(main)
