"""`uct`: the Monte Carlo tree search of Rajapakse and Leith (RecSys 2022), Algorithms 1 to 3."""

import numpy as np

from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.tables import draw_answer, running_sums
from coldstart_gym.agents.uct_tree import (
    BITS,
    CHILD,
    LINK,
    TRIED,
    VISITS,
    WINS,
    Tree,
    allocate,
    child_question,
    note_first_visit,
    open_node,
    rank_all,
    rank_one,
)
from coldstart_gym.arrays import Flags, Floats, Floats32, Ints, Keys, Masks
from coldstart_gym.errors import InputError, whole_number
from coldstart_gym.jit import kernel
from coldstart_gym.model import GroupModel
from coldstart_gym.randomness import Key, below, categorical, fold, fold_each, uniform

MAX_TURNS = 100_000_000


class UCT(Agent):
    """Searches sequences of questions, one simulated user a turn, and asks the most visited first question.

    Args:
        turns: simulated users for each question. The paper's `(1.25 + left^2) * groups * items` by default.
        rollouts: whether to fill each sequence up with random questions. The paper does better without.
    """

    block = 8

    def __init__(
        self, model: GroupModel, budget: int, seed: int = 0, *, turns: int | None = None, rollouts: bool = False
    ) -> None:
        super().__init__(model, budget, seed)
        self.turns = None if turns is None else whole_number("turns", turns, 1, MAX_TURNS)
        if self.turns_for(budget) > MAX_TURNS:
            raise InputError(f"uct would need {self.turns_for(budget):,} turns a question here: give it fewer `turns`")
        self.rollouts = bool(rollouts)
        self.cumulative, self.log_table = running_sums(model.feedback.table), np.log(model.feedback.table)

    def turns_for(self, left: int) -> int:
        """The simulated users behind a question, with `left` to go."""
        return self.turns or int((1.25 + left**2) * self.model.groups * self.model.feedback.questions)

    def act(self, state: State) -> Ints:
        return self.preferences(state).argmax(1)

    def preferences(self, state: State) -> Floats32:
        """[B, Q] the shares of the root's visits."""
        effort = state.left, self.turns_for(state.left), self.rollouts
        return _search_each(self.cumulative, self.log_table, state.belief, state.mask, self.keys(state), *effort)


@kernel
def _search_each(
    cumulative: Floats32,
    log_table: Floats32,
    belief: Floats,
    mask: Masks,
    keys: Keys,
    left: int,
    turns: int,
    rollouts: bool,
) -> Floats32:
    shares = np.zeros(mask.shape, np.float32)
    for row in range(len(keys)):
        unasked = np.flatnonzero(mask[row])
        shuffled = unasked[fold_each(keys[row], unasked).argsort()]
        if len(shuffled):
            depth = min(left, len(shuffled))
            visits = _search(cumulative, log_table, belief[row], shuffled, keys[row], depth, turns, rollouts)
            visits[visits.argmax()] += 0.5  # the shuffle, not the items' order, breaks ties
            shares[row][shuffled] = visits / visits.sum()
    return shares


@kernel
def _search(
    cumulative: Floats32,
    log_table: Floats32,
    belief: Floats,
    questions: Ints,
    key: Key,
    left: int,
    turns: int,
    rollouts: bool,
) -> Floats:
    """Algorithm 1. Returns the visits of each of `questions` as a first question."""
    width = len(questions)
    tree, visits, on_path = allocate(width, turns), np.zeros(width), np.zeros(width, np.bool_)
    path, picks = np.zeros(left + 1, np.int64), np.zeros(left, np.int64)
    groups, log_belief, log_odds = belief.cumsum(), np.log(belief).astype(np.float32), np.empty(len(belief), np.float32)
    for turn in range(turns):
        user = fold(key, turn)
        depth, fresh = _select(tree, path, picks, on_path, left)
        length = _roll_out(picks, on_path, depth + fresh, user) if rollouts else depth + fresh
        group = categorical(user, groups)
        for other in range(len(log_odds)):
            log_odds[other] = log_belief[other]
        for step in range(length):
            on_path[picks[step]] = False
            question = questions[picks[step]]
            answer = draw_answer(cumulative, question, group, uniform(fold(user, step)))
            for other in range(len(log_odds)):
                log_odds[other] += log_table[question, answer, other]
        _back_up(tree, path, depth, fresh, _is_likeliest(log_odds, group), width)
        visits[picks[0]] += 1
    return visits


@kernel(inline="always")
def _select(tree: Tree, path: Ints, picks: Ints, on_path: Flags, left: int) -> tuple[int, int]:
    """Algorithm 2, from the root down. Fills the nodes' `path` and the questions' `picks`.

    Returns the depth of the last node, and 1 if one of its untried children follows it.
    """
    nodes, width, node = tree.nodes, len(on_path), 0
    for depth in range(left):
        while nodes[node, TRIED] < width:
            pick = child_question(node, nodes[node, TRIED], width)
            if not on_path[pick]:
                picks[depth], on_path[pick] = pick, True
                return depth, 1
            note_first_visit(tree, node, 0)
        if nodes[node, TRIED] == width:
            if tree.used[0] == len(tree.ranks):  # out of room: the node stays a leaf
                return depth, 0
            open_node(tree, node, on_path)
        elif nodes[node, VISITS] >= nodes[node, BITS]:
            rank_all(tree, node, width)
        child = tree.ranks[nodes[node, LINK], 1] & CHILD
        picks[depth] = child_question(node, child, width)
        on_path[picks[depth]] = True
        node = path[depth + 1] = nodes[node, LINK] * width + child
    return left, 0


@kernel
def _roll_out(picks: Ints, on_path: Flags, length: int, key: Key) -> int:
    while length < len(picks):
        key = fold(key, -2)
        pick = below(key, len(on_path))
        if not on_path[pick]:
            picks[length], on_path[pick], length = pick, True, length + 1
    return length


@kernel(inline="always")
def _is_likeliest(log_odds: Floats32, group: int) -> int:
    """Algorithm 3's reward."""
    beaten = False
    for other in range(len(log_odds)):
        beaten |= log_odds[other] > log_odds[group]
    return 1 - beaten


@kernel(inline="always")
def _back_up(tree: Tree, path: Ints, depth: int, fresh: int, won: int, width: int) -> None:
    nodes = tree.nodes
    if fresh:
        note_first_visit(tree, path[depth], won)
    nodes[0, VISITS] += 1
    for level in range(1, depth + 1):
        node, block = path[level], nodes[path[level - 1], LINK]
        nodes[node, VISITS] += 1
        nodes[node, WINS] += won
        rank_one(tree, block, node - block * width, width)
