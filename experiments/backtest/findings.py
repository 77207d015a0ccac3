"""`Findings`: a backtest's figures, as tables, JSON and a plot."""

import csv
import io
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.text import spreadsheet_safe
from coldstart_gym.experiments.backtest.figures import BIAS, LABELS, Figures
from coldstart_gym.experiments.backtest.folds import (
    AFTER_FAVOURITES,
    HISTORIES,
    QUESTIONS,
    SCREEN_SIZE,
    SCREEN_TURNS,
    SCREENS,
)
from coldstart_gym.experiments.backtest.histories import CASES, FAVOURITES
from coldstart_gym.experiments.backtest.methods import NOTHING
from coldstart_gym.experiments.backtest.tables import DIVERSITY, print_tables
from coldstart_gym.experiments.evaluation.results import with_intervals
from coldstart_gym.experiments.reporting import report

FIGURES_WITH_GAINS = ("ndcg", "niche", "top5", "rmse")


class Findings(Figures):
    """The result of `run_backtest`."""

    def print(self, title: str = "") -> None:
        """Print the tables of `coldstart backtest`."""
        print_tables(self, title)

    def as_json(self) -> dict[str, Any]:
        """The settings, the verdict, and a row for each method at each number of questions, screens or ratings."""
        settings = {"budget": self.budget, "groups": self.groups, "liked_from": self.liked_from}
        return {
            "headline": self.headline,
            "verdict": self.verdict(),
            "bias": BIAS,
            "users": self.users,
            "settings": settings | asdict(self.protocol),
            "best_list": self.questionnaire,
            "rows": [self._question_row(name, turns) for name in self.curves for turns in range(self.budget + 1)],
            "screens": [
                self._screen_row(study, name, turns)
                for study in (SCREENS, AFTER_FAVOURITES)
                for name in self.studies.get(study, ())
                for turns in range(SCREEN_TURNS + 1)
            ],
            "histories": [
                self._history_row(name, case) for case in self.history_cases() for name in self.studies[HISTORIES]
            ],
        }

    def save(self, folder: PathLike, titles: Mapping[str, str] | None = None, title: str = "") -> None:
        """Write `backtest.json`, `backtest.png` and `best_list.csv`. `titles` are by id."""
        report.write_json(Path(folder, "backtest.json"), self.as_json())
        table = io.StringIO()
        writer = csv.writer(table)
        writer.writerow(["item", "title"])
        for item in map(str, self.questionnaire):
            writer.writerow([spreadsheet_safe(item), spreadsheet_safe((titles or self.titles).get(item, ""))])
        report.write_text(Path(folder, "best_list.csv"), table.getvalue())
        if report.can_plot():
            self._plot(Path(folder, "backtest.png"), title)

    def _question_row(self, method: str, turns: int) -> dict[str, Any]:
        leads = with_intervals(
            against_best=self.gain(method, turns, self.leaders[turns]),
            against_best_list=self.gain(method, turns, self.best_fixed_list(turns)),
        )
        return {"method": method, "questions": turns} | self._cells(QUESTIONS, method, turns) | leads

    def _screen_row(self, study: str, method: str, turns: int) -> dict[str, Any]:
        favourites = FAVOURITES.size if study == AFTER_FAVOURITES else 0
        row = {"method": method, "favourites": favourites, "screens": turns, "tiles": SCREEN_SIZE}
        return row | self._cells(study, method, turns)

    def _cells(self, study: str, method: str, turns: int) -> dict[str, Any]:
        estimates = {figure: self.mean(method, turns, figure, study) for figure in self.figures}
        for figure in FIGURES_WITH_GAINS:
            if figure in self.figures:
                estimates[f"{figure}_gain"] = self.gain(method, turns, figure=figure, study=study)
        return with_intervals(**estimates) | {"worth": self.worth(method, turns, study)}

    def _history_row(self, recommender: str, case: int) -> dict[str, Any]:
        baseline = self.best_baseline(case)
        estimates = {figure: self.mean(recommender, case, figure, HISTORIES) for figure in ("ndcg", *DIVERSITY)}
        estimates["against_best_baseline"] = self.gain(recommender, case, baseline, "ndcg", HISTORIES)
        return {
            "recommender": recommender,
            "told": CASES[case].label,
            "users": self.sample(recommender, case, "ndcg", HISTORIES).users,
            "best_baseline": baseline,
            **with_intervals(**estimates),
            "settings_by_fold": [fold[recommender][case] for fold in self.tuned],
        }

    def _plot(self, path: Path, title: str) -> None:
        from coldstart_gym.experiments.reporting.plots import figure, plot_curves

        lengths = range(self.budget + 1)
        methods = [name for name in reversed(list(self.curves)) if name != NOTHING]
        gains = {name: [self.gain(name, turns) for turns in lengths] for name in methods}
        overconfidence = {
            name: [
                (self.sample(name, turns, "claimed") - self.sample(name, turns, "accuracy")).estimate()
                for turns in lengths
            ]
            for name in methods
            if np.isfinite(self.sample(name, 0, "claimed").mean)
        }
        with figure(path, columns=2 if overconfidence else 1, title=title) as panels:
            label = f"gain in {LABELS[self.headline]} over no questions"
            plot_curves(panels[0], lengths, gains, xlabel="questions asked", ylabel=label)
            if overconfidence:
                label = "claimed minus real accuracy"
                plot_curves(panels[1], lengths, overconfidence, xlabel="questions asked", ylabel=label)
                panels[1].axhline(0, color="black", linewidth=0.6)
