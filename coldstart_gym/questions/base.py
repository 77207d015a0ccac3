"""`Questions`: what may be asked, and what an answer can be.

An answer is a float: a rating, or 1 and 0 for like and dislike, first and second of a pair, chosen and not chosen.
`UNSEEN` stands for "haven't seen it", and `SKIPPED` for a turn that told us nothing.

People speak in ids. The *subject* of a question is an id, or two for a comparison. A *reply* is an answer as a person
gives it: a number, the preferred id, or None for "haven't seen it".
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from decimal import Decimal
from functools import cached_property, partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Flags, Floats, Ints, checked_numbers, frozen
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Catalogue, ItemId, plain_id
from coldstart_gym.questions.distribution import RatingDistribution

UNSEEN = -math.inf
SKIPPED = math.nan

LIKED_FROM = 0.625  # of the scale: 3.5 of 1 to 5 stars
MAX_MAGNITUDE = 1e12  # of any rating: log-likelihoods then stay finite
MAX_LEVELS = 101
MAX_POSITION = 2**31 - 1

_NUMBERS: Any = (float, int, Real, Decimal, np.bool_)  # the common ones first: the test for Real is slow


class Questions(ABC):
    """Q questions about the items of a catalogue. Each kind of answer is a subclass.

    Args:
        askable: the positions of the items that may be asked about.
        scale: the lowest and highest rating.
        levels: the ratings that can be given, if they lie on a grid.
        unseen: whether "haven't seen it" is an answer too.
        liked_from: the least rating that counts as liking an item. By default, five eighths up the scale.
        items: [Q, S] the items of each question, if that is not one question for each askable item.

    Attributes:
        kind: the name of the kind of answer.
        items_per_question: S, which is 2 for comparisons and otherwise 1.
        about_single_items: whether an item can be judged by itself, as a tile or a favourite is.
        implicit: whether users only choose items, as in a log of purchases, and rate none.
    """

    kind: ClassVar[str]
    items_per_question: ClassVar[int] = 1
    about_single_items: ClassVar[bool] = True
    implicit: ClassVar[bool] = False

    def __init__(
        self,
        askable: ArrayLike,
        scale: tuple[float, float] = (1, 5),
        *,
        levels: ArrayLike | None = None,
        unseen: bool = False,
        liked_from: float | None = None,
        items: Ints | None = None,
    ) -> None:
        self.askable = _checked_positions(askable)
        self.scale = _checked_scale(scale)
        self.levels = None if levels is None else _checked_levels(levels)
        self.unseen = bool(unseen)
        if self.unseen and self.implicit:
            raise InputError("unseen=True needs a model of ratings with seen-rates, not one of choices")
        low, high = self.scale
        self.custom_liked_from = None
        self.liked_from = low + LIKED_FROM * (high - low)
        if liked_from is not None:
            self.liked_from = float(checked_numbers("liked", liked_from, (), low, high))
            self.custom_liked_from = self.liked_from
        self.items = self._default_items() if items is None else items

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def numbers(self) -> dict[tuple[int, ...], int]:
        """Each question's number, by its row of `items`."""
        return {tuple(items): question for question, items in enumerate(self.items.tolist())}

    @property
    @abstractmethod
    def values(self) -> Floats:
        """[A] the answers that can be given, beside "haven't seen it". Empty for continuous ratings."""

    @property
    def outcomes(self) -> int:
        """How many answers a table of probabilities tells apart: `values` or bins, then "haven't seen it" if any."""
        return self.graded_outcomes + int(self.unseen)

    @property
    def graded_outcomes(self) -> int:
        """How many of `outcomes` come from a user who knows the items."""
        return len(self.values)

    @property
    def unknown_answer(self) -> float:
        """The answer of a user who does not know the item."""
        return UNSEEN if self.unseen else SKIPPED

    @abstractmethod
    def probabilities(self, ratings: RatingDistribution) -> Floats:
        """[Q, graded_outcomes, H] the probability of each answer from a user who knows the items."""

    def probability_of_liking(self, ratings: RatingDistribution) -> Floats:
        """[Q, H] the probability that a user who rates a question's item likes it."""
        if ratings.histogram is not None and self.levels is not None:
            return np.asarray((ratings.histogram @ (self.levels >= self.liked_from)).T)
        return ratings.binned(np.array([[[self.liked_from]]]))[:, 1]

    def from_ratings(self, ratings: Floats) -> Floats:
        """[B] the answers of users who gave these ratings [B, S] to a question's items. NaN is unrated."""
        is_unrated = np.isnan(ratings[:, 0]) if self.about_single_items else np.isnan(ratings).any(1)
        answers = self._answers_to(ratings)
        answers[is_unrated] = self.unknown_answer
        return answers

    def from_tile_ratings(self, ratings: Floats) -> Floats:
        """[B, N] `from_ratings` for N questions about a single item each, given those items' ratings [B, N]."""
        return self.from_ratings(ratings.reshape(-1, 1)).reshape(ratings.shape)

    @abstractmethod
    def _answers_to(self, ratings: Floats) -> Floats:
        """`from_ratings` for the users who rated every item, as a new array."""

    def is_answered(self, answers: Floats) -> Flags:
        """Which of `answers` come from a user who knew the item, or chose it."""
        return np.asarray(np.isfinite(answers) & (answers != self.unknown_answer))

    def is_liking(self, answers: Floats) -> Flags:
        """Which of `answers` come from a user who likes the item, and so would tap it on a screen."""
        return answers >= self.liked_from

    def screen_answers(self, tapped: Flags) -> Floats:
        """The best answer for each tapped tile, and for the others "haven't seen it", or else the worst answer."""
        return np.where(tapped, self.best_answer, UNSEEN if self.unseen else self.worst_answer)

    def typical_ratings(self, answers: Floats, means: Floats, deviation: float) -> Floats:
        """[B, S] the ratings that typically lie behind `answers` [B]. `UNSEEN` and `SKIPPED` stay as they are.

        Args:
            means, deviation: [B, S] each item's mean rating, and the standard deviation of ratings around those.
        """
        return answers[:, None].astype(np.float64)

    def checked(self, answer: Any) -> float:
        """A person's answer as a float. `None` is "haven't seen it", which for a purchase is "not chosen"."""
        if answer is None:
            return self.unknown_answer
        if not isinstance(answer, _NUMBERS) or answer != answer or abs(answer) > MAX_MAGNITUDE:
            raise InputError(f"an answer must be a finite number (not NaN), or None for not seen, but is {answer!r}")
        return self._checked_number(answer)

    def restored(self, answer: Any) -> float:
        """`checked`, for an answer that was stored under a model with perhaps another scale."""
        return self.checked(answer)

    def subject(self, ids: Sequence[ItemId]) -> Any:
        """The subject of a question about these `ids`."""
        return ids[0]

    def subject_of(self, question: int, catalogue: Catalogue) -> Any:
        """The subject of the question with this number."""
        return catalogue.ids.item(self.items.item(question))

    def ids_in(self, subject: Any) -> tuple[ItemId, ...]:
        """The inverse of `subject`, for what a caller has passed."""
        if isinstance(subject, tuple | list):
            raise InputError(f"a question here is about one id, not {subject!r}")
        return (plain_id(subject),)

    def checked_reply(self, reply: Any, *, within_scale: bool = True) -> float | ItemId:
        """A reply other than None, in JSON's types."""
        answer = self.checked(reply)
        if within_scale:
            self.check_within_scale(answer)
        return answer

    def tile_reply(self, ids: Sequence[ItemId], tapped: Collection[ItemId]) -> bool | ItemId | None:
        """The reply to a question about `ids` that was shown on a screen."""
        return ids[0] in tapped

    def answer_in(self, reply: Any, items: Sequence[int], catalogue: Catalogue) -> float:
        """The answer behind a stored `reply` to a question about the `items` at these positions."""
        return self.restored(reply)

    def reply_for(self, answer: float, ids: Sequence[ItemId]) -> float | ItemId:
        """The reply that gives this `answer` to a question about `ids`."""
        return answer

    def liked_item(self, answer: Any, items: Sequence[int]) -> int | None:
        """The one of a question's `items` that the `answer` speaks for, if any."""
        return items[0] if self.is_liking(answer) else None

    def takes_answers_of(self, kind: str) -> bool:
        """Whether answers to questions of that `kind` mean the same here."""
        return kind == self.kind

    def check_within_scale(self, answer: float) -> None:  # noqa: B027 - only a continuous rating can be outside
        """Refuse a checked answer that no real user could have given."""

    @property
    def best_answer(self) -> float:
        """What a user says of a favourite."""
        return float(self.values[-1] if self.values.size else self.scale[1])

    @property
    def worst_answer(self) -> float:
        """What a user says of something that is not for them."""
        return float(self.values[0] if self.values.size else self.scale[0])

    def _checked_number(self, answer: Any) -> float:
        for value in self.values.tolist():
            if math.isclose(answer, value, abs_tol=1e-5):
                return float(value)
        choices = ", ".join(f"{value:g}" for value in self.values)
        raise InputError(f"the answer must be one of {choices}, not {float(answer):g}")

    def describe(self, answer: float) -> str:
        """An answer in words."""
        if answer == UNSEEN:
            return "not seen"
        if math.isnan(answer):
            return "no answer"
        return self._describe(answer)

    def describe_liking(self, answer: float) -> str:
        """`describe`, said of the item that the answer speaks for."""
        return self.describe(answer)

    @abstractmethod
    def _describe(self, answer: float) -> str:
        """`describe`, for the answer of a user who knows the items."""

    @property
    @abstractmethod
    def prompt(self) -> str:
        """The question as a person is asked it."""

    @abstractmethod
    def parse(self, reply: str) -> float:
        """The answer that a person typed after `prompt`."""

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments, but for `items`."""
        return {
            "askable": self.askable,
            "scale": self.scale,
            "levels": self.levels,
            "unseen": self.unseen,
            "liked_from": self.custom_liked_from,
        }

    def about(self, items: Ints) -> Self:
        """Questions of the same kind about any `items` [Q, S], askable or not."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), items=items)
        vars(twin).pop("numbers", None)
        return twin

    def _default_items(self) -> Ints:
        return self.askable[:, None]

    def __reduce__(self) -> tuple[Any, ...]:
        # Rebuilding leaves the caches behind, and keeps the arrays read-only.
        return partial(type(self), **self.settings(), items=self.items), ()


def _checked_positions(values: ArrayLike) -> Ints:
    numbers = checked_numbers("askable", values, None, 0, MAX_POSITION)
    positions = numbers.astype(np.int64)
    is_list = positions.ndim == 1 and positions.size > 0
    if not is_list or (positions != numbers).any() or len(np.unique(positions)) != len(positions):
        raise InputError("askable must list the positions of one item or more, each once")
    return frozen(positions)


def _checked_scale(scale: tuple[float, float]) -> tuple[float, float]:
    low, high = checked_numbers("scale", scale, (2,), -2 * MAX_MAGNITUDE, 2 * MAX_MAGNITUDE).tolist()
    if low >= high:
        raise InputError(f"scale must be (lowest, highest) rating, not {scale}")
    return low, high


def _checked_levels(values: ArrayLike) -> Floats:
    levels = checked_numbers("levels", values, None, -MAX_MAGNITUDE, MAX_MAGNITUDE)
    if levels.ndim != 1 or not 2 <= len(levels) <= MAX_LEVELS or (np.diff(levels) <= 0).any():
        raise InputError(f"levels must be 2 to {MAX_LEVELS} ratings in rising order")
    return levels
