"""Trained policies: one from a file, and `distilled`, which ships with the package. Neither needs torch."""

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.learned.network import Network, features
from coldstart_gym.data.models import EMBEDDED_FOLDER, load_model
from coldstart_gym.episodes import checked_budget
from coldstart_gym.interfaces import UserModel

SHIPPED = ("netflix-8", "jester-8", "goodreads-8")
SHIPPED_BUDGET = 25


class NetworkAgent(Agent):
    """Asks the open question with the greatest logit."""

    def __init__(self, model: UserModel, budget: int, seed: int = 0, *, network: Network) -> None:
        super().__init__(model, budget, seed)
        self.network = network

    def act(self, state: State) -> Ints:
        logits = self.network.logits(features(state.belief, state.left))
        questions = logits.argmax(1)
        # Most favourites are still open, and masking every row would cost as much as the network.
        closed = np.flatnonzero(state.mask[np.arange(len(logits)), questions] == 0)
        questions[closed] = np.where(state.mask[closed], logits[closed], -np.inf).argmax(1)
        return np.asarray(questions)


class Policy(NetworkAgent):
    """The policy that `coldstart train` wrote to `path`."""

    def __init__(self, model: UserModel, budget: int, seed: int = 0, *, path: PathLike) -> None:
        super().__init__(model, budget, seed, network=Network.load(path, model, checked_budget(model, budget)))


class Distilled(Policy):
    """The policy that ships for each embedded environment's default model."""

    def __init__(self, model: UserModel, budget: int, seed: int = 0) -> None:
        name = next((name for name in SHIPPED if load_model(name).fingerprint == model.fingerprint), None)
        if name is None or checked_budget(model, budget) > SHIPPED_BUDGET:
            raise InputError(
                f"distilled plays only {', '.join(SHIPPED)}, with their own kind of answer and up to {SHIPPED_BUDGET} "
                "questions: train a policy for anything else with `coldstart train distill`"
            )
        super().__init__(model, budget, seed, path=EMBEDDED_FOLDER / f"{name}.policy.npz")
