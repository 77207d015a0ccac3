"""How good one user's recommendations are."""

import numpy as np

from coldstart_gym._util.arrays import Floats32
from coldstart_gym.experiments.backtest.methods import Recommender, given_ratings
from coldstart_gym.interfaces import Cohort, Measures, State, UserModel
from coldstart_gym.metrics import mean_squared_error, ndcg, top_rating
from coldstart_gym.models.groups.users import KEY
from coldstart_gym.tasks import IdentifyGroup

TOP = 5


class Scorer(IdentifyGroup):
    """It alone sees `truth` [users, M], the test users' ratings of the scoring items."""

    def __init__(self, model: UserModel, recommend: Recommender, truth: Floats32) -> None:
        super().__init__()
        self.model = model
        self.recommend = recommend
        self.truth = truth

    def measures(self, state: State, cohort: Cohort) -> Measures:
        scores, ratings = self.recommend(state)
        truth = self.truth[cohort[:, KEY]]
        given = given_ratings(self.model, state.answers)
        return super().measures(state, cohort) | {
            "ndcg": ndcg(scores, truth >= self.model.questions.liked_from),
            "top5": top_rating(scores, truth, TOP),
            "squared_error": mean_squared_error(ratings, truth),
            "answered": np.isfinite(given).mean(1) if given.size else np.full(len(cohort), np.nan),
        }
