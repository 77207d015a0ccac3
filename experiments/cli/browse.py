"""`coldstart browse`: recommend from click streams."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import printable
from coldstart_gym.experiments.cli.options import (
    DateFormat,
    Encoding,
    Json,
    OutFolder,
    RatingColumn,
    Seed,
    TimeColumn,
    column_option,
)
from coldstart_gym.experiments.cli.out_file import check_out, check_out_folder

if TYPE_CHECKING:
    from coldstart_gym.browse import Site, Visits
    from coldstart_gym.experiments.browse import Comparison

app = typer.Typer(help="Recommend pages from an anonymous visitor's path.", rich_markup_mode=None)


Logs = Annotated[
    list[Path] | None,
    typer.Argument(help="Tables of clicks, files of paths or access logs.", show_default="a synthetic news site"),
]
Links = Annotated[Path | None, typer.Option(help="A table of source and target pages.")]
Categories = Annotated[Path | None, typer.Option(help="A table of pages and their categories.")]
Layout = Annotated[str, typer.Option(help="auto, table, paths or access.")]
Visit = Annotated[str | None, column_option("The visits or visitors")]
Page = Annotated[str | None, column_option("The pages")]
Dwell = Annotated[str | None, column_option("The seconds on each page")]
Idle = Annotated[float, typer.Option(help="Minutes without a click that end a visit.")]
Count = Annotated[int, typer.Option(help="Pages in a list.")]


@app.command()
def fit(
    logs: Logs = None,
    out: Annotated[Path, typer.Option(help="The routes file to write.")] = Path("routes.npz"),
    update: Annotated[bool, typer.Option("--update", help="Add the logs to the routes already in --out.")] = False,
    links: Links = None,
    categories: Categories = None,
    layout: Layout = "auto",
    visit: Visit = None,
    page: Page = None,
    time: TimeColumn = None,
    dwell: Dwell = None,
    rating: RatingColumn = None,
    idle: Idle = 30,
    encoding: Encoding = "utf-8",
    date_format: DateFormat = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Learn routes from logs, or add new logs to saved routes."""
    from coldstart_gym.agents.browse import Recommender
    from coldstart_gym.browse import read_site
    from coldstart_gym.experiments.reporting.report import print_json, print_table

    check_out(out, "routes", *logs or (), links, categories)
    if update and not (logs or links or categories):
        raise InputError("--update needs a log, --links or --categories to add")
    if not update:
        _keep_accumulated(out)
    recommender = Recommender.load(out) if update else None
    if recommender and not logs:
        learned = recommender.update(None, read_site(links, categories, encoding=encoding))
    else:
        columns = {"visit": visit, "page": page, "time": time, "dwell": dwell, "rating": rating}
        reading = {"layout": layout, "idle_minutes": idle, "date_format": date_format, **columns}
        visits, site = _read(logs, links, categories, encoding, seed, reading)
        _say("learning")
        if recommender is None:
            recommender, learned = Recommender.fit(visits, site, seed=seed), len(visits.page)
        elif (learned := recommender.update(visits, site, seed=seed)) < len(visits.page):
            _say(f"skipped {len(visits.page) - learned:,} clicks that {out} has learned before")
    recommender.save(out)

    known = recommender.knowledge
    sizes = {"clicks_learned": learned, "clicks": known.traffic.clicks, "pages": len(known.site.pages)}
    sizes |= {"new_pages": int(known.traffic.is_new.sum()), "links": len(known.site.links), "routes": len(known.routes)}
    if json:
        print_json({"file": str(out), "origin": recommender.origin, **sizes})
    else:
        headings = [name.replace("_", " ") for name in sizes]
        print_table(headings, [[f"{size:,}" for size in sizes.values()]], title=f"{out}, from {recommender.origin}")


@app.command()
def recommend(
    routes: Annotated[Path, typer.Argument(help="A file from `browse fit`.")],
    path: Annotated[list[str] | None, typer.Argument(help="The pages opened so far, oldest first.")] = None,
    count: Count = 5,
    agent: Annotated[str, typer.Option(help="blend, node, batch, markov or popular.")] = "blend",
    exclude: Annotated[list[str] | None, typer.Option(metavar="PAGE", help="Leave this page out; repeatable.")] = None,
    json: Json = False,
) -> None:
    """Recommend pages for a visitor's path."""
    from coldstart_gym.agents.browse import Recommender
    from coldstart_gym.experiments.reporting.report import print_json, print_table

    recommender, path = Recommender.load(routes), path or []
    pages = recommender.recommend(path, count, agent=agent, exclude=exclude or ())
    site, is_new = recommender.knowledge.site, recommender.knowledge.traffic.is_new
    if unknown := [name for name, at in zip(path, site.positions(path), strict=True) if at < 0]:
        _say(f"not in {routes}: {', '.join(unknown)}")
    rows = list(zip(pages, is_new[site.positions(pages)], strict=True))
    if json:
        print_json([{"page": page, "new": new} for page, new in rows])
    else:
        cells = [(page, "yes" if new else "") for page, new in rows]
        print_table(["page", "new"], cells, title=f"{agent}, from {recommender.origin}")


