"""What the item file adds to a taste model."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from coldstart_gym import load_model
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import Attributes
from coldstart_gym.fitting.tastes import fit_tastes
from coldstart_gym.interfaces import Arrival
from coldstart_gym.metrics import ndcg
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.questions import UNSEEN, make_questions

ITEMS, RATED, AUTHORS = 150, 120, 10
AUTHOR_OF = np.arange(ITEMS) % AUTHORS
WESTERNS = np.arange(60, 73)  # a genre that the ratings know nothing of


def labelled(count):
    labels = {
        "author": [(f"author {author}",) for author in AUTHOR_OF[:count]],
        "genre": [("western",) if item in WESTERNS else () for item in range(count)],
    }
    return Catalogue(range(count), attributes=Attributes(labels=labels))


def embedded(count):
    vectors = np.random.default_rng(0).normal(size=(AUTHORS, 16))[AUTHOR_OF[:count]]
    return Catalogue(range(count), attributes=Attributes(vectors={"embedding": vectors}))


def fitted(ratings, catalogue):
    questions = make_questions("stars", np.arange(RATED), unseen=True)
    return TasteModel(fit_tastes(csr_array(ratings), catalogue, questions).arrays(), catalogue, questions)


@pytest.fixture(scope="module")
def ratings():
    """Each of 1,200 users follows one author, and knows a few books of the others, the first ones most."""
    rng = np.random.default_rng(0)
    follows = rng.integers(AUTHORS, size=(1200, 1)) == AUTHOR_OF
    known = rng.random(follows.shape) < np.where(follows, 0.45, np.linspace(0.16, 0.06, ITEMS))
    return known * rng.integers(3, 6, known.shape).astype(np.float32)


@pytest.fixture(scope="module")
def model(ratings):
    return fitted(ratings[:1000, :RATED], labelled(RATED))


def quality_on_new_items(model, ratings):
    histories = ratings[1000:].copy()
    histories[:, RATED:] = 0
    scores = model.beliefs_from(csr_array(histories)).scores(np.arange(RATED, ITEMS))
    return np.nanmean(ndcg(scores, ratings[1000:, RATED:] >= 4))


@pytest.mark.parametrize("catalogue", [labelled, embedded])
def test_new_items_are_ranked_by_their_features_whenever_they_arrive(ratings, catalogue):
    hidden = ratings[:1000].copy()
    hidden[:, RATED:] = 0
    blind = quality_on_new_items(fitted(hidden, Catalogue(range(ITEMS))), ratings)
    from_the_start = fitted(hidden, catalogue(ITEMS))
    added = fitted(hidden[:, :RATED], catalogue(RATED)).with_catalogue(catalogue(ITEMS))
    assert quality_on_new_items(from_the_start, ratings) > 1.5 * blind
    assert quality_on_new_items(added, ratings) > 1.5 * blind


def test_adding_items_leaves_the_answers_about_the_others_as_they_were(model, tmp_path):
    model.with_catalogue(labelled(ITEMS)).save(tmp_path / "longer.npz")
    scores = []
    for one in (model, load_model(tmp_path / "longer.npz")):
        beliefs = one.beliefs(1)
        beliefs.update(np.array([3]), np.array([5.0]))
        scores.append(beliefs.scores(np.arange(RATED)))
    np.testing.assert_allclose(*scores, atol=1e-4)


def scores_after_a_favourite(model):
    return model.beliefs_from(csr_array(([5.0], ([0], [3])), shape=(1, ITEMS))).scores(np.arange(ITEMS))


def test_items_that_are_added_day_by_day_score_as_if_added_at_once(model, tmp_path):
    daily = model
    for count in range(RATED + 5, ITEMS + 1, 5):
        daily.with_catalogue(labelled(count)).save(tmp_path / "daily.npz")
        daily = load_model(tmp_path / "daily.npz")
    at_once = model.with_catalogue(labelled(ITEMS))
    np.testing.assert_allclose(scores_after_a_favourite(daily), scores_after_a_favourite(at_once), atol=1e-3)


def test_a_new_item_follows_its_corrected_attributes(model):
    authors = [(f"author {author}",) for author in (*AUTHOR_OF[:RATED], *[7] * (ITEMS - RATED))]
    mistaken = model.with_catalogue(Catalogue(range(ITEMS), attributes=Attributes(labels={"author": authors})))
    corrected = mistaken.with_catalogue(labelled(ITEMS))
    right = model.with_catalogue(labelled(ITEMS))
    np.testing.assert_allclose(scores_after_a_favourite(corrected), scores_after_a_favourite(right), atol=1e-3)


def test_a_new_item_can_be_a_favourite(model):
    history = np.zeros((1, ITEMS))
    history[0, 143] = 5
    best = model.with_catalogue(labelled(ITEMS)).recommend(csr_array(history), 5)[0]
    assert (AUTHOR_OF[best] == AUTHOR_OF[143]).all()


def test_items_can_join_a_model_with_groups(any_kind_with_tastes):
    longer = any_kind_with_tastes.with_catalogue(Catalogue([*range(60), "new"]))
    before, after = (one.beliefs(1) for one in (any_kind_with_tastes, longer))
    for beliefs in (before, after):
        beliefs.reset(np.arange(1))
        beliefs.update(np.array([3]), np.array([1.0]))
    np.testing.assert_allclose(before.summary(), after.summary(), atol=1e-6)
    assert 0 < after.scores(np.array([60]))[0, 0] < after.scores(np.arange(60)).max()


def test_the_present_items_must_come_first(model):
    with pytest.raises(InputError, match="must start with the 120 items"):
        model.with_catalogue(Catalogue(["new", *range(RATED)]))


def westerns_in_top_ten(model, answers, arrival):
    beliefs = model.beliefs(1)
    for item, answer in answers.items():
        beliefs.update_items(np.array([[item]]), np.array([float(answer)]), arrival)
    scores = beliefs.scores(np.arange(RATED))[0]
    scores[list(answers)] = -1
    return np.isin(np.argsort(-scores)[:10], WESTERNS).sum()


def test_three_favourites_of_a_genre_bring_more_of_it(model):
    assert westerns_in_top_ten(model, {60: 5, 61: 5, 62: 5}, Arrival.VOLUNTEERED) >= 3
    assert westerns_in_top_ten(model, {60: 5, 11: 5, 22: 5}, Arrival.VOLUNTEERED) < 3


def test_liking_westerns_makes_a_fan_only_if_other_things_were_offered(model):
    westerns = {60: 5, 61: 5, 62: 5}
    others = dict.fromkeys(range(20), UNSEEN)
    assert westerns_in_top_ten(model, westerns | others, Arrival.ASKED) > westerns_in_top_ten(
        model, westerns, Arrival.ASKED
    )


def test_a_like_title_makes_a_sibling_even_if_the_ratings_do_not(ratings):
    titles = ["Night Train", "Night Train II", "Day Train to Lisbon", "Lisbon Day"] + [""] * (RATED - 4)
    siblings = fitted(ratings[:, :RATED], Catalogue(range(RATED), titles)).tastes.siblings
    assert 1 in siblings[0]
    assert 3 not in siblings[0]
    assert not np.isin(siblings[4:], range(4))[:, -6:].any()
