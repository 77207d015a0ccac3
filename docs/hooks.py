"""MkDocs hooks for the parts of the reference that mkdocstrings cannot read from the source."""

from dataclasses import fields
from typing import Any

import griffe
import typer
from typer.cli import get_docs_for_click

from coldstart_gym import TasteSettings
from coldstart_gym.experiments.cli.main import app


class DescribeFit(griffe.Extension):
    """`fit` gets the signature and the docstring of `fit_in_detail` only at run time, so give them to it here too."""

    def on_module_members(self, *, mod: griffe.Module, **_: Any) -> None:
        if mod.path == "coldstart_gym.fitting.pipeline":
            detailed = mod["fit_in_detail"]
            mod.set_member("fit", griffe.Function("fit", parameters=detailed.parameters, docstring=detailed.docstring))


def commands() -> str:
    """The `--help` of every command, as Typer writes it in Markdown."""
    root = typer.main.get_group(app)
    context = typer.Context(root)
    return "".join(
        get_docs_for_click(obj=command, ctx=context, indent=1, call_prefix="coldstart")
        for command in root.commands.values()
    )


def taste_settings() -> str:
    """A table with a row for each field of `TasteSettings`."""
    rows = ["| setting | default | range | meaning |", "|---|---|---|---|"]
    for setting in fields(TasteSettings):
        default = "a table" if isinstance(setting.default, tuple) else f"{setting.default:g}"
        low, high = setting.metadata["range"]
        rows.append(f"| `{setting.name}` | {default} | {low:g} to {high:g} | {setting.metadata['meaning']} |")
    return "\n".join(rows)


GENERATED = {"<!-- commands -->": commands, "<!-- taste settings -->": taste_settings}


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Replace each marker in a page with the text that it stands for."""
    for marker, write in GENERATED.items():
        if marker in markdown:
            markdown = markdown.replace(marker, write())
    return markdown
