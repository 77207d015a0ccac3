import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from coldstart_gym import Catalogue, GroupModel, InputError
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.catalogue import Attributes
from coldstart_gym.lists.reasons import LARGE_LIFT


@pytest.fixture(scope="module")
def agent(small):
    return make_agent("greedy", small, 4)


def posterior(model, answers):
    items = [int(item) for item in answers]
    joint = model.prior * stats.norm(model.mean[:, items], model.variance[:, items] ** 0.5).pdf(
        [*answers.values()]
    ).prod(1)
    return joint / joint.sum()


def test_it_takes_answers_to_any_item(small, agent):
    unaskable = next(item for item in small.item_ids if int(item) not in small.askable)
    interview = Interview(agent, exclude=[small.item_ids[small.askable[0]]])
    answers = {interview.ask(): 4, unaskable: 1.5, small.item_ids[small.askable[0]]: 5}
    for item, answer in answers.items():
        interview.answer(item, answer)
    np.testing.assert_allclose(interview.belief, posterior(small, answers))
    assert interview.left == 1


def test_telling_costs_no_turn_and_works_after_the_end(small, agent):
    interview = Interview(agent)
    interview.tell("001", 5)
    for _ in range(4):
        interview.skip()
    assert interview.done
    late = interview.recommend(1)[0]
    interview.tell(late, 2)
    np.testing.assert_allclose(interview.belief, posterior(small, {"001": 5, late: 2}))
    with pytest.raises(InputError, match="over"):
        interview.ask()


def test_not_seen_is_evidence_only_where_the_model_has_that_answer(small, agent):
    other = make_agent("random", small.replace(unseen=True))
    plain, counted, skipped = Interview(agent), Interview(other), Interview(other)
    plain.answer("003", None), counted.answer("003", None), skipped.skip("003")
    joint = small.prior * (1 - small.seen[:, 3])
    np.testing.assert_allclose(
        [plain.belief, skipped.belief, counted.belief], [small.prior] * 2 + [joint / joint.sum()]
    )
    assert (plain.left, counted.left, skipped.left) == (3, 4, 4)


def test_a_mistake_names_its_cause_and_changes_nothing(agent):
    interview = Interview(agent)
    interview.answer("001", 3)
    before = interview.to_json(), interview.ask(), interview.belief.tolist()
    mistakes = [("002", np.nan, "NaN"), ("002", np.inf, "finite"), ("002", "4", "number"), ("002", 10**400, "finite")]
    for item, answer, cause in [
        *mistakes,
        ("99", 3, "no item '99'"),
        ("1", 3, "'001' has been answered already"),
        ("001", 3, "already"),
        (("002", "003"), 3, "one id"),
    ]:
        with pytest.raises(InputError, match=cause):
            interview.answer(item, answer)
    assert (interview.to_json(), interview.ask(), interview.belief.tolist()) == before


def test_stars_must_be_on_the_scale(small):
    with pytest.raises(InputError, match=r"one of 1, 2, 3, 4, 5, not 3\.5"):
        Interview(make_agent("random", small.replace(answers="stars"))).answer("001", 3.5)


def test_a_comparison_is_answered_with_the_preferred_id():
    agent = make_agent("greedy", GroupModel([[5, 1], [1, 5]], np.ones((2, 2)), answers="pairs"), 1)
    for pair in ((0, 1), [1, 0]):
        for preferred in (0, 1):
            interview = Interview(agent)
            assert interview.ask() == (0, 1)
            interview.answer(pair, preferred)
            assert Interview.from_json(agent, interview.to_json()).belief[preferred] > 0.99


def test_undo_takes_back_one_answer(agent):
    interview = Interview(agent)
    interview.answer(interview.ask(), 5)
    before = interview.ask(), interview.belief.tolist(), interview.left
    interview.answer(interview.ask(), 1)
    interview.undo()
    assert (interview.ask(), interview.belief.tolist(), interview.left) == before


