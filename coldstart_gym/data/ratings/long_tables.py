"""A long table: a row for each rating, purchase or event."""

import re
from dataclasses import replace

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import listed
from coldstart_gym.data.ratings.choice_columns import choice_columns
from coldstart_gym.data.ratings.choices import ChoiceFinder
from coldstart_gym.data.ratings.doubts import refuse_doubtful_ids, refuse_unexplained_flag, refuse_unnamed_rating
from coldstart_gym.data.ratings.histogram import LARGEST_USUAL_RATING, Locate, looks_like_ratings
from coldstart_gym.data.ratings.matrix import Ratings
from coldstart_gym.data.ratings.options import ReadingOptions
from coldstart_gym.data.ratings.rows import RatingRows
from coldstart_gym.data.ratings.titles import title_columns, titles_in
from coldstart_gym.data.ratings.visitors import visitor_columns, with_visitors
from coldstart_gym.data.tables import events, names
from coldstart_gym.data.tables.cells import BLANK_WORDS, is_no_id, is_summary
from coldstart_gym.data.tables.columns import Column, header_key
from coldstart_gym.data.tables.reader import Ids, Table, TableReader

_SMALLEST_TIME = 10_000  # a third column of larger numbers holds no ratings or quantities
_MOST_TOTAL_ROWS = 10  # under a table


def usual_columns(options: ReadingOptions, times: bool) -> list[Column]:
    """The columns of the user, the item, the rating and the time."""
    return [
        Column("user", names.USER, position=0, given=options.user),
        Column("item", names.ITEM + names.ITEM_NAME, position=1, given=options.item),
        Column("rating", names.RATING, "number", required=False, position=2, given=options.rating),
        Column("time", names.TIME, "time", required=times, position=3, given=options.time),
    ]


def read_long_table(reader: TableReader, options: ReadingOptions, times: bool) -> tuple[Ratings, Locate]:
    """Read the rows as ratings or as choices. Also return how to name the row that holds a rating."""
    user, item, rating, time = usual_columns(options, times)
    options = _with_counts_as_quantity(reader, options)
    rating_column = _rating_column(reader, [user, item], rating, options)
    if rating_column is None and options.chosen and options.quantity is None and _holds_times(reader, 2):
        time = replace(time, position=2)
    # Times are slow to parse and may be ambiguous, so they are read only when they matter.
    wanted = [column for column in (user, item, rating_column, time if time.needed else None) if column]
    if rating_column is None or options.chosen or options.events or options.event:
        wanted += choice_columns(reader, options, reader.find(wanted).values())
    wanted += title_columns(reader, reader.find(wanted).values())
    if options.user is None:
        wanted += visitor_columns(reader, reader.find(wanted).values())
    table = _with_real_ids(reader.read(wanted, options.date_format))
    refuse_doubtful_ids(table, options)

    users, skipped = _users_of_data_rows(table)
    items = table.ids["item"]
    values = _rating_values(reader, table, options)
    rows = RatingRows(users.codes, items.codes, users.values, items.values, values, table.numbers.get("time"))
    finder = ChoiceFinder(table, rows, options)
    if values is None:
        if not options.chosen and options.quantity is None:
            refuse_unnamed_rating(reader, table)
        refuse_unexplained_flag(reader, table, options)
    is_kept = finder.choices() if values is None or options.chosen else finder.rows_of_counted_kinds()
    notes = [_roles_note(table), *table.notes[1:], *finder.notes, *skipped]
    if options.quantity is not None and "quantity" in table.found:
        notes.append(f"{table.found['quantity']} holds counts, not ratings: read as choices")

    def read_times() -> Floats | None:
        if options.chosen and options.liked is None and values is not None and (values > 1).any():
            return None  # whichever of two ratings is the later, the item was chosen
        reread = _with_real_ids(reader.read([*wanted, time], options.date_format))
        if "time" not in reread.numbers:
            return None
        # Rows with only a time were blank at the first reading, so the two are matched by the rows that have ids.
        has_ids = (_users_of_data_rows(reread)[0].codes >= 0) & (reread.ids["item"].codes >= 0)
        row_times = np.full(table.rows, np.nan)
        row_times[rows.has_ids()] = reread.numbers["time"][has_ids]
        return row_times[is_kept]

    def locate(value: float) -> str:
        assert values is not None
        return reader.describe_cell(table, "rating", int((values == value).argmax()))

    ratings = rows.select(is_kept).assemble(notes, read_times)
    if not (has_ids := rows.has_ids()).all():  # the label of a row without an item, such as a subtotal, is no user
        ratings = ratings.select_users(np.bincount(users.codes[has_ids], minlength=ratings.users) > 0)
    return replace(ratings, titles=titles_in(table)), locate


def _with_real_ids(table: Table) -> Table:
    """Blank the ids such as "(not set)", and find the users of the rows that only name a visitor."""
    ids = {role: table.ids[role].without(is_no_id) for role in ("user", "item", "visitor") if role in table.ids}
    if "visitor" in ids:
        ids["user"] = with_visitors(ids["user"], ids["visitor"])
    return replace(table, ids=table.ids | ids)


def _users_of_data_rows(table: Table) -> tuple[Ids, list[str]]:
    """The users, blank in the rows that are comments or totals; and a note on each of those kinds."""
    users = table.ids["user"]
    notes = []
    for kind, rows in ("comments, which start with #", _comment_rows(table)), ("totals", _total_rows(table)):
        if len(rows):
            codes = users.codes.copy()
            codes[rows] = -1
            users = Ids(codes, users.values)
            notes.append(f"took {len(rows):,} row(s) for {kind}: they have no user")
    return users, notes


