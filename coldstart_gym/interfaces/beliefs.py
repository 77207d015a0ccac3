"""`Beliefs`, which hold what a model makes of the answers, and the `State` that an agent sees."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats, Ints, Masks
from coldstart_gym._util.errors import InputError
from coldstart_gym.patience import Patience
from coldstart_gym.questions import Questions
from coldstart_gym.topics import Topic

Scores = NDArray[np.floating[Any]]
SomeBeliefs = TypeVar("SomeBeliefs", bound="Beliefs")


class Arrival(StrEnum):
    """How an answer arrived. The same "I like this" says most when the user named the item unprompted."""

    ASKED = "asked"
    SCREEN = "screen"
    VOLUNTEERED = "volunteered"


class Beliefs(ABC):
    """What a model makes of the answers of B users. Subclasses write `reset`, `update`, `scores` and `summary`.

    An answer is a float: one of `questions.values`, a continuous rating, `UNSEEN` or `SKIPPED`.
    """

    # Observations are clipped to this range, because Stable-Baselines3 needs finite bounds.
    summary_range: ClassVar[tuple[float, float]] = (-100.0, 100.0)
    # Where the summary holds the probabilities of some alternatives: what one of them is called.
    alternative: ClassVar[str | None] = None
    summary_in_history: ClassVar[bool] = True  # whether the observation `history` begins with the summary
    has_views: ClassVar[bool] = False  # whether `view` is written

    def __init__(self, questions: Questions, size: int) -> None:
        self.questions = questions
        self.size = size

    @abstractmethod
    def reset(self, rows: Ints, prior: Floats | None = None) -> None:
        """Forget the answers of `rows`. A `prior` comes from the model's `prior_for`."""

    @abstractmethod
    def update(self, questions: Ints, answers: Floats) -> None:
        """Take each user's answer [B] to a question [B]. A `SKIPPED` answer changes nothing."""

    @abstractmethod
    def scores(self, items: Ints) -> Scores:
        """[B, M] how good a recommendation each of the catalogue's `items` [M] is. Higher is better."""

    @abstractmethod
    def summary(self) -> Scores:
        """[B, K] the belief as a vector of fixed size, which is what a policy observes. Callers only read it."""

    def update_items(self, items: Ints, answers: Floats, arrival: Arrival = Arrival.ASKED) -> None:
        """Take each user's answer [B] about an item [B, 1] or a pair [B, 2], askable or not.

        By default it counts as the answer to the question about those items, however it arrived.
        """
        numbers = [self.questions.numbers.get(tuple(row)) for row in items.tolist()]
        if None in numbers:
            raise InputError(f"{type(self).__name__} take answers only about the items that may be asked")
        self.update(np.array(numbers, np.int64), answers)

    def update_screen(self, questions: Ints, answers: Floats) -> None:
        """Take each user's answers [B, S] to the tiles [B, S] of a screen."""
        for tiles, taps in zip(questions.T.copy(), answers.T.copy(), strict=True):
            self.update_items(self.questions.items[tiles], taps, Arrival.SCREEN)

    def update_history(self, items: Ints, answers: Floats, arrival: Arrival) -> None:
        """`update_items` for a batch of one user, with T `answers` about distinct `items` [T, S] at once."""
        for row in range(len(items)):
            self.update_items(items[row : row + 1], answers[row : row + 1], arrival)

    def update_topics(self, row: int, topics: Sequence[Topic], answers: Floats, arrival: Arrival) -> None:
        """Take one user's `answers` [N] about some of the model's `topics` [N]. They are of the kind that items get."""
        raise InputError(f"these {type(self).__name__} take no answers about topics")

    def ratings(self, items: Ints) -> Scores:
        """[B, M] the expected rating of each of `items` [M]. NaN for a model that predicts none."""
        return np.full((self.size, len(items)), np.nan)

    def answer_probabilities(self, questions: Ints) -> Scores:
        """[B, N, A] the probability of each of `questions.outcomes` as the answer to each of `questions` [N]."""
        raise InputError(f"{type(self).__name__} do not predict answers")

    def vectors(self) -> Scores | None:
        """[B, D] each user's vector, if the scores are its products with the item vectors of another recommender."""
        return None

    def scores_without(self, answered: Ints, items: Ints) -> Scores | None:
        """[T, M] one user's scores of `items` [M] without the answer about each of the items `answered` [T] in turn.

        Reasons come from this. Where it is not written they come from replaying the interview, which is slower.
        """
        return None

    def singled_out(self, is_open: Flags) -> Ints | None:
        """The open [I] items whose scores the answers raise one by one, as a book raises its sequel's.

        Write it only if every other score follows the item's popularity and audience. A list from a large catalogue
        then scores a few thousand candidates. Otherwise it scores every item.
        """
        return None

    def select(self, rows: Ints) -> Self:
        """An independent copy of the beliefs about `rows`, which may repeat. Planners try out answers on it."""
        raise InputError(f"{type(self).__name__} cannot be copied by row")

    def view(self, rows: slice) -> Self:
        """The beliefs about `rows`, in the same memory. With `has_views` set, threads then share a large batch."""
        raise InputError(f"{type(self).__name__} cannot be split by row")

    @property
    def can_select(self) -> bool:
        """Whether these beliefs have a `select` method of their own."""
        return type(self).select is not Beliefs.select

    def part(self, kind: type[SomeBeliefs]) -> SomeBeliefs:
        """These beliefs as the class `kind`, for an agent that needs it. If the model has `parts`, that part's."""
        if not isinstance(self, kind):
            raise InputError(f"this needs {kind.__name__}, not {type(self).__name__}")
        return self


class State(NamedTuple):
    """All that is public about B users who have had the same number of turns. Read it; never write to it.

    Attributes:
        beliefs: what the model makes of the answers.
        mask: [B, Q] 1 where a question may still be asked.
        questions: [B, T] what has been asked so far.
        answers: [B, T] the answers so far. One may be `UNSEEN` or `SKIPPED`.
        left: the turns left, this one included.
        users: [B] a number for each user, to key an agent's random draws.
        screen: the questions in a turn.
        patience: how soon users leave, or None if they all stay.
        unanswered: [B] how many turns each user has left unanswered.
        ended: [B] whether the episode is over. What is asked of a user who has left makes no difference.
    """

    beliefs: Beliefs
    mask: Masks
    questions: Ints
    answers: Floats
    left: int
    users: Ints
    screen: int = 1
    patience: Patience | None = None
    unanswered: Ints | None = None
    ended: Flags | None = None

    @property
    def leaving_probability(self) -> Floats:
        """[B] the probability that the user leaves if this turn goes unanswered."""
        if self.patience is None or self.unanswered is None:
            return np.zeros(len(self.mask))
        return self.patience.leaving_probability(self.unanswered)

    @property
    def belief(self) -> NDArray[Any]:
        """[B, K] the summary of the beliefs."""
        return self.beliefs.summary()
