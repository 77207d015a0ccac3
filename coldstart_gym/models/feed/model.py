"""What every model of a feed has in common.

A *tile* is a topic or an item, and each tile is one question. The T topics come first, and then the items, which alone
pay.
"""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints, frozen
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import Key
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.interfaces import Beliefs, Cohort, UserModel, Users
from coldstart_gym.models.feed.gaussian import Gaussian, checked_ridge, main_factors
from coldstart_gym.models.feed.taps import IGNORED, NOT_SHOWN, TAPPED, Taps
from coldstart_gym.questions import ChoiceQuestions

LABELS_IN_A_NAME = 6
FACTORS = 32


class Rules(NamedTuple):
    """The rules of an environment, as in `Episodes`. They are public, and agents tune themselves under them."""

    budget: int
    screen: int
    patience: float | None = None


class FeedModel(UserModel):
    """Predicts which tiles a user will tap.

    Args:
        topics: the name of each topic.
        items: those that can be shown.

    Attributes:
        catalogue: the tiles. A topic's id is its name after `topic:`.
        topic_count: T. The actions below it are topics.
    """

    description = "the model of a feed environment"

    def __init__(self, topics: Sequence[str], items: Catalogue, rules: Rules, *, name: str, origin: str) -> None:
        ids = [*(f"topic:{topic}" for topic in topics), *items.ids]
        titles = [*(f"topic: {topic}" for topic in topics), *(_item_name(items, item) for item in range(len(items)))]
        super().__init__(Catalogue(ids, titles), ChoiceQuestions(np.arange(len(ids)), (0, 1)), name=name, origin=origin)
        self.topic_count = len(topics)
        self.rules = rules

    @abstractmethod
    def probabilities(self, taps: Taps) -> Floats32:
        """[B, Q] a new array: how likely each user is to tap each tile that they have not seen, given their `taps`."""

    @abstractmethod
    def topic_covariances(self, taps: Taps) -> Floats32:
        """[T, Q] a new array: the covariance of a tap on each topic with one on each tile, given one user's `taps`."""

    @property
    @abstractmethod
    def gaussian(self) -> Gaussian:
        """The mean and covariance of a new user's taps."""

    @abstractmethod
    def draw_user(self, taps: Taps, seed: Key, other_than: Any = None) -> tuple[Users, Cohort]:
        """A population, and a cohort of one of its users who is drawn in the light of one row of `taps`.

        Args:
            other_than: the id of the user who gave those answers. They match best, so a draw would give them away.
        """

    @abstractmethod
    def practice(self) -> tuple["FeedModel", Users]:
        """A model like this one, and users who are new to it, to tune an agent on. No environment tests on them."""

    @cached_property
    def embeddings(self) -> Floats32:
        """[Q, 34] each tile's `item_features`: 1 for a topic, its mean tap rate, and its main correlations."""
        mean, covariance, _ = self.gaussian
        deviations = np.sqrt(covariance.diagonal())
        scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0)
        loadings = main_factors(covariance * np.outer(scales, scales), FACTORS)
        is_topic = np.arange(len(mean)) < self.topic_count
        return frozen(np.column_stack([is_topic, mean, loadings]).astype(np.float32))

    @cached_property
    def item_factors(self) -> Floats32:
        """[Q, 32] whose inner products are about the covariances between different items. A topic's are 0."""
        between_items = self.gaussian.covariance[self.topic_count :, self.topic_count :].copy()
        np.fill_diagonal(between_items, 0)  # what an item shares with no other is noise, and not worth exploring
        return frozen(np.pad(main_factors(between_items, FACTORS), [(self.topic_count, 0), (0, 0)]))

    def with_ridge(self, ridge: float) -> Self:
        """The same model, predicting with another `Gaussian.ridge`. One whose beliefs are exact has no use for it."""
        checked_ridge(ridge)
        return self

    def beliefs(self, size: int) -> "FeedBeliefs":
        return FeedBeliefs(self, size)

    def tile_answers(self, tapped: Flags) -> Floats:
        return tapped.astype(np.float64)


class FeedBeliefs(Beliefs):
    """Keeps the taps, and works out probabilities only on demand. An environment that shows none pays for none.

    Attributes:
        taps: [B, Q].
        hits: [B] how many items each user has tapped.
    """

    summary_range = (0.0, 1.0)
    summary_in_history = False

    def __init__(self, model: FeedModel, size: int) -> None:
        super().__init__(model.questions, size)
        self.model = model
        self.taps: Taps = np.full((size, len(model.questions)), NOT_SHOWN, np.int8)
        self.hits = np.zeros(size, np.int64)

    def reset(self, rows: Ints, prior: Floats | None = None) -> None:
        self.taps[rows] = NOT_SHOWN
        self.hits[rows] = 0

    def update(self, questions: Ints, answers: Floats) -> None:
        self.update_screen(questions[:, None], answers[:, None])

    def update_screen(self, questions: Ints, answers: Floats) -> None:
        _note_taps(self.taps, self.hits, self.model.topic_count, questions, answers)

    def summary(self) -> Floats32:
        """[B, Q] the probability of a tap on each tile. For one that has been shown, that is the answer: 1 or 0."""
        probabilities = self.model.probabilities(self.taps)
        _fill_in_answers(probabilities, self.taps)
        return probabilities

    def scores(self, items: Ints) -> Floats32:
        return self.summary()[:, items]

    def answer_probabilities(self, questions: Ints) -> Floats32:
        tapping = self.scores(questions)
        return np.stack([1 - tapping, tapping], axis=2)

    def select(self, rows: Ints) -> Self:
        selected = copy.copy(self)
        selected.size = len(rows)
        selected.taps = self.taps[rows]
        selected.hits = self.hits[rows]
        return selected


def _item_name(items: Catalogue, item: int) -> str:
    """An item's title. Without titles, its first labels say what it is."""
    labels = [label for column in items.attributes.labels.values() for label in column[item]]
    if items.titles is not None or not labels:
        return items.label(item)
    return f"{items.label(item)} ({', '.join(labels[:LABELS_IN_A_NAME])})"


@kernel(lean=True)
def _note_taps(taps: Taps, hits: Ints, topic_count: int, questions: Ints, answers: Floats) -> None:
    for row in range(len(taps)):
        for place in range(questions.shape[1]):
            if not np.isnan(answers[row, place]):
                tile = questions[row, place]
                is_tapped = answers[row, place] == 1
                taps[row, tile] = TAPPED if is_tapped else IGNORED
                hits[row] += is_tapped & (tile >= topic_count)


@kernel(lean=True)
def _fill_in_answers(probabilities: NDArray[Any], taps: Taps) -> None:
    for row in range(len(taps)):
        for tile in range(taps.shape[1]):
            tap = taps[row, tile]
            probabilities[row, tile] = probabilities[row, tile] if tap == NOT_SHOWN else np.float32(tap)
