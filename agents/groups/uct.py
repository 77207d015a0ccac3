"""`uct`: the Monte Carlo tree search of Rajapakse and Leith (RecSys 2022), Algorithms 1 to 3."""

from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import Key, below, categorical, fold, fold_each, uniform
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.groups.tables import draw_answer, running_sums
from coldstart_gym.agents.groups.uct_tree import (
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
from coldstart_gym.models.groups.model import GroupModel

MAX_TURNS = 100_000_000


class Answers(NamedTuple):
    """The answer table, laid out for drawing an answer and for weighing it."""

    cumulative: Floats32  # [Q, G, A]
    log_chances: Floats32  # [Q, A, G]


class Scratch(NamedTuple):
    """One search's working arrays, for n open questions."""

    path: Ints  # [left + 1] this turn's nodes, from the root
    picks: Ints  # [left] this turn's questions, as places among the n
    on_path: Flags  # [n]
    visits: Floats  # [n] of the root's children
    log_belief: Floats32  # [G]
    log_odds: Floats32  # [G]


def paper_turns(model: GroupModel, left: int) -> int:
    """The effort of the paper's section 3.3.3."""
    return int((1.25 + left**2) * model.groups * model.feedback.questions)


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
        self.tables = Answers(running_sums(model.feedback.table), np.log(model.feedback.table, order="C"))

    def turns_for(self, left: int) -> int:
        """The simulated users behind a question, with `left` to go."""
        return self.turns or paper_turns(self.model, left)

    def act(self, state: State) -> Ints:
        return np.asarray(self.preferences(state).argmax(1))

    def preferences(self, state: State) -> Floats32:
        """[B, Q] the shares of the root's visits."""
        shares = np.zeros(state.mask.shape, np.float32)
        for row, key in enumerate(self.keys(state)):
            unasked = np.flatnonzero(state.mask[row])
            shuffled = unasked[fold_each(key, unasked).argsort()]
            visits = self._search(state.belief[row], shuffled, state.left, key)
            visits[visits.argmax()] += 0.5  # the shuffle, not the items' order, breaks ties
            shares[row, shuffled] = visits / visits.sum()
        return shares

    def _search(self, belief: Floats, questions: Ints, left: int, key: Key) -> Floats:
        """The visits of each of `questions` as the next question."""
        width, depth, turns = len(questions), min(left, len(questions)), self.turns_for(left)
        with np.errstate(divide="ignore"):
            log_belief = np.log(belief).astype(np.float32)
        path, picks = np.zeros(depth + 1, np.int64), np.zeros(depth, np.int64)
        scratch = Scratch(path, picks, np.zeros(width, np.bool_), np.zeros(width), log_belief, log_belief.copy())
        _grow(allocate(width, turns), scratch, self.tables, belief, questions, key, turns, self.rollouts)
        return scratch.visits


@kernel(lean=True)
def _grow(
    tree: Tree, scratch: Scratch, tables: Answers, belief: Floats, questions: Ints, key: Key, turns: int, rollouts: bool
) -> None:
    """Algorithm 1, for one question."""
    path, picks, on_path = scratch.path, scratch.picks, scratch.on_path
    for turn in range(turns):
        user = fold(key, turn)
        depth, fresh = _select(tree, path, picks, on_path, len(picks))
        length = _roll_out(picks, on_path, depth + fresh, user) if rollouts else depth + fresh
        won = _reward(scratch, tables, belief, questions, length, user)
        _back_up(tree, path, depth, fresh, won, len(questions))
        scratch.visits[picks[0]] += 1
        for step in range(length):
            on_path[picks[step]] = False


@kernel(lean=True, forceinline=True)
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


@kernel(lean=True)
def _roll_out(picks: Ints, on_path: Flags, length: int, key: Key) -> int:
    while length < len(picks):
        key = fold(key, -2)
        pick = below(key, len(on_path))
        if not on_path[pick]:
            picks[length], on_path[pick], length = pick, True, length + 1
    return length


@kernel(lean=True, forceinline=True)
def _reward(scratch: Scratch, tables: Answers, belief: Floats, questions: Ints, length: int, user: Key) -> int:
    """Algorithm 3: 1 if the picked questions would identify a user drawn from the belief."""
    group, log_odds, beaten = categorical(user, belief), scratch.log_odds, False
    for other in range(len(belief)):
        log_odds[other] = scratch.log_belief[other]
    for step in range(length):
        question = questions[scratch.picks[step]]
        answer = draw_answer(tables.cumulative, question, group, uniform(fold(user, step)))
        for other in range(len(belief)):
            log_odds[other] += tables.log_chances[question, answer, other]
    for other in range(len(belief)):
        # A tie goes to the first group, as in the environment: else an item that tells nothing would always win.
        beaten |= (log_odds[other] > log_odds[group]) | ((log_odds[other] == log_odds[group]) & (other < group))
    return 1 - beaten


@kernel(lean=True, forceinline=True)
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
