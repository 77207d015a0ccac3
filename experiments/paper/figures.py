"""The paper's Figures 1b and 3 to 6."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from coldstart_gym.experiments.evaluation.intervals import Estimate
from coldstart_gym.experiments.paper import printed, protocol
from coldstart_gym.experiments.paper.protocol import Cell
from coldstart_gym.experiments.paper.run import Findings
from coldstart_gym.experiments.reporting.plots import figure, plot_bars, plot_curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NOTHING = Estimate(np.nan, np.nan, np.nan)
COMPARED = ("tree", "cbb", "uct", "greedy")


def draw_figures(found: Findings, folder: Path) -> Iterator[tuple[str, str]]:
    """Draw each figure whose tables were run. Yields its caption and its file's name."""
    budgets = found.protocol.budgets
    if protocol.TREE_TABLE in found.models:
        with figure(folder / "figure-1b.png", size=(7, 3.5)) as (panel,):
            _groups(panel, found, protocol.TREE_TABLE, ("tree",), max(budgets))
        yield "Figure 1b: the decision tree's accuracy in each group", "figure-1b.png"
    if found.belief is not None:
        with figure(folder / "figure-3.png", title=found.models[protocol.BELIEF_TABLE].name) as (panel,):
            curves = {f"group {g}": [Estimate(p, p, p) for p in curve] for g, curve in enumerate(found.belief.T)}
            plot_curves(panel, range(len(found.belief)), curves, xlabel="questions asked", ylabel="probability")
        yield f"Figure 3: the belief about one user of group {protocol.BELIEF_GROUP}, under UCT", "figure-3.png"
    if tables := [table for table in protocol.ROLLOUT_TABLES if table in found.models]:
        with figure(folder / "figure-4.png", columns=len(tables), size=(5, 3.5)) as panels:
            for panel, table in zip(panels, tables, strict=True):
                cells = {"no rollouts": Cell(table, "uct", 0), "rollouts": Cell(table, "uct", 0, rollouts=True)}
                _by_budget(panel, found, cells)
        yield "Figure 4: UCT with and without rollouts", "figure-4.png"
    if tables := [table for groups in protocol.CURVE_GROUPS for table in found.models if table.endswith(f"-{groups}")]:
        columns = min(3, len(tables))
        with figure(folder / "figure-5.png", rows=-(-len(tables) // 3), columns=columns, size=(4.2, 3.4)) as panels:
            for panel, table in zip(panels, tables, strict=False):
                _by_budget(panel, found, {agent: Cell(table, agent, 0) for agent in COMPARED})
                for index, values in enumerate(printed.ACCURACY[table].values()):
                    panel.plot(printed.BUDGETS, values, ":", color=f"C{index}")
        yield "Figure 5: accuracy against the budget. Dotted lines are the paper's values", "figure-5.png"
    if (tables := [t for t in protocol.GROUP_TABLES if t in found.models]) and protocol.GROUP_BUDGET in budgets:
        with figure(folder / "figure-6.png", rows=len(tables), size=(9, 3.2)) as panels:
            for panel, table in zip(panels, tables, strict=True):
                _groups(panel, found, table, COMPARED, protocol.GROUP_BUDGET)
        yield "Figure 6: accuracy in each group", "figure-6.png"


def _by_budget(panel: "Axes", found: Findings, cells: dict[str, Cell]) -> None:
    budgets, curves = found.protocol.budgets, {}
    for label, cell in cells.items():
        outcomes = [found.outcomes.get(cell._replace(budget=budget)) for budget in budgets]
        curves[label] = [outcome.accuracy if outcome else NOTHING for outcome in outcomes]
    plot_curves(panel, budgets, curves, xlabel="budget", ylabel="accuracy", title=found.models[cell.table].name)
    panel.set_xticks(budgets)


def _groups(panel: "Axes", found: Findings, table: str, agents: tuple[str, ...], budget: int) -> None:
    outcomes = {agent: found.outcomes.get(Cell(table, agent, budget)) for agent in agents}
    bars = {f"{agent} ({outcome.users:,} users)": outcome.by_group for agent, outcome in outcomes.items() if outcome}
    title = f"{found.models[table].name}, {budget} questions"
    plot_bars(panel, bars, xlabel="true group", ylabel="accuracy", title=title)
