"""What the recommendation environments pay."""

import gymnasium as gym
import numpy as np
import pytest

from coldstart_gym import InputError
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.experiments import evaluate_setting

BOOKS, SHOP, OWN = (f"ColdStart-{name}-v0" for name in ("Books", "Shop", "Recommend"))


def test_the_reward_is_the_ndcg_of_the_items_that_are_never_asked(films, table, play):
    from sklearn.metrics import ndcg_score

    env = gym.make(OWN, **films)
    model = env.unwrapped.model
    held_back = np.setdiff1d(np.arange(model.items), model.askable)
    for seed in range(5):
        rewards, _, info = play(env, seed=seed)
        liked = table[(table.user == info["user"]) & (table.rating >= 4)].item.astype(str)
        relevant = np.isin(model.item_ids[held_back].astype(str), liked)
        scores = env.unwrapped.simulator.episodes.beliefs.scores(held_back)
        assert rewards == [0] * 9 + [pytest.approx(ndcg_score([relevant], scores, k=10))]
        assert info["score"] == rewards[-1]


@pytest.mark.parametrize("env_id", [BOOKS, SHOP])
def test_a_reward_of_your_own_gets_the_scores_and_the_ratings(env_id, play):
    from coldstart_gym.metrics import ndcg

    liked_from = setting_for(env_id).model.questions.liked_from
    own = gym.make_vec(env_id, 200, budget=1, reward=lambda scores, ratings: 2 * ndcg(scores, ratings >= liked_from))
    usual = gym.make_vec(env_id, 200, budget=1)
    for envs in (own, usual):
        envs.reset(seed=0)
    np.testing.assert_allclose(own.step(np.zeros(200, int))[1], 2 * usual.step(np.zeros(200, int))[1])
    with pytest.raises(InputError, match="one number for each"):
        play(gym.make(env_id, reward=lambda scores, ratings: scores), seed=0)


def test_dense_rewards_add_up_to_the_final_one_less_the_start(play):
    start = evaluate_setting(setting_for(BOOKS), ["random"], seed=3, sample=1)["random"].measures["score"][0, 0]
    dense = play(gym.make(BOOKS, reward="dense", patience=4), seed=3)[0]
    assert sum(dense) == pytest.approx(play(gym.make(BOOKS, patience=4), seed=3)[0][-1] - start)
