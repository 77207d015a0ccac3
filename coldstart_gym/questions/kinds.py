"""The five kinds of answer."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.errors import InputError, one_of
from coldstart_gym.catalogue import Catalogue, ItemId, plain_id
from coldstart_gym.questions.base import SKIPPED, UNSEEN, Questions
from coldstart_gym.questions.distribution import RatingDistribution
from coldstart_gym.questions.levels import nearest_level, round_to_levels

BINS = 32  # of a continuous rating, in a table of probabilities
BINNED_DEVIATIONS = 2.5  # the inner bins reach this far beyond the extreme means
MAX_WHOLE_STARS = 20  # a wider scale without levels gets `DEFAULT_STARS` even steps instead of its whole numbers
DEFAULT_STARS = 5
# A fitted scale ends at the extreme ratings, which on a slider may fall just short of its ends. As a share of it.
SCALE_MARGIN = 0.01
MAX_PAIRS = 512
# How far above and below the least liked rating a like and a dislike typically lie, as shares of the scale.
TYPICAL_LIKE = 0.2
TYPICAL_DISLIKE = -0.25

_TRUTH_VALUES = (bool, np.bool_)


class RatingQuestions(Questions):
    """Any number on the scale."""

    kind = "ratings"

    @cached_property
    def values(self) -> Floats:
        return np.empty(0)

    @property
    def graded_outcomes(self) -> int:
        return len(self.values) or BINS

    def probabilities(self, ratings: RatingDistribution) -> Floats:
        reach = BINNED_DEVIATIONS * np.sqrt(ratings.variance)
        lowest = (ratings.mean - reach).min(2)
        highest = (ratings.mean + reach).max(2)
        return ratings.binned(np.linspace(lowest, highest, BINS - 1, axis=1))

    def _answers_to(self, ratings: Floats) -> Floats:
        return ratings[:, 0].astype(np.float64)

    def _checked_number(self, answer: Any) -> float:
        if isinstance(answer, _TRUTH_VALUES):
            low, high = self.scale
            raise InputError(f"the answer must be a rating from {low:g} to {high:g}, not {answer}")
        return super()._checked_number(answer) if self.values.size else float(answer)

    def takes_answers_of(self, kind: str) -> bool:
        return kind in (RatingQuestions.kind, StarQuestions.kind)

    def check_within_scale(self, answer: float) -> None:
        low, high = self.scale
        margin = SCALE_MARGIN * (high - low)
        if math.isfinite(answer) and not low - margin <= answer <= high + margin:
            raise InputError(f"the answer must be a rating from {low:g} to {high:g}, not {answer:g}")

    def _describe(self, answer: float) -> str:
        return f"{answer:.3g}"

    @property
    def prompt(self) -> str:
        low, high = self.scale
        return f"Your rating, {low:g} to {high:g}?"

    def parse(self, reply: str) -> float:
        low, high = self.scale
        try:
            rating = float(reply.replace(",", "."))
        except ValueError:
            rating = math.nan
        if not low <= rating <= high:
            raise InputError(f"type a rating from {low:g} to {high:g}")
        return rating


class StarQuestions(RatingQuestions):
    """One of `levels`, such as half stars. Without levels, one of the scale's whole numbers."""

    kind = "stars"

    @cached_property
    def values(self) -> Floats:
        if self.levels is not None:
            return self.levels.copy()
        low = math.ceil(self.scale[0])
        high = math.floor(self.scale[1])
        if 1 <= high - low <= MAX_WHOLE_STARS:
            return np.arange(low, high + 1.0)
        return np.linspace(*self.scale, DEFAULT_STARS)

    def probabilities(self, ratings: RatingDistribution) -> Floats:
        if ratings.histogram is not None:
            return ratings.histogram.transpose(1, 2, 0)
        midpoints = (self.values[1:] + self.values[:-1]) / 2
        return ratings.binned(midpoints[None, :, None])

    def _answers_to(self, ratings: Floats) -> Floats:
        answers = super()._answers_to(ratings)
        round_to_levels(answers, self.values)
        return answers

    def restored(self, answer: Any) -> float:
        """Half a star, under a model that now has only whole ones, is rounded."""
        low, high = self.scale
        if isinstance(answer, float) and low - 1 < answer < high + 1:
            return float(self.values[nearest_level(self.values, answer)])
        return self.checked(answer)


