"""How long `/health` waits behind the largest requests, what a search takes, and how soon a change of stock counts.

python -m coldstart_gym.experiments.bench.operating MODEL
"""

import asyncio
import json
import shutil
import subprocess
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode

import numpy as np
import typer

from coldstart_gym import load_model
from coldstart_gym.agents.serving.web import requests
from coldstart_gym.experiments.bench.serving import COMMAND, Client, connected, running_server
from coldstart_gym.experiments.scripts.search_accuracy import spoken, with_slip

REPEATS = 3
QUERIES = 200
PAUSE_SECONDS = 0.01  # between two looks
NEW_TITLE = "Quokka Xylophone"


async def largest_requests(client: Client, ids: list[str]) -> dict[str, tuple[str, Any]]:
    """By name, each with its path. They are as large as the limits and the model allow."""
    history = [{"item": item} for item in ids[: requests.MAX_ANSWERS]]
    clicks = [{"item": item, "reaction": "click"} for item in ids[-requests.MAX_ANSWERS :]]
    among = [ids[place % len(ids)] for place in range(requests.MAX_CANDIDATES)]
    listing = {"count": requests.MAX_RESULTS, "offset": requests.MAX_OFFSET, "variety": 1}
    view = {**listing, "tiles": requests.MAX_TILES, "topics": True, "with_answers": True}
    state = (await client.request("/v1/start", {}))["state"]
    for first in range(0, min(requests.MAX_ASKED, len(ids)) - requests.MAX_TILES, requests.MAX_TILES):
        shown = ids[first : first + requests.MAX_TILES]
        screen = {"shown": shown, "liked": shown[::2]}
        state = (await client.request("/v1/answer", {"state": state, "screen": screen, "count": 0}))["state"]
    return {
        "a start with a history": ("/v1/start", {"history": history, "reactions": clicks, **view}),
        "a list among candidates": ("/v1/recommend-from-history", {"history": history, "among": among, **listing}),
        "a turn of the longest interview": ("/v1/next", {"state": state, **view}),
    }


async def time_health(port: int, ids: list[str]) -> None:
    """Ask for `/health` again and again while each of the largest requests is computed."""
    async with connected(port) as client, connected(port) as prober:
        for name, (path, body) in (await largest_requests(client, ids)).items():
            client.seconds.clear()
            prober.seconds.clear()
            for _ in range(REPEATS):
                request = asyncio.create_task(client.request(path, body))
                while not request.done():
                    await asyncio.sleep(PAUSE_SECONDS)
                    await prober.request("/health")
                await request
            print(
                f"{name}, {len(json.dumps(body)):,} bytes: {1000 * np.median(client.seconds[path]):,.0f} ms; "
                f"the slowest /health meanwhile {1000 * max(prober.seconds['/health']):,.0f} ms"
            )


async def time_searches(port: int, titles: list[str]) -> dict[str, list[float]]:
    """The seconds of searches for titles from the whole catalogue: with a slip, and typed only in part."""
    rng = np.random.default_rng(0)
    typed = [spoken(titles[position]) or "a" for position in rng.choice(len(titles), QUERIES)]
    kinds = {
        "search with a slip": [with_slip(title, rng) for title in typed],
        "search for a beginning": [title[: rng.integers(1, len(title) + 1)] for title in typed],
    }
    seconds = {}
    async with connected(port) as client:
        for kind, queries in kinds.items():
            client.seconds.clear()
            for query in queries:
                await client.request(f"/v1/search?{urlencode({'q': query[:100], 'count': 24, 'topics': True})}")
            seconds[kind] = [one for of_query in client.seconds.values() for one in of_query]
    return seconds


def in_milliseconds(seconds: list[float]) -> str:
    """The median and the 95th percentile."""
    return "{:.1f} ms, p95 {:.1f}".format(*1000 * np.percentile(seconds, [50, 95]))


async def time_stock(port: int, model: Path, stock: Path, ids: list[str]) -> None:
    """From the end of `add-items`, or of the writing of the stock file, until the server's replies follow it."""

    async def ask(path: str, body: Any = None) -> Any:
        async with connected(port) as client:  # an idle connection might not outlast `add-items`
            return await client.request(path, body)

    async def first_pick() -> str:
        return str((await ask("/v1/start", {"count": 1}))["recommendations"][0]["id"])

    async def has_gone(item: str) -> bool:
        return await first_pick() != item

    async def finds_new_item() -> bool:
        found = await ask(f"/v1/search?{urlencode({'q': NEW_TITLE})}")
        return any(item["title"] == NEW_TITLE for item in found["items"])

    item = await first_pick()
    feed = stock.with_name("feed.csv")
    feed.write_text(f"id,title,stock\n{item},,0\n{'9' * 12},{NEW_TITLE},1\n")
    subprocess.run([*COMMAND, "add-items", model, feed], check=True, capture_output=True)
    ended = time.time()
    await _report("sold out through add-items", partial(has_gone, item), ended)
    await _report("a new item can be found", finds_new_item, ended)

    for name, others in ("one row", []), ("a row for every item", ids):
        item = await first_pick()
        rows = "".join(f"{other},1\n" for other in others if other != item)
        stock.write_text(f"id,stock\n{item},0\n{rows}")
        await _report(f"sold out through a stock file of {name}", partial(has_gone, item), time.time())


async def _report(event: str, has_happened: Callable[[], Awaitable[bool]], since: float) -> None:
    while not await has_happened():
        await asyncio.sleep(10 * PAUSE_SECONDS)
    print(f"{event}: after {time.time() - since:.2f} s")


def main(model: Path) -> None:
    """The model's file is copied, and stays as it is."""
    catalogue = load_model(model).catalogue
    ids = list(map(str, catalogue.ids))
    titles = [catalogue.title(position) for position in range(len(catalogue))]
    with TemporaryDirectory() as folder:
        served, stock = Path(shutil.copy(model, folder)), Path(folder, "stock.csv")
        stock.write_text(f"id,stock\n{ids[-1]},1\n")
        start = time.perf_counter()
        with running_server(served, "--stock", stock) as server:
            print(f"{len(ids):,} items: ready after {time.perf_counter() - start:.0f} s")
            for kind, seconds in asyncio.run(time_searches(server.port, titles)).items():
                print(f"a {kind}: {in_milliseconds(seconds)}")
            asyncio.run(time_health(server.port, ids))
            asyncio.run(time_stock(server.port, served, stock, ids))


if __name__ == "__main__":
    typer.run(main)
