"""Keyed episodes under Gymnasium's contract that `np_random` and `np_random_seed` reproduce them."""

from typing import Any

import gymnasium as gym

UNKNOWN_SEED = -1  # Gymnasium's `np_random_seed` once somebody has assigned a generator to `np_random`


def implied_seed(env: gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any], first_reset: bool) -> int | None:
    """The seed for a `reset` that was given none, or None if the episodes go on under the one they have."""
    if env.np_random_seed == UNKNOWN_SEED:
        return int(env.np_random.integers(2**63))
    return env.np_random_seed if first_reset else None
