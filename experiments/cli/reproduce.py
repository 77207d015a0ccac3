"""`coldstart reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from coldstart_gym.experiments.cli.options import Json, Scheduler, Seed, Workers
from coldstart_gym.experiments.cli.out_file import check_out_folder


def reproduce(
    out: Annotated[Path, Option(metavar="DIR", help="For the report. An interrupted run resumes from it.")] = Path(
        "reproduction"
    ),
    full: Annotated[bool, Option("--full", help="Give every cell the paper's users. This takes days.")] = False,
    tables: Annotated[str | None, Option(help="Only these, such as netflix-8,jester-4.", show_default="all 12")] = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Reproduce the MCTS paper's tables and figures, with our planners beside them."""
    from coldstart_gym._util.errors import one_of
    from coldstart_gym.experiments.paper import document, printed
    from coldstart_gym.experiments.paper.protocol import ALLOWANCE, Protocol
    from coldstart_gym.experiments.paper.run import run_protocol
    from coldstart_gym.experiments.paper.tables import headline
    from coldstart_gym.experiments.reporting.report import print_json, print_table

    check_out_folder(out)
    names = [one_of("a table", name.strip(), printed.ACCURACY) for name in tables.split(",")] if tables else None
    protocol = Protocol(None if full else ALLOWANCE, seed, tuple(names or printed.ACCURACY))
    found = run_protocol(protocol, show=True, workers=workers, store=out / "shards", scheduler=scheduler)
    document.write_report(found, out)
    if as_json:
        print_json(document.as_json(found))
    else:
        title, note, columns, rows = headline(found)
        note += f"\n{len(found.outcomes)} cells run and {len(found.left_out)} left out: see {out / 'report.md'}"
        print_table(columns, rows, title=f"{title}, on Rajapakse and Leith's tables", note=note)
