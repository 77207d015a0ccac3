"""Real users. Simulated ones come from a model: `model.simulated_users()`."""

from coldstart_gym.users.replayed import ReplayedUsers

__all__ = ["ReplayedUsers"]
