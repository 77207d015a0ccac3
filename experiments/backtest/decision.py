"""`Decision`: which flow to serve, as a table, JSON, files and a page."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.text import printable, spreadsheet_safe
from coldstart_gym.experiments.backtest import flow_report
from coldstart_gym.experiments.backtest.contenders import QUESTIONS, SCREENS
from coldstart_gym.experiments.backtest.protocol import Protocol
from coldstart_gym.experiments.backtest.verdict import FlowFigures
from coldstart_gym.experiments.evaluation.results import with_intervals
from coldstart_gym.experiments.reporting import plots, report
from coldstart_gym.experiments.reporting.page import Page

MODEL_FILE = "model.npz"
FIT_COMMAND = "coldstart fit RATINGS"


@dataclass(frozen=True, repr=False)
class Decision:
    """The result of `choose_flow`.

    Attributes:
        figures: of every flow and rival. `figures.gain("topics", over="screens")` compares any two.
        questionnaire: the ids of the best fixed list of questions, learnt from all users.
        titles: by id.
        interrupted: whether Ctrl-C ended the run early.
        fit_command: fits a model to the same ratings. `coldstart backtest` fills it in.
    """

    figures: FlowFigures
    protocol: Protocol
    questionnaire: list[Any]
    titles: Mapping[str, str]
    interrupted: bool = False
    fit_command: str = FIT_COMMAND

    @property
    def flow(self) -> str:
        """The one to give to `coldstart serve --flow`."""
        return self.figures.flow

    def verdict(self) -> str:
        """What to serve and why, in a few sentences."""
        return self.figures.verdict()

    def commands(self) -> list[str]:
        """The lines that fit a model and serve the chosen flow as it was measured."""
        effort = self.figures.effort(self.flow)
        serve = f"coldstart serve {MODEL_FILE} --flow {self.flow}"
        if effort.questions not in (0, QUESTIONS):
            serve += f" --budget {effort.questions}"
        if effort.turns and effort.screens != SCREENS and self.flow != "questions":
            serve += f" --screens {effort.screens}"
        return [f"{self.fit_command} --out {MODEL_FILE}", serve]

    def conditions(self) -> str:
        """Who was tested, and why no more were."""
        figures, protocol = self.figures, self.protocol
        who = "of the newest users" if protocol.split == "time" else "held-out users"
        if self.interrupted:
            ending = "The run was interrupted, so this is a part of what was planned."
        elif figures.unsettled:
            ending = "All planned users were tested, and some comparisons are still open."
        else:
            ending = "That settled every comparison."
        rounds = f"{figures.rounds} round{'s' * (figures.rounds > 1)}"
        intervals = "Intervals are paired, at 95%"
        if figures.looks > 1:
            intervals += f", and widened for up to {figures.looks} looks at the results"
        if figures.rounds < 2:
            intervals += ". With one round, they leave out the luck of the scoring items"
        return f"Tested on {figures.users:,} {who} in {rounds}, with seed {protocol.seed}. {ending} {intervals}."

    def print(self, title: str = "") -> None:
        """Print the table, the verdict and the commands."""
        table = flow_report.flow_table(self.figures)
        report.print_table(
            table.columns,
            table.rows,
            title=f"{title}: flows" if title else "flows",
            note=f"{table.note}\n{self.conditions()}\n{flow_report.BIAS}",
            text_columns=table.text_columns,
        )
        print("", self.figures.advice(), *map(printable, self.figures.reasons()), "", sep="\n")
        print(*map(printable, self.commands()), sep="\n")

    def as_json(self) -> dict[str, Any]:
        """The verdict, the commands, and a row for every flow and every rival that was tried."""
        figures = self.figures
        return {
            "headline": figures.headline,
            "verdict": self.verdict(),
            "flow": self.flow,
            "rival": figures.rival,
            "unsettled": figures.unsettled,
            "commands": self.commands(),
            "interrupted": self.interrupted,
            "bias": flow_report.BIAS,
            "users": figures.users,
            "rounds": figures.rounds,
            "looks": figures.looks,
            "settings": asdict(self.protocol),
            "best_list": self.questionnaire,
            "flows": [self._row(one.name) for one in figures.contenders if one.is_flow],
            "rivals": [self._row(one.name) for one in figures.contenders if not one.is_flow],
        }

    def page(self, title: str = "") -> Page:
        """The report for a browser. Its `write` saves it."""
        return flow_report.flow_page(self.figures, title, self.conditions(), self.commands(), self.interrupted)

    def save(self, folder: PathLike, title: str = "") -> None:
        """Write `backtest.html`, `backtest.json`, `backtest.png` and `best_list.csv`."""
        report.write_json(Path(folder, "backtest.json"), self.as_json())
        write_questionnaire(Path(folder, "best_list.csv"), self.questionnaire, self.titles)
        self.page(title).write(Path(folder, "backtest.html"))
        if report.can_plot():
            with plots.figure(Path(folder, "backtest.png"), title=title, size=(8, 4)) as (panel,):
                flow_report.plot_gains(self.figures, panel)

    def _row(self, name: str) -> dict[str, Any]:
        figures = self.figures
        effort = figures.effort(name)
        return {
            "name": name,
            **effort._asdict(),
            "seconds": effort.seconds,
            figures.headline: figures.sample(name).mean,
            "hit_rate": figures.sample(name, "hit").mean,
            "likes_told": figures.sample(name, "likes_told").mean,
            **with_intervals(gain=figures.gain(name), against_chosen=figures.gain(name, self.flow)),
        }


def write_questionnaire(path: Path, items: Sequence[Any], titles: Mapping[str, str]) -> None:
    """A table of ids and titles, which `--methods` reads and a spreadsheet opens safely."""
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(["item", "title"])
    for item in map(str, items):
        writer.writerow([spreadsheet_safe(item), spreadsheet_safe(titles.get(item, ""))])
    report.write_text(path, table.getvalue())
