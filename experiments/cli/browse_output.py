"""What the `browse` commands print."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from coldstart_gym._util.text import printable

if TYPE_CHECKING:
    from coldstart_gym.agents.browse import RecommendedPage, Recommender
    from coldstart_gym.experiments.browse import Comparison


def say(text: str) -> None:
    """Print a remark on stderr, where it cannot get into the JSON."""
    typer.echo(printable(text), err=True)


def print_fit(recommender: "Recommender", learned: int, out: Path, *, json: bool) -> None:
    """The sizes of the routes in `out`, of whose clicks `learned` have just been added."""
    from coldstart_gym.agents.browse.privacy import MIN_VISITORS
    from coldstart_gym.experiments.reporting.report import print_json, print_table

    known = recommender.knowledge
    private = int(known.is_private.sum())
    if private:
        say(
            f"{private:,} page(s) have had fewer than {MIN_VISITORS} visitors, so they are not named or recommended "
            "yet; list those that are public with --pages"
        )
    sizes = {
        "clicks_learned": learned,
        "clicks": known.traffic.clicks,
        "pages": len(known.site.pages) - private,
        "private_pages": private,
        "new_pages": int(known.traffic.is_new.sum()),
        "links": len(known.site.links),
        "routes": len(known.routes),
    }
    if json:
        print_json({"file": str(out), "origin": recommender.origin, **sizes})
    else:
        headings = [name.replace("_", " ") for name in sizes]
        print_table(headings, [[f"{size:,}" for size in sizes.values()]], title=f"{out}, from {recommender.origin}")


def print_pages(recommended: Sequence["RecommendedPage"], title: str, *, json: bool) -> None:
    """A list of recommendations."""
    from coldstart_gym.experiments.reporting.report import print_json, print_table

    if json:
        print_json([entry._asdict() for entry in recommended])
        return
    rows = [
        (entry.page, f"{entry.score:.3f}", "yes" if entry.new else "", "yes" if entry.fallback else "")
        for entry in recommended
    ]
    print_table(["page", "score", "new", "fallback"], rows, title=title)


def print_comparison(results: "Comparison", *, json: bool) -> None:
    """The figures of a replay: over all pages, and over the new and the young ones."""
    from coldstart_gym.experiments.browse.metrics import NEW_PAGES, OVERALL
    from coldstart_gym.experiments.reporting.report import print_json, print_table

    def print_metrics(metrics: Sequence[str], title: str) -> None:
        rows = []
        for agent in results.tallies:
            estimates = [results.estimate(agent, metric) for metric in metrics]
            rows.append([agent, *("-" if math.isnan(estimate.mean) else estimate for estimate in estimates)])
        print_table(["agent", f"hit rate at {results.count}", *OVERALL[1 : len(metrics)]], rows, title=title)

    if json:
        print_json(results.rows())
        return
    if results.tallies:
        sizes = results.rows()[0]
        print_metrics(
            OVERALL, f"{results.origin}: {sizes['steps']:,} steps of {sizes['visits']:,} visits, 95% intervals"
        )
        print_metrics(NEW_PAGES, f"Pages with no visit in training: {sizes['new_steps']:,} steps")
        if sizes["young_steps"]:
            print_metrics(["young_hit_rate"], f"Pages under an hour old: {sizes['young_steps']:,} steps")
    for agent, reason in results.not_run.items():
        typer.echo(f"{agent} was not run: it {reason}")
