"""`Findings`: a backtest's figures, as tables, JSON and a plot."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym.experiments.backtest.decision import FIT_COMMAND, Decision, write_questionnaire
from coldstart_gym.experiments.backtest.figures import LABELS, Figures
from coldstart_gym.experiments.backtest.flow_report import BIAS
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
from coldstart_gym.experiments.backtest.tables import DIVERSITY, study_tables
from coldstart_gym.experiments.evaluation.results import with_intervals
from coldstart_gym.experiments.reporting import plots, report
from coldstart_gym.experiments.reporting.page import Heading, Page, Plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURES_WITH_GAINS = ("ndcg", "niche", "top5", "rmse")


@dataclass(frozen=True, repr=False)
class Findings(Figures):
    """The result of `run_backtest`."""

    fit_command: str = FIT_COMMAND

    @property
    def decision(self) -> Decision | None:
        """Which flow to serve, if the flows were compared."""
        if self.flows is None:
            return None
        return Decision(self.flows, self.protocol, self.questionnaire, self.titles, self.interrupted, self.fit_command)

    def print(self, title: str = "") -> None:
        """Print the tables of `coldstart backtest --full`. The flows come last."""
        for subject, table in study_tables(self).items():
            report.print_table(
                table.columns, table.rows, title=f"{title}: {subject}" if title else subject, note=table.note
            )
            print()
        if self.decision is not None:
            self.decision.print(title)

    def page(self, title: str = "") -> Page:
        """The report for a browser: the decision, and then the study's tables. Its `write` saves it."""
        page = Page(f"Backtest of {title}", self.verdict(), []) if self.decision is None else self.decision.page(title)
        blocks = list(page.blocks)
        for subject, table in study_tables(self).items():
            blocks += [Heading(f"The full study: {subject}"), table]
        blocks.append(Plot(self._plot_gains, "The gain of each method against the number of single questions.", 4.5))
        return replace(page, blocks=blocks)

    def as_json(self) -> dict[str, Any]:
        """The settings, the verdict, and a row for each method at each number of questions, screens or ratings."""
        settings = {"budget": self.budget, "groups": self.groups, "liked_from": self.liked_from}
        return ({} if self.decision is None else self.decision.as_json()) | {
            "headline": self.headline,
            "verdict": self.verdict(),
            "interrupted": self.interrupted,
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
        """Write `backtest.html`, `backtest.json`, `backtest.png` and `best_list.csv`. `titles` are by id."""
        report.write_json(Path(folder, "backtest.json"), self.as_json())
        write_questionnaire(Path(folder, "best_list.csv"), self.questionnaire, titles or self.titles)
        self.page(title).write(Path(folder, "backtest.html"))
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
            "settings_by_fold": [fold[recommender][case] for fold in self.tuned if fold],
        }

    def _plot_gains(self, panel: "Axes") -> None:
        lengths = range(self.budget + 1)
        methods = [name for name in reversed(list(self.curves)) if name != NOTHING]
        gains = {name: [self.gain(name, turns) for turns in lengths] for name in methods}
        label = f"gain in {LABELS[self.headline]} over no questions"
        plots.plot_curves(panel, lengths, gains, xlabel="questions asked", ylabel=label)

    def _plot(self, path: Path, title: str) -> None:
        lengths = range(self.budget + 1)
        overconfidence = {
            name: [
                (self.sample(name, turns, "claimed") - self.sample(name, turns, "accuracy")).estimate()
                for turns in lengths
            ]
            for name in reversed(list(self.curves))
            if np.isfinite(self.sample(name, 0, "claimed").mean)
        }
        with plots.figure(path, columns=2 if overconfidence else 1, title=title) as panels:
            self._plot_gains(panels[0])
            if overconfidence:
                label = "claimed minus real accuracy"
                plots.plot_curves(panels[1], lengths, overconfidence, xlabel="questions asked", ylabel=label)
                panels[1].axhline(0, color="black", linewidth=0.6)
