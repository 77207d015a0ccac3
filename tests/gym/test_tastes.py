import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

from coldstart_gym import fit, load_model
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.randomness import fold_each
from coldstart_gym.interfaces import Arrival
from coldstart_gym.lists import ListOptions
from coldstart_gym.metrics import ndcg
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.models.tastes.observations import noise_of
from coldstart_gym.models.tastes.parameters import OPINION, SEEN
from coldstart_gym.questions import SKIPPED, UNSEEN

FORMATS = Path(__file__).parents[1] / "formats"
ITEMS = np.arange(60)
FILM, SEQUEL = 0, 1


@pytest.fixture(scope="module")
def model(with_tastes):
    return with_tastes.taste_model


def after(model, answers=(), arrival=Arrival.ASKED, size=1):
    beliefs = model.beliefs(size)
    beliefs.reset(np.arange(size))
    for item, answer in dict(answers).items():
        beliefs.update_items(np.full((size, 1), item), np.full(size, float(answer)), arrival)
    return beliefs


def rank_of(item, beliefs):
    scores = beliefs.scores(ITEMS)[0]
    return np.count_nonzero(scores[2:] > scores[item])


def test_asked_answers_get_the_gaussian_posterior(model):
    tastes, tables = model.tastes, model.tables
    flat = tastes.loadings.reshape(120, -1).astype(float)
    links = np.zeros((2, 60, 2, 60))
    links[:, tastes.links.sources, :, tastes.links.targets] = tastes.links.covariances
    shared = flat @ flat.T + links.reshape(120, 120)
    observed = [(SEEN, 0), (OPINION, 0), (SEEN, 1), (SEEN, 7), (OPINION, 7)]
    at = [60 * variable + item for variable, item in observed]
    own = [tables.unique_variances[one] + noise_of(tables, *one, len(observed)) for one in observed]
    opinions = (np.array([5, 4]) - tastes.statistics.mean_rating[[0, 7]]) / tastes.opinion_unit
    prior = np.concatenate([tastes.statistics.popularity, np.zeros(60)])
    surprise = np.array([1, opinions[0], 0, 1, opinions[1]]) - prior[at]
    seen, opinion = (prior + shared[:, at] @ np.linalg.solve(shared[np.ix_(at, at)] + np.diag(own), surprise)).reshape(
        2, 60
    )

    beliefs = after(model, {0: 5, 1: UNSEEN, 7: 4})
    np.testing.assert_allclose(beliefs.expected(SEEN, ITEMS)[0], seen, atol=1e-4)
    liked = tastes.statistics.like_rate * seen + tastes.like_slope * opinion
    np.testing.assert_allclose(beliefs.scores(ITEMS)[0], liked * tables.novelty, atol=1e-4)


@pytest.mark.parametrize("arrival", Arrival)
def test_order_makes_no_difference_and_a_later_answer_replaces_the_earlier(model, arrival):
    answers = {item: [5, UNSEEN, 2, 4][item % 4] for item in range(40)}
    changed = after(model, dict.fromkeys(answers, 1), Arrival.VOLUNTEERED)
    changed.scores(ITEMS)
    for item in reversed(answers):
        changed.update_items(np.array([[item]]), np.array([float(answers[item])]), arrival)
    np.testing.assert_allclose(changed.scores(ITEMS), after(model, answers, arrival).scores(ITEMS), atol=1e-4)


@pytest.mark.parametrize("arrival", Arrival)
def test_liking_a_film_lifts_its_sequel(model, arrival):
    assert rank_of(SEQUEL, after(model, {FILM: 5}, arrival)) < rank_of(SEQUEL, after(model)) / 2


@pytest.mark.parametrize("arrival", Arrival)
@pytest.mark.parametrize("others", [{}, {10: 5, 20: 4}])
def test_a_low_rating_does_not_lift_the_sequel(model, arrival, others):
    assert rank_of(SEQUEL, after(model, others | {FILM: 2}, arrival)) >= rank_of(SEQUEL, after(model, others, arrival))


