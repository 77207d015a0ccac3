"""`coldstart serve`: an onboarding page and its API."""

import json
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from coldstart_gym._util.errors import InputError, require, whole_number
from coldstart_gym._util.text import printable
from coldstart_gym.experiments.cli.compile_ahead import compiling_ahead
from coldstart_gym.experiments.cli.interrupts import sigterm_as_ctrl_c
from coldstart_gym.experiments.cli.item_choices import Conditions, Repeats
from coldstart_gym.experiments.cli.options import comma_list

if TYPE_CHECKING:
    from fastapi import FastAPI

OPTIONS_VARIABLE = "COLDSTART_SERVE_OPTIONS"  # how the keywords of `create_app` reach a worker process
MAX_WORKERS = 256
SHUTDOWN_SECONDS = 20  # for the requests under way; orchestrators usually kill after 30
WORKER_REPLY_SECONDS = 60  # a worker that is importing on a busy machine is not yet hung
KEEP_ALIVE_SECONDS = 75  # longer than load balancers keep an idle connection, so that they are the ones to close it

_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "loggers": {
        "uvicorn": {"handlers": ["stderr"], "level": "WARNING"},
        "coldstart_gym.serve": {"handlers": ["stderr"], "level": "INFO"},
    },
}


def serve(
    model: Annotated[
        str | None, Argument(help="A model's file or name.", show_default="a catalogue of made-up films")
    ] = None,
    host: Annotated[str, Option(help="The address to listen on. 0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, Option(help="The port to listen on. 0 takes any free one.")] = 8000,
    workers: Annotated[int, Option(help="How many processes answer requests. Each uses one core.")] = 1,
    record: Annotated[
        Path | None,
        Option(help="Keep the answers in this SQLite file, for `coldstart report` and `coldstart fit --answers`."),
    ] = None,
    flow: Annotated[
        str,
        Option(
            help="What a user is asked: nothing, favourites, questions (one at a time), screens (of items), topics "
            "(screens of items and topics), or full (favourites, and then screens or questions)."
        ),
    ] = "full",
    experiment: Annotated[
        Path | None,
        Option(
            help="Deal the users out among the arms in this TOML file. It needs --record, and a secret in the "
            "environment variable COLDSTART_SECRET."
        ),
    ] = None,
    agent: Annotated[
        str | None,
        Option(
            help="The agent that asks the questions: its name, a trained policy's file, or your own as module:name.",
            show_default="taste if the model has tastes, else greedy",
        ),
    ] = None,
    budget: Annotated[int, Option(help="How many questions a user gets who answers them one at a time.")] = 10,
    screens: Annotated[int, Option(help="How many screens of items a user gets to pick from. 0 offers none.")] = 3,
    tiles: Annotated[int, Option(help="How many items a screen shows.")] = 12,
    brand: Annotated[str | None, Option(help="The name at the top of the page.", show_default="Welcome")] = None,
    words: Annotated[
        Path | None, Option(metavar="FILE", help="Translate or reword the page. `coldstart words` prints such a file.")
    ] = None,
    colour: Annotated[
        str | None, Option("--colour", "--color", help="The colour of the page's buttons, such as '#0a7d4b' or teal.")
    ] = None,
    background: Annotated[
        str | None, Option(metavar="COLOUR", help="The page's colour.", show_default="light or dark, as the user likes")
    ] = None,
    logo: Annotated[Path | None, Option(metavar="FILE", help="A picture for the top of the page.")] = None,
    continue_url: Annotated[str | None, Option(help="Where the page's last button leads.")] = None,
    where: Conditions = None,
    stock: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A table of ids with their stock, their status or the columns of --where. A change counts at once.",
        ),
    ] = None,
    encoding: Annotated[str, Option(help="The encoding of the --stock file.")] = "utf-8",
    filters: Annotated[
        str | None,
        Option(
            metavar="COLUMNS",
            help="The item file's columns that users may see and filter by, such as genres,year.",
            show_default="those that are usually public",
        ),
    ] = None,
    topics: Annotated[bool, Option(help="Offer topics, such as genres, beside items in tiles and searches.")] = True,
    repeats: Repeats = False,
    cors: Annotated[
        list[str] | None, Option(help="An origin whose pages may call the API. Repeat it for several.")
    ] = None,
) -> None:
    """Serve a page that interviews new users and recommends to them, and the JSON API behind it."""
    require("uvicorn", "serve")
    whole_number("--workers", workers, 1, MAX_WORKERS)
    is_demo = model is None and experiment is None
    if is_demo and record is not None:
        raise InputError("answers about made-up films are of no use: give a model to serve, or leave out --record")
    with _claimed(host, port) as listener, TemporaryDirectory(prefix="coldstart-serve-") as scratch:
        options = {
            "model": _made_up_model(Path(scratch)) if is_demo else model,
            "flow": flow,
            "experiment": experiment and str(experiment),
            "agent": agent,
            "budget": budget,
            "screens": screens,
            "tiles": tiles,
            "record": record and str(record),
            "brand": brand,
            "words": words and str(words),
            "colour": colour,
            "background": background,
            "logo": logo and str(logo),
            "continue_url": continue_url,
            "where": where,
            "stock": stock and str(stock),
            "encoding": encoding,
            "filters": None if filters is None else comma_list(filters),
            "topics": topics,
            "repeats": repeats,
            "cors": cors or [],
            "spares": str(Path(scratch, "spares")) if workers > 1 else None,
        }
        os.environ[OPTIONS_VARIABLE] = json.dumps(options)
        _run(listener, workers, Path(scratch))


