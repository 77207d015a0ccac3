"""The benchmark suite `coldstart-feed-v0`: five feeds, in four of which it pays to ask before recommending."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym.agents.entrants import labelled
from coldstart_gym.envs.registration import FEED_IDS
from coldstart_gym.envs.setting import Setting
from coldstart_gym.experiments.evaluation.evaluator import evaluate_setting
from coldstart_gym.experiments.reporting import report
from coldstart_gym.experiments.suite.entries import (
    MAX_SEEDS,
    SEEDS,
    SPLITS,
    Refusals,
    SuiteTask,
    TaskLike,
    check_all_played,
    check_spelling,
    choose_tasks,
    command_for,
    describe_task,
    enter_all,
    listed,
)
from coldstart_gym.experiments.suite.feed_baselines import BASELINES, kept_hits
from coldstart_gym.experiments.suite.feed_standings import FeedStandings, TaskHits
from coldstart_gym.tasks.hits import Hits

NAME = "coldstart-feed-v0"
MADE_UP_USERS = 1000  # for each seed

_RULES = {"budget": 6, "screen": 8}
TASKS = {
    task.name: task
    for task in (
        SuiteTask("toys", "ColdStart-Toys-v0", _RULES),
        SuiteTask("sports", "ColdStart-Sports-v0", _RULES),
        SuiteTask("papers", "ColdStart-Papers-v0", _RULES),
        # The control: its customers buy so much that the first recommendations already reveal their taste.
        SuiteTask("shop", "ColdStart-Feed-v0", {"data_set": "shop", **_RULES}),
        SuiteTask("made-up", "ColdStart-Feed-v0", {"groups": 32, **_RULES}),
    )
}


def run_feed_suite(
    agents: Mapping[str, Any] | Iterable[str] = (),
    *,
    seeds: int = SEEDS,
    tasks: Iterable[TaskLike] = tuple(TASKS),
    split: str = "test",
    baselines: bool = True,
    workers: int | None = None,
    store: PathLike | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> FeedStandings:
    """Score `agents` on the feed benchmark, beside its baselines. Each task is run once for each seed.

    Args:
        agents: as for `run_recommend_suite`.
        seeds: how many runs, from seed 0. A run meets all the real users of the split, or 1,000 new made-up ones.
        tasks: names such as `toys`, your own `SuiteTask`s, or `.json` files of them. By default, all five tasks.
        split: `test`, or `validation` for as long as you are tuning.
        baselines: whether to add the baselines. Their results ship with the package, so they are run only on a
            custom task or past the fifth seed. An agent of yours replaces a baseline with the same label.
        workers, store, scheduler: as in `evaluate`.
    """
    entrants = labelled(agents)
    added = [name for name in BASELINES if baselines and name not in entrants]
    if not (entrants or added):
        raise InputError("there is no agent to run: name one, or keep the baselines")
    seeds = whole_number("seeds", seeds, 1, MAX_SEEDS)
    one_of("split", split, SPLITS)
    tasks = listed(tasks)
    chosen = choose_tasks(tasks, TASKS, FEED_IDS)
    check_spelling(entrants, chosen)
    # All are made first, so that a failed download costs no run.
    settings = [task.setting(split=split) for task in chosen]

    where: dict[str, Any] = {"workers": workers, "store": store, "scheduler": scheduler}
    results = {}
    refusals: Refusals = {}
    with report.progress(NAME, len(chosen) * seeds, show=progress) as advance:
        for task, setting in zip(chosen, settings, strict=True):
            count = setting.users.count or MADE_UP_USERS
            runs: dict[str, list[Floats]] = {label: [] for label in (*entrants, *added)}
            bounds: list[Floats] = []
            for seed in range(seeds):
                kept = kept_hits(task.name, split, seed, setting.model.fingerprint) if added else {}
                to_run = entrants | {name: name for name in added if name not in kept}
                ready = enter_all(to_run, task, setting, seed, refusals)
                played = evaluate_setting(setting, ready, seed, sample=count, shuffle=True, **where)
                hits = {name: kept[name] for name in added if name in kept}
                hits |= {label: result.measures["score"][:, -1] for label, result in played.items()}
                for label, own in hits.items():
                    runs[label].append(own.astype(np.float64))
                bounds.append(bounds[0] if seed and setting.users.count else _clairvoyant(setting, count, seed))
                advance(1)
            finished = {label: np.array(own) for label, own in runs.items() if len(own) == seeds}
            results[task.name] = TaskHits(finished, np.array(bounds), setting.model.name, bool(setting.users.count))
    check_all_played(refusals, chosen)

    conditions = {
        "suite": NAME,
        "complete": chosen == list(TASKS.values()) and seeds >= SEEDS,
        "command": command_for("feed", entrants, tasks, seeds=seeds, split=split),
        "seeds": seeds,
        "split": split,
        "tasks": {task.name: describe_task(task, setting) for task, setting in zip(chosen, settings, strict=True)},
    }
    return FeedStandings([*entrants, *added], results, refusals, conditions)


def _clairvoyant(setting: Setting, count: int, seed: int) -> Floats:
    """[count] the most hits that each user of an evaluation could give."""
    assert isinstance(setting.task, Hits)
    cohort = setting.users.panel(count, seed).cohort
    return setting.task.clairvoyant(setting.users, cohort, setting.budget * setting.screen).astype(np.float64)
