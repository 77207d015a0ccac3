"""One person's best items, and the answers behind each."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from coldstart_gym._util.arrays import Flags, Ints, is_among
from coldstart_gym.agents.serving.answers import AnswerLog, Entry
from coldstart_gym.agents.serving.reactions import WORDS, Reactions
from coldstart_gym.catalogue import ItemId
from coldstart_gym.interfaces import Arrival, Scores, UserModel
from coldstart_gym.lists import ListMaker, ListOptions, Shopper
from coldstart_gym.lists.reasons import closeness_of, likely_sources, reasons_among
from coldstart_gym.models.topic_verdicts import TopicVerdict
from coldstart_gym.questions import UNSEEN
from coldstart_gym.topics import Topic

# Likings that we prompted follow what we chose to show, so they must not drown the favourites that a user named.
TAP_STRENGTH = 0.5  # of one, against a favourite
MOST_TAP_SHARE = 0.25  # of all, against all favourites
MEMBER_CLOSENESS = 0.8  # of a topic to its own items: only a close relative is a better reason

_MAKERS: WeakKeyDictionary[UserModel, ListMaker] = WeakKeyDictionary()


class Reason(NamedTuple):
    """An answer that raised a recommendation.

    Attributes:
        item, title: the item or the topic that the answer was about. For a comparison, the preferred item.
        answer: in words, such as "5", "like", "tapped" or "clicked".
        weight: how much lower the model would score the recommendation without it.
    """

    item: ItemId
    title: str
    answer: str
    weight: float


class Recommendation(NamedTuple):
    """An item with its score and its reasons, closest first. It has none if no one answer accounts for it."""

    item: ItemId
    title: str
    score: float
    reasons: list[Reason]


def list_maker(model: UserModel) -> ListMaker:
    """The list stage for a model. It is made once, and lives as long as the model does."""
    if model not in _MAKERS:
        _MAKERS[model] = ListMaker(model.catalogue, model.audiences(), model.usual_scores())
    return _MAKERS[model]


def shopper_of(log: AnswerLog, reactions: Reactions) -> Shopper:
    """What a person's answers and reactions say that they like, have and refuse."""
    liked_items, liked_topics = log.liked(), _liked_topics(log)
    arrivals = [entry.answer.arrival for entry in (*liked_items.values(), *liked_topics.values())]
    named = arrivals.count(Arrival.VOLUNTEERED)
    tap_strength = TAP_STRENGTH
    if 0 < named < len(arrivals):
        tap_strength = min(TAP_STRENGTH, MOST_TAP_SHARE * named / (len(arrivals) - named))

    def strength(entry: Entry) -> float:
        return 1.0 if entry.answer.arrival is Arrival.VOLUNTEERED else tap_strength

    liked = {position: strength(entry) for position, entry in liked_items.items()}
    topics = [(topic.positions, strength(entry)) for topic, entry in liked_topics.items()]
    owned = reactions.positions("have_it")
    had = {*log.settled_items(), *owned}
    refused = {*reactions.positions("not_for_me"), *_rated_worst(log)}
    return Shopper(liked, had, refused, liked.keys() - owned, topics)


def _rated_worst(log: AnswerLog) -> list[int]:
    """Whoever gives a book one star wants its sequel no more than if they had said "not for me"."""
    questions = log.model.questions
    if not questions.about_single_items:
        return []
    worst = questions.worst_answer
    return [
        item
        for entry in log.standing.values()
        if entry.value == worst and entry.answer.is_opinion
        for item in entry.items
    ]


def _liked_topics(log: AnswerLog) -> dict[Topic, Entry]:
    return log.topics_with(TopicVerdict.TAPPED, TopicVerdict.NAMED)


