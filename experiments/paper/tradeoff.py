"""Error against time per question: UCT at rising effort, beside other agents, all timed in the same way."""

import copy
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from coldstart_gym._util.threads import single_threaded
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.entrants import as_agent
from coldstart_gym.experiments.evaluation.evaluator import evaluate
from coldstart_gym.experiments.paper.protocol import FACTOR_BUDGET, factor_turns
from coldstart_gym.experiments.reporting.intervals import Estimate
from coldstart_gym.experiments.reporting.plots import figure
from coldstart_gym.experiments.reporting.report import progress
from coldstart_gym.models.groups.model import GroupModel

PAPER_EFFORT = "uct"
# Cheaper agents meet more users than the slowest. The keys are the k of the paper's Table 2.
MAX_USER_MULTIPLE = 40
USER_MULTIPLES = {1: MAX_USER_MULTIPLE, 5: 10, 10: 5, 50: 1, 100: 1, 200: 1}
PAPER_EFFORT_USER_MULTIPLE = 10
TIMED_UCT_USERS = 8


class TradeoffPoint(NamedTuple):
    """One agent's error after five questions, and what it costs in one core's processor time.

    Attributes:
        factor: UCT's k, for k * groups * items simulated users a question. None for any other agent.
        error: one minus the mean top probability.
        seconds_alone: for a question when one user is interviewed at a time.
        seconds_batched: for a question when the evaluator interviews a block of users at once.
        preparation_seconds: paid once, such as for `greedy`'s opening search. A policy's training is not in it.
    """

    agent: str
    factor: int | None
    users: int
    error: Estimate
    seconds_alone: float
    seconds_batched: float
    preparation_seconds: float


def measure_tradeoff(
    model: GroupModel,
    agents: Sequence[str],
    *,
    users: int,
    seed: int = 0,
    workers: int | None = None,
    show: bool = False,
) -> list[TradeoffPoint]:
    """A point for UCT at each factor and at the paper's effort, and for each of `agents`. The slowest meets `users`."""
    entries: list[tuple[str, int | None, int]] = [(name, None, MAX_USER_MULTIPLE) for name in agents]
    entries.append((PAPER_EFFORT, None, PAPER_EFFORT_USER_MULTIPLE))
    for factor, multiple in USER_MULTIPLES.items():
        entries.append((f"uct:turns={factor_turns(model, factor)}", factor, multiple))

    points = []
    with progress("measuring", len(entries), show=show) as advance:
        for name, k, multiple in entries:
            points.append(_measure(model, name, k, users * multiple, seed, workers))
            advance(1)
    return points


def _measure(
    model: GroupModel, name: str, factor: int | None, users: int, seed: int, workers: int | None
) -> TradeoffPoint:
    agent, preparation_seconds = _prepare(model, name, seed)
    batched = evaluate(model, {name: agent}, FACTOR_BUDGET, users, seed, workers=workers)[name]
    accuracy = batched.claimed_accuracy
    error = Estimate(1 - accuracy.mean, 1 - accuracy.high, 1 - accuracy.low)

    one_at_a_time: Any = copy.copy(agent)
    one_at_a_time.block = 1
    timed_users = TIMED_UCT_USERS if name.startswith("uct") else users // MAX_USER_MULTIPLE
    alone = evaluate(model, {name: one_at_a_time}, FACTOR_BUDGET, timed_users, seed, workers=1)[name]
    return TradeoffPoint(
        agent=name if factor is None else f"uct, k = {factor}",
        factor=factor,
        users=users,
        error=error,
        seconds_alone=alone.seconds_per_question,
        seconds_batched=batched.seconds_per_question,
        preparation_seconds=preparation_seconds,
    )


def _prepare(model: GroupModel, name: str, seed: int) -> tuple[Agent, float]:
    as_agent(name, model, FACTOR_BUDGET, seed)  # compiles off the clock
    with single_threaded():
        start = time.thread_time()
        agent = as_agent(name, model, FACTOR_BUDGET, seed)
        return agent, time.thread_time() - start


def plot_tradeoff(points: Sequence[TradeoffPoint], path: Path, title: str) -> None:
    """Error against the time for one user's question, on a logarithmic axis."""
    series = {"uct, with k below each point": [point for point in points if point.factor is not None]}
    for point in points:
        if point.factor is None:
            label = "uct, the paper's effort" if point.agent == PAPER_EFFORT else Path(point.agent).stem
            series[label] = [point]

    with figure(path, title=title, size=(7, 4.2)) as (panel,):
        for label, members in series.items():
            milliseconds = [1000 * point.seconds_alone for point in members]
            errors = [point.error.mean for point in members]
            margins = [point.error.margin for point in members]
            panel.errorbar(milliseconds, errors, margins, marker="o", markersize=5, capsize=2, label=label)
        for point in points:
            if point.factor is not None:
                below = (1000 * point.seconds_alone, point.error.low)
                panel.annotate(str(point.factor), below, (0, -12), textcoords="offset points", ha="center")
        panel.set(
            xscale="log",
            xlabel="processor milliseconds for a question, one user at a time",
            ylabel=f"error after {FACTOR_BUDGET} questions",
        )
        panel.xaxis.set_major_formatter("{x:g}")
        panel.set_ylim(bottom=0)
        panel.margins(x=0.1)
        panel.legend(fontsize="small", loc="upper right")
