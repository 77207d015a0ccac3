import random
import sys
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.items import find_items_file, read_item_list, read_titles
from coldstart_gym.data.ratings import read_ratings
from coldstart_gym.data.user_attributes import CONTEXT, read_user_attribute

NETFLIX = {"1": "30,3,2005-09-06\n4,5,2005-05-13\n", "12": "4,1,2004-01-01\r\n"}
NETFLIX_ENTRIES = {("30", "1"): 3, ("4", "1"): 5, ("4", "12"): 1}
COMBINED = "".join(f"{movie}:\n{rows}" for movie, rows in NETFLIX.items())


def entries(ratings):
    stored = ratings.matrix.tocoo()
    pairs = zip(ratings.user_ids[stored.row], ratings.item_ids[stored.col], strict=True)
    return dict(zip(pairs, stored.data, strict=True))


def test_blanks_and_repeats_are_settled_and_reported(saved):
    ratings = read_ratings(saved("user,item,rating\n1,a,2\n1,a,0\n2,b,\n,a,3\n3,a,4\n"))
    assert entries(ratings) == {("1", "a"): 0, ("3", "a"): 4}
    assert (ratings.users, ratings.items) == (2, 1)
    assert ratings.notes[1:4] == (
        "skipped 1 row(s) with a blank user or item",
        "skipped 1 row(s) with a blank rating",
        "1 row(s) repeat a (user, item) pair: kept the last in the file",
    )


def test_the_latest_of_repeated_ratings_counts(saved):
    path = saved("user,item,rating,date\n1,a,2,1970-01-03\n2,a,1,1970-01-05\n1,a,5,1970-01-02\n1,b,3,\n")
    assert entries(read_ratings(path)) == {("1", "a"): 2, ("1", "b"): 3, ("2", "a"): 1}
    assert list(read_ratings(path, times=True).first_seen) == [86400, 4 * 86400]


def test_a_quantity_or_a_price_is_no_rating(saved):
    ratings = read_ratings(saved("Customer,SKU,Quantity,Price\n1,a,2,4.5\n1,a,3,4.5\n2,b,5,3\n"))
    assert ratings.chosen
    assert entries(ratings) == {("1", "a"): 1, ("2", "b"): 1}


@pytest.mark.parametrize(
    "content",
    [
        "".join(f"{user},7,{1 + (user % 5 == 0)}\n" for user in range(30)),
        "1,7,4.99\n2,7,3.49\n",
        "1,7,86400\n2,7,86401\n",
        "user,item,my_rating\n1,7,4\n2,7,5\n",
        "user,item,bewertung\n1,7,4\n2,7,5\n",
    ],
    ids=["quantity", "price", "time", "renamed", "unknown name"],
)
def test_a_doubtful_third_column_is_asked_about(saved, content):
    with pytest.raises(InputError, match=r"--rating .*--chosen"):
        read_ratings(saved(content))
    assert read_ratings(saved(content), chosen=True).chosen
    assert not read_ratings(saved(content), rating=3).chosen


def test_a_rating_under_an_unknown_name_is_found_among_other_columns(saved):
    rows = "".join(f"{user},a,{900 + user},x,{1 + user % 4},{user % 2},{1 + user % 5},0\n" for user in range(20))
    with pytest.raises(InputError, match="is 'Note' the rating"):
        read_ratings(saved("user,item,Auftrag,Text,shop_id,neu,Note,Rabatt\n" + rows))
    assert read_ratings(saved("user,item,Auftrag,Text,shop_id,neu,Quantity,Rabatt\n" + rows)).chosen


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("user,isbn,rating\n1,9.78014E+12,4\n2,9.78014E+12,5\n", "a spreadsheet has rounded"),
        ("email,title,rating,body,handle\na,Nice,4,Good mug,mug\nb,Nice,5,Good cup,cup\n", "may be the review's"),
        ("5,0,3" + ",0" * 20 + "\n4,1,5" + ",2" * 20 + "\n", "a column for each item"),
    ],
    ids=["barcodes", "headlines", "matrix"],
)
def test_a_column_that_is_probably_no_item_id_must_be_named(saved, content, cause):
    with pytest.raises(InputError, match=f"{cause}.*--item"):
        read_ratings(saved(content))
    assert read_ratings(saved(content), item=2).users == 2


