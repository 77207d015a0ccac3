"""Finding, naming, editing and storing topics."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from coldstart_gym import Catalogue, InputError, fit, load_model
from coldstart_gym.catalogue import Attributes
from coldstart_gym.data.items.topic_edits import read_topic_edits
from coldstart_gym.fitting.topics.labels import label_topics
from coldstart_gym.fitting.topics.lifts import measure_taps
from coldstart_gym.fitting.topics.names import Namer
from coldstart_gym.models.tastes.settings import TasteSettings
from coldstart_gym.topics.definitions import membership_matrix, plain_label
from coldstart_gym.topics.examples import choose_examples
from coldstart_gym.topics.titles import short_title

HORROR = "topic:genres=Horror"


def names_of(model):
    return [topic.name for topic in model.topics.values()]


def fit_with(cinema, *rows):
    ratings, items = cinema
    return fit(ratings, 2, items=items, topics=pd.DataFrame(rows))


def test_a_fit_finds_the_labels_and_learns_more(cinema, cinema_model):
    _, items = cinema
    topics = cinema_model.topics
    assert set(topics[HORROR].items) == set(items.item[items.genres == "Horror"])
    assert {topic.source for topic in topics.values()} == {"label", "learned"}
    assert len(set(names_of(cinema_model))) == len(topics)
    for topic in topics.values():
        assert topic.examples
        assert set(topic.examples) <= set(topic.items)


def test_the_genres_are_learned_without_an_item_file(cinema):
    ratings, items = cinema
    genres = items.set_index("item").genres
    model = fit(ratings, 2, settings={"broad_topics": 5, "topic_levels": 1})
    purest = {genres[topic.items].mode()[0] for topic in model.topics.values() if genres[topic.items].nunique() == 1}
    assert purest >= {"Horror", "Children", "Western"}


def test_the_sizes_of_a_product_stay_in_one_topic_and_out_of_its_name(cinema):
    ratings, items = cinema
    ratings = ratings.assign(item=ratings.item + "-" + (40 + ratings.user % 3).astype(str))
    items = items.merge(pd.DataFrame({"shoe": ["40", "41", "42"]}), how="cross")
    items = pd.DataFrame(
        {
            "item": items.item + "-" + items.shoe,
            "title": "Boot " + items.item + " - " + items.shoe,
            "parent": items.item,
        }
    )
    topics = fit(ratings, 2, items=items).topics
    assert len(topics) > 4
    for topic in topics.values():
        assert len(topic.items) == 3 * len({item[:4] for item in topic.items})
        assert " - " not in topic.name


def test_label_topics_need_no_ratings_and_skip_what_nobody_is_a_fan_of():
    tags = [("Social_networks",), ("social network",), ("Uncategorized",), ("Men > Shoes",), ("Women > Shoes",)] * 6
    labels = {
        "tags": tags,
        "language_code": [("eng",), ("en-US",), ("fre",)] * 10,
        "authors": [("Rowling", "Illustrator")] * 5 + [("Other writer", "Illustrator")] * 2 + [()] * 23,
    }
    catalogue = Catalogue(range(30), attributes=Attributes(labels))
    sizes = {definition.name: len(members) for definition, members in label_topics(catalogue, np.ones(30), 20)}
    assert sizes == {"Social networks": 12, "Shoes (Men)": 6, "Shoes (Women)": 6, "Rowling": 5}


@pytest.mark.parametrize(
    "pair", [("Documentaries", "documentary"), ("movies", "Movie"), ("boxes", "box"), ("dresses", "dress")]
)
def test_a_plural_is_the_same_label(pair):
    assert plain_label(pair[0]) == plain_label(pair[1])


def test_an_items_own_taps_give_it_no_lift():
    """Users like items at random, so liking one says nothing about the others in its topic."""
    rng = np.random.default_rng(0)
    likes = csr_array((rng.random((20_000, 40)) < 0.05).astype(np.float32))
    members = membership_matrix([np.arange(4)], 40)
    moments = measure_taps(likes, members, np.arange(40), TasteSettings(), rng)
    assert abs(moments.lifts[:4].mean()) < 0.02
    assert moments.own_lifts[0] > 0.5


def test_goods_are_named_by_their_phrases_and_works_by_their_titles():
    patterns = ["OWL", "FOX", "STRIPED", "SPOTTY", "FLORAL", "TARTAN"]
    goods = [
        f"{pattern} {kind}" for kind in ("HOT WATER BOTTLE", "LUNCH BAG", "DOORMAT", "MUG") for pattern in patterns
    ]
    namer = Namer(Catalogue(range(24), goods), np.arange(24), np.ones(24), ())
    assert namer.name(np.arange(6), np.arange(3)) == "Hot water bottle"

    works = Catalogue(range(4), ["Dune (Dune, #1)", "Hobbit, The (1937)", "Emma", "Ulysses"])
    namer = Namer(works, np.arange(4), np.ones(4), ())
    assert namer.name(np.arange(4), np.arange(4)) == "More like Dune and The Hobbit"
    assert namer.name(np.arange(4), np.arange(4)) == "More like Emma and Ulysses"
    namer = Namer(works, np.arange(4), np.array([100, 10, 10, 10]), ())
    assert all("Dune" in namer.name(np.arange(4), np.arange(4)) for _ in range(3))
    assert short_title("Harry Potter and the Goblet of Fire (Harry Potter, #4)") == "Harry Potter"


def test_no_name_gives_away_a_column_that_strangers_may_not_see():
    labels = {"supplier": [("Acme",)] * 6 + [()] * 18}
    catalogue = Catalogue(range(24), [f"{number}" for number in range(24)], Attributes(labels))
    assert Namer(catalogue, np.arange(24), np.ones(24), ()).name(np.arange(6), np.arange(2)) == "More like 0 and 1"


def test_examples_are_published_goods_of_different_series():
    titles = ["POSTAGE", "Dune (Dune, #1)", "Messiah (Dune, #2)", "Draft", "Emma"]
    catalogue = Catalogue(range(5), titles, Attributes(published=["", "", "", "no", ""]))
    assert choose_examples(catalogue, np.arange(5), np.arange(5, 0, -1)).tolist() == [1, 4]


def test_no_topic_has_an_items_id(cinema):
    ratings, items = (frame.replace({"item": {"0003": HORROR}}) for frame in cinema)
    model = fit(ratings, 2, items=items)
    assert "Horror" in names_of(model)
    assert not set(model.topics) & set(model.item_ids)
    assert HORROR not in model.topics


def test_any_word_of_the_descriptions_is_a_topic(cinema):
    ratings, items = cinema
    plots = [f"a long story of {'boxing' if number % 20 == 3 else 'love'}, part {number}" for number in range(160)]
    topics = fit(ratings, 2, items=items.assign(description=plots)).topics
    (boxing,) = topics.search("Boxing")
    assert set(boxing.items) == set(items.item[3::20])
    assert topics[boxing.id] == boxing
    assert boxing.id not in list(topics)
    assert topics.search("zzz") == []


def test_topics_are_saved_and_pickled(cinema_model, tmp_path):
    cinema_model.save(tmp_path / "model.npz")
    for model in load_model(tmp_path / "model.npz"), pickle.loads(pickle.dumps(cinema_model)):
        assert model.fingerprint == cinema_model.fingerprint
        for topic, original in zip(model.topics.values(), cinema_model.topics.values(), strict=True):
            assert (topic.id, topic.name, topic.examples) == (original.id, original.name, original.examples)
            assert topic.items == original.items


def test_models_without_topics_have_none(cinema):
    assert not load_model("books").topics
    assert not fit(cinema[0], 2, topics=False).topics
    assert not fit(cinema[0], 2, independent=True).topics
    assert not fit(cinema[0], 2, answers="pairs").topics


def test_an_added_item_joins_its_labels_topic_and_a_learned_one(cinema_model):
    model = cinema_model.add_items(pd.DataFrame({"item": ["new"], "title": ["Fright"], "genres": ["Horror"]}))
    holders = [topic for topic in model.topics.values() if "new" in topic.items]
    assert [topic.id for topic in holders if topic.source == "label"] == [HORROR]
    learned = [topic for topic in holders if topic.source == "learned"]
    assert learned
    for topic in learned:
        assert np.isin(topic.items, model.topics[HORROR].items).mean() > 0.5


def test_the_operator_renames_hides_and_adds(cinema):
    model = fit_with(
        cinema,
        {"topic": "horror", "name": "Scary films"},
        {"topic": "topic:genres=Western", "hide": "Yes"},
        {"topic": "Family night", "labels": "children", "items": "0000|0001"},
    )
    assert model.topics[HORROR].name == "Scary films"
    assert not [name for name in names_of(model) if "Western" in name]
    assert model.topics.search("Western") == []
    assert "topic:genres=Western" not in model.topics
    (family,) = model.topics.search("Family night")
    assert set(family.items) == {"0000", "0001", *model.topics["topic:genres=Children"].items}
    assert family.number is not None


def test_a_learned_topic_is_hidden_by_its_name_and_no_other_changes(cinema):
    names = names_of(fit(cinema[0], 2, items=cinema[1]))
    unwanted = next(name for name in names if " like " in name)
    names.remove(unwanted)
    assert names_of(fit_with(cinema, {"topic": unwanted, "hide": "x"})) == names


def test_a_new_name_changes_no_fingerprint(cinema):
    plain, renamed = fit(cinema[0], 2, items=cinema[1]), fit_with(cinema, {"topic": "Horror", "name": "Scary"})
    assert plain.fingerprint == renamed.fingerprint


def test_a_learned_topics_id_outlasts_a_refit(cinema, cinema_model):
    ratings, items = cinema
    refitted = fit(ratings[ratings.user < 600], 2, seed=1, items=items)
    broad = [topic for topic in cinema_model.topics.values() if topic.id.startswith("topic:like:1:")]
    found = {topic: refitted.topics.find(topic.id) for topic in broad}
    assert any(now is not None and now.id != topic.id for topic, now in found.items())
    for topic, now in found.items():
        assert now is None or topic.examples[0] in now.items


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"topic": "Horor", "hide": "yes"}, "no topic 'Horor'. The closest are 'Horror'"),
        ({"topic": "Mine", "labels": "Horor"}, "no item has the label 'Horor'"),
        ({"topic": "Mine", "items": "0001;0002"}, r"put \| between two ids"),
        ({"topic": "Horror", "hide": "perhaps"}, "hide must be yes, no or empty"),
        ({"topic": "Horror", "hied": "yes"}, "has a column 'hied'"),
        ({"topic": "Horror", "name": "x" * 121}, "at most 120 characters"),
    ],
)
def test_a_mistake_in_the_topics_file_is_named(cinema, row, message):
    with pytest.raises(InputError, match=message):
        fit_with(cinema, row)


def test_a_topics_file_is_read_as_people_save_it(tmp_path):
    (tmp_path / "clean.csv").write_text("topic,name,hide\nHorror,Scary,\nDrama,,yes\n")
    (tmp_path / "saved.csv").write_text("\ufeffHide;New name;Topic\r\n;Scary; Horror\r\n;;\r\nTRUE;;Drama\r\n")
    clean, saved = ([edit[:5] for edit in read_topic_edits(tmp_path / name)] for name in ("clean.csv", "saved.csv"))
    assert clean == saved == [("Horror", "Scary", False, (), ()), ("Drama", "", True, (), ())]


def test_the_commands_list_topics_and_keep_the_changes(command, cinema, tmp_path):
    for name, frame in zip(("ratings.csv", "items.csv"), cinema, strict=True):
        frame.to_csv(tmp_path / name, index=False)
    model, listing = tmp_path / "model.npz", tmp_path / "topics.csv"
    fitting = ["fit", tmp_path / "ratings.csv", "--items", tmp_path / "items.csv", "--groups", 4, "--out", model]
    summary = str(command(*fitting))
    assert "topics (" in summary
    likings = [line.split("%")[1].strip() for line in summary.splitlines() if line[:1].isdigit() and "%" in line]
    assert len(set(likings)) == len(likings) == 4

    command("topics", model, "--out", listing)
    with pytest.raises(SystemExit, match="may hold your changes"):
        command("topics", model, "--out", listing)
    table = pd.read_csv(listing, dtype=str)
    assert table.topic.tolist() == list(load_model(model).topics)
    learned = table.index[table.source == "learned"][0]
    table.loc[learned, "name"] = "Our favourites"
    table.to_csv(listing, index=False)
    command(*fitting, "--topics", listing)
    assert load_model(model).topics[table.topic[learned]].name == "Our favourites"
    with pytest.raises(SystemExit, match="give --topics FILE again"):
        command(*fitting)
