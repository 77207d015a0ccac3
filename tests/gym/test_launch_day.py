"""Fits to few ratings or none, which lean on the catalogue."""

import numpy as np
import pandas as pd
import pytest

from coldstart_gym import InputError, fit, load_model
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.catalogue import Attributes, Catalogue
from coldstart_gym.data.record.answer_records import RecordedAnswer, Revision, write_entries
from coldstart_gym.fitting.launch import basis, pipeline
from coldstart_gym.fitting.launch.popularity import prior_popularity, tally_column
from coldstart_gym.interfaces import Arrival

WORDS = {
    "sports": ["boxing", "football", "tennis"],
    "cooking": ["bread", "curry", "soup"],
    "travel": ["alps", "desert", "islands"],
    "history": ["romans", "vikings", "pharaohs"],
    "science": ["atoms", "genes", "planets"],
}
GENRES = list(WORDS)
PER_GENRE = 60


def books():
    rows = [
        (f"{genre}-{number}", f"{WORDS[genre][number % 3].title()} x{genre}{number}", genre, WORDS[genre][number % 3])
        for genre in GENRES
        for number in range(PER_GENRE)
    ]
    return pd.DataFrame(rows, columns=["id", "title", "genre", "description"])


def ratings_of(count, genres=("cooking", "travel"), per_user=6):
    """Each user rates books of one genre, and the first ones are the best known."""
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, PER_GENRE + 1)
    rows = [
        (f"u{user}", f"{genres[user % len(genres)]}-{number}", rng.integers(3, 6))
        for user in range(count // per_user + 1)
        for number in rng.choice(PER_GENRE, per_user, replace=False, p=shares / shares.sum())
    ]
    return pd.DataFrame(rows[:count], columns=["user", "item", "rating"])


def interview_on(model, *favourites):
    interview = Interview(make_agent("taste", model, budget=10))
    for favourite in favourites:
        interview.tell(favourite)
    return interview


def count_in(genre, items):
    return sum(item.startswith(genre) for item in items)


def topic(model, name):
    return model.topics.search(name)[0].id


def record(path, interviews):
    write_entries(path, [Revision(str(n), "", "chosen", [turn], []) for n, turn in enumerate(interviews)])
    return path


def favourites(*items):
    return [RecordedAnswer(item, "", Arrival.VOLUNTEERED, 1.0) for item in items]


def screen(model, tapped):
    return [RecordedAnswer(topic(model, genre), "", Arrival.SCREEN, float(genre in tapped)) for genre in GENRES]


def score(model, item, *named):
    return interview_on(model, *named).beliefs.scores(np.array([model.catalogue.position(item)]))[0, 0]


def genre_score(model, genre, *named):
    return interview_on(model, *named).beliefs.scores(model.topics[topic(model, genre)].positions).mean()


@pytest.fixture(scope="module", autouse=True)
def fewer_pseudo_users():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "PSEUDO_USERS", 3000)
        yield


@pytest.fixture(scope="module")
def launched(fewer_pseudo_users):
    return fit(items=books())


