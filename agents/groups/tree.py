"""`tree`: a CART decision tree, trained on simulated users."""

import math

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from coldstart_gym._util.arrays import Floats, Ints, Masks
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.groups.tables import best_open
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.users.simulated import simulated_users

MAX_CELLS = 200_000_000  # of the training matrix, users by questions
TRAINING_SEED = 0x7EE << 40  # far from any seed that an evaluation would use
UNSEEN_AS = -1e30  # below every rating, and within float32
ITEM, LOW, HIGH, LARGER, MAJORITY = range(5)


class Tree(Agent):
    """Follows the answers down the tree. At a leaf it keeps its verdict and asks that group's best-rated items.

    Args:
        users_per_group: the size of the training set.
    """

    def __init__(self, model: GroupModel, budget: int, seed: int = 0, *, users_per_group: int = 1000) -> None:
        super().__init__(model, budget, seed)
        count, questions = whole_number("users_per_group", users_per_group, 1) * model.groups, model.feedback.questions
        if count * questions > MAX_CELLS:
            raise InputError(f"a tree on {count:,} users and {questions:,} items is too large: lower users_per_group")
        users = simulated_users(model)
        who, groups, weights = users.panel(count, TRAINING_SEED + seed)
        answers = np.empty((count, questions), np.float32, order="F")
        for question in range(questions):
            answers[:, question] = users.answer(who, groups, np.full(count, question)).clip(UNSEEN_AS)
        cart = DecisionTreeClassifier(min_samples_split=10, random_state=seed % 2**32)
        tree = cart.fit(answers, groups, sample_weight=weights * count).tree_
        low, high, size = tree.children_left, tree.children_right, tree.weighted_n_node_samples
        larger, majority = np.where(size[low] >= size[high], low, high), cart.classes_[tree.value[:, 0].argmax(1)]
        self.nodes = np.column_stack([tree.feature, low, high, larger, majority]).astype(np.int64)
        self.thresholds = tree.threshold.copy()

    def act(self, state: State) -> Ints:
        return self._descend(state)[0]

    def verdict(self, state: State) -> Ints:
        return self._descend(state)[1]

    def _descend(self, state: State) -> tuple[Ints, Ints]:
        history = state.questions.copy(), state.answers.copy()
        return _descend(self.nodes, self.thresholds, self.model.feedback.worth, state.mask, *history)


@kernel
def _descend(
    nodes: Ints, thresholds: Floats, worth: Floats, mask: Masks, asked: Ints, answers: Floats
) -> tuple[Ints, Ints]:
    questions, verdicts = np.empty(len(mask), np.int64), np.empty(len(mask), np.int64)
    for row in range(len(mask)):
        node = _deepest_node(nodes, thresholds, mask[row], asked[row], answers[row])
        verdicts[row] = nodes[node, MAJORITY]
        questions[row] = nodes[node, ITEM] if nodes[node, LOW] >= 0 else best_open(worth[verdicts[row]], mask[row])
    return questions, verdicts


@kernel
def _deepest_node(nodes: Ints, thresholds: Floats, mask: Masks, asked: Ints, answers: Floats) -> int:
    """An item met again costs no question. One that was skipped or is excluded leads to the larger side."""
    node = 0
    while nodes[node, LOW] >= 0 and not mask[nodes[node, ITEM]]:
        side = LARGER
        for turn in range(len(asked)):
            if asked[turn] == nodes[node, ITEM] and not math.isnan(answers[turn]):
                side = LOW if answers[turn] <= thresholds[node] else HIGH
        node = nodes[node, side]
    return node