def test_an_unseen_sequel_is_still_worth_recommending(model):
    assert rank_of(SEQUEL, after(model, {FILM: 5, SEQUEL: UNSEEN})) < rank_of(SEQUEL, after(model)) / 2


def test_a_long_history_does_not_read_as_having_seen_everything(model):
    liked = dict.fromkeys(range(2, 32), 5)
    asked, told = (
        after(model, liked, arrival).expected(SEEN, ITEMS[32:]).mean()
        for arrival in (Arrival.ASKED, Arrival.VOLUNTEERED)
    )
    assert told < asked


def test_rows_are_independent_across_resets_skips_and_copies(model):
    beliefs = after(model, {3: 5}, size=3)
    beliefs.scores(ITEMS)
    twin = beliefs.select(np.array([1, 1]))
    beliefs.reset(np.array([0]))
    beliefs.update(np.array([4, 10**6, 4]), np.array([1.0, SKIPPED, UNSEEN]))
    alone = [after(model, answers).scores(ITEMS)[0] for answers in ({4: 1}, {3: 5}, {3: 5, 4: UNSEEN})]
    np.testing.assert_allclose(beliefs.scores(ITEMS), alone, atol=1e-6)
    np.testing.assert_allclose(twin.scores(ITEMS), [alone[1]] * 2, atol=1e-6)


def test_any_list_of_items_gets_the_same_scores(model):
    beliefs = after(model, {FILM: 2, 9: 5})
    for items in ([1], [59, 1, 1, 3], ITEMS[::-1], []):
        items = np.array(items, np.int64)
        np.testing.assert_allclose(beliefs.scores(items), beliefs.scores(ITEMS)[:, items], atol=1e-6)


@pytest.mark.parametrize("arrival", Arrival)
def test_scores_without_an_answer_are_those_of_a_user_who_never_gave_it(model, arrival):
    answers = {9: 4, FILM: 5, 30: UNSEEN}
    beliefs = after(model, answers, arrival)
    before = beliefs.scores(ITEMS)
    for item, scores in zip((FILM, 9), beliefs.scores_without(np.array([FILM, 9]), ITEMS), strict=True):
        others = {other: answer for other, answer in answers.items() if other != item}
        np.testing.assert_allclose(scores, after(model, others, arrival).scores(ITEMS)[0], atol=1e-5)
    np.testing.assert_array_equal(beliefs.scores(ITEMS), before)


def test_every_kind_of_answer_is_predicted_and_helps(any_kind_with_tastes):
    model = any_kind_with_tastes.taste_model
    users = model.simulated_users()
    cohort = users.panel(3000, 0).cohort
    beliefs = after(model, size=3000)
    liked = users.ratings(cohort, ITEMS) >= model.questions.liked_from
    asked = np.arange(4, 60, 3)
    others = np.setdiff1d(ITEMS, model.questions.items[asked])
    before = np.nanmean(ndcg(beliefs.scores(others), liked[:, others]))
    for question in asked:
        beliefs.update(np.full(3000, question), users.answer(cohort, np.full(3000, question)))
    assert np.nanmean(ndcg(beliefs.scores(others), liked[:, others])) > before

    table = beliefs.answer_probabilities(np.array([2, 5]))
    assert table.shape == (3000, 2, model.questions.outcomes)
    np.testing.assert_allclose(table.sum(2), 1, atol=1e-5)
    np.testing.assert_allclose(
        beliefs.select(np.array([7])).answer_probabilities(np.array([5]))[0, 0], table[7, 1], atol=1e-4
    )
    if model.unseen and model.questions.items_per_question == 1:
        assert table[:, 1, -1].mean() == pytest.approx(
            (users.answer(cohort, np.full(3000, 5)) == UNSEEN).mean(), abs=0.05
        )


