"""The short cuts of a turn with tastes give what the plain way gives."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from coldstart_gym import load_model
from coldstart_gym.interfaces import Arrival, Beliefs, Users
from coldstart_gym.models.tastes.observations import BUCKETS, Observations, factorise, noise_of, observe
from coldstart_gym.models.tastes.parameters import LIKED
from coldstart_gym.users import ReplayedUsers

USERS = 5
TILES = np.random.default_rng(0).permutation(USERS * 40).reshape(USERS, 40)  # more than the evidence first holds


def new_beliefs(model, size):
    beliefs = model.beliefs(size)
    beliefs.reset(np.arange(size))
    return beliefs


@pytest.mark.parametrize("name", ["books", "shop"])
def test_a_whole_screen_is_answered_and_taken_as_its_tiles_are_one_by_one(name):
    model = load_model(name)
    simulated = model.simulated_users()
    ratings = simulated.ratings(simulated.panel(USERS, 0).cohort, np.arange(model.items))
    for users in (simulated, ReplayedUsers(model, csr_array(np.nan_to_num(ratings)))):
        cohort = users.panel(USERS, 0).cohort
        answers = users.answer_screen(cohort, TILES)
        np.testing.assert_array_equal(answers, Users.answer_screen(users, cohort, TILES))
    taps = model.tile_answers(model.questions.is_liking(answers))
    assert len(np.unique(taps)) == 2
    at_once, one_by_one = new_beliefs(model, USERS), new_beliefs(model, USERS)
    at_once.update_screen(TILES, taps)
    Beliefs.update_screen(one_by_one, TILES, taps)
    np.testing.assert_array_equal(at_once.summary(), one_by_one.summary())


def test_items_that_share_a_bucket_keep_their_own_links():
    model = load_model("books")
    tables = model.tables
    starts, members = tables.links
    linked = members[starts[0] : starts[1]]
    items = np.unique(np.concatenate([[0], linked, (linked + BUCKETS)[linked + BUCKETS < model.items]]))
    assert len(np.unique(items % BUCKETS)) < len(items)
    beliefs = new_beliefs(model, 1)
    beliefs.update_history(items[:, None], np.full(len(items), 5.0), Arrival.SCREEN)
    observations = Observations.empty(tables, beliefs.evidence)
    count = observe(observations, tables, beliefs.evidence, 0)
    factorise(observations, tables, count)

    loadings = tables.columns[LIKED, items, : tables.rank]
    links = np.zeros((count, count))
    for one, source in enumerate(items):
        for link in range(starts[source], starts[source + 1]):
            for other in np.flatnonzero(items == members[link]):
                links[one, other] = links[other, one] = (
                    tables.link_covariances[LIKED, link] @ tables.mixtures[LIKED, source]
                )
    own = [tables.unique_variances[LIKED, item] + noise_of(tables, LIKED, item, count) for item in items]
    lower = np.tril(observations.cholesky[:count, :count])
    np.testing.assert_allclose(lower @ lower.T, loadings @ loadings.T + links + np.diag(own), atol=1e-6)
