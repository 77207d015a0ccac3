"""`taste`: ask whatever is expected to improve the user's recommendations most.

At each turn it takes the questions that this user is likeliest to be able to answer, and the items that lead their
list, both from the whole catalogue. `information.py` then weighs each of those questions.
"""

import copy
from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats32, Ints, checked_numbers, union
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.recommend.exploration import Exploration
from coldstart_gym.agents.recommend.information import Candidates, question_values
from coldstart_gym.agents.recommend.screens import choose_tiles
from coldstart_gym.agents.recommend.topic_screens import Offer, choose_mixed_tiles
from coldstart_gym.catalogue import ItemId
from coldstart_gym.interfaces import UserModel
from coldstart_gym.metrics import largest_columns
from coldstart_gym.models.tastes.beliefs import TasteBeliefs
from coldstart_gym.models.tastes.evidence import UNKNOWN
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.models.tastes.observations import Observations
from coldstart_gym.models.tastes.parameters import LIKED, SEEN
from coldstart_gym.tasks.purpose import purpose_of


class Taste(Agent):
    """Asks for the sake of the recommendations. It draws nothing at random.

    Args:
        among: the ids that may be recommended afterwards. Unknown ones are ignored. By default all, or with an
            environment's model those that it judges.
        shortlist: how many questions are weighed at each turn. By default, as the model's settings say.
    """

    block = 256
    reads_answers = True
    _opening: tuple[object, Ints] | None  # the last first screen with topics, and what was asked for

    def __init__(
        self,
        model: UserModel,
        budget: int,
        seed: int = 0,
        among: Iterable[ItemId] | None = None,
        shortlist: int | None = None,
    ) -> None:
        super().__init__(model, budget, seed)
        tastes = model.part(TasteModel).tastes
        self.settings = tastes.settings
        self.shortlist = whole_number("shortlist", self.settings.shortlist if shortlist is None else shortlist, 1)
        self._statistics = tastes.statistics
        self._exploration = Exploration(model.catalogue, self.settings)
        self._question_items = model.questions.items
        self._asked_items, columns = np.unique(self._question_items, return_inverse=True)
        self._columns = columns.reshape(self._question_items.shape)
        self._asks_in_order = np.array_equal(self._question_items, self._asked_items[:, None])
        self._aim_at(purpose_of(model).items if among is None else _positions(model, among))

    def aimed_at(self, items: Ints) -> Self:
        """A copy that asks for the sake of the items at these positions. It shares all that was prepared."""
        aimed = copy.copy(self)
        if len(items):
            aimed._aim_at(checked_numbers("items", items, (None,), 0, self.model.items - 1, np.int64))
        return aimed

    def act(self, state: State) -> Ints:
        questions, values = self._weigh(state)
        return np.asarray(questions[np.arange(len(values)), values.argmax(1)])

    def preferences(self, state: State) -> Floats32:
        questions, values = self._weigh(state)
        best = values.max(1, keepdims=True)
        with np.errstate(invalid="ignore"):
            weights = np.where(best > 0, values.clip(0) / best, values == best) ** self.settings.preference_power
        shares = np.zeros(state.mask.shape, np.float32)
        np.put_along_axis(shares, questions, weights / weights.sum(1, keepdims=True), axis=1)
        return shares

    def has_learnt_enough(self, state: State) -> Flags:
        """[B] whether more questions are unlikely to help."""
        return np.asarray(self._weigh(state)[1].max(1) < self.settings.min_question_value)

    def screen(self, state: State, size: int) -> Ints:
        """[B, size] questions to show together as tiles, chosen as a set. If too few are open, closed ones follow."""
        if self._question_items.shape[1] != 1:
            raise InputError("a screen shows single items, and this model asks about pairs")
        size = whole_number("size", size, 1, len(self._question_items))
        beliefs, mask, repeats = _distinct_users(state)
        shortlist = 2 * max(self.shortlist, size)
        questions, candidates = self._candidates(beliefs, mask, LIKED, shortlist, self.settings.targets)
        observations = Observations.empty(beliefs.tables, beliefs.evidence)
        tiles = choose_tiles(beliefs.tables, beliefs.evidence, observations, candidates, size)
        return np.take_along_axis(questions, tiles, 1)[repeats]

    def screen_with_topics(self, state: State, size: int, topics: Ints) -> Ints:
        beliefs = state.beliefs.part(TasteBeliefs)
        if beliefs.size != 1:
            raise InputError(f"a screen with topics is chosen for one user at a time, not for {beliefs.size}")
        topics = checked_numbers("topics", topics, (None,), 0, self.model.topics.numbers.max(initial=-1), np.int64)
        size = whole_number("size", size, 1)
        if beliefs.topic_answers or beliefs.evidence.counts[0] or beliefs.priors.any():
            return self._mixed_screen(beliefs, state.mask, size, topics, self.settings.topic_targets)
        # Every new user gets the same first screen.
        request = (size, state.mask.tobytes(), topics.tobytes())
        opening = self._opening
        if opening is None or opening[0] != request:
            opening = (
                request,
                self._mixed_screen(beliefs, state.mask, size, topics, self.settings.topic_opening_targets),
            )
            self._opening = opening
        return opening[1].copy()

    def _mixed_screen(
        self, beliefs: TasteBeliefs, mask: NDArray[np.int8], size: int, topics: Ints, targets: int
    ) -> Ints:
        # Most askable items are in the pool too, and one pass scores both.
        needed, question_places, pool_places = self._needed
        probabilities = beliefs.probabilities(LIKED, needed)[0]

        questions = np.flatnonzero(mask[0])
        shortlist = max(self.settings.topic_shortlist, size)
        questions = questions[largest_columns(probabilities[None, question_places[questions]], shortlist)[0]]
        scores = probabilities[None, pool_places]
        scores[_rated(beliefs, self._pool)] = 0
        top = largest_columns(scores, targets)[0]
        items = self._question_items[questions, 0]
        offer = Offer(items, probabilities[question_places[questions]], topics, self._pool[top], scores[0, top])
        return np.concatenate([questions, mask.size + topics])[choose_mixed_tiles(beliefs, offer, size)]

    def _weigh(self, state: State) -> tuple[Ints, Floats32]:
        """[B, N] shortlisted questions, and [B, N] their values, which are minus infinity for closed ones."""
        beliefs, mask, repeats = _distinct_users(state)
        questions, candidates = self._candidates(beliefs, mask, SEEN, self.shortlist, self._target_count)
        observations = Observations.empty(beliefs.tables, beliefs.evidence)
        values = question_values(beliefs.tables, beliefs.evidence, observations, candidates)
        values[candidates.probabilities == 0] = -np.inf
        return questions[repeats], values[repeats]

    def _candidates(
        self, beliefs: TasteBeliefs, mask: NDArray[np.int8], variable: int, count: int, targets: int
    ) -> tuple[Ints, Candidates]:
        """The `count` open questions whose `variable` is likeliest to be 1, and what `information.py` needs."""
        probabilities = beliefs.probabilities(variable, self._asked_items)
        if not self._asks_in_order:
            probabilities = probabilities[:, self._columns].prod(2)
        probabilities = np.where(mask, probabilities.clip(1e-12), np.float32(0))
        bonuses = self._exploration.bonuses(beliefs.evidence, self._question_items[:, 0])
        questions = largest_columns(probabilities if bonuses is None else probabilities * bonuses, count)

        scores = beliefs.probabilities(LIKED, self._pool)
        scores[_rated(beliefs, self._pool)] = 0  # they will not be recommended
        top = largest_columns(scores, targets)
        factors = np.ones(questions.shape, np.float32)
        if bonuses is not None:
            factors = np.take_along_axis(bonuses, questions, axis=1)
            # After a run of misses the usual favourites are in doubt, so such a user gets as many targets as allowed.
            is_usual = scores >= np.take_along_axis(scores, top, axis=1).min(1, keepdims=True)
            scores *= is_usual | (bonuses > 1).any(1, keepdims=True)
            top = largest_columns(scores, max(targets, self.settings.targets))
        return questions, Candidates(
            items=self._question_items[questions],
            probabilities=np.take_along_axis(probabilities, questions, axis=1),
            bonuses=factors,
            is_dense=self._is_dense,
            targets=self._pool[top],
            scores=np.take_along_axis(scores, top, axis=1),
        )

    def _aim_at(self, items: Ints) -> None:
        """Take the targets from these `items`. The more of them people like, the fewer can reach a user's top ten."""
        self._opening = None
        items = union([items])
        self._pool = items[largest_columns(self._statistics.popularity[None, items], self.settings.target_pool)[0]]
        needed = union([self._asked_items, self._pool])
        self._needed = needed, needed.searchsorted(self._question_items[:, 0]), needed.searchsorted(self._pool)
        popularity = self._statistics.popularity[self._pool]
        likes = np.sort(popularity * self._statistics.like_rate[self._pool])[::-1].cumsum()
        self._target_count = min(int(np.searchsorted(likes, self.settings.target_likes)) + 1, self.settings.targets)
        self._is_dense = bool(popularity.mean() > self.settings.dense_from)


