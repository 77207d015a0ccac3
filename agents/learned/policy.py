"""Trained policies as agents. They run in NumPy, without torch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Floats32, Ints, Masks
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.learned.network import Network
from coldstart_gym.agents.learned.policy_file import load_network
from coldstart_gym.episodes import checked_budget
from coldstart_gym.interfaces import UserModel
from coldstart_gym.metrics import top_positions

LEAST_SHARED_BATCH = 32  # in a smaller one, looking for users in the same state costs more than it saves


class NetworkAgent(Agent):
    """Asks the open question with the greatest logit, and fills a screen with the greatest few."""

    def __init__(self, model: UserModel, budget: int, seed: int = 0, *, network: Network) -> None:
        super().__init__(model, budget, seed)
        self.network = network
        # Compiled now: a first call for one user would not reach it, and a timed batch would then pay for that.
        _distinct_states(np.zeros((1, 1), np.uint32), np.zeros((1, 1), np.int8))

    def network_for(self, state: State, screen: int) -> Network:
        """The network that chooses a turn of `screen` questions."""
        return self.network

    def act(self, state: State) -> Ints:
        logits, mask, places = self._distinct_logits(state, 1)
        questions = logits.argmax(1)
        # Most favourites are still open, and masking every row would cost as much as the network.
        closed = np.flatnonzero(mask[np.arange(len(logits)), questions] == 0)
        questions[closed] = np.where(mask[closed], logits[closed], -np.inf).argmax(1)
        return np.asarray(questions[places])

    def screen(self, state: State, size: int) -> Ints:
        logits, mask, places = self._distinct_logits(state, size)
        return best_open(logits, mask, size)[places]

    def _distinct_logits(self, state: State, screen: int) -> tuple[Floats32, Masks, Ints | slice]:
        """The logits and masks [D, Q] of the D different states, and which of them each user is in.

        Early in an interview many users have given the same answers, and one calculation serves them all.
        """
        network = self.network_for(state, screen)
        inputs = network.inputs(state)
        if len(inputs) < LEAST_SHARED_BATCH:
            return network.forward(inputs), state.mask, slice(None)
        firsts, places = _distinct_states(inputs.view(np.uint32), state.mask)
        return network.forward(inputs[firsts]), state.mask[firsts], places


class Policy(NetworkAgent):
    """The policy that `coldstart train` wrote to `path`."""

    def __init__(self, model: UserModel, budget: int, seed: int = 0, *, path: PathLike) -> None:
        super().__init__(model, budget, seed, network=load_network(path, model, checked_budget(model, budget)))


@kernel
def best_open(logits: Floats32, mask: Masks, count: int) -> Ints:
    """[B, count] each row's open questions with the greatest `logits`, which are overwritten."""
    best = np.empty((len(logits), min(count, logits.shape[1])), np.int64)
    for row in range(len(logits)):
        for question in range(logits.shape[1]):
            if mask[row, question] == 0:
                logits[row, question] = -np.inf
        for place, question in enumerate(top_positions(logits[row], count)):
            best[row, place] = question
    return best


@kernel
def _distinct_states(input_bits: NDArray[np.uint32], mask: Masks) -> tuple[Ints, Ints]:
    """The first row of each different state [D], and [B] every row's place among those."""
    firsts = np.empty(len(mask), np.int64)
    places = np.empty(len(mask), np.int64)
    place_by_sum = {np.int64(-1): 0}  # no checksum is negative: this entry only tells numba the types
    count = 0
    for row in range(len(mask)):
        checksum = np.int64(0)
        for column in range(input_bits.shape[1]):
            checksum += input_bits[row, column]
        if checksum not in place_by_sum:
            place_by_sum[checksum] = count
        place = place_by_sum[checksum]
        if place == count or _differ(input_bits, row, firsts[place]) or _differ(mask, row, firsts[place]):
            place = count
            firsts[count] = row
            count += 1
        places[row] = place
    return firsts[:count], places


@subroutine
def _differ(table: NDArray[Any], row: int, other: int) -> bool:
    differ = False
    for column in range(table.shape[1]):  # with no early exit, so that the loop vectorises
        differ |= table[row, column] != table[other, column]
    return differ
