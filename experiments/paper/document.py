"""The reproduction's report, as Markdown and as JSON."""

from pathlib import Path
from typing import Any

from coldstart_gym.experiments.paper.figures import draw_figures
from coldstart_gym.experiments.paper.run import Findings
from coldstart_gym.experiments.paper.tables import error_ratios, geometric_mean, headline, paper_tables, paper_value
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


def write_report(found: Findings, folder: Path) -> None:
    """Write `report.md`, its figures and `report.json`."""
    write_json(folder / "report.json", as_json(found))
    origins = "; ".join(dict.fromkeys(model.origin for model in found.models.values()))
    parts = [INTRODUCTION.format(version=__version__, seed=found.protocol.seed, origins=origins)]
    for title, note, columns, rows in (headline(found), *paper_tables(found)):
        if rows:
            parts.append("\n\n".join(filter(None, [f"## {title}", note, markdown_table(columns, rows)])) + "\n")
    if can_plot():
        parts += [f"## {caption}\n\n![{caption}]({file})\n" for caption, file in draw_figures(found, folder)]
    if found.left_out:
        budgets: dict[tuple[str, str], list[str]] = {}
        for cell in found.left_out:
            budgets.setdefault((cell.table, cell.spec()), []).append(str(cell.budget))
        table = markdown_table(["table", "agent", "budgets"], [[*key, ", ".join(row)] for key, row in budgets.items()])
        parts.append(f"## Left out\n\nThese cells are too slow for the default run. `--full` runs them.\n\n{table}\n")
    write_text(folder / "report.md", "\n".join(parts))


def as_json(found: Findings) -> dict[str, Any]:
    """Everything that was measured. An estimate is [mean, low, high]."""
    return {
        "version": __version__,
        "seed": found.protocol.seed,
        "models": {table: {"origin": m.origin, "hash": m.fingerprint} for table, m in found.models.items()},
        "error_ratio": geometric_mean(list(error_ratios(found).values())),
        "cells": [
            cell._asdict() | {"paper": paper_value(cell)} | outcome._asdict()
            for cell, outcome in found.outcomes.items()
        ],
        "left_out": [cell._asdict() for cell in found.left_out],
        "tables": [table._asdict() for table in paper_tables(found)],
        "belief": found.belief,
    }
