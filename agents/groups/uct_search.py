"""The Monte Carlo tree search of Rajapakse and Leith (RecSys 2022), Algorithms 1 to 3.

Each turn selects a sequence of questions, puts them to one simulated user, and backs up whether the answers would
identify that user's group. Within the tree a question is its position among the `width` open ones.

It departs from the printed algorithm in four ways:

- A turn adds one node, as the paper's text says. Its pseudo-code adds two.
- `ln N(parent)` is brought up to date when N has grown by an eighth, and not at every turn.
- Simulated ratings are binned, and not continuous.
- A tie between groups goes to the first, as in the environment. In the paper a tie wins.

The authors' C++ is another algorithm than the printed one. It searches one level deep, and leaves the variances'
logarithms out of the likelihood.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym._util.randomness import Key, below, categorical, fold, uniform
from coldstart_gym.agents.groups.tables import cumulative_probabilities, draw_answer
from coldstart_gym.agents.groups.uct_tree import (
    FINAL,
    NO_BLOCK,
    PLACE_MASK,
    ROOT,
    Tree,
    child_question,
    expand,
    new_tree,
    rank_children,
    record_first_visit,
    rerank_child,
)

Indices = NDArray[np.uint32]  # unsigned, as in the tree

ROLLOUT_STREAM = -2  # a counter that no step of the sequence uses for its answer


class SimulationTables(NamedTuple):
    """The answer table, laid out for drawing an answer and for weighing it."""

    cumulative: Floats32  # [Q, G, A]
    log_probabilities: Floats32  # [Q, A, G]


class _Root(NamedTuple):
    """The interview at the point that is searched from."""

    belief: Floats  # [G]
    log_belief: Floats32  # [G]
    open_questions: Indices  # [width]


class Path(NamedTuple):
    """One turn's way down the tree."""

    nodes: Indices  # [depth + 1] from the root
    questions: Indices  # [depth]
    includes: Flags  # [width] whether each question is on it


def new_path(width: int, depth: int) -> Path:
    """Room for a sequence of `depth` questions out of `width`."""
    return Path(np.full(depth + 1, ROOT, np.uint32), np.zeros(depth, np.uint32), np.zeros(width, np.bool_))


def answer_tables(answer_table: Floats32) -> SimulationTables:
    """A model's answer table [Q, A, G], prepared for `count_visits`."""
    return SimulationTables(cumulative_probabilities(answer_table), np.log(answer_table, order="C"))


def count_visits(
    tables: SimulationTables, belief: Floats, open_questions: Ints, *, left: int, turns: int, rollouts: bool, key: Key
) -> Floats:
    """Search from one user's belief.

    Args:
        belief: [G] the probability of each group.
        open_questions: [width] those that may be asked, in the order in which to try them.
        left: the questions left in the interview, which is the greatest depth.
        turns: the number of simulated users.
        rollouts: whether to fill each sequence up with random questions.
        key: of all the random draws.

    Returns:
        [width] how many of the turns began with each of `open_questions`.
    """
    width = len(open_questions)
    depth = min(left, width)
    with np.errstate(divide="ignore"):
        root = _Root(belief, np.log(belief).astype(np.float32), open_questions.astype(np.uint32))
    path = new_path(width, depth)
    log_posterior = np.empty_like(root.log_belief)
    visits = np.zeros(width)
    _search(new_tree(width, turns), tables, root, path, log_posterior, turns, rollouts, key, visits)
    return visits


@kernel(lean=True)
def _search(
    tree: Tree,
    tables: SimulationTables,
    root: _Root,
    path: Path,
    log_posterior: Floats32,
    turns: int,
    rollouts: bool,
    key: Key,
    visits: Floats,
) -> None:
    """Algorithm 1. Fills `visits` [width]."""
    for turn in range(turns):
        user_key = fold(key, turn)
        depth, tries_new_child = select(tree, path)
        length = depth + 1 if tries_new_child else depth
        if rollouts:
            length = _roll_out(path, length, user_key)
        reward = _simulate(tables, root, path.questions, length, user_key, log_posterior)
        finish_turn(tree, path, depth, tries_new_child, length, reward)
        visits[path.questions[0]] += 1


@subroutine
def select(tree: Tree, path: Path) -> tuple[int, bool]:
    """Algorithm 2: fill `path` from the root down, by the best bound, until a node has an untried child.

    Returns the depth of the last node, and whether the question of an untried child follows it.
    """
    for depth in range(len(path.questions)):
        node = tree.nodes[path.nodes[depth]]
        while node.children_tried < tree.width:
            question = child_question(node, node.children_tried, tree.width)
            if not path.includes[question]:
                path.questions[depth] = question
                path.includes[question] = True
                return depth, True
            record_first_visit(tree, node, 0)  # no question is asked twice, so pass over this child

        if node.block == NO_BLOCK:
            if tree.used[0].blocks == len(tree.tournaments):  # out of room: the node stays a leaf
                return depth, False
            expand(tree, node, path.includes)
        if node.visits >= node.rerank_at:
            rank_children(tree, node)

        place = tree.tournaments[node.block, FINAL] & PLACE_MASK
        question = child_question(node, place, tree.width)
        path.questions[depth] = question
        path.includes[question] = True
        path.nodes[depth + 1] = node.block * tree.width + place
    return len(path.questions), False


@subroutine
def finish_turn(tree: Tree, path: Path, depth: int, tries_new_child: bool, length: int, reward: int) -> None:
    """Back up the `reward` of what `select` chose, and clear the path, which has grown to `length` questions."""
    if tries_new_child:
        record_first_visit(tree, tree.nodes[path.nodes[depth]], reward)
    _back_up(tree, path.nodes, depth, reward)
    for step in range(length):
        path.includes[path.questions[step]] = False


@subroutine
def _roll_out(path: Path, length: int, key: Key) -> int:
    """Fill the path up with random questions, from its present `length`. Returns the new length."""
    while length < len(path.questions):
        key = fold(key, ROLLOUT_STREAM)
        question = below(key, len(path.includes))
        if not path.includes[question]:
            path.questions[length] = question
            path.includes[question] = True
            length += 1
    return length


@subroutine
def _simulate(
    tables: SimulationTables, root: _Root, questions: Indices, length: int, user_key: Key, log_posterior: Floats32
) -> int:
    """Algorithm 3: 1 if the first `length` questions identify a user who is drawn from the belief, and otherwise 0."""
    groups = len(log_posterior)
    true_group = categorical(user_key, root.belief)
    for group in range(groups):
        log_posterior[group] = root.log_belief[group]
    for step in range(length):
        question = root.open_questions[questions[step]]
        answer = draw_answer(tables.cumulative, question, true_group, uniform(fold(user_key, step)))
        for group in range(groups):
            log_posterior[group] += tables.log_probabilities[question, answer, group]

    # A tie goes to the first group, as in the environment. Otherwise an item that tells nothing would always win.
    own = log_posterior[true_group]
    beaten = False
    for group in range(groups):
        beaten |= (log_posterior[group] > own) | ((log_posterior[group] == own) & (group < true_group))
    return 0 if beaten else 1


@subroutine
def _back_up(tree: Tree, nodes: Indices, depth: int, reward: int) -> None:
    """Count the turn in each of the path's `nodes`, down to `depth`."""
    parent = tree.nodes[ROOT]
    parent.visits += 1
    for level in range(1, depth + 1):
        node = tree.nodes[nodes[level]]
        node.visits += 1
        node.wins += reward
        rerank_child(tree, parent.block, nodes[level] - parent.block * tree.width)
        parent = node
