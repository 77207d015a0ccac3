"""`cbb`: the cluster-based bandit of Shams, Anderson and Leith (SIGIR 2021), as the MCTS paper ran it.

For each ordered pair of groups (g, h) it keeps two statistics of the items answered so far. The *separation* says how
well those items tell g from h. The *agreement* is near 1 if the answers are like g's, and near 0 if they are like h's.
"""

import math

import numpy as np

from coldstart_gym._util.arithmetic import smaller
from coldstart_gym._util.arrays import Flags, Floats, Ints, Masks
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym.agents.base import State
from coldstart_gym.agents.groups.base import GroupAgent
from coldstart_gym.interfaces import UserModel

AGREEMENT_TOLERANCE = 0.5  # a group is a candidate if its least agreement is this close to 1
ENOUGH_SEPARATION = 5.0  # from every rival, past which it stops exploring
QUESTIONS_PER_HALVING = 3  # it trusts a lone candidate after this many questions for each halving of the groups
ALIKE_MEANS = 0.01  # an item whose means are this close does not tell two groups apart
LEAST_SEPARATION = 1e-300  # avoids dividing by zero before the first answer


class Bandit(GroupAgent):
    """Tests the groups in pairs. It asks what separates its estimate from the least separated rival and, once it is
    sure, the estimate's best-rated items."""

    kinds = ("ratings", "stars")
    reads_answers = True

    def __init__(self, model: UserModel, budget: int, seed: int = 0) -> None:
        super().__init__(model, budget, seed)
        means = self.group_model.mean[:, self.group_model.askable]
        # An item that another group rates alike comes after all those that are the group's own.
        is_shared = np.array([(np.abs(means - own) <= ALIKE_MEANS).sum(axis=0) > 1 for own in means])
        favourites = np.where(is_shared, means - (np.ptp(means) + 1), means)
        precisions = 1 / (8 * self.group_model.variance[:, self.group_model.askable])
        # Each is [Q, G].
        self.means = means.T.copy()
        self.precisions = precisions.T.copy()
        self.favourites = favourites.T.copy()

    def act(self, state: State) -> Ints:
        estimates, rivals, is_sure = self._test_groups(state)
        questions = np.empty(len(estimates), np.int64)
        _fill_questions(self.means, self.precisions, self.favourites, state.mask, estimates, rivals, is_sure, questions)
        return questions

    def verdict(self, state: State) -> Ints:
        return self._test_groups(state)[0]

    def _test_groups(self, state: State) -> tuple[Ints, Ints, Flags]:
        """Each user's estimated group [B], its least separated rival [B], and whether the bandit is sure [B]."""
        users, turns = state.questions.shape
        groups = self.group_model.groups
        trusts_lone_candidate = turns + 1 > QUESTIONS_PER_HALVING * math.log2(groups)
        estimates = np.empty(users, np.int64)
        rivals = np.empty(users, np.int64)
        is_sure = np.empty(users, np.bool_)
        _fill_estimates(
            self.means,
            self.precisions,
            state.questions.copy(),  # a contiguous copy, so that the kernel is compiled once
            state.answers.copy(),
            trusts_lone_candidate,
            np.empty((groups, groups)),
            np.empty((groups, groups)),
            estimates,
            rivals,
            is_sure,
        )
        return estimates, rivals, is_sure


@kernel(lean=True)
def _fill_estimates(
    means: Floats,
    precisions: Floats,
    asked: Ints,
    answers: Floats,
    trusts_lone_candidate: bool,
    separation: Floats,
    agreement: Floats,
    estimates: Ints,
    rivals: Ints,
    is_sure: Flags,
) -> None:
    """Fill the last three [B] from the turns so far [B, T]. `separation` and `agreement` [G, G] are working space."""
    for user in range(len(estimates)):
        _fill_statistics(means, precisions, asked[user], answers[user], separation, agreement)
        estimate, candidates = _estimate_group(separation, agreement)
        rival = _argmin(separation[estimate])
        is_separated = candidates > 0 and separation[estimate, rival] > ENOUGH_SEPARATION
        estimates[user] = estimate
        rivals[user] = rival
        is_sure[user] = is_separated or (candidates == 1 and trusts_lone_candidate)


@subroutine
def _fill_statistics(
    means: Floats, precisions: Floats, asked: Ints, answers: Floats, separation: Floats, agreement: Floats
) -> None:
    """Fill `separation` and `agreement` [G, G] from one user's turns [T]."""
    groups = len(separation)
    for g in range(groups):
        for h in range(groups):
            separation[g, h] = 0
            agreement[g, h] = 0
    for turn in range(len(asked)):
        if not math.isfinite(answers[turn]):  # skipped, or not seen
            continue
        item_means = means[asked[turn]]
        for g in range(groups):
            precision = precisions[asked[turn], g]
            for h in range(groups):
                gap = item_means[g] - item_means[h]
                separation[g, h] += gap * gap * precision
                agreement[g, h] += gap * (answers[turn] - item_means[h]) * precision
    for g in range(groups):
        for h in range(groups):
            agreement[g, h] = abs(agreement[g, h]) / (separation[g, h] + LEAST_SEPARATION)
        # No group is its own rival.
        separation[g, g] = math.inf
        agreement[g, g] = math.inf


@subroutine
def _estimate_group(separation: Floats, agreement: Floats) -> tuple[int, int]:
    """The candidate with the strongest case against its nearest rival, and the number of candidates.

    Without a candidate, the estimate is the group that is least separated from another.
    """
    groups = len(separation)
    estimate = 0
    strongest_case = -1.0
    candidates = 0
    for g in range(groups):
        if abs(agreement[g, _argmin(agreement[g])] - 1) > AGREEMENT_TOLERANCE:
            continue
        candidates += 1
        case = math.inf
        for h in range(groups):
            case = smaller(case, agreement[g, h] * math.sqrt(2 * separation[g, h]))
        if case > strongest_case:
            estimate = g
            strongest_case = case

    if candidates == 0:
        least_separation = math.inf
        for g in range(groups):
            nearest = separation[g, _argmin(separation[g])]
            if nearest < least_separation:
                estimate = g
                least_separation = nearest
    return estimate, candidates


@subroutine
def _argmin(values: Floats) -> int:
    """NumPy's `argmin`, which takes numba several times as long to compile as this loop."""
    best = 0
    least = values[0]
    for index in range(len(values)):
        if values[index] < least:
            best = index
            least = values[index]
    return best


@kernel(lean=True)
def _fill_questions(
    means: Floats,
    precisions: Floats,
    favourites: Floats,
    masks: Masks,
    estimates: Ints,
    rivals: Ints,
    is_sure: Flags,
    questions: Ints,
) -> None:
    """Fill `questions` [B] with the estimate's favourite where it is sure, and elsewhere the best against its rival."""
    for user in range(len(questions)):
        estimate = estimates[user]
        best_score = -math.inf
        questions[user] = 0
        for question in range(masks.shape[1]):
            if is_sure[user]:
                score = favourites[question, estimate]
            else:
                gap = means[question, estimate] - means[question, rivals[user]]
                score = gap * gap * precisions[question, estimate]
            if score > best_score and masks[user, question]:
                questions[user] = question
                best_score = score
