from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from coldstart_gym import GroupModel
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.experiments import evaluate
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.tastes.parameters import Tastes
from coldstart_gym.tasks import Recommend


def finish(interview, turns=99):
    asked, values = [], interview.model.questions.values
    while not interview.done and len(asked) < turns:
        asked.append(item := interview.ask())
        turn = interview.left + interview.key
        known = item[turn % 2] if isinstance(item, tuple) else values[turn % len(values)] if len(values) else turn % 5
        interview.answer(item, None if turn % 3 == 0 else known)
    return asked


def two_rivalries(seen):
    """Items 0 and 1 are rivals in one taste, which 2 and 3 reveal. Items 4 and 5 are rivals in another, as is 6."""
    loadings = np.zeros((2, 7, 2))
    loadings[1, :4, 0], loadings[1, 4:, 1] = [0.8, -0.8, 0.9, 0.6], [0.8, -0.8, 0.9]
    tastes = Tastes(loadings, [[0, 0]], np.eye(2), [[1]])
    rates = [[0.9, 0.9, seen, 0.9, 0.9, 0.9, 0.9]]
    arrays = np.full((1, 7), 3.5), np.ones((1, 7))
    return FittedModel(GroupModel(*arrays, askable=[2, 3, 6], seen=rates, scale=(1, 5), unseen=True), tastes)


@pytest.mark.parametrize(("seen", "among", "best"), [(0.9, [0, 1], 2), (0.1, [0, 1], 3), (0.9, [4, 5], 6)])
def test_it_asks_what_is_known_and_settles_the_ranking(seen, among, best):
    interview = Interview(make_agent("taste", two_rivalries(seen), 1, among=among))
    assert interview.ask() == best
    interview.answer(best, 1)
    assert interview.recommend(2, among) == among[::-1]


def test_its_questions_give_better_recommendations_than_random_ones(with_tastes):
    model = with_tastes.replace(askable=np.arange(0, 60, 2))
    users = model.simulated_users()
    agents = {"taste": make_agent("taste", model, 3, among=range(1, 60, 2)), "random": "random"}
    results = evaluate(model, agents, 3, users, sample=2000, task=Recommend(model, users))
    assert results.difference("taste", "random").low > 0


def test_an_interview_resumes_and_never_repeats(any_kind_with_tastes):
    agent = make_agent("taste", any_kind_with_tastes, 8)
    whole, half = Interview(agent, exclude=[2, 3]), Interview(agent, exclude=[2, 3])
    asked, begun = finish(whole), finish(half, 4)
    assert len(set(half.ask_many(3))) == 3
    resumed = Interview.from_json(agent, half.to_json())
    assert begun + finish(resumed) == asked
    assert len(set(asked)) == 8
    assert resumed.recommend(60) == whole.recommend(60)
    assert set(whole.recommend(60)) == set(range(60)) - {2, 3, *np.ravel(asked)}
    assert not {2, 3} & {*np.ravel(asked)}


def test_threads_can_share_it(with_tastes):
    agent = make_agent("taste", with_tastes, 10)
    alone = [finish(Interview(agent, key=key)) for key in range(12)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda key: finish(Interview(agent, key=key)), range(12))) == alone


def test_it_goes_on_past_the_end_of_its_menu(with_tastes, monkeypatch):
    monkeypatch.setattr("coldstart_gym.agents.recommend.taste.MOST", 5)
    assert sorted(finish(Interview(make_agent("taste", with_tastes, 60)))) == list(range(60))


def test_a_prior_changes_the_recommendations(with_tastes):
    agent = make_agent("taste", with_tastes)
    assert len({tuple(Interview(agent, prior=prior).recommend()) for prior in np.eye(4)}) == 4


def test_mistakes(small, with_tastes):
    with pytest.raises(InputError, match="needs a model with tastes"):
        make_agent("taste", small)
    for among in ([], ["nothing"], "12", 12):
        with pytest.raises(InputError, match="among must be a list"):
            make_agent("taste", with_tastes, among=among)
