"""The environment ids. An id's version changes only when its behaviour does."""

import gymnasium as gym

FAMILIES = {
    "ColdStart-Netflix-v0": "netflix",
    "ColdStart-Jester-v0": "jester",
    "ColdStart-Goodreads-v0": "goodreads",
    "ColdStart-NetflixPaper-v0": "paper/netflix",
    "ColdStart-JesterPaper-v0": "paper/jester",
    "ColdStart-GoodreadsPaper-v0": "paper/goodreads",
    "ColdStart-v0": None,
}
RECOMMEND_IDS = {"ColdStart-Books-v0": "books", "ColdStart-Shop-v0": "shop", "ColdStart-Recommend-v0": None}
FEED_IDS = {
    "ColdStart-Toys-v0": "toys",
    "ColdStart-Sports-v0": "sports",
    "ColdStart-Papers-v0": "papers",
    "ColdStart-Feed-v0": None,
}


def register_environments() -> None:
    """Register every id. The step limit depends on the budget, so `DeclaresStepLimit` adds it later."""
    for env_id, family in FAMILIES.items():
        gym.register(
            env_id,
            entry_point="coldstart_gym.envs.env:ColdStartEnv",
            vector_entry_point="coldstart_gym.envs.vector:ColdStartVectorEnv",
            kwargs={"family": family} if family else {},
        )
    for env_id, data_set in RECOMMEND_IDS.items():
        gym.register(
            env_id,
            entry_point="coldstart_gym.envs.recommend:RecommendEnv",
            vector_entry_point="coldstart_gym.envs.recommend:RecommendVectorEnv",
            kwargs={"data_set": data_set} if data_set else {},
        )
    for env_id, data_set in FEED_IDS.items():
        gym.register(
            env_id,
            entry_point="coldstart_gym.envs.feed:FeedEnv",
            vector_entry_point="coldstart_gym.envs.feed:FeedVectorEnv",
            kwargs={"data_set": data_set} if data_set else {},
        )
