"""What the feed's agents share: they fill a whole screen at once, from each user's taps so far."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats32, Ints, Keys
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.interfaces import UserModel
from coldstart_gym.metrics import ranking
from coldstart_gym.models.feed import FeedBeliefs, FeedModel
from coldstart_gym.models.feed.taps import IGNORED, NOT_SHOWN, TAPPED, Taps

# Scores that rank below every open item. A screen falls back on topics only when the items run out.
OPEN_TOPIC = -1e30
CLOSED = -np.inf


class Turn(NamedTuple):
    """What B screens are chosen from.

    Attributes:
        taps, is_open: [B, Q] each user's answers so far, and the tiles that they may be shown.
        keys: [B] of the turn's random draws.
        left: the turns left, this one included.
        screen: the tiles to choose.
    """

    taps: Taps
    is_open: Flags
    keys: Keys
    left: int
    screen: int


class FeedAgent(Agent):
    """Subclasses write `choose`.

    Attributes:
        is_random: if not, users who have given the same answers get the same screen, which is chosen only once.
    """

    block = 4096  # the more users, the more of them share a screen
    is_random = False

    def __init__(self, model: UserModel, budget: int, seed: int = 0) -> None:
        self.feed = model.part(FeedModel)  # type: ignore[type-abstract]
        super().__init__(model, budget, seed)

    @abstractmethod
    def choose(self, turn: Turn) -> Ints:
        """[B, screen] the tiles for each user."""

    def act(self, state: State) -> Ints:
        return self.screen(state, 1)[:, 0]

    def screen(self, state: State, size: int) -> Ints:
        turn = Turn(taps_of(state), state.mask == 1, self.keys(state), state.left, size)
        if self.is_random:
            return self.choose(turn)
        firsts, places = _distinct_rows(turn.taps * 2 + turn.is_open)
        distinct = turn._replace(taps=turn.taps[firsts], is_open=turn.is_open[firsts], keys=turn.keys[firsts])
        return self.choose(distinct)[places]

    def best_items(self, scores: Floats32, is_open: Flags, count: int) -> Ints:
        """[B, count] the open items with the highest `scores` [B, Q]."""
        return ranking(self.items_first(scores, is_open), count)

    def items_first(self, scores: Floats32, is_open: Flags) -> Floats32:
        """[B, Q] a copy of `scores` in which open topics rank below the open items, and closed tiles last."""
        scores = np.where(is_open, scores, np.float32(CLOSED))
        topics = slice(self.feed.topic_count)
        scores[:, topics] = np.where(is_open[:, topics], OPEN_TOPIC, CLOSED)
        return scores


def taps_of(state: State) -> Taps:
    """[B, Q] each user's answers. Where only the belief was observed, it holds the answers to the closed tiles."""
    if isinstance(state.beliefs, FeedBeliefs):
        return state.beliefs.taps
    is_answer = (state.mask == 0) & np.isin(state.belief, (IGNORED, TAPPED))
    return np.where(is_answer, state.belief, NOT_SHOWN).astype(np.int8)


def _distinct_rows(table: Taps) -> tuple[Ints, Ints]:
    """The first of each set of equal rows [D], and [B] every row's place among those."""
    seen: dict[bytes, int] = {}
    places = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in table])
    return np.unique(places, return_index=True)[1], places
