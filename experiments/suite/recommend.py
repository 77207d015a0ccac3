"""The benchmark suite `coldstart-recommend-v0`: six tasks that pay for good recommendations."""

import os
import shlex
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.entrants import as_agent, import_agent, is_import_path, labelled, takes_first
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.envs.recommend_setting import POPULATIONS
from coldstart_gym.envs.setting import Setting
from coldstart_gym.episodes import Episodes
from coldstart_gym.experiments.evaluation.evaluator import evaluate_setting
from coldstart_gym.experiments.reporting import report
from coldstart_gym.experiments.suite.scores import TaskScores
from coldstart_gym.experiments.suite.standings import Standings

NAME = "coldstart-recommend-v0"
SEEDS = 5
MAX_SEEDS = 100
MAX_SIMULATED_USERS = 100_000  # over all seeds: the bootstrap then holds 800 MB for each data set
SIMULATED_USERS = 1000  # for each seed
ANCHOR_BLOCK = 256  # users who answer every question at once


class RecommendTask(NamedTuple):
    """An environment of the suite. Train on `gym.make(task.env_id, **task.keywords)`."""

    name: str
    env_id: str
    keywords: dict[str, Any]


_RULES: dict[str, dict[str, Any]] = {
    "questions": {"budget": 10},
    "screens": {"budget": 3, "screen": 8},
    "patience": {"budget": 25, "patience": 4},
}
TASKS = {
    f"{data_set}-{kind}": RecommendTask(f"{data_set}-{kind}", f"ColdStart-{data_set.title()}-v0", keywords)
    for data_set in ("books", "shop")
    for kind, keywords in _RULES.items()
}


