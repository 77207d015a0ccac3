"""The pieces of a policy in torch, and their way back to NumPy."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats32
from coldstart_gym.agents.learned.network import RULED_OUT, Perceptron

# A column that varies less than the first is constant. One that varies less than the second is not magnified further.
CONSTANT_DEVIATION = 1e-5
LEAST_DEVIATION = 0.02


class Scaling(NamedTuple):
    """Brings each of F columns to a mean of 0 and a deviation of 1. A constant column becomes 0, and so is ignored."""

    means: Floats32
    factors: Floats32

    @classmethod
    def of(cls, examples: Floats32) -> Self:
        """The scaling of `examples` [N, F]."""
        deviations = examples.std(0, dtype=np.float64)
        factors = np.where(deviations < CONSTANT_DEVIATION, 0, 1 / deviations.clip(LEAST_DEVIATION))
        return cls(examples.mean(0, dtype=np.float64).astype(np.float32), factors.astype(np.float32))

    def __call__(self, values: Floats32) -> Floats32:
        return (values - self.means) * self.factors

    def folded_into(self, perceptron: Perceptron) -> Perceptron:
        """The perceptron that does for unscaled inputs what this one does for scaled ones."""
        weight = self.factors[:, None] * perceptron.weights[0]
        bias = perceptron.biases[0] - self.means @ weight
        return Perceptron((weight, *perceptron.weights[1:]), (bias, *perceptron.biases[1:]))


class ItemHead(torch.nn.Module):
    """A last layer whose weights and biases an item tower computes from the questions' `features` [Q, F]."""

    features: torch.Tensor

    def __init__(self, features: Floats32, hidden_width: int, input_width: int) -> None:
        super().__init__()
        self.register_buffer("features", torch.tensor(features))
        self.tower = linear_layers([features.shape[1], hidden_width, input_width + 1])

    def forward(self, users: torch.Tensor) -> torch.Tensor:
        items = self.tower(self.features)
        return torch.nn.functional.linear(users, items[:, :-1], items[:, -1])


def linear_layers(widths: list[int]) -> torch.nn.Sequential:
    """Linear layers from `widths[0]` inputs to `widths[-1]` outputs, with ReLU between."""
    layers: list[torch.nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        layers += [torch.nn.Linear(inputs, outputs), torch.nn.ReLU()]
    return torch.nn.Sequential(*layers[:-1])


def to_perceptron(modules: Iterable[torch.nn.Module]) -> Perceptron:
    """The linear layers among `modules`, copied to NumPy."""
    layers = [module for module in modules if isinstance(module, torch.nn.Linear)]
    weights = tuple(layer.weight.numpy(force=True).T.copy() for layer in layers)
    biases = tuple(layer.bias.numpy(force=True).copy() for layer in layers)
    return Perceptron(weights, biases)


def masked(logits: torch.Tensor, open_bits: NDArray[np.uint8]) -> torch.Tensor:
    """[B, Q] `logits` with the closed questions ruled out. The open ones are given as packed bits [B, Q / 8]."""
    closed = np.unpackbits(~open_bits, axis=1, count=logits.shape[1]).view(np.bool_)
    return logits.masked_fill(torch.as_tensor(closed, device=logits.device), RULED_OUT)


def log_probability(logits: torch.Tensor, chosen: torch.Tensor) -> torch.Tensor:
    """[B] of drawing the questions `chosen` [B, K] in that order, without replacement, from the softmax of `logits`."""
    if chosen.shape[1] == 1:
        return logits.log_softmax(1).gather(1, chosen)[:, 0]
    drawn = logits.gather(1, chosen)
    never_drawn = logits.scatter(1, chosen, RULED_OUT).logsumexp(1, keepdim=True)
    # Each draw is from itself, the later draws and the rest (Plackett, 1975).
    remaining = torch.cat([never_drawn, drawn.flip(1)], 1).logcumsumexp(1)[:, 1:]
    return drawn.sum(1) - remaining.sum(1)
