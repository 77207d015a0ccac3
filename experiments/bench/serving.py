"""Put `coldstart serve` under load, and time a turn beside the same server's /health.

    python -m coldstart_gym.experiments.bench.serving [MODEL]

It starts its own server, on loopback, and talks to no other. The clients share the machine's cores with it.
"""

import asyncio
import json
import random
import re
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer

from coldstart_gym._util.errors import InputError

COMMAND = (sys.executable, "-c", "from coldstart_gym.experiments.cli.main import main; main()")  # `coldstart`
LOOPBACK = "127.0.0.1"
ITEMS = 20_000
VIEWERS = 20_000
FAVOURITES = 3
TILES = 12
UNSEEN_SHARE = 0.5  # of the answers
TAPPED_SHARE = 0.25
START_SECONDS = 300  # a first run compiles
STOP_SECONDS = 30
POLL_SECONDS = 0.1


class RunningServer(NamedTuple):
    """A `coldstart serve` that was started here."""

    process: "subprocess.Popen[str]"
    port: int


class Client:
    """One kept-alive connection. It is this bare so that the time measured is the server's.

    Attributes:
        seconds: of each request, by path.
    """

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self.seconds: dict[str, list[float]] = {}

    async def request(self, path: str, body: Any = None) -> Any:
        """A GET, or with a body a POST. Any status but 200 is an error."""
        method, content = ("GET", "") if body is None else ("POST", json.dumps(body))
        headers = f"Host: {LOOPBACK}\r\nContent-Type: application/json\r\nContent-Length: {len(content)}\r\n"
        start = time.perf_counter()
        self._writer.write(f"{method} {path} HTTP/1.1\r\n{headers}\r\n{content}".encode())
        head = await self._reader.readuntil(b"\r\n\r\n")
        reply = await self._reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        self.seconds.setdefault(path, []).append(time.perf_counter() - start)
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"{path} failed: {head[9:12].decode()} {reply.decode()}")
        return json.loads(reply)


@asynccontextmanager
async def connected(port: int) -> AsyncIterator[Client]:
    """A client of the server on this machine's `port`."""
    reader, writer = await asyncio.open_connection(LOOPBACK, port)
    try:
        yield Client(reader, writer)
    finally:
        writer.close()


@contextmanager
def running_server(*arguments: object) -> Iterator[RunningServer]:
    """`coldstart serve` with these arguments, on a free port. It is ready within the block, and stopped after it."""
    command = [*COMMAND, "serve", *map(str, arguments), "--host", LOOPBACK, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            address = re.search(r":(\d+)/", process.stdout.readline())
            if address is None:
                raise InputError("the server did not start")
            asyncio.run(asyncio.wait_for(_until_ready(int(address[1])), START_SECONDS))
            yield RunningServer(process, int(address[1]))
        finally:
            process.terminate()
            try:
                process.wait(STOP_SECONDS)
            finally:
                process.kill()


async def interview(
    client: Client, values: list[float], popular: list[str], user: int, tiles: int | None = None
) -> AsyncIterator[Any]:
    """The replies in one interview. The number of the `user` decides the favourites and the answers.

    The favourites, drawn from the `popular` ids, keep users apart: the server cannot reuse one's reply for another.
    """
    rng = random.Random(user)
    history = [{"item": item} for item in rng.sample(popular, min(FAVOURITES, len(popular)))]
    reply = await client.request("/v1/start", {"history": history, "tiles": tiles})
    yield reply
    while not reply["progress"]["done"]:
        shown = [question["id"] for question in reply["questions"]]
        body = {"state": reply["state"], "tiles": tiles}
        if tiles:
            body["screen"] = {"shown": shown, "liked": [item for item in shown if rng.random() < TAPPED_SHARE]}
        else:
            body["answers"] = [
                {"item": shown[0], "answer": None if rng.random() < UNSEEN_SHARE else rng.choice(values)}
            ]
        reply = await client.request("/v1/answer", body)
        yield reply


async def _until_ready(port: int) -> None:
    while True:
        with suppress(ConnectionError):
            async with connected(port) as client:
                await client.request("/health")
                return
        await asyncio.sleep(POLL_SECONDS)


async def _timed(
    port: int, clients: int, seconds: float, path: str, work: Callable[[Client, int], Awaitable[None]]
) -> Any:
    """The milliseconds of each request for `path`, while every client repeats `work` without a pause."""
    end = time.monotonic() + seconds

    async def repeat(user: int) -> list[float]:
        async with connected(port) as client:
            while time.monotonic() < end:
                await work(client, user)
                user += clients
            return client.seconds[path]

    return 1000 * np.concatenate(await asyncio.gather(*map(repeat, range(clients))))


async def _measure(port: int, clients: int, seconds: float) -> list[list[str]]:
    async with connected(port) as client:
        kind = (await client.request("/v1/model"))["answers"]
        popular = [item["id"] for item in (await client.request("/v1/start", {"count": 100}))["recommendations"]]

    async def check_health(client: Client, _: int) -> None:
        await client.request("/health")

    def interviewing(tiles: int | None) -> Callable[[Client, int], Awaitable[None]]:
        async def work(client: Client, user: int) -> None:
            async for _ in interview(client, kind["values"] or kind["scale"], popular, user, tiles):
                pass

        return work

    tasks = [
        ("/health", "/health", check_health),
        ("a question", "/v1/answer", interviewing(None)),
        (f"a screen of {TILES}", "/v1/answer", interviewing(TILES)),
    ]
    await _timed(port, clients, seconds, "/health", check_health)  # until the last worker is up
    rows = []
    for count in (1, clients):
        timings = {name: await _timed(port, count, seconds, path, work) for name, path, work in tasks}
        for name, milliseconds in timings.items():
            median, slowest = np.percentile(milliseconds, [50, 99])
            ratio = median / np.median(timings["/health"])
            rate = len(milliseconds) / seconds
            rows.append([name, str(count), f"{rate:,.0f}", f"{median:.2f}", f"{slowest:.2f}", f"{ratio:.1f}x"])
    return rows


def main(
    model: Annotated[
        str | None, typer.Argument(help="A model of single questions.", show_default=f"{ITEMS:,} made-up films")
    ] = None,
    clients: Annotated[int, typer.Option(min=2, max=256, help="Connections that never pause.")] = 32,
    seconds: Annotated[float, typer.Option(min=0.1, max=60, help="For each row of the table.")] = 4,
    workers: Annotated[int, typer.Option(min=1, max=16)] = 2,
    record: Annotated[bool, typer.Option(help="Record the answers too, in a temporary file.")] = False,
) -> None:
    """Time turns with ten explained recommendations, with one client and with many."""
    from coldstart_gym.experiments.reporting.report import print_table
    from coldstart_gym.fitting.demo import fit_made_up_films

    with TemporaryDirectory() as folder:
        if model is None:
            model = str(Path(folder, "films.npz"))
            fit_made_up_films(ITEMS, VIEWERS).save(model)
        recording = ["--record", Path(folder, "answers.sqlite")] if record else []
        with running_server(model, "--workers", workers, *recording) as server:
            rows = asyncio.run(_measure(server.port, clients, seconds))
    print_table(["request", "clients", "a second", "median ms", "p99 ms", "median / health"], rows)


if __name__ == "__main__":
    typer.run(main)
