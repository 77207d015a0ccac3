import gzip
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.tables.reader import Column, read_table

USER = Column("user", ("userid",), position=0)
ITEM = Column("item", ("itemid",), position=1)
RATING = Column("rating", ("rating",), "number", position=2)
CLEAN = "user_id,item_id,rating\n#7,a,3.5\n7,b,0\n007,a,-2\n"
BODY = CLEAN.partition("\n")[2]
ROWS = [("#7", "a", 3.5), ("7", "b", 0), ("007", "a", -2)]


def rows_of(source, columns=(USER, ITEM, RATING), **options):
    table = read_table(source, columns, **options)
    return list(zip(table.ids["user"].tolist(), table.ids["item"].tolist(), table.numbers["rating"], strict=True))


FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("3.5", '"3,5"'),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Ratings, by user\n\n" + CLEAN,
    "padded title": "Ratings,,\n,,\n" + CLEAN,
    "header case": "USER ID , ItemId,Rating (1-5)\n" + BODY,
    "column order": "rating,note,item_id,user_id\n3.5,x,a,#7\n0,,b,7\n-2,y,a,007",
    "no header": BODY,
    "double colons": BODY.replace(",", "::"),
    "spaces": BODY.replace(",", " "),
    "comments": "# Some ratings\n#\n# FORMAT: user_id item_id rating\n\n" + BODY.replace(",", "\t"),
    "comments with commas": "# user_id, item_id, rating\n" + CLEAN + "# made on Monday, by hand, 3\n",
    "quoted tabs": '"user_id"\t"item_id"\t"rating"\n' + BODY.replace(",", "\t").replace("\ta\t", '\t"a"\t'),
    "commented header": "# " + CLEAN,
    "joined files": CLEAN + "user_id,item_id,rating\n",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_same_rows(saved, form):
    assert rows_of(saved(FORMS[form])) == ROWS


def test_a_path_is_neither_a_pattern_nor_sql(saved):
    saved("user_id,item_id,rating\n1,1,1\n", "it's 1.csv")
    assert rows_of(saved(CLEAN, "it's [1].csv")) == ROWS


def test_another_encoding_is_asked_for_and_then_read(saved):
    path = saved(CLEAN.replace(",b,", ",é,").encode("cp1252"))
    with pytest.raises(InputError, match="--encoding"):
        rows_of(path)
    assert rows_of(path, encoding="cp1252")[1] == ("7", "é", 0)


def test_frames_and_parquet_keep_their_ids(tmp_path):
    frame = pd.DataFrame({"user_id": [10, 9, None], "item_id": ["007", "7", "7"], "rating": [1.5, None, 2]})
    frame.to_parquet(tmp_path / "table.parquet")
    for source in frame, frame.set_index("item_id"), pl.from_pandas(frame), tmp_path / "table.parquet":
        table = read_table(source, [USER, ITEM, RATING])
        assert table.ids["user"].tolist() == [10, 9, None]
        assert list(table.ids["user"].values) == [9, 10]
        assert table.ids["item"].tolist() == ["007", "7", "7"]
        np.testing.assert_array_equal(table.numbers["rating"], [1.5, np.nan, 2])


def test_columns_are_given_by_name_or_number(saved):
    path = saved("wer,was,note\n1,a,3\n2,b,4\n")
    with pytest.raises(InputError, match="no user column among 'wer', 'was', 'note'; name it with --user"):
        rows_of(path)
    for given in ("Wer", "was", "note"), (1, "2", 3):
        columns = [replace(column, given=name) for column, name in zip((USER, ITEM, RATING), given, strict=True)]
        assert rows_of(path, columns) == [("1", "a", 3), ("2", "b", 4)]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("1,a,good", "row 1006: 'good' in 'rating' is not a number"),
        ("1,a,inf", "row 1006: 'inf'"),
        ('1,a,"1,234"', "row 1006: .*ambiguous"),
        ("1,a", "row 1006: missing columns"),
        ("1,a,3,5", "row 1006: too many columns"),
        ('1,"a,3', "row 1006: an unclosed quote"),
    ],
)
def test_a_bad_row_is_named(saved, last, message):
    with pytest.raises(InputError, match=message):
        rows_of(saved(CLEAN + "\n" + "1,a,3\n" * 1000 + last + "\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("user_id,item_id,rating\n", "no rows of data"),
        ("user_id,item_id,rating,Rating\n1,2,3,4\n", "same name"),
        (gzip.compress((CLEAN + "".join(f"{n},a,3\n" for n in range(60_000))).encode())[:-5000], "cannot read"),
    ],
    ids=["empty", "header only", "twin columns", "cut gzip"],
)
def test_an_unusable_file_is_refused(saved, content, message):
    with pytest.raises(InputError, match=message):
        rows_of(saved(content))