def worker_app() -> "FastAPI":
    """The application of one worker."""
    from threadpoolctl import threadpool_limits

    from coldstart_gym.agents.serving.web import create_app

    app = create_app(**json.loads(os.environ[OPTIONS_VARIABLE]))
    if (parent := multiprocessing.parent_process()) is not None:
        threading.Thread(target=_stop_after, args=(parent,), daemon=True).start()
    threadpool_limits(1)  # one user's matrices are too small to split, and idle BLAS threads spin
    return app


def _stop_after(parent: multiprocessing.process.BaseProcess) -> None:
    """If the parent is killed, its workers must not hold on to the port."""
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)


def _run(listener: socket.socket, workers: int, scratch: Path) -> None:
    import uvicorn
    from uvicorn.supervisors import Multiprocess

    from coldstart_gym.agents.serving.web.monitoring import SHARED_FOLDER_VARIABLE
    from coldstart_gym.agents.serving.web.slow_clients import ImpatientProtocol

    settings: dict[str, Any] = {
        "log_config": _LOGGING,
        "access_log": False,  # it would hold users' addresses and searches
        "server_header": False,
        "proxy_headers": False,
        "http": ImpatientProtocol,
        "ws": "none",
        "timeout_keep_alive": KEEP_ALIVE_SECONDS,
        "timeout_graceful_shutdown": SHUTDOWN_SECONDS,
        "timeout_worker_healthcheck": WORKER_REPLY_SECONDS,
    }
    # With several workers too, this reports any mistake once, and compiles once for all of them.
    with compiling_ahead():
        app = worker_app()
    host, port = listener.getsockname()[:2]
    address = f"[{host}]" if ":" in host else host
    if workers == 1:
        listener.listen()
        print(f"serving on http://{address}:{port}/ (Ctrl-C stops it)", flush=True)
        # uvicorn raises a signal again after its clean shutdown. That must not cut short the command's own.
        with sigterm_as_ctrl_c(), suppress(KeyboardInterrupt):
            uvicorn.Server(uvicorn.Config(app, workers=1, **settings)).run([listener])
        return
    app.state.close()
    del app
    os.environ.setdefault(SHARED_FOLDER_VARIABLE, str(scratch))
    print(f"starting {workers} workers on http://{address}:{port}/ (Ctrl-C stops them)", flush=True)
    config = uvicorn.Config(f"{__name__}:worker_app", factory=True, workers=workers, **settings)
    sockets: list[Any] = [SocketPerWorker(host, port) if sys.platform == "linux" else listener]
    Multiprocess(config, sockets=sockets).run()


@dataclass(frozen=True)
class SocketPerWorker:
    """Becomes a new socket in each worker that it is sent to, so that Linux deals the connections out evenly.

    From one shared socket, the worker that wakes first accepts a whole burst, and keeps it while the others idle.
    """

    host: str
    port: int

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(_bound_socket, self.host, self.port, shared=True), ()


@contextmanager
def _claimed(host: str, port: int) -> Iterator[socket.socket]:
    """Takes the port before the slow steps. Connections are refused until somebody listens on it.

    Two servers can both bind a TCP port on which neither listens yet, and their workers would then share it. Only one
    can have the UDP port of the same number, so that serves as a lock. Nothing is read from it.
    """
    whole_number("--port", port, 0, 65_535)
    with ExitStack() as stack:
        try:
            listener = stack.enter_context(_bound_socket(host, port))
            lock = stack.enter_context(socket.socket(listener.family, socket.SOCK_DGRAM))
            lock.bind(listener.getsockname())
        except (OSError, TypeError) as error:
            raise InputError(
                f"cannot listen on {printable(host)}, port {port} ({error}): change --host or --port"
            ) from error
        yield listener


def _bound_socket(host: str, port: int, *, shared: bool = False) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    if sys.platform != "win32":  # where it would let two servers share a port
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if shared:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    try:
        listener.bind((host, port))
    except BaseException:
        listener.close()
        raise
    return listener


def _made_up_model(folder: Path) -> str:
    from coldstart_gym.fitting.demo import fit_made_up_films

    print("no model was given: fitting a catalogue of made-up films", file=sys.stderr)
    path = folder / "made-up.npz"
    fit_made_up_films().save(path)
    return str(path)