def test_a_stray_rating_is_refused_with_its_row(saved):
    path = saved("user,item,rating\n" + "".join(f"{user},a,{1 + user % 5}\n" for user in range(40)) + "7,b,55\n")
    with pytest.raises(InputError, match="row 42: '55' in 'rating' may be a slip"):
        read_ratings(path, rating="rating")
    assert read_ratings(path, scale=(1, 55)).matrix.max() == 55


def test_stored_zeros_survive_sparse_input_and_every_subset():
    ratings = read_ratings(coo_array(([0, 4, 0], ([0, 0, 2], [1, 2, 0])), shape=(3, 3)))
    assert entries(ratings) == {(0, 1): 0, (0, 2): 4, (2, 0): 0}
    assert entries(ratings.select_users([2, 1])) == {(2, 0): 0}
    assert entries(ratings.select_items([True, True, False])) == {(0, 1): 0, (2, 0): 0}
    assert entries(ratings.align_items(["2", "new", "1"])) == {(0, "1"): 0, (0, "2"): 4}


def test_a_size_past_the_limit_is_refused():
    with pytest.raises(InputError, match="items is past the limit"):
        read_ratings(coo_array(([1.0], ([0], [0])), shape=(1, 10**12)))


def test_every_form_of_the_netflix_layout(saved, tmp_path):
    (tmp_path / "training_set").mkdir()
    for movie, rows in NETFLIX.items():
        saved(f"{movie}:\n{rows}", f"training_set/mv_{movie:0>7}.txt")
    with tarfile.open(tmp_path / "training_set.tar", "w") as archive:
        archive.add(tmp_path / "training_set", "training_set")
    with tarfile.open(tmp_path / "prize.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "training_set.tar", "download/training_set.tar")
    saved(COMBINED, "combined.txt")
    for name in ".", "training_set", "training_set.tar", "prize.tar.gz", "combined.txt":
        assert entries(read_ratings(tmp_path / name)) == NETFLIX_ENTRIES
    assert read_ratings(tmp_path, times=True).first_seen[0] == pd.Timestamp("2004-01-01").timestamp()
    with tarfile.open(tmp_path / "training_set.tar") as archive:
        last = archive.getmembers()[-1].offset
    with pytest.raises(InputError, match="damaged tar"):
        read_ratings(saved((tmp_path / "training_set.tar").read_bytes()[:last], "cut.tar"))
    with pytest.raises(InputError, match=r"row 7: .* not '9,6,2005-01-01'"):
        read_ratings(saved(COMBINED + "\n9,6,2005-01-01\n"))


def workbook(path, rows, stray=""):
    """A workbook with the least that a reader needs."""

    def cell(value):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>' if isinstance(value, str) else f"<c><v>{value}</v></c>"

    main = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="r1" Type="{}/{}" Target="{}"/></Relationships>'.format
    cells = "".join("<row>" + "".join(map(cell, row)) + "</row>" for row in rows)
    with zipfile.ZipFile(path, "w") as book:
        sheets = '<sheets><sheet name="a" sheetId="1" r:id="r1"/></sheets>'
        book.writestr("xl/workbook.xml", f'<workbook xmlns="{main}" xmlns:r="{office}">{sheets}</workbook>')
        book.writestr("_rels/.rels", link(office, "officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", link(office, "worksheet", "worksheets/a.xml"))
        book.writestr("xl/worksheets/a.xml", f"<worksheet><sheetData>{cells}{stray}</sheetData></worksheet>")
    return path


def jester_zip(path, rows, stray=""):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(workbook(path.with_suffix(".book"), rows, stray), "jester-data-1.xlsx")
    return path


def test_the_jester_layout(tmp_path):
    jester_zip(tmp_path / "a.zip", [[1, 99, -7.5], [2, 0, 3]])
    jester_zip(tmp_path / "b.zip", [[1, 10, 99]])
    with zipfile.ZipFile(tmp_path / "joke_texts.zip", "w") as archive:
        archive.writestr("jokes/init2.html", "<b>x</b><!--begin of joke -->Salt &amp;<P>\npepper<!--end of joke -->")
    ratings = read_ratings(tmp_path)
    assert entries(ratings) == {("1", "2"): -7.5, ("2", "1"): 0, ("2", "2"): 3, ("3", "1"): 10}
    assert read_titles(find_items_file(tmp_path)) == {"2": "Salt & pepper"}
    with pytest.raises(InputError, match="row 2, column 3"):
        read_ratings(jester_zip(tmp_path / "b.zip", [[1, 10, 99], [2, 1, 11]]))


def test_a_stray_cell_in_a_far_corner_allocates_nothing(tmp_path):
    stray = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
    with pytest.raises(InputError, match="row 1,048,576 and column 16,384"):
        read_ratings(jester_zip(tmp_path / "a.zip", [[1, 99, -7.5]], stray))


@pytest.mark.parametrize("layout", ["jester", "netflix"])
def test_damaged_layouts_are_read_or_refused(saved, tmp_path, layout):
    sheet = jester_zip(tmp_path / "a.zip", [[1, 99, -7.5], [2, 0, 3]])
    whole, kept = (sheet.read_bytes(), 4) if layout == "jester" else (COMBINED.encode(), 3)
    rng = random.Random(0)
    refused = 0
    for _ in range(60):
        data = bytearray(whole)
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(kept, len(data))] = rng.choice(b",:\n-9\0\xff")
        try:
            assert 0 < read_ratings(saved(bytes(data), "damaged")).matrix.nnz <= 3
        except InputError:
            refused += 1
    assert refused > 20


def test_titles_from_tables_and_from_netflix(saved):
    movies = saved('movieId,title,genres\n2,"Heat, The",A|B\n01,Other,C|D\n', "movies.csv")
    assert read_titles(movies) == {"2": "Heat, The", "01": "Other"}
    netflix = saved("1,2003,Café, Bar\n2,NULL,Other\n".encode("latin-1"), "movie_titles.txt")
    assert read_titles(pd.Series({1: "Heat", 2: float("nan")})) == {"1": "Heat"}
    assert read_titles(netflix) == {"1": "Café, Bar (2003)", "2": "Other"}


def test_a_list_of_items_with_or_without_a_header(saved):
    assert read_item_list(saved("007\nb 2\n")) == read_item_list(saved("item_id\n007\nb 2\n")) == ["007", "b 2"]


def test_user_attributes(saved):
    users = saved("user_id,country\n1,NA\n2,\n", "users.csv")
    assert read_user_attribute(users, CONTEXT) == {"1": "NA"}
    movielens = saved("1|30|F|pilot|1\n2|40|M|cook|2\n", "u.user")
    assert read_user_attribute(movielens, CONTEXT, column="occupation") == {"1": "pilot", "2": "cook"}
    with pytest.raises(InputError, match="two values"):
        read_user_attribute(saved("user_id,country\n1,DE\n1,FR\n"), CONTEXT)


@pytest.mark.parametrize(
    ("name", "shape", "count"),
    [
        ("ml-100k", (943, 1682), 100_000),
        ("ml-latest-small", (610, 9724), 100_836),
        ("goodbooks", None, 298_176),
    ],
)
def test_published_data_sets_are_read_whole_with_their_titles(shared_data, name, shape, count):
    ratings = read_ratings(shared_data / name)
    assert ratings.matrix.nnz == count
    assert shape in (None, ratings.matrix.shape)
    assert all(map(read_titles(find_items_file(shared_data / name)).get, ratings.item_ids))


LONG = {("1", "a"): 4, ("1", "c"): 2.5, ("2", "b"): 1, ("2", "c"): 5}
LAYOUTS = {
    "RecBole": "user_id:token\titem_id:token\trating:float\n1\ta\t4\n1\tc\t2.5\n2\tb\t1\n2\tc\t5\n",
    "wide": "user_id,a,b,c\n1,4,,2.5\n2,NA,1,5\n",
    "wide, from a survey": "Respondent,a,b,c\n1,4,,2.5\n2,,1,5\n",
    "wide, a film called Click": f"user,a,b,c,Click,{','.join('defghijkl')}\n1,4,,2.5{',' * 10}\n2,,1,5{',' * 10}\n",
    "wide, empty corner": ",a,b,c,d\n1,4,,2.5,\n2,,1,5,\n",
    "wide, a row an item": "item;1;2;3\na;4;;\nb;;1;\nc;2,5;5;\n",
    "wide, with margins": "user,a,b,c,d,e,f,g,h,note,Total\n1,4,,2.5,,,,,,hm,6.5\n2,,1,5,,,,,,,6\n"
    "Total,4,1,7.5,,,,,,,12.5\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_ratings(saved, layout):
    assert entries(read_ratings(saved(LAYOUTS[layout]))) == LONG


def test_a_pivoted_frame_is_wide_and_a_long_table_with_unknown_headers_is_not(saved):
    frame = pd.Series(LONG).rename_axis(["user", "item"]).unstack()
    assert entries(read_ratings(frame)) == LONG
    with pytest.raises(InputError, match="name it with --item"):
        read_ratings(saved("user,film_nr,note,tag\n1,7,4,2\n1,8,5,2\n2,7,3,1\n2,9,3,1\n"))
    with pytest.raises(InputError, match="'good' for user '3' and item 'c' is not a number"):
        read_ratings(saved(LAYOUTS["wide"] + "3,,,good\n"))


def test_a_zip_of_one_table_or_of_a_data_set(tmp_path):
    def zipped(files):
        with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return tmp_path / "set.zip"

    table = LAYOUTS["wide"]
    assert entries(read_ratings(zipped({"export.csv": table, "__MACOSX/._export.csv": "x", "README": "x"}))) == LONG
    data_set = zipped({"ml/ratings.csv": table, "ml/movies.csv": "movieId,title\na,Heat\n", "ml/tags.csv": "x"})
    assert entries(read_ratings(data_set)) == LONG
    assert read_titles(find_items_file(data_set)) == {"a": "Heat"}
    with pytest.raises(InputError, match=r"holds 'a\.csv', 'b\.csv'; unpack it"):
        read_ratings(zipped({"a.csv": table, "b.csv": table}))


def test_a_workbook_is_read_or_its_extra_is_named(tmp_path, monkeypatch):
    rows = [
        ["Ratings"],
        ["user", "item", "rating"],
        *([int(user), item, stars] for (user, item), stars in LONG.items()),
    ]
    path = workbook(tmp_path / "ratings.xlsx", rows)
    assert entries(read_ratings(path)) == LONG
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    with pytest.raises(InputError, match=r"pip install .*\[excel\]"):
        read_ratings(path)


def test_each_rating_keeps_its_time_through_every_subset(saved):
    path = saved("user,item,rating,time\n2,b,1,40\n1,b,2,30\n1,a,3,20\n1,b,4,10\n2,a,0,\n")
    ratings = read_ratings(path, times=True)
    np.testing.assert_array_equal(ratings.times, [20, 30, np.nan, 40])
    np.testing.assert_array_equal(ratings.select_users([1, 0]).align_items(["b", "a"]).times, [40, np.nan, 30, 20])
    assert entries(ratings.before(35)) == {("1", "a"): 3, ("1", "b"): 2}
    assert read_ratings(saved("user,item,time\n1,a,30\n1,a,10\n"), times=True).times == [10]


def test_row_positions_are_not_taken_for_user_ids(saved, tmp_path):
    assert read_ratings(saved(LAYOUTS["wide"])).has_user_ids
    assert not read_ratings(coo_array([[1, 2]])).has_user_ids
    assert not read_ratings(jester_zip(tmp_path / "a.zip", [[2, 1, -7.5]])).has_user_ids


def test_several_attributes_are_joined(saved):
    users = saved("user_id,city,plan\n1,north,paid\n2,south,\n")
    assert read_user_attribute(users, CONTEXT, column=["city", "plan"]) == {"1": "north|paid"}