def times_of(saved, cells, **options):
    path = saved("user_id;time\n" + "".join(f"1;{cell}\n" for cell in cells))
    return list(read_table(path, [USER, Column("time", ("time",), "time")], **options).numbers["time"])


def test_every_spelling_of_a_time_gives_the_same_instant(saved):
    spellings = ["1706702400", "1706702400000", "1706702400000000000", "20240131120000", "2024-01-31 12:00"]
    spellings += ["2024-01-31T17:30:00+05:30", "2024-01-31 07:00:00 -0500", "2024-01-31T12:00:00Z", "31.01.2024 12:00"]
    spellings += ["31/01/24 12:00:00", "31 Jan 2024 12:00 PM", "31/Jan/2024:13:00:00 +0100"]
    spellings += ["202401311200", "20240131T120000Z", "20240131T173000+0530", "20240131T1200", "2024-01-31T13:00+01:00"]
    spellings += ["2024-01-31 13:00:00 BST", "2024-01-31 12:00:00 UTC", "2024-01-31 04:00 PST"]
    spellings += ["202401311200.0", "20240131120000000", "20240131 120000", "20240131-1200", "2024-01-31 13:00:00 bst"]
    spellings += ["2024-01-31 13:00 WEST", "2024-01-31 07:00 EST", "2024-01-31 21:00:00 Asia/Tokyo"]
    spellings += ["Wed, 31 Jan 2024 12:00:00 GMT", "Wed Jan 31 04:00:00 -0800 2024"]
    assert times_of(saved, spellings) == [1706702400] * len(spellings)


def test_day_and_month_are_never_guessed(saved):
    with pytest.raises(InputError, match="day first or month first"):
        times_of(saved, ["01/02/1970"])
    assert times_of(saved, ["01/02/1970"], date_format="%d/%m/%Y") == [31 * 86400]
    assert times_of(saved, ["01/02/1970", "01/13/1970"]) == [86400, 12 * 86400]
    with pytest.raises(InputError, match="dates such as 31012024"):
        times_of(saved, ["02011970", "31011970"])
    assert times_of(saved, ["02011970", "31011970"], date_format="%d%m%Y") == [86400, 30 * 86400]
    with pytest.raises(InputError, match=r"row 3: 'soon' .* is not a time"):
        times_of(saved, ["2024-01-31", "soon"])


def test_damaged_files_are_read_or_refused(saved):
    rng = random.Random(0)
    outcomes = set()
    for _ in range(40):
        data = bytearray((CLEAN + BODY).encode())
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 9)] = bytes(rng.choices(b",;\"'\n\r\0\xff#: 1a", k=rng.randint(0, 2)))
        try:
            outcomes.add(0 < len(rows_of(saved(bytes(data)))) < 12)
        except InputError as error:
            assert "\n" not in str(error)
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_digits_are_a_date_or_seconds_as_their_column_shows(saved):
    assert times_of(saved, ["2024013112"]) == [1706702400]
    assert times_of(saved, ["2024013112", "2024019999"]) == [2024013112, 2024019999]
    with pytest.raises(InputError, match="is not a time"):
        times_of(saved, ["20240131", "20240231"])


def test_a_zone_with_several_meanings_is_refused(saved):
    with pytest.raises(InputError, match="time zone IST"):
        times_of(saved, ["2024-01-31 12:00:00 IST"])
    assert times_of(saved, ["31.01.2024 13:00 BST"], date_format="%d.%m.%Y %H:%M %Z") == [1706702400]


def test_a_quote_between_tabs_is_text_unless_it_hides_a_line_end(saved):
    items = ['"Night mix', "b", 'Club 12"', '"Weird Al" live']
    path = saved("user_id\titem_id\trating\n" + "".join(f"1\t{item}\t3\n" for item in items))
    assert rows_of(path) == [("1", item, 3) for item in items]
    path = saved('user_id\titem_id\trating\treview\n1\ta\t3\t"Good.\nVery ""good""."\n2\tb\t4\tBad\n')
    assert rows_of(path) == [("1", "a", 3), ("2", "b", 4)]


def test_a_gzip_file_with_a_wrong_checksum_is_refused(saved):
    packed = bytearray(gzip.compress((CLEAN + "1,a,3\n" * 100_000).encode()))
    packed[-6] ^= 1
    with pytest.raises(InputError, match="CRC check failed"):
        rows_of(saved(bytes(packed)))


def test_one_odd_value_in_a_column_of_objects_is_kept():
    frame = pd.DataFrame({"user_id": [7] * 5000, "item_id": range(5000), "rating": [3] * 5000}, dtype=object)
    frame.loc[1234] = ["007", 1234, 3.5]
    assert rows_of(frame)[1233:1235] == [("7", 1233, 3), ("007", 1234, 3.5)]
    assert (frame.dtypes == np.dtype(object)).all()
