"""`coldstart backtest`: how many questions are worth asking, and by which method?"""

from pathlib import Path
from typing import Annotated

import typer

from coldstart_gym._util.text import printable
from coldstart_gym.data.reading_options import ReadingOptions
from coldstart_gym.experiments.cli.options import (
    Json,
    Seed,
    Workers,
    column_option,
    with_reading_options,
)
from coldstart_gym.experiments.cli.out_file import check_out_folder


@with_reading_options
def backtest(
    ratings: Annotated[Path, typer.Argument(help="A table of user, item and perhaps rating, or a data set's folder.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write JSON, a plot and the best fixed list here.")
    ] = None,
    items: Annotated[Path | None, typer.Option(help="A file of item ids and titles, for the best fixed list.")] = None,
    budget: Annotated[int, typer.Option(help="The most questions to ask.")] = 25,
    groups: Annotated[int | None, typer.Option(help="How many. By default, validation users decide.")] = None,
    methods: Annotated[str | None, typer.Option(help="Names, with commas between.", show_default="all")] = None,
    split: Annotated[str, typer.Option(help="users: cross-validate. time: test on the newest users.")] = "users",
    folds: Annotated[int, typer.Option(help="One part in this many of the users is tested at a time.")] = 5,
    item_splits: Annotated[int, typer.Option(help="How often each fold draws the items that it scores on.")] = 4,
    catalogue: Annotated[int, typer.Option(help="How many of the most-rated items take part.")] = 1000,
    min_ratings: Annotated[int, typer.Option(help="Leave out users with fewer ratings.")] = 1,
    seed: Seed = 0,
    workers: Workers = None,
    json: Json = False,
    item_id: Annotated[str | None, column_option("The ids in --items")] = None,
    title: Annotated[str | None, column_option("The titles in --items")] = None,
    *,
    reading: ReadingOptions,
) -> None:
    """Measure on your own ratings how many questions are worth asking, and by which method."""
    from coldstart_gym.data.items import find_items_file, read_titles
    from coldstart_gym.data.ratings import read_ratings
    from coldstart_gym.experiments.backtest import METHODS, Protocol, run_backtest
    from coldstart_gym.experiments.reporting.report import print_json

    protocol = Protocol(split, folds, item_splits, catalogue, min_ratings, seed)
    check_out_folder(out)
    items = items or find_items_file(ratings)
    titles = read_titles(items, item=item_id, title=title, encoding=reading.encoding) if items and out else None
    data = read_ratings(ratings, times=split == "time", **reading.keywords())
    for note in data.notes:
        typer.echo(printable(note), err=True)
    names = METHODS if methods is None else [name.strip() for name in methods.split(",")]
    findings = run_backtest(data, protocol, budget=budget, groups=groups, methods=names, workers=workers, progress=True)
    name = ratings.resolve().name
    if json:
        print_json(findings.as_json())
    else:
        findings.print(name)
    if out is not None:
        findings.save(out, titles or dict(data.titles or {}), name)
