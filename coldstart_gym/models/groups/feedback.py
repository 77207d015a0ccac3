"""Kinds of answer. Each gives exact log-likelihoods for the belief, and a table for planners.

An answer is a float: a rating, or 1 and 0 for like and dislike, first and second of a pair, chosen and not chosen.
`UNSEEN` stands for "haven't seen it", and `SKIPPED` for a turn that told us nothing.
"""

import math
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.models.groups.model import MAX_MAGNITUDE, GroupModel
from coldstart_gym.models.groups.pairs import first_preferred, telling_pairs

UNSEEN = -math.inf
SKIPPED = math.nan
BINS = 32  # of a continuous rating, in the planners' table
LIKED_FROM = 0.625  # of the scale: 3.5 of 1 to 5 stars
FLOOR = 1e-9  # of every chance: no single answer rules a group out for good

_NUMBERS: Any = (float, int, Real, Decimal, np.bool_)  # the common ones first: the test for Real is slow


class Feedback:
    """The chances of the answers to Q questions. `model.feedback` holds those of the model's own questions.

    Attributes:
        items: [Q, 1] the position of the item that each question is about, or [Q, 2] for pairs.
        values: [A] the answers that can be given, beside "haven't seen it". Empty for continuous ratings.
    """

    def __init__(self, model: GroupModel, items: Ints | None = None) -> None:
        if items is None:
            items = telling_pairs(model) if model.answers == "pairs" else model.askable[:, None]
        self.model, self.items, self.questions = model, items, len(items)
        self.values = _values(model)
        low, high = model.scale
        self.liked_from = low + LIKED_FROM * (high - low)

    @cached_property
    def subjects(self) -> list[Any]:
        """[Q] each question in the user's own ids: one id, or a tuple of two."""
        return [tuple(ids) if len(ids) == 2 else ids[0] for ids in self.model.item_ids[self.items].tolist()]

    @cached_property
    def numbers(self) -> dict[tuple[int, ...], int]:
        """Each question's number, by its row of `items`."""
        return {tuple(items): question for question, items in enumerate(self.items.tolist())}

    @cached_property
    def terms(self) -> Floats:
        """[Q, K, G] what the Bayes update needs. The last of the K rows is the log-chance of "haven't seen it".

        Before it stand the log-chances of the A answers or, for continuous ratings, three rows m, c and z that make
        the log-density `c (answer - m)^2 + z`.
        """
        seen = self._seen()
        if self.values.size:
            rows = np.log(self._chances() * seen)
        else:
            mean, variance = self._gaussians()
            rows = np.hstack([mean, -0.5 / variance, np.log(seen) - 0.5 * np.log(2 * np.pi * variance)])
        return np.ascontiguousarray(np.hstack([rows, np.log1p(-seen) if self.model.unseen else 0 * seen]))

    @cached_property
    def draws(self) -> Floats:
        """[Q, G, K] what simulating needs: the chance of having seen it, then the chances of the A answers
        or, for continuous ratings, the mean and the standard deviation."""
        if self.values.size:
            rows = self._chances()
        else:
            mean, variance = self._gaussians()
            rows = np.hstack([mean, np.sqrt(variance)])
        return np.ascontiguousarray(np.hstack([self._seen(), rows]).transpose(0, 2, 1))

    @cached_property
    def table(self) -> Floats32:
        """[Q, A, G] the chance of each answer in each group, with ratings in bins and "haven't seen it" last."""
        answers = len(self.values) or BINS
        # Stored answer by answer within a group, which is how the planners read it.
        table = np.empty((self.questions, self.model.groups, answers + self.model.unseen), np.float32).swapaxes(1, 2)
        for start in range(0, self.questions, 256):  # in slices, to keep the float64 scratch small
            part = Feedback(self.model, self.items[start : start + 256])
            rows, seen = table[start : start + 256], part._seen()
            rows[:, :answers], rows[:, answers:] = part._chances() * seen, 1 - seen
        return table

    @cached_property
    def worth(self) -> Floats:
        """[G, Q] each group's mean rating of what a question shows."""
        return np.asarray(self.model.mean[:, self.items].mean(2))

    def liking(self) -> Floats:
        """[Q, G] the chance that a member who rates the question's item likes it."""
        if self.model.histogram is not None and self.model.levels is not None:
            return np.asarray((self.model.histogram[:, self.items[:, 0]] @ (self.model.levels >= self.liked_from)).T)
        return self._binned(np.array([[[self.liked_from]]]))[:, 1]

    def checked(self, answer: Any) -> float:
        """A person's answer as a float. `None` is "haven't seen it", which for a purchase is "not chosen"."""
        if answer is None:
            return 0.0 if self.model.answers == "chosen" else UNSEEN if self.model.unseen else SKIPPED
        if not isinstance(answer, _NUMBERS) or answer != answer or abs(answer) > MAX_MAGNITUDE:
            raise InputError(f"an answer must be a finite number (not NaN), or None for not seen, but is {answer!r}")
        value = float(answer)
        if self.values.size and not any(math.isclose(value, level, abs_tol=1e-5) for level in self.values.tolist()):
            raise InputError(f"the answer must be one of {', '.join(f'{v:g}' for v in self.values)}, not {value:g}")
        return value

    def from_ratings(self, ratings: Floats) -> Floats:
        """[B] the answers of people who gave these ratings [B, 1 or 2] to a question's items. NaN is unrated."""
        kind, first = self.model.answers, ratings[:, 0]
        if kind == "stars":
            answers = self.values[np.searchsorted(_midpoints(self.values), first)]
        elif kind == "likes":
            answers = (first >= self.liked_from).astype(np.float64)
        elif kind == "pairs":
            answers = np.where(first == ratings[:, 1], SKIPPED, first > ratings[:, 1])
        else:
            answers = first
        return np.where(np.isnan(ratings).any(1), self.checked(None), answers)

    def _gaussians(self) -> tuple[Floats, Floats]:
        """Means and variances, each [Q, 1, G]."""
        return self.model.mean.T[self.items], self.model.variance.T[self.items]

    def _seen(self) -> Floats:
        """[Q, 1, G] the chance of knowing all of a question's items."""
        if self.model.seen is None or not self.model.unseen:
            return np.ones((self.questions, 1, self.model.groups))
        return np.asarray(self.model.seen.T[self.items].prod(1, keepdims=True).clip(FLOOR, 1 - FLOOR))

    def _chances(self) -> Floats:
        """[Q, A, G] the chance of each answer from somebody who knows the items."""
        model = self.model
        if model.answers == "ratings":
            mean, variance = self._gaussians()
            reach = 2.5 * np.sqrt(variance)
            edges = np.linspace((mean - reach).min(2), (mean + reach).max(2), BINS - 1, axis=1)
            chances = self._binned(edges)
        elif model.answers == "stars" and model.histogram is None:
            chances = self._binned(_midpoints(self.values)[None, :, None])
        elif model.answers == "stars" and model.histogram is not None:
            chances = model.histogram[:, self.items[:, 0]].transpose(1, 2, 0)
        else:
            yes = self._yes()
            chances = np.stack([1 - yes, yes], axis=1)
        return np.maximum(chances, FLOOR)

    def _yes(self) -> Floats:
        """[Q, G] the chance of the answer 1."""
        if self.model.answers == "pairs":
            return first_preferred(*self._gaussians())
        return self.liking() if self.model.answers == "likes" else self.model.mean.T[self.items[:, 0]].clip(0, 1)

    def _binned(self, edges: Floats) -> Floats:
        """[Q, E + 1, G] the Gaussians' mass between the edges [Q or 1, E, 1], with open bins at both ends."""
        from scipy.special import ndtr

        mean, variance = self._gaussians()
        return np.diff(ndtr((edges - mean) / np.sqrt(variance)), axis=1, prepend=0.0, append=1.0)


def _values(model: GroupModel) -> Floats:
    if model.answers != "stars":
        return np.empty(0) if model.answers == "ratings" else np.array([0.0, 1.0])
    if model.levels is not None:
        return model.levels.copy()
    low, high = math.ceil(model.scale[0]), math.floor(model.scale[1])
    return np.arange(low, high + 1.0) if 1 <= high - low <= 20 else np.linspace(*model.scale, 5)


def _midpoints(values: Floats) -> Floats:
    return (values[1:] + values[:-1]) / 2
