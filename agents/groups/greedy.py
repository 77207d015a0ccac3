"""`greedy`: the greedy rule, after an opening question that was searched for."""

import numpy as np

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.threads import for_each_block
from coldstart_gym.agents.base import State
from coldstart_gym.agents.groups.base import GroupAgent
from coldstart_gym.agents.groups.costs import question_costs
from coldstart_gym.agents.groups.overlap import overlap_tables
from coldstart_gym.agents.groups.rule import SHORTLIST, choose_questions, interview_nanoseconds, users_per_block
from coldstart_gym.agents.groups.search import search
from coldstart_gym.interfaces import UserModel

OPENING_NANOSECONDS = 1.3e9  # by `interview_nanoseconds`, which is a formula and not a clock
OPENING_INTERVIEWS = 200_000
INTERVIEWS_PER_CANDIDATE = 500  # with fewer, noise would choose worse than the rule
OPENING_KEY = np.uint64(0)
PRIOR_TOLERANCE = 1e-9  # a belief this close to the model's prior differs from it only by rounding
TEMPERATURE = 0.03  # a question whose gain is this share under the best's gets 1/e of its preference
LEAST_GAIN = 1e-9  # avoids dividing by zero where no question tells anything


class Greedy(GroupAgent):
    """The default agent. It draws nothing at random, so its seed makes no difference."""

    def __init__(self, model: UserModel, budget: int, seed: int = 0) -> None:
        super().__init__(model, budget, seed)
        self.tables = overlap_tables(self.group_model)
        self.users_per_block = users_per_block(self.tables)
        width, interviews = self.opening_effort()
        prior = self.group_model.prior.copy()  # a read-only array would have the kernels compiled a second time
        all_open = np.ones(len(self.group_model.questions), np.int8)
        self.opening = search(
            self.tables, prior, all_open, left=budget, width=width, interviews=interviews, key=OPENING_KEY
        )

    def opening_effort(self) -> tuple[int, int]:
        """How many candidates there are for the first question, and how many simulated interviews decide among them."""
        affordable = int(OPENING_NANOSECONDS / interview_nanoseconds(self.tables, self.budget))
        interviews = min(affordable, OPENING_INTERVIEWS)
        width = min(SHORTLIST, interviews // INTERVIEWS_PER_CANDIDATE)
        return max(1, width), interviews

    def act(self, state: State) -> Ints:
        if self.is_at_opening(state):
            return np.full(len(state.mask), self.opening)
        return self.choose(state)

    def is_at_opening(self, state: State) -> bool:
        """Whether every user stands where the opening was searched from."""
        # On a few numbers, counting is several times as fast as `all`.
        if state.left != self.budget or np.count_nonzero(state.mask[:, self.opening]) < len(state.mask):
            return False
        is_as_prior = np.abs(state.belief - self.group_model.prior) < PRIOR_TOLERANCE
        return bool(np.count_nonzero(is_as_prior) == is_as_prior.size)

    def choose(self, state: State) -> Ints:
        """[B] the next questions, anywhere but at the opening."""
        if len(state.mask) <= self.users_per_block:
            return choose_questions(self.tables, state.belief, state.mask, state.left)
        questions = np.empty(len(state.mask), np.int64)

        def choose_for(users: slice) -> None:
            questions[users] = choose_questions(self.tables, state.belief[users], state.mask[users], state.left)

        for_each_block(choose_for, len(questions), block_size=self.users_per_block)
        return questions

    def preferences(self, state: State) -> Floats32:
        """[B, Q] half on the question asked, and half spread over those whose gain is nearly the greatest."""
        gains = (1 - question_costs(self.tables, state.belief, state.mask, state.left)).clip(min=0)
        best_gains = gains.max(axis=1, keepdims=True).clip(min=LEAST_GAIN)
        softmax = np.exp((gains / best_gains - 1) / TEMPERATURE) * state.mask
        softmax /= softmax.sum(axis=1, keepdims=True)
        return np.asarray((super().preferences(state) + softmax) / 2, np.float32)
