"""`coldstart example-data`: files to try the other commands on."""

from pathlib import Path
from typing import Annotated

import typer

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import printable


def example_data(
    folder: Annotated[Path, typer.Argument(help="The folder to write to.", show_default="the current one")] = Path(),
) -> None:
    """Write a made-up ratings.csv and movies.csv, to try the other commands on."""
    from coldstart_gym.data.datasets.made_up_films import made_up_films
    from coldstart_gym.experiments.reporting.report import csv_text, write_text

    ratings, films = made_up_films()
    assert films.titles is not None
    stars = ratings.matrix.tocoo()
    rating_rows = zip(ratings.user_ids[stars.row], ratings.item_ids[stars.col], stars.data.astype(int), strict=True)
    film_rows = zip(films.ids, films.titles, map("|".join, films.labels["genres"]), strict=True)
    texts = {
        folder / "ratings.csv": csv_text(["user_id", "movie_id", "rating"], rating_rows),
        folder / "movies.csv": csv_text(["movie_id", "title", "genres"], film_rows),
    }
    for file in texts:
        if file.exists():
            raise InputError(f"{file} exists, and may hold your own data; name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in texts.items():
        write_text(file, text)
    typer.echo(f"made up {stars.nnz:,} ratings of {ratings.items} films by {ratings.users:,} users")
    typer.echo(printable(f"wrote {' and '.join(map(str, texts))}"))
