"""Runs the protocol's cells through the evaluator."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Floats
from coldstart_gym.agents.registry import make_agent
from coldstart_gym.data.models import load_model
from coldstart_gym.envs.env import ColdStartEnv
from coldstart_gym.experiments.evaluation.evaluator import evaluate
from coldstart_gym.experiments.evaluation.groups import GroupResult
from coldstart_gym.experiments.paper import printed
from coldstart_gym.experiments.paper.protocol import (
    BASELINES,
    BELIEF_BUDGET,
    BELIEF_GROUP,
    BELIEF_TABLE,
    SLOW,
    Cell,
    Scope,
)
from coldstart_gym.experiments.reporting.intervals import Estimate, mean_interval
from coldstart_gym.experiments.reporting.report import progress
from coldstart_gym.models.groups.model import GroupModel

TIMED_USERS = 6  # for Table 7
TIMED_BUDGET = 5


class CellOutcome(NamedTuple):
    """What is kept of a cell at one budget.

    `accuracy` is the figure to set beside the paper's. `reward` is the 0/1 reward, which for a planner checks that
    low-variance figure.
    """

    users: int
    accuracy: Estimate
    reward: Estimate
    by_group: list[Estimate]
    seconds_per_question: float


@dataclass
class Reproduction:
    """A run's measurements. A cell that was left out is not among the outcomes."""

    protocol: Scope
    models: dict[str, GroupModel]
    outcomes: dict[Cell, CellOutcome] = field(default_factory=dict)
    left_out: list[Cell] = field(default_factory=list)
    times: dict[str, Estimate] = field(default_factory=dict)
    belief: Floats | None = None


def run_protocol(
    protocol: Scope,
    *,
    show: bool = False,
    workers: int | None = None,
    store: PathLike | None = None,
    scheduler: str | None = None,
) -> Reproduction:
    """Measure everything. `workers`, `store` and `scheduler` are those of `evaluate`."""
    models = {table: load_model(protocol.source + table).part(GroupModel) for table in protocol.tables}
    found = Reproduction(protocol, models)
    cells = [cell for table, model in models.items() for cell in protocol.cells(table, model)]
    with progress("reproducing", len(cells), show=show) as advance:
        for cell in cells:
            model = models[cell.table]
            users = protocol.users(cell, model)
            if users == 0:
                found.left_out.append(cell)
            else:
                results = evaluate(
                    model,
                    [cell.spec()],
                    cell.budget,
                    users,
                    protocol.seed_for(cell),
                    workers=workers,
                    store=store if cell.agent in SLOW else None,  # a fast agent's users take longer to save than to run
                    scheduler=scheduler,
                )
                for budget in protocol.budgets if cell.agent in BASELINES else [cell.budget]:
                    outcome = _outcome(results[cell.spec()], cell.agent, budget, model.groups)
                    found.outcomes[cell._replace(budget=budget)] = outcome
            advance(1)

    for table, (turns, _) in printed.TIMES.items():
        if table in models:
            found.times[table] = _time_uct(models[table], turns)
    if BELIEF_TABLE in models:
        found.belief = _one_users_belief(models[BELIEF_TABLE], protocol.seed)
    return found


def _outcome(result: GroupResult, agent: str, budget: int, groups: int) -> CellOutcome:
    # The paper prints the baselines' own verdicts, and the bandit's before its last answer.
    answers_read = budget - 1 if agent == "cbb" else budget
    verdicts = result.own_correct[:, answers_read]
    return CellOutcome(
        users=len(verdicts),
        accuracy=result.mean(verdicts if agent in BASELINES else result.confidence[:, budget]),
        reward=result.mean(result.correct[:, budget]),
        by_group=result.by_group(verdicts, groups),
        seconds_per_question=result.seconds_per_question,
    )


def _time_uct(model: GroupModel, turns: int) -> Estimate:
    agents = {"uct": make_agent("uct", model, TIMED_BUDGET, turns=turns)}
    runs = [evaluate(model, agents, TIMED_BUDGET, users=1, seed=seed, workers=1) for seed in range(TIMED_USERS)]
    return mean_interval([run["uct"].seconds_per_question for run in runs])


def _one_users_belief(model: GroupModel, seed: int) -> Floats:
    """[T + 1, G] the belief about one member of `BELIEF_GROUP`, as UCT interviews them."""
    env = ColdStartEnv(model=model, budget=BELIEF_BUDGET)
    agent = make_agent("uct", model, BELIEF_BUDGET, seed)
    observation, _ = env.reset(seed=seed, options={"group": BELIEF_GROUP})
    observations = [observation]
    for _ in range(BELIEF_BUDGET):
        (question,) = agent.act(env.simulator.episodes.state(env.simulator.rows))
        observation, *_ = env.step(question)
        observations.append(observation)
    return np.array(observations, np.float64)[:, : model.groups]
