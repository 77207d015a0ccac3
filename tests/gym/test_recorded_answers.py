"""Fitting with the interviews that a server has recorded."""

import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from coldstart_gym import InputError, fit, load_model
from coldstart_gym.data.datasets.made_up_films import made_up_films
from coldstart_gym.data.record.answer_records import (
    RecordedAnswer,
    RecordedInterview,
    Revision,
    read_interviews,
    write_entries,
)
from coldstart_gym.experiments.scripts.recorded_answers import interview_users, with_answers_appended, without_items
from coldstart_gym.fitting.recorded import learn_from_interviews
from coldstart_gym.interfaces import Arrival
from coldstart_gym.questions import UNSEEN

SAMPLE = Path(__file__).parents[1] / "formats" / "answers-1.sqlite"


@pytest.fixture(scope="module")
def population():
    """The ratings of 400 viewers, their model, and the ratings of 2,000 more who are like them."""
    ratings = made_up_films(200, 2400).ratings
    early = ratings.select_users(np.arange(400))
    return early, fit(early, 2), ratings.matrix[400:]


def learn(model, interviews):
    return learn_from_interviews(model, interviews, lambda _: None)


def scores(model):
    """[I] for a user of whom nothing is known, as shares of their sum."""
    beliefs = model.beliefs(1)
    beliefs.reset(np.arange(1))
    values = beliefs.scores(np.arange(model.items))[0]
    return values / values.sum()


def most_asked(model, interviews, count):
    asked = [model.catalogue.position(turn[0].item) for interview in interviews for turn in interview.turns]
    return np.argsort(-np.bincount(asked), kind="stable")[:count]


def one_turn_each(model, turns):
    return [RecordedInterview(str(number), model.answers, [turn]) for number, turn in enumerate(turns)]


def test_being_asked_promotes_nothing_though_appending_the_answers_would(population):
    ratings, model, later = population
    interviews = interview_users(model, later)
    asked = most_asked(model, interviews, 15)

    def gain(refitted):
        return scores(refitted)[asked].sum() / scores(model)[asked].sum()

    assert gain(fit(with_answers_appended(ratings, model, interviews), 2)) > 1.5
    assert 0.9 < gain(learn(model, interviews)) < 1.05


@pytest.mark.parametrize("arrival", [Arrival.ASKED, Arrival.SCREEN])
def test_users_who_say_yes_to_everything_promote_nothing(population, arrival):
    _, model, _ = population
    rng = np.random.default_rng(0)
    yes, no = (5.0, UNSEEN) if arrival is Arrival.ASKED else (1.0, 0.0)
    asked = np.argsort(-scores(model))[40:52]
    turns = [
        [RecordedAnswer(model.item_ids[item], "", arrival, yes if rng.random() < 0.9 else no) for item in asked]
        for _ in range(1000)
    ]
    refitted = learn(model, one_turn_each(model, turns))
    assert scores(refitted)[asked].sum() == pytest.approx(scores(model)[asked].sum(), rel=0.05)


def test_an_item_that_new_users_have_not_seen_falls(population):
    _, model, later = population
    asked = most_asked(model, interview_users(model, later[:200]), 10)
    forgotten = asked[1]
    change = scores(learn(model, interview_users(model, without_items(later, [forgotten])))) / scores(model)
    assert change[forgotten] < 0.5
    assert change.argmin() == forgotten


def test_a_favourite_of_many_rises_but_at_most_doubles(population):
    _, model, _ = population
    obscure = np.argsort(scores(model))[20]
    turns = [[RecordedAnswer(model.item_ids[obscure], "", Arrival.VOLUNTEERED, 5.0)]] * 200
    assert 1.5 < scores(learn(model, one_turn_each(model, turns)))[obscure] / scores(model)[obscure] <= 2