def test_a_catalogue_alone_gives_an_interview_with_topics_lists_and_reasons(launched, tmp_path):
    assert "guessed from the catalogue (genre" in launched.origin
    assert launched.origin.endswith("with no ratings")
    launched.save(tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    assert (model.fingerprint, model.tastes.prior_share) == (launched.fingerprint, 1)

    interview = interview_on(model)
    shown = interview.ask_many(12, topics=True)
    about_sports = [
        tile for tile in shown if tile in model.topics and count_in("sports", model.topics[tile].examples) > 2
    ]
    assert about_sports
    interview.answer_many(shown, about_sports)
    assert count_in("sports", interview.recommend(10)) >= 7

    fan = interview_on(model, "sports-0")
    best = fan.recommend(5, variety=0)
    assert all(model.catalogue.title(model.catalogue.position(item)).startswith("Boxing") for item in best)
    assert fan.explain(1)[0].reasons[0].item == "sports-0"


def test_the_luck_of_the_pseudo_users_does_not_rank_the_items(launched):
    assert launched.popularity.max() == pytest.approx(launched.popularity.min(), rel=1e-3)


def test_topics_can_be_left_out():
    assert not fit(items=books(), topics=False).topics


def test_embeddings_alone_will_do():
    rng = np.random.default_rng(0)
    vectors = np.repeat(rng.normal(size=(5, 16)), PER_GENRE, axis=0) + 0.4 * rng.normal(size=(5 * PER_GENRE, 16))
    model = fit(embeddings=dict(zip(books()["id"], vectors, strict=True)))
    assert model.topics
    assert count_in("travel", interview_on(model, "travel-3").recommend(10, variety=0)) == 10


def test_added_items_are_not_held_back_as_unrated(launched):
    new = pd.DataFrame([(f"opera-{n}", f"Opera y{n}", "opera", "aria") for n in range(8)], columns=books().columns)
    model = launched.add_items(new)
    assert count_in("opera", interview_on(model, topic(model, "opera")).recommend(10)) >= 4


def test_only_a_high_rating_raises_what_resembles_the_item():
    model = fit(items=books(), answers="stars")
    assert model.questions.values.tolist() == [1, 2, 3, 4, 5]
    scores = []
    for stars in (1, 5):
        interview = interview_on(model)
        interview.answer("sports-0", stars)
        scores.append(interview.beliefs.scores(model.topics[topic(model, "sports")].positions).mean())
    assert scores[0] <= 1.01 * genre_score(model, "sports") < 0.95 * scores[1]


@pytest.mark.parametrize(("count", "per_user"), [(1, 6), (2, 6), (94, 6), (94, 47), (94, 1), (1000, 6)])
def test_with_a_handful_of_other_ratings_a_boxing_fan_gets_sports(count, per_user):
    model = fit(ratings_of(count, per_user=per_user), items=books())
    assert "guessed from the catalogue" in model.origin
    assert f"fitted to {count:,} " in model.origin
    assert count_in("sports", interview_on(model, "sports-0", "sports-3").recommend(10)) >= 7
    assert count_in("sports", interview_on(model, topic(model, "boxing")).recommend(10)) >= 5


def test_ratings_take_over_by_degrees():
    models = [fit(ratings_of(count), items=books()) for count in (30, 300, 2900, 3000)]
    shares = [model.tastes.prior_share for model in models]
    assert shares == sorted(shares, reverse=True)
    assert shares[2] > shares[3] == 0
    bestseller = [model.popularity[model.catalogue.position("cooking-0")] for model in models]
    leads = [
        own / model.popularity[model.catalogue.position("science-0")]
        for own, model in zip(bestseller, models, strict=True)
    ]
    assert 1 < leads[0] < leads[1] < leads[2]
    assert bestseller[2] == pytest.approx(bestseller[3], rel=0.15)
    assert models[3].origin == "fitted to 3,000 ratings by 500 users"


def test_a_few_high_ratings_do_not_make_the_scale():
    ratings = pd.DataFrame({"user": ["a", "a"], "item": ["travel-0", "travel-1"], "rating": [4, 5]})
    assert fit(ratings, items=books()).questions.values.tolist() == [1, 2, 3, 4, 5]


def test_a_large_catalogue_is_ranked_beyond_its_core(monkeypatch):
    monkeypatch.setattr(basis, "MAX_CORE_ITEMS", 150)
    model = fit(ratings_of(20), items=books())
    assert (model.items, len(model.tastes.guessed)) == (300, 150)
    outside = next(item for item in model.item_ids[150:] if item.startswith("science"))
    assert count_in("science", interview_on(model, outside).recommend(10, variety=0)) >= 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to fit to"),
        ({"items": {"a": "Apples", "b": "Boats", "c": "Clocks"}}, "no two items share a label or a word"),
        ({"items": books(), "groups": 4}, "groups needs ratings"),
        ({"items": books(), "independent": True}, "independent needs ratings"),
    ],
)
def test_what_cannot_be_fitted_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        fit(**arguments)


LONG_TAIL = np.array([5000.0, 300, 40, 20, 9, 3, 0, np.nan])