def test_the_summary_has_a_fixed_size_and_counts_the_answers(model):
    rank = model.tastes.rank
    assert not after(model).summary().any()
    summary = after(model, {2: 5, 3: 1, 4: UNSEEN}).summary()[0]
    assert np.expm1(summary[2 * rank :]) == pytest.approx([3, 2, 1])
    assert ((summary[rank : 2 * rank] > 0) & (summary[rank : 2 * rank] < 1)).all()
    assert model.embeddings.shape == (60, len(summary))


def test_simulated_users_resemble_the_real_ones(model, film_ratings):
    users = model.simulated_users()
    cohort = users.sample(fold_each(np.uint64(0), np.arange(20_000)))
    ratings = users.ratings(cohort, ITEMS)
    real = film_ratings.toarray()
    np.testing.assert_allclose(np.isfinite(ratings).mean(0), (real > 0).mean(0), atol=0.02)
    np.testing.assert_allclose(np.nanmean(ratings, 0), real.sum(0) / (real > 0).sum(0), atol=0.25)
    simulated, measured = np.corrcoef(np.isfinite(ratings).T), np.corrcoef((real > 0).T)
    pairs = np.triu_indices(60, 1)
    assert np.corrcoef(simulated[pairs], measured[pairs])[0, 1] > 0.9
    assert simulated[FILM, SEQUEL] == pytest.approx(measured[FILM, SEQUEL], abs=0.2)
    answers = users.answer(cohort[::-1].copy(), np.full(20_000, 7))[::-1]
    np.testing.assert_array_equal(answers, np.nan_to_num(ratings[:, 7], nan=UNSEEN))


@pytest.mark.parametrize("among", [None, [5, 3, 40, 41, 42, 3]])
def test_a_batch_of_histories_gets_what_each_gets_alone(model, film_ratings, among, monkeypatch):
    monkeypatch.setattr("coldstart_gym.models.tastes.model.SCORES_PER_BLOCK", 200)
    histories = film_ratings[:12].tocsr()
    positions, scores = model.recommend(histories, 8, among=among, adventure=0.8)
    for row, ratings in enumerate(histories.toarray()):
        told = {item: ratings[item] for item in np.flatnonzero(ratings)}
        alone = after(model, told, Arrival.VOLUNTEERED).scores(ITEMS)[0] * ListOptions(0.8).adventure_weights(
            model.popularity
        )
        best = [item for item in np.argsort(-alone) if item not in told and item in (among or ITEMS)][:8]
        assert positions[row].tolist() == best + [-1] * (8 - len(best))
        np.testing.assert_allclose(scores[row, : len(best)], alone[best], atol=1e-5)


def test_a_stored_zero_is_no_purchase(film_ratings):
    shop = fit(film_ratings, 4, chosen=True).taste_model
    history = csr_array(([0.0, 1.0], ([0, 0], [FILM, 30])), shape=(1, shop.items))
    told = after(shop, {FILM: 0, 30: 1}, Arrival.VOLUNTEERED)
    np.testing.assert_allclose(shop.beliefs_from(history).scores(ITEMS), told.scores(ITEMS), atol=1e-5)


def test_adventure_moves_from_well_known_items_to_others(model, film_ratings):
    popularity = model.tastes.statistics.popularity
    lists = [model.recommend(film_ratings[:200], 3, adventure=adventure)[0] for adventure in (0, 0.5, 1)]
    familiar, default, adventurous = (popularity[positions].mean() for positions in lists)
    assert familiar > default > adventurous
    assert (ListOptions().adventure_weights(popularity) == 1).all()


def test_bad_histories_are_refused(model):
    twice = csr_array((np.ones(2), [3, 3], [0, 2]), (1, 60))
    for histories, message in [
        (csr_array((1, 59)), "60 items"),
        (twice, "once"),
        (csr_array([[np.nan] * 60]), "finite"),
    ]:
        with pytest.raises(InputError, match=message):
            model.recommend(histories)
    with pytest.raises(InputError, match="adventure"):
        model.recommend(csr_array((1, 60)), adventure=2)
    assert model.recommend(csr_array((0, 60)))[0].shape == (0, 10)


