"""Ratings and choices in the shapes that analytics tools, streaming services and databases export."""

import gzip
import json
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from coldstart_gym import InputError
from coldstart_gym.data.ratings import ReadingOptions, read_ratings
from coldstart_gym.fitting.item_file import read_ratings_and_items


def pairs(ratings):
    users, items = ratings.matrix.nonzero()
    return {f"{user} {item}" for user, item in zip(ratings.user_ids[users], ratings.item_ids[items], strict=True)}


@pytest.mark.parametrize(
    ("header", "long", "short"),
    [
        ("skipped", "false", "True"),
        ("is_skip", "", "1"),
        ("ms_played", "200000", "29000"),
        ("msPlayed", "200000", "0"),
        ("Watch time (s)", "200", "3"),
        ("play_duration", "00:03:20", "0:04"),
        ("watch_time_ms", "12000", "900"),
        ("percent_watched", "95", "4"),
        ("playtime_forever", "7", "0"),
    ],
)
def test_a_skip_is_no_choice(saved, header, long, short):
    rows = f"u,a,A,{long}\nu,a,A,{short}\nu,b,B,{short}\nv,c,C,{long}\n"
    ratings = read_ratings(saved(f"username,track_id,track_name,{header}\n{rows}"))
    assert pairs(ratings) == {"u a", "v c"} and ratings.titles["a"] == "A"


def test_an_items_own_length_is_no_play_time_and_is_named_as_ignored(saved):
    ratings = read_ratings(saved("user,track,duration_ms\nu,a,200000\nu,b,9000\n"))
    assert pairs(ratings) == {"u a", "u b"} and "ignored 'duration_ms'" in ratings.notes[0]


def test_a_refund_with_a_space_between_its_thousands_takes_back_a_purchase(saved):
    assert pairs(read_ratings(saved("user;item;amount\nu;a;5\nv;a;1 299,99 €\nv;a;-1\xa0299,99 €\n"))) == {"u a"}


def test_visitors_who_never_sign_in_are_users_too(saved):
    path = saved(
        "event_name,user_id,user_pseudo_id,item_id\n"
        "purchase,,1.1,a\npurchase,ann,1.1,b\npurchase,ann,2.2,c\npurchase,(not set),3.3,a\npurchase,,3.3,(not set)\n"
    )
    ratings = read_ratings(path)
    assert (pairs(ratings), ratings.items) == ({"ann a", "ann b", "ann c", "3.3 a"}, 3)
    assert pairs(read_ratings(path, user="user_id")) == {"ann b", "ann c"}
    assert pairs(read_ratings(saved("user_id,anonymous_id,item\n,x,a\n,y,a\n"))) == {"x a", "y a"}
    assert pairs(read_ratings(saved("user_id,visitor_id,item\n1,5,a\n,1,b\n"))) == {"1 a", "visitor 1 b"}


REVIEWS = [
    {"user_id": "007", "asin": "a-red", "parent_asin": "a", "rating": 5.0, "images": [], "text": "Good, I think"},
    {"user_id": 7, "asin": "b-red", "parent_asin": "b", "rating": 2, "images": [{"url": "x"}], "extra": {"x": 1}},
]
JSON_LINES = "".join(json.dumps(review) + "\n" for review in REVIEWS)


@pytest.mark.parametrize(
    "content",
    [JSON_LINES, "\ufeff" + JSON_LINES, json.dumps(REVIEWS, indent=2), gzip.compress(JSON_LINES.encode(), mtime=0)],
    ids=["lines", "byte-order mark", "list", "gzip"],
)
def test_json(saved, content):
    ratings = read_ratings(saved(content, "reviews.json"))
    assert (pairs(ratings), sorted(ratings.matrix.data)) == ({"007 a-red", "7 b-red"}, [2, 5])


def test_broken_json_is_refused(saved):
    with pytest.raises(InputError, match=r"cannot read .*JSON"):
        read_ratings(saved(JSON_LINES + '{"user_id": 8, "asin"\n', "reviews.jsonl"))


def test_ratings_are_read_by_the_ids_that_the_item_file_has(saved):
    meta = [{"title": name.upper(), "description": ["One.", "Two."], "parent_asin": name} for name in "ab"]
    files = saved(JSON_LINES, "reviews.jsonl"), saved("\n".join(map(json.dumps, meta)), "meta.jsonl")
    ratings, items = read_ratings_and_items(*files, ReadingOptions())
    assert (list(ratings.item_ids), items.titles, items.texts["description"][0]) == (
        ["a", "b"],
        ["A", "B"],
        "One. Two.",
    )


@pytest.mark.parametrize(
    ("kind", "first"),
    [(pa.decimal128(38, 9), 0), (pa.decimal128(38, 9), 10**17), (pa.decimal256(76, 38), 10**9)],
    ids=str,
)
def test_decimal_ids_are_whole_numbers(tmp_path, kind, first):
    users = list(range(first, first + 30))
    table = pa.table({"user": pa.array(map(Decimal, users), kind), "item": ["a"] * 30})
    pq.write_table(table, tmp_path / "orders.parquet")
    assert list(read_ratings(tmp_path / "orders.parquet").user_ids) == users
    assert list(map(int, read_ratings(table.to_pandas()).user_ids)) == users


def test_ids_whose_digits_were_lost_are_refused(tmp_path):
    users = [10**17 + number for number in range(30)]
    table = pa.table({"user": pa.array(map(Decimal, users), pa.decimal256(76, 38)), "item": ["a"] * 30})
    pq.write_table(table, tmp_path / "orders.parquet")
    for source in tmp_path / "orders.parquet", pd.DataFrame({"user": map(float, users), "item": "a"}):
        with pytest.raises(InputError, match=r"'user'.*different ones look alike"):
            read_ratings(source)
