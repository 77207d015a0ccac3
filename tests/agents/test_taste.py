import numpy as np
import pytest
from scipy.sparse import csr_array

from coldstart_gym import load_model
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import Attributes
from coldstart_gym.experiments import evaluate
from coldstart_gym.fitting.tastes import fit_tastes
from coldstart_gym.interfaces import Arrival, State
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.questions import UNSEEN, make_questions
from coldstart_gym.tasks import Recommend


def finish(interview, turns=99):
    asked, values = [], interview.model.questions.values
    while not interview.done and len(asked) < turns:
        asked.append(item := interview.ask())
        turn = interview.left + interview.key
        known = (
            item[turn % 2] if isinstance(item, tuple) else values[turn % len(values)] if len(values) else 1 + turn % 5
        )
        interview.answer(item, None if turn % 3 == 0 else known)
    return asked


def two_rivalries(seen):
    """Items 0 and 1 are rivals in one taste, which 2 and 3 reveal. Items 4 and 5 are rivals in another, as is 6."""
    rng = np.random.default_rng(0)
    loadings = np.zeros((2, 7))
    loadings[0, :4] = [0.8, -0.8, 0.9, 0.6]
    loadings[1, 4:] = [0.8, -0.8, 0.9]
    ratings = 3.5 + rng.normal(size=(4000, 2)) @ loadings + rng.normal(size=(4000, 7)) * 0.5
    known = rng.random(ratings.shape) < [0.9, 0.9, seen, 0.9, 0.9, 0.9, 0.9]
    return taste_model(ratings.clip(1, 5) * known, askable=[2, 3, 6])


def taste_model(ratings, askable, attributes=None):
    catalogue = Catalogue(range(ratings.shape[1]), attributes=attributes)
    questions = make_questions("ratings", askable, unseen=True)
    return TasteModel(fit_tastes(csr_array(ratings), catalogue, questions).arrays(), catalogue, questions)


