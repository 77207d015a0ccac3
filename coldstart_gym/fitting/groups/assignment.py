"""Which of a model's groups a real user belongs to."""

from typing import Any

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.ratings import read_ratings
from coldstart_gym.fitting.groups.choice_profiles import likeliest_groups
from coldstart_gym.fitting.groups.rating_profiles import nearest_groups
from coldstart_gym.fitting.groups.tallies import Matrix
from coldstart_gym.interfaces import UserModel, Users
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.groups.replayed import ReplayedGroupUsers
from coldstart_gym.users import ReplayedUsers


def assign_groups(model: UserModel, ratings: Any) -> Ints:
    """Each user's group under a fitted model, or -1 for a user who rated none of the model's items.

    A user goes to the group that predicts their ratings with the least squared error, as in BLC. For a model of
    choices, they go to the group that is likeliest to choose their items.

    `ratings` is anything that `read_ratings` takes. Its items are matched to the model's by id.
    """
    return _assign(model.part(GroupModel), read_ratings(ratings).align_items(model.item_ids).matrix)


def with_true_groups(model: UserModel, users: ReplayedUsers, missing: str = "unseen") -> Users:
    """`users`, each with the group that all their ratings give if the model has groups."""
    if not model.has_part(GroupModel):
        if missing != "unseen":
            raise InputError(f"gaps are filled from a user's group, but {model.name} has no groups")
        return users
    group_model = model.part(GroupModel)
    return ReplayedGroupUsers(users, _assign(group_model, users.matrix), group_model.groups, missing=missing)


def _assign(model: GroupModel, matrix: Matrix) -> Ints:
    if model.questions.implicit:
        return likeliest_groups(matrix, model.mean.T, model.prior)
    return nearest_groups(matrix, model.mean.T)
