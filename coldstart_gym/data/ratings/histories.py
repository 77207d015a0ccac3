"""Read the ratings of users to recommend to, in a model's own items and scale. A file may hold one user or many."""

import csv
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.ratings.long_tables import read_long_table, usual_columns
from coldstart_gym.data.ratings.matrix import Ratings
from coldstart_gym.data.ratings.options import ReadingOptions
from coldstart_gym.data.ratings.reader import read_ratings
from coldstart_gym.data.ratings.scales import on_known_scale
from coldstart_gym.data.ratings.wide_tables import find_wide_layout, read_wide_table
from coldstart_gym.data.tables import events, names
from coldstart_gym.data.tables.columns import Column, header_key
from coldstart_gym.data.tables.reader import TableReader, open_table
from coldstart_gym.interfaces import UserModel

ONLY_USER = "you"
_ABOUT_THE_ITEM = ("author", "authorlf", "additionalauthors", "isbn13", "year", "genre", "genres", "brand")
_USER_HEADER = "coldstart user"


def read_histories(path: Path, model: UserModel, options: ReadingOptions) -> Ratings:
    """Ratings [users, the model's items]. A row without a rating is a favourite, and gets the top of the scale.

    A table without a column of users is one user's. `has_user_ids` is then false.
    """
    columns = usual_columns(options, times=False)
    with open_table(path, columns, encoding=options.encoding) as reader:
        rows = _rows_of_one_user(reader, model, options)
    if rows is None:
        return _in_items_of(model, _read(path, model, options))

    # With a column of users added, the table is read as any other is: returns, repeats, thumbs and all.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, f"{path.name.partition('.')[0]}.csv")
        with copy.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)
        try:
            ratings = _read(copy, model, replace(options, user=_USER_HEADER, encoding="utf-8"))
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(path))) from error
    notes = (f"{path} has no column of users: read as one user's", *ratings.notes[1:])
    return _in_items_of(model, replace(ratings, has_user_ids=False, notes=notes))


def _read(path: Path, model: UserModel, options: ReadingOptions) -> Ratings:
    # Excluded items are matched to the model's ids by the caller, and a history may hold nothing else.
    options = replace(options, exclude_items=None)
    if model.questions.implicit:
        return read_ratings(path, **replace(options, chosen=True).keywords())
    if options.chosen:
        ratings = read_ratings(path, **options.keywords())
    elif options.liked is not None:
        raise InputError("the model knows which ratings are likes: leave --liked out, or give --chosen with it")
    else:
        # A few ratings say little about their scale, so nothing is inferred from them.
        with open_table(path, usual_columns(options, times=False), encoding=options.encoding) as reader:
            layout = find_wide_layout(reader, options)
            ratings, locate = read_wide_table(reader, *layout) if layout else read_long_table(reader, options, False)
            if not ratings.chosen:
                return _rescaled(on_known_scale(ratings, options, options.scale or model.scale, locate), model)
    favourites = ratings.matrix.copy()
    favourites.data[:] = model.scale[1]
    return replace(ratings, matrix=favourites).with_note("the rows have no ratings: each counts as a favourite")


def _rescaled(ratings: Ratings, model: UserModel) -> Ratings:
    """Move ratings on a scale that the user has named onto the model's."""
    if ratings.scale is None or ratings.scale == model.scale:
        return ratings
    matrix = ratings.matrix.copy()
    matrix.data[:] = np.interp(matrix.data, ratings.scale, model.scale)
    low, high = model.scale
    return replace(ratings, matrix=matrix).with_note(f"moved the ratings onto the model's scale, {low:g} to {high:g}")


def _rows_of_one_user(reader: TableReader, model: UserModel, options: ReadingOptions) -> list[list[str]] | None:
    """If the table is one user's: its header and its rows, with a column of users at the end."""
    header = _header_of_one_user(reader, model, options)
    if header is None:
        return None
    table = reader.read([Column(str(at), given=at + 1) for at in range(reader.width)])
    cells = zip(*(table.ids[str(at)].tolist() for at in range(reader.width)), strict=True)
    return [[*header, _USER_HEADER], *([*row, ONLY_USER] for row in cells)]


def _header_of_one_user(reader: TableReader, model: UserModel, options: ReadingOptions) -> list[str] | None:
    if options.user is not None:
        return None
    if reader.header is None:
        if reader.width == 1:
            return ["item"]
        return ["item", "rating"] if reader.width == 2 and _holds_items_and_ratings(reader, model) else None

    keys = [header_key(name) for name in reader.header]
    if not set(keys).isdisjoint(names.USER) or find_wide_layout(reader, options):
        return None
    header = ["item" if key == "id" else name for key, name in zip(keys, reader.header, strict=True)]
    item = Column("item", (*names.ITEM, *names.ITEM_NAME), required=False, given=options.item)
    item_position = reader.find([item]).get("item")
    if item_position is None:
        return header if keys[0] == "id" else None
    # A column of unknown meaning before the items may well be the users. The usual reader then asks for --user.
    usual = {"", "unnamed0", *names.TITLE, *names.RATING, *names.TIME, *names.QUANTITY, *names.ITEM, *_ABOUT_THE_ITEM}
    has_repeats = len(set(reader.sample[item_position])) < len(reader.sample[item_position])
    suspects = keys if has_repeats else keys[:item_position]
    is_doubtful = any(key not in usual for at, key in enumerate(suspects) if at != item_position)
    return None if is_doubtful else list(reader.header)


def _holds_items_and_ratings(reader: TableReader, model: UserModel) -> bool:
    """Two columns without a header are either items and their ratings, or users and their items."""
    first, second = reader.sample
    low, high = model.scale
    ratings = [events.number_in(cell) for cell in second]
    is_on_scale = all(rating is not None and low <= rating <= high for rating in ratings)
    are_items = len(set(first)) == len(first) and len(model.catalogue.known(first)) > 0
    return is_on_scale and are_items and not model.questions.implicit


def _in_items_of(model: UserModel, ratings: Ratings) -> Ratings:
    aligned = ratings.align_items(model.item_ids)
    if lost := ratings.matrix.nnz - aligned.matrix.nnz:
        return aligned.with_note(f"left out {lost:,} row(s) about items that the model lacks")
    return aligned
