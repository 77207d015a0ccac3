"""What the taste model believes about a batch of users."""

import copy
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arithmetic import larger, smaller
from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.jit import kernel
from coldstart_gym.interfaces import Arrival, Beliefs
from coldstart_gym.models.tastes import evidence as entries
from coldstart_gym.models.tastes.adjustments import Labels, lift_for_fans, lower_disliked_siblings
from coldstart_gym.models.tastes.evidence import Evidence, RatingScale, record, record_histories
from coldstart_gym.models.tastes.inference import TastePosterior, infer
from coldstart_gym.models.tastes.parameters import LIKED, OPINION, SEEN, Tastes
from coldstart_gym.models.tastes.places import Places
from coldstart_gym.models.tastes.scoring import add_links, times_columns
from coldstart_gym.models.tastes.singled_out import first_open, items_for_fans, linked_items
from coldstart_gym.models.tastes.tables import TasteTables
from coldstart_gym.models.tastes.topic_evidence import TopicAnswers, TopicPosterior, TopicReader
from coldstart_gym.models.topic_verdicts import verdict_of
from coldstart_gym.questions import SKIPPED, UNSEEN, Questions
from coldstart_gym.questions.distribution import RatingDistribution
from coldstart_gym.topics import Topic

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FIRST_CAPACITY = 16  # entries a user; it doubles when that is too few
MAX_FACTOR = 20.0  # in a summary

_ARRIVALS = {Arrival.ASKED: entries.ASKED, Arrival.SCREEN: entries.SCREEN, Arrival.VOLUNTEERED: entries.VOLUNTEERED}