def _positions(model: UserModel, among: Iterable[ItemId]) -> Ints:
    items = model.catalogue.among(among)
    if not len(items):
        raise InputError(f"among must be a list with the id of at least one item of {model.name}")
    return items


def _rated(beliefs: TasteBeliefs, items: Ints) -> tuple[Ints, Ints]:
    """The rows, and the places among the sorted `items`, of the items that users are known to know."""
    evidence = beliefs.evidence
    rows, entries = np.nonzero(evidence.in_use() & (evidence.verdicts != UNKNOWN))
    rated = evidence.items[rows, entries]
    places = np.searchsorted(items, rated).clip(max=len(items) - 1)
    found = items[places] == rated
    return rows[found], places[found]


def _distinct_users(state: State) -> tuple[TasteBeliefs, NDArray[np.int8], Ints]:
    """The beliefs and the mask of one user in each different state, and [B] which of those each user is in.

    Early in an interview many users have given the same answers, and one calculation serves them all.
    """
    beliefs = state.beliefs.part(TasteBeliefs)
    if beliefs.size == 1 or beliefs.topic_answers:
        return beliefs, state.mask, np.arange(beliefs.size)
    in_use = beliefs.evidence.in_use()
    tables = [beliefs.priors, np.packbits(state.mask, axis=1), in_use]
    tables += [np.where(in_use, table, 0) for table in beliefs.evidence[1:]]
    states = np.hstack([np.ascontiguousarray(table).view(np.uint8) for table in tables])
    _, distinct, repeats = np.unique(states.view(f"V{states.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    return beliefs.select(distinct), state.mask[distinct], repeats