@app.command()
def compare(
    logs: Logs = None,
    agents: Annotated[str | None, typer.Option(help="Names, separated by commas.", show_default="all")] = None,
    count: Count = 5,
    periods: Annotated[int, typer.Option(help="Agents are updated between periods.")] = 10,
    warmup: Annotated[float, typer.Option(help="The share of visits before the first period.")] = 0.5,
    hide: Annotated[float, typer.Option(help="A share of the pages to keep out of training.")] = 0,
    links: Links = None,
    categories: Categories = None,
    demographics: Annotated[Path | None, typer.Option(help="A table of visitor, age, gender and job.")] = None,
    layout: Layout = "auto",
    visit: Visit = None,
    page: Page = None,
    time: TimeColumn = None,
    dwell: Dwell = None,
    rating: RatingColumn = None,
    idle: Idle = 30,
    encoding: Encoding = "utf-8",
    date_format: DateFormat = None,
    seed: Seed = 0,
    out: OutFolder = None,
    json: Json = False,
) -> None:
    """Replay a log in successive periods and score every agent."""
    from coldstart_gym.experiments import browse
    from coldstart_gym.experiments.reporting.report import print_json, write_json

    check_out_folder(out)
    columns = {"visit": visit, "page": page, "time": time, "dwell": dwell, "rating": rating}
    reading = {"layout": layout, "idle_minutes": idle, "date_format": date_format, "demographics": demographics}
    visits, site = _read(logs, links, categories, encoding, seed, reading | columns)
    names = None if agents is None else [name.strip() for name in agents.split(",")]
    results = browse.compare(
        visits, site, names, count=count, periods=periods, warmup=warmup, hide=hide, seed=seed, show_progress=True
    )
    if json:
        print_json(results.rows())
    else:
        _print_comparison(results)
    if out is not None and results.tallies:
        write_json(out / "browse.json", results.rows())
        from coldstart_gym.experiments.reporting.report import can_plot

        if can_plot():
            results.plot(out / "browse.png")


def _say(text: str) -> None:
    typer.echo(printable(text), err=True)


def _read(
    logs: list[Path] | None,
    links: Path | None,
    categories: Path | None,
    encoding: str,
    seed: int,
    reading: dict[str, Any],
) -> tuple["Visits", "Site"]:
    from coldstart_gym import browse

    if logs:
        _say("reading")
        site = browse.read_site(links, categories, encoding=encoding)
        visits = browse.read_visits(logs, encoding=encoding, **reading)
    elif links or categories or any(reading.get(name) for name in ("visit", "page", "time", "demographics")):
        raise InputError("these options describe a log, but none was given; name the log first")
    else:
        visits, site = browse.news_site(seed=seed)
    for note in *visits.notes, f"{visits.origin}: {len(visits):,} visits, {len(visits.page):,} clicks":
        _say(note)
    return visits, site


def _keep_accumulated(out: Path) -> None:
    """Updated routes may outlive their logs, so a forgotten --update must not replace them."""
    from coldstart_gym.agents.browse import Recommender

    try:
        logs = len(Recommender.load(out).ledger)
    except (InputError, FileNotFoundError):
        return
    if logs > 1:
        raise InputError(f"{out} holds {logs} logs; add to it with --update, or delete it to start again")


def _print_comparison(results: "Comparison") -> None:
    from coldstart_gym.experiments.browse.metrics import OVERALL
    from coldstart_gym.experiments.reporting.report import print_table

    def print_metrics(prefix: str, title: str) -> None:
        estimates = {agent: [results.estimate(agent, prefix + name) for name in OVERALL] for agent in results.tallies}
        rows = [[agent, *(cell if cell.mean >= 0 else "-" for cell in row)] for agent, row in estimates.items()]
        print_table(["agent", f"hit rate at {results.count}", *OVERALL[1:]], rows, title=title)

    if results.tallies:
        first = results.rows()[0]
        print_metrics("", f"{results.origin}: {first['steps']:,} steps of {first['visits']:,} visits, 95% intervals")
        print_metrics("new_", f"New pages only: {first['new_steps']:,} steps")
    for agent, reason in results.not_run.items():
        typer.echo(f"{agent} was not run: it {reason}")