def test_recommendations_are_the_best_unanswered_items(small, agent):
    interview = Interview(agent, exclude=["000", "unknown"])
    interview.answer("001", 5)
    ranked = [item for item in small.item_ids[np.argsort(-interview.belief @ small.mean)] if item > "001"]
    assert interview.recommend(5) == ranked[:5] and interview.recommend(99) == ranked
    assert interview.recommend(5, among=[ranked[9], "unknown", "001", ranked[3]]) == [ranked[3], ranked[9]]
    assert interview.recommend(5, among=[]) == interview.recommend(0) == []
    with pytest.raises(InputError, match="list of ids"):
        interview.recommend(among="002")


def test_ids_and_numbers_may_come_from_pandas_and_numpy(small):
    agent = make_agent("fixed", GroupModel(small.mean, small.variance), np.uint8(3), seed=np.int32(1))
    first = Interview(agent).ask()
    interview = Interview(agent, exclude=pd.Series([first, None]))
    assert Interview.from_json(agent, interview.to_json()).ask() == interview.ask() != first
    assert len(interview.recommend(np.uint8(2), among=np.arange(9.0))) == 2
    with pytest.raises(InputError, match="give one column"):
        Interview(agent, exclude=pd.DataFrame({"item": [first]}))


def test_a_screen_of_questions_changes_nothing_until_answered(any_kind):
    interview = Interview(make_agent("greedy", any_kind, 4))
    screen = interview.ask_many(3)
    assert screen[0] == interview.ask() and len(set(screen)) == 3 and interview.left == 4
    for subject in reversed(screen):
        interview.answer(subject, subject[0] if any_kind.answers == "pairs" else 1)
    assert interview.left == 1


def test_it_resumes_under_a_refitted_model(small, agent):
    interview = Interview(agent, key=9, prior=[1, 1, 1, 5])
    interview.answer("001", 5), interview.answer("002", np.float32(2))
    assert (Interview.from_json(agent, interview.to_json()).belief == interview.belief).all()

    refit = GroupModel(small.mean[:3, :1:-1], small.variance[:3, :1:-1], item_ids=small.item_ids[:1:-1])
    resumed = Interview.from_json(make_agent("greedy", refit, 4), interview.to_json())
    joint = stats.norm(small.mean[:3, 2], small.variance[:3, 2] ** 0.5).pdf(2)
    np.testing.assert_allclose(resumed.belief, joint / joint.sum())
    assert (resumed.missing, resumed.left) == (["001"], 2)
    assert json.loads(resumed.to_json())["steps"] == json.loads(interview.to_json())["steps"]


def test_the_first_format_still_opens(small, agent):
    text = (Path(__file__).parents[1] / "formats" / "interview-1.json").read_text()
    interview = Interview.from_json(agent, text)
    expected = posterior(small.replace(prior=small.contexts["north"]), {"001": 4, "004": 2})
    np.testing.assert_allclose(interview.belief, expected)
    assert (interview.left, interview.key, interview.recommend(among=["009"])) == (1, "user-17", [])
    with pytest.raises(InputError, match="newer"):
        Interview.from_json(agent, json.dumps(json.loads(text) | {"version": 3}))


def test_the_second_format_still_opens(small, cinema_model):
    text = (Path(__file__).parents[1] / "formats" / "interview-2.json").read_text()
    years = Attributes(numbers={"year": np.arange(2000.0, 2030)})
    model = small.replace(catalogue=Catalogue(small.item_ids, attributes=years))
    interview = Interview.from_json(make_agent("random", model, 6), text)
    expected = posterior(small.replace(prior=small.contexts["north"]), {"001": 4, "002": 2, "005": 5, "007": 3})
    np.testing.assert_allclose(interview.belief, expected)
    assert (interview.spent, sorted(interview.recommend())) == (4, ["003", "006", "008", "011"])
    assert interview.to_dict() | {"adventure": 0.8} == json.loads(text)
    assert Interview.from_json(make_agent("random", cinema_model), text).adventure == 0.8


