"""Time each feature on your own files, through Python, the command line and HTTP.

    python -m coldstart_gym.experiments.bench.features ratings.csv clicks.csv

A command's time includes starting Python. Run `coldstart warm` first, or compiling is timed too.
"""

import asyncio
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, NamedTuple

import numpy as np
import typer

from coldstart_gym import fit, load_model
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.agents.browse import Recommender
from coldstart_gym.agents.serving.batch import HistoryRecommender
from coldstart_gym.browse import read_visits
from coldstart_gym.catalogue import ItemId
from coldstart_gym.data.ratings.histories import read_histories
from coldstart_gym.data.ratings.options import ReadingOptions
from coldstart_gym.experiments import browse, evaluate
from coldstart_gym.experiments.backtest import choose_flow
from coldstart_gym.experiments.bench.serving import COMMAND, connected, running_server
from coldstart_gym.experiments.reporting.report import duration, print_table
from coldstart_gym.interfaces import UserModel

BUDGET = 10
COUNT = 10  # recommendations in a list
HISTORY = 30  # ratings of the one user
REPEATS = 50  # of a call that takes milliseconds
COMPARED = "random,greedy"


class Timing(NamedTuple):
    """Seconds through each interface that offers the feature."""

    feature: str
    python: float | None = None
    command: float | None = None
    http: float | None = None


def time_ratings(ratings: Path, folder: Path, *, backtest: bool) -> Iterator[Timing]:
    """What can be done with a file of ratings or purchases. The model is kept in `folder`."""
    file = folder / "model.npz"
    yield Timing("fit", _seconds(lambda: fit(ratings)), _command("fit", ratings, "--out", file))

    opening = _seconds(lambda: Interview(make_agent("taste", load_model(file), BUDGET)).ask())
    model = load_model(file)
    start = time.perf_counter()
    with running_server(file) as server:
        ready = time.perf_counter() - start
        turn, history = asyncio.run(_time_requests(server.port, model))
    yield Timing("from a model file to the first question", opening, _command("interview", file), ready)
    yield Timing("a turn, with explained recommendations", _time_turns(model), http=turn)

    recommender = HistoryRecommender(model)
    users = (dict.fromkeys(_favourites(model, user), model.scale[1]) for user in range(REPEATS))
    one_user = _median(lambda: recommender.for_one(next(users), COUNT))
    likes = [f"--like={item}" for item in _favourites(model, 0)]
    yield Timing("recommend to one user", one_user, _command("recommend", file, *likes), history)

    def recommend_to_all() -> None:
        histories = read_histories(ratings, model, ReadingOptions())
        list(recommender.for_many(histories.matrix, COUNT))

    yield Timing("recommend to all users", _seconds(recommend_to_all), _command("recommend", file, ratings, "--csv"))
    comparison = _seconds(lambda: evaluate(model, COMPARED.split(",")))
    yield Timing("compare", comparison, _command("compare", file, "--agents", COMPARED))
    if backtest:
        yield Timing("backtest", _seconds(lambda: choose_flow(ratings)), _command("backtest", ratings))


def time_clicks(clicks: Path, folder: Path) -> Iterator[Timing]:
    """What can be done with a click log. The routes are kept in `folder`."""
    file = folder / "routes.npz"
    fitting = _seconds(lambda: Recommender.fit(read_visits(clicks)))
    yield Timing("browse fit", fitting, _command("browse", "fit", clicks, "--out", file))

    recommender = Recommender.load(file)
    path = recommender.recommend([], 2)
    one_visitor = _median(lambda: recommender.recommend(path, COUNT))
    yield Timing("browse recommend", one_visitor, _command("browse", "recommend", file, *path))
    comparison = _seconds(lambda: browse.compare(read_visits(clicks)))
    yield Timing("browse compare", comparison, _command("browse", "compare", clicks))


def _time_turns(model: UserModel) -> float:
    agent = make_agent("taste", model, BUDGET)
    turns = []
    for user in range(REPEATS):
        interview = Interview(agent)
        interview.tell_many(_favourites(model, user)[:1])
        while not interview.done:
            start = time.perf_counter()
            interview.answer(interview.ask(), model.scale[1])
            interview.explain(COUNT)
            turns.append(time.perf_counter() - start)
    return float(np.median(turns))


async def _time_requests(port: int, model: UserModel) -> tuple[float, float]:
    """The median seconds of a turn, and of recommendations from a history."""
    async with connected(port) as client:
        for user in range(REPEATS):
            history = [{"item": item} for item in _favourites(model, user)]
            await client.request("/v1/recommend-from-history", {"history": history})
            turn = await client.request("/v1/start", {"history": history[:1]})
            while not turn["progress"]["done"]:
                answers = [{"item": turn["questions"][0]["id"], "answer": model.scale[1]}]
                turn = await client.request("/v1/answer", {"state": turn["state"], "answers": answers})
    turns = client.seconds["/v1/answer"]
    histories = client.seconds["/v1/recommend-from-history"]
    return float(np.median(turns)), float(np.median(histories))


def _favourites(model: UserModel, user: int) -> list[ItemId]:
    """Other ids for each user, so that no reply can be reused."""
    ids = np.random.default_rng(user).permutation(model.catalogue.ids)[:HISTORY]
    return [str(item) for item in ids]


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _median(work: Callable[[], object]) -> float:
    return float(np.median([_seconds(work) for _ in range(REPEATS)]))


def _command(*arguments: object) -> float:
    """The seconds of a `coldstart` command whose input is empty."""
    command = [*COMMAND, *map(str, arguments)]
    return _seconds(lambda: subprocess.run(command, input="", capture_output=True, check=True, text=True))


def main(
    ratings: Annotated[Path, typer.Argument(help="Ratings or purchases, as for `coldstart fit`.")],
    clicks: Annotated[Path | None, typer.Argument(help="A log, as for `coldstart browse fit`.")] = None,
    backtest: Annotated[bool, typer.Option(help="Time the backtest too, which takes the longest.")] = True,
) -> None:
    """Print the table of features and interfaces."""
    with TemporaryDirectory() as folder:
        timings = list(time_ratings(ratings, Path(folder), backtest=backtest))
        if clicks is not None:
            timings += time_clicks(clicks, Path(folder))
    rows = [
        [feature, *("" if seconds is None else duration(seconds) for seconds in times)] for feature, *times in timings
    ]
    print_table(["feature", "Python", "command", "HTTP"], rows)


if __name__ == "__main__":
    typer.run(main)
