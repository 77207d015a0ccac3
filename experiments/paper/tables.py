"""The paper's Tables 1 to 7, each printed value beside ours."""

from typing import Any, NamedTuple

import numpy as np

from coldstart_gym.experiments.paper import printed
from coldstart_gym.experiments.paper.protocol import Cell, factor_cell
from coldstart_gym.experiments.paper.run import CellOutcome, Reproduction
from coldstart_gym.experiments.reporting.intervals import Z_95, Estimate
from coldstart_gym.experiments.reporting.report import duration
from coldstart_gym.fitting.groups.distinguishers import distinguishers
from coldstart_gym.models.groups.model import GroupModel

AGENTS = ("tree", "cbb", "uct", "fixed", "greedy", "lookahead")
SPREAD_USERS = 20  # a group; with fewer, the spread is mostly noise
SPREAD_RESAMPLES = 1000
FAMILY_NOTES = {
    "netflix": "The paper's tree and bandit rows for 4 groups cannot be matched: they nearly equal its rows for 8 "
    "groups, though the task is far easier, as its own UCT rows show.",
    "goodreads": "The authors' file for 32 groups has 24.",
    "jester": "",
}


class ReportTable(NamedTuple):
    """A section of the report."""

    title: str
    note: str
    columns: list[str]
    rows: list[list[Any]]


def paper_value(cell: Cell) -> float | None:
    """What Tables 4 to 6 print for a cell, if they hold it."""
    row = printed.ACCURACY[cell.table].get(cell.agent)
    if row is None or cell.turns or cell.rollouts:
        return None
    return row[printed.BUDGETS.index(cell.budget)]


def paper_tables(found: Reproduction) -> list[ReportTable]:
    """Tables 1 to 7."""
    accuracy = [_accuracy(found, number, family) for number, family in enumerate(FAMILY_NOTES, start=4)]
    return [_catalogues(found), _factors(found), _spreads(found), *accuracy, _times(found)]


def _beside(paper: float | None, outcome: CellOutcome | None) -> str:
    ours = "left out" if outcome is None else f"{outcome.accuracy:.3f} ({outcome.users:,})"
    return ours if paper is None else f"*{paper:.3f}* / {ours}"


def _catalogues(found: Reproduction) -> ReportTable:
    rows = [
        [table, *printed.DISTINGUISHERS[table], model.items, _distinguishers(model)]
        for table, model in found.models.items()
        if table in printed.DISTINGUISHERS
    ]
    note = (
        "This table cannot be matched. The authors' files are already cut to distinguishers, in other numbers than "
        "the paper prints, and the full catalogues are not public. Ours is the paper's rule, for 25 questions, on "
        "what the files hold."
    )
    columns = ["table", "paper's catalogue", "paper's distinguishers", "items in the file", "our distinguishers"]
    return ReportTable("Table 1: distinguisher items", note, columns, rows)


def _distinguishers(model: GroupModel) -> int:
    return len(distinguishers(model.mean, model.variance, np.ones_like(model.mean), max(printed.BUDGETS)))


def _factors(found: Reproduction) -> ReportTable:
    rows = []
    for table in [table for table in printed.BY_FACTOR if table in found.models]:
        outcomes = [found.outcomes.get(factor_cell(table, found.models[table], k)) for k in printed.FACTORS]
        rows.append([table, *map(_beside, printed.BY_FACTOR[table], outcomes)])
    note = "Budget 5, with k times groups times items turns for every question."
    return ReportTable("Table 2: UCT's effort", note, ["table", *(f"k = {k}" for k in printed.FACTORS)], rows)


def _spreads(found: Reproduction) -> ReportTable:
    rows = []
    for table in [table for table in printed.SPREAD if table in found.models]:
        for agent in ("tree", "uct", "greedy"):
            paper = dict(zip(printed.BUDGETS, printed.SPREAD[table].get(agent, ()), strict=False))
            row = [table, agent]
            for budget in found.protocol.budgets:
                ours = _spread(found.outcomes.get(Cell(table, agent, budget)))
                row.append(f"*{paper[budget]:.3f}* / {ours}" if paper else ours)
            rows.append(row)
    note = (
        "The standard deviation of the 16 groups' accuracies, less what sampling alone adds. "
        f"It is left out under {SPREAD_USERS} users a group."
    )
    return ReportTable(
        "Table 3: spread over the groups", note, ["table", "agent", *map(str, found.protocol.budgets)], rows
    )


def _spread(outcome: CellOutcome | None) -> str:
    if outcome is None:
        return "left out"
    users_per_group = outcome.users // len(outcome.by_group)
    if users_per_group < SPREAD_USERS:
        return "left out"
    accuracies = np.array([estimate.mean for estimate in outcome.by_group])
    sampling_variance = (accuracies * (1 - accuracies)).mean() / (users_per_group - 1)
    spread = max(accuracies.var() - sampling_variance, 0) ** 0.5
    successes = np.random.default_rng(0).binomial(users_per_group, accuracies, (SPREAD_RESAMPLES, len(accuracies)))
    resampled_spreads = (successes / users_per_group).std(1)
    return f"{spread:.3f} ± {Z_95 * resampled_spreads.std():.3f} ({outcome.users:,})"


def _accuracy(found: Reproduction, number: int, family: str) -> ReportTable:
    rows = []
    for table in [table for table in found.models if table.startswith(family)]:
        for agent in AGENTS:
            cells = [Cell(table, agent, budget) for budget in found.protocol.budgets]
            rows.append([table, agent, *(_beside(paper_value(cell), found.outcomes.get(cell)) for cell in cells)])
    columns = ["table", "agent", *map(str, found.protocol.budgets)]
    return ReportTable(f"Table {number}: accuracy on {family.title()}, by budget", FAMILY_NOTES[family], columns, rows)


def _times(found: Reproduction) -> ReportTable:
    rows = []
    for table in [table for table in printed.TIMES if table in found.times]:
        turns, seconds = printed.TIMES[table]
        greedy = found.outcomes[Cell(table, "greedy", min(found.protocol.budgets))].seconds_per_question
        ours_ms = Estimate(*(1000 * value for value in found.times[table]))
        rows.append([table, f"{turns:,}", f"*{1000 * seconds:.1f} ms*", f"{ours_ms:.1f} ms", duration(greedy)])
    note = (
        "One core. The paper's times are from a Core i7-9700, and ours from the machine that made this report. "
        "`greedy` is timed in batches, without its opening search."
    )
    return ReportTable("Table 7: time for one question", note, ["table", "turns", "paper", "uct", "greedy"], rows)
