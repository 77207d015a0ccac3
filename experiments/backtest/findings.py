"""What a backtest found, as figures, a table, a plot and a verdict."""

import csv
import io
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.text import spreadsheet_safe
from coldstart_gym.experiments.backtest.protocol import Protocol
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.experiments.reporting import report
from coldstart_gym.experiments.reporting.intervals import Estimate, mean_interval

NOTHING = "no questions"
LABELS = {
    "ndcg": "NDCG@10",
    "top5": "top-5 rating",
    "rmse": "RMSE",
    "answered": "answered",
    "claimed": "claimed",
    "accuracy": "accuracy",
}
SHOWN = (5, 10, 25)  # questions
CLEAR = 1.5  # margins, or three standard errors: the verdict picks the best of many comparisons
ENOUGH = 0.8  # of the greatest gain
BIAS = (
    "Bias: an item missing from the file counts as not seen. Real users know more items than they have rated, so "
    "questions go unanswered more often here than they would live, and popular items are favoured."
)
TIME_BIAS = "The training users' later ratings are kept, so the methods know of items that came after the split."


class Curves:
    """One method's figures for each of U users after 0 to T questions, averaged over the splits that could score it."""

    def __init__(self, users: int, budget: int) -> None:
        self.shape = users, budget + 1
        self._totals: dict[str, Floats32] = {}

    def add(self, rows: Ints, measured: Arrays) -> None:
        """Take one split's figures [rows, T + 1], NaN where there is none."""
        for name, values in measured.items():
            total, count = self._totals.setdefault(name, np.zeros((2, *self.shape), np.float32))
            total[rows] += np.nan_to_num(values)
            count[rows] += ~np.isnan(values)

    def at(self, name: str, questions: int) -> Floats:
        """[U] with NaN for users who have no such figure."""
        total, count = self._totals[name][..., questions] if name in self._totals else np.zeros((2, self.shape[0]))
        return np.asarray(np.divide(total, count, out=np.full(len(total), np.nan), where=count > 0))


