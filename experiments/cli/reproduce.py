"""`coldstart reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from coldstart_gym.experiments.cli.options import ForceReport, Json, Scheduler, Seed, Workers
from coldstart_gym.experiments.cli.out_file import ReportFolder

DEFAULT_FOLDER = Path("reproduction")


def reproduce(
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder for the report. An interrupted run resumes from it.")
    ] = DEFAULT_FOLDER,
    full: Annotated[
        bool, Option("--full", help="Run every experiment with the paper's 1,000 users a group. This takes days.")
    ] = False,
    tables: Annotated[
        str | None,
        Option(help="Run only these of the authors' rating tables, such as netflix-8,jester-4.", show_default="all 12"),
    ] = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    force: ForceReport = False,
) -> None:
    """Rerun the experiments of Rajapakse and Leith (RecSys 2022), with our agents beside theirs."""
    from coldstart_gym._util.errors import one_of
    from coldstart_gym.experiments.paper import document, printed
    from coldstart_gym.experiments.paper.error_ratios import error_ratio_tables
    from coldstart_gym.experiments.paper.protocol import ALLOWANCE, Scope
    from coldstart_gym.experiments.paper.run import run_protocol
    from coldstart_gym.experiments.reporting.report import print_json, print_table

    names = tuple(printed.ACCURACY)
    if tables:
        names = tuple(one_of("a table", name.strip(), printed.ACCURACY) for name in tables.split(","))
    subjects: list[object] = [*names, f"seed {seed}"]
    if full:
        subjects.append("full")
    folder = ReportFolder(out, ["report.md", "report.json"], subjects, force)
    protocol = Scope(allowance=None if full else ALLOWANCE, seed=seed, tables=names)
    found = run_protocol(protocol, show=True, workers=workers, store=out / "shards", scheduler=scheduler)
    document.write_report(found, out)
    folder.record()
    if as_json:
        print_json(document.as_json(found))
        return
    for title, note, columns, rows in error_ratio_tables(found):
        print_table(columns, rows, title=f"{title}, on Rajapakse and Leith's tables", note=note)
    print(f"{len(found.outcomes)} cells run and {len(found.left_out)} left out: see {out / 'report.md'}")
