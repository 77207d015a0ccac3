"""What one user's answers about topics add to their answers about items.

Taps on topics are further observations of the Gaussian. They are conditioned on after the items, by the Schur
complement, so the result is that of conditioning on everything at once, in any order.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import strtri

from coldstart_gym._util.arrays import Floats32, Ints, is_among
from coldstart_gym._util.memo import Memo
from coldstart_gym.metrics import largest_columns
from coldstart_gym.models.tastes.evidence import Evidence
from coldstart_gym.models.tastes.inference import TastePosterior
from coldstart_gym.models.tastes.observations import Observations, factorise, observe, within_limit
from coldstart_gym.models.tastes.parameters import LIKED, SEEN, Tastes
from coldstart_gym.models.tastes.scoring import times_columns
from coldstart_gym.models.tastes.singled_out import SEARCHED_PER_SET
from coldstart_gym.models.tastes.tables import TasteTables
from coldstart_gym.models.tastes.topic_parameters import TopicParameters
from coldstart_gym.models.topic_verdicts import TopicVerdict
from coldstart_gym.topics import Topic

LEAST_LIKE_RATE = 0.05  # wherever an item's like rate divides
LEVEL_ITEMS = 128  # the best-liked items, on which a user's level is measured
REMEMBERED_TOPICS = 1024
REMEMBERED_FACTORISATIONS = 12


TopicAnswers = dict[Topic, TopicVerdict]


class Answered(NamedTuple):
    """One user's O observations of items and N of topics, factorised.

    Attributes:
        items, variables: [O] what the former observe.
        topics: [N] the numbers of the latter.
        item_whitening: [O, O] whitens a variable's covariances with the items' observations.
        whitened_taps: [O, N] the taps' covariances with those, whitened.
        topic_whitening: [N, N] whitens what the items leave of a variable's covariances with the taps.
    """

    items: Ints
    variables: Ints
    topics: Ints
    item_whitening: Floats32
    whitened_taps: Floats32
    topic_whitening: Floats32

    def whiten(self, by_items: Floats32, with_taps: Floats32) -> Floats32:
        """[M, O + N] some variables' whitened covariances with all observations.

        Args:
            by_items: [M, O] those with the items, already whitened.
            with_taps: [M, N] their covariances with the taps.
        """
        return np.hstack([by_items, (with_taps - by_items @ self.whitened_taps) @ self.topic_whitening.T])


class TopicPosterior(NamedTuple):
    """What follows from one user's answers about topics.

    Attributes:
        factors: [K] an item's lift is these times its loadings, plus the `member_lifts` of its topics.
        member_lifts: [N] of the answered topics.
        boosts: what the scores of each liked topic's items are then multiplied by. The greatest counts.
        rejected: the topics whose items keep hardly any of their score.
        shared_lift: is added to every item's lift, to keep the user's level at `min_topic_level`.
    """

    factors: Floats32
    member_lifts: Floats32
    boosts: dict[Topic, float]
    rejected: list[Topic]
    answered: Answered
    shared_lift: float = 0.0


class TopicReader:
    """Reads answers about the topics of one model."""

    def __init__(self, tastes: Tastes, parameters: TopicParameters, tables: TasteTables) -> None:
        self.parameters = parameters
        self.settings = tastes.settings
        self._tables = tables
        # [3, I] a variable's covariance with a tap, over that of liking the item. Opinions are taken to have none.
        self._scales = tables.mixtures[:, :, SEEN] / tastes.statistics.like_rate.clip(LEAST_LIKE_RATE)
        self._usual = self._scales * parameters.like_probabilities
        self._most_likes = parameters.like_probabilities.max()
        self._level_items = largest_columns(parameters.like_probabilities[None], LEVEL_ITEMS)[0]
        self._most_liked: Memo[Ints] = Memo(REMEMBERED_TOPICS)
        self._factorisations: Memo[Answered] = Memo(REMEMBERED_FACTORISATIONS)
        self.noise: Floats32 = (
            self.settings.topic_noise
            + self.settings.topic_sampling_noise / tastes.users
            + self.settings.topic_misfit_noise * parameters.covariances.diagonal()
        )

    def with_answered(self, variables: Ints | int, items: Ints, topics: Ints | slice = slice(None)) -> Floats32:
        """[M, N] the covariance of some answered `variables` of `items` [M] with the taps on `topics` [N]."""
        covariances = self.parameters.with_items(items, topics, answered=True)
        covariances *= self._scales[variables, items][:, None]
        return covariances

    def expected_taps(self, posterior: TastePosterior, evidence: Evidence, row: int, topics: Ints | slice) -> Floats32:
        """[N] what a user's answers about items predict. An answer reaches a topic as it reaches a linked item."""
        count = evidence.counts[row]
        covariances = self.with_answered(SEEN, evidence.items[row, :count].astype(np.int64), topics)
        return np.asarray(self.parameters.tap_rates[topics] + posterior.link_weights[row, :count, SEEN] @ covariances)

    def condition(
        self, posterior: TastePosterior, evidence: Evidence, row: int, answers: TopicAnswers
    ) -> TopicPosterior:
        """Take a user's `answers`, and correct their `posterior` for what the topics now explain in place of items."""
        measured = sorted((topic.number, verdict) for topic, verdict in answers.items() if topic.number is not None)
        numbers = np.array([number for number, _ in measured], np.int64)
        taps = np.array([verdict >= TopicVerdict.TAPPED for _, verdict in measured], np.float32)
        surprises = taps - self.expected_taps(posterior, evidence, row, numbers).clip(0, 1)

        tables = self._tables
        parameters = self.parameters
        user = within_limit(evidence.select(np.array([row])), self.settings.max_observations)
        observations = Observations.empty(tables, user)
        count = observe(observations, tables, user, 0)
        entries, items, variables = (column[:count] for column in observations[:3])
        # Reasons try out other answers to the same questions, which need no new factorisation.
        key = (items.tobytes(), variables.tobytes(), numbers.tobytes())
        answered = self._factorisations.get(key, lambda: self._factorised(observations, count, numbers))
        weights = answered.topic_whitening.T @ (answered.topic_whitening @ surprises)

        corrections = -answered.item_whitening.T @ (answered.whitened_taps @ weights)
        posterior.tastes[row, : tables.rank] += corrections @ tables.columns[variables, items, : tables.rank]
        along_links = corrections[:, None] * tables.mixtures[variables, items]
        np.add.at(posterior.link_weights[row], entries, along_links)

        member_lifts = (weights * parameters.member_lifts[numbers]).astype(np.float32)
        factors = weights @ parameters.topic_loadings[numbers]
        boosts = {topic: self._boost(topic, own) for topic, own in answers.items() if own >= TopicVerdict.TAPPED}
        rejected = [topic for topic, verdict in answers.items() if verdict is TopicVerdict.REJECTED]
        by_topics = TopicPosterior(factors, member_lifts, boosts, rejected, answered)
        if not len(numbers):
            return by_topics
        shortfall = self.settings.min_topic_level - self._level(posterior.tastes[[row]], by_topics)
        return by_topics._replace(shared_lift=max(shortfall, 0.0))

    def _level(self, tastes: Floats32, by_topics: TopicPosterior) -> float:
        """How many of the best-liked items a user with these `tastes` [1, R] should like, against the average user.

        Each topic that is left alone lowers it. On sparse data the linear estimate then falls below zero, and the
        best-liked items would come last.
        """
        items = self._level_items
        likes = times_columns(tastes, self._tables.columns[LIKED], items)[0] + self.shifts(by_topics, LIKED, items)
        usual = self._usual[LIKED, items].sum()
        return float(likes.sum() / usual) if usual > 0 else 1.0

    def _factorised(self, observations: Observations, count: int, numbers: Ints) -> Answered:
        """The first `count` observations of items, together with taps on the topics with these `numbers`."""
        factorise(observations, self._tables, count)
        items, variables = observations.items[:count], observations.variables[:count]
        item_whitening = _inverse_of_lower(observations.cholesky[:count, :count])
        whitened = item_whitening @ self.with_answered(variables, items, numbers)

        # Items and topics are measured apart, so the items may seem to explain more than all of a tap's variance.
        left = self.parameters.covariances[numbers[:, None], numbers] - whitened.T @ whitened
        deviations = np.sqrt(self.noise[numbers])
        variances, directions = np.linalg.eigh(left / np.outer(deviations, deviations))
        whitening = (directions / np.sqrt(variances.clip(0) + 1)).T / deviations
        return Answered(items, variables, numbers, item_whitening, whitened, whitening)

    def most_liked(self, topic: Topic) -> Ints:
        """The first of a topic's items, in the order of how many people like them."""

        def work_out() -> Ints:
            likes = self.parameters.like_probabilities[topic.positions]
            leaders = largest_columns(likes[None], SEARCHED_PER_SET)[0]
            return np.asarray(topic.positions[leaders[np.argsort(-likes[leaders], kind="stable")]])

        return self._most_liked.get(topic, work_out)

    def shifts(self, posterior: TopicPosterior, variable: int, items: Ints) -> Floats32:
        """[M] what a user's taps add to the expected value of a variable of each of `items` [M]."""
        lifts: Floats32 = times_columns(posterior.factors[None], self.parameters.item_loadings, items)[0]
        lifts += self.parameters.by_membership(items, posterior.answered.topics, posterior.member_lifts, summed=True)
        lifts += posterior.shared_lift
        lifts *= self._usual[variable, items]
        return lifts

    def adjust(self, values: Floats32, posterior: TopicPosterior, variable: int, items: Ints) -> None:
        """Apply a user's `boosts` to the `values` [M] of `items`. One that is raised starts from a little above 0."""
        if not (posterior.boosts or posterior.rejected):
            return
        boosts = self._boosts(posterior, items)
        places = np.flatnonzero(boosts != 1)
        boosts = boosts[places]
        least = (boosts > 1) * self._usual[variable, items[places]] * self.settings.min_probability_share
        values[places] += (boosts - 1) * np.maximum(values[places], least)

    def _boosts(self, posterior: TopicPosterior, items: Ints) -> Floats32:
        """[M] above 1 in the topics that a user likes, and near 0 in rejected ones.

        Most people who like westerns also like the classics, so by the covariances alone "I like westerns" would
        bring a list of classics.
        """
        listed = {topic.number: boost for topic, boost in posterior.boosts.items() if topic.number is not None}
        numbers, values = np.array(list(listed), np.int64), np.array(list(listed.values()), np.float32)
        boosts = np.maximum(self.parameters.by_membership(items, numbers, values, summed=False), 1)
        for topic, boost in posterior.boosts.items():
            if topic.number is None:
                np.maximum(boosts, boost, out=boosts, where=is_among(items, topic.positions))
        for topic in posterior.rejected:
            boosts[is_among(items, topic.positions)] = self.settings.rejected_topic_share
        return boosts

    def _boost(self, topic: Topic, verdict: TopicVerdict) -> float:
        """What the scores of a liked topic's items are multiplied by. A favourite's best items reach the top."""
        if verdict is not TopicVerdict.NAMED:
            return self.settings.tapped_topic_boost
        last_of_best = self.most_liked(topic)[: self.settings.named_topic_items][-1]
        boost = self._most_likes / max(self.parameters.like_probabilities[last_of_best], 1e-12)
        return float(min(max(boost, self.settings.min_named_topic_boost), self.settings.max_named_topic_boost))


def _inverse_of_lower(lower: Floats32) -> Floats32:
    """Whatever stands above the diagonal is ignored."""
    return np.asarray(strtri(np.tril(lower), lower=True)[0] if len(lower) else lower)
