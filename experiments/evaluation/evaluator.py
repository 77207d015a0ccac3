"""The one evaluator: every agent interviews the same users."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import InputError, check_instance, whole_number
from coldstart_gym.agents.entrants import as_agent, labelled
from coldstart_gym.data.models import ModelLike, load_model
from coldstart_gym.envs.setting import Setting
from coldstart_gym.episodes import checked_budget
from coldstart_gym.experiments.evaluation.groups import GroupInterviews, GroupResults
from coldstart_gym.experiments.evaluation.interviews import Block, Interviews, aliases, in_panel_order
from coldstart_gym.experiments.evaluation.results import Results
from coldstart_gym.experiments.evaluation.shards import Arrays, Runner
from coldstart_gym.experiments.reporting import report
from coldstart_gym.interfaces import Cohort, Task, UserModel, Users
from coldstart_gym.patience import Patience
from coldstart_gym.tasks import IdentifyGroup, default_task
from coldstart_gym.tasks.purpose import with_purpose

SIMULATED_USERS = 2000
MAX_USERS = 20_000_000
MAX_RECORDS = 600_000_000  # users x (questions + 1) x agents, of about 14 bytes each


def evaluate(
    model: ModelLike,
    agents: Mapping[str, Any] | Iterable[str],
    budget: int = 5,
    users: int | Users = SIMULATED_USERS,
    seed: int = 0,
    *,
    task: Task | None = None,
    screen: int = 1,
    patience: float | None = None,
    sample: int | None = None,
    observation: str | None = None,
    shuffle: bool = False,
    workers: int | None = None,
    store: PathLike | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Results[Any]:
    """Let each agent interview the same users, and return their results.

    The results depend on the seed, and not on the number of workers.

    Args:
        model: a model, its name or its file.
        agents: a list of names, or a dictionary from labels to agents. An agent can be a name, a policy file,
            `"module:name"`, an `Agent` or its class, a Stable-Baselines3 model, or a function from observations and
            masks to actions.
        budget: the turns in each interview.
        users: how many of the model's simulated users to meet, or any `Users`.
        task: what is scored. By default, naming the group if the users have one, and otherwise recommending.
        screen: the questions in each of the `budget` turns. Named agents are made for `budget * screen` questions.
        patience: the mean number of unanswered turns at which a user leaves. By default all stay.
        sample: how many of the given `Users` to meet. By default all of them, or 2,000 if they are simulated.
        observation: the layout that a function is given. By default, that of the environments: `full` for naming the
            group, and otherwise `history`.
        shuffle: whether to give simulated users another order for each set of rules, so that an agent cannot
            recognise them by their row. Real users are always shuffled, and differently for each seed.
        workers: the number of threads. By default, one for each core.
        store: a folder in which finished work is saved, so that an interrupted run can resume.
        scheduler: the address of a Dask scheduler, to run the work on its cluster.
        progress: whether to show a progress bar.
    """
    model = load_model(model)
    budget = checked_budget(model, budget, screen)
    if patience is not None:
        patience = Patience(patience).mean
    entrants = labelled(agents)
    population, count = _population(model, users, sample)
    _check_size(count, budget * screen, len(entrants))
    if task is None:
        task = default_task(model, population)
    check_instance("task", task, Task)
    identifies = isinstance(task, IdentifyGroup)
    if observation is None:
        observation = "full" if identifies else "history"
    job_class = GroupInterviews if identifies else Interviews
    results_class: type[Results[Any]] = GroupResults if identifies else Results

    told = with_purpose(model, task, budget, screen, patience)
    ready = {label: as_agent(agent, told, budget, seed, observation, screen) for label, agent in entrants.items()}
    panel = population.panel(count, seed)
    numbers = np.arange(len(panel.cohort))
    if shuffle or population.count is not None:
        numbers = aliases(len(numbers), seed, budget, screen, patience)
    results = results_class(model, task, budget, seed, population.description, panel, screen, patience)
    with Runner(workers, store, scheduler) as runner:
        for label, agent in ready.items():
            job = job_class(agent, population, task, budget, screen, patience, seed)
            with report.progress(label, len(panel.weights), show=progress) as advance:
                arrays = _run(job, panel.cohort, numbers, runner if agent.stateless else Runner(1), advance)
            results.add(label, agent, arrays)
    return results


def evaluate_setting(
    setting: Setting,
    agents: Mapping[str, Any] | Iterable[str],
    seed: int = 0,
    *,
    sample: int | None = None,
    shuffle: bool = False,
    workers: int | None = None,
    store: PathLike | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Results[Any]:
    """Run `evaluate` with the model, users, task and rules of an environment. Pass `env.unwrapped.setting`."""
    return evaluate(
        setting.model,
        agents,
        setting.budget,
        setting.users,
        seed,
        task=setting.task,
        screen=setting.screen,
        patience=setting.patience,
        sample=sample,
        shuffle=shuffle,
        observation=setting.observation,
        workers=workers,
        store=store,
        scheduler=scheduler,
        progress=progress,
    )


def _population(model: UserModel, users: int | Users, sample: int | None) -> tuple[Users, int]:
    """Who is met, and how many of them."""
    if isinstance(users, type):
        check_instance("users", users, Users)
    if not isinstance(users, Users):
        count = whole_number("users", users, 1, MAX_USERS)
        return model.simulated_users(), count
    users.check_made_for(model)
    if sample is None:
        return users, users.count or SIMULATED_USERS
    sample = whole_number("users", sample, 1, MAX_USERS)
    return users, min(sample, users.count or sample)


def _check_size(users: int, budget: int, agents: int) -> None:
    records = users * (budget + 1) * agents
    if records > MAX_RECORDS:
        raise InputError(
            f"{users:,} users x {budget} questions x {agents} agents is past the limit of {MAX_RECORDS:,} records, "
            "and would not fit in memory: ask for fewer of one of them"
        )


def _run(job: Interviews, cohort: Cohort, numbers: Ints, runner: Runner, advance: Callable[[float], None]) -> Arrays:
    order = numbers.argsort()
    size = job.agent.block
    parts = np.split(order, range(size, len(order), size))
    blocks = [Block(places, numbers[places], cohort[places]) for places in parts]
    prepared = {name: value for name, value in vars(job.agent).items() if not name.endswith("_seconds")}
    settings = type(job.agent), prepared, job.users, job.task, job.budget, job.screen, job.patience, job.seed
    shards = runner.map(job, blocks, settings=settings, done=lambda block: advance(len(block.places)))
    return in_panel_order(shards, order)
