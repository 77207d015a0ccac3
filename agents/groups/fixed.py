"""`fixed`: the best list that ignores the answers. What the other planners add to it is the worth of adapting."""

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints, Masks
from coldstart_gym._util.threads import for_each_block
from coldstart_gym.agents.base import State
from coldstart_gym.agents.groups.base import GroupAgent
from coldstart_gym.agents.groups.costs import CLOSED, question_costs
from coldstart_gym.agents.groups.overlap import overlap_tables
from coldstart_gym.agents.groups.rule import cheapest_questions, final_errors, first_least, users_per_block
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.groups.model import GroupModel

TRAINING_SEED = 0xF1 << 40  # far from any seed that an evaluation would use
WORK = 2_500_000  # users times groups times budget, in each pass over the list
MAX_USERS = 20_000
SHORTLISTING_USERS = 1000  # their costs pick the candidates, and all the users' errors decide among those
CANDIDATES = 24
SWAP_PASSES = 2
LEAST_DOUBT = 1e-12  # keeps the weights from all being zero once every user is identified


class Fixed(GroupAgent):
    """Grows a list by whichever question most lowers the error on simulated users, then tries to swap each one."""

    def __init__(self, model: UserModel, budget: int, seed: int = 0) -> None:
        super().__init__(model, budget, seed)
        self.questions = _ListSearch(self.group_model, budget, TRAINING_SEED + seed).best_list()
        all_open = np.ones((1, len(self.group_model.questions)), np.int8)
        costs = question_costs(overlap_tables(self.group_model), np.array([self.group_model.prior]), all_open, budget)[
            0
        ]
        costs[self.questions] = np.arange(-budget, 0)
        self.order = costs.argsort(kind="stable")  # the list, then stand-ins for excluded items

    def act(self, state: State) -> Ints:
        first_open = state.mask[:, self.order].argmax(axis=1)
        return np.asarray(self.order[first_open])


class _ListSearch:
    """Judges lists of questions on one sample of simulated users."""

    def __init__(self, model: GroupModel, budget: int, seed: int) -> None:
        self.model = model.replace(factors=None)  # the answer table that judges a list knows of none
        self.budget = budget
        self.tables = overlap_tables(model)
        self.count = int(np.clip(WORK // (model.groups * budget), 2 * model.groups, MAX_USERS))
        self.users = self.model.simulated_users()
        self.cohort, self.weights = self.users.panel(self.count, seed)

    def best_list(self) -> list[int]:
        chosen: list[int] = []
        for _ in range(self.budget):
            chosen.append(self._best_addition(chosen))
        for _ in range(SWAP_PASSES):
            for slot in range(self.budget):
                others = chosen[:slot] + chosen[slot + 1 :]
                chosen[slot] = self._best_addition(others, incumbent=chosen[slot])
        return chosen

    def _best_addition(self, others: list[int], incumbent: int | None = None) -> int:
        """The question that leaves the least error beside `others`. The `incumbent` wins a tie."""
        beliefs = self._beliefs_after(others)
        mask = np.ones(len(self.model.questions), np.int8)
        mask[others] = 0
        candidates = self._shortlist(beliefs[:SHORTLISTING_USERS], mask)
        if incumbent is not None:
            candidates = np.append(incumbent, candidates)

        errors = np.empty((self.count, len(candidates)))

        def judge(users: slice) -> None:
            for_each_user = np.tile(candidates, (users.stop - users.start, 1))
            errors[users] = final_errors(self.tables, beliefs[users], for_each_user) * self.weights[users, None]

        for_each_block(judge, self.count, block_size=SHORTLISTING_USERS)
        return int(candidates[first_least(errors.sum(axis=0))])

    def _beliefs_after(self, questions: list[int]) -> Floats:
        """[B, G] once every user has answered `questions`."""
        beliefs = self.model.beliefs(self.count)
        beliefs.reset(np.arange(self.count), self.model.prior)
        for question in questions:
            asked = np.full(self.count, question)
            beliefs.update(asked, self.users.answer(self.cohort, asked))
        return beliefs.probabilities

    def _shortlist(self, beliefs: Floats, mask: Masks) -> Ints:
        """The open questions of least mean cost. Each of the beliefs [B, G] counts by how much doubt it holds."""
        doubt = self.weights[: len(beliefs)] * (1 - beliefs.max(axis=1)) + LEAST_DOUBT
        total = np.zeros(len(mask))
        step = users_per_block(self.tables)
        for start in range(0, len(beliefs), step):
            users = slice(start, start + step)
            masks = np.tile(mask, (len(beliefs[users]), 1))
            total += doubt[users] @ question_costs(self.tables, beliefs[users], masks, left=1)
        mean_costs = np.where(mask, total / doubt.sum(), CLOSED).astype(np.float32)
        return np.asarray(cheapest_questions(mean_costs[None], CANDIDATES)[0])
