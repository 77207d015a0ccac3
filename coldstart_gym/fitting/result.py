"""`Fit`: what `fit_in_detail` returns."""

from dataclasses import dataclass

from coldstart_gym._util.arrays import Ints
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.groups.model import GroupModel


@dataclass(frozen=True)
class Fit:
    """A model, and what its fitting found.

    Attributes:
        labels: [users] each user's group, or -1 for a user without ratings.
        error: of the groups on a tenth of the ratings, before they saw it: the RMSE, or for choices the perplexity.
            NaN if the users are too few for groups.
        one_group_error: the same with all users in one group.
    """

    model: FittedModel | GroupModel
    labels: Ints
    error: float
    one_group_error: float
