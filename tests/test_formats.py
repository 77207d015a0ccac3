"""The samples of model formats 2 to 4. Those of the other formats are opened beside the tests of their features."""

from pathlib import Path

import pytest

from coldstart_gym import load_model
from coldstart_gym.agents import Interview, make_agent

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize(
    ("name", "fingerprint", "best"),
    [
        ("model-2", "03e2cd898805c891", {"002", "004", "006", "008", "010"}),
        ("model-tastes-2", "9ea36853398ce012", {"002", "004", "006", "008", "010", "new"}),
    ],
)
def test_a_model_of_format_2_opens_whole(name, fingerprint, best):
    model = load_model(FORMATS / f"{name}.npz")
    catalogue = model.catalogue
    assert model.fingerprint == fingerprint
    assert len(model.fitted_users.ids) == 120
    assert catalogue.attributes.of_item(1) == {"genres": ["Horror", "Thriller"], "year": 1991}
    assert (catalogue.image(1), catalogue.title(11)) == ("1.jpg", "Zwölf")
    interview = Interview(make_agent("random", model, 3))
    interview.tell_many({"000": 5, "001": 1})
    assert set(interview.recommend(len(best))) == best


def test_a_model_of_format_3_opens_with_its_settings():
    model = load_model(FORMATS / "model-tastes-3.npz")
    settings = model.tastes.settings
    assert model.fingerprint == "26081f91bda717ae"
    assert (settings.rank, settings.novelty_power, settings.shortlist, settings.max_label_boost) == (3, 0.3, 5, 6)
    interview = Interview(make_agent("taste", model, 3))
    interview.tell(0, 5)
    assert set(interview.recommend(5)) == {2, 4, 6, 8, 10}


def test_a_model_of_format_3_opens_with_its_topics():
    model = load_model(FORMATS / "model-topics-3.npz")
    assert model.fingerprint == "eb111169b2ce36fc"
    assert [topic.name for topic in model.topics.values()] == ["More like Film 1", "Comedy", "Scary", "Staff picks"]
    assert model.topics["topic:own:Staff picks"].items == [0, 1, 2]
    assert "topic:genres=Western" not in model.topics
    interview = Interview(make_agent("taste", model, 3))
    interview.answer_many(["topic:genres=Horror", 0], liked=["topic:genres=Horror"])
    assert interview.recommend(5, variety=0) == [1, 17, 5, 13, 15]


def test_a_model_of_format_4_opens_with_its_columns_and_an_unrated_item():
    model = load_model(FORMATS / "model-tastes-4.npz")
    catalogue = model.catalogue
    assert model.fingerprint == "6cf351f1a9862fe1"
    assert (model.fitted_groups.items, model.mean.shape[1]) == (12, 13)
    assert catalogue.attributes.of_item(1) == {"genres": ["Horror", "Thriller"], "year": 1991}
    assert (catalogue.image(1), catalogue.title(11), catalogue.ids[12]) == ("1.jpg", "Zwölf", "new")
    interview = Interview(make_agent("taste", model, 3))
    interview.tell_many({"000": 5, "001": 1})
    assert set(interview.recommend(6)) == {"002", "004", "006", "008", "010", "new"}


def test_a_model_of_vectors_of_format_3_gives_the_vector_that_it_gave():
    model = load_model(FORMATS / "model-vectors-3.npz")
    assert model.fingerprint == "01554ebb02e294c8"
    interview = Interview(make_agent("vector", model, 3))
    interview.tell(0, 5)
    interview.answer(1, 2)
    assert interview.vector == pytest.approx([-10.9417, 0.3601, 14.6712], abs=1e-4)
    assert set(interview.recommend(5)) == {2, 4, 6, 8, 10}


def test_an_interview_opens_with_its_reactions_and_the_options_of_its_list():
    stored = (FORMATS / "interview-2-reactions.json").read_text().strip()
    interview = Interview.from_json(make_agent("random", FORMATS / "model-tastes-2.npz", 3), stored)
    assert [(reaction.item, reaction.kind, reaction.time) for reaction in interview.reactions] == [
        ("004", "not_for_me", None),
        ("006", "click", 1_790_000_000),
        ("008", "have_it", None),
    ]
    assert interview.recommend(3) == ["000", "010", "002"]
    assert interview.to_json() == stored
