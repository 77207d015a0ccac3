"""What the numbers in a column of ratings are taken for."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from coldstart_gym import InputError
from coldstart_gym.data.ratings import read_ratings

STARS = {1: 60, 2: 110, 3: 270, 4: 340, 5: 210}
TEN = dict(zip(range(1, 11), [12, 11, 18, 33, 67, 129, 222, 241, 140, 124], strict=True))
JESTER = dict.fromkeys(np.linspace(-10, 10, 201).round(2), 5)


def table(counts, header="rating"):
    """A frame in which each rating occurs so many times, in this order."""
    values = np.repeat(list(counts), list(counts.values()))
    return pd.DataFrame({"user": np.arange(len(values)) // 7, "item": np.arange(len(values)) % 50, header: values})


@pytest.mark.parametrize(
    ("counts", "slip"),
    [
        *((STARS, slip) for slip in (11, 6, 7, 45, 0, -3, 1e9)),
        *((TEN, slip) for slip in (11, 77)),
        (dict.fromkeys(range(1, 8), 100), 11),
        ({0: 300, 1: 500}, 5),
        (JESTER, 99),
        ({level * 0.999: count for level, count in JESTER.items()}, 25),
        ({**STARS, 4: 400_000}, 0),
    ],
)
def test_one_slip_is_refused_with_its_row(counts, slip):
    frame = table({**counts, slip: 1})
    with pytest.raises(InputError, match=rf"row {len(frame)}: '{slip}(\.0)?' in 'rating' .*--scale"):
        read_ratings(frame)


@pytest.mark.parametrize(
    ("counts", "code", "rows"),
    [(STARS, 0, 2000), (STARS, 0, 30), (TEN, 0, 1500), (TEN, -1, 200), (JESTER, 99, 800), (JESTER, 0, 3000)],
    ids=["filled with zeros", "Goodreads", "Book-Crossing", "MyAnimeList", "Jester", "Jester with zeros"],
)
def test_a_code_for_unrated_is_asked_about(counts, code, rows):
    frame = table({**counts, code: rows})
    for chosen in False, True:
        with pytest.raises(InputError, match=f"--unrated {code}, .*--scale"):
            read_ratings(frame, chosen=chosen)
    values = frame["rating"]
    assert read_ratings(frame, unrated=code).matrix.nnz == (values != code).sum()
    assert read_ratings(frame, scale=(values.min(), values.max())).matrix.nnz == len(frame)


@pytest.mark.parametrize(
    "counts",
    [
        {0: 1, **TEN},
        {level - 1: count for level, count in STARS.items()},
        {level / 2: count for level, count in TEN.items()},
        {-1: 200, 0: 300, 1: 500},
        {-2: 20, -1: 100, 0: 300, 1: 500, 2: 90},
        {0: 700, 1: 300},
        {**STARS, 3.5: 1},
        {1: 400, 2: 300, 3: 200, 4: 80, 5: 30, 6: 8, 7: 2},
        dict.fromkeys(range(101), 10),
        JESTER,
    ],
    ids=["MovieTweetings", "0-4", "halves", "three", "five", "0/1", "one half", "a tail", "per cent", "Jester"],
)
def test_real_scales_are_read_whole(counts):
    frame = table(counts)
    ratings = read_ratings(frame)
    assert not ratings.chosen
    np.testing.assert_allclose(np.sort(ratings.matrix.data), np.sort(frame["rating"]), rtol=1e-6)


@pytest.mark.parametrize(
    ("counts", "code"),
    [({0: 500, 1: 200, 2: 210, 3: 220, 4: 190}, 0), ({0: 100, 4: 300, 5: 400}, 0), ({**STARS, 9: 80}, 9)],
)
def test_a_code_beside_a_short_scale_is_asked_about(counts, code):
    with pytest.raises(InputError, match=f"--unrated {code}"):
        read_ratings(table(counts))


@pytest.mark.parametrize(
    "counts",
    [
        {0: 10, **{level / 2: count for level, count in TEN.items()}},
        {**dict.fromkeys(range(101), 10), 0: 90, 100: 70},
        {0: 400, 1: 300, 2: 150, 3: 50},
    ],
    ids=["halves", "a slider", "grades"],
)
def test_a_zero_that_fits_its_scale_is_a_rating(counts):
    assert read_ratings(table(counts)).matrix.nnz == sum(counts.values())


def test_scores_with_long_tails_have_no_outliers():
    scores = np.random.default_rng(0).standard_t(4, (2000, 50))
    assert read_ratings(csr_array(3 * scores)).matrix.nnz == scores.size


def test_a_given_scale_is_kept_and_enforced():
    ratings = read_ratings(table(STARS), scale=(0, 10), liked=4)
    assert (ratings.scale, ratings.liked_from) == ((0, 10), 4)
    with pytest.raises(InputError, match=r"row 781: '5' .* outside the scale of 1 to 4"):
        read_ratings(table(STARS), scale=(1, 4))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"liked": 6}, "does not divide"), ({"scale": (5, 1)}, "lowest and then"), ({"unrated": "0"}, "a number")],
)
def test_impossible_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        read_ratings(table(STARS), **options)


@pytest.mark.parametrize("typical", [2, 300])
def test_counts_are_read_as_choices_whatever_their_header(typical):
    plays = np.ceil(np.random.default_rng(0).lognormal(np.log(typical), 1.2, (40, 25)))
    frame = pd.DataFrame({"user": np.arange(1000) // 25, "item": np.arange(1000) % 25, "rating": plays.ravel()})
    for source in frame, csr_array(plays):
        ratings = read_ratings(source)
        assert ratings.chosen and ratings.matrix.nnz == 1000 and "are counts" in ratings.notes[-2]
    assert not read_ratings(frame, scale=(0, 1e6)).chosen
    assert read_ratings(frame.rename(columns={"rating": "plays"}), rating="plays").chosen


def test_stars_with_many_slips_are_not_taken_for_counts():
    with pytest.raises(InputError, match="far outside"):
        read_ratings(table({**STARS, **dict.fromkeys(range(30, 60), 1)}))


def test_a_full_table_of_zeros_and_ones_holds_choices():
    user, item = np.divmod(np.arange(60), 6)
    ratings = read_ratings(pd.DataFrame({"user": user, "item": item, "rating": (user + item) % 3 // 2}))
    assert ratings.chosen and ratings.matrix.nnz == 20


@pytest.mark.parametrize(("yes", "no"), [("True", "False"), ("up", "down"), ("Like", "dislike"), ("👍", "👎")])
def test_yes_and_no_are_one_and_zero(saved, yes, no):
    ratings = read_ratings(saved(f"user,item,rating\n1,a,{yes}\n1,b,{no}\n2,a,\n"))
    assert not ratings.chosen and list(ratings.matrix.data) == [1, 0]


def test_movietweetings_keeps_its_zeros_and_last_fm_holds_counts(shared_data):
    assert (read_ratings(shared_data / "movietweetings/ratings.dat.gz").matrix.data == 0).sum() == 12
    assert read_ratings(shared_data / "lastfm/plays.csv.gz", rating="plays").chosen
