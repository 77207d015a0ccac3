"""How many times `greedy`'s errors UCT makes: our own UCT, and apart from that the one that the paper prints."""

import numpy as np

from coldstart_gym.experiments.paper import printed
from coldstart_gym.experiments.paper.protocol import Cell
from coldstart_gym.experiments.paper.run import Reproduction
from coldstart_gym.experiments.paper.tables import ReportTable, paper_value
from coldstart_gym.experiments.reporting.intervals import Estimate

HARD = 0.990  # above it, the paper's three digits say too little of its error
SMALLEST_ERROR = 0.0015  # below it `greedy` shows as 0.999 or more, and one such ratio would sway the mean
TINY_ERROR = 1e-9  # stands in for an error of zero


def ratios_to_our_uct(found: Reproduction) -> dict[Cell, Estimate]:
    """Our UCT's error over `greedy`'s, in the hard cells where both ran. The keys are `greedy`'s cells."""
    ratios = {}
    for cell in _hard_cells(found):
        uct = found.outcomes.get(cell._replace(agent="uct"))
        greedy = found.outcomes[cell]
        if uct is not None and 1 - greedy.accuracy.mean >= SMALLEST_ERROR:
            ratios[cell] = _error_ratio(uct.accuracy, greedy.accuracy)
    return ratios


def ratios_to_printed_uct(found: Reproduction) -> dict[Cell, Estimate]:
    """The error that the paper prints for UCT over `greedy`'s, in the hard cells. The keys are `greedy`'s cells."""
    return {
        cell: _error_ratio(Estimate(accuracy, accuracy, accuracy), found.outcomes[cell].accuracy)
        for cell, accuracy in _hard_cells(found).items()
    }


def geometric_mean(ratios: list[Estimate]) -> Estimate:
    """Of independent ratios. It is NaN if there are none."""
    if not ratios:
        return Estimate(np.nan, np.nan, np.nan)
    log_ratios, log_lows, log_highs = np.log(ratios).T
    margin = np.linalg.norm((log_highs - log_lows) / 2) / len(ratios)
    return _from_logarithm(log_ratios.mean(), float(margin))


def error_ratio_tables(found: Reproduction) -> list[ReportTable]:
    """A table for each of the two comparisons."""
    hard = f"the cells where the paper prints {HARD:.3f} or less"
    return [
        _table(
            "Error ratio against our UCT",
            f"Our UCT's error, at the paper's effort, over `greedy`'s. Of {hard}, these are those where UCT ran and "
            "`greedy` shows less than 0.999.",
            ratios_to_our_uct(found),
        ),
        _table(
            "Error ratio against the printed UCT",
            f"The paper's UCT error over `greedy`'s, in {hard}.",
            ratios_to_printed_uct(found),
        ),
    ]


def _hard_cells(found: Reproduction) -> dict[Cell, float]:
    """`greedy`'s cells that are not nearly solved, each with the accuracy that the paper prints for UCT."""
    cells = {}
    for cell in found.outcomes:
        if cell.agent == "greedy":
            accuracy = paper_value(cell._replace(agent="uct"))
            if accuracy is not None and accuracy <= HARD:
                cells[cell] = accuracy
    return cells


def _error_ratio(rival: Estimate, greedy: Estimate) -> Estimate:
    """From two accuracies. Their relative margins add in quadrature, as for independent runs."""
    rival_error = max(1 - rival.mean, TINY_ERROR)
    greedy_error = max(1 - greedy.mean, TINY_ERROR)
    margin = np.hypot(rival.margin / rival_error, greedy.margin / greedy_error)
    return _from_logarithm(np.log(rival_error / greedy_error), margin)


def _from_logarithm(centre: float, margin: float) -> Estimate:
    return Estimate(*np.exp([centre, centre - margin, centre + margin]).tolist())


def _table(title: str, note: str, ratios: dict[Cell, Estimate]) -> ReportTable:
    """The ratio over all cells, by data set and by budget."""
    subsets = {"all": list(ratios.values())}
    for cell, ratio in ratios.items():
        data_set, _, _ = cell.table.partition("-")
        subsets.setdefault(data_set, []).append(ratio)
    for budget in printed.BUDGETS:
        subsets[f"budget {budget}"] = [ratio for cell, ratio in ratios.items() if cell.budget == budget]

    rows = []
    for name, subset in subsets.items():
        if subset:
            means = [ratio.mean for ratio in subset]
            rows.append([name, len(subset), f"{geometric_mean(subset):.3f}", f"{min(means):.2f} to {max(means):.2f}"])
    return ReportTable(title, note, ["cells", "count", "geometric mean", "range"], rows)
