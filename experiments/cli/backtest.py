"""`coldstart backtest`: how many questions are worth asking, and by which method?"""

from pathlib import Path
from typing import Annotated

import typer

from coldstart_gym._util.text import printable
from coldstart_gym.data.ratings.options import ReadingOptions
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
        help="Also try favourites and screens of tiles.",
        show_default="unless --methods is given",
    ),
]


@with_reading_options
def backtest(
    ratings: Annotated[Path, typer.Argument(help="A table of user, item and perhaps rating, or a data set's folder.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write JSON, a plot and the best fixed list here.")
    ] = None,
    items: Annotated[
        Path | None, typer.Option(help="A file of item ids, titles and other columns, as for fit.")
    ] = None,
    embeddings: Embeddings = None,
    budget: Annotated[int, typer.Option(help="The most questions to ask.")] = 25,
    groups: Annotated[
        int | None, typer.Option(help="How many groups paper and greedy have.", show_default="validation users decide")
    ] = None,
    settings: Settings = None,
    methods: Methods = None,
    recommenders: Recommenders = None,
    screens: Screens = None,
    split: Annotated[str, typer.Option(help="users: cross-validate. time: test on the newest users.")] = "users",
    folds: Annotated[int, typer.Option(help="One part in this many of the users is tested at a time.")] = 5,
    item_splits: Annotated[int, typer.Option(help="How often each fold draws the items that it scores on.")] = 4,
    test_users: Annotated[int, typer.Option(help="The most users that a fold tests.")] = 3000,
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
    """Measure on your own ratings how many questions are worth asking, and by which method."""
    from coldstart_gym.data.items import find_items_file, read_items
    from coldstart_gym.data.ratings import read_ratings
    from coldstart_gym.experiments.backtest import Protocol, run_backtest
    from coldstart_gym.experiments.backtest.methods import has_als
    from coldstart_gym.experiments.reporting.report import print_json

    protocol = Protocol(split, folds, item_splits, catalogue, min_ratings, seed, test_users)
    folder = ReportFolder(out, ["backtest.json", "best_list.csv"], [ratings], force)
    items = items or find_items_file(ratings)
    data = read_ratings(ratings, times=split == "time", **reading.keywords())
    item_table = items and read_items(items, item=item_id, title=title, encoding=reading.encoding, rated=data.item_ids)
    for note in data.notes:
        typer.echo(printable(note), err=True)
    if methods is None and recommenders is None and not has_als():
        typer.echo('als is left out: it needs pip install ".[als]" in the coldstart-gym folder', err=True)
    findings = run_backtest(
        data,
        protocol,
        budget=budget,
        groups=groups,
        settings=parsed_settings(settings),
        methods=None if methods is None else comma_list(methods),
        recommenders=None if recommenders is None else comma_list(recommenders),
        screens=screens,
        items=item_table,
        embeddings=embeddings,
        encoding=reading.encoding,
        workers=workers,
        scheduler=scheduler,
        progress=True,
    )
    name = ratings.resolve().name
    if json:
        print_json(findings.as_json())
    else:
        findings.print(name)
    if out is not None:
        findings.save(out, title=name)
        folder.record()