@pytest.fixture(scope="module")
def niches():
    """Everybody knows some of 100 bestsellers. Three niches of 20 items follow, each known to a tenth of the users.
    Items 0, 1 and 2 are a trilogy."""
    rng = np.random.default_rng(0)
    niche = rng.integers(10, size=(3000, 1))
    rates = np.hstack([np.full((3000, 100), 0.15), np.where(niche == np.arange(60) // 20, 0.5, 0.003)])
    known = rng.random(rates.shape) < rates
    known[:, :3] = (rng.random((3000, 1)) < 0.5) & (rng.random((3000, 3)) < 0.9)
    return taste_model(known * rng.integers(3, 6, known.shape), np.arange(160))


def state_of(model, favourites=(), size=1):
    beliefs = model.beliefs(size)
    beliefs.reset(np.arange(size))
    mask = np.ones((size, len(model.questions)), np.int8)
    for item in favourites:
        beliefs.update_items(np.full((size, 1), item), np.full(size, 5.0), Arrival.VOLUNTEERED)
        mask[:, item] = 0
    return State(beliefs, mask, np.zeros((size, 0), np.int64), np.zeros((size, 0)), 5, np.arange(size))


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
    rated = [answer.item for answer in whole.answers if answer.value is not None]
    assert set(whole.recommend(60)) == set(range(60)) - {2, 3, *np.ravel(rated)}
    assert not {2, 3} & {*np.ravel(asked)}


def test_it_goes_on_past_the_end_of_its_shortlist(with_tastes):
    assert sorted(finish(Interview(make_agent("taste", with_tastes, 60, shortlist=5)))) == list(range(60))


def test_the_shortlist_follows_a_user_into_a_niche(niches):
    agent = make_agent("taste", niches, 5, shortlist=10)
    assert agent.act(state_of(niches))[0] < 100
    assert agent.act(state_of(niches, [120, 121]))[0] in range(122, 140)


def test_a_run_of_misses_leads_to_the_genres_that_have_not_come_up():
    """Fifty rival pairs of blockbusters keep the covariances busy. Items 100 to 109 are horror films."""
    rng = np.random.default_rng(0)
    fans = rng.random((3000, 51)) < np.append(np.full(50, 0.4), 0.05)
    known = np.hstack([fans[:, :50].repeat(2, 1), fans[:, 50:].repeat(10, 1) & (rng.random((3000, 10)) < 0.8)])
    genres = Attributes(labels={"genre": [("action",)] * 100 + [("horror",)] * 10})
    first_horror = []
    for attributes in (genres, None):
        interview = Interview(make_agent("taste", taste_model(5.0 * known, np.arange(110), attributes), 40))
        while not interview.done and interview.ask() < 100:
            interview.answer(interview.ask(), None)
        first_horror.append(interview.spent)
    assert first_horror[0] < 15 < 30 < first_horror[1]


def test_a_screen_spans_the_tastes_and_holds_one_of_a_trilogy(niches):
    tiles = make_agent("taste", niches, 5).screen(state_of(niches), 8)[0]
    assert len(set(tiles)) == 8
    assert np.count_nonzero(tiles < 3) == 1
    assert set((tiles[tiles >= 100] - 100) // 20) == {0, 1, 2}


def test_a_screen_puts_closed_questions_last(niches):
    state = state_of(niches)
    state.mask[:, 4:] = 0
    tiles = make_agent("taste", niches, 5).screen(state, 6)[0]
    assert sorted(tiles[:4]) == [0, 1, 2, 3]
    assert len(set(tiles)) == 6


def test_aiming_it_changes_only_the_copy(niches):
    agent = make_agent("taste", niches, 5)
    before = agent.act(state_of(niches))
    assert agent.aimed_at(np.arange(140, 150)).act(state_of(niches))[0] >= 140
    assert agent.act(state_of(niches)) == before


def test_users_in_a_batch_get_the_questions_that_they_would_get_alone(niches):
    agent = make_agent("taste", niches, 5)
    state = state_of(niches, size=6)
    state.beliefs.update(np.array([100, 100, 100, 120, 120, 0]), np.array([5, UNSEEN, 5, 5, 1, 5]))
    state.mask[2, 101:120] = 0
    alone = [agent.act(state._replace(beliefs=state.beliefs.select([row]), mask=state.mask[[row]])) for row in range(6)]
    assert agent.act(state).tolist() == np.ravel(alone).tolist()
    preferences = agent.preferences(state)
    assert preferences.argmax(1).tolist() == np.ravel(alone).tolist()
    assert preferences.sum(1) == pytest.approx(1)
    assert not preferences[state.mask == 0].any()


def test_it_knows_when_more_questions_will_not_help(niches):
    agent = make_agent("taste", niches, 5)
    state = state_of(niches)
    assert not agent.has_learnt_enough(state)[0]
    for item in [0, 1, 2, *range(100, 160)]:  # the bestsellers say nothing about each other
        state.beliefs.update(np.array([item]), np.array([UNSEEN]))
        state.mask[0, item] = 0
    assert agent.has_learnt_enough(state)[0]


def test_the_more_people_like_the_fewer_items_it_aims_at(niches):
    def targets(model):
        return make_agent("taste", model, 5)._target_count

    dense = taste_model(np.full((100, 160), 5.0) * (np.random.default_rng(0).random((100, 160)) < 0.5), np.arange(160))
    assert 15 <= targets(dense) <= 20  # the best of them are liked by 50 to 65% of the users
    assert targets(niches) > 80
    assert targets(load_model("shop")) == 192  # as when it was released


def test_a_prior_changes_the_recommendations(with_tastes):
    agent = make_agent("taste", with_tastes)
    assert len({tuple(Interview(agent, prior=prior).recommend()) for prior in np.eye(4)}) == 4


def test_mistakes(small, with_tastes):
    with pytest.raises(InputError, match="needs a model with tastes"):
        make_agent("taste", small)
    for among in ([], ["nothing"], "12", 12):
        with pytest.raises(InputError, match="among"):
            make_agent("taste", with_tastes, among=among)
