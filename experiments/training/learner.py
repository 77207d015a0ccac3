"""What a way of training must offer, and the steps of optimisation that all of them share."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch

from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.learned.network import Network

MAX_CAUSE_LENGTH = 100  # torch's own messages run to many lines


class RoundReport(NamedTuple):
    """What a round of training did: the turns that it took, and figures for TensorBoard by tag."""

    steps: int
    figures: dict[str, float]


class Learner(ABC):
    """Trains in rounds. A round depends only on `tensors` and its arguments, so a resumed run goes the same way."""

    @abstractmethod
    def learn(self, rng: np.random.Generator, progress: float) -> RoundReport:
        """One round, at `progress` from 0 to 1 through the run."""

    @abstractmethod
    def network(self) -> Network:
        """A copy of the policy as it stands."""

    @abstractmethod
    def tensors(self) -> list[torch.Tensor]:
        """Everything that rounds change. A checkpoint is restored by writing into these, so their order is fixed."""


def checked_device(name: str) -> torch.device:
    """The torch device of that name, if this machine can compute on it and read the result."""
    try:
        probe = torch.zeros(1, device=name) + 1
        probe.cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0][:MAX_CAUSE_LENGTH]
        raise InputError(f"torch cannot use the device {name!r} ({cause}): try --device cpu") from error
    return probe.device


def optimised_tensors(optimizer: torch.optim.Optimizer) -> list[torch.Tensor]:
    """An Adam optimizer's parameters, each with its step count and moments."""
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    if not optimizer.state:  # Adam makes its state in its first step, and a zero gradient moves nothing
        for parameter in parameters:
            parameter.grad = torch.zeros_like(parameter)
        optimizer.step()
    tensors = []
    for parameter in parameters:
        tensors += [parameter, *optimizer.state[parameter].values()]
    return tensors


def descend(optimizer: torch.optim.Optimizer, loss: torch.Tensor, learning_rate: float) -> float:
    """One step down `loss`, whose value is returned."""
    optimizer.param_groups[0]["lr"] = learning_rate
    optimizer.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    optimizer.step()
    return loss.item()
