"""Options that several commands share."""

import functools
import inspect
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.ratings.options import ReadingOptions

Command = Callable[..., None]

ForceReport = Annotated[bool, Option("--force", help="Overwrite the files in --out even if they are about other data.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Seed = Annotated[int, Option(help="The random seed. The same seed gives the same results.")]
Workers = Annotated[int | None, Option(help="Threads to use.", show_default="all cores")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Send the work to this Dask scheduler.")]
OutFolder = Annotated[Path | None, Option(metavar="DIR", help="Write JSON and plots here.")]
Answers = Annotated[
    str | None,
    Option(help="The kind of answer that users give: ratings, stars, likes or pairs.", show_default="the model's own"),
]
Unseen = Annotated[
    bool | None,
    Option("--unseen/--no-unseen", help='Whether "haven\'t seen it" is an answer.', show_default="the model's own"),
]


def column_option(what: str) -> Any:
    """An option that picks a column of a user's table."""
    return Option(help=f"{what}. Give its header, or its number from 1.", metavar="COLUMN")


RatingColumn = Annotated[str | None, column_option("The column of ratings")]
TimeColumn = Annotated[str | None, column_option("The column of times")]
Encoding = Annotated[str, Option(help="The encoding of the text files.")]
Embeddings = Annotated[
    Path | None,
    Option(help="Your own item vectors: a table of ids and numbers, or a .npy file in the order of the item file."),
]
ItemAttributes = Annotated[
    str | None,
    Option(
        metavar="COLUMNS",
        help="The item file's columns to keep in the model, such as genres,year.",
        show_default="those that are known to be public, such as genres and prices",
    ),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A setting of the taste model, such as rank=16. Repeat it for several."),
]
DateFormat = Annotated[str | None, Option(help="The format of ambiguous dates, such as %d/%m/%Y.")]

# The flag for each field of ReadingOptions.
_READING_FLAGS = {
    "user": Annotated[str | None, column_option("The column of users")],
    "item": Annotated[str | None, column_option("The column of items")],
    "rating": RatingColumn,
    "time": TimeColumn,
    "quantity": Annotated[str | None, column_option("The column that says how often, or whether, an item was chosen")],
    "event": Annotated[str | None, column_option("The column of event types or order statuses")],
    "events": Annotated[
        list[str] | None,
        Option(
            metavar="KINDS",
            help="The events that count as choosing an item, such as view,purchase, or all.",
            show_default="purchases",
        ),
    ],
    "chosen": Annotated[bool, Option("--chosen", help="Treat each rating as a choice of the item, like a purchase.")],
    "scale": Annotated[
        str | None,
        Option(metavar="LOW,HIGH", help="The lowest and highest possible rating.", show_default="as in the file"),
    ],
    "liked": Annotated[float | None, Option(metavar="RATING", help="The lowest rating that counts as liking an item.")],
    "unrated": Annotated[
        float | None, Option(metavar="NUMBER", help="Leave out the ratings with this value, such as 0, -1 or 99.")
    ],
    "exclude_items": Annotated[
        list[str] | None,
        Option(metavar="IDS", help="Leave out these items. Give their ids with commas between, or a file of ids."),
    ],
    "encoding": Encoding,
    "date_format": DateFormat,
}


def with_reading_options(command: Command) -> Command:
    """Give a command the flags that say how to read ratings. It receives them as its parameter `reading`."""
    flags = [
        parameter.replace(annotation=_READING_FLAGS[name])
        for name, parameter in inspect.signature(ReadingOptions).parameters.items()
    ]
    return _add_flags(command, flags, "reading", _reading_options)


def with_flags(name: str, group: Callable[..., object]) -> Callable[[Command], Command]:
    """Give a command the fields of the dataclass `group` as flags. It receives them as its parameter `name`."""
    return lambda command: _add_flags(command, list(inspect.signature(group).parameters.values()), name, group)


def _add_flags(command: Command, flags: list[inspect.Parameter], name: str, collect: Callable[..., object]) -> Command:
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        given = {flag.name: arguments.pop(flag.name) for flag in flags}
        command(**arguments, **{name: collect(**given)})

    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != name]
    added = [flag.replace(kind=inspect.Parameter.KEYWORD_ONLY) for flag in flags]
    # Typer reads both the signature and the annotations.
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return run


def _reading_options(**flags: Any) -> ReadingOptions:
    flags["scale"] = _parse_scale(flags["scale"])
    flags["events"] = _split_at_commas(flags["events"])
    flags["exclude_items"] = _ids_or_file(flags["exclude_items"])
    return ReadingOptions(**flags)


def _parse_scale(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    number = r"\s*(-?\d*\.?\d+)\s*"
    ends = re.fullmatch(rf"{number}(?:,|:|-|\.\.|to){number}", text)
    if ends is None:
        raise InputError(f"--scale takes the lowest and the highest rating, such as 1,5, not {text!r}")
    return float(ends[1]), float(ends[2])


def _split_at_commas(values: list[str] | None) -> list[str] | None:
    if not values:
        return None
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


def _ids_or_file(values: list[str] | None) -> list[str] | Path | None:
    if values and len(values) == 1 and os.path.isfile(values[0]):  # noqa: PTH113 - Path raises for a long list of ids
        return Path(values[0])
    return _split_at_commas(values)


def parsed_settings(values: list[str] | None) -> dict[str, Any]:
    """The values of `--set`, by name."""
    settings = {}
    for text in values or []:
        name, _, value = text.partition("=")
        try:
            settings[name.strip().replace("-", "_")] = json.loads(value)
        except ValueError:
            raise InputError(f"--set takes a name and a number, such as rank=16, not {text!r}") from None
    return settings


def comma_list(text: str) -> list[str]:
    """The parts of an option's value that has commas between them."""
    return [part.strip() for part in text.split(",") if part.strip()]


def agent_names(text: str) -> list[str]:
    """The value of `--agents`."""
    if not (names := comma_list(text)):
        raise InputError("--agents names no agent: try --agents random")
    return names