class TasteBeliefs(Beliefs):
    """Keeps each user's answers, and works out their taste when it is read.

    A later answer about an item replaces the earlier one. Otherwise the order of the answers makes no difference.
    """

    summary_range = (-MAX_FACTOR, MAX_FACTOR)

    def __init__(
        self,
        questions: Questions,
        tastes: Tastes,
        tables: TasteTables,
        labels: Labels,
        size: int,
        topic_reader: TopicReader | None = None,
    ) -> None:
        super().__init__(questions, size)
        self.tastes = tastes
        self.settings = tastes.settings
        self.tables = tables
        self.evidence = Evidence.empty(size, FIRST_CAPACITY)
        self.topic_reader = topic_reader
        self.topic_answers: dict[int, TopicAnswers] = {}  # by row, for those users who have given any
        self._topic_posteriors: dict[int, TopicPosterior] = {}
        self._labels = labels
        self._scale = _rating_scale(questions, tastes)
        self.priors = np.zeros((size, tastes.rank), np.float32)
        self._is_summarised = False
        self._forget_posterior()

    def reset(self, rows: Ints, prior: Floats | None = None) -> None:
        """`prior` [R] or [rows, R] holds the factors to expect before any answer."""
        self.evidence.counts[rows] = 0
        self.priors[rows] = 0 if prior is None else prior
        self._stale[rows] = True
        if self.topic_answers:
            for row in rows.tolist():
                self.topic_answers.pop(row, None)

    def update(self, questions: Ints, answers: Floats) -> None:
        # The question of a skipped turn need not be a valid one.
        self.update_items(self.questions.items.take(questions, axis=0, mode="clip"), answers)

    def update_items(self, items: Ints, answers: Floats, arrival: Arrival = Arrival.ASKED) -> None:
        """On a screen, an answer that counts as liking is a tap, and any other is a tile left alone."""
        ratings = self._typical_ratings(items, answers)
        if items.shape[1] == 2:
            ratings[answers == UNSEEN] = SKIPPED  # we do not know which of the two
            self._record(items, ratings, entries.COMPARED)
        else:
            self._record(items, ratings, _ARRIVALS[arrival])

    def update_screen(self, questions: Ints, answers: Floats) -> None:
        self._record_each(self.questions.items.take(questions), answers, Arrival.SCREEN)

    def update_history(self, items: Ints, answers: Floats, arrival: Arrival) -> None:
        if items.shape[1] == 2 or self.size != 1:
            super().update_history(items, answers, arrival)
        else:
            self._record_each(items.T, answers, arrival)

    def update_topics(self, row: int, topics: Sequence[Topic], answers: Floats, arrival: Arrival) -> None:
        if self.topic_reader is None:
            super().update_topics(row, topics, answers, arrival)
        verdicts = {
            topic: verdict_of(self.questions, answer, arrival)
            for topic, answer in zip(topics, answers.tolist(), strict=True)
            if not math.isnan(answer)
        }
        # A new dictionary, since `select` shares the old one.
        self.topic_answers[row] = self.topic_answers.get(row, {}) | verdicts
        self._stale[row] = True

    def set_histories(self, histories: "csr_array") -> None:
        """Replace all answers by volunteered ratings [B, I], whose rows list each item once."""
        self.evidence = Evidence.empty(self.size, np.diff(histories.indptr).max(initial=1))
        self.topic_answers = {}
        starts = histories.indptr.astype(np.int64)
        items = histories.indices.astype(np.int64)
        ratings = histories.data.astype(np.float64)
        if self.questions.implicit:
            ratings[ratings == 0] = UNSEEN  # not chosen
        record_histories(self.evidence, self._scale, starts, items, ratings)
        self._stale[:] = True

    @property
    def posterior(self) -> TastePosterior:
        """What the answers so far imply."""
        if self._posterior.link_weights.shape[1] != self.evidence.capacity:
            self._forget_posterior()
        stale_rows = self._stale.nonzero()[0]
        if len(stale_rows):
            infer(self._posterior, self.tables, self.evidence, self.priors, stale_rows)
            if self.topic_answers or self._topic_posteriors:
                self._condition_on_topics()
            self._stale.fill(False)
        return self._posterior

    def topic_posterior(self, row: int) -> TopicPosterior:
        """What one user's answers about topics imply, whether or not they have given any."""
        assert self.topic_reader is not None
        posterior = self.posterior
        return self._topic_posteriors.get(row) or self.topic_reader.condition(posterior, self.evidence, row, {})

    def scores(self, items: Ints) -> Floats32:
        """[B, M] about the probability that the user would know and like each item, times `tables.novelty`.

        An item's own answer is not held against it, so one that the user has not seen can still come first.
        """
        scores = self.expected(LIKED, items)
        scores *= self.tables.novelty[items]
        return scores

    def expected(self, variable: int, items: Ints, *, adjusted: bool = True) -> Floats32:
        """[B, M] the expected value of one variable of each item: `SEEN`, `OPINION` or `LIKED`.

        Args:
            adjusted: whether the hand-set boosts and penalties count too. If not, it is linear in the history weights.
        """
        with Places(items, self.tastes.items) as places:
            if places is not None:
                return self._expected(variable, items, places, adjusted)
        distinct, repeats = np.unique(items, return_inverse=True)
        return self.expected(variable, distinct, adjusted=adjusted)[:, repeats]

    def _expected(self, variable: int, items: Ints, places: NDArray[np.int32], adjusted: bool) -> Floats32:
        posterior = self.posterior
        values = times_columns(posterior.tastes, self.tables.columns[variable], items)
        add_links(values, places, variable, self.tables, self.evidence, posterior.link_weights)
        if variable != OPINION and self.topic_reader is not None:
            for row, by_topics in self._topic_posteriors.items():
                values[row] += self.topic_reader.shifts(by_topics, variable, items)
        if adjusted and variable == LIKED:
            lower_disliked_siblings(values, places, self.tables, self.evidence, posterior.link_weights)
        if adjusted and variable != OPINION and len(self._labels.shares):
            lift_for_fans(values, np.array(items, np.int64), places, self._labels, self.evidence, self.tables.settings)
        if adjusted and variable != OPINION and self.topic_reader is not None:
            for row, by_topics in self._topic_posteriors.items():
                self.topic_reader.adjust(values[row], by_topics, variable, items)
        return values

    def probabilities(self, variable: int, items: Ints) -> Floats32:
        """[B, M] `expected` for `SEEN` or `LIKED`, kept away from 0 and 1, which a linear estimate can pass."""
        usual = self.tastes.statistics.popularity[items] * self.tables.mixtures[variable, items, SEEN]
        values = self.expected(variable, items)
        np.maximum(values, self.settings.min_probability_share * usual, out=values)  # faster than `clip`
        np.minimum(values, np.maximum(usual, self.settings.max_probability), out=values)
        return values

    def ratings(self, items: Ints) -> Floats32:
        """[B, M] the rating to expect from a user who knows the item. For purchases, the probability of one."""
        seen = self.probabilities(SEEN, items)
        if self.questions.implicit:
            return seen
        evidence = self.evidence
        rated = evidence.in_use() & (evidence.verdicts != entries.UNKNOWN) & (evidence.arrivals != entries.SCREEN)
        mean_opinion = evidence.opinions.sum(1, where=rated) / (rated.sum(1) + self.settings.user_prior_ratings)
        # In place and in single precision: these are the largest arrays of a backtest.
        ratings = self.expected(OPINION, items)
        ratings += (self.settings.rating_shrinkage * mean_opinion[:, None]).astype(np.float32)
        seen += self.settings.rating_shrinkage
        ratings /= seen
        ratings *= self.tastes.opinion_unit
        ratings += self.tastes.statistics.mean_rating[items]
        return ratings.clip(*self.questions.scale, out=ratings)

    def answer_probabilities(self, questions: Ints) -> Floats32:
        items = self.questions.items[questions]
        shape = (self.size, *items.shape)
        mean = self.ratings(items.ravel()).reshape(shape).transpose(1, 2, 0).astype(np.float64)
        # Two more hypotheses, at the ends of the scale, give continuous ratings the same bins in every batch.
        ends = np.broadcast_to(self.questions.scale, (*items.shape, 2))
        mean = np.concatenate([mean, ends], axis=2)
        variance = np.broadcast_to(self.tastes.statistics.rating_variance[items, None].clip(1e-12), mean.shape)
        graded = self.questions.about(items).probabilities(RatingDistribution(mean, variance))
        graded = graded[..., : self.size].transpose(2, 0, 1)
        if self.questions.unseen:
            seen = self.probabilities(SEEN, items.ravel()).reshape(shape).prod(2, keepdims=True)
            graded = np.concatenate([graded * seen, 1 - seen], axis=2)
        return graded.astype(np.float32)

    def summary(self) -> Floats32:
        """[B, 2 R + 3] the expected factors, the share of each one's variance that the asked answers have removed,
        and the logarithm of one more than the numbers of items answered, known and liked."""
        if not self._is_summarised:
            self._is_summarised = True
            self._forget_posterior()
        posterior = self.posterior
        summary = np.empty((self.size, 2 * self.tables.rank + 3), np.float32)
        _summarise(summary, posterior.tastes, posterior.explained, self.evidence.counts, self.evidence.verdicts)
        return summary

    def scores_without(self, answered: Ints, items: Ints) -> Floats32 | None:
        if not self.questions.about_single_items:  # an entry then sums up several comparisons
            return None
        users = self.select(np.zeros(len(answered), np.int64))
        users.evidence.forget(answered)
        users._stale[:] = True
        return users.scores(items)

    def singled_out(self, is_open: Flags) -> Ints:
        found = [linked_items(self.tables, self.evidence, self.posterior.link_weights, is_open)]
        found += items_for_fans(self._labels, self.evidence, self.settings.min_fan_favourites, is_open)
        if self.topic_reader is not None:
            liked = [topic for by_topics in self._topic_posteriors.values() for topic in by_topics.boosts]
            found += [first_open(self.topic_reader.most_liked(topic), is_open) for topic in liked]
        return np.concatenate(found)

    def select(self, rows: Ints) -> Self:
        selected = copy.copy(self)
        selected.size = len(rows)
        selected._posterior = TastePosterior(*(table[rows] for table in self._posterior))
        selected.evidence = self.evidence.select(rows)
        selected.priors = self.priors[rows]
        selected._stale = self._stale[rows]
        selected.topic_answers = _renumbered(self.topic_answers, rows)
        selected._topic_posteriors = _renumbered(self._topic_posteriors, rows)
        return selected

    def _typical_ratings(self, items: Ints, answers: Floats) -> Floats:
        """[N, S] the ratings behind `answers` [N] about `items` [N, S]."""
        return self.questions.typical_ratings(answers, self._scale.means[items], self._scale.opinion_unit / 2)

    def _record_each(self, items: Ints, answers: Floats, arrival: Arrival) -> None:
        """Take an answer about each of every user's single `items` [B, N]."""
        ratings = self._typical_ratings(items.reshape(-1, 1), answers.ravel())
        self._record(items, ratings.reshape(items.shape), _ARRIVALS[arrival])

    def _record(self, items: Ints, ratings: Floats, arrival: int) -> None:
        if len(items) != self.size:
            raise InputError(f"these beliefs take one answer for each of {self.size} users, not {len(items)}")
        items = np.array(items, np.int64, order="C")
        while not record(self.evidence, self._stale, self._scale, items, ratings, arrival):
            self.evidence = self.evidence.with_capacity_for(items.shape[1])

    def _condition_on_topics(self) -> None:
        """Add the answers about topics to the posteriors of the stale rows, which have just been inferred."""
        self._topic_posteriors = {row: known for row, known in self._topic_posteriors.items() if not self._stale[row]}
        for row, answers in self.topic_answers.items():
            if self._stale[row] and self.topic_reader is not None:
                self._topic_posteriors[row] = self.topic_reader.condition(self._posterior, self.evidence, row, answers)

    def _forget_posterior(self) -> None:
        self._posterior = TastePosterior.empty(self.tables, self.evidence, with_explained=self._is_summarised)
        self._stale = np.ones(self.size, np.bool_)


