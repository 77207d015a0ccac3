"""A small network that scores candidate pages, trained to put the page that was opened first."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from coldstart_gym._util.arrays import Flags, Floats32, Ints

HIDDEN = 24
BATCH = 64  # lists in one step
EPOCHS = 4
RATE = 0.01
DECAY = 3e-4
FULL_RATE_LISTS = 100  # fewer than this move the weights more gently


class Examples(NamedTuple):
    """Lists of candidates, each with the one that the visitor opened.

    Attributes:
        features: [lists, features, candidates].
        listed: [lists, candidates] which places hold a page.
        opened: [lists] a place.
    """

    features: Floats32
    listed: Flags
    opened: Ints


@dataclass(frozen=True, eq=False)
class Ranker:
    """score = direct . x + output . relu(hidden x).

    Attributes:
        direct: [features].
        hidden: [HIDDEN, features]. A constant feature gives the bias.
        output: [HIDDEN].
    """

    direct: Floats32
    hidden: Floats32
    output: Floats32

    @classmethod
    def linear(cls, direct: Floats32) -> "Ranker":
        """A ranker whose hidden layer has no say yet."""
        hidden = np.random.default_rng(0).normal(0, len(direct) ** -0.5, (HIDDEN, len(direct)))
        return cls(direct, hidden.astype(np.float32), np.zeros(HIDDEN, np.float32))

    def score(self, features: Floats32) -> Floats32:
        """[lists, candidates] from [lists, features, candidates]."""
        return self._forward(features)[0]

    def gradients(self, examples: Examples) -> list[Floats32]:
        """Of the mean cross-entropy over the lists, for `direct`, `hidden` and `output`."""
        features, listed, opened = examples
        score, activation = self._forward(features)
        error = softmax(np.where(listed, score, -np.inf), axis=1)
        error[np.arange(len(opened)), opened] -= 1
        error /= len(opened)
        by_unit = (activation > 0) * error[:, None]
        return [
            (features @ error[..., None]).sum(axis=0)[:, 0],
            (by_unit @ features.mT).sum(axis=0) * self.output[:, None],
            (activation @ error[..., None]).sum(axis=0)[:, 0],
        ]

    def trained(self, examples: Examples, rng: np.random.Generator, pace: float = 1) -> "Ranker":
        """Carry on from these weights with Adam, at a rate that falls from `pace` times the full one to zero."""
        lists = len(examples.opened)
        if not lists:
            return self
        weights = [self.direct.copy(), self.hidden.copy(), self.output.copy()]
        learner = Ranker(*weights)
        # Evidence that this log lacks, such as links, keeps its direct weight for the day when it comes.
        anchors = self.direct, np.zeros_like(self.hidden), np.zeros_like(self.output)
        means, squares = ([np.zeros_like(weight) for weight in weights] for _ in range(2))
        order = np.concatenate([rng.permutation(lists) for _ in range(EPOCHS)])
        batches = np.array_split(order, -(-len(order) // BATCH))
        for step, batch in enumerate(batches, 1):
            rate = RATE * min(pace, lists / FULL_RATE_LISTS) * (1 - (step - 1) / len(batches))
            gradients = learner.gradients(Examples(*(array[batch] for array in examples)))
            for weight, anchor, gradient, mean, square in zip(weights, anchors, gradients, means, squares, strict=True):
                gradient += DECAY * (weight - anchor)
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                weight -= rate * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-6)
        return learner

    def _forward(self, features: Floats32) -> tuple[Floats32, Floats32]:
        activation = self.hidden @ features
        np.maximum(activation, 0, out=activation)
        return self.direct @ features + self.output @ activation, activation
