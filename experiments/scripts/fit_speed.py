"""Time `fit` beside `implicit`'s ALS on the same ratings. docs/results/fitting.md has the results.

    python -m coldstart_gym.experiments.scripts.fit_speed RATINGS

ALS has 64 factors, 15 iterations, a thread for each core and BLAS on one thread, which is the library's advice.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer

from coldstart_gym import fit
from coldstart_gym.data.datasets.made_up_films import made_up_films
from coldstart_gym.data.ratings import read_ratings
from coldstart_gym.experiments.backtest.recommenders.als import Als
from coldstart_gym.experiments.reporting.report import print_table
from coldstart_gym.fitting.training_set import with_values

FACTORS = 64
RIDGE = 10
CONFIDENCE = 5
ALL_CORES = 0


class Seconds(NamedTuple):
    """How long something took by the clock, and on all cores together."""

    elapsed: float
    processor: float


def timed(work: Callable[[], object]) -> Seconds:
    """Of one call."""
    elapsed, processor = time.perf_counter(), time.process_time()
    work()
    return Seconds(time.perf_counter() - elapsed, time.process_time() - processor)


def main(files: list[Path], groups: int | None = None, repeats: int = 1) -> None:
    """Print each one's best time from a matrix in memory, and their ratio with and without reading the file."""
    small = made_up_films(80, 600).ratings
    for chosen in (False, True):  # loads the libraries and the compiled code
        fit(small, 4, chosen=chosen)
    Als(small.matrix).fitted(FACTORS, RIDGE, CONFIDENCE, ALL_CORES)

    rows = []
    for file in files:
        start = time.perf_counter()
        data = read_ratings(file)
        reading = time.perf_counter() - start
        als = Als(with_values(data.matrix, np.ones(data.matrix.nnz)))
        runs = [
            (timed(partial(fit, data, groups)), timed(partial(als.fitted, FACTORS, RIDGE, CONFIDENCE, ALL_CORES)))
            for _ in range(repeats)
        ]
        ours, theirs = map(min, zip(*runs, strict=True))
        ratios = ours.elapsed / theirs.elapsed, (reading + ours.elapsed) / (reading + theirs.elapsed)
        figures = (reading, *ours, *theirs, *ratios)
        rows.append((file.name, f"{data.matrix.nnz:,}", *(f"{figure:.2f}" for figure in figures)))
    columns = ["file", "ratings", "read", "fit", "processor", "ALS", "processor", "fit / ALS", "with reading"]
    print_table(columns, rows, title="seconds")


if __name__ == "__main__":
    typer.run(main)
