"""`coldstart backtest`: what should a new user be asked?"""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coldstart_gym._util.text import printable
from coldstart_gym.data.ratings.options import ReadingOptions
from coldstart_gym.experiments.cli.interrupts import sigterm_as_ctrl_c
from coldstart_gym.experiments.cli.options import (
    Embeddings,
    ForceReport,
    Json,
    Scheduler,
    Seed,
    Settings,
    Workers,
    column_option,
    comma_list,
    parsed_settings,
    with_reading_options,
)
from coldstart_gym.experiments.cli.out_file import ReportFolder

if TYPE_CHECKING:
    from coldstart_gym.experiments.backtest import Decision, Findings

Methods = Annotated[
    str | None,
    typer.Option(
        help="The ways to interview, with commas between: a name, a file of item ids, or module:function. "
        "Add +RECOMMENDER to change what recommends afterwards, as in best-list+ease.",
        show_default="all",
    ),
]
Recommenders = Annotated[
    str | None,
    typer.Option(
        help="What to try on known histories, with commas between: taste, ease, item-knn, als or module:function.",
        show_default="all, or those that --methods use",
    ),
]
Screens = Annotated[
    bool | None,
    typer.Option(
        "--screens/--no-screens",
        help="Also try favourites, screens of tiles and the flows.",
        show_default="unless --methods is given",
    ),
]


@with_reading_options
def backtest(
    ratings: Annotated[Path, typer.Argument(help="A table of user, item and perhaps rating, or a data set's folder.")],
    out: Annotated[
        Path | None,
        typer.Option(help="Write the report here: a file that ends in .html, or a folder for that page and its data."),
    ] = None,
    items: Annotated[
        Path | None, typer.Option(help="A file of item ids, titles and other columns, as for fit.")
    ] = None,
    embeddings: Embeddings = None,
    full: Annotated[
        bool,
        typer.Option(
            "--full",
            help="Run the full study of every method, which takes minutes. "
            "--methods, --recommenders, --screens, --groups and --scheduler imply it.",
        ),
    ] = False,
    budget: Annotated[
        int | None, typer.Option(help="The most single questions to ask.", show_default="10, or 25 in the full study")
    ] = None,
    groups: Annotated[
        int | None, typer.Option(help="How many groups paper and greedy have.", show_default="validation users decide")
    ] = None,
    settings: Settings = None,
    methods: Methods = None,
    recommenders: Recommenders = None,
    screens: Screens = None,
    split: Annotated[str, typer.Option(help="users: cross-validate. time: test on the newest users.")] = "users",
    folds: Annotated[
        int | None,
        typer.Option(
            help="One part in this many of the users is tested at a time.",
            show_default="3, or 5 in the full study or by time",
        ),
    ] = None,
    item_splits: Annotated[
        int | None,
        typer.Option(
            help="How often each fold draws the items that it scores on.",
            show_default="2, or 4 in the full study or by time",
        ),
    ] = None,
    test_users: Annotated[int, typer.Option(help="The most users to test. In the full study, for each fold.")] = 3000,
    catalogue: Annotated[
        int | None, typer.Option(help="Use only so many of the most-rated items.", show_default="all")
    ] = None,
    min_ratings: Annotated[int, typer.Option(help="Leave out users with fewer ratings.")] = 1,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    json: Json = False,
    force: ForceReport = False,
    item_id: Annotated[str | None, column_option("The column of ids in --items")] = None,
    title: Annotated[str | None, column_option("The column of titles in --items")] = None,
    *,
    reading: ReadingOptions,
) -> None:
    """Find out on your own ratings what to ask new users. It ends with the commands that serve the best flow."""
    from coldstart_gym.data.items import find_items_file, read_items
    from coldstart_gym.data.ratings import read_ratings
    from coldstart_gym.experiments.backtest import Interrupted, Protocol, choose_flow, run_backtest
    from coldstart_gym.experiments.backtest.methods import has_als
    from coldstart_gym.experiments.backtest.sampling import QUICK_PROTOCOL

    is_study = full or any(option is not None for option in (methods, recommenders, screens, groups, scheduler))
    usual = Protocol() if is_study or split == "time" else QUICK_PROTOCOL
    folds = usual.folds if folds is None else folds
    item_splits = usual.item_splits if item_splits is None else item_splits
    protocol = Protocol(split, folds, item_splits, catalogue, min_ratings, seed, test_users)
    output = _Output(ratings, out, json, force)
    fit_flags = {"items": items, "item_id": item_id, "title": title, "embeddings": embeddings, "groups": groups}
    fit_command = _fit_command(ratings, fit_flags | {"seed": seed or None}, settings or [], reading)

    items = items or find_items_file(ratings)
    data = read_ratings(ratings, times=split == "time", **reading.keywords())
    item_table = items and read_items(items, item=item_id, title=title, encoding=reading.encoding, rated=data.item_ids)
    for note in data.notes:
        typer.echo(printable(note), err=True)
    options: dict[str, Any] = {
        "settings": parsed_settings(settings),
        "items": item_table,
        "embeddings": embeddings,
        "encoding": reading.encoding,
        "workers": workers,
        "progress": True,
    }
    if budget is not None:
        options["budget"] = budget
    if is_study:
        if methods is None and recommenders is None and not has_als():
            typer.echo('als is left out: it needs pip install ".[als]" in the coldstart-gym folder', err=True)
        options |= {
            "groups": groups,
            "methods": None if methods is None else comma_list(methods),
            "recommenders": None if recommenders is None else comma_list(recommenders),
            "screens": screens,
            "scheduler": scheduler,
        }

    with sigterm_as_ctrl_c():
        try:
            result = run_backtest(data, protocol, **options) if is_study else choose_flow(data, protocol, **options)
        except Interrupted as interruption:
            output.report(replace(interruption.result, fit_command=fit_command))
            raise
        except KeyboardInterrupt:
            typer.echo("stopped before the first round had finished, so there is nothing to report", err=True)
            raise
    output.report(replace(result, fit_command=fit_command))


