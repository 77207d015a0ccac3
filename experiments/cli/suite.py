"""`coldstart suite`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from coldstart_gym.experiments.cli.options import ForceReport, Json, Scheduler, Workers, agent_names, comma_list
from coldstart_gym.experiments.cli.out_file import ReportFolder


def suite(
    agents: Annotated[
        str,
        Option(
            help="Names, module:name or files, with commas between. {task} and {seed} in a file's name are filled in."
        ),
    ] = "tuned-list,taste",
    seeds: Annotated[int, Option(help="How many runs of each task, from seed 0.")] = 5,
    tasks: Annotated[
        str | None, Option(help="Only these tasks, such as books-questions,shop-screens.", show_default="all six")
    ] = None,
    populations: Annotated[
        str, Option(help="Whom to meet. Real users are downloaded, unless COLDSTART_DATA holds them.")
    ] = "simulated,real",
    users: Annotated[int, Option(help="Simulated users in each run.")] = 1000,
    workers: Workers = None,
    scheduler: Scheduler = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write suite.json here. An interrupted run resumes from it.")
    ] = None,
    force: ForceReport = False,
    as_json: Json = False,
) -> None:
    """Score agents by the recommendations that their questions lead to, on simulated and on real users."""
    from coldstart_gym.experiments.reporting.report import print_json
    from coldstart_gym.experiments.suite.recommend import TASKS, run_recommend_suite

    names = agent_names(agents)
    folder = ReportFolder(out, ["suite.json"], names, force)
    standings = run_recommend_suite(
        names,
        seeds=seeds,
        tasks=TASKS if tasks is None else comma_list(tasks),
        populations=comma_list(populations),
        users=users,
        workers=workers,
        store=out and out / "shards",
        scheduler=scheduler,
        progress=True,
    )
    if as_json:
        print_json(standings.to_dict())
    else:
        standings.print()
    if out is not None:
        standings.save(out)
        folder.record()
