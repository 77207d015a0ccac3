"""UCT's search tree, stored so that a turn scans no list of children and wastes no memory.

Every node has one child for each of the `width` open questions. Untried children come first (Algorithm 2), so a node
goes through two stages:

1. While it tries its children in order, each has one visit and no subtree. The node keeps only their rewards, a bit
   each.
2. After the last, it is *expanded*. Its children become a block of real nodes, which play a knock-out tournament on
   their upper confidence bounds. The winner is the child to visit, and a changed bound replays only its own matches.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arithmetic import larger
from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.jit import subroutine
from coldstart_gym._util.randomness import below, mix

ROOT = 0
NO_BLOCK = 0  # the root lies in block 0, so that block holds nobody's children
EXPLORATION = 0.25  # the paper's bound is wins / N + sqrt(0.25 ln N(parent) / N)
RERANK_GROWTH = 8  # ln N(parent) barely moves, so it is brought up to date only once N has grown by an eighth
WORD_BITS = 32

# A child's *rank* is one integer, so that a match is one comparison: its bound in fixed point, above its place among
# its siblings. The place names the winner, and breaks ties.
PLACE_BITS = 22
PLACE_MASK = (1 << PLACE_BITS) - 1
BOUND_SCALE = 2.0**36  # bounds stay under 2**5, which fills the 63 bits
NEVER_CHOSEN = -1
FINAL = 1  # the match that the tournament's winner comes out of
# Some children reach the final a round early, and then beat this empty entry. The processor can thus predict the
# number of rounds, which is the same for all.
BYE = 0

# Indices are unsigned throughout, which spares numba its check for a negative one.
NODE = np.dtype(
    [
        ("visits", np.uint32),
        ("wins", np.uint32),
        ("first_question", np.uint32),  # of child 0; the others follow in order, and wrap around
        ("children_tried", np.uint32),
        ("recent_rewards", np.uint32),  # of the children tried since the last full word, a bit each
        ("last_word", np.uint32),  # where the full words of earlier rewards end, in `Tree.words`
        ("block", np.uint32),  # of its children, once it is expanded
        ("rerank_at", np.uint32),  # the visits at which all its children's bounds are next computed
    ]
)
WORD = np.dtype([("rewards", np.uint32), ("previous", np.uint32)])
USAGE = np.dtype([("blocks", np.uint32), ("words", np.uint32)])


class Tree(NamedTuple):
    """The storage of one search. Child `place` of a node is the node `block * width + place`.

    Attributes:
        width: the children of each node.
        rounds: the most matches that a child plays in a tournament.
        nodes: [blocks * width] of `NODE`.
        tournaments: [blocks, 2 * width] ranks. The children stand from `width` on, and entry m holds the winner of
            entries 2 m and 2 m + 1.
        exploration: [blocks] `EXPLORATION * ln N(parent)`, as of the last ranking.
        words: of `WORD`. Each unexpanded node's rewards, as a linked list.
        used: [1] of `USAGE`, how much of the above is taken.
    """

    width: int
    rounds: int
    nodes: NDArray[Any]
    tournaments: Ints
    exploration: Floats
    words: NDArray[Any]
    used: NDArray[Any]


def new_tree(width: int, turns: int) -> Tree:
    """A root, with room for a search of `turns` turns. Memory that is never written costs nothing."""
    blocks = 2 * turns // width + 3
    nodes = np.empty(blocks * width, NODE)
    nodes[ROOT] = 0
    return Tree(
        width=width,
        rounds=(width - 1).bit_length(),
        nodes=nodes,
        tournaments=np.empty((blocks, 2 * width), np.int64),
        exploration=np.empty(blocks),
        words=np.empty(turns + width, WORD),
        used=np.array([(1, 0)], USAGE),
    )


@subroutine
def child_question(node: Any, place: int, width: int) -> np.uint32:
    """The question that a node's child stands for."""
    question = np.int64(node.first_question) + place
    if question >= width:
        question -= width
    return np.uint32(question)


@subroutine
def record_first_visit(tree: Tree, node: Any, reward: int) -> None:
    """Keep the reward, 0 or 1, of the node's next untried child."""
    bit = node.children_tried % WORD_BITS
    node.recent_rewards |= reward << bit
    node.children_tried += 1
    if bit == WORD_BITS - 1:
        used = tree.used[0]
        word = tree.words[used.words]
        word.rewards = node.recent_rewards
        word.previous = node.last_word
        node.recent_rewards = 0
        node.last_word = used.words
        used.words += 1


@subroutine
def expand(tree: Tree, node: Any, on_path: Flags) -> None:
    """Turn the rewards of a node's children into nodes. A child whose question is `on_path` [width] gets no visit."""
    node.block = tree.used[0].blocks
    tree.used[0].blocks += 1
    rewards = node.recent_rewards
    next_word = node.last_word
    for place in range(tree.width - 1, -1, -1):
        bit = place % WORD_BITS
        if bit == WORD_BITS - 1:
            rewards = tree.words[next_word].rewards
            next_word = tree.words[next_word].previous
        index = node.block * tree.width + place
        child = tree.nodes[index]
        child.visits = 0 if on_path[child_question(node, place, tree.width)] else 1
        child.wins = (rewards >> bit) & 1
        # Each node starts at its own question, so that no question is always tried first.
        child.first_question = below(mix(np.uint64(index)), tree.width)
        child.children_tried = 0
        child.recent_rewards = 0
        child.last_word = 0
        child.block = NO_BLOCK
        child.rerank_at = 0


@subroutine
def rank_children(tree: Tree, node: Any) -> None:
    """Compute every child's bound under the node's present visits, and play the whole tournament."""
    exploration = EXPLORATION * math.log(node.visits)
    tree.exploration[node.block] = exploration
    node.rerank_at = node.visits + node.visits // RERANK_GROWTH + 1

    ranks = tree.tournaments[node.block]
    children = tree.nodes[node.block * tree.width :]
    entrants = ranks[tree.width :]
    for place in range(tree.width):
        rank = _rank(children[place], place, exploration)
        entrants[place] = rank if children[place].visits else NEVER_CHOSEN
    ranks[BYE] = NEVER_CHOSEN
    for match in range(tree.width - 1, 0, -1):
        ranks[match] = larger(ranks[2 * match], ranks[2 * match + 1])


@subroutine
def rerank_child(tree: Tree, block: int, place: int) -> None:
    """Replay the matches of one child, whose counts have changed."""
    ranks = tree.tournaments[block]
    winner = _rank(tree.nodes[block * tree.width + place], place, tree.exploration[block])
    one = np.uint64(1)
    entry = np.uint64(tree.width + place)
    for _ in range(tree.rounds):
        ranks[entry] = winner
        opponent = ranks[entry ^ one]
        winner = larger(winner, opponent)
        entry >>= one
    ranks[FINAL] = winner


@subroutine
def _rank(child: Any, place: int, exploration: float) -> int:
    """The upper confidence bound of Algorithm 2, packed with the child's place."""
    per_visit = 1 / child.visits
    bound = child.wins * per_visit + math.sqrt(exploration * per_visit)
    return (int(bound * BOUND_SCALE) << PLACE_BITS) | place