class BinaryQuestions(Questions):
    """An answer of 1 or 0.

    Attributes:
        words: for 0 and for 1.
        replies: the answer behind each thing that a person may type.
    """

    words: ClassVar[tuple[str, str]]
    replies: ClassVar[dict[str, float]] = {"y": 1.0, "n": 0.0, "yes": 1.0, "no": 0.0, "1": 1.0, "0": 0.0}

    @cached_property
    def values(self) -> Floats:
        return np.array([0.0, 1.0])

    def probabilities(self, ratings: RatingDistribution) -> Floats:
        yes = self._probability_of_one(ratings)
        return np.stack([1 - yes, yes], axis=1)

    @abstractmethod
    def _probability_of_one(self, ratings: RatingDistribution) -> Floats:
        """[Q, H]"""

    def typical_ratings(self, answers: Floats, means: Floats, deviation: float) -> Floats:
        column = answers[:, None]
        return np.where(np.isfinite(column), self._ratings_behind(answers, means, deviation), column)

    @abstractmethod
    def _ratings_behind(self, answers: Floats, means: Floats, deviation: float) -> Floats:
        """`typical_ratings`, for the users who know the items."""

    def is_liking(self, answers: Floats) -> Flags:
        return np.asarray(answers == 1)

    def _describe(self, answer: float) -> str:
        return self.words[int(answer)]

    def parse(self, reply: str) -> float:
        if reply not in self.replies:
            raise InputError(f"type {' or '.join(list(self.replies)[:2])}")
        return self.replies[reply]


class LikeQuestions(BinaryQuestions):
    """Like or dislike: whether the user's rating would be `liked_from` or more."""

    kind = "likes"
    words = ("dislike", "like")
    prompt = "Do you like it, y or n?"

    def _probability_of_one(self, ratings: RatingDistribution) -> Floats:
        return self.probability_of_liking(ratings)

    def _answers_to(self, ratings: Floats) -> Floats:
        return (ratings[:, 0] >= self.liked_from).astype(np.float64)

    def _ratings_behind(self, answers: Floats, means: Floats, deviation: float) -> Floats:
        low, high = self.scale
        return self.liked_from + (high - low) * np.where(answers[:, None] == 1, TYPICAL_LIKE, TYPICAL_DISLIKE)


class PairQuestions(BinaryQuestions):
    """Which of two items the user prefers: 1 for the first. Unless `items` lists pairs, the first `MAX_PAIRS` serve."""

    kind = "pairs"
    items_per_question = 2
    about_single_items = False
    words = ("second", "first")
    replies: ClassVar[dict[str, float]] = {"1": 1.0, "2": 0.0}
    prompt = "Which do you prefer, 1 or 2?"

    def subject(self, ids: Sequence[ItemId]) -> Any:
        return tuple(ids)

    def subject_of(self, question: int, catalogue: Catalogue) -> Any:
        return self.subject(catalogue.ids[self.items[question]].tolist())

    def ids_in(self, subject: Any) -> tuple[ItemId, ...]:
        if not isinstance(subject, tuple | list) or len(subject) != 2:
            raise InputError(f"this model takes only comparisons, each of two ids, not {subject!r}")
        return tuple(map(plain_id, subject))

    def checked_reply(self, reply: Any, *, within_scale: bool = True) -> ItemId:
        return plain_id(reply)

    def tile_reply(self, ids: Sequence[ItemId], tapped: Collection[ItemId]) -> ItemId | None:
        preferred = [item for item in ids if item in tapped]
        return preferred[0] if len(preferred) == 1 else None

    def answer_in(self, reply: Any, items: Sequence[int], catalogue: Catalogue) -> float:
        if reply is None or not items:
            return self.unknown_answer
        preferred = catalogue.index.find(reply)
        if preferred not in items:
            raise InputError(f"the answer to a comparison must be the id of the preferred item, not {reply!r}")
        return float(preferred == items[0])

    def reply_for(self, answer: float, ids: Sequence[ItemId]) -> ItemId:
        return ids[0] if answer == 1 else ids[1]

    def liked_item(self, answer: Any, items: Sequence[int]) -> int | None:
        return {1.0: items[0], 0.0: items[1]}.get(answer)

    def describe_liking(self, answer: float) -> str:
        return "preferred"

    def _default_items(self) -> Ints:
        if len(self.askable) < 2:
            raise InputError("comparisons need two askable items or more")
        pairs = itertools.combinations(np.sort(self.askable), 2)
        return np.array(list(itertools.islice(pairs, MAX_PAIRS)))

    def _probability_of_one(self, ratings: RatingDistribution) -> Floats:
        # Bradley-Terry, with logistic noise that has the variance of the difference between the two ratings.
        noise = np.sqrt(3 * ratings.variance.sum(1)) / np.pi
        difference = ratings.mean[:, 0] - ratings.mean[:, 1]
        return np.asarray(0.5 + 0.5 * np.tanh(difference / noise / 2))

    def _answers_to(self, ratings: Floats) -> Floats:
        first, second = ratings.T
        return np.where(first == second, SKIPPED, first > second)

    def _ratings_behind(self, answers: Floats, means: Floats, deviation: float) -> Floats:
        """The means of two normal ratings, given which is higher: an expected win says less than an upset."""
        from scipy.special import erfcx

        if means.shape[1] == 1:  # the rating of a single item
            return answers[:, None]
        signs = np.where(answers[:, None] == 1, [1.0, -1.0], [-1.0, 1.0])
        lead = (signs * means).sum(1, keepdims=True) / (2 * deviation)
        return np.asarray(means + signs * deviation / (np.sqrt(np.pi) * erfcx(-lead)))


