"""Check `coldstart report` on an experiment in which the truth is known.

    python -m coldstart_gym.experiments.bench.simulated_experiment RATINGS

A model is fitted to some of the users. The others visit a real `coldstart serve` on this machine, once, and a tenth
of them a second time. Two arms are the same, and the control asks nothing. A back end reports a purchase for a known
share of each arm's users, and that is the planted difference.

For the A/A runs, the users of the two equal arms are dealt out again under other names of the experiment. What they
did stays the same, so every true difference is zero.
"""

import os
import secrets
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

from coldstart_gym import fit
from coldstart_gym.agents.serving.web.experiment import read_experiment
from coldstart_gym.agents.serving.web.tokens import SECRET_VARIABLE, Visitor
from coldstart_gym.data.ratings import Ratings, read_ratings
from coldstart_gym.data.record.tallies import RecordedArm, Tallies, read_tallies
from coldstart_gym.data.record.visits import person_of
from coldstart_gym.experiments.bench.serving import running_server
from coldstart_gym.experiments.live.analysis import analyse
from coldstart_gym.experiments.live.report_page import report_page
from coldstart_gym.experiments.live.visitors import Visitors, local_server, people
from coldstart_gym.experiments.reporting.intervals import mean_interval
from coldstart_gym.experiments.reporting.page import print_page
from coldstart_gym.experiments.reporting.report import print_table, progress

EXPERIMENT = """name = "planted"
[arms.control]
flow = "nothing"
[arms.same]
[arms.planted]
"""
PURCHASES = {"control": 0.1, "same": 0.1, "planted": 0.2}  # the share of users who buy
EQUAL_ARMS = ("same", "planted")
RETURNING = 0.1
LOG_PRICE = (3.0, 1.0)  # mean and standard deviation


def run_experiment(ratings: Ratings, visitors: int, folder: Path, seed: int) -> Path:
    """Returns the record. The users' ids there are their numbers, from 0."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(ratings.users)
    model, experiment, record = (folder / name for name in ("model.npz", "experiment.toml", "answers.sqlite"))
    fit(ratings.select_users(order[visitors:]), seed=seed).save(model)
    experiment.write_text(EXPERIMENT)
    os.environ[SECRET_VARIABLE] = secret = secrets.token_hex(32)
    with (
        running_server(model, "--experiment", experiment, "--record", record) as server,
        local_server(server.port) as page,
        local_server(server.port, {"Authorization": f"Bearer {secret}"}) as back_end,
        progress("visitors", visitors) as advance,
    ):
        browser = Visitors(page, rng)
        for user, person in enumerate(people(ratings.select_users(order[:visitors]), visitors, rng)):
            for _ in range(1 + (rng.random() < RETURNING)):
                arm = browser.visit(person, back_end("assign", {"user": user})["visitor"]).arm
            if rng.random() < PURCHASES[arm]:
                back_end("outcome", {"name": "purchase", "user": user, "value": rng.lognormal(*LOG_PRICE)})
            advance(1)
    return record


def dealt_again(tallies: Tallies, visitors: int, name: str) -> Tallies:
    """The users of the equal arms, as an experiment of this name would have dealt them out between two."""
    experiment = read_experiment({"name": name, "arms": {"0": {}, "1": {}}})
    arm_of = {person_of(user): int(experiment.arm_of(Visitor("", user))) for user in map(str, range(visitors))}
    equal = [arm.number for arm in tallies.arms if arm.name in EQUAL_ARMS]
    interviews, outcomes = (table[np.isin(table["arm"], equal)] for table in (tallies.interviews, tallies.outcomes))
    for table in interviews, outcomes:
        table["arm"] = [arm_of[person] for person in table["person"].tolist()]
    arms = [RecordedArm(number, name, str(number), 0.5, "") for number in range(2)]
    return Tallies(arms, interviews, outcomes, tallies.kinds)


def print_coverage(tallies: Tallies, visitors: int, runs: int) -> None:
    """For each measure, the share of A/A runs whose interval of the difference holds zero."""
    covered = defaultdict(list)
    alarms = 0
    for run in range(runs):
        (study,) = analyse(dealt_again(tallies, visitors, f"A/A {run}"))
        alarms += study.sizes_are_off
        for comparison in study.comparisons:
            for difference in comparison.differences.values():
                covered[comparison.measure.label].append(difference.low <= 0 <= difference.high)
    rows = [[label, f"{mean_interval(hits):.1%}"] for label, hits in covered.items()]
    note = f"The warning about the arms' sizes came in {alarms} of them."
    print_table(["measure", "covers zero"], rows, title=f"\n{runs:,} A/A runs", note=note)


def main(
    ratings: Path,
    visitors: Annotated[int, typer.Option(help="How many users are kept out of the fit, and visit.")] = 1500,
    runs: Annotated[int, typer.Option(help="How many A/A runs.")] = 1000,
    keep: Annotated[
        Path | None, typer.Option(help="An empty folder in which to leave the model and the record.")
    ] = None,
    seed: int = 0,
) -> None:
    """Print the experiment's report, and the coverage of its intervals."""
    with TemporaryDirectory() as scratch:
        record = run_experiment(read_ratings(ratings), visitors, keep or Path(scratch), seed)
        tallies = read_tallies(record)
    print_page(report_page(record.name, analyse(tallies)))
    print_coverage(tallies, visitors, runs)


if __name__ == "__main__":
    typer.run(main)
