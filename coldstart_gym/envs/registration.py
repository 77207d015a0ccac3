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
        _register(env_id, "env:ColdStartEnv", "vector:ColdStartVectorEnv", family=family)
    for env_id, data_set in RECOMMEND_IDS.items():
        _register(env_id, "recommend:RecommendEnv", "recommend:RecommendVectorEnv", data_set=data_set)
    for env_id, data_set in FEED_IDS.items():
        _register(env_id, "feed:FeedEnv", "feed:FeedVectorEnv", data_set=data_set)


def _register(env_id: str, single: str, vector: str, **keywords: str | None) -> None:
    # The environments check the actions and the order of calls themselves. Gymnasium's two wrappers for that would
    # take about a twentieth of the fastest ones' time.
    gym.register(
        env_id,
        entry_point=f"coldstart_gym.envs.{single}",
        vector_entry_point=f"coldstart_gym.envs.{vector}",
        kwargs={name: value for name, value in keywords.items() if value is not None},
        order_enforce=False,
        disable_env_checker=True,
    )