def test_no_flood_of_answers_takes_an_item_to_the_top_or_the_bottom(population):
    _, model, _ = population
    order = np.argsort(scores(model))
    obscure, best = (model.item_ids[item] for item in order[[20, -1]])
    turns = [
        [RecordedAnswer(obscure, "", arrival, praise), RecordedAnswer(best, "", arrival, blame)]
        for arrival, praise, blame in [
            (Arrival.VOLUNTEERED, 5.0, 1.0),
            (Arrival.ASKED, 5.0, 1.0),
            (Arrival.ASKED, 5.0, UNSEEN),
            (Arrival.SCREEN, 1.0, 0.0),
        ]
    ]
    after = scores(learn(model, one_turn_each(model, turns * 500)))
    assert after[order[20]] < 4 * scores(model)[order[20]]
    assert after[order[-1]] > np.median(after)


def test_what_was_learnt_about_a_new_item_outlasts_adding_another(population):
    model = population[1].add_items({"new": "A new film"})
    position = model.catalogue.position("new")
    learnt = learn(model, one_turn_each(model, [[RecordedAnswer("new", "", Arrival.VOLUNTEERED, 5.0)]] * 200))
    longer = learnt.add_items({"newer": "Another one"})
    guess, before, after = (one.tastes.statistics.popularity[position] for one in (model, learnt, longer))
    assert after == before > guess


def test_every_kind_of_answer_moves_an_item_the_right_way(any_kind_with_tastes):
    model = any_kind_with_tastes
    worst, best = model.questions.values[[0, -1]] if model.questions.values.size else model.scale
    turn = [RecordedAnswer("10", "11", Arrival.ASKED, best)]
    if model.questions.items_per_question == 1:
        turn = [RecordedAnswer("10", "", Arrival.ASKED, best), RecordedAnswer("11", "", Arrival.ASKED, worst)]
    change = scores(learn(model, one_turn_each(model, [turn] * 200))) / scores(model)
    assert change[10] > 1.05 > 0.95 > change[11]


def test_the_command_takes_a_record_beside_a_kind_of_answer(command, film_ratings, tmp_path):
    cells = film_ratings.tocoo()
    rows = "".join(f"{user},{item},{stars}\n" for user, item, stars in zip(*cells.coords, cells.data, strict=True))
    (tmp_path / "ratings.csv").write_text("user,item,rating\n" + rows)
    given = [RecordedAnswer(item, "", Arrival.ASKED, value) for item, value in (("3", 1), ("4", UNSEEN), ("gone", 1))]
    record = tmp_path / "answers.sqlite"
    write_entries(record, [Revision(str(number), "", "likes", [given], []) for number in range(50)])

    arguments = ["fit", tmp_path / "ratings.csv", "--groups", 2, "--out", tmp_path / "shop.npz", "--answers"]
    command(*arguments, record, "--answers", "likes")
    model = load_model(tmp_path / "shop.npz")
    assert (model.answers, model.origin.endswith("and 50 interviews")) == ("likes", True)
    write_entries(tmp_path / "empty.sqlite", [])
    for answers, message in [
        ("likes", "learnt from recorded answers, which this fit would lose"),
        (tmp_path / "empty.sqlite", "holds no answers"),
        (record, "recorded answers are likes"),
        ("strs", "must be one of"),
        (tmp_path / "ratings.csv", "record of answers"),
    ]:
        with pytest.raises(SystemExit, match=message):
            command(*arguments, answers)


def test_a_record_of_format_1_opens_whole(tmp_path):
    path = shutil.copy(SAMPLE, tmp_path)
    (interview,) = read_interviews(path)
    *turns, (skipped,) = interview.turns
    assert interview.kind == "stars"
    assert turns == [
        [("4", "", "volunteered", 5)],
        [("6", "", "screen", 1), ("7", "", "screen", 0)],
        [("8", "", "asked", 3)],
        [("9", "", "asked", UNSEEN)],
    ]
    assert (skipped.item, math.isnan(skipped.value)) == ("10", True)
    write_entries(path, [])

    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 3")
    with pytest.raises(InputError, match="upgrade"):
        read_interviews(path)
