import csv
import io
import json

import pandas as pd
import pytest

from coldstart_gym import load_model
from coldstart_gym.agents import Interview, make_agent


@pytest.fixture
def model(cinema_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cinema_model.save("model.npz")
    return tmp_path / "model.npz"


def expected(model, history, **options):
    interview = Interview(make_agent("random", model), **options)
    interview.tell_many(history)
    return interview.recommend(10)


def listed(output):
    return [entry["item"] for entry in json.loads(output)["recommendations"]]


@pytest.mark.parametrize(
    ("text", "flags", "history"),
    [
        ("item,rating\n0021,5\n0002,1\ngone,3\n", [], {21: 5, 2: 1}),
        ("0021,5\n0002,1\n", [], {21: 5, 2: 1}),
        ("id;stars\n0021;5,0\n0002;1\n", [], {21: 5, 2: 1}),
        ("item,rating\n0021,1\n0025,1\n", [], {21: 1, 25: 1}),
        ("item,rating\n0021,10\n0002,0\n", ["--scale", "0,10"], {21: 5, 2: 1}),
        ("item,rating\n0021,5\n0002,0\n", ["--unrated", 0], {21: 5}),
        ("0021\n0025\n", [], {21: 5, 25: 5}),
        ("item,quantity\n0021,2\n0022,1\n0022,-1\n", [], {21: 5}),
        ("item\n0021\n", ["--like", "film 25", "--rate", "0002=1"], {21: 5, 25: 5, 2: 1}),
    ],
)
def test_one_users_file_gives_what_an_interview_gives(command, model, text, flags, history):
    (model.parent / "mine.csv").write_text(text)
    assert listed(command("recommend", model, "mine.csv", "--json", *flags)) == expected(model, history)


@pytest.mark.parametrize("kind", ["tastes", "groups", "pairs"])
def test_many_users_get_what_each_would_alone(command, model, cinema, cinema_model, kind):
    saved = {"tastes": cinema_model, "groups": cinema_model.group_model, "pairs": cinema_model.replace(answers="pairs")}
    saved[kind].save(model)
    ratings = cinema[0].query("user < 25")
    ratings.to_csv("many.csv", index=False)
    flags = ["--where", "genres!=Western", "--where", "year=1970..", "--exclude-items", "0003"]
    users = json.loads(command("recommend", model, "many.csv", "--json", *flags))["users"]
    rows = list(csv.DictReader(io.StringIO(command("recommend", model, "many.csv", "--csv", *flags))))
    assert [row["item"] for row in rows] == [entry["item"] for user in users for entry in user["recommendations"]]
    assert len(rows) == 250 and "first 20 of 25 users" in command("recommend", model, "many.csv")
    where = {"genres": {"none": "Western"}, "year": (1970, None)}
    for user in users[:5]:
        history = dict(ratings[ratings["user"] == int(user["user"])][["item", "rating"]].to_numpy())
        alone = expected(load_model(model, answers="stars"), history, where=where, exclude=[3])
        assert [entry["item"] for entry in user["recommendations"]] == alone


def test_text_from_users_stays_text(command, model, cinema_model):
    cinema_model.add_items({"0025": "=cmd()\x1b[2J", "0021": "@sum"}).save(model)
    (model.parent / "many.csv").write_text("user,item,rating\n=1+1,0021,5\nb,0022,4\n")
    (model.parent / "among.txt").write_text("0025\n")
    [_, first, _] = csv.reader(io.StringIO(command("recommend", model, "many.csv", "--csv", "--among", "among.txt")))
    assert first[:4] == ["'=1+1", "1", "0025", "'=cmd() [2J"]
    assert ",'@sum [5]" in command("recommend", model, "--like", "0021", "--csv", "--among", "among.txt")
    assert "\x1b" not in command("recommend", model, "--like", "0021", "--among", "among.txt")


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("item,rating\n0021,5\n0002,11\n", [], "mine.csv, row 3: '11'"),
        ("item,rating\nx,5\n", [], "share no item"),
        ("shopper x,item,rating\nann,0021,5\nbob,0002,1\n", [], "--user"),
        ("user,item,rating\na,0021,5\nb,0002,1\n", ["--like", "0003"], "holds 2 users"),
        ("item\n0021\n", ["--like", "Film"], "fits 160 items"),
        ("item\n0021\n", ["--rate", "0002=9"], "from 1 to 5"),
        ("item\n0021\n", ["--where", "genres=Horor"], "try 'Horror'"),
        ("item\n0021\n", ["--where", "year=late"], "holds numbers"),
        ("item\n0021\n", ["--adventure", 3], "from 0 to 1"),
    ],
)
def test_a_mistake_names_its_cause(command, model, text, flags, cause):
    (model.parent / "mine.csv").write_text(text)
    with pytest.raises(SystemExit, match=cause):
        command("recommend", model, "mine.csv", *flags)


