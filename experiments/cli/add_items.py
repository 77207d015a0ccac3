"""`coldstart add-items`: make new items recommendable without a refit."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import listed, printable
from coldstart_gym.experiments.cli.options import Embeddings, Encoding, ItemAttributes, column_option
from coldstart_gym.experiments.cli.out_file import check_out, locked

if TYPE_CHECKING:
    from coldstart_gym.catalogue import Catalogue
    from coldstart_gym.models.stored import StoredModel

MAX_IDS = 5  # on a line


def add_items(
    model: Annotated[Path, typer.Argument(help="The model file.")],
    items: Annotated[
        Path | None, typer.Argument(help="A table of item ids, with the columns that the model was fitted with.")
    ] = None,
    attributes: ItemAttributes = None,
    embeddings: Embeddings = None,
    out: Annotated[Path | None, typer.Option(help="The model file to write.", show_default="MODEL itself")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace another model at --out.")] = False,
    item_id: Annotated[str | None, column_option("The column of ids")] = None,
    title: Annotated[str | None, column_option("The column of titles")] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Add new items to a fitted model, and update the titles, attributes and stock of those that it has."""
    from coldstart_gym.data.items import read_items
    from coldstart_gym.data.items.additions import without_withheld
    from coldstart_gym.experiments.cli.model_file import save_with_added_items
    from coldstart_gym.fitting.item_file import availability_notes
    from coldstart_gym.models.files import read_model

    if not model.is_file():
        raise InputError(f"there is no model file {model}: `coldstart fit` makes one from ratings")
    out = out or model
    check_out(out, "model", items, embeddings)
    if out.exists() and not out.samefile(model) and not force:
        raise InputError(f"{out} exists; give --out another name, or replace it with --force")
    with locked(out):  # two commands at once would each write the model without the other's items
        before = read_model(model)
        table = None
        if items is not None:
            like = before.catalogue.attributes
            table = read_items(items, item=item_id, title=title, attributes=attributes, encoding=encoding, like=like)
            table = without_withheld(table, like)
            for note in table.notes():
                typer.echo(printable(note), err=True)
        after = before.add_items(table, embeddings=embeddings, encoding=encoding)
        save_with_added_items(after, before.items, model, out)

    choices = after.catalogue.attributes.choices
    if table and choices and (excluded := sorted(set(choices.excluded).intersection(table.ids))):
        typer.echo(printable(f"left out {listed(excluded)}, as the fit's --exclude-items did"), err=True)
    for note in availability_notes(after.catalogue):
        typer.echo(printable(note), err=True)
    added = after.items - before.items
    unlinked = _count_unlinked(after, before.items)
    typer.echo(printable(f"added {added:,} new item(s), which makes {after.items:,}; wrote {out}"))
    if table is not None:
        _print_changes(before.catalogue, after.catalogue, table.ids)
    if unlinked:
        typer.echo(f"{unlinked:,} of them share no label, word or embedding with any rated item, and will rank low")


def _print_changes(before: "Catalogue", after: "Catalogue", given: list[str]) -> None:
    from coldstart_gym.catalogue.changes import changes_between

    changes = changes_between(before, after, after.known(given))
    kinds = {
        "added": changes.added,
        **{f"changed {column}": positions for column, positions in changes.by_column.items()},
        "sold out": changes.sold_out,
        "back in stock": changes.back_in_stock,
        "withdrawn": changes.withdrawn,
        "published": changes.published,
    }
    for kind, positions in kinds.items():
        if len(positions):
            typer.echo(
                printable(f"  {kind}: {len(positions):,} ({listed(list(map(str, after.ids[positions])), MAX_IDS)})")
            )
    typer.echo(f"  unchanged: {len(changes.unchanged):,}")


def _count_unlinked(model: "StoredModel", first: int) -> int:
    """How many of the items from the position `first` on resemble no rated item."""
    from coldstart_gym.models.tastes.model import TasteModel

    if model.has_part(TasteModel):
        return int((model.part(TasteModel).arrays["link_counts"][first:] == 0).sum())
    features = model.catalogue.features
    return model.items - first if features is None else int((features[first:].count_nonzero(axis=1) == 0).sum())
