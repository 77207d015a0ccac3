"""The `coldstart` command: its subcommands, and how a mistake is reported."""

import atexit
import gc
import io
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import printable
from coldstart_gym.experiments.cli import (
    add_items,
    backtest,
    bench,
    browse,
    compare,
    example_data,
    export,
    fit,
    fit_vectors,
    forget,
    interview,
    recommend,
    report,
    reproduce,
    serve,
    simulate,
    suite,
    topics,
    tradeoff,
    train,
    warm,
    words,
)
from coldstart_gym.experiments.cli.interrupts import INTERRUPTED, abort_on_ctrl_c, exit_interrupted

NOTICE_SECONDS = 5
OBJECTS_PER_COLLECTION = 50_000  # at Python's 700, importing the libraries sets off hundreds of garbage collections

app = typer.Typer(
    help="Find out which few items a recommender should ask a new user to rate. Each command has its own --help.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command(short_help="Compare agents on the same users.")(compare.compare)
app.command(short_help="Score agents on the recommendation or the feed benchmark.")(suite.suite)
app.command(short_help="Rerun the experiments of Rajapakse and Leith (2022).")(reproduce.reproduce)
app.command(short_help="Measure error against time per question.")(tradeoff.tradeoff)
app.command(short_help="Write made-up ratings to try the other commands on.")(example_data.example_data)
app.command(short_help="Fit a model to your ratings, purchases or clicks.")(fit.fit)
app.command(short_help="Fit a model to your recommender's item vectors.")(fit_vectors.fit_vectors)
app.command(short_help="Add new items to a fitted model.")(add_items.add_items)
app.command(short_help="List a fitted model's topics, as a table to edit.")(topics.topics)
app.command(short_help="Find out on your ratings which questions pay.")(backtest.backtest)
app.command(short_help="Be the new user, in the terminal.")(interview.interview)
app.command(short_help="Recommend items to users whose ratings you know.")(recommend.recommend)
app.command(short_help="Serve an onboarding page and its JSON API.")(serve.serve)
app.command(short_help="Print the words of the page, as a file to translate.")(words.words)
app.command(short_help="Send simulated visitors to your own server.")(simulate.simulate)
app.command(short_help="Compare the arms of an experiment in a record.")(report.report)
app.command(short_help="Erase users from a record.")(forget.forget)
app.add_typer(train.app, name="train", short_help="Train a policy that chooses questions.")
app.command(short_help="Write a trained policy as an ONNX file.")(export.export)
app.add_typer(browse.app, name="browse", short_help="Recommend pages to anonymous visitors from click logs.")
app.command(short_help="Measure the speed of the environments and agents.")(bench.bench)
app.command(short_help="Compile ahead of time what a first run would.")(warm.warm)


def main() -> None:
    """Run a command. A user's mistake gets one line on stderr and a non-zero status."""
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # and none is needed at exit
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a title that the terminal cannot spell must not stop it
    try:
        with abort_on_ctrl_c(), _announce_compilation():
            status = app(sys.argv[1:] or ["--help"], prog_name="coldstart", standalone_mode=False)
        if status == INTERRUPTED:
            exit_interrupted()
        sys.exit(status)
    except typer.Abort:
        exit_interrupted()
    except typer.TyperException as error:
        message = f"{error.format_message()} (--help lists what is possible)"
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        message = "there is not enough memory for this: ask for fewer users, environments, groups or items"
    sys.exit(f"error: {printable(message)}")


class CompilationNotice(logging.Handler):
    """Says on stderr why a first run is slow, and every few seconds that it is still going."""

    def __init__(self) -> None:
        super().__init__()
        self.functions = 0
        self.last_notice = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        self.functions += 1
        if self.functions == 1:
            print("compiling for this machine; later runs skip this", file=sys.stderr)
        elif record.created - self.last_notice > NOTICE_SECONDS:
            print(f"compiling: {self.functions} functions so far", file=sys.stderr)
        else:
            return
        self.last_notice = record.created


@contextmanager
def _announce_compilation() -> Iterator[None]:
    logger = logging.getLogger("coldstart_gym._util.kernel_cache")  # by name, since importing numba is slow
    notice = CompilationNotice()
    logger.setLevel(logging.INFO)
    logger.addHandler(notice)
    try:
        yield
    finally:
        logger.removeHandler(notice)
        logger.setLevel(logging.NOTSET)
