"""Write made-up ratings with the Netflix Prize's shape, to time `coldstart fit` on.

    python -m coldstart_gym.experiments.scripts.generate_ratings ratings.csv --users 480000

Each user rates about 208 of 17,770 items. Popularity and activity have long tails, and tastes lie around 16 centres.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer

from coldstart_gym._util.archive import atomic_write
from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.errors import require

ITEMS = 17_770
GROUPS = 16
TASTES = 6
RATINGS_PER_USER = 100_000_000 / 480_000
LARGEST_USER_ID = 2_649_429
BLOCK = 2000  # users at a time, which bounds the memory
FIRST_TIME = 940_000_000  # late 1999, in seconds
LAST_TIME = 1_130_000_000  # late 2005


def blocks(users: int, seed: int = 0) -> Iterator[dict[str, Ints]]:
    """Yield the columns of the table, a block of users at a time, with the rows of each block shuffled."""
    rng = np.random.default_rng(seed)
    popularity = rng.permutation((np.arange(ITEMS) + 150.0) ** -1.5)
    factors = rng.normal(size=(ITEMS, TASTES))
    quality = rng.normal(3.6, 0.4, ITEMS)
    centres = rng.normal(0, 0.22, (GROUPS, TASTES))
    activity = _scaled_activity(np.minimum(rng.lognormal(0, 1.1, users), 25), popularity)
    ids = np.sort(rng.choice(LARGEST_USER_ID, users, replace=False)) + 1
    tastes = centres[rng.integers(GROUPS, size=users)] + rng.normal(0, 0.08, (users, TASTES))
    generosity = rng.normal(0, 0.3, users)
    for start in range(0, users, BLOCK):
        probabilities = np.outer(activity[start : start + BLOCK].astype(np.float32), popularity.astype(np.float32))
        rated = rng.permutation(np.flatnonzero(rng.random(probabilities.shape, dtype=np.float32) < probabilities))
        user = start + rated // ITEMS
        item = rated % ITEMS
        liking = quality[item] + generosity[user] + np.einsum("ij,ij->i", tastes[user], factors[item])
        stars = rng.normal(liking, 0.8).round().clip(1, 5).astype(np.int64)
        times = rng.integers(FIRST_TIME, LAST_TIME, len(user))
        yield {"user_id": ids[user], "movie_id": item + 1, "rating": stars, "timestamp": times}


def _scaled_activity(activity: Floats, popularity: Floats) -> Floats:
    """Scale the users' activity so that probabilities of activity x popularity, cut at 1, give enough ratings."""
    # 400 quantiles stand for all users. The cut makes the total grow slower than the scale, so it takes several steps.
    probabilities = np.outer(np.quantile(activity, (np.arange(400) + 0.5) / 400), popularity)
    scale = 1.0
    for _ in range(30):
        scale *= RATINGS_PER_USER / np.minimum(scale * probabilities, 1).sum(1).mean()
    return scale * activity


def main(out: Path, users: int = 480_000) -> None:
    """Write the CSV file."""
    arrow = require("pyarrow", "dev")
    csv = require("pyarrow.csv", "dev")
    with atomic_write(out) as file:
        for index, columns in enumerate(blocks(users)):
            csv.write_csv(arrow.table(columns), file, csv.WriteOptions(include_header=index == 0))


if __name__ == "__main__":
    typer.run(main)
