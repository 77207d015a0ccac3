"""Which of a model's groups a real user belongs to."""

from typing import Any

from coldstart_gym._util.arrays import Ints
from coldstart_gym.data.ratings import read_ratings
from coldstart_gym.fitting.groups.choice_profiles import likeliest_groups
from coldstart_gym.fitting.groups.rating_profiles import nearest_groups
from coldstart_gym.models.groups.model import GroupModel


def assign_groups(model: GroupModel, ratings: Any) -> Ints:
    """[users] the group that all of a user's ratings give, or -1 if they rated none of the model's items.

    That is BLC's rule, the least squared error. For a model of choices it is the group likeliest to choose those
    items. `ratings` is anything that `read_ratings` takes; its items are matched to the model's by id.
    """
    matrix = read_ratings(ratings).align_items(model.item_ids).matrix
    if model.answers == "chosen":
        return likeliest_groups(matrix, model.mean.T, model.prior)
    return nearest_groups(matrix, model.mean.T)
