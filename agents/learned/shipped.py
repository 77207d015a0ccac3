"""`distilled`: the policies that come with the package."""

from pathlib import Path

from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.base import State
from coldstart_gym.agents.learned.network import Network
from coldstart_gym.agents.learned.policy import Policy
from coldstart_gym.agents.learned.policy_file import load_network
from coldstart_gym.data.models import EMBEDDED_FOLDER, load_model
from coldstart_gym.episodes import checked_budget
from coldstart_gym.interfaces import UserModel

USUAL_BUDGET = 10  # of the environments that recommend
SUFFIX = ".policy.npz"
SHIPPED = tuple(sorted(path.name.removesuffix(SUFFIX) for path in EMBEDDED_FOLDER.glob(f"*{SUFFIX}")))


class Distilled(Policy):
    """The shipped policy of an embedded model. Some have others for screens, impatient users and long interviews."""

    def __init__(self, model: UserModel, budget: int, seed: int = 0) -> None:
        checked_budget(model, budget)
        name = _embedded_name(model)
        try:
            super().__init__(model, budget, seed, path=_path(name))
        except InputError as error:
            reason = str(error).removeprefix(f"{_path(name)} ").partition(":")[0]
            raise InputError(f"distilled {reason}: train a policy with `coldstart train distill`") from None
        if budget > USUAL_BUDGET:
            self.network = self._specialist(name, "long")
        self.for_screens = self._specialist(name, "screen")
        self.for_patience = self._specialist(name, "patience")

    def network_for(self, state: State, screen: int) -> Network:
        if screen > 1:
            return self.for_screens
        if state.patience is not None:
            return self.for_patience
        return self.network

    def _specialist(self, name: str, purpose: str) -> Network:
        """The network that was trained for that purpose, or else the usual one."""
        path = EMBEDDED_FOLDER / f"{name}.policy.{purpose}.npz"
        return load_network(path, self.model, self.budget) if path.exists() else self.network


def _path(name: str) -> Path:
    return EMBEDDED_FOLDER / f"{name}{SUFFIX}"


def _embedded_name(model: UserModel) -> str:
    """The name under which `model` has a shipped policy. Its own is tried first, which spares opening the others."""
    for name in sorted(SHIPPED, key=lambda name: name != model.name):
        if load_model(name).fingerprint == model.fingerprint:
            return name
    raise InputError(
        f"distilled plays only {', '.join(SHIPPED)}, with their own kind of answer: train a policy for anything else "
        "with `coldstart train distill`"
    )
