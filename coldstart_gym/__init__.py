"""The user cold-start problem: which few items should a recommender ask a new user to rate?

Importing the package registers its Gymnasium environments.
"""

from typing import TYPE_CHECKING

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.lazy import lazy_exports
from coldstart_gym.envs.registration import register_environments
from coldstart_gym.version import __version__

if TYPE_CHECKING:
    from coldstart_gym.catalogue import Catalogue
    from coldstart_gym.data.models import load_model
    from coldstart_gym.fitting.pipeline import fit
    from coldstart_gym.fitting.vectors.pipeline import fit_vectors
    from coldstart_gym.interfaces import Beliefs, Task, UserModel, Users
    from coldstart_gym.models.groups.model import GroupModel
    from coldstart_gym.models.tastes.settings import TasteSettings
    from coldstart_gym.questions import Questions, make_questions

__all__ = [
    "Beliefs",
    "Catalogue",
    "GroupModel",
    "InputError",
    "Questions",
    "Task",
    "TasteSettings",
    "UserModel",
    "Users",
    "__version__",
    "fit",
    "fit_vectors",
    "load_model",
    "make_questions",
]
__getattr__ = lazy_exports(
    __name__,
    Beliefs="coldstart_gym.interfaces",
    Catalogue="coldstart_gym.catalogue",
    GroupModel="coldstart_gym.models.groups.model",
    Questions="coldstart_gym.questions",
    Task="coldstart_gym.interfaces",
    TasteSettings="coldstart_gym.models.tastes.settings",
    UserModel="coldstart_gym.interfaces",
    Users="coldstart_gym.interfaces",
    fit="coldstart_gym.fitting.pipeline",
    fit_vectors="coldstart_gym.fitting.vectors.pipeline",
    load_model="coldstart_gym.data.models",
    make_questions="coldstart_gym.questions",
)

register_environments()
