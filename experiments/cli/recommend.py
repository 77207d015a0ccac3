"""`coldstart recommend`: from known ratings to recommendations, for one user or for a file of many."""

import csv
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, echo

from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.text import printable, spreadsheet_safe
from coldstart_gym.data.ratings.options import ReadingOptions
from coldstart_gym.experiments.cli.item_choices import (
    Adventure,
    Among,
    Conditions,
    Favourites,
    Repeats,
    Variety,
    find_item_or_topic,
    read_among,
)
from coldstart_gym.experiments.cli.options import Json, with_reading_options

if TYPE_CHECKING:
    from coldstart_gym.agents.serving.recommendations import Recommendation
    from coldstart_gym.interfaces import UserModel

    Lists = Iterable[tuple[Any, list[Recommendation]]]

USERS_IN_A_TABLE = 20
LONGEST_TITLE = 70  # characters, in a table
LONGEST_REASON = 30


@with_reading_options
def recommend(
    model: Annotated[str, Argument(help="A model's name or file.")],
    ratings: Annotated[
        Path | None, Argument(help="One user's items and ratings, or a table of many users as for `fit`.")
    ] = None,
    like: Favourites = None,
    rate: Annotated[
        list[str] | None, Option(metavar="ITEM=RATING", help="A rating of an item, by its id or title. Repeatable.")
    ] = None,
    count: Annotated[int, Option(help="How many items to recommend to each user.")] = 10,
    among: Among = None,
    where: Conditions = None,
    adventure: Adventure = 0.5,
    variety: Variety = 0.5,
    repeats: Repeats = False,
    json: Json = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV, with a row for each recommendation.")] = False,
    *,
    reading: ReadingOptions,
) -> None:
    """Recommend items to users whose ratings, purchases or favourites you know."""
    from coldstart_gym.agents.serving.batch import HistoryRecommender
    from coldstart_gym.catalogue.conditions import parse_conditions
    from coldstart_gym.data.items import read_item_list
    from coldstart_gym.data.models import load_model
    from coldstart_gym.data.ratings.histories import read_histories

    if json and as_csv:
        raise InputError("give --json or --csv, not both")
    count = whole_number("--count", count, 1)
    loaded = load_model(model)
    catalogue = loaded.catalogue
    recommender = HistoryRecommender(
        loaded,
        exclude=read_item_list(reading.exclude_items or (), encoding=reading.encoding),
        among=read_among(among, reading.encoding),
        where=parse_conditions(catalogue, where),
        adventure=adventure,
        variety=variety,
        repeats=repeats,
    )
    given = {find_item_or_topic(loaded, text): loaded.scale[1] for text in like or []}
    for text in rate or []:
        item, rating = _split_rating(text, loaded.scale)
        given[find_item_or_topic(loaded, item)] = rating

    if ratings is not None:
        histories = read_histories(ratings, loaded, reading)
        for note in histories.notes:
            echo(printable(note), err=True)
        matrix = histories.matrix
        if histories.users > 1 and given:
            raise InputError(f"--like and --rate are one user's, and {ratings} holds {histories.users:,} users")
        if histories.has_user_ids and not given:
            lists = zip(histories.user_ids, recommender.for_many(matrix, count), strict=True)
            _print_many(lists, histories.users, json=json, as_csv=as_csv)
            return
        given = dict(zip(catalogue.ids[matrix.indices], matrix.data.tolist(), strict=True)) | given
    _print_one(recommender.for_one(given, count), loaded, json=json, as_csv=as_csv)


def print_recommendations(recommendations: "list[Recommendation]", model: "UserModel") -> None:
    """One user's list as a table, with the reasons."""
    from coldstart_gym.agents.serving.popular import popular_items
    from coldstart_gym.experiments.reporting.report import print_table

    popular = popular_items(model)
    columns = ["title", "id", "score", "because of"]
    rows = [
        (entry.title[:LONGEST_TITLE], entry.item, f"{entry.score:.3g}", _because(entry, popular, LONGEST_REASON))
        for entry in recommendations
    ]
    note = "" if rows else "no item is left to recommend"
    print_table(columns, rows, title="Recommended for you", note=note, text_columns=(0, 3))


def _split_rating(text: str, scale: tuple[float, float]) -> tuple[str, float]:
    item, _, number = text.rpartition("=")
    low, high = scale
    try:
        if item and low <= float(number) <= high:
            return item, float(number)
    except ValueError:
        pass
    raise InputError(f"--rate takes an item, = and a rating from {low:g} to {high:g}, not {text!r}")


def _because(recommendation: "Recommendation", popular: set[Any], longest: int | None = None) -> str:
    if not recommendation.reasons and recommendation.item in popular:
        return "popular"
    return "; ".join(f"{reason.title[:longest]} [{reason.answer}]" for reason in recommendation.reasons)


def _print_one(recommendations: "list[Recommendation]", model: "UserModel", *, json: bool, as_csv: bool) -> None:
    from coldstart_gym.agents.serving.popular import popular_items
    from coldstart_gym.experiments.reporting.report import print_json

    popular = popular_items(model)
    if json:
        entries = [
            entry._asdict()
            | {"reasons": [reason._asdict() for reason in entry.reasons], "popular": entry.item in popular}
            for entry in recommendations
        ]
        print_json({"recommendations": entries})
    elif as_csv:
        rows = [
            (*_cells(rank, entry), spreadsheet_safe(_because(entry, popular)))
            for rank, entry in enumerate(recommendations, 1)
        ]
        _print_csv(("rank", "item", "title", "score", "because"), rows)
    else:
        print_recommendations(recommendations, model)


def _print_many(lists: "Lists", users: int, *, json: bool, as_csv: bool) -> None:
    from coldstart_gym.experiments.reporting.report import print_table

    columns = ("user", "rank", "item", "title", "score")
    if json:
        _print_json_users(lists)
    elif as_csv:
        _print_csv(columns, _csv_rows(lists))
    else:
        rows = [
            (user, rank, entry.item, entry.title[:LONGEST_TITLE], f"{entry.score:.3g}")
            for user, recommendations in islice(lists, USERS_IN_A_TABLE)
            for rank, entry in enumerate(recommendations, 1)
        ]
        note = f"the first {USERS_IN_A_TABLE} of {users:,} users: --csv or --json prints them all"
        print_table(columns, rows, note=note if users > USERS_IN_A_TABLE else "", text_columns=(0, 3))


def _print_json_users(lists: "Lists") -> None:
    """One JSON object, written a user to a line so that a million users need no more memory than one."""
    import json

    separator = ""
    sys.stdout.write('{"users": [')
    for user, recommendations in lists:
        entries = [{"item": entry.item, "title": entry.title, "score": entry.score} for entry in recommendations]
        sys.stdout.write(f"{separator}\n{json.dumps({'user': user, 'recommendations': entries})}")
        separator = ","
    print("\n]}")


def _csv_rows(lists: "Lists") -> Iterator[tuple[Any, ...]]:
    for user, recommendations in lists:
        user_cell = spreadsheet_safe(user)
        for rank, entry in enumerate(recommendations, 1):
            yield (user_cell, *_cells(rank, entry))


def _cells(rank: int, entry: "Recommendation") -> tuple[int, str, str, str]:
    return rank, spreadsheet_safe(entry.item), spreadsheet_safe(entry.title), f"{entry.score:.6g}"


def _print_csv(columns: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(rows)
