"""The `coldstart` command: its subcommands, and how a mistake is reported."""

import sys

import typer

from coldstart_gym.errors import InputError
from coldstart_gym.experiments.cli import browse, compare, fit, interview, reproduce, train
from coldstart_gym.text import printable

app = typer.Typer(
    help="Which few items should a recommender ask a new user to rate?",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(compare.compare)
app.command()(reproduce.reproduce)
app.command()(fit.fit)
app.command()(interview.interview)
app.add_typer(train.app, name="train")
app.add_typer(browse.app, name="browse")


def main() -> None:
    """Run a command. A user's mistake gets one line on stderr and a non-zero status."""
    try:
        app(prog_name="coldstart")
    except InputError as error:
        sys.exit(f"error: {printable(error)}")
    except OSError as error:
        sys.exit(f"error: {printable(f'{error.filename}: {error.strerror}' if error.filename else error)}")
