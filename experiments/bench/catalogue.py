"""Time `fit`, `serve` and `add-items` on made-up shops of several sizes.

    python -m coldstart_gym.experiments.bench.catalogue FOLDER --items 100000 --items 1000000

The shops and their models are kept in the folder. Each is fitted with a few rated items, with a long tail of ratings,
and with none. The server is started here, on loopback.
"""

import asyncio
import os
import random
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any
from unittest.mock import patch

import numpy as np
import typer

from coldstart_gym import load_model
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.catalogue import Where
from coldstart_gym.experiments.bench.operating import in_milliseconds, time_searches
from coldstart_gym.experiments.bench.serving import (
    COMMAND,
    FAVOURITES,
    TAPPED_SHARE,
    TILES,
    Client,
    connected,
    running_server,
)
from coldstart_gym.experiments.reporting.report import print_table
from coldstart_gym.experiments.scripts import generate_catalogue
from coldstart_gym.lists import maker
from coldstart_gym.models.stored import StoredModel

SHAPES = ("few", "tail", "launch")
USERS = 40
SCREENS = 3
PICKS = 10
MOST_PRICE = 25  # about three items in five cost no more
BYTES_PER_UNIT = 1024  # of `ru_maxrss`, on Linux


def run_command(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak gigabytes that `coldstart` takes with these arguments."""
    start = time.perf_counter()
    with subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise InputError(f"coldstart {arguments[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * BYTES_PER_UNIT / 1e9


def filters_of(model: StoredModel) -> dict[str, Where | None]:
    """None, a broad filter, and a narrow one."""
    categories = list(model.catalogue.filters.label_index("category").counts)
    return {
        "no filter": None,
        "by price": {"price": {"max": MOST_PRICE}},
        "by category": {"category": categories[len(categories) // 10]},
    }


def favourites_of(model: StoredModel, user: int) -> list[str]:
    """Some well-known items and one of any kind, so that the server cannot reuse one user's reply for another."""
    rng = random.Random(user)
    positions = {*rng.sample(model.askable.tolist(), FAVOURITES - 1), rng.randrange(model.items)}
    return [str(model.item_ids[position]) for position in sorted(positions)]


async def time_turns(port: int, model: StoredModel, where: Where | None) -> dict[str, list[float]]:
    """The seconds that users wait for their next screen, and for their explained picks, after answering a screen.

    The page asks for the next screen and for the picks in two requests. Another client may ask for them together.
    Each way has its own users, so that the server cannot reuse a reply.
    """
    screens, together = [], []
    async with connected(port) as client:
        for user in range(USERS):
            screens += await answer_screens(client, model, user, where, is_together=False)
        for user in range(USERS, 2 * USERS):
            together += await answer_screens(client, model, user, where, is_together=True)
    return {"screen": screens, "picks": client.seconds["/v1/recommend"], "screen and picks": together}


async def answer_screens(
    client: Client, model: StoredModel, user: int, where: Where | None, *, is_together: bool
) -> list[float]:
    """Take one user through their screens. Returns the seconds of each answer that brought another screen."""
    view: dict[str, Any] = {"tiles": TILES, "topics": True, "count": PICKS if is_together else 0}
    rng = random.Random(user)
    history = [{"item": item} for item in favourites_of(model, user)]
    reply = await client.request("/v1/start", {"history": history, "where": where, **view})
    seconds = []
    while reply["questions"]:
        shown = [question["id"] for question in reply["questions"]]
        screen = {"shown": shown, "liked": [tile for tile in shown if rng.random() < TAPPED_SHARE]}
        reply = await client.request("/v1/answer", {"state": reply["state"], "screen": screen, **view})
        if reply["questions"]:
            seconds.append(client.seconds["/v1/answer"][-1])
        if not is_together:
            await client.request("/v1/recommend", {"state": reply["state"], "count": PICKS, "topics": True})
    return seconds


def recall_of_candidates(model: StoredModel, where: Where | None, users: int = USERS) -> list[float]:
    """For each user, the share of the list from the whole catalogue that the list from candidates has."""
    agent = make_agent("taste", model, SCREENS)
    shares = []
    for user in range(users):
        rng = random.Random(user)
        interview = Interview(agent, where=where)
        interview.tell_many(favourites_of(model, user))
        for _ in range(user % (SCREENS + 1)):
            if shown := interview.ask_many(TILES, topics=True):
                interview.answer_many(shown, [tile for tile in shown if rng.random() < TAPPED_SHARE])
        with patch.object(maker, "MOST_SCORED_ITEMS", model.items):
            exact = interview.recommend(PICKS)
        shares.append(len(set(interview.recommend(PICKS)).intersection(exact)) / len(exact))
    return shares


def measure(shop: Path, shape: str) -> Iterator[tuple[str, str]]:
    """What was measured on one model, and the figure."""
    file = shop / f"{shape}.npz"
    ratings = [] if shape == "launch" else [shop / f"{shape}.csv"]
    file.unlink(missing_ok=True)
    yield (
        "fit",
        "{:.0f} s, {:.1f} GB".format(*run_command("fit", *ratings, "--items", shop / "items.csv", "--out", file)),
    )
    longer = shop / "longer.npz"
    yield "add-items", "{:.1f} s, {:.1f} GB".format(*run_command("add-items", file, shop / "new.csv", "--out", longer))
    longer.unlink()

    model = load_model(file)
    assert isinstance(model, StoredModel)
    model.add_items(shop / "new.csv")  # the first call imports its libraries
    start = time.perf_counter()
    model.add_items(shop / "new.csv")
    yield "model.add_items", f"{time.perf_counter() - start:.1f} s"

    start = time.perf_counter()
    with running_server(file, "--workers", 1) as server:
        yield "server start", f"{time.perf_counter() - start:.0f} s"
        for name, where in filters_of(model).items():
            for kind, seconds in asyncio.run(time_turns(server.port, model, where)).items():
                yield f"{kind}, {name}", in_milliseconds(seconds)
        titles = [model.catalogue.title(position) for position in range(model.items)]
        for kind, seconds in asyncio.run(time_searches(server.port, titles)).items():
            yield kind, in_milliseconds(seconds)
    for name, where in filters_of(model).items():
        yield f"recall, {name}", f"{np.mean(recall_of_candidates(model, where)):.1%}"


def main(
    folder: Path,
    items: Annotated[list[int], typer.Option(min=1000, help="The size of a shop. May be repeated.")],
    shape: Annotated[list[str] | None, typer.Option(help="few, tail or launch.", show_default="all three")] = None,
    awkward: Annotated[bool, typer.Option(help="Few words, one giant category and many equal titles.")] = False,
) -> None:
    """Print a table for each shape of ratings, with a column for each size."""
    for own_shape in shape or SHAPES:
        columns = []
        for size in items:
            shop = folder / f"{size}{'-awkward' if awkward else ''}"
            if not (shop / "tail.csv").exists():
                generate_catalogue.main(shop, size, awkward)
            columns.append(dict(measure(shop, own_shape)))
        rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
        print_table([own_shape, *(f"{size:,} items" for size in items)], rows)


if __name__ == "__main__":
    typer.run(main)
