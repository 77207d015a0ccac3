"""`coldstart suite`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from coldstart_gym._util.errors import InputError, one_of
from coldstart_gym.experiments.cli.options import ForceReport, Json, Scheduler, Workers, agent_names, comma_list
from coldstart_gym.experiments.cli.out_file import ReportFolder

USUAL_AGENTS = {"recommend": ["tuned-list", "taste"], "feed": []}


def suite(
    name: Annotated[
        str,
        Argument(
            metavar="[SUITE]",
            help="The benchmark: recommend (the list that the questions lead to) or feed (the hits in a first feed).",
        ),
    ] = "recommend",
    agents: Annotated[
        str | None,
        Option(
            help="Agents' names, files or module:name, separated by commas. A file name may hold {task} and {seed}.",
            show_default="tuned-list,taste; feed always adds its baselines",
        ),
    ] = None,
    seeds: Annotated[int, Option(help="How many runs of each task, from seed 0.")] = 5,
    tasks: Annotated[
        str | None,
        Option(help="Only these tasks, such as shop-screens or toys, or a .json file of your own.", show_default="all"),
    ] = None,
    split: Annotated[str, Option(help="Which users to play: validation while you tune, then test.")] = "test",
    against: Annotated[
        str | None,
        Option(help="Compare the others with this agent, user by user.", show_default="the first; in feed, myopic"),
    ] = None,
    populations: Annotated[
        str | None,
        Option(
            help="For recommend: simulated users, real ones, or both. Real ones are downloaded on first use.",
            show_default="simulated,real",
        ),
    ] = None,
    users: Annotated[int | None, Option(help="For recommend: simulated users in a run.", show_default="1000")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write suite.json here. An interrupted run resumes from it.")
    ] = None,
    force: ForceReport = False,
    as_json: Json = False,
) -> None:
    """Score agents on a fixed set of tasks, and compare them user by user."""
    from coldstart_gym.experiments.reporting.report import print_json
    from coldstart_gym.experiments.suite import run_feed_suite, run_recommend_suite
    from coldstart_gym.experiments.suite.feed_baselines import BASELINES

    is_feed = one_of("the suite", name, USUAL_AGENTS) == "feed"
    if is_feed and (populations is not None or users is not None):
        raise InputError("--populations and --users belong to the recommend suite: leave them out")
    names = USUAL_AGENTS[name] if agents is None else agent_names(agents)
    if against is not None:
        one_of("--against", against, [*names, *BASELINES] if is_feed else names)
    # A report on another suite or split is no earlier version of this one.
    subjects = [f"{agent} in {name}, {split}" for agent in ("", *names)] if is_feed or split != "test" else names
    folder = ReportFolder(out, ["suite.json"], subjects, force)

    lists = {"tasks": tasks, "populations": populations}
    options: dict[str, Any] = {option: comma_list(text) for option, text in lists.items() if text is not None}
    if users is not None:
        options["users"] = users
    standings = (run_feed_suite if is_feed else run_recommend_suite)(
        names,
        seeds=seeds,
        split=split,
        workers=workers,
        store=out and out / "shards",
        scheduler=scheduler,
        progress=True,
        **options,
    )
    if as_json:
        print_json(standings.to_dict())
    else:
        standings.print(against)
    if out is not None:
        standings.save(out)
        folder.record()