class ChoiceQuestions(BinaryQuestions):
    """Chosen or not, for purchases and clicks. An item's mean "rating" is the probability of choosing it."""

    kind = "chosen"
    implicit = True
    words = ("not chosen", "chosen")
    prompt = "Would you choose it, y or n?"

    @property
    def unknown_answer(self) -> float:
        return 0.0

    def _probability_of_one(self, ratings: RatingDistribution) -> Floats:
        return ratings.mean[:, 0].clip(0, 1)

    def _answers_to(self, ratings: Floats) -> Floats:
        return ratings[:, 0].astype(np.float64)

    def _ratings_behind(self, answers: Floats, means: Floats, deviation: float) -> Floats:
        return np.where(answers[:, None] == 0, UNSEEN, 1.0)


_KINDS: dict[str, type[Questions]] = {
    "ratings": RatingQuestions,
    "stars": StarQuestions,
    "likes": LikeQuestions,
    "pairs": PairQuestions,
    "chosen": ChoiceQuestions,
}
ANSWER_KINDS = tuple(_KINDS)


def kind_named(answers: str) -> type[Questions]:
    """The class behind one of `ANSWER_KINDS`."""
    return _KINDS[one_of("answers", answers, ANSWER_KINDS)]


def make_questions(
    answers: str,
    askable: ArrayLike,
    scale: tuple[float, float] = (1, 5),
    *,
    levels: ArrayLike | None = None,
    unseen: bool = False,
    liked_from: float | None = None,
) -> Questions:
    """Describe what a model may ask, and how its users answer.

    Args:
        answers: the kind of answer: `ratings`, `stars`, `likes`, `pairs` or `chosen`.
        askable: the positions in the catalogue of the items that may be asked about.
        scale: the lowest and the highest rating.
        levels: the ratings that can be given, such as half stars.
        unseen: whether "haven't seen it" is an answer.
        liked_from: the lowest rating that counts as liking an item.
    """
    return kind_named(answers)(askable, scale, levels=levels, unseen=unseen, liked_from=liked_from)


def changed_questions(questions: Questions, changes: dict[str, Any]) -> Questions:
    """`questions` with some arguments of `make_questions` changed."""
    if not changes:
        return questions
    arguments: dict[str, Any] = {"answers": questions.kind, **questions.settings(), **changes}
    return make_questions(**arguments)


def rating_questions(questions: Questions, items: Ints) -> Questions:
    """Questions for the ratings of `items` [Q], which stand behind the likes and comparisons of `questions`."""
    if not questions.implicit:
        questions = changed_questions(questions, {"answers": "ratings" if questions.levels is None else "stars"})
    return questions.about(items[:, None])