def test_a_screen_may_be_answered_item_by_item_past_the_budget(agent):
    interview = Interview(agent)
    while not interview.done:
        for item in interview.ask_many(3):
            interview.answer(item, 4)
    assert (len(interview.answers), interview.left, interview.ask_many(3)) == (6, 0, [])


def test_tiles_left_alone_are_no_low_ratings_to_a_model_of_groups(small, agent):
    interview = Interview(agent)
    interview.answer_many(["001", "002", "003"], liked=["002"])
    np.testing.assert_allclose(interview.belief, posterior(small, {"002": 5}))


def test_every_kind_of_answer_takes_screens_and_gives_reasons(any_kind):
    interview = Interview(make_agent("greedy", any_kind, 4))
    shown = interview.ask_many(3)
    liked = shown[0][0] if any_kind.answers == "pairs" else shown[0]
    interview.answer_many(shown, liked=[liked])
    entries = Interview.from_json(interview.agent, interview.to_json()).explain(30)
    assert [entry.item for entry in entries] == interview.recommend(30)
    assert {reason.item for entry in entries for reason in entry.reasons} == {liked}


def test_a_reasons_weight_is_what_its_answer_adds(small, agent):
    interview = Interview(agent)
    interview.answer("001", 5)
    gains = (posterior(small, {"001": 5}) - small.prior) @ small.mean
    for entry in interview.explain(29):
        gain = gains[int(entry.item)]
        is_lifted = gain > LARGE_LIFT * abs(entry.score - interview.beliefs.scores(np.arange(small.items)).mean())
        assert [reason.weight for reason in entry.reasons] == ([pytest.approx(gain)] if is_lifted else [])


def test_any_key_survives_json(agent):
    for key in "\ud800", 2**80, "ü":
        assert Interview.from_json(agent, Interview(agent, key=key).to_json()).key == key


ATOMS = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["001", "002", "north", "", 10**400])
VALUES = st.recursive(ATOMS, lambda inner: st.lists(inner, max_size=4))
ENTRIES = st.lists(st.fixed_dictionaries({"item": VALUES, "answer": VALUES}, optional={"free": VALUES}), max_size=3)
HOWS = st.sampled_from(["asked", "skipped", "screen", "skipped screen", "volunteered"])
SINGLE = st.lists(st.sampled_from(["001", "002"]) | VALUES, min_size=1, max_size=1)
STEPS = st.lists(st.fixed_dictionaries({"how": HOWS, "items": SINGLE, "answers": st.tuples(VALUES)}), max_size=3)
FIELDS = st.sampled_from(["version", "key", "kind", "exclude", "among", "where", "adventure", "context", "prior"])
CHANGES = (
    st.dictionaries(FIELDS, VALUES, max_size=1)
    | st.fixed_dictionaries({"steps": STEPS | VALUES})
    | st.fixed_dictionaries({"version": st.just(1), "answers": ENTRIES | VALUES})
)


@settings(derandomize=True, deadline=None, max_examples=500, database=None)
@given(CHANGES)
def test_any_json_gives_an_interview_or_a_clear_error(agent, changes):
    saved = json.loads(Interview(agent, prior=[1, 1, 1, 1]).to_json()) | changes
    try:
        interview = Interview.from_json(agent, json.dumps(saved))
    except InputError:
        return
    assert interview.belief.sum() == pytest.approx(1) and (interview.done or interview.ask())
    assert Interview.from_json(agent, interview.to_json()).explain() == interview.explain()


@pytest.mark.parametrize("text", ["", "[]", "{", "[" * 10**6, b"\xff\xfe\x00", None], ids=range(6))
def test_what_is_not_an_interview_is_refused(agent, text):
    with pytest.raises(InputError, match="cannot resume"):
        Interview.from_json(agent, text)
