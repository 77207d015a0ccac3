"""`coldstart browse`: recommend from click streams."""

from pathlib import Path
from typing import Annotated

import typer

from coldstart_gym._util.errors import InputError
from coldstart_gym.experiments.cli.browse_inputs import LogFlags
from coldstart_gym.experiments.cli.browse_output import print_comparison, print_fit, print_pages, say
from coldstart_gym.experiments.cli.options import ForceReport, Json, OutFolder, Seed, with_flags
from coldstart_gym.experiments.cli.out_file import ReportFolder, check_out

app = typer.Typer(help="Recommend pages to an anonymous visitor from those opened so far.", rich_markup_mode=None)

Logs = Annotated[
    list[Path] | None,
    typer.Argument(help="Tables of clicks, files of paths or access logs.", show_default="a synthetic news site"),
]
Count = Annotated[int, typer.Option(help="Put this many pages in a list.")]


@app.command()
@with_flags("inputs", LogFlags)
def fit(
    logs: Logs = None,
    out: Annotated[Path, typer.Option(help="The file to keep what is learned in, called the routes file.")] = Path(
        "routes.npz"
    ),
    update: Annotated[bool, typer.Option("--update", help="Add the logs to the routes already in --out.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace routes that were learned from other logs.")] = False,
    seed: Seed = 0,
    json: Json = False,
    *,
    inputs: LogFlags,
) -> None:
    """Learn routes from click logs, or add logs to saved routes."""
    from coldstart_gym.experiments.cli.routes_file import fit_routes, update_routes

    check_out(out, "routes", *logs or (), inputs.pages, inputs.links, inputs.categories)
    if update and force:
        raise InputError("--update adds to the routes and --force replaces them; give only one")
    site = inputs.read_site()
    visits = None
    if logs:
        visits = inputs.read_logs(logs)

    if update:
        if visits is None and not site.pages:
            raise InputError("--update needs a log, --pages, --links or --categories to add")
        recommender, learned = update_routes(out, visits, site, seed=seed)
    else:
        if visits is None:
            visits, site = inputs.synthetic_site(seed)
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
@with_flags("inputs", LogFlags)
def compare(
    logs: Logs = None,
    agents: Annotated[
        str | None, typer.Option(help="The agents to score, with commas between.", show_default="all")
    ] = None,
    count: Count = 5,
    periods: Annotated[int, typer.Option(help="Replay in this many periods, updating the agents in between.")] = 10,
    warmup: Annotated[float, typer.Option(help="Learn and tune on this share of the visits before scoring.")] = 0.5,
    hide: Annotated[float, typer.Option(help="Keep this share of the pages out of training, as if new.")] = 0,
    demographics: Annotated[
        Path | None, typer.Option(help="A table of visitor, age, gender and job, for the triadic agent.")
    ] = None,
    seed: Seed = 0,
    out: OutFolder = None,
    force: ForceReport = False,
    json: Json = False,
    *,
    inputs: LogFlags,
) -> None:
    """Replay a log, and score how well each agent predicts it."""
    from coldstart_gym.experiments import browse
    from coldstart_gym.experiments.reporting.report import can_plot, write_json

    folder = ReportFolder(out, ["browse.json", "browse.png"], logs or (), force)
    if logs:
        site = inputs.read_site()
        visits = inputs.read_logs(logs, demographics)
    else:
        visits, site = inputs.synthetic_site(seed, demographics)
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
