"""How Minari's `recover_environment` remakes the environment of a data set that needs files.

Stored data sets name `make_environment` and its arguments, so both must stay as they are.
"""

from pathlib import Path
from typing import Any

import gymnasium as gym
from minari.storage import get_dataset_path

from coldstart_gym._util.errors import InputError
from coldstart_gym.envs.registration import FEED_IDS

ENTRY_POINT = f"{__name__}:make_environment"
MODEL_FILE = "model.npz"


def make_environment(
    env_id: str,
    dataset_id: str,
    ratings_keyword: str | None = None,
    ratings: Any = None,
    needs_items: bool = False,
    **keywords: Any,
) -> gym.Env[Any, Any]:
    """The environment `env_id`. Without a `model` among the keywords, it gets the copy in the data set's folder.

    Args:
        ratings_keyword: under which the environment takes real users' `ratings`, if it had any. They are never stored.
        needs_items: whether it is a feed that was given `items` too. Those are never stored either.
    """
    if env_id not in FEED_IDS:
        keywords.setdefault("model", Path(get_dataset_path(dataset_id)) / MODEL_FILE)
    if needs_items and keywords.get("items") is None:
        raise InputError(f"{dataset_id} does not hold its items: call recover_environment(ratings=..., items=...)")
    if ratings_keyword is not None:
        if ratings is None:
            raise InputError(f"{dataset_id} does not hold its users' ratings: call recover_environment(ratings=...)")
        keywords[ratings_keyword] = ratings
    return gym.make(env_id, **keywords).unwrapped
