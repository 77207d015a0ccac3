"""`TasteModel`: every user has a taste of their own."""

from coldstart_gym._util.arrays import Floats
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.answer_tables import AnswerTables, RatingTables
from coldstart_gym.models.tastes.beliefs import TasteBeliefs
from coldstart_gym.models.tastes.parameters import Tastes
from coldstart_gym.models.tastes.tables import TasteTables


class TasteModel(UserModel):
    """A mixture of Gaussian tastes.

    Args:
        like: the model whose catalogue, questions and origin this one shares.
        population: the ratings of all users as one group.
        shares: [K] of the clusters of taste.
    """

    def __init__(self, like: UserModel, population: RatingTables, tastes: Tastes, shares: Floats) -> None:
        super().__init__(
            like.catalogue, like.questions, name=like.name, origin=like.origin, fitted_users=like.fitted_users
        )
        self.tables = TasteTables(AnswerTables(like.questions, population), tastes, shares)

    def beliefs(self, size: int) -> TasteBeliefs:
        return TasteBeliefs(self.tables, size)
