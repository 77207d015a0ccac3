"""Trained policies as agents. They run in NumPy, without torch."""

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Floats32, Ints, Masks
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.learned.network import Network
from coldstart_gym.agents.learned.policy_file import load_network
from coldstart_gym.episodes import checked_budget
from coldstart_gym.interfaces import UserModel
from coldstart_gym.metrics import top_positions


class NetworkAgent(Agent):
    """Asks the open question with the greatest logit, and fills a screen with the greatest few."""

    def __init__(self, model: UserModel, budget: int, seed: int = 0, *, network: Network) -> None:
        super().__init__(model, budget, seed)
        self.network = network

    def network_for(self, state: State, screen: int) -> Network:
        """The network that chooses a turn of `screen` questions."""
        return self.network

    def act(self, state: State) -> Ints:
        logits = self.network_for(state, 1).logits(state)
        questions = logits.argmax(1)
        # Most favourites are still open, and masking every row would cost as much as the network.
        closed = np.flatnonzero(state.mask[np.arange(len(logits)), questions] == 0)
        questions[closed] = np.where(state.mask[closed], logits[closed], -np.inf).argmax(1)
        return np.asarray(questions)

    def screen(self, state: State, size: int) -> Ints:
        return best_open(self.network_for(state, size).logits(state), state.mask, size)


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
