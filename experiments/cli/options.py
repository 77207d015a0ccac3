"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Seed = Annotated[int, Option(help="The same seed gives the same figures.")]
Workers = Annotated[int | None, Option(help="Threads to use.", show_default="all cores")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Send the work to this Dask scheduler.")]
OutFolder = Annotated[Path | None, Option(metavar="DIR", help="Write JSON and plots here.")]
Answers = Annotated[str | None, Option(help="ratings, stars, likes or pairs.", show_default="the model's own")]
Unseen = Annotated[
    bool | None,
    Option("--unseen/--no-unseen", help='Whether "haven\'t seen it" is an answer.', show_default="the model's own"),
]


def column_option(what: str) -> Any:
    """An option that picks a column of a user's table."""
    return Option(help=f"{what}: a header, or a number from 1.", metavar="COLUMN")


UserColumn = Annotated[str | None, column_option("The users")]
ItemColumn = Annotated[str | None, column_option("The items")]
RatingColumn = Annotated[str | None, column_option("The ratings")]
TimeColumn = Annotated[str | None, column_option("The times")]
Chosen = Annotated[bool, Option("--chosen", help="Read only who chose what, and no rating.")]
Encoding = Annotated[str, Option(help="Of the text files.")]
DateFormat = Annotated[str | None, Option(help="For ambiguous dates, such as %d/%m/%Y.")]
