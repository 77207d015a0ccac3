"""The baselines' results in the feed suite, kept so that nobody need run them again to compare.

The file holds how many hits each baseline earned from each user. It names no user and no item.
`python -m coldstart_gym.experiments.scripts.keep_feed_baselines` writes it.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.archive import PathLike, read_archive, write_archive
from coldstart_gym.experiments.suite.feed_standings import FeedStandings

BASELINES = ("popular", "thompson", "linucb", "myopic", "ask-k", "farsighted")
KEPT_FILE = Path(__file__).with_name("feed_baselines.npz")
KIND = "feed baselines"
VERSION = 1


def kept_hits(task: str, split: str, seed: int, model_hash: str) -> dict[str, NDArray[np.uint8]]:
    """[U] each baseline's hits in one run. Nothing, if none were kept for this seed or for this model of the task."""
    meta, arrays = _read_kept()
    if seed >= meta["seeds"] or meta["model_hashes"].get(task) != model_hash:
        return {}
    runs = {name: arrays[f"{split}.{task}.{name}"] for name in BASELINES}
    return {name: hits[seed % len(hits)] for name, hits in runs.items()}


def keep(suites: Iterable[FeedStandings], path: PathLike = KEPT_FILE) -> None:
    """Store the hits [seeds, U] of a run of the suite on each split. Where all seeds agree, only one row is stored."""
    meta: dict[str, Any] = {}
    arrays = {}
    for standings in suites:
        conditions = standings.conditions
        hashes = {name: task["model_hash"] for name, task in conditions["tasks"].items()}
        meta = {"suite": conditions["suite"], "seeds": conditions["seeds"], "model_hashes": hashes}
        for task, results in standings.tasks.items():
            for name, hits in results.hits.items():
                distinct = hits[:1] if (hits == hits[0]).all() else hits
                arrays[f"{conditions['split']}.{task}.{name}"] = distinct.astype(np.uint8)
    write_archive(path, KIND, VERSION, meta, arrays)


@cache
def _read_kept() -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    return read_archive(KEPT_FILE, KIND, VERSION)
