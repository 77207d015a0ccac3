"""Fixed questionnaires: everybody gets the same questions in the same order."""

from abc import abstractmethod

import numpy as np
from scipy.special import entr

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym.agents.base import State
from coldstart_gym.agents.recommend.baseline import Baseline, first_open
from coldstart_gym.agents.recommend.forward_selection import select_forward
from coldstart_gym.agents.recommend.max_volume import rectangular_max_volume
from coldstart_gym.fitting.linear import RIDGES, RidgeTrial
from coldstart_gym.fitting.training_set import TrainingSet

MOST_LEVELS = 10  # with more different answers than this, entropies are taken over bins
ANSWER_BINS = 5
RMVA_RANKS = (5, 10, 15, 25, 50, 100)
USUAL_LENGTH = 10  # of an interview: a longer list must serve those who stop here too


class FixedList(Baseline):
    """Asks down its list, passing over what is excluded or known, and then goes on with the most rated items.

    Attributes:
        items: the positions of the items on the list.
    """

    def learn(self, training: TrainingSet) -> None:
        self.items = self.choose(training, min(self.length, len(training.candidates)))
        self._order = np.concatenate([self.question_of[self.items], self.by_popularity])

    @abstractmethod
    def choose(self, training: TrainingSet, length: int) -> Ints:
        """[length] the positions of the items to ask about, in order."""

    def act(self, state: State) -> Ints:
        return first_open(state.mask, self._order)


class MostRated(FixedList):
    """The items that most users have rated."""

    def choose(self, training: TrainingSet, length: int) -> Ints:
        return training.candidates[:length]


class Entropy0(FixedList):
    """The items whose answers have the greatest entropy, "unrated" being one answer (Rashid, Karypis and Riedl)."""

    def choose(self, training: TrainingSet, length: int) -> Ints:
        counts = _answer_counts(training)
        unrated = training.users - counts.sum(1)
        return _best(training, _entropy(np.column_stack([counts, unrated])), length)


class Helf(FixedList):
    """The items with the greatest harmonic mean of scaled entropy and scaled log count (the same authors)."""

    def choose(self, training: TrainingSet, length: int) -> Ints:
        counts = _answer_counts(training)
        log_count = np.log(counts.sum(1).clip(min=1)) / np.log(training.users)
        entropy = _entropy(counts) / np.log(max(counts.shape[1], 2))
        return _best(training, log_count * entropy / (log_count + entropy).clip(min=1e-12), length)


class BestList(FixedList):
    """The list grown by whichever item most lowers the squared error of the linear model."""

    def choose(self, training: TrainingSet, length: int) -> Ints:
        errors = RidgeTrial(training, training.candidates[:length]).score_errors()
        return select_forward(training, length, RIDGES[errors.argmin()])


class Rmva(FixedList):
    """The items whose factors span the greatest volume (Fonarev et al. 2016). Validation users choose the rank."""

    def choose(self, training: TrainingSet, length: int) -> Ints:
        learners, _ = training.validation_split
        most = min(length, learners.users)
        ranks = sorted({min(rank, most) for rank in RMVA_RANKS})
        factors = _item_factors(learners, most)

        def error(rank: int) -> float:
            items = learners.candidates[rectangular_max_volume(factors[:, :rank], length)]
            lengths = {min(USUAL_LENGTH, length), length}
            return float(sum(RidgeTrial(training, items[:asked]).score_errors().min() for asked in lengths))

        rank = min(ranks, key=error)
        return training.candidates[rectangular_max_volume(_item_factors(training, rank), length)]


def _item_factors(training: TrainingSet, rank: int) -> Floats:
    """[Q, rank] the leading right singular vectors of the answers, with 0 for an unknown item (PureSVD)."""
    from sklearn.utils.extmath import randomized_svd

    _, _, factors = randomized_svd(training.candidate_answers, rank, random_state=0)
    return np.asarray(factors.T, np.float64)


def _answer_counts(training: TrainingSet) -> Floats:
    """[Q, L] how often each candidate got each answer."""
    answers = training.candidate_answers
    levels, level_of = np.unique(answers.data, return_inverse=True)
    if len(levels) > MOST_LEVELS:
        level_of = np.digitize(answers.data, np.linspace(levels[0], levels[-1], ANSWER_BINS + 1)[1:-1])
    counts = np.zeros((answers.shape[1], level_of.max(initial=0) + 1))
    np.add.at(counts, (answers.indices, level_of), 1)
    return counts


def _entropy(counts: Floats) -> Floats:
    return np.asarray(entr(counts / counts.sum(1, keepdims=True).clip(min=1)).sum(1))


def _best(training: TrainingSet, merits: Floats, length: int) -> Ints:
    return training.candidates[np.argsort(-merits, kind="stable")[:length]]
