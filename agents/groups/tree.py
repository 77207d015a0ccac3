"""`tree`: a CART decision tree, trained on simulated users.

An item that is met again on a path costs no question. The verdict is the majority group of the deepest node reached.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from coldstart_gym._util.arrays import Floats, Floats32, Ints, Masks
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.base import State
from coldstart_gym.agents.groups.base import GroupAgent
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.groups.users import true_groups

MAX_CELLS = 200_000_000  # of the training matrix, users by questions
TRAINING_SEED = 0x7EE << 40  # far from any seed that an evaluation would use
UNSEEN_AS = -1e30  # below every rating, and within float32
MIN_SAMPLES_SPLIT = 10

NODE = np.dtype(
    [
        ("is_leaf", np.bool_),
        ("question", np.int64),
        ("threshold", np.float64),
        ("low_child", np.int64),  # for an answer up to the threshold
        ("high_child", np.int64),
        ("larger_child", np.int64),  # the one with more of the training users
        ("majority", np.int64),  # the commonest group among the node's training users
    ],
    align=True,
)


class DecisionTree(GroupAgent):
    """Follows the answers down the tree. At a leaf it keeps its verdict and asks that group's best-rated items.

    Args:
        users_per_group: the size of the training set.
    """

    reads_answers = True

    def __init__(self, model: UserModel, budget: int, seed: int = 0, *, users_per_group: int = 1000) -> None:
        super().__init__(model, budget, seed)
        count = whole_number("users_per_group", users_per_group, 1) * self.group_model.groups
        answers, groups, weights = _training_set(self.group_model, count, TRAINING_SEED + seed)
        cart = DecisionTreeClassifier(min_samples_split=MIN_SAMPLES_SPLIT, random_state=seed % 2**32)
        self.nodes = _nodes_of(cart.fit(answers, groups, sample_weight=weights * count))

    def act(self, state: State) -> Ints:
        reached = self._descend(state)
        questions = self.nodes["question"][reached]
        at_leaf = np.flatnonzero(self.nodes["is_leaf"][reached])
        if len(at_leaf):
            ratings = self.group_model.question_ratings[self.nodes["majority"][reached[at_leaf]]]
            ratings[state.mask[at_leaf] == 0] = -np.inf
            questions[at_leaf] = ratings.argmax(axis=1)
        return np.asarray(questions)

    def verdict(self, state: State) -> Ints:
        return np.asarray(self.nodes["majority"][self._descend(state)])

    def _descend(self, state: State) -> Ints:
        """[B] the deepest node that each user's answers reach."""
        reached = np.empty(len(state.mask), np.int64)
        # The copies are contiguous, so that the kernel is compiled once.
        _fill_deepest_nodes(self.nodes, state.mask, state.questions.copy(), state.answers.copy(), reached)
        return reached


def _training_set(model: GroupModel, count: int, seed: int) -> tuple[Floats32, Ints, Floats]:
    """Simulated users' answers to every question [B, Q], their groups [B] and their weights [B]."""
    questions = len(model.questions)
    if count * questions > MAX_CELLS:
        raise InputError(f"a tree on {count:,} users and {questions:,} items is too large: lower users_per_group")
    users = model.simulated_users()
    cohort, weights = users.panel(count, seed)
    answers = np.empty((count, questions), np.float32, order="F")
    for question in range(questions):
        answers[:, question] = users.answer(cohort, np.full(count, question)).clip(min=UNSEEN_AS)
    return answers, true_groups(cohort), weights


def _nodes_of(cart: DecisionTreeClassifier) -> NDArray[Any]:
    """A fitted tree as an array of `NODE`, with the root first."""
    tree = cart.tree_
    low = tree.children_left
    high = tree.children_right
    size = tree.weighted_n_node_samples
    nodes = np.zeros(tree.node_count, NODE)
    nodes["is_leaf"] = low < 0
    nodes["question"] = tree.feature
    nodes["threshold"] = tree.threshold
    nodes["low_child"] = low
    nodes["high_child"] = high
    nodes["larger_child"] = np.where(size[low] >= size[high], low, high)
    nodes["majority"] = cart.classes_[tree.value[:, 0].argmax(axis=1)]
    return nodes


@kernel(lean=True)
def _fill_deepest_nodes(nodes: NDArray[Any], masks: Masks, asked: Ints, answers: Floats, reached: Ints) -> None:
    """Descend until a leaf or an open question. One that was skipped or is excluded leads to the larger side."""
    for user in range(len(reached)):
        index = 0
        while not nodes[index].is_leaf and not masks[user, nodes[index].question]:
            node = nodes[index]
            index = node.larger_child
            for turn in range(asked.shape[1]):
                answer = answers[user, turn]
                if asked[user, turn] == node.question and not math.isnan(answer):
                    index = node.low_child if answer <= node.threshold else node.high_child
        reached[user] = index
