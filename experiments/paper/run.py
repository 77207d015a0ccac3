"""Runs the protocol's cells through the evaluator."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats
from coldstart_gym.agents.registry import make_agent
from coldstart_gym.data.models import load_model
from coldstart_gym.envs.env import ColdStartEnv
from coldstart_gym.experiments.evaluation.evaluator import evaluate
from coldstart_gym.experiments.evaluation.intervals import Estimate, mean_interval
from coldstart_gym.experiments.evaluation.results import Result
from coldstart_gym.experiments.paper import printed
from coldstart_gym.experiments.paper.protocol import BELIEF_BUDGET, BELIEF_GROUP, BELIEF_TABLE, SLOW, Cell, Protocol
from coldstart_gym.experiments.reporting.report import progress
from coldstart_gym.models.groups.model import GroupModel

TIMED_USERS = 6


class Outcome(NamedTuple):
    """What is kept of a cell at one budget. `accuracy` is the figure to set beside the paper's; `reward` is the 0/1
    reward, which for a planner checks that low-variance figure."""

    users: int
    accuracy: Estimate
    reward: Estimate
    by_group: list[Estimate]
    seconds_per_question: float


@dataclass
class Findings:
    """A run's measurements. A cell that was left out is not among the outcomes."""

    protocol: Protocol
    models: dict[str, GroupModel]
    outcomes: dict[Cell, Outcome] = field(default_factory=dict)
    left_out: list[Cell] = field(default_factory=list)
    times: dict[str, Estimate] = field(default_factory=dict)
    belief: Floats | None = None


def run_protocol(protocol: Protocol, *, show: bool = False, **running: Any) -> Findings:
    """Measure everything. `running` holds the evaluator's `workers`, `store` and `scheduler`."""
    found = Findings(protocol, {table: load_model(protocol.source + table) for table in protocol.tables})
    cells = [cell for table, model in found.models.items() for cell in protocol.cells(table, model)]
    with progress("reproducing", len(cells), show=show) as advance:
        for cell in cells:
            model = found.models[cell.table]
            if users := protocol.users(cell, model):
                # A fast agent's many users take longer to save than to interview again.
                where = running if cell.agent in SLOW else running | {"store": None}
                (result,) = evaluate(
                    model, [cell.spec()], cell.budget, users, protocol.seed_for(cell), **where
                ).values()
                for budget in protocol.budgets if cell.agent in ("tree", "cbb") else [cell.budget]:
                    found.outcomes[cell._replace(budget=budget)] = _outcome(result, cell.agent, budget, model.groups)
            else:
                found.left_out.append(cell)
            advance(1)
    for table in found.models.keys() & printed.TIMES:
        found.times[table] = _time_uct(found.models[table], printed.TIMES[table][0])
    if BELIEF_TABLE in found.models:
        found.belief = _one_users_belief(found.models[BELIEF_TABLE], protocol.seed)
    return found


def _outcome(result: Result, agent: str, budget: int, groups: int) -> Outcome:
    # The paper prints the baselines' own verdicts, and the bandit's before its last answer.
    verdicts = result.own_correct[:, budget - (agent == "cbb")]
    accuracy = result.mean(verdicts if agent in ("tree", "cbb") else result.confidence[:, budget])
    reward, by_group = result.mean(result.correct[:, budget]), result.by_group(verdicts, groups)
    return Outcome(len(verdicts), accuracy, reward, by_group, result.seconds_per_question)


def _time_uct(model: GroupModel, turns: int) -> Estimate:
    agents = {"uct": make_agent("uct", model, 5, turns=turns)}
    runs = [evaluate(model, agents, 5, 1, seed, workers=1) for seed in range(TIMED_USERS)]
    return mean_interval([run["uct"].seconds_per_question for run in runs])


def _one_users_belief(model: GroupModel, seed: int) -> Floats:
    """[T + 1, G] the belief about one member of `BELIEF_GROUP`, as UCT interviews them."""
    env = ColdStartEnv(model=model, budget=BELIEF_BUDGET)
    agent, episodes = make_agent("uct", model, BELIEF_BUDGET, seed), env.simulator.episodes
    observations = [env.reset(seed=seed, options={"group": BELIEF_GROUP})[0]]
    for _ in range(BELIEF_BUDGET):
        observations.append(env.step(agent.act(episodes.state(env.simulator.rows))[0])[0])
    return np.array(observations, np.float64)[:, : model.groups]
