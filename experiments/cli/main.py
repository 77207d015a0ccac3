"""The `coldstart` command: its subcommands, and how a mistake is reported."""

import io
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import printable
from coldstart_gym.experiments.cli import backtest, bench, browse, compare, fit, interview, reproduce, train

app = typer.Typer(
    help="Which few items should a recommender ask a new user to rate?",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(compare.compare)
app.command()(reproduce.reproduce)
app.command()(fit.fit)
app.command()(backtest.backtest)
app.command()(interview.interview)
app.add_typer(train.app, name="train")
app.add_typer(browse.app, name="browse")
app.command()(bench.bench)


def main() -> None:
    """Run a command. A user's mistake gets one line on stderr and a non-zero status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a title that the terminal cannot spell must not stop it
    try:
        with _abort_on_ctrl_c():
            sys.exit(app(sys.argv[1:] or ["--help"], prog_name="coldstart", standalone_mode=False))
    except typer.Abort:
        sys.exit(130)
    except typer.TyperException as error:
        message = f"{error.format_message()} (--help lists what is possible)"
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        message = "there is not enough memory for this: ask for fewer users, environments, groups or items"
    sys.exit(f"error: {printable(message)}")


@contextmanager
def _abort_on_ctrl_c() -> Iterator[None]:
    """DuckDB, numba and a half-done import each turn Ctrl-C into an error of their own. Turn it back."""
    pressed = threading.Event()

    def interrupt(*_: object) -> None:
        pressed.set()
        raise KeyboardInterrupt

    before = signal.getsignal(signal.SIGINT)
    if before is signal.default_int_handler:  # a background job goes on ignoring the signal
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except (Exception, KeyboardInterrupt):
        if pressed.is_set():
            raise typer.Abort from None
        raise
    finally:
        signal.signal(signal.SIGINT, before)
