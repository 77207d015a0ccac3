"""Sets several backtests side by side, as the table in docs/results/backtest.md does.

    python -m coldstart_gym.experiments.backtest.summary FOLDER...

Each folder is the `--out` of a full study that included `taste`, screens and known histories.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import typer

from coldstart_gym.experiments.backtest.figures import USUAL_LENGTH
from coldstart_gym.experiments.backtest.folds import SCREEN_TURNS
from coldstart_gym.experiments.backtest.histories import FAVOURITES
from coldstart_gym.experiments.backtest.methods import is_fixed_list
from coldstart_gym.experiments.reporting.report import markdown_table

Row = dict[str, Any]


class TableCell(NamedTuple):
    """One figure of one backtest. A `ratio` is that of ours to the comparator's, and enters the geometric mean."""

    label: str
    text: str
    ratio: float | None = None


def cells_of(result: dict[str, Any]) -> Iterator[TableCell]:
    """One column of the table, from a `backtest.json`."""
    at_usual_length = {row["method"]: row for row in result["rows"] if row["questions"] == USUAL_LENGTH}
    ours = at_usual_length["taste"]
    fixed = max((row for name, row in at_usual_length.items() if is_fixed_list(name)), key=lambda row: row["ndcg"])
    yield TableCell("test users", f"{result['users']:,}")
    yield TableCell("NDCG@10 with no questions", f"{ours['ndcg'] - ours['ndcg_gain']:.3f}")
    yield TableCell("best fixed ten", f"`{fixed['method']}`")
    yield TableCell("gain of the best fixed ten", _with_margin(fixed, "ndcg_gain"))
    yield TableCell("gain of ten by `taste`", _with_margin(ours, "ndcg_gain"), ours["ndcg_gain"] / fixed["ndcg_gain"])
    yield TableCell("its lead, paired", _with_margin(ours, "against_best_list"))
    yield TableCell(
        "fixed questions that they are worth",
        f"{ours['worth']:.0f}" if ours["worth"] is not None else f">{result['settings']['budget']}",
    )
    yield TableCell(
        "their gain for the niche quarter", _with_margin(ours, "niche_gain"), ours["niche_gain"] / fixed["niche_gain"]
    )
    wanted = "taste", FAVOURITES.size, SCREEN_TURNS
    screens = next(row for row in result["screens"] if (row["method"], row["favourites"], row["screens"]) == wanted)
    yield TableCell(
        "gain of 3 favourites and 2 screens",
        _with_margin(screens, "ndcg_gain"),
        screens["ndcg_gain"] / fixed["ndcg_gain"],
    )

    histories = {(row["recommender"], row["told"]): row for row in result["histories"]}
    for (name, told), row in histories.items():
        if name == "taste":
            baseline = histories[row["best_baseline"], told]
            text = f"{baseline['ndcg']:.3f} {row['best_baseline']}, {_with_margin(row, 'against_best_baseline')}"
            yield TableCell(f"{told}: best baseline, and our lead", text, row["ndcg"] / baseline["ndcg"])


def _with_margin(row: Row, figure: str) -> str:
    low, high = row[f"{figure}_interval"]
    return f"{row[figure]:+.3f}±{(high - low) / 2:.3f}".replace("0.", ".")


def main(folders: list[Path]) -> None:
    """Print a Markdown table with a column for each folder."""
    columns = [list(cells_of(json.loads((folder / "backtest.json").read_text()))) for folder in folders]
    rows = []
    for cells in zip(*columns, strict=True):
        ratios = [cell.ratio for cell in cells if cell.ratio is not None]
        mean = f"{np.exp(np.log(ratios).mean()):.2f} ({min(ratios):.2f})" if ratios and min(ratios) > 0 else ""
        rows.append([cells[0].label, *(cell.text for cell in cells), mean])
    print(markdown_table(["", *(folder.name for folder in folders), "ratio (least)"], rows))


if __name__ == "__main__":
    typer.run(main)
