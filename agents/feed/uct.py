"""`uct` in the made-up feed: the tree search of Rajapakse and Leith (RecSys 2022), paid in hits.

The tree, the selection and the number of simulated users are the paper's. A simulated user answers the selected
sequence of tiles. Where the paper then names the likeliest group, this spends the remaining turns on the likeliest
items. The paper's reward is 0 or 1, so here it is 1 with the probability of the share of turns that earn a hit.
"""

from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym._util.randomness import Key, categorical, fold, fold_each, uniform
from coldstart_gym._util.threads import for_each_block
from coldstart_gym.agents.feed.base import FeedAgent, Turn
from coldstart_gym.agents.groups.uct import MAX_TURNS
from coldstart_gym.agents.groups.uct_search import Path, finish_turn, new_path, select
from coldstart_gym.agents.groups.uct_tree import Tree, new_tree
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.feed import MadeUpFeed

REWARD_STREAM = -2  # a counter that no step of a sequence uses for its answer


class _Root(NamedTuple):
    """The episode at the point that is searched from, with `width` tiles to choose among."""

    posterior: Floats  # [G]
    tap_rates: Floats  # [width, G]
    pays: Floats  # [width] 1 for an item, and 0 for a topic
    next_alike: Ints  # [width] the next tile with the same tap rates, or -1
    first_of_each: Ints  # [kinds] the first item with each row of tap rates


class FeedUCT(FeedAgent):
    """Searches sequences of tiles, one simulated user a turn, and shows the most visited first tile.

    Args:
        turns: simulated users for each tile. The paper's `(1.25 + left^2) * groups * tiles` by default.
    """

    block = 8
    is_random = True

    def __init__(self, model: UserModel, budget: int, seed: int = 0, *, turns: int | None = None) -> None:
        super().__init__(model, budget, seed)
        self.world = model.part(MadeUpFeed)
        _check_one_tile(self.world.rules.screen)
        self.turns = None if turns is None else whole_number("turns", turns, 1, MAX_TURNS)
        if self.turns_for(budget) > MAX_TURNS:
            raise InputError(f"uct would need {self.turns_for(budget):,} turns a tile here: give it fewer `turns`")
        self._kinds = np.unique(self.world.tap_rates, axis=1, return_inverse=True)[1].ravel()

    def turns_for(self, left: int) -> int:
        """The simulated users behind a tile, with `left` turns to go."""
        return self.turns or int((1.25 + left**2) * self.world.groups * self.world.items)

    def choose(self, turn: Turn) -> Ints:
        _check_one_tile(turn.screen)
        chosen = np.empty((len(turn.taps), 1), np.int64)
        posteriors = self.world.posteriors(turn.taps)

        def search_for(users: slice) -> None:
            for user in range(users.start, users.stop):
                open_tiles = np.flatnonzero(turn.is_open[user])
                shuffled = open_tiles[fold_each(turn.keys[user], open_tiles).argsort()]
                chosen[user] = self._search_from(posteriors[user], shuffled, turn.left, turn.keys[user])

        for_each_block(search_for, len(chosen), block_size=1)
        return chosen

    def _search_from(self, posterior: Floats, open_tiles: Ints, left: int, key: Key) -> int:
        """The most visited first tile. Of equal tiles, no more compete than can still be shown."""
        alike: dict[int, list[int]] = {}
        for tile in open_tiles.tolist():
            alike.setdefault(self._kinds[tile], []).append(tile)
        tiles = np.concatenate([same[:left] for same in alike.values()])
        kinds = self._kinds[tiles]
        pays = tiles >= self.world.topic_count
        continues = np.append(kinds[1:] == kinds[:-1], False)
        root = _Root(
            posterior,
            np.ascontiguousarray(self.world.tap_rates[:, tiles].T),
            pays.astype(np.float64),
            next_alike=np.where(continues, np.arange(len(tiles)) + 1, -1),
            first_of_each=np.flatnonzero(pays & ~np.roll(continues, 1)),
        )
        turns = self.turns_for(left)
        visits = np.zeros(len(tiles))
        path = new_path(len(tiles), min(left, len(tiles)))
        _search(new_tree(len(tiles), turns), root, path, np.empty_like(posterior), turns, key, visits)
        return int(tiles[visits.argmax()])


def _check_one_tile(screen: int) -> None:
    if screen > 1:
        raise InputError("uct searches one tile a turn: make the environment with screen=1")


@kernel(lean=True)
def _search(tree: Tree, root: _Root, path: Path, weights: Floats, turns: int, key: Key, visits: Floats) -> None:
    """The paper's Algorithm 1. Fills `visits` [width], and uses `weights` [G] for each simulated user's posterior."""
    for turn in range(turns):
        user_key = fold(key, turn)
        depth, tries_new_child = select(tree, path)
        hits, length = _simulate(root, path, depth + tries_new_child, weights, user_key)
        reward = int(uniform(fold(user_key, REWARD_STREAM)) * len(path.questions) < hits)
        finish_turn(tree, path, depth, tries_new_child, length, reward)
        visits[path.questions[0]] += 1


@subroutine
def _simulate(root: _Root, path: Path, selected: int, weights: Floats, key: Key) -> tuple[float, int]:
    """Show a user from the posterior the `selected` tiles of `path`, and then the likeliest items.

    Returns the hits that the user's group would give on average, and how long the path has become.
    """
    group = categorical(key, root.posterior)
    for other in range(len(weights)):
        weights[other] = root.posterior[other]
    hits = 0.0
    for step in range(len(path.questions)):
        if step >= selected:
            likeliest = _likeliest_item(root, path, weights)
            if likeliest < 0:
                return hits, step
            path.questions[step] = likeliest
            path.includes[likeliest] = True
        tile = path.questions[step]
        hits += root.pays[tile] * root.tap_rates[tile, group]
        is_tapped = uniform(fold(key, step)) < root.tap_rates[tile, group]
        for other in range(len(weights)):
            weights[other] *= root.tap_rates[tile, other] if is_tapped else 1 - root.tap_rates[tile, other]
    return hits, len(path.questions)


@subroutine
def _likeliest_item(root: _Root, path: Path, weights: Floats) -> int:
    """Among those that are not on the path, or -1 if there is none."""
    best = -1
    best_rate = -1.0
    for first in root.first_of_each:
        item = first
        while item >= 0 and path.includes[item]:
            item = root.next_alike[item]
        rate = 0.0
        for group in range(len(weights)):
            rate += weights[group] * root.tap_rates[first, group]
        if item >= 0 and rate > best_rate:
            best = item
            best_rate = rate
    return best
