"""`coldstart simulate`: visitors for a server that has none yet."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.data.ratings.options import ReadingOptions
from coldstart_gym.experiments.cli.options import with_reading_options

MAX_VISITORS = 10_000_000


@with_reading_options
def simulate(
    ratings: Annotated[
        Path, Argument(help="A table of user, item and perhaps rating, about the served model's items.")
    ],
    users: Annotated[int, Option(help="How many visitors to send.")] = 500,
    port: Annotated[int, Option(help="The port of your `coldstart serve --record`, on this machine.")] = 8000,
    leaving: Annotated[float, Option(help="The probability that a visitor leaves, before each step.")] = 0.05,
    seed: Annotated[int, Option(help="The random seed for who comes and who leaves. The server draws the arms.")] = 0,
    *,
    reading: ReadingOptions,
) -> None:
    """Replay the users of a ratings file as visitors to your own server, to try an experiment and its report.

    Each answers from their ratings, and reports a click for every recommended item that they like and did not reveal.
    The record marks them as simulated: `report` lists them apart, and `fit` does not learn from them.
    """
    import numpy as np

    from coldstart_gym.data.ratings import read_ratings
    from coldstart_gym.experiments.live.visitors import Result, Visitors, local_server, people
    from coldstart_gym.experiments.reporting.report import print_table, progress

    whole_number("--users", users, 1, MAX_VISITORS)
    whole_number("--port", port, 1, 65_535)
    if not 0 <= leaving <= 1:
        raise InputError(f"--leaving is a probability from 0 to 1, not {leaving}")
    rng = np.random.default_rng(whole_number("--seed", seed, 0))
    data = read_ratings(ratings, **reading.keywords())
    results: dict[str, list[Result]] = {}
    with local_server(port) as call, progress("visitors", users) as advance:
        visitors = Visitors(call, rng, leaving)
        for person in people(data, users, rng):
            result = visitors.visit(person)
            results.setdefault(result.arm, []).append(result)
            advance(1)
    rows = [
        [arm, len(own), sum(result.reached_list for result in own), sum(result.clicks for result in own)]
        for arm, own in sorted(results.items())
    ]
    note = "`coldstart report` on the server's record has the comparison."
    print_table(["arm", "visitors", "reached their list", "clicks"], rows, note=note)
