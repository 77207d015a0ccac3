"""What a way of training must offer, and the pieces of torch that all of them use."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.agents.learned.network import Network
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.fitted import group_model_of

CLOSED = -1e9  # the logit of a question that has been asked


class Round(NamedTuple):
    """What a round of training did: the questions that it asked, and figures for TensorBoard by tag."""

    steps: int
    figures: dict[str, float]


class Learner(ABC):
    """Trains in rounds. A round depends only on `tensors` and its arguments, so a resumed run goes the same way."""

    @abstractmethod
    def learn(self, rng: np.random.Generator, progress: float) -> Round:
        """One round, at `progress` from 0 to 1 through the run."""

    @abstractmethod
    def network(self) -> Network:
        """A copy of the policy as it stands."""

    @abstractmethod
    def tensors(self) -> list[torch.Tensor]:
        """Everything that rounds change. A checkpoint is restored by writing into these."""


def checked_device(name: str) -> torch.device:
    """The torch device of that name, if this machine has it."""
    try:
        return torch.zeros(1, device=name).add(1).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0][:100]
        raise InputError(f"torch cannot use the device {name!r} ({cause}): try --device cpu") from error


def hidden_widths(model: UserModel, width: int | None) -> list[int]:
    """The sizes of the two hidden layers. By default they grow with the number of groups."""
    return [
        min(max(8 * group_model_of(model).groups, 64), 256) if width is None else whole_number("width", width, 1, 2048)
    ] * 2


def perceptron(sizes: list[int]) -> torch.nn.Sequential:
    """Linear layers from `sizes[0]` inputs to `sizes[-1]` outputs, with ReLU between."""
    layers = [layer for pair in itertools.pairwise(sizes) for layer in (torch.nn.Linear(*pair), torch.nn.ReLU())]
    return torch.nn.Sequential(*layers[:-1])


def exported(modules: Iterable[torch.nn.Module]) -> Network:
    """The linear layers among `modules`, copied to NumPy."""
    layers = [module for module in modules if isinstance(module, torch.nn.Linear)]
    return Network(
        tuple(layer.weight.numpy(force=True).T.copy() for layer in layers),
        tuple(layer.bias.numpy(force=True).copy() for layer in layers),
    )


def log_chances(logits: torch.Tensor, open_bits: NDArray[np.uint8]) -> torch.Tensor:
    """[B, Q] the log-softmax of `logits` over the open questions, which are given as packed bits [B, Q / 8]."""
    closed = np.unpackbits(~open_bits, axis=1, count=logits.shape[1]).view(np.bool_)
    return logits.masked_fill(torch.as_tensor(closed, device=logits.device), CLOSED).log_softmax(1)


def optimised_tensors(optimizer: torch.optim.Optimizer) -> list[torch.Tensor]:
    """An Adam optimizer's parameters, each with its step count and moments."""
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    if not optimizer.state:  # Adam makes its state in its first step, and a zero gradient moves nothing
        for parameter in parameters:
            parameter.grad = torch.zeros_like(parameter)
        optimizer.step()
    return [tensor for parameter in parameters for tensor in (parameter, *optimizer.state[parameter].values())]


def descend(optimizer: torch.optim.Optimizer, loss: torch.Tensor, rate: float) -> float:
    """One step down `loss`, whose value is returned."""
    optimizer.param_groups[0]["lr"] = rate
    optimizer.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    optimizer.step()
    return loss.item()
