"""Train policies for the six tasks of the recommending suite, and measure them against the planners on real users.

    python -m coldstart_gym.experiments.training.study FOLDER [TASK ...]

A policy that is in the folder already is kept. Those of seed 0 are the shipped ones.
"""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.registry import make_agent
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.envs.setting import Setting
from coldstart_gym.experiments.evaluation.evaluator import evaluate_setting
from coldstart_gym.experiments.reporting.intervals import Estimate, mean_interval
from coldstart_gym.experiments.reporting.report import print_table
from coldstart_gym.experiments.suite.entries import SEEDS
from coldstart_gym.experiments.suite.recommend import TASKS, RecommendTask
from coldstart_gym.experiments.training import distill
from coldstart_gym.experiments.training.planners import planner_families

RESAMPLES = 2000
# By the kind of task, as chosen on the validation users.
RECIPES: dict[str, dict[str, Any]] = {
    "questions": {"steps": 50_000, "finetune": 0},
    "screens": {"steps": 15_000, "finetune": 0},
    "patience": {"steps": 400_000, "finetune": 0.875, "users": "real"},
}


class Runs(NamedTuple):
    """Each user's gain in NDCG@10 in each run [runs, U], and the mean processor time of a question."""

    gains: Floats
    seconds_per_question: float


def play(setting: Setting, agents: list[Agent]) -> Runs:
    """Agent i meets every user under seed i, which decides how patient each one is."""
    results = [
        evaluate_setting(setting, {"agent": agent}, seed, workers=1)["agent"] for seed, agent in enumerate(agents)
    ]
    scores = np.array([result.measures["score"] for result in results])
    return Runs(scores[..., -1] - scores[..., 0], float(np.mean([result.seconds_per_question for result in results])))


def play_planner(setting: Setting, planner: Agent) -> Runs:
    """Planners draw nothing at random, so without patience one run stands for all."""
    runs = play(setting, [planner] * (1 if setting.patience is None else SEEDS))
    return runs._replace(gains=np.broadcast_to(runs.gains, (SEEDS, runs.gains.shape[1])))


def ratio(ours: Floats, theirs: Floats) -> Estimate:
    """Of the mean gains [runs, U], with a 95% interval from resampling both the runs and the users, in pairs."""
    rng = np.random.default_rng(0)
    runs, users = ours.shape
    resampled = []
    for _ in range(RESAMPLES):
        cells = np.ix_(rng.integers(runs, size=runs), rng.integers(users, size=users))
        resampled.append(ours[cells].mean() / theirs[cells].mean())
    low, high = np.quantile(resampled, [0.025, 0.975])
    return Estimate(float(ours.mean() / theirs.mean()), float(low), float(high))


def study(task: RecommendTask, folder: Path) -> None:
    """Print how the task's policies do on its test users, beside each family's best planner in validation."""
    training, validation, test = (
        setting_for(task.env_id, users="real", split=split, **task.keywords)
        for split in ("train", "validation", "test")
    )
    policies = [
        make_agent(_trained(task, folder, seed), test.model, test.budget * test.screen) for seed in range(SEEDS)
    ]
    learned = play(test, policies)
    rows = [_row("policy", learned, None)]
    for family in planner_families(training).values():
        best = next(iter(family))
        if len(family) > 1:
            best = max(family, key=lambda name: play_planner(validation, family[name]).gains.mean())
        rows.append(_row(best, play_planner(test, family[best]), learned))
    print_table(
        ["agent", "gain", "time a question", "the policy's gain over this one's"],
        rows,
        title=f"{task.name}: {test.users.count} real test users, {SEEDS} seeds, 95% intervals",
    )


def _trained(task: RecommendTask, folder: Path, seed: int) -> Path:
    path = folder / f"{task.name}-{seed}.npz"
    if not path.exists():
        recipe = RECIPES[task.name.partition("-")[2]]
        distill(task.env_id, path, seed=seed, workers=1, **task.keywords, **recipe)
    return path


def _row(name: str, runs: Runs, learned: Runs | None) -> list[object]:
    row: list[object] = [name, f"{mean_interval(runs.gains.mean(0)):.4f}", f"{1e6 * runs.seconds_per_question:.2f} µs"]
    if learned is None:
        return [*row, ""]
    mean, low, high = ratio(learned.gains, runs.gains)
    return [*row, f"{mean:.3f} ({low:.3f} to {high:.3f})"]


if __name__ == "__main__":
    for name in sys.argv[2:] or TASKS:
        study(TASKS[name], Path(sys.argv[1]))
