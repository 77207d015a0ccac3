"""How good one user's recommendations are."""

from dataclasses import dataclass

import numpy as np

from coldstart_gym._util.arrays import Floats32, Keys
from coldstart_gym._util.jit import kernel
from coldstart_gym.episodes import Episodes
from coldstart_gym.experiments.backtest.methods import Recommender, given_ratings
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.models.tastes.forecast import largest

RANKED, TOP = 10, 5


@dataclass(frozen=True)
class Scorer:
    """The evaluator's `measure`. It alone sees `truth` [users, M], the test users' ratings of the scoring items."""

    recommend: Recommender
    truth: Floats32

    def __call__(self, episodes: Episodes, who: Keys) -> Arrays:
        model, turns = episodes.model, episodes.turns[0]
        ndcg, top, error = quality(*self.recommend(episodes), self.truth[who], model.feedback.liked_from)
        given = given_ratings(model, episodes.answers[:, :turns])
        answered = np.isfinite(given).mean(1) if turns else np.full(len(who), np.nan)
        return {"ndcg": ndcg, "top5": top, "squared_error": error, "answered": answered}


@kernel
def quality(scores: Floats32, ratings: Floats32, truth: Floats32, liked_from: float) -> Floats32:
    """[3, B] from arrays [B, M]: NDCG@10, the mean rating of the top five among the items that the user rated, and
    the ratings' mean squared error. Each is NaN for a user who has too few ratings to tell."""
    results = np.full((3, len(truth)), np.nan, np.float32)
    discounts, rated = 1 / np.log2(np.arange(RANKED) + 2), np.empty(truth.shape[1], np.int64)
    for row in range(len(truth)):
        count = liked = 0
        for item in range(truth.shape[1]):
            rated[count] = item
            count += not np.isnan(truth[row, item])
            liked += truth[row, item] >= liked_from
        if liked:
            gain = 0.0
            for place, item in enumerate(largest(scores[row], RANKED)):
                gain += discounts[place] * (truth[row, item] >= liked_from)
            results[0, row] = gain / discounts[:liked].sum()
        given = truth[row][rated[:count]]
        if count >= TOP:
            results[1, row] = given[largest(scores[row][rated[:count]], TOP)].mean()
        if count:
            results[2, row] = np.square(ratings[row][rated[:count]] - given).mean()
    return results