def test_added_items_are_recommended_and_nothing_is_lost(command, model, cinema_model):
    news = pd.DataFrame({"item": ["scream", "lasso"], "title": ["Scream", "Lasso"], "genres": ["Horror", "Western"]})
    news.to_csv("new.csv", index=False)
    (model.parent / "among.txt").write_text("scream\nlasso\n")
    assert "added 2 new" in command("add-items", model, "new.csv")
    assert "added 0 new" in command("add-items", model, "new.csv")
    for favourite, first in ("0021", "scream"), ("0023", "lasso"):
        assert listed(command("recommend", model, "--like", favourite, "--among", "among.txt", "--json"))[0] == first
    longer = load_model(model)
    assert longer.item_ids.tolist() == [*cinema_model.item_ids, "lasso", "scream"]
    assert longer.titles[:160].tolist() == cinema_model.titles.tolist()
    assert (longer.fitted_users.ids == cinema_model.fitted_users.ids).all()

    cinema_model.save("other.npz")
    before = model.read_bytes()
    with pytest.raises(SystemExit, match="--force"):
        command("add-items", "other.npz", "new.csv", "--out", model)
    with pytest.raises(SystemExit, match="no items to read"):
        command("add-items", model)
    assert model.read_bytes() == before


def test_a_refit_does_not_drop_added_items_unasked(command, cinema, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ratings, items = cinema
    ratings.to_csv("ratings.csv", index=False)
    items[:159].to_csv("old.csv", index=False)
    items.to_csv("all.csv", index=False)
    command("fit", "ratings.csv", "--items", "old.csv", "--groups", 2)
    command("add-items", "model.npz", "all.csv")
    with pytest.raises(SystemExit, match="1 added item"):
        command("fit", "ratings.csv", "--items", "old.csv", "--groups", 2)
    command("fit", "ratings.csv", "--items", "all.csv", "--groups", 2)
    assert load_model("model.npz").items == 160


def test_the_terminal_interview_takes_favourites_and_screens(command, model, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("+film 25\n1 13\n1, 2\ns\n"))
    flags = ["--screen", 12, "--no-topics", "--budget", 2, "--like", "0021", "--where", "genres=Horror"]
    output = command("interview", model, *flags)
    assert "Favourite: Film 25" in output and "numbers from 1 to 12" in output and "[2/2]" in output
    recommendations = output.split("Recommended for you")[1]
    assert "Film 25 (2015) [5]" in recommendations and "[tapped]" in recommendations
    assert recommendations.count("\nFilm ") == 10


def test_the_terminal_interview_shows_and_takes_topics(command, model, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("q\n"))
    assert "] such as Film " in command("interview", model, "--screen", 12)
    monkeypatch.setattr("sys.stdin", io.StringIO("+westerns\nq\n"))
    questions, recommendations = command("interview", model, "--screen", 12, "--no-topics").split("Recommended for you")
    assert questions.count("] such as") == questions.count("Favourite: [Western] such as Film ") == 1
    assert "Western [5]" in recommendations


@pytest.mark.parametrize(("namesake", "meant"), [(2, "0002"), (159, "topic:genres=Horror")])
def test_a_name_means_the_topic_unless_its_item_is_popular(command, model, cinema_model, namesake, meant):
    titles = [
        "Horror (1999)" if at == cinema_model.catalogue.position(namesake) else title
        for at, title in enumerate(cinema_model.titles)
    ]
    cinema_model.add_items(pd.DataFrame({"item": cinema_model.item_ids, "title": titles})).save(model)
    assert listed(command("recommend", model, "--like", "horror", "--json")) == expected(model, [meant])


def test_variety_and_repeats_reach_the_list(command, model):
    liked = ["0021", "0025", "0022"]
    flags = [part for item in liked for part in ("--like", item)]
    choices = {(): {}, ("--variety", 0): {"variety": 0}, ("--repeats",): {"repeats": True}}
    lists = [listed(command("recommend", model, "--json", *flags, *choice)) for choice in choices]
    assert lists == [expected(model, liked, **options) for options in choices.values()]
    assert len(set(map(tuple, lists))) == 3


def test_an_item_without_a_reason_is_called_popular_only_if_it_is(command, model):
    rows = list(csv.DictReader(io.StringIO(command("recommend", model, "--csv", "--count", 160, "--variety", 0))))
    because = {row["item"]: row["because"] for row in rows}
    assert (because["0002"], because["0159"]) == ("popular", "")
    assert because["0156"] == ""  # a drama, like the bestsellers, but nobody has rated it
    assert list(because.values()).count("popular") <= len(because) / 2


def test_a_row_of_totals_gets_no_recommendations(command, model):
    (model.parent / "all.csv").write_text("user,item,rating\n1,0021,5\n1 Total,,5\n2,0002,4\nTotal,23,9\n")
    assert [entry["user"] for entry in json.loads(command("recommend", model, "all.csv", "--json"))["users"]] == [
        "1",
        "2",
    ]
