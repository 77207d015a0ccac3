"""The benchmark suite `coldstart-recommend-v0`: six tasks that pay for good recommendations."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym.agents.entrants import labelled
from coldstart_gym.envs.recommend_setting import POPULATIONS
from coldstart_gym.envs.registration import RECOMMEND_IDS
from coldstart_gym.envs.setting import Setting
from coldstart_gym.episodes import Episodes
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
from coldstart_gym.experiments.suite.scores import TaskScores
from coldstart_gym.experiments.suite.standings import Standings

NAME = "coldstart-recommend-v0"
MAX_SIMULATED_USERS = 100_000  # over all seeds: the bootstrap then holds 800 MB for each data set
SIMULATED_USERS = 1000  # for each seed
ANCHOR_BLOCK = 256  # users who answer every question at once


RecommendTask = SuiteTask  # the name under which it was released

_RULES: dict[str, dict[str, Any]] = {
    "questions": {"budget": 10},
    "screens": {"budget": 3, "screen": 8},
    "patience": {"budget": 25, "patience": 4},
}
TASKS = {
    f"{data_set}-{kind}": SuiteTask(f"{data_set}-{kind}", f"ColdStart-{data_set.title()}-v0", keywords)
    for data_set in ("books", "shop")
    for kind, keywords in _RULES.items()
}


def run_recommend_suite(
    agents: Mapping[str, Any] | Iterable[str],
    *,
    seeds: int = SEEDS,
    tasks: Iterable[TaskLike] = tuple(TASKS),
    split: str = "test",
    populations: Iterable[str] = POPULATIONS,
    users: int = SIMULATED_USERS,
    workers: int | None = None,
    store: PathLike | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Standings:
    """Score `agents` on the recommendation benchmark. Each task is run once for each seed.

    Args:
        agents: as for `evaluate`. A class or a function of `(model, budget, seed)` is called for each task and seed,
            and so is a function of `(task, seed)`, which gets a `SuiteTask`. In the name of a file, `{task}` and
            `{seed}` are filled in.
        seeds: how many runs, from seed 0. A seed decides the agent, the simulated users and everybody's patience.
        tasks: names such as `books-screens`, your own `SuiteTask`s, or `.json` files of them. By default, all six.
        split: `test`, or `validation` for as long as you are tuning.
        populations: `simulated`, `real` or both.
        users: how many simulated users a run meets. It meets all the real ones.
        workers, store, scheduler: as in `evaluate`.
    """
    entrants = labelled(agents)
    seeds = whole_number("seeds", seeds, 1, MAX_SEEDS)
    users = whole_number("users", users, 2, MAX_SIMULATED_USERS // seeds)
    one_of("split", split, SPLITS)
    tasks = listed(tasks)
    chosen = choose_tasks(tasks, TASKS, RECOMMEND_IDS)
    check_spelling(entrants, chosen)
    populations = _choose_populations(populations)
    # All are made first, so that a failed download costs no run.
    settings = {
        (task.name, population): task.setting(users=population, split=split)
        for task in chosen
        for population in populations
    }

    where = {"workers": workers, "store": store, "scheduler": scheduler}
    runs: dict[tuple[str, str, str], list[Floats]] = {}
    floors: dict[tuple[str, str], list[Floats]] = {key: [] for key in settings}
    ceilings: dict[tuple[str, str, int], Floats] = {}
    refusals: Refusals = {}
    with report.progress(NAME, len(chosen) * seeds, show=progress) as advance:
        for task, seed in ((task, seed) for task in chosen for seed in range(seeds)):
            ready = enter_all(entrants, task, settings[task.name, populations[0]], seed, refusals)
            for population in populations:
                setting = settings[task.name, population]
                sample = setting.users.count or users
                running: dict[str, Any] = {"sample": sample, "shuffle": True, **where}
                for label, result in evaluate_setting(setting, ready, seed, **running).items():
                    runs.setdefault((label, task.name, population), []).append(result.measures["score"][:, -1])
                floor = evaluate_setting(setting, ["random"], seed, **running)["random"]
                floors[task.name, population].append(floor.measures["score"][:, -1])
                panel = _panel_key(task.name, setting, population, seed)
                if panel not in ceilings:
                    ceilings[panel] = with_every_answer(setting, sample, seed)
            advance(1)

    scores: dict[tuple[str, str], dict[str, TaskScores]] = {}
    for (label, name, population), own in runs.items():
        if name not in refusals.get(label, {}):
            setting = settings[name, population]
            ceiling = [ceilings[_panel_key(name, setting, population, seed)] for seed in range(seeds)]
            scores.setdefault((label, population), {})[name] = TaskScores(
                np.array(own),
                np.array(floors[name, population]),
                np.array(ceiling),
                stratum=setting.model.name,
                same_users=setting.users.count is not None,
            )
    check_all_played(refusals, chosen)

    options = {"seeds": seeds, "users": users, "populations": ",".join(populations), "split": split}
    conditions = {
        "suite": NAME,
        "complete": chosen == list(TASKS.values()) and seeds >= SEEDS and users == SIMULATED_USERS,
        "command": command_for("recommend", entrants, tasks, **options),
        "seeds": seeds,
        "split": split,
        "tasks": {task.name: describe_task(task, settings[task.name, populations[0]]) for task in chosen},
    }
    return Standings(list(entrants), populations, scores, refusals, conditions)


def with_every_answer(setting: Setting, count: int, seed: int) -> Floats:
    """[count] the score of each user of an evaluation, had they answered every question. It is the scale's 1."""
    cohort = setting.users.panel(count, seed).cohort
    questions = len(setting.model.questions)
    scores = []
    for start in range(0, len(cohort), ANCHOR_BLOCK):
        block = cohort[start : start + ANCHOR_BLOCK]
        episodes = Episodes.begin(setting.model, questions, len(block))
        for question in range(questions):
            episodes.ask(np.full(len(block), question), setting.users, block)
        scores.append(setting.task.score(episodes.beliefs, block))
    return np.concatenate(scores)


def _choose_populations(names: Iterable[str]) -> list[str]:
    """The `POPULATIONS` that are among `names`, in their own order."""
    wanted = {one_of("a population", name, POPULATIONS) for name in ([names] if isinstance(names, str) else names)}
    if not wanted:
        raise InputError(f"name at least one population: {', '.join(POPULATIONS)}")
    return [name for name in POPULATIONS if name in wanted]


def _panel_key(task: str, setting: Setting, population: str, seed: int) -> tuple[str, str, int]:
    """The same for runs that meet the same users: the suite's own tasks of one id, and real users under any seed."""
    return TASKS[task].env_id if task in TASKS else task, population, seed if setting.users.count is None else 0
