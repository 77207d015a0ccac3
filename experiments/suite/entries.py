"""What the recommendation suite and the feed suite share: their tasks, and how an agent enters one."""

import os
import shlex
from collections.abc import Collection, Iterable, Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from coldstart_gym._util.errors import InputError, one_of
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.entrants import as_agent, check_exists, import_agent, is_import_path, takes_first
from coldstart_gym.envs.ids import keywords_of, setting_for
from coldstart_gym.envs.setting import Setting

SEEDS = 5
MAX_SEEDS = 100
SPLITS = ("test", "validation")
SUITE_KEYWORDS = ("split", "users")  # which a suite sets itself

Refusals = dict[str, dict[str, str]]  # by agent and task, why it could not play


class SuiteTask(NamedTuple):
    """An environment of a suite. Train on `gym.make(task.env_id, **task.keywords)`."""

    name: str
    env_id: str
    keywords: dict[str, Any]

    def setting(self, **keywords: Any) -> Setting:
        """The task's model, users and rules, for `evaluate_setting`. `keywords` adds to its own, as in `split=`."""
        return setting_for(self.env_id, **self.keywords, **keywords)


TaskLike = str | os.PathLike[str] | SuiteTask


def choose_tasks(tasks: list[TaskLike], known: Mapping[str, SuiteTask], env_ids: Collection[str]) -> list[SuiteTask]:
    """The `known` tasks that are named, in their own order, and then the custom ones.

    Args:
        tasks: names, `SuiteTask`s, or `.json` files that list objects with a `name`, an `env_id` and `keywords`.
        env_ids: those that a custom task may have.
    """
    names = set()
    custom: list[SuiteTask] = []
    for task in tasks:
        if isinstance(task, SuiteTask):
            custom.append(task)
        elif str(task).lower().endswith(".json"):
            custom += _read_tasks(Path(task))
        else:
            names.add(one_of("a task", task, known))
    chosen = [task for name, task in known.items() if name in names or task in custom]
    for task in custom:
        if task not in chosen:
            _check_custom(task, [*known, *(earlier.name for earlier in chosen)], env_ids)
            chosen.append(task)
    if not chosen:
        raise InputError(f"name at least one task: {', '.join(known)}")
    return chosen


def check_spelling(entrants: dict[str, Any], tasks: list[SuiteTask]) -> None:
    """Refuse a misspelt agent or file now, and not after all the other agents have run."""
    refusals: Refusals = {}
    for (label, entrant), task in product(entrants.items(), tasks):
        if isinstance(entrant, str | os.PathLike):
            try:
                check_exists(_filled_in(entrant, task, seed=0))
            except InputError as error:
                refusals.setdefault(label, {})[task.name] = str(error)
    check_all_played(refusals, tasks)


def enter_all(
    entrants: dict[str, Any], task: SuiteTask, setting: Setting, seed: int, refusals: Refusals
) -> dict[str, Agent]:
    """The agents that can play the task. Why another cannot is added to `refusals`."""
    ready = {}
    for label, entrant in entrants.items():
        try:
            ready[label] = _enter(entrant, task, setting, seed)
        except InputError as error:
            refusals.setdefault(label, {})[task.name] = str(error)
    return ready


def check_all_played(refusals: Refusals, tasks: list[SuiteTask]) -> None:
    """Refuse an agent that could play none of the `tasks`."""
    for label, reasons in refusals.items():
        if len(reasons) == len(tasks):
            raise InputError(f"{label} can play none of the tasks: {reasons[tasks[0].name]}")


def describe_task(task: SuiteTask, setting: Setting) -> dict[str, Any]:
    """A task as JSON values. A keyword that holds data, such as a frame, is given by its type alone."""
    keywords = {
        name: value if isinstance(value, str | int | float | None) else _short_name(value)
        for name, value in task.keywords.items()
    }
    model = setting.model
    return {"env_id": task.env_id, "keywords": keywords, "model_hash": model.fingerprint, "origin": model.origin}


def command_for(suite: str, entrants: dict[str, Any], tasks: list[TaskLike], **options: object) -> str | None:
    """The command that gives the same results again, if every agent and task has a name that a command can take."""
    names = []
    for entrant in entrants.values():
        name = getattr(entrant, "__qualname__", "<an instance>")
        if isinstance(entrant, str | os.PathLike):
            names.append(str(entrant))
        elif "<" in name or entrant.__module__ == "__main__":
            return None
        else:
            names.append(f"{entrant.__module__}:{name}")
    if any(isinstance(task, SuiteTask) for task in tasks):
        return None
    options = {"agents": ",".join(names), "tasks": ",".join(map(str, tasks)), **options}
    given = [f"--{option}={value}" for option, value in options.items() if value != ""]
    return shlex.join(["coldstart", "suite", suite, *given])


def title_of(conditions: dict[str, Any]) -> str:
    """What a table of results is called."""
    title = f"{conditions['suite']}, {conditions['split']} split"
    return title if conditions["complete"] else f"{title} (in part, or with other tasks, so not comparable)"


def refusal_notes(refusals: Refusals) -> list[str]:
    """A line for each agent that could not play some tasks."""
    return [
        f"{agent} cannot play {', '.join(reasons)}: {next(iter(reasons.values()))}"
        for agent, reasons in refusals.items()
    ]


def listed(tasks: TaskLike | Iterable[TaskLike]) -> list[TaskLike]:
    """One task or several, as a list."""
    return [tasks] if isinstance(tasks, str | os.PathLike | SuiteTask) else list(tasks)


def _read_tasks(path: Path) -> list[SuiteTask]:
    try:
        return TypeAdapter(list[SuiteTask]).validate_json(path.read_text("utf-8-sig"))
    except (ValidationError, UnicodeDecodeError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else "it is not in UTF-8"
        raise InputError(
            f'{path} must hold a list such as [{{"name": "mine", "env_id": "...", "keywords": {{}}}}] ({cause})'
        ) from error


def _check_custom(task: SuiteTask, taken: list[str], env_ids: Collection[str]) -> None:
    if task.name in taken:
        raise InputError(f"there is another task called {task.name}: give yours a name of its own")
    one_of(f"the env_id of the task {task.name}", task.env_id.removeprefix("coldstart_gym:"), env_ids)
    allowed = [name for name in keywords_of(task.env_id) if name not in SUITE_KEYWORDS]
    for name in task.keywords:
        one_of(f"a keyword of the task {task.name}", name, allowed)


def _short_name(value: object) -> str:
    return str(value) if isinstance(value, os.PathLike) else f"<{type(value).__name__}>"


def _filled_in(name: str | os.PathLike[str], task: SuiteTask, seed: int) -> str:
    return str(name).replace("{task}", task.name).replace("{seed}", str(seed))


def _enter(entrant: Any, task: SuiteTask, setting: Setting, seed: int) -> Agent:
    if isinstance(entrant, str | os.PathLike):
        entrant = _filled_in(entrant, task, seed)
        if is_import_path(entrant):
            entrant = import_agent(entrant)
    if takes_first(entrant, "task", "seed"):
        entrant = entrant(task, seed)
    return as_agent(entrant, setting.model, setting.budget, seed, setting.observation, setting.screen)
