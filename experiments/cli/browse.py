"""`coldstart browse`: recommend from click streams."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coldstart_gym._util.errors import InputError
from coldstart_gym.experiments.cli.browse_output import print_comparison, print_fit, print_pages, say
from coldstart_gym.experiments.cli.options import (
    DateFormat,
    Encoding,
    ForceReport,
    Json,
    OutFolder,
    RatingColumn,
    Seed,
    TimeColumn,
    column_option,
)
from coldstart_gym.experiments.cli.out_file import ReportFolder, check_out

if TYPE_CHECKING:
    from coldstart_gym.browse import Site, Visits

app = typer.Typer(help="Recommend pages to an anonymous visitor from those opened so far.", rich_markup_mode=None)

Logs = Annotated[
    list[Path] | None,
    typer.Argument(help="Tables of clicks, files of paths or access logs.", show_default="a synthetic news site"),
]
Pages = Annotated[
    Path | None, typer.Option(help="A list of the site's public pages, which may be recommended at once.")
]
Links = Annotated[Path | None, typer.Option(help="A table of the site's links: source page, target page.")]
Categories = Annotated[Path | None, typer.Option(help="A table of pages and their categories.")]
Layout = Annotated[str, typer.Option(help="How the logs are laid out: table, paths or access; auto tells by looking.")]
VisitColumn = Annotated[str | None, column_option("The column of visits or visitors")]
VisitorColumn = Annotated[str | None, column_option("The column of visitors, if --visit holds sessions")]
PageColumn = Annotated[str | None, column_option("The column of pages")]
DwellColumn = Annotated[str | None, column_option("The column of seconds spent on each page")]
Idle = Annotated[float, typer.Option(help="End a visit after this many minutes without a click.")]
Count = Annotated[int, typer.Option(help="Put this many pages in a list.")]


@app.command()
def fit(
    context: typer.Context,
    logs: Logs = None,
    out: Annotated[Path, typer.Option(help="The file to keep what is learned in, called the routes file.")] = Path(
        "routes.npz"
    ),
    update: Annotated[bool, typer.Option("--update", help="Add the logs to the routes already in --out.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace routes that were learned from other logs.")] = False,
    pages: Pages = None,
    links: Links = None,
    categories: Categories = None,
    layout: Layout = "auto",
    visit: VisitColumn = None,
    visitor: VisitorColumn = None,
    page: PageColumn = None,
    time: TimeColumn = None,
    dwell: DwellColumn = None,
    rating: RatingColumn = None,
    idle: Idle = 30,
    encoding: Encoding = "utf-8",
    date_format: DateFormat = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Learn routes from click logs, or add logs to saved routes."""
    from coldstart_gym.browse import read_site
    from coldstart_gym.experiments.cli.routes_file import fit_routes, update_routes

    check_out(out, "routes", *logs or (), pages, links, categories)
    if update and force:
        raise InputError("--update adds to the routes and --force replaces them; give only one")
    site = read_site(links, categories, pages=pages, encoding=encoding)
    visits = None
    if logs:
        visits = _read_logs(logs, context)

    if update:
        if visits is None and not site.pages:
            raise InputError("--update needs a log, --pages, --links or --categories to add")
        recommender, learned = update_routes(out, visits, site, seed=seed)
    else:
        if visits is None:
            visits, site = _synthetic_site(seed, pages, links, categories, visit, visitor, page, time)
        recommender = fit_routes(out, visits, site, seed=seed, force=force)
        learned = len(visits.page)
    print_fit(recommender, learned, out, json=json)


