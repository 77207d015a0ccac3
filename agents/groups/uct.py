"""`uct`: the agent of Rajapakse and Leith (RecSys 2022), which runs a tree search before every question."""

import numpy as np

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.randomness import fold_each
from coldstart_gym._util.threads import for_each_block
from coldstart_gym.agents.base import State
from coldstart_gym.agents.groups.base import GroupAgent
from coldstart_gym.agents.groups.uct_search import answer_tables, count_visits
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.groups.model import GroupModel

MAX_TURNS = 100_000_000  # the tree then takes some gigabytes
TIE_BREAK = 0.5  # less than a visit


def paper_turns(model: GroupModel, left: int) -> int:
    """The turns that the paper's section 3.3.3 gives a search with `left` questions to go."""
    return int((1.25 + left**2) * model.groups * len(model.questions))


class UCT(GroupAgent):
    """Searches sequences of questions, one simulated user a turn, and asks the most visited first question.

    Args:
        turns: simulated users for each question. The paper's `(1.25 + left^2) * groups * items` by default.
        rollouts: whether to fill each sequence up with random questions. The paper does better without.
    """

    block = 8

    def __init__(
        self, model: UserModel, budget: int, seed: int = 0, *, turns: int | None = None, rollouts: bool = False
    ) -> None:
        super().__init__(model, budget, seed)
        self.turns = None if turns is None else whole_number("turns", turns, 1, MAX_TURNS)
        if self.turns_for(budget) > MAX_TURNS:
            raise InputError(f"uct would need {self.turns_for(budget):,} turns a question here: give it fewer `turns`")
        self.rollouts = bool(rollouts)
        self.tables = answer_tables(self.group_model.answer_table)

    def turns_for(self, left: int) -> int:
        """The simulated users behind a question, with `left` to go."""
        return self.turns or paper_turns(self.group_model, left)

    def act(self, state: State) -> Ints:
        return np.asarray(self.preferences(state).argmax(axis=1))

    def preferences(self, state: State) -> Floats32:
        """[B, Q] each question's share of the root's visits."""
        shares = np.zeros(state.mask.shape, np.float32)
        keys = self.keys(state)

        def search_for(users: slice) -> None:
            for user in range(users.start, users.stop):
                open_questions = np.flatnonzero(state.mask[user])
                shuffled = open_questions[fold_each(keys[user], open_questions).argsort()]
                visits = count_visits(
                    self.tables,
                    state.belief[user],
                    shuffled,
                    left=state.left,
                    turns=self.turns_for(state.left),
                    rollouts=self.rollouts,
                    key=keys[user],
                )
                visits[visits.argmax()] += TIE_BREAK  # the shuffle decides a tie, and not the order of the items
                shares[user, shuffled] = visits / visits.sum()

        for_each_block(search_for, len(shares), block_size=1)
        return shares
