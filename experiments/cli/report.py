"""`coldstart report`: what became of the users in a record."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import printable
from coldstart_gym.experiments.cli.options import Json
from coldstart_gym.experiments.cli.out_file import ReportFolder


def report(
    record: Annotated[Path, Argument(help="A file that `coldstart serve --record` wrote. The server may be running.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the report to an .html page or a .json file.")
    ] = None,
    outcome: Annotated[
        str | None,
        Option(metavar="NAME", help="The outcome that the headline is about.", show_default="your commonest"),
    ] = None,
    json: Json = False,
    force: Annotated[bool, Option("--force", help="Replace a file that is no report on this record.")] = False,
) -> None:
    """Compare the arms of an experiment: outcomes, completion, where users leave, time taken and answer rates."""
    from coldstart_gym.data.record.tallies import read_tallies
    from coldstart_gym.experiments.live.analysis import analyse
    from coldstart_gym.experiments.live.report_page import report_page
    from coldstart_gym.experiments.reporting.page import print_page
    from coldstart_gym.experiments.reporting.report import print_json, write_json

    suffix = "" if out is None else out.suffix.lower()
    if out is not None and (
        suffix not in (".html", ".htm", ".json") or out.is_dir() or out.resolve() == record.resolve()
    ):
        raise InputError(f"--out takes a new file whose name ends in .html or .json, not {out}")
    folder = ReportFolder(out and out.parent, [out.name] if out else [], [record], force)

    studies = analyse(read_tallies(record))
    page = report_page(record.name, studies, outcome)
    figures = {"studies": [study.to_dict() for study in studies]}
    if json:
        print_json(figures)
    else:
        print_page(page)
    if out is not None:
        out.parent.mkdir(parents=True, exist_ok=True)
        if suffix == ".json":
            write_json(out, figures)
        else:
            page.write(out)
        folder.record()
        echo(printable(f"wrote {out}"), err=True)