class _Output:
    """Where the report goes. A place that it must not go to is refused here, before the work starts."""

    def __init__(self, ratings: Path, out: Path | None, json: bool, force: bool) -> None:
        self.title = ratings.resolve().name
        self.out = out
        self.json = json
        self.is_page = out is not None and out.suffix.lower() in (".html", ".htm") and not out.is_dir()
        if out is not None and self.is_page:
            self.folder = ReportFolder(out.parent, [out.name], [ratings], force)
        else:
            self.folder = ReportFolder(out, ["backtest.json", "best_list.csv", "backtest.html"], [ratings], force)

    def report(self, result: "Decision | Findings") -> None:
        """Print the result, and write it to `--out`."""
        from coldstart_gym.experiments.reporting.report import print_json

        if self.json:
            print_json(result.as_json())
        else:
            result.print(self.title)
        if self.out is None:
            return
        if self.is_page:
            result.page(self.title).write(self.out)
        else:
            result.save(self.out, title=self.title)
        self.folder.record()


def _fit_command(ratings: Path, flags: dict[str, Any], settings: list[str], reading: ReadingOptions) -> str:
    """The `coldstart fit` that reads the same files in the same way."""
    words = ["coldstart", "fit", f"./{ratings}" if str(ratings).startswith("-") else str(ratings)]
    usual = ReadingOptions().keywords()
    changed = {name: value for name, value in reading.keywords().items() if value != usual[name]}
    for name, value in (flags | changed).items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            words.append(flag)
        elif isinstance(value, list | tuple):
            words += [flag, ",".join(map(str, value))]
        elif value is not None:
            words += [flag, str(value)]
    for setting in settings:
        words += ["--set", setting]
    return shlex.join(words)
