"""Remake the embedded `jester-G` and `goodreads-G` models.

    COLDSTART_DATA=data python -m coldstart_gym.experiments.scripts.embed_fitted

The folder must hold `jester/` (the three zips of Jester data set 1) and `goodbooks/` (a ratings file).
The shipped models had all 4,136,360 ratings of Jester, and 298,176 by 2,672 users of goodbooks-10k.
"""

import os
from pathlib import Path

from coldstart_gym.data.models import EMBEDDED_FOLDER
from coldstart_gym.data.ratings import Ratings, read_ratings
from coldstart_gym.fitting import fit
from coldstart_gym.fitting.groups.distinguishers import distinguishers
from coldstart_gym.models.groups.model import GroupModel

GROUPS = (4, 8, 16, 32)
SEED = 0
MAX_BUDGET = 25
MAX_QUESTIONS = 500
FAMILIES = {
    "jester": ("jester", "fitted by this package to Jester data set 1 (Goldberg et al., 2001)"),
    "goodreads": ("goodbooks", "fitted by this package to 5% of the users of goodbooks-10k (Zajac, CC BY-SA 4.0)"),
}


def paper_style(ratings: Ratings, groups: int, name: str, origin: str) -> GroupModel:
    """The paper's kind of model: independent Gaussians, cut to the distinguishers, with equally likely groups."""
    model = fit(ratings, groups, SEED, independent=True)
    assert model.seen is not None
    kept = distinguishers(model.mean, model.variance, model.seen, MAX_BUDGET, MAX_QUESTIONS)
    return GroupModel(
        model.mean[:, kept],
        model.variance[:, kept],
        seen=model.seen[:, kept],
        item_ids=model.item_ids[kept],
        scale=model.scale,
        name=name,
        origin=origin,
    )


def main() -> None:
    if "COLDSTART_DATA" not in os.environ:
        raise SystemExit("set COLDSTART_DATA to the folder that holds jester/ and goodbooks/")
    for family, (folder, origin) in FAMILIES.items():
        ratings = read_ratings(Path(os.environ["COLDSTART_DATA"], folder))
        for groups in GROUPS:
            model = paper_style(ratings, groups, f"{family}-{groups}", origin)
            model.save(EMBEDDED_FOLDER / f"{model.name}.npz")
            print(model)


if __name__ == "__main__":
    main()