@pytest.mark.parametrize(
    ("name", "numbers", "is_used"),
    [
        ("ratings_count", LONG_TAIL, True),
        ("Number of reviews", LONG_TAIL, True),
        ("numVotes", LONG_TAIL, True),
        ("popularity", LONG_TAIL, True),
        ("popularity", np.arange(1.0, 9), False),  # a rank
        ("average_rating", LONG_TAIL, False),
        ("stock_count", LONG_TAIL, False),
        ("page_count", LONG_TAIL, False),
        ("units_sold", LONG_TAIL, False),
        ("review_count", np.array([90.0, 2, 1, *[np.nan] * 5]), False),
    ],
)
def test_only_a_public_count_of_an_audience_serves_as_popularity(name, numbers, is_used):
    catalogue = Catalogue(range(8), attributes=Attributes(numbers={name: numbers}))
    assert tally_column(catalogue) == (name if is_used else None)
    assert (np.ptp(prior_popularity(catalogue).raters) > 0) == is_used


def test_the_origin_names_the_column_of_popularity():
    model = fit(items=books().assign(review_count=[10_000 // (1 + (7 * n + 1) % 300) for n in range(300)]))
    assert "popularity from review_count" in model.origin
    assert interview_on(model).recommend(1) == ["science-17"]


def test_recorded_favourites_teach_popularity_and_which_items_go_together(launched, tmp_path):
    pairs = [favourites(f"sports-{n}", f"{GENRES[1 + n % 4]}-{n}") for n in range(12)]
    model = fit(items=books(), recorded=record(tmp_path / "answers.sqlite", 10 * pairs))
    assert model.origin.endswith("with no ratings, and 120 interviews")
    assert score(model, "cooking-0") > 5 * score(model, "cooking-3")
    for named, partner, other in (("sports-0", "cooking-0", "travel-1"), ("sports-1", "travel-1", "cooking-0")):
        assert score(launched, partner, named) < 1.3 * score(launched, other, named)
        assert score(model, partner, named) > 1.5 * score(model, other, named)


def test_recorded_taps_on_topics_teach_which_topics_and_items_go_together(launched, tmp_path):
    screens = [screen(launched, {"sports", "cooking"}), screen(launched, {"travel", "history"})]
    model = fit(items=books(), recorded=record(tmp_path / "answers.sqlite", 150 * screens))
    rates = {genre: model.tastes.topics.tap_rates[model.topics[topic(model, genre)].number] for genre in GENRES}
    assert rates["science"] < 0.5 * rates["cooking"]
    for named in ([topic(model, "sports")], ["sports-0", "sports-1"]):
        assert genre_score(launched, "cooking", *named) < 1.1 * genre_score(launched, "history", *named)
        assert genre_score(model, "cooking", *named) > 1.2 * genre_score(model, "history", *named)


def test_a_fit_to_enough_ratings_learns_tap_rates_from_choices_and_keeps_its_bound(tmp_path):
    ratings = ratings_of(3000, GENRES)
    before = fit(ratings, 2, items=books())
    obscure = before.item_ids[before.popularity.argmin()]
    interviews = 200 * [screen(before, {"science"}) + favourites(obscure)]
    after = fit(ratings, 2, items=books(), recorded=record(tmp_path / "answers.sqlite", interviews))
    changes = after.tastes.topics.tap_rates / before.tastes.topics.tap_rates
    assert changes[before.topics[topic(before, "science")].number] > 1.5
    assert changes[before.topics[topic(before, "travel")].number] < 0.7
    assert 1.5 < (after.popularity / before.popularity).max() <= 2.001


def test_what_a_server_records_on_launch_day_is_learnt_from(launched, tmp_path):
    from fastapi.testclient import TestClient

    from coldstart_gym.agents.serving.web import create_app

    with TestClient(create_app(launched, record=tmp_path / "answers.sqlite")) as client:
        turn = client.post("/v1/start", json={"tiles": 12, "topics": True}).json()
        shown = [card["id"] for card in turn["questions"]]
        tapped = next(tile for tile in shown if tile in launched.topics)
        answer = {"state": turn["state"], "screen": {"shown": shown, "liked": [tapped]}, "topics": True}
        assert client.post("/v1/answer", json=answer).json()["recommendations"]
    lines = []
    fit(items=books(), recorded=tmp_path / "answers.sqlite", report=lines.append)
    assert "learning from 12 of the 12 answers in 1 interviews" in lines