def run_recommend_suite(
    agents: Mapping[str, Any] | Iterable[str],
    *,
    seeds: int = SEEDS,
    tasks: Iterable[str] = tuple(TASKS),
    populations: Iterable[str] = POPULATIONS,
    users: int = SIMULATED_USERS,
    workers: int | None = None,
    store: PathLike | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Standings:
    """Run `agents` on the test users of each task, once for each seed.

    Args:
        agents: as for `evaluate`. A class or a function of `(model, budget, seed)` is called for each task and seed,
            and so is a function of `(task, seed)`, which gets a `RecommendTask`. In the name of a file, `{task}` and
            `{seed}` are filled in.
        seeds: how many runs, from seed 0. A seed decides the agent, the simulated users and everybody's patience.
        tasks, populations: a part of the suite, by the names in `TASKS`; and `simulated`, `real` or both.
        users: how many simulated users a run meets. It meets all the real ones.
        workers, store, scheduler: as in `Runner`.
    """
    entrants = labelled(agents)
    seeds = whole_number("seeds", seeds, 1, MAX_SEEDS)
    users = whole_number("users", users, 2, MAX_SIMULATED_USERS // seeds)
    chosen = [TASKS[name] for name in _choose("task", tasks, TASKS)]
    populations = _choose("population", populations, POPULATIONS)
    # All are made first, so that a failed download costs no run.
    settings = {
        (task.name, population): setting_for(task.env_id, users=population, split="test", **task.keywords)
        for task in chosen
        for population in populations
    }

    where = {"workers": workers, "store": store, "scheduler": scheduler}
    runs: dict[tuple[str, str, str], list[Floats]] = {}
    floors: dict[tuple[str, str], list[Floats]] = {key: [] for key in settings}
    ceilings: dict[tuple[str, str, int], Floats] = {}
    refusals: dict[str, dict[str, str]] = {}
    with report.progress(NAME, len(chosen) * seeds, show=progress) as advance:
        for task, seed in ((task, seed) for task in chosen for seed in range(seeds)):
            ready = _enter_all(entrants, task, settings[task.name, populations[0]], seed, refusals)
            for population in populations:
                setting = settings[task.name, population]
                sample = setting.users.count or users
                running: dict[str, Any] = {"sample": sample, "shuffle": True, **where}
                for label, result in evaluate_setting(setting, ready, seed, **running).items():
                    runs.setdefault((label, task.name, population), []).append(result.measures["score"][:, -1])
                floor = evaluate_setting(setting, ["random"], seed, **running)["random"]
                floors[task.name, population].append(floor.measures["score"][:, -1])
                panel = _panel_key(task, setting, population, seed)
                if panel not in ceilings:
                    ceilings[panel] = with_every_answer(setting, sample, seed)
            advance(1)

    scores: dict[tuple[str, str], dict[str, TaskScores]] = {}
    for (label, name, population), own in runs.items():
        if name not in refusals.get(label, {}):
            setting = settings[name, population]
            ceiling = [ceilings[_panel_key(TASKS[name], setting, population, seed)] for seed in range(seeds)]
            scores.setdefault((label, population), {})[name] = TaskScores(
                np.array(own),
                np.array(floors[name, population]),
                np.array(ceiling),
                stratum=setting.model.name,
                same_users=setting.users.count is not None,
            )
    for label, reasons in refusals.items():
        if len(reasons) == len(chosen):
            raise InputError(f"{label} can play none of the tasks: {reasons[chosen[0].name]}")

    conditions = {
        "suite": NAME,
        "complete": len(chosen) == len(TASKS) and seeds >= SEEDS and users == SIMULATED_USERS,
        "command": _command(entrants, seeds, [task.name for task in chosen], populations, users),
        "seeds": seeds,
        "tasks": {
            task.name: {
                "env_id": task.env_id,
                "keywords": task.keywords,
                "model_hash": settings[task.name, populations[0]].model.fingerprint,
                "origin": settings[task.name, populations[0]].model.origin,
            }
            for task in chosen
        },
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


def _choose(what: str, names: Iterable[str], known: Iterable[str]) -> list[str]:
    """The `known` names that are among `names`, in their own order."""
    wanted = {one_of(f"a {what}", name, list(known)) for name in ([names] if isinstance(names, str) else names)}
    if not wanted:
        raise InputError(f"name at least one {what}: {', '.join(known)}")
    return [name for name in known if name in wanted]


def _panel_key(task: RecommendTask, setting: Setting, population: str, seed: int) -> tuple[str, str, int]:
    """The same for runs that meet the same users: those of one id, and for real users under any seed."""
    return task.env_id, population, seed if setting.users.count is None else 0


def _enter_all(
    entrants: dict[str, Any], task: RecommendTask, setting: Setting, seed: int, refusals: dict[str, dict[str, str]]
) -> dict[str, Agent]:
    """The agents that can play the task. Why another cannot is added to `refusals`, by agent and task."""
    ready = {}
    for label, entrant in entrants.items():
        try:
            ready[label] = _enter(entrant, task, setting, seed)
        except InputError as error:
            refusals.setdefault(label, {})[task.name] = str(error)
    return ready


def _enter(entrant: Any, task: RecommendTask, setting: Setting, seed: int) -> Agent:
    if isinstance(entrant, str | os.PathLike):
        entrant = str(entrant).replace("{task}", task.name).replace("{seed}", str(seed))
        if is_import_path(entrant):
            entrant = import_agent(entrant)
    if takes_first(entrant, "task", "seed"):
        entrant = entrant(task, seed)
    return as_agent(entrant, setting.model, setting.budget, seed, setting.observation, setting.screen)


def _command(entrants: dict[str, Any], seeds: int, tasks: list[str], populations: list[str], users: int) -> str | None:
    """The command that gives these results again, if every agent has a name that a command can take."""
    names = []
    for entrant in entrants.values():
        name = getattr(entrant, "__qualname__", "<an instance>")
        if isinstance(entrant, str | os.PathLike):
            names.append(str(entrant))
        elif "<" in name or entrant.__module__ == "__main__":
            return None
        else:
            names.append(f"{entrant.__module__}:{name}")
    options = {"agents": ",".join(names), "seeds": seeds, "tasks": ",".join(tasks), "users": users}
    options["populations"] = ",".join(populations)
    return shlex.join(["coldstart", "suite", *(f"--{option}={value}" for option, value in options.items())])
