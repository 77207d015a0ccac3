"""`coldstart fit`: from a ratings file to a model file."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import printable
from coldstart_gym.data.ratings.options import ReadingOptions
from coldstart_gym.experiments.cli.compile_ahead import compiling_ahead
from coldstart_gym.experiments.cli.options import (
    Embeddings,
    ItemAttributes,
    Json,
    Seed,
    Settings,
    column_option,
    parsed_settings,
    with_reading_options,
)
from coldstart_gym.experiments.cli.out_file import check_out


@with_reading_options
def fit(
    command: typer.Context,
    ratings: Annotated[
        Path | None,
        typer.Argument(
            help="A table of user, item and perhaps rating, or a data set's folder. "
            "With few ratings or none, the model is guessed from --items."
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="The model file to write.")] = Path("model.npz"),
    force: Annotated[
        bool, typer.Option("--force", help="Replace the model at --out even if it was fitted to other data.")
    ] = False,
    items: Annotated[
        Path | None, typer.Option(help="A table of item ids, with their titles and any other columns.")
    ] = None,
    attributes: ItemAttributes = None,
    embeddings: Embeddings = None,
    groups: Annotated[
        int | None, typer.Option(help="The number of user groups. By default, the fit chooses it on held-out users.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(help="A table of users and their groups, to use your own clustering.")
    ] = None,
    users: Annotated[
        Path | None,
        typer.Option(
            help="A table of what you know about each user, such as a country. Interviews can then start from that."
        ),
    ] = None,
    askable: Annotated[Path | None, typer.Option(help="A file of the item ids that may be asked about.")] = None,
    max_budget: Annotated[int, typer.Option(help="The most questions that an interview will ask.")] = 25,
    answers: Annotated[
        list[str] | None,
        typer.Option(
            help="The kind of answer to ask for: ratings, stars, likes or pairs. By default, the kind in the ratings. "
            "The flag also takes a record from `coldstart serve --record`, to learn from. Repeat it to give both."
        ),
    ] = None,
    topics: Annotated[
        Path | None, typer.Option(help="A table of topics to rename, hide or add, as `coldstart topics` writes it.")
    ] = None,
    independent: Annotated[
        bool, typer.Option("--independent", help="Fit only groups of users, and no model of individual tastes.")
    ] = False,
    settings: Settings = None,
    seed: Seed = 0,
    json: Json = False,
    item_id: Annotated[str | None, column_option("The column of ids in --items")] = None,
    title: Annotated[str | None, column_option("The column of titles in --items")] = None,
    user_id: Annotated[str | None, column_option("The column of ids in --users and --labels")] = None,
    context: Annotated[
        list[str] | None, column_option("The column of contexts in --users (repeat the flag to combine several)")
    ] = None,
    label: Annotated[str | None, column_option("The column of groups in --labels")] = None,
    *,
    reading: ReadingOptions,
) -> None:
    """Fit a model to your users' ratings, purchases or clicks. If you have none yet, give only --items."""
    if not independent:
        command.with_resource(compiling_ahead())

    from coldstart_gym.data.items import find_items_file
    from coldstart_gym.data.user_attributes import CONTEXT, LABEL, read_user_attribute
    from coldstart_gym.experiments.cli import model_file
    from coldstart_gym.experiments.cli.fit_summary import print_summary
    from coldstart_gym.fitting import fit_in_detail
    from coldstart_gym.fitting.item_file import read_ratings_and_items
    from coldstart_gym.models.tastes.settings import TasteSettings

    if ratings is not None:
        items = items or find_items_file(ratings)
    kind, recorded = _kind_and_record(answers or [])
    taste_settings = TasteSettings.of(parsed_settings(settings)) if settings else None
    check_out(out, "model", ratings, items, embeddings, labels, users, askable, recorded, topics)
    if context and users is None:
        raise InputError("--context names a column of the users file; give that file with --users")
    encoding = reading.encoding
    own_labels = labels and read_user_attribute(labels, LABEL, column=label, user=user_id, encoding=encoding)
    contexts = users and read_user_attribute(users, CONTEXT, column=context or None, user=user_id, encoding=encoding)
    if kind == "chosen":
        reading = replace(reading, chosen=True)
    data, item_table = read_ratings_and_items(ratings, items, reading, item=item_id, title=title, attributes=attributes)
    source = None if ratings is None else model_file.describe_source(ratings, out)
    item_ids = [*data.item_ids, *(item_table.ids if item_table else ())]
    if not force:
        model_file.check_replaceable(out, ratings, data, item_ids)
        model_file.check_keeps_added_items(out, item_ids)
        has_vectors = embeddings is not None or bool(getattr(item_table, "vectors", None))
        given = {
            "--items": items,
            "--embeddings": has_vectors,
            "--users": users,
            "--answers": recorded,
            "--topics": topics,
            "--attributes": attributes is not None,
            "--exclude-items": reading.exclude_items,
        }
        model_file.check_nothing_forgotten(out, data, [flag for flag, value in given.items() if value])
    result = fit_in_detail(
        None if ratings is None else data,
        groups,
        seed,
        items=item_table,
        embeddings=embeddings,
        labels=own_labels,
        contexts=contexts,
        askable=askable,
        max_budget=max_budget,
        answers=kind,
        recorded=recorded,
        topics=topics,
        independent=independent,
        settings=taste_settings,
        name=out.stem,
        report=lambda line: typer.echo(printable(line), err=True),
        exclude_items=reading.exclude_items,  # the item file may list them too
        encoding=encoding,
        scale=reading.scale if ratings is None else None,
        liked=reading.liked if ratings is None else None,
    )
    if not force:
        model_file.check_replaceable(out, ratings, data, item_ids)  # another fit may have finished meanwhile
        model_file.check_keeps_added_items(out, chain(result.model.item_ids, item_ids))
    model_file.save_model(result.model, source, out)
    print_summary(result, out, json)


def _kind_and_record(values: list[str]) -> tuple[str | None, Path | None]:
    """The two things that --answers can name."""
    from coldstart_gym.questions import ANSWER_KINDS

    kinds = [value for value in values if value in ANSWER_KINDS]
    files = [Path(value) for value in values if value not in ANSWER_KINDS]
    for file in files:
        if not file.is_file():
            raise InputError(
                f"--answers must be one of {', '.join(ANSWER_KINDS)}, or a file of recorded answers, not {str(file)!r}"
            )
    if len(kinds) > 1 or len(files) > 1:
        raise InputError("--answers takes at most one kind of answer and one file of recorded answers")
    return kinds[0] if kinds else None, files[0] if files else None