class PersonalList:
    """The first `count` places of one person's list, less the first `offset` of them.

    Args:
        allowed: [I] the items that may be recommended.

    Attributes:
        positions: of the items, in the list's order.
    """

    def __init__(
        self, log: AnswerLog, reactions: Reactions, allowed: Flags, options: ListOptions, count: int, offset: int
    ) -> None:
        self._log = log
        self._maker = list_maker(log.model)
        shopper = shopper_of(log, reactions)
        self._effects = reactions.effects(set(log.settled_items()))
        if self._effects.items:
            strengths = zip(self._effects.items, self._effects.strengths.tolist(), strict=True)
            shopper = shopper._replace(liked={**shopper.liked, **{item: own for item, own in strengths if own > 0}})
        is_open = log.without_rejected(allowed)
        self._scored = self._maker.scored(self._score, self._singled_out, is_open, shopper, count)
        positions, scores = self._maker.make(self._scored, is_open, shopper, count, options)
        self.positions = positions[offset:]
        self._scores = scores[offset:]

    def keep_next(self, count: int, shown: Ints) -> None:
        """Shorten the list to the first `count` of its items that are not among those `shown`."""
        places = np.flatnonzero(np.isin(self.positions, shown, invert=True))[:count]
        self.positions, self._scores = self.positions[places], self._scores[places]

    def explained(self) -> list[Recommendation]:
        """The items with their titles and reasons."""
        catalogue = self._log.model.catalogue
        entries = zip(self.positions.tolist(), self._scores.tolist(), self._reasons(self.positions), strict=True)
        return [Recommendation(catalogue.ids[item], catalogue.title(item), score, own) for item, score, own in entries]

    def _score(self, items: Ints) -> Scores:
        scores: Scores = self._log.episodes.beliefs.scores(items)[0]
        if self._effects.items:
            scores = scores + self._effects.lifts(items, self._maker.usual_scores).sum(axis=0)
        return scores

    def _singled_out(self, is_open: Flags) -> Ints | None:
        by_answers = self._log.episodes.beliefs.singled_out(is_open)
        strangers = self._effects.strangers
        by_reactions = None if strangers is None else strangers.singled_out(is_open)
        return by_answers if by_answers is None or by_reactions is None else np.concatenate([by_answers, by_reactions])

    def _reasons(self, items: Ints) -> list[list[Reason]]:
        model = self._log.model
        opinions = _opinions(self._log)
        answered = np.array(list(opinions), np.int64)
        sources = np.concatenate([answered, self._effects.items]).astype(np.int64)
        topics = _liked_topics(self._log)
        if not ((len(sources) or topics) and len(items)):
            return [[] for _ in items]
        closeness = closeness_of(sources, items, self._maker.audiences, self._maker.relations)
        closeness[sources[:, None] == items] = 0  # a repeat purchase is no reason for itself
        tried = likely_sources(closeness[: len(answered)])
        entries = [opinions[source] for source in answered[tried].tolist()]

        rows = np.concatenate([tried, np.arange(len(answered), len(sources))])
        by_reactions = self._effects.lifts(items, self._maker.usual_scores)
        lifts = np.vstack([self._lifts(answered[tried], entries, items), by_reactions])
        words = [_in_words(model, entry) for entry in entries] + [WORDS.get(kind, "") for kind in self._effects.kinds]
        named = [(model.catalogue.ids[source], model.catalogue.title(source)) for source in sources[rows].tolist()]
        closeness = closeness[rows]

        if topics:
            # A tap moves other items too, but "because you like westerns" is no reason for a film that is not one.
            holds = np.array([is_among(items, topic.positions) for topic in topics])
            tried_topics = [topic for topic, own in zip(topics, holds, strict=True) if own.any()]
            closeness = np.vstack([closeness, MEMBER_CLOSENESS * holds[holds.any(axis=1)]], dtype=np.float32)
            lifts = np.vstack([lifts, self._topic_lifts(tried_topics, items)])
            words += [_in_words(model, topics[topic]) for topic in tried_topics]
            named += [(topic.id, topic.name) for topic in tried_topics]
        reasons = reasons_among(lifts, closeness, self._scored, self._maker.usual_scores, items)
        return [
            [Reason(*named[row], words[row], lifts.item(row, column)) for row in own]
            for column, own in enumerate(reasons)
        ]

    def _lifts(self, sources: Ints, entries: list[Entry], items: Ints) -> Scores:
        """[T, M] how much lower the `items` would score without each of the `entries`, which are about `sources`."""
        if not entries:
            return np.zeros((0, len(items)))
        beliefs = self._log.episodes.beliefs
        without = beliefs.scores_without(sources, items)
        if without is None:
            without = np.vstack([self._log.without(entry.key).episodes.beliefs.scores(items) for entry in entries])
        return beliefs.scores(items) - without

    def _topic_lifts(self, topics: list[Topic], items: Ints) -> Scores:
        """[T, M] how much lower the `items` would score had the user left each of the `topics` alone."""
        beliefs = self._log.episodes.beliefs
        if not topics:
            return np.zeros((0, len(items)))
        users = beliefs.select(np.zeros(1 + len(topics), np.int64))  # the first stays as it is
        for row, topic in enumerate(topics, 1):
            users.update_topics(row, [topic], np.array([UNSEEN]), Arrival.SCREEN)
        scores = users.scores(items)
        return scores[:1] - scores[1:]


def _opinions(log: AnswerLog) -> dict[int, Entry]:
    """The answers that may serve as reasons, by item: what the user likes or, if that is nothing, what they have rated.

    Nobody accepts "because you have not seen that" as a reason, and a dislike is a poor one.
    """
    liked = log.liked()
    if liked or _liked_topics(log):
        return liked
    return {entry.items[0]: entry for entry in log.standing.values() if entry.items and entry.answer.is_opinion}


def _in_words(model: UserModel, entry: Entry) -> str:
    return "tapped" if entry.answer.arrival is Arrival.SCREEN else model.questions.describe_liking(entry.value)