def _renumbered(by_row: dict[int, Any], rows: Ints) -> dict[int, Any]:
    return {new: by_row[old] for new, old in enumerate(rows.tolist()) if old in by_row} if by_row else {}


def _rating_scale(questions: Questions, tastes: Tastes) -> RatingScale:
    low, high = questions.scale
    liked_from = -np.inf if questions.implicit else float(questions.liked_from)  # whatever is chosen is liked
    neutral_from = liked_from - tastes.settings.neutral_width * (high - low)
    return RatingScale(tastes.mean_ratings, tastes.opinion_unit, tastes.settings.max_opinion, neutral_from, liked_from)


@kernel(lean=True, fastmath=True)
def _summarise(
    summary: Floats32, tastes: Floats32, explained: Floats32, counts: Ints, verdicts: NDArray[np.int8]
) -> None:
    rank = explained.shape[1]
    for row in range(len(summary)):
        for factor in range(rank):
            summary[row, factor] = smaller(larger(tastes[row, factor], -MAX_FACTOR), MAX_FACTOR)
            summary[row, rank + factor] = explained[row, factor]
        known = 0
        liked = 0
        for entry in range(counts[row]):
            if verdicts[row, entry] != entries.UNKNOWN:
                known += 1
            if verdicts[row, entry] == entries.FAVOURED:
                liked += 1
        summary[row, -3] = np.log1p(np.float32(counts[row]))
        summary[row, -2] = np.log1p(np.float32(known))
        summary[row, -1] = np.log1p(np.float32(liked))
