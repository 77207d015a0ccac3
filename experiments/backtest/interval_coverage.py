"""How often do a backtest's 95% intervals hold what other seeds find? Small backtests are run under many seeds.

python -m coldstart_gym.experiments.backtest.interval_coverage RATINGS
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from coldstart_gym.data.ratings import read_ratings
from coldstart_gym.experiments.backtest import Protocol, run_backtest
from coldstart_gym.experiments.backtest.methods import NOTHING
from coldstart_gym.experiments.reporting.report import print_table

SEEDS = range(100, 140)
QUESTIONS = 5
PROTOCOLS = (Protocol("users", folds=2, item_splits=2, catalogue=150), Protocol("time", catalogue=150))


def main(ratings: Path) -> None:
    """Print the coverage of `best-list`'s gain over no questions, and of its lead over `most-rated`."""
    data = read_ratings(ratings, times=True)
    rows = []
    for protocol in PROTOCOLS:
        runs = [
            run_backtest(data, replace(protocol, seed=seed), budget=QUESTIONS, methods=["best-list"]) for seed in SEEDS
        ]
        for other in (NOTHING, "most-rated"):
            means, lows, highs = np.transpose([run.gain("best-list", QUESTIONS, other) for run in runs])
            holds_mean = (lows <= means.mean()) & (means.mean() <= highs)
            holds_rerun = (lows[:, None] <= means) & (means <= highs[:, None])
            is_other_run = ~np.eye(len(runs), dtype=np.bool_)
            rows.append([protocol.split, other, f"{holds_mean.mean():.1%}", f"{holds_rerun[is_other_run].mean():.1%}"])
    print_table(["split", "against", "holds the mean of all seeds", "holds another seed's figure"], rows)


if __name__ == "__main__":
    typer.run(main)
