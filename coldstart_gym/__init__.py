"""The user cold-start problem: which few items should a recommender ask a new user to rate?

Importing the package registers its Gymnasium environments.
"""

from typing import TYPE_CHECKING

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.lazy import lazy_exports
from coldstart_gym.data.models import load_model
from coldstart_gym.envs.registration import register_environments
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.version import __version__

if TYPE_CHECKING:
    from coldstart_gym.fitting import fit

__all__ = ["GroupModel", "InputError", "__version__", "fit", "load_model"]
__getattr__ = lazy_exports(__name__, fit="coldstart_gym.fitting")

register_environments()
