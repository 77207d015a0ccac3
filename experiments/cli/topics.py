"""`coldstart topics`: a model's topics, as the table that `fit --topics` reads."""

from pathlib import Path
from typing import Annotated

import typer

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import spreadsheet_safe

EXAMPLES = 3


def topics(
    model: Annotated[Path, typer.Argument(help="The model file.")],
    out: Annotated[Path | None, typer.Option(help="The CSV file to write.", show_default="standard output")] = None,
) -> None:
    """List a model's topics as CSV. To rename, hide or add some, edit the file and give it to `fit --topics`."""
    from coldstart_gym.experiments.reporting.report import csv_text, write_text
    from coldstart_gym.models.files import read_model

    if not model.is_file():
        raise InputError(f"there is no model file {model}: `coldstart fit` makes one from ratings")
    if out is not None and out.exists():
        raise InputError(f"{out} exists, and may hold your changes; give --out another name")
    fitted = read_model(model)
    if not fitted.topics:
        raise InputError(f"{model} has no topics: `coldstart fit` finds them, unless it is given --independent")
    rows = []
    for topic in fitted.topics.values():
        examples = " | ".join(map(fitted.catalogue.title, topic.example_positions[:EXAMPLES].tolist()))
        cells = (topic.id, topic.name, topic.source, len(topic.positions), examples, "", "", "", "")
        rows.append([spreadsheet_safe(cell) for cell in cells])
    table = csv_text(["topic", "called", "source", "size", "examples", "name", "hide", "labels", "items"], rows)
    if out is None:
        typer.echo(table, nl=False)
    else:
        write_text(out, table)
