"""`tuned-list`: the strongest fixed list that we can make. What `taste` adds to it is the worth of adapting."""

import numpy as np
from scipy.sparse import csr_array, vstack

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.randomness import fold_each, seed_key
from coldstart_gym.agents.recommend.baseline import most_popular, sampled_ratings
from coldstart_gym.agents.recommend.fixed_lists import USUAL_LENGTH, BestList
from coldstart_gym.agents.recommend.list_search import ListSearch
from coldstart_gym.agents.recommend.taste import Taste
from coldstart_gym.episodes import Episodes
from coldstart_gym.fitting.training_set import TrainingSet
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.tasks.purpose import Purpose, purpose_of
from coldstart_gym.users import ReplayedUsers

WATCHED_USERS = 400  # whom `taste` interviews
SPARE_QUESTIONS = 40  # of those that it asks most often, beyond the length of the list
EXAMPLE_USERS = 4000  # a few hundred would be overfitted, so simulated ones make up the number
MOST_EXAMPLES_PER_USER = 10  # in the training set: a model that was fitted to a few dozen users has no more to teach
MOST_JUDGED = 2000  # the most popular of the items that may be recommended


class TunedList(BestList):
    """Freezes the questions that `taste` asks most often, and then exchanges them while the recommendations improve.

    Unlike the classic lists, it is tuned to the taste model, to the NDCG, and to an environment's screens and patience.
    """

    def choose(self, training: TrainingSet, length: int) -> Ints:
        model = self.model.part(TasteModel)
        purpose = purpose_of(self.model)._replace(items=self.targets)
        if length % purpose.screen:
            purpose = purpose._replace(screen=1)
        # Outside an environment, a longer list must serve those who stop after the usual number of questions.
        tuned = length if purpose.budget else min(length, USUAL_LENGTH)
        opening = self._tuned(model, training, purpose, tuned)
        if tuned == length:
            return opening
        frequent = _most_asked(model, training, purpose, length)
        return np.concatenate([opening, frequent[~np.isin(frequent, opening)]])[:length]

    def _tuned(self, model: TasteModel, training: TrainingSet, purpose: Purpose, length: int) -> Ints:
        frequent = _most_asked(model, training, purpose, length)
        candidates = np.union1d(frequent[: length + SPARE_QUESTIONS], super().choose(training, length))
        judged = np.setdiff1d(purpose.items, candidates)  # an item that has been asked about is not recommended
        if not len(judged):
            return frequent[:length]
        judged = most_popular(model, judged, MOST_JUDGED)
        ratings = self._example_ratings(model, training, np.union1d(candidates, judged))
        search = ListSearch(model.replace(askable=candidates), ratings, purpose._replace(items=judged))
        return candidates[search.improved(np.searchsorted(candidates, frequent[:length]))]

    def _example_ratings(self, model: TasteModel, training: TrainingSet, items: Ints) -> csr_array:
        """[U, I] ratings of at least these `items`."""
        real = training.ratings[: 0 if self.learns_from_simulated else EXAMPLE_USERS]
        count = min(EXAMPLE_USERS, MOST_EXAMPLES_PER_USER * training.ratings.shape[0]) - real.shape[0]
        if not count:
            return real
        simulated = sampled_ratings(model, model.simulated_users(), items, int(self.seed), count)
        return csr_array(vstack([real, simulated], format="csr"))


def _most_asked(model: TasteModel, training: TrainingSet, purpose: Purpose, length: int) -> Ints:
    """The askable items: first those that `taste` asks most of the training users about, and then the most rated."""
    users = ReplayedUsers(model, training.ratings)
    cohort = users.panel(WATCHED_USERS, 0).cohort
    turns = length // purpose.screen
    keys = fold_each(seed_key(0), cohort)
    episodes = Episodes.begin(model, turns, len(cohort), screen=purpose.screen, patience=purpose.patience, keys=keys)
    for _ in episodes.play(Taste(model, turns).aimed_at(purpose.items).turn, users, cohort, cohort):
        pass
    counts = np.zeros(model.items)
    counts[model.askable] = (episodes.mask == 0).sum(0)
    return training.by_popularity[np.argsort(-counts[training.by_popularity], kind="stable")]
