"""What counts as success: a file for each task."""

from coldstart_gym.interfaces import Task, UserModel, Users
from coldstart_gym.models.feed import FeedModel
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.groups.users import GroupUsers
from coldstart_gym.tasks.hits import Hits
from coldstart_gym.tasks.identify_group import IdentifyGroup
from coldstart_gym.tasks.recommend import Recommend

__all__ = ["Hits", "IdentifyGroup", "Recommend", "default_task"]


def default_task(model: UserModel, users: Users) -> Task:
    """Hits in a feed, the paper's task where both the model and the users have groups, and otherwise recommending."""
    if isinstance(model, FeedModel):
        return Hits(model)
    if model.has_part(GroupModel) and isinstance(users, GroupUsers):
        return IdentifyGroup()
    return Recommend(model, users)
