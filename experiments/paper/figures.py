"""The paper's Figures 1b and 3 to 6."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from coldstart_gym.experiments.paper import printed, protocol
from coldstart_gym.experiments.paper.protocol import Cell
from coldstart_gym.experiments.paper.run import Reproduction
from coldstart_gym.experiments.reporting.intervals import Estimate
from coldstart_gym.experiments.reporting.plots import figure, plot_bars, plot_curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PANELS_IN_A_ROW = 3
LEFT_OUT = Estimate(np.nan, np.nan, np.nan)
COMPARED = ("tree", "cbb", "uct", "greedy")


def draw_figures(found: Reproduction, folder: Path) -> Iterator[tuple[str, str]]:
    """Draw each figure whose tables were run. Yields its caption and its file's name."""
    figures = {
        "1b": (_draw_tree_by_group, "the decision tree's accuracy in each group"),
        "3": (_draw_belief, f"the belief about one user of group {protocol.BELIEF_GROUP}, under UCT"),
        "4": (_draw_rollouts, "UCT with and without rollouts"),
        "5": (_draw_accuracy_by_budget, "accuracy against the budget. Dotted lines are the paper's values"),
        "6": (_draw_accuracy_by_group, "accuracy in each group"),
    }
    for number, (draw, caption) in figures.items():
        path = folder / f"figure-{number}.png"
        drawn = draw(found, path)
        if drawn:
            yield f"Figure {number}: {caption}", path.name


def _draw_tree_by_group(found: Reproduction, path: Path) -> bool:
    if protocol.TREE_TABLE not in found.models:
        return False
    with figure(path, size=(7, 3.5)) as (panel,):
        _plot_groups(panel, found, protocol.TREE_TABLE, ("tree",), max(found.protocol.budgets))
    return True


def _draw_belief(found: Reproduction, path: Path) -> bool:
    if found.belief is None:
        return False
    curves = {
        f"group {group}": [Estimate(probability, probability, probability) for probability in curve]
        for group, curve in enumerate(found.belief.T)
    }
    with figure(path, title=found.models[protocol.BELIEF_TABLE].name) as (panel,):
        plot_curves(panel, range(len(found.belief)), curves, xlabel="questions asked", ylabel="probability")
    return True


def _draw_rollouts(found: Reproduction, path: Path) -> bool:
    tables = [table for table in protocol.ROLLOUT_TABLES if table in found.models]
    if not tables:
        return False
    with figure(path, columns=len(tables), size=(5, 3.5)) as panels:
        for panel, table in zip(panels, tables, strict=True):
            curves = {
                "no rollouts": _curve(found, table, "uct"),
                "rollouts": _curve(found, table, "uct", rollouts=True),
            }
            _plot_budgets(panel, found, table, curves)
    return True


def _draw_accuracy_by_budget(found: Reproduction, path: Path) -> bool:
    tables = [table for groups in protocol.CURVE_GROUPS for table in found.models if table.endswith(f"-{groups}")]
    if not tables:
        return False
    columns = min(PANELS_IN_A_ROW, len(tables))
    rows = math.ceil(len(tables) / columns)
    with figure(path, rows=rows, columns=columns, size=(4.2, 3.4)) as panels:
        for panel, table in zip(panels, tables, strict=False):
            _plot_budgets(panel, found, table, {agent: _curve(found, table, agent) for agent in COMPARED})
            for agent, accuracies in printed.ACCURACY[table].items():
                panel.plot(printed.BUDGETS, accuracies, ":", color=f"C{COMPARED.index(agent)}")
    return True


def _draw_accuracy_by_group(found: Reproduction, path: Path) -> bool:
    tables = [table for table in protocol.GROUP_TABLES if table in found.models]
    if not tables or protocol.GROUP_BUDGET not in found.protocol.budgets:
        return False
    with figure(path, rows=len(tables), size=(9, 3.2)) as panels:
        for panel, table in zip(panels, tables, strict=True):
            _plot_groups(panel, found, table, COMPARED, protocol.GROUP_BUDGET)
    return True


def _curve(found: Reproduction, table: str, agent: str, *, rollouts: bool = False) -> list[Estimate]:
    """The accuracy at each budget."""
    cells = [Cell(table, agent, budget, rollouts=rollouts) for budget in found.protocol.budgets]
    return [found.outcomes[cell].accuracy if cell in found.outcomes else LEFT_OUT for cell in cells]


def _plot_budgets(panel: "Axes", found: Reproduction, table: str, curves: dict[str, list[Estimate]]) -> None:
    budgets = found.protocol.budgets
    plot_curves(panel, budgets, curves, xlabel="budget", ylabel="accuracy", title=found.models[table].name)
    panel.set_xticks(budgets)


def _plot_groups(panel: "Axes", found: Reproduction, table: str, agents: tuple[str, ...], budget: int) -> None:
    bars = {}
    for agent in agents:
        outcome = found.outcomes.get(Cell(table, agent, budget))
        if outcome is not None:
            bars[f"{agent} ({outcome.users:,} users)"] = outcome.by_group
    title = f"{found.models[table].name}, {budget} questions"
    plot_bars(panel, bars, xlabel="true group", ylabel="accuracy", title=title)
