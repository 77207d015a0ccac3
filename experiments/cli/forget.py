"""`coldstart forget`: erase people from a record."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from coldstart_gym._util.errors import InputError

_HOURS = {"hour": 1, "day": 24, "week": 7 * 24, "year": 365 * 24}
_AGE = re.compile(r"\s*(?P<number>\d{1,4}(\.\d+)?)\s*(?P<unit>[a-z]+?)s?\s*", re.IGNORECASE)


def forget(
    record: Annotated[Path, Argument(help="A file that `coldstart serve --record` wrote. The server may be running.")],
    user: Annotated[
        list[str] | None, Option(metavar="ID", help="Erase the user with this id of yours. Repeat it for several.")
    ] = None,
    interview: Annotated[
        list[str] | None,
        Option(metavar="ID", help="Erase the user who had this interview, with their others. Repeat it for several."),
    ] = None,
    older_than: Annotated[
        str | None,
        Option(metavar="AGE", help="Erase every interview that began longer ago, such as 36h, 90d, 8w or 1y."),
    ] = None,
    simulated: Annotated[bool, Option("--simulated", help="Erase what `coldstart simulate` added.")] = False,
) -> None:
    """Erase users, or everything older than an age, from a record's bytes. It cannot be undone."""
    from coldstart_gym.data.record import forgetting

    choices = {"ids": user or interview, "--older-than": older_than is not None, "--simulated": simulated}
    given = [name for name, is_given in choices.items() if is_given]
    if not given:
        raise InputError("say what to forget, with --user, --interview, --older-than or --simulated")
    if len(given) > 1:  # "the old ones of these" and "the old ones and these" are both likely meanings
        raise InputError(f"{' and '.join(given)} do not narrow each other down: give each in a command of its own")
    age = None if older_than is None else _parsed_age(older_than)
    if not all(text.isprintable() for text in (*(user or ()), *(interview or ()))):
        raise InputError("an id has a character that cannot be printed: check how it was copied")
    count, unknown = forgetting.forget(
        record, users=user or (), interviews=interview or (), older_than=age, simulated=simulated
    )
    print(f"erased {count:,} {'interview' if count == 1 else 'interviews'}")
    if unknown:
        raise InputError(f"{record} has nothing under {', '.join(map(repr, unknown))}: mistyped, or erased before")


def _parsed_age(text: str) -> timedelta:
    """There is no unit m, which could mean minutes or months, and no number without a unit."""
    if age := _AGE.fullmatch(text):
        for unit, hours in _HOURS.items():
            if age["unit"].lower() in (unit, unit[0]):
                return timedelta(hours=float(age["number"]) * hours)
    raise InputError(f"--older-than takes hours, days, weeks or years, such as 36h, 90d, 8w or 1y, not {text!r}")
