"""Real users, and users who can be met again. Simulated ones come from a model: `model.simulated_users()`."""

from coldstart_gym.users.named import NamedUsers
from coldstart_gym.users.numbered import NumberedUsers
from coldstart_gym.users.replayed import ReplayedUsers

__all__ = ["NamedUsers", "NumberedUsers", "ReplayedUsers"]
