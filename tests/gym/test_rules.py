"""The kernels of the rules, against plain NumPy and SciPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from scipy.sparse import csr_array

from coldstart_gym import GroupModel, InputError
from coldstart_gym._util.randomness import fold_each, pick
from coldstart_gym.episodes import Episodes
from coldstart_gym.models.groups.replayed import ReplayedGroupUsers
from coldstart_gym.models.groups.users import KEY, cohort_of, true_groups
from coldstart_gym.questions import SKIPPED, UNSEEN
from coldstart_gym.questions.kinds import MAX_PAIRS
from coldstart_gym.users.replayed import ReplayedUsers

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def likelihood(model, question, answer):
    """[G], from the definitions."""
    items = model.questions.items[question]
    seen = model.seen[:, items].prod(1) if model.unseen else 1
    mean, deviation = model.mean[:, items], np.sqrt(model.variance[:, items])
    rating = stats.norm(mean[:, 0], deviation[:, 0])
    if answer == UNSEEN:
        return 1 - seen
    if model.answers == "ratings":
        return seen * rating.pdf(answer)
    if model.answers == "stars":
        return seen * ((1 if answer == 5 else rating.cdf(answer + 0.5)) - (answer > 1) * rating.cdf(answer - 0.5))
    yes = rating.sf(3.5)
    if model.answers == "pairs":
        yes = special.expit((mean[:, 0] - mean[:, 1]) * np.pi / np.sqrt(3 * (deviation**2).sum(1)))
    return seen * (yes if answer else 1 - yes)


def play(model, questions, answers):
    episodes = Episodes(model, len(questions), 1)
    episodes.reset(np.arange(1), model.prior)
    for question, answer in zip(questions, answers, strict=True):
        episodes.record(np.array([question]), np.array([answer], float))
    return episodes.beliefs.probabilities[0]


def test_one_answer_by_hand():
    # Means 0 and 2, variance 1, answer 2: the odds are exp(2) for the second group.
    belief = play(GroupModel([[0], [2]], [[1], [1]]), [0], [2])
    np.testing.assert_allclose(belief, [1 / (1 + np.e**2), 1 / (1 + np.e**-2)], rtol=1e-11)


def test_the_update_is_bayes_rule(any_kind):
    users, questions = any_kind.simulated_users(), np.arange(12)
    cohort = users.panel(8, 0).cohort
    for user in range(8):
        answers = users.answer(cohort[[user] * 12], questions)
        joint = any_kind.prior * np.prod([likelihood(any_kind, q, answers[q]) for q in questions], axis=0)
        np.testing.assert_allclose(play(any_kind, questions, answers), joint / joint.sum(), rtol=1e-6)


def test_simulated_answers_follow_the_model(any_kind):
    users, asked = any_kind.simulated_users(), any_kind.questions
    answers = users.answer(cohort_of(users.panel(20_000, 1).cohort[:, KEY], np.full(20_000, 2)), np.full(20_000, 5))
    for row, value in enumerate([*asked.values, UNSEEN][: len(asked.values) + any_kind.unseen]):
        probability = likelihood(any_kind, 5, value)[2]
        assert (answers == value).mean() == pytest.approx(probability, abs=0.012)
        assert any_kind.answer_table[5, -1 if value == UNSEEN else row, 2] == pytest.approx(probability, abs=1e-6)
    if any_kind.answers == "ratings":
        item = any_kind.askable[5]
        normal = stats.norm(any_kind.mean[2, item], any_kind.variance[2, item] ** 0.5)
        assert stats.kstest(answers[answers != UNSEEN], normal.cdf).pvalue > 0.001
    np.testing.assert_allclose(any_kind.answer_table.sum(1), 1, atol=1e-5)


def test_half_stars_come_from_the_histogram():
    histogram = [[[0.1, 0.2, 0.7]], [[0.5, 0.4, 0.1]]]
    model = GroupModel([[1], [1]], [[1], [1]], levels=[0.5, 1, 1.5], histogram=histogram, answers="stars")
    np.testing.assert_allclose([play(model, [0], [level])[0] for level in (0.5, 1, 1.5)], [1 / 6, 1 / 3, 7 / 8])


@seeded
@given(st.lists(st.floats(-1e6, 1e6) | st.just(SKIPPED), min_size=1, max_size=12), st.randoms())
def test_the_belief_is_a_distribution_in_any_order(small, answers, random):
    order = random.sample(range(len(answers)), len(answers))
    belief = play(small, range(len(answers)), answers)
    assert belief.min() >= 0 and belief.sum() == pytest.approx(1)
    np.testing.assert_allclose(play(small, order, [answers[turn] for turn in order]), belief, atol=1e-6)


@seeded
@given(st.floats(-10, 10), st.floats(-10, 10))
def test_a_repeat_or_a_skip_changes_nothing(small, first, second):
    assert (play(small, [3, 3, 4], [first, second, SKIPPED]) == play(small, [3], [first])).all()


def test_an_answer_100_deviations_out_can_be_undone_by_another():
    model = GroupModel([[0, 0], [9, 9]], np.ones((2, 2)))
    assert play(model, [0], [109]).tolist() == [0, 1]
    np.testing.assert_allclose(play(model, [0, 1], [109, -100]), 0.5)


def test_a_group_without_prior_is_never_drawn_or_believed(small):
    assert [pick(q, np.array([0, 0.5, 0, 0.5, 0])) for q in (0.0, 0.49, 0.5, 1.0)] == [1, 1, 3, 3]
    assert play(small.replace(prior=[1, 0, 1, 1]), [0], [3])[1] == 0


def test_keys_are_splitmix64():
    # The reference generator's first outputs from the state 0.
    assert fold_each(np.uint64(0), np.arange(2)).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_a_panel_is_stratified_weighted_and_shuffled(small):
    users = small.simulated_users()
    cohort, weights = users.panel(400, 0)
    groups = true_groups(cohort)
    assert np.bincount(groups).tolist() == [100] * 4
    np.testing.assert_allclose(np.bincount(groups, weights), small.prior)
    assert len(set(groups[::4])) == 4
    assert (users.panel(10, 0).cohort == cohort[:10]).all()


def test_pairs_are_bounded_and_distinct():
    rng = np.random.default_rng(0)
    pairs = GroupModel(rng.normal(size=(6, 3000)), np.ones((6, 3000)), answers="pairs").questions.items
    assert len(np.unique(pairs, axis=0)) == MAX_PAIRS and (pairs[:, 0] < pairs[:, 1]).all()


@pytest.mark.parametrize(
    ("options", "missing", "expected"),
    [
        ({}, "unseen", [0, 4.2, SKIPPED]),
        ({"unseen": True}, "unseen", [0, 4.2, UNSEEN]),
        ({}, "fill", [0, 4.2, 2]),
        ({"answers": "stars"}, "fill", [0, 4, 2]),
        ({"answers": "likes"}, "fill", [0, 1, 0]),
        ({"answers": "pairs", "unseen": True}, "unseen", [0, UNSEEN, UNSEEN]),
    ],
)
def test_a_replayed_user_answers_from_their_ratings(options, missing, expected):
    model = GroupModel(np.ones((2, 3)), np.ones((2, 3)), seen=np.full((2, 3), 0.5), scale=(0, 5), **options)
    ratings = csr_array(([0, 4.2, 2, 5], ([0, 0, 1, 2], [0, 1, 2, 2])))  # user 1 shares user 0's group; user 2 does not
    users = ReplayedGroupUsers(ReplayedUsers(model, ratings), [0, 0, 1], 2, missing=missing)
    np.testing.assert_allclose(users.answer(cohort_of(np.zeros(3), np.zeros(3)), np.arange(3)), expected, rtol=1e-6)
    with pytest.raises(InputError, match="needs a group from 0 to 1"):
        ReplayedGroupUsers(ReplayedUsers(model, ratings), [0, 0, 2], 2)


def test_replayed_half_stars_round_up():
    model = GroupModel(np.ones((1, 4)), np.ones((1, 4)), scale=(1, 5), answers="stars")
    users = ReplayedUsers(model, csr_array([[0.5, 1.5, 3.5, 4.4]]))
    assert users.answer(np.zeros(4, int), np.arange(4)).tolist() == [1, 2, 4, 4]
