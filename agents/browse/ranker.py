"""A small network that scores candidate pages, trained to put the page that was opened first.

Its gradients and Adam are written out. scikit-learn has no loss over a list, and torch, which the core of this
package does without, takes as long to load as this takes to train. A test checks the gradients numerically.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from coldstart_gym._util.arrays import Flags, Floats32, Ints

HIDDEN_UNITS = 24
BATCH_SIZE = 64
EPOCHS = 4
LEARNING_RATE = 0.01
WEIGHT_DECAY = 3e-4
FULL_RATE_LISTS = 100  # fewer than this move the weights more gently
ADAM_BETA_1 = 0.9
ADAM_BETA_2 = 0.99
ADAM_EPSILON = 1e-6


class TrainingLists(NamedTuple):
    """Lists of candidates, each with the one that the visitor opened.

    Attributes:
        features: [lists, features, candidates].
        is_listed: [lists, candidates] which places hold a page.
        opened: [lists] a place.
    """

    features: Floats32
    is_listed: Flags
    opened: Ints


@dataclass(frozen=True, eq=False)
class Ranker:
    """score = direct . x + output . relu(hidden x).

    Attributes:
        direct: [features].
        hidden: [HIDDEN_UNITS, features]. A constant feature gives the bias.
        output: [HIDDEN_UNITS].
    """

    direct: Floats32
    hidden: Floats32
    output: Floats32

    @classmethod
    def linear(cls, direct: Floats32) -> "Ranker":
        """A ranker whose hidden layer has no effect yet."""
        hidden = np.random.default_rng(0).normal(0, len(direct) ** -0.5, (HIDDEN_UNITS, len(direct)))
        return cls(direct, hidden.astype(np.float32), np.zeros(HIDDEN_UNITS, np.float32))

    def score(self, features: Floats32) -> Floats32:
        """[lists, candidates] from [lists, features, candidates]."""
        score, _ = self._forward(features)
        return score

    def gradients(self, lists: TrainingLists) -> list[Floats32]:
        """The gradients of the mean cross-entropy for `direct`, `hidden` and `output`."""
        features, is_listed, opened = lists
        score, activation = self._forward(features)
        by_score = softmax(np.where(is_listed, score, -np.inf), axis=1)  # [lists, candidates]
        by_score[np.arange(len(opened)), opened] -= 1
        by_score /= len(opened)
        through_relu = (activation > 0) * by_score[:, None]  # [lists, units, candidates]
        return [
            np.matvec(features, by_score).sum(axis=0),
            (through_relu @ features.mT).sum(axis=0) * self.output[:, None],
            np.matvec(activation, by_score).sum(axis=0),
        ]

    def trained(self, parts: Sequence[TrainingLists], rng: np.random.Generator, pace: float = 1) -> "Ranker":
        """Carry on from these weights, at a learning rate that falls from `pace` times the full one to zero."""
        # Joining the parts into one array would double the memory that fitting takes.
        examples = [example for part in parts for example in zip(*part, strict=True)]
        size = len(examples)
        if not size:
            return self
        learner = Ranker(self.direct.copy(), self.hidden.copy(), self.output.copy())
        # The direct weights decay to where they were, so that a feature which this log lacks, such as links, keeps
        # its weight for the day when it comes.
        optimisers = [
            _Adam(learner.direct, decay_to=self.direct),
            _Adam(learner.hidden, decay_to=0.0),
            _Adam(learner.output, decay_to=0.0),
        ]
        order = np.concatenate([rng.permutation(size) for _ in range(EPOCHS)])
        batches = np.array_split(order, math.ceil(len(order) / BATCH_SIZE))
        first_rate = LEARNING_RATE * min(pace, size / FULL_RATE_LISTS)
        for step, batch in enumerate(batches):
            rate = first_rate * (1 - step / len(batches))
            chosen = [examples[position] for position in batch]
            lists = TrainingLists(*(np.array(field) for field in zip(*chosen, strict=True)))
            for optimiser, gradient in zip(optimisers, learner.gradients(lists), strict=True):
                optimiser.step(gradient, rate)
        return learner

    def _forward(self, features: Floats32) -> tuple[Floats32, Floats32]:
        activation = self.hidden @ features
        np.maximum(activation, 0, out=activation)
        return self.direct @ features + self.output @ activation, activation


class _Adam:
    """Adam (Kingma and Ba, 2015) with an L2 penalty, for one array of weights, which it changes in place."""

    def __init__(self, weights: Floats32, *, decay_to: Floats32 | float) -> None:
        self._weights = weights
        self._decay_to = decay_to
        self._mean = np.zeros_like(weights)
        self._square = np.zeros_like(weights)
        self._steps = 0

    def step(self, gradient: Floats32, rate: float) -> None:
        gradient = gradient + WEIGHT_DECAY * (self._weights - self._decay_to)
        self._steps += 1
        self._mean += (1 - ADAM_BETA_1) * (gradient - self._mean)
        self._square += (1 - ADAM_BETA_2) * (gradient**2 - self._square)
        mean = self._mean / (1 - ADAM_BETA_1**self._steps)
        square = self._square / (1 - ADAM_BETA_2**self._steps)
        self._weights -= rate * mean / (np.sqrt(square) + ADAM_EPSILON)