@dataclass(frozen=True, repr=False)
class Findings:
    """The result of `backtest`. Intervals are 95%, over users.

    Attributes:
        curves: by method.
        chosen, dense: whether the file has no ratings, and whether nearly everybody has rated everything.
        groups: the numbers of groups that the folds fitted.
        questionnaire: the ids of the best fixed list, learnt from all users.
    """

    curves: dict[str, Curves]
    protocol: Protocol
    budget: int
    chosen: bool
    dense: bool
    liked_from: float
    groups: list[int]
    questionnaire: list[Any]

    @property
    def headline(self) -> str:
        """The figure that methods are judged by."""
        return "top5" if self.dense and not self.chosen else "ndcg"

    @property
    def figures(self) -> list[str]:
        """Those that mean something for this file."""
        return [name for name in LABELS if not (self.chosen and name in ("top5", "rmse"))]

    @property
    def users(self) -> int:
        """How many test users the headline figure rests on."""
        return int(np.isfinite(self.curves[NOTHING].at(self.headline, 0)).sum())

    def mean(self, method: str, questions: int, figure: str | None = None) -> Estimate:
        """A figure of `LABELS`, by default the headline, after that many questions."""
        if figure == "rmse":
            return Estimate(*np.sqrt(np.maximum(self.mean(method, questions, "squared_error"), 0)).tolist())
        return _interval(self.curves[method].at(figure or self.headline, questions))

    def gain(self, method: str, questions: int, over: str = NOTHING, figure: str | None = None) -> Estimate:
        """How far `method` lies above another after that many questions, paired by user."""
        if figure == "rmse":  # a^2 - b^2 = (a - b)(a + b)
            scale = sum(self.mean(name, questions, figure).mean for name in (method, over)) or 1
            return Estimate(*(bound / scale for bound in self.gain(method, questions, over, "squared_error")))
        ours, theirs = (self.curves[name].at(figure or self.headline, questions) for name in (method, over))
        return _interval(ours - theirs)

    def verdict(self) -> str:
        """Which method to use and how many questions to ask, in a sentence."""
        gains = {(name, turns): self.gain(name, turns) for name in self.curves for turns in range(1, self.budget + 1)}
        clear = {key: gain for key, gain in gains.items() if gain.mean > CLEAR * gain.margin}
        if not clear:
            return "No questionnaire beats popularity on this file: ask nothing, and show everybody the same items."
        method, turns = max(clear, key=lambda key: clear[key].mean)
        best = clear[method, turns]
        enough = next(count for count in range(1, turns + 1) if gains[method, count].mean >= ENOUGH * best.mean)
        return (
            f"Best: {method}, which gains {best:+.3f} in {LABELS[self.headline]} with {turns} questions, "
            f"and {ENOUGH:.0%} of that with {enough}."
        )

    def as_json(self) -> dict[str, Any]:
        """The settings, the verdict, and a row for each method and number of questions."""
        settings = {
            "budget": self.budget,
            "groups": self.groups,
            "liked_from": self.liked_from,
            **asdict(self.protocol),
        }
        rows = [self._row(method, turns) for method in self.curves for turns in range(self.budget + 1)]
        summary = {"headline": self.headline, "verdict": self.verdict(), "bias": self._bias(), "users": self.users}
        return {**summary, "settings": settings, "best_list": self.questionnaire, "rows": rows}

    def print(self, title: str = "") -> None:
        """Print the table of `coldstart backtest`."""
        others, settings = [name for name in self.figures if name != self.headline], self.protocol
        shown = [(NOTHING, 0)] + [
            (method, turns)
            for turns in sorted({min(turns, self.budget) for turns in SHOWN} | {self.budget})
            for method in self.curves
            if method != NOTHING
        ]
        rows = [
            [
                *(method, turns, _cell(self.mean(method, turns).mean), _cell(self.gain(method, turns), "+.3f")),
                _cell(self.gain(method, turns, self._leader(turns)), "+.3f"),
                *(_cell(self.mean(method, turns, name).mean) for name in others),
            ]
            for method, turns in shown
        ]
        who = f"the newest 1/{settings.folds} of the users" if settings.split == "time" else f"{settings.folds} folds"
        report.print_table(
            ["method", "asked", LABELS[self.headline], "gain", "against best", *(LABELS[name] for name in others)],
            rows,
            title=title,
            note=f"{self.users:,} test users, {who}, {settings.item_splits} item splits, seed {settings.seed}, "
            f"{' or '.join(map(str, self.groups))} groups; paired 95% intervals\n{self._bias()}\n{self.verdict()}",
        )

    def save(self, folder: PathLike, titles: Mapping[str, str] | None = None, title: str = "") -> None:
        """Write `backtest.json`, `backtest.png` and `best_list.csv`. `titles` are by id."""
        report.write_json(Path(folder, "backtest.json"), self.as_json())
        table = io.StringIO()
        rows = [(item, (titles or {}).get(str(item), "")) for item in self.questionnaire]
        csv.writer(table).writerows(
            [("item", "title"), *([spreadsheet_safe(str(cell)) for cell in row] for row in rows)]
        )
        report.write_text(Path(folder, "best_list.csv"), table.getvalue())
        if report.can_plot():
            self._plot(Path(folder, "backtest.png"), title)

    def _plot(self, path: Path, title: str) -> None:
        from coldstart_gym.experiments.reporting.plots import figure, plot_curves

        turns, methods = range(self.budget + 1), [name for name in reversed(self.curves) if name != NOTHING]
        believers = [name for name in methods if np.isfinite(self.mean(name, 0, "claimed").mean)]
        with figure(path, columns=1 + bool(believers), title=title) as panels:
            gains = {name: [self.gain(name, count) for count in turns] for name in methods}
            label = f"gain in {LABELS[self.headline]} over no questions"
            plot_curves(panels[0], turns, gains, xlabel="questions asked", ylabel=label)
            for panel in panels[1:]:
                excess = {name: [self._overconfidence(name, count) for count in turns] for name in believers}
                plot_curves(panel, turns, excess, xlabel="questions asked", ylabel="claimed minus real accuracy")
                panel.axhline(0, color="black", linewidth=0.6)

    def _row(self, method: str, turns: int) -> dict[str, Any]:
        estimates = {name: self.mean(method, turns, name) for name in self.figures}
        for name in {"ndcg", "top5", "rmse"}.intersection(self.figures):
            estimates[f"{name}_gain"] = self.gain(method, turns, figure=name)
        estimates["against_best"] = self.gain(method, turns, self._leader(turns))
        row: dict[str, Any] = {"method": method, "questions": turns}
        for name, (mean, *interval) in sorted(estimates.items()):
            row |= {name: mean, f"{name}_interval": interval}
        return row

    def _leader(self, turns: int) -> str:
        return max(self.curves, key=lambda method: self.mean(method, turns).mean) if turns else NOTHING

    def _overconfidence(self, method: str, turns: int) -> Estimate:
        return _interval(self.curves[method].at("claimed", turns) - self.curves[method].at("accuracy", turns))

    def _bias(self) -> str:
        return f"{BIAS} {TIME_BIAS}" if self.protocol.split == "time" else BIAS


def _interval(values: Floats) -> Estimate:
    return mean_interval(values[~np.isnan(values)])


def _cell(value: float | Estimate, spec: str = ".3f") -> str:
    """Blank for a figure that is missing, and for a method's difference from itself."""
    blank = not any(value) or np.isnan(value.mean) if isinstance(value, Estimate) else np.isnan(value)
    return "" if blank else format(value, spec)