def _total_rows(table: Table) -> Ints:
    """The rows at the end that are labelled "Total" or the like. A user or an item of that name has other rows too."""
    labels = table.ids[min(("user", "item"), key=table.positions.__getitem__)]
    last_codes = labels.codes[::-1][:_MOST_TOTAL_ROWS]
    rows = []
    for from_end, code in enumerate(last_codes, 1):
        if code < 0:
            continue
        if not is_summary(labels.values[code]) or np.count_nonzero(labels.codes == code) > 1:
            break
        rows.append(table.rows - from_end)
    return np.array(rows, np.int64)


def _comment_rows(table: Table) -> Ints:
    """The rows such as `#end of part one, more below`."""
    users = table.ids["user"]
    # Beside an id such as `#07f`, `#a3c` is one too.
    has_such_ids = any(re.match(r"#\d\S*$", str(user)) for user in users.values)
    comment = re.compile(r"#+\s" if has_such_ids else r"#+(\s|[^\W\d])")
    is_comment = np.array([comment.match(str(user)) is not None for user in users.values], bool)
    if table.positions["user"] != 0 or not 0 < is_comment.sum() <= len(is_comment) / 2:
        return np.empty(0, np.int64)
    return np.flatnonzero(np.append(is_comment, False)[users.codes])


def _with_counts_as_quantity(reader: TableReader, options: ReadingOptions) -> ReadingOptions:
    """`--rating plays` names a column of counts, unless a scale says otherwise."""
    if options.rating is None or options.scale is not None or options.liked is not None or reader.header is None:
        return options
    at = reader.find([Column("rating", given=options.rating)])["rating"]
    if header_key(reader.header[at]) in names.QUANTITY + names.FLAG:
        return replace(options, rating=None, quantity=options.rating)
    return options


def _rating_column(reader: TableReader, ids: list[Column], rating: Column, options: ReadingOptions) -> Column | None:
    """How to read the ratings, or None if the table has none."""
    if options.quantity is not None:
        return None
    at = reader.find([*ids, rating]).get("rating")
    if at is None:
        return None
    sample = set(reader.sample[at])
    if sample and all(events.verdict_of(cell) is not None for cell in sample):
        return replace(rating, kind="id")
    is_guess = rating.given is None and reader.header is None
    is_small = all(abs(events.number_in(cell) or 0) <= LARGEST_USUAL_RATING for cell in sample)
    # Ratings may have a status beside them, but a third column of larger numbers before events holds other ids.
    may_hold_events = [reader.sample[at]] if is_small and not options.chosen else reader.sample[at:]
    if is_guess and (options.event is not None or any(map(events.holds_events, may_hold_events))):
        return None
    if options.chosen and rating.given is None:
        # The numbers are wanted only to tell a choice from a no.
        is_numbers = all(re.fullmatch(r"-?[\d.,]+", cell) for cell in sample)
        if not sample or not is_numbers or _holds_times(reader, at):
            return None
    return rating


def _holds_times(reader: TableReader, at: int) -> bool:
    """Tell whether a column of a file without a header holds dates or large numbers."""
    if reader.header is not None or at >= reader.width or events.holds_events(reader.sample[at]):
        return False
    numbers = map(events.number_in, reader.sample[at])
    return all(number is None or number >= _SMALLEST_TIME for number in numbers)


def _rating_values(reader: TableReader, table: Table, options: ReadingOptions) -> Floats32 | None:
    """[rows] the ratings, NaN where blank. Yes and no are 1 and 0."""
    if "rating" in table.ids:
        values = table.ids["rating"].map(_verdict, np.nan, np.float32)
        if np.isinf(values).any():
            cell = reader.describe_cell(table, "rating", int(np.isinf(values).argmax()))
            raise InputError(f"{cell} is neither a yes nor a no, as the other ratings are; correct it")
        return values
    if "rating" not in table.numbers:
        return None
    with np.errstate(over="ignore"):
        values = table.numbers.pop("rating").astype(np.float32)
    is_named = table.header is not None or options.rating is not None or options.scale is not None
    if options.chosen and options.liked is None and not np.isin(values[~np.isnan(values)], (-1, 0, 1)).all():
        values[np.isnan(values)] = np.nanmax(values)  # an item can be chosen and not rated
    elif not is_named and not options.chosen and not looks_like_ratings(values[values != options.unrated]):
        raise InputError(
            f"{table.name} has no header, and its third column may be a quantity, a price or a "
            "time; give --rating with the ratings' column number, --quantity 3 if it counts purchases, or else --chosen"
        )
    return values


def _verdict(cell: str) -> float:
    verdict = events.verdict_of(cell)
    if verdict is None:
        return np.nan if cell.lower() in BLANK_WORDS else np.inf
    return verdict


def _roles_note(table: Table) -> str:
    """Say which column gave what, and which gave nothing."""
    roles = [f"{role.split()[0]} from {label}" for role, label in table.found.items()]  # `status 7` is a status
    unused = [name for at, name in enumerate(table.header or ()) if name and at not in table.positions.values()]
    # Times are read later, if they turn out to matter.
    ignored = [repr(name[:40]) for name in unused if header_key(name) not in names.TIME]
    return f"{table.name}: {', '.join(roles)}" + (f"; ignored {listed(ignored)}" if ignored else "")
