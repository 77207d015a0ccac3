"""Write a routes file without losing what it held. Routes may outlive the logs that they were learned from."""

from pathlib import Path

from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.browse import Recommender
from coldstart_gym.browse import Site, Visits
from coldstart_gym.experiments.cli.browse_output import say
from coldstart_gym.experiments.cli.out_file import locked


def fit_routes(out: Path, visits: Visits, site: Site, *, seed: int, force: bool) -> Recommender:
    """Fit from scratch. Without `force`, only routes that these inputs rebuild are replaced."""
    with locked(out):
        if not force and out.exists() and out.stat().st_size:
            old = Recommender.load(out)
            if not old.can_be_rebuilt_from(visits, site):
                raise InputError(
                    f"{out} holds clicks or links that these inputs lack, first learned from {old.origin}; "
                    "add to it with --update, replace it with --force, or give --out another name"
                )
        say("learning")
        recommender = Recommender.fit(visits, site, seed=seed)
        recommender.save(out)
    return recommender


def update_routes(out: Path, visits: Visits | None, site: Site, *, seed: int) -> tuple[Recommender, int]:
    """Add to the routes in `out`. Returns them, and how many of the clicks were new."""
    with locked(out):
        recommender = Recommender.load(out)
        say("learning")
        learned = recommender.update(visits, site, seed=seed)
        recommender.save(out)
    if visits is not None and learned < len(visits.page):
        say(f"skipped {len(visits.page) - learned:,} clicks that {out} has learned before")
    return recommender, learned
