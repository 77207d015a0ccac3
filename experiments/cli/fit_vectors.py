"""`coldstart fit-vectors`: from ratings and a recommender's own vectors to a model file."""

from pathlib import Path
from typing import Annotated

import typer

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import printable
from coldstart_gym.data.ratings.options import ReadingOptions
from coldstart_gym.experiments.cli.options import ItemAttributes, Seed, column_option, with_reading_options
from coldstart_gym.experiments.cli.out_file import check_out


@with_reading_options
def fit_vectors(
    ratings: Annotated[Path, typer.Argument(help="A table of user, item and perhaps rating, or a data set's folder.")],
    item_vectors: Annotated[
        Path, typer.Argument(help="A table of item ids and numbers, or a .npy file in the order of --items.")
    ],
    out: Annotated[Path, typer.Option(help="The model file to write.")] = Path("model.npz"),
    force: Annotated[bool, typer.Option("--force", help="Replace the model at --out.")] = False,
    user_vectors: Annotated[
        Path | None, typer.Option(help="A table of user ids and numbers.", show_default="found by least squares")
    ] = None,
    biases: Annotated[
        Path | None, typer.Option(help="A table of item ids and the number that is added to each item's score.")
    ] = None,
    items: Annotated[
        Path | None, typer.Option(help="A table of item ids, with their titles and any other columns.")
    ] = None,
    attributes: ItemAttributes = None,
    askable: Annotated[Path | None, typer.Option(help="A file of the item ids that may be asked about.")] = None,
    seed: Seed = 0,
    item_id: Annotated[str | None, column_option("The column of ids in --items")] = None,
    title: Annotated[str | None, column_option("The column of titles in --items")] = None,
    *,
    reading: ReadingOptions,
) -> None:
    """Fit a model whose interview finds a new user's vector for your own recommender, such as ALS."""
    from coldstart_gym.data.items import ItemTable
    from coldstart_gym.fitting.item_file import read_ratings_and_items
    from coldstart_gym.fitting.vectors import pipeline

    def report(line: str) -> None:
        typer.echo(printable(line), err=True)

    check_out(out, "model", ratings, item_vectors, user_vectors, biases, items, askable)
    if out.is_file() and out.stat().st_size and not force:
        raise InputError(f"{out} exists; give --out another name, or replace it with --force")
    data, table = read_ratings_and_items(ratings, items, reading, item=item_id, title=title, attributes=attributes)
    for note in table.notes() if isinstance(table, ItemTable) else ():
        report(note)
    model = pipeline.fit_vectors(
        data,
        item_vectors,
        user_vectors=user_vectors,
        biases=biases,
        items=table,
        askable=askable,
        seed=seed,
        name=out.stem,
        report=report,
        exclude_items=reading.exclude_items,  # the vectors may list them too
        encoding=reading.encoding,
    )
    model.save(out)
    typer.echo(printable(f"{model.name}: {model.origin}"))
    typer.echo(f"{len(model.askable):,} of {model.items:,} items askable, answers: {model.answers}")
    typer.echo(printable(f"wrote {out}"))