@app.command()
def recommend(
    routes: Annotated[Path, typer.Argument(help="A routes file, written by `browse fit`.")],
    path: Annotated[list[str] | None, typer.Argument(help="The pages opened so far, oldest first.")] = None,
    count: Count = 5,
    agent: Annotated[str, typer.Option(help="Rank with blend, node, batch, markov or popular.")] = "blend",
    exclude: Annotated[list[str] | None, typer.Option(metavar="PAGE", help="Leave this page out; repeatable.")] = None,
    json: Json = False,
) -> None:
    """Recommend pages to a visitor who has opened the given ones."""
    from coldstart_gym.agents.browse import Recommender

    recommender = Recommender.load(routes)
    path = path or []
    recommended = recommender.explain(path, count, agent=agent, exclude=exclude or ())
    positions = recommender.knowledge.path_positions(path)
    if unknown := [name for name, position in zip(path, positions, strict=True) if position < 0]:
        say(f"not in {routes}: {', '.join(unknown)}")
    print_pages(recommended, f"{agent}, from {recommender.origin}", json=json)


@app.command()
def compare(
    context: typer.Context,
    logs: Logs = None,
    agents: Annotated[
        str | None, typer.Option(help="The agents to score, with commas between.", show_default="all")
    ] = None,
    count: Count = 5,
    periods: Annotated[int, typer.Option(help="Replay in this many periods, updating the agents in between.")] = 10,
    warmup: Annotated[float, typer.Option(help="Learn and tune on this share of the visits before scoring.")] = 0.5,
    hide: Annotated[float, typer.Option(help="Keep this share of the pages out of training, as if new.")] = 0,
    pages: Pages = None,
    links: Links = None,
    categories: Categories = None,
    demographics: Annotated[
        Path | None, typer.Option(help="A table of visitor, age, gender and job, for the triadic agent.")
    ] = None,
    layout: Layout = "auto",
    visit: VisitColumn = None,
    visitor: VisitorColumn = None,
    page: PageColumn = None,
    time: TimeColumn = None,
    dwell: DwellColumn = None,
    rating: RatingColumn = None,
    idle: Idle = 30,
    encoding: Encoding = "utf-8",
    date_format: DateFormat = None,
    seed: Seed = 0,
    out: OutFolder = None,
    force: ForceReport = False,
    json: Json = False,
) -> None:
    """Replay a log, and score how well each agent predicts it."""
    from coldstart_gym.browse import read_site
    from coldstart_gym.experiments import browse
    from coldstart_gym.experiments.reporting.report import can_plot, write_json

    folder = ReportFolder(out, ["browse.json", "browse.png"], logs or (), force)
    if logs:
        site = read_site(links, categories, pages=pages, encoding=encoding)
        visits = _read_logs(logs, context)
    else:
        visits, site = _synthetic_site(seed, pages, links, categories, demographics, visit, visitor, page, time)
    names = None if agents is None else [name.strip() for name in agents.split(",")]
    results = browse.compare(
        visits, site, names, count=count, periods=periods, warmup=warmup, hide=hide, seed=seed, show_progress=True
    )
    print_comparison(results, json=json)
    if out is not None and results.tallies:
        write_json(out / "browse.json", results.rows())
        folder.record()
        if can_plot():
            results.plot(out / "browse.png")


def _read_logs(logs: list[Path], context: typer.Context) -> "Visits":
    """Read the logs as the command's options say."""
    from coldstart_gym.browse import read_visits

    options = context.params
    say("reading")
    visits = read_visits(
        logs,
        layout=options["layout"],
        visit=options["visit"],
        visitor=options["visitor"],
        page=options["page"],
        time=options["time"],
        dwell=options["dwell"],
        rating=options["rating"],
        demographics=options.get("demographics"),
        idle_minutes=options["idle"],
        encoding=options["encoding"],
        date_format=options["date_format"],
    )
    _describe(visits)
    return visits


def _synthetic_site(seed: int, *log_options: object) -> tuple["Visits", "Site"]:
    """What stands in for a log, unless an option shows that the user meant to give one."""
    from coldstart_gym.browse import news_site

    if any(log_options):
        raise InputError("these options describe a log, but none was given; name the log first")
    visits, site = news_site(seed=seed)
    _describe(visits)
    return visits, site


def _describe(visits: "Visits") -> None:
    for note in visits.notes:
        say(note)
    say(f"{visits.origin}: {len(visits):,} visits, {len(visits.page):,} clicks")
