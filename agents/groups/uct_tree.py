"""UCT's lookahead tree, stored so that a turn scans no list of children and wastes no memory.

Untried children come first (Algorithm 2), so until a node has tried all n of them, each has one visit and no
subtree. Such a node keeps just one bit a child, won or lost. After the last it is *opened*: its children become a
block of n nodes, under a tournament that holds the best upper bound at its top.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import below, mix

# A node's columns. Once it is opened, BITS holds the visit count of its next ranking and LINK its block.
VISITS, WINS, TRIED, BITS, LINK = range(5)
WORD = 16  # bits that a node holds itself; full words go to the tree's log
CHILD = (1 << 22) - 1  # the bits of a rank that name the child; the bound stands above them


class Tree(NamedTuple):
    """The root is node 0, and block b >= 1 is nodes b n to (b + 1) n. Pages that are never written cost nothing."""

    nodes: NDArray[np.int32]  # [blocks * n, 5]
    ranks: Ints  # [blocks, 2 n] tournaments, with the winner at 1 and the children from n
    exploration: Floats  # [blocks] 0.25 ln N(parent)
    log: NDArray[np.int32]  # [words, 2] a full word of bits, and the place of the word before it
    used: Ints  # [2] blocks and words


def allocate(width: int, turns: int) -> Tree:
    """Room for a search of `turns` turns among `width` questions."""
    blocks = 2 * turns // width + 3
    nodes, log = np.empty((blocks * width, 5), np.int32), np.empty((turns + width, 2), np.int32)
    nodes[0] = 0
    return Tree(nodes, np.empty((blocks, 2 * width), np.int64), np.empty(blocks), log, np.array([1, 0]))


@kernel(lean=True, forceinline=True)
def child_question(node: int, child: int, width: int) -> int:
    """Which of the shuffled questions a child stands for. Each node starts at its own place among them."""
    position = child + below(mix(np.uint64(node)), width)
    return position - width * (position >= width)


@kernel(lean=True, forceinline=True)
def note_first_visit(tree: Tree, node: int, won: int) -> None:
    """Record the reward of the next untried child."""
    nodes, tried = tree.nodes, tree.nodes[node, TRIED]
    nodes[node, BITS] |= won << tried % WORD
    nodes[node, TRIED] = tried + 1
    if tried % WORD == WORD - 1:
        word = tree.used[1]
        tree.log[word, 0], tree.log[word, 1] = nodes[node, BITS], nodes[node, LINK]
        nodes[node, BITS], nodes[node, LINK], tree.used[1] = 0, word, word + 1


@kernel(lean=True)
def open_node(tree: Tree, node: int, on_path: Flags) -> None:
    """Turn a node's bits into children. Those whose question is on the path already get no visit, and no rank."""
    nodes, width, block = tree.nodes, len(on_path), tree.used[0]
    bits, link = nodes[node, BITS], nodes[node, LINK]
    for child in range(width - 1, -1, -1):
        if child % WORD == WORD - 1:
            bits, link = tree.log[link, 0], tree.log[link, 1]
        new = block * width + child
        nodes[new, VISITS] = not on_path[child_question(node, child, width)]
        nodes[new, WINS] = bits >> child % WORD & 1
        nodes[new, TRIED] = nodes[new, BITS] = nodes[new, LINK] = 0
    nodes[node, TRIED], nodes[node, LINK], tree.used[0] = width + 1, block, block + 1
    rank_all(tree, node, width)


@kernel(lean=True)
def rank_all(tree: Tree, node: int, width: int) -> None:
    """Rank a node's children under its present visit count.

    ln N(parent) barely moves from turn to turn, so this is done again only once N has grown by an eighth.
    """
    nodes, ranks, block, visits = tree.nodes, tree.ranks, tree.nodes[node, LINK], tree.nodes[node, VISITS]
    tree.exploration[block], nodes[node, BITS] = 0.25 * math.log(max(visits, 1)), visits + visits // 8 + 1
    for child in range(width):
        ranks[block, width + child] = _rank(tree, block, child, width) if nodes[block * width + child, VISITS] else -1
    for match in range(width - 1, 0, -1):
        ranks[block, match] = max(ranks[block, 2 * match], ranks[block, 2 * match + 1])


@kernel(lean=True, forceinline=True)
def rank_one(tree: Tree, block: int, child: int, width: int) -> None:
    """Replay the matches of a child whose counts have changed."""
    ranks, match, best = tree.ranks, np.uint64(width + child), _rank(tree, block, child, width)
    while match > 1:
        ranks[block, match] = best
        best = max(best, ranks[block, match ^ np.uint64(1)])
        match >>= np.uint64(1)
    ranks[block, 1] = best


@kernel(lean=True, forceinline=True)
def _rank(tree: Tree, block: int, child: int, width: int) -> int:
    """The upper confidence bound of Algorithm 2, with the child in the low bits, where it also breaks ties."""
    node = block * width + child
    share = 1 / tree.nodes[node, VISITS]
    bound = tree.nodes[node, WINS] * share + math.sqrt(tree.exploration[block] * share)
    return int(bound * 2.0**36) << 22 | child
