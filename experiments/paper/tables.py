"""The paper's Tables 1 to 7, each printed value beside ours."""

from typing import Any, NamedTuple

import numpy as np

from coldstart_gym.experiments.evaluation.intervals import Z_95, Estimate
from coldstart_gym.experiments.evaluation.results import duration
from coldstart_gym.experiments.paper import printed
from coldstart_gym.experiments.paper.protocol import Cell, factor_cell
from coldstart_gym.experiments.paper.run import Findings, Outcome
from coldstart_gym.fitting.groups.distinguishers import distinguishers
from coldstart_gym.models.groups.model import GroupModel

AGENTS = ("tree", "cbb", "uct", "fixed", "greedy", "lookahead")
HARD = 0.990  # above it, the paper's three digits say too little of its error
SPREAD_USERS = 20  # a group; with fewer, the spread is mostly noise


class Table(NamedTuple):
    """A section of the report."""

    title: str
    note: str
    columns: list[str]
    rows: list[list[Any]]


def paper_value(cell: Cell) -> float | None:
    """What Tables 4 to 6 print for a cell, if they hold it."""
    row = printed.ACCURACY[cell.table].get(cell.agent)
    return None if row is None or cell.turns or cell.rollouts else row[printed.BUDGETS.index(cell.budget)]


def error_ratios(found: Findings) -> dict[Cell, Estimate]:
    """The paper's UCT error over `greedy`'s, in the cells where the paper prints `HARD` or less."""
    ratios = {}
    for cell, outcome in found.outcomes.items():
        if cell.agent == "greedy" and (paper := paper_value(cell._replace(agent="uct"))) and paper <= HARD:
            ratios[cell] = Estimate(*((1 - paper) / max(1 - value, 1e-9) for value in outcome.accuracy))
    return ratios


def geometric_mean(ratios: list[Estimate]) -> Estimate:
    """Of independent ratios."""
    logs = np.log(ratios)
    centre, margin = logs[:, 0].mean(), np.linalg.norm(logs[:, 2] - logs[:, 1]) / 2 / len(logs)
    return Estimate(*np.exp([centre, centre - margin, centre + margin]).tolist())


def headline(found: Findings) -> Table:
    """The error ratio: over all, by data set and by budget."""
    ratios = error_ratios(found)
    parts = {"all": list(ratios)}
    for cell in ratios:
        parts.setdefault(cell.table.split("-")[0], []).append(cell)
    parts |= {f"budget {t}": cells for t in printed.BUDGETS if (cells := [c for c in ratios if c.budget == t])}
    rows = []
    for name, cells in parts.items():
        means = [ratios[cell].mean for cell in cells]
        mean = geometric_mean([ratios[cell] for cell in cells])
        rows.append([name, len(cells), f"{mean:.3f}", f"{min(means):.2f} to {max(means):.2f}"])
    note = f"The paper's UCT error over `greedy`'s, in the cells where the paper prints {HARD:.3f} or less."
    return Table("Error ratio", note, ["cells", "count", "geometric mean", "range"], rows)


def paper_tables(found: Findings) -> list[Table]:
    """Tables 1 to 7."""
    accuracy = [_accuracy(found, number, name) for number, name in ((4, "netflix"), (5, "goodreads"), (6, "jester"))]
    return [_catalogues(found), _factors(found), _spreads(found), *accuracy, _times(found)]


def _beside(paper: float | None, outcome: Outcome | None) -> str:
    ours = "left out" if outcome is None else f"{outcome.accuracy:.3f} ({outcome.users:,})"
    return ours if paper is None else f"*{paper:.3f}* / {ours}"


def _catalogues(found: Findings) -> Table:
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
    return Table("Table 1: distinguisher items", note, columns, rows)


def _distinguishers(model: GroupModel) -> int:
    return len(distinguishers(model.mean, model.variance, np.ones_like(model.mean), max(printed.BUDGETS)))


def _factors(found: Findings) -> Table:
    rows = []
    for table in [table for table in printed.BY_FACTOR if table in found.models]:
        outcomes = [found.outcomes.get(factor_cell(table, found.models[table], k)) for k in printed.FACTORS]
        rows.append([table, *map(_beside, printed.BY_FACTOR[table], outcomes)])
    note = "Budget 5, with k times groups times items turns for every question."
    return Table("Table 2: UCT's effort", note, ["table", *(f"k = {k}" for k in printed.FACTORS)], rows)


def _spreads(found: Findings) -> Table:
    rows = []
    for table in [table for table in printed.SPREAD if table in found.models]:
        for agent in ("tree", "uct", "greedy"):
            paper = dict(zip(printed.BUDGETS, printed.SPREAD[table].get(agent, ()), strict=False))
            cells = {t: _spread(found.outcomes.get(Cell(table, agent, t))) for t in found.protocol.budgets}
            rows.append([table, agent, *(f"*{paper[t]:.3f}* / {ours}" if paper else ours for t, ours in cells.items())])
    note = (
        "The standard deviation of the 16 groups' accuracies, less what sampling alone adds. "
        f"It is left out under {SPREAD_USERS} users a group."
    )
    return Table("Table 3: spread over the groups", note, ["table", "agent", *map(str, found.protocol.budgets)], rows)


def _spread(outcome: Outcome | None) -> str:
    if outcome is None or (users := outcome.users // len(outcome.by_group)) < SPREAD_USERS:
        return "left out"
    accuracies = np.array([estimate.mean for estimate in outcome.by_group])
    redrawn = np.random.default_rng(0).binomial(users, accuracies, (1000, len(accuracies))) / users
    spread = max(accuracies.var() - (accuracies * (1 - accuracies)).mean() / (users - 1), 0) ** 0.5
    return f"{spread:.3f} ± {Z_95 * redrawn.std(1).std():.3f} ({outcome.users:,})"


def _accuracy(found: Findings, number: int, family: str) -> Table:
    rows = []
    for table in [table for table in found.models if table.startswith(family)]:
        for agent in AGENTS:
            cells = [Cell(table, agent, budget) for budget in found.protocol.budgets]
            rows.append([table, agent, *(_beside(paper_value(cell), found.outcomes.get(cell)) for cell in cells)])
    note = {
        "netflix": "The paper's tree and bandit rows for 4 groups cannot be matched: they nearly equal its rows for 8 "
        "groups, though the task is far easier, as its own UCT rows show.",
        "goodreads": "The authors' file for 32 groups has 24.",
    }.get(family, "")
    columns = ["table", "agent", *map(str, found.protocol.budgets)]
    return Table(f"Table {number}: accuracy on {family.title()}, by budget", note, columns, rows)


def _times(found: Findings) -> Table:
    rows = []
    for table in [table for table in printed.TIMES if table in found.times]:
        (turns, seconds), ours = printed.TIMES[table], found.times[table]
        greedy = found.outcomes[Cell(table, "greedy", min(found.protocol.budgets))].seconds_per_question
        ours_ms = Estimate(*(1000 * value for value in ours))
        rows.append([table, f"{turns:,}", f"*{1000 * seconds:.1f} ms*", f"{ours_ms:.1f} ms", duration(greedy)])
    note = "One core. The paper's times are from a Core i7-9700, and ours from the machine that made this report."
    return Table("Table 7: time for one question", note, ["table", "turns", "paper", "uct", "greedy"], rows)