def test_it_is_stored_alone_or_beside_the_groups(with_tastes, model, tmp_path):
    for original in (model, with_tastes, model.replace(askable=[3, 4], answers="likes")):
        original.save(tmp_path / "model.npz")
        for twin in (load_model(tmp_path / "model.npz"), pickle.loads(pickle.dumps(original))):
            assert type(twin) is type(original)
            assert twin.fingerprint == original.fingerprint
            assert (after(twin, {3: 1}).scores(ITEMS) == after(original, {3: 1}).scores(ITEMS)).all()
    assert len({with_tastes.fingerprint, with_tastes.group_model.fingerprint, model.fingerprint}) == 3


def test_a_model_of_format_1_still_recommends_and_keeps_its_fingerprint(tmp_path):
    stored = load_model(FORMATS / "model-tastes-1.npz")
    both = np.arange(2)
    assert after(stored, {0: 5}).scores(both)[0, 1] > 1.5 * after(stored).scores(both)[0, 1]
    stored.save(tmp_path / "again.npz")
    assert load_model(tmp_path / "again.npz").fingerprint == stored.fingerprint == "6f4591489442a30f"


def test_tastes_must_fit_the_catalogue(model, small):
    with pytest.raises(InputError, match="tastes are for 60 items"):
        TasteModel.beside(small, model.arrays)


def test_damaged_arrays_are_refused_or_harmless(model):
    rng = np.random.default_rng(0)

    def poked(array):
        value = rng.choice([np.nan, np.inf, -1, 0, 0.5, 1, 59, 60, 120, 2**40])
        array = array.astype(np.int64 if array.dtype.kind == "u" and value.is_integer() else float)
        if array.size:
            array.flat[rng.integers(array.size)] = value
        return array

    damages = [poked, poked, poked, np.ravel, np.transpose, np.negative, np.zeros_like]
    damages += [lambda array: array.astype(str), lambda array: np.atleast_1d(array)[1:], lambda array: array[None][:0]]
    refused = 0
    for _ in range(300):
        name = rng.choice(list(model.arrays))
        damaged = damages[rng.integers(len(damages))](model.arrays[name])
        try:
            harmed = TasteModel.beside(model, model.arrays | {name: damaged})
        except InputError:
            refused += 1
            continue
        for arrival in Arrival:
            assert np.isfinite(after(harmed, {0: 5, 1: 1}, arrival).scores(ITEMS)).all()
    assert 100 < refused < 300


def test_ratings_past_the_limit_of_observations_count_as_a_history(model):
    settings = replace(model.tastes.settings, max_observations=20)
    model = TasteModel.beside(model, replace(model.tastes, settings=settings).arrays())
    ratings = {item: 1 + item % 5 for item in range(30)}
    told = after(model, ratings, Arrival.VOLUNTEERED).posterior.tastes
    np.testing.assert_array_equal(after(model, ratings).posterior.tastes, told)
    assert not np.allclose(after(model, ratings | {29: 1}).posterior.tastes, told)
    few = dict(list(ratings.items())[:9])
    assert not np.allclose(after(model, few).posterior.tastes, after(model, few, Arrival.VOLUNTEERED).posterior.tastes)


@pytest.mark.parametrize("factor", [3, 30])
def test_links_that_contradict_each_other_keep_the_scores_in_bounds(model, factor):
    links = model.tastes.links
    signs = np.random.default_rng(0).choice([-1, 1], links.covariances.shape)
    tastes = replace(model.tastes, links=links._replace(covariances=factor * signs * links.covariances))
    answers = {item: [5, UNSEEN, 2][item % 3] for item in range(50)}
    scores = after(TasteModel.beside(model, tastes.arrays()), answers).scores(ITEMS[50:])
    assert np.abs(scores).max() < 2 * factor  # they grow with the links, and no faster
