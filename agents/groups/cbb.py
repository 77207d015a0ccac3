"""`cbb`: the cluster-based bandit of Shams, Anderson and Leith (SIGIR 2021), as the MCTS paper ran it."""

import math

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints, Masks
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.groups.tables import best_open
from coldstart_gym.models.groups.model import GroupModel

TOLERANCE = 0.5  # how far from 1 a candidate's agreement may be
ENOUGH = 5.0  # separation from every rival, past which it stops exploring
ALIKE = 0.01  # means this close tell two groups nothing


class Bandit(Agent):
    """Tests the groups in pairs. It asks what separates its estimate from the least separated rival and, once it is
    sure, the estimate's best-rated items."""

    kinds = ("ratings", "stars")

    def __init__(self, model: GroupModel, budget: int, seed: int = 0) -> None:
        super().__init__(model, budget, seed)
        self.mean = np.ascontiguousarray(model.mean[:, model.askable])
        self.weight = np.ascontiguousarray(1 / (8 * model.variance[:, model.askable]))
        alike = np.array([(np.abs(self.mean - own) <= ALIKE).sum(0) > 1 for own in self.mean])
        self.favourites = self.mean - alike * (np.ptp(self.mean) + 1)

    def act(self, state: State) -> Ints:
        return self._decide(state)[0]

    def verdict(self, state: State) -> Ints:
        return self._decide(state)[1]

    def _decide(self, state: State) -> tuple[Ints, Ints]:
        history = state.questions.copy(), state.answers.copy()
        return _decide(self.mean, self.weight, self.favourites, state.mask, *history)


@kernel
def _decide(
    mean: Floats, weight: Floats, favourites: Floats, mask: Masks, asked: Ints, answers: Floats
) -> tuple[Ints, Ints]:
    questions, estimates = np.empty(len(mask), np.int64), np.empty(len(mask), np.int64)
    groups = len(mean)
    for row in range(len(mask)):
        separation, agreement = _statistics(mean, weight, asked[row], answers[row])
        estimate, candidates = _best_candidate(separation, agreement)
        if not candidates:
            estimate = int(separation.argmin()) // groups
        rival = separation[estimate].argmin()
        alone = candidates == 1 and asked.shape[1] + 1 > 3 * math.log2(groups)
        if candidates and (alone or separation[estimate, rival] > ENOUGH):
            merit = favourites[estimate]
        else:
            merit = (mean[estimate] - mean[rival]) ** 2 * weight[estimate]
        questions[row], estimates[row] = best_open(merit, mask[row]), estimate
    return questions, estimates


@kernel
def _statistics(mean: Floats, weight: Floats, asked: Ints, answers: Floats) -> tuple[Floats, Floats]:
    """[G, G] S, how well the answered items separate g from h; and A, near 1 if the answers are g's and 0 if h's."""
    groups = len(mean)
    separation, pull = np.zeros((groups, groups)), np.zeros((groups, groups))
    for turn in range(len(asked)):
        if math.isfinite(answers[turn]):
            means = mean[:, asked[turn]].copy()
            for g in range(groups):
                own = weight[g, asked[turn]]
                for h in range(groups):
                    separation[g, h] += (means[g] - means[h]) ** 2 * own
                    pull[g, h] += (means[g] - means[h]) * (answers[turn] - means[h]) * own
    agreement = np.abs(pull) / np.maximum(separation, 1e-300)
    for g in range(groups):
        separation[g, g] = agreement[g, g] = np.inf  # no group is its own rival
    return separation, agreement


@kernel
def _best_candidate(separation: Floats, agreement: Floats) -> tuple[int, int]:
    """The candidate with the strongest case against its nearest rival, and the number of candidates."""
    best, strongest, candidates = 0, -1.0, 0
    for group in range(len(separation)):
        if abs(agreement[group].min() - 1) <= TOLERANCE:
            candidates += 1
            case = (agreement[group] * np.sqrt(2 * separation[group])).min()
            if case > strongest:
                best, strongest = group, case
    return best, candidates
