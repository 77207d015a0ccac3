"""The reproduction's report, as Markdown and as JSON."""

from pathlib import Path
from typing import Any

from coldstart_gym.experiments.paper.error_ratios import (
    error_ratio_tables,
    geometric_mean,
    ratios_to_our_uct,
    ratios_to_printed_uct,
)
from coldstart_gym.experiments.paper.figures import draw_figures
from coldstart_gym.experiments.paper.run import Reproduction
from coldstart_gym.experiments.paper.tables import paper_tables, paper_value
from coldstart_gym.experiments.reporting.report import can_plot, markdown_table, write_json, write_text
from coldstart_gym.version import __version__

INTRODUCTION = """\
# Rajapakse and Leith (RecSys 2022), reproduced

coldstart-gym {version}, seed {seed}. Models: {origins}.

A cell reads *printed value* / ours ± its 95% interval (users).

- `uct`, `fixed`, `greedy` and `lookahead` show the mean top probability, which for simulated users estimates the
  accuracy without bias and with less noise. The JSON has the 0/1 reward beside it.
- `tree` and `cbb` show their own verdicts, as in the paper. `cbb` is read one answer early, which is how the printed
  values come about. Our tree is trained on 1,000 users a group, and is mostly stronger than the printed one.
"""


def write_report(found: Reproduction, folder: Path) -> None:
    """Write `report.md`, its figures and `report.json`."""
    write_json(folder / "report.json", as_json(found))
    origins = "; ".join(dict.fromkeys(model.origin for model in found.models.values()))
    parts = [INTRODUCTION.format(version=__version__, seed=found.protocol.seed, origins=origins)]
    for title, note, columns, rows in (*error_ratio_tables(found), *paper_tables(found)):
        if rows:
            parts.append("\n\n".join(filter(None, [f"## {title}", note, markdown_table(columns, rows)])) + "\n")
    if can_plot():
        parts += [f"## {caption}\n\n![{caption}]({file})\n" for caption, file in draw_figures(found, folder)]
    if found.left_out:
        parts.append(_left_out_section(found))
    write_text(folder / "report.md", "\n".join(parts))


def _left_out_section(found: Reproduction) -> str:
    budgets: dict[tuple[str, str], list[str]] = {}
    for cell in found.left_out:
        budgets.setdefault((cell.table, cell.spec()), []).append(str(cell.budget))
    rows = [[table, agent, ", ".join(missing)] for (table, agent), missing in budgets.items()]
    note = f"These {len(found.left_out)} cells are too slow for the default run. `--full` runs them."
    return f"## Left out\n\n{note}\n\n{markdown_table(['table', 'agent', 'budgets'], rows)}\n"


def as_json(found: Reproduction) -> dict[str, Any]:
    """Everything that was measured. An estimate is [mean, low, high]."""
    return {
        "version": __version__,
        "seed": found.protocol.seed,
        "models": {table: {"origin": model.origin, "hash": model.fingerprint} for table, model in found.models.items()},
        "error_ratio": geometric_mean(list(ratios_to_printed_uct(found).values())),
        "error_ratio_to_our_uct": geometric_mean(list(ratios_to_our_uct(found).values())),
        "cells": [
            cell._asdict() | {"paper": paper_value(cell)} | outcome._asdict()
            for cell, outcome in found.outcomes.items()
        ],
        "left_out": [cell._asdict() for cell in found.left_out],
        "tables": [table._asdict() for table in paper_tables(found)],
        "belief": found.belief,
    }
