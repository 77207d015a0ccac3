"""Items, recommendations and answers as the API shows them."""

from collections.abc import Collection, Sequence
from typing import Any, cast

import numpy as np

from coldstart_gym._util.text import printable
from coldstart_gym.agents.serving.answers import Answer
from coldstart_gym.agents.serving.interview import Interview
from coldstart_gym.agents.serving.recommendations import Reason, Recommendation
from coldstart_gym.agents.serving.transcript import ids_in
from coldstart_gym.agents.serving.web.public_attributes import Public
from coldstart_gym.agents.serving.web.replies import (
    AnswerCard,
    AttributeSummary,
    ItemCard,
    QuestionCard,
    ReactionCard,
    ReasonCard,
    RecommendationCard,
)
from coldstart_gym.agents.serving.web.settings import web_address
from coldstart_gym.agents.serving.web.topic_names import topic_name
from coldstart_gym.agents.serving.web.words import Words
from coldstart_gym.catalogue import Catalogue, ItemId
from coldstart_gym.catalogue.attributes import Labels, without_ancestors
from coldstart_gym.catalogue.translations import english_name
from coldstart_gym.topics import Topic

# An item shows the labels of the first attribute whose name has one of these words, in this order.
CAPTION_WORDS = ("author", "artist", "genre", "brand", "categor", "department", "tag")
MAX_LABELS = 3
MAX_FILTER_VALUES = 100
MAX_EXAMPLES = 4
CACHED_CARDS = 20_000
_REASONS_BY_REACTION = {"clicked": "reasons.looked", "viewed": "reasons.looked", "owned": "reasons.owned"}


class Cards:
    """Shows the items and topics that are `public`. A card is kept for its next use, and must not be changed.

    Args:
        popular: the ids of the items that may be called popular.
    """

    def __init__(self, public: Public, popular: Collection[ItemId], words: Words) -> None:
        self._catalogue = public.catalogue
        self._shown = public.shelf.shown
        self._topics = public.topics
        self._fitted_topics = public.model.topics
        self._popular = popular
        self._words = words
        self._captions = _captions(public.catalogue)
        self._cards: dict[int, ItemCard] = {}
        self._topic_names: dict[str, str] = {}
        self._topic_names = {topic.id: self.topic_name(topic) for topic in public.topics.values()}

    def at(self, position: int) -> ItemCard:
        """By position. Of an item that is not on show, nothing is left but its id."""
        if position not in self._cards:
            if len(self._cards) == CACHED_CARDS:
                self._cards.clear()
            self._cards[position] = self._new_card(position)
        return self._cards[position]

    def item(self, item: object) -> ItemCard:
        """By id."""
        return self.at(self._catalogue.position(item))

    def topic_name(self, topic: Topic) -> str:
        """In the page's words."""
        known = self._topic_names.get(topic.id)
        # An unlisted topic is named after no item, and finding it again would take a pass over its items.
        fitted = None if topic.number is None else self._fitted_topics.find(topic.id)
        return known or topic_name(topic, fitted or topic, self._catalogue, self._words)

    def topic(self, topic: Topic, examples: Sequence[ItemId] | None = None) -> QuestionCard:
        """With its own examples, unless others are given."""
        shown = topic.examples[:MAX_EXAMPLES] if examples is None else examples
        return QuestionCard(
            id=topic.id,
            title=self.topic_name(topic),
            labels=[],
            image=None,
            examples=[self.item(example) for example in shown],
            size=len(topic.positions),
        )

    def question(self, subject: Any, interview: Interview) -> QuestionCard:
        """About an item, two items or a topic."""
        if topic := self._topics.find(subject):
            return self.topic(topic, interview.examples(topic, MAX_EXAMPLES))
        first, *others = map(self.item, ids_in(subject))
        return cast(QuestionCard, {**first, "versus": others[0]} if others else first)

    def answers(self, interview: Interview, *, topics: bool) -> list[AnswerCard]:
        """The answers so far, about the items that the model still has and, if wanted, about topics."""
        return [
            self._answer(answer, interview)
            for answer in interview.answers
            if all(map(self._is_item, answer.ids)) or (topics and answer.item in self._topics)
        ]

    def reactions(self, interview: Interview) -> list[ReactionCard]:
        """The reactions so far, to the items that the model still has."""
        return [
            ReactionCard(item=self.item(reaction.item), reaction=reaction.kind, time=reaction.time)
            for reaction in interview.reactions
            if self._is_item(reaction.item)
        ]

    def recommendation(self, recommendation: Recommendation, liked: set[Any], *, topics: bool) -> RecommendationCard:
        """`liked` has the ids of the items that the user likes. Without `topics`, only the sentence may name one."""
        reasons = [reason for reason in recommendation.reasons if self._is_on_show(reason.item)]
        if recommendation.item in liked:
            sentence = self._words.say("reasons.again")
        elif reasons:
            sentence = self._sentence(reasons[0], liked)
        else:
            sentence = self._words.say(
                "reasons.popular" if recommendation.item in self._popular else "reasons.unexplained"
            )
        because = [
            ReasonCard(id=str(reason.item), title=self._title(reason), answer=reason.answer, weight=reason.weight)
            for reason in reasons
            if topics or self._is_item(reason.item)
        ]
        return {**self.item(recommendation.item), "score": recommendation.score, "reason": sentence, "because": because}

    def _answer(self, answer: Answer, interview: Interview) -> AnswerCard:
        is_preference = len(answer.ids) > 1 and answer.value is not None
        return AnswerCard(
            item=self.question(answer.item, interview),
            answer=self.item(answer.value)["id"] if is_preference else answer.value,
            arrival=answer.arrival,
            skipped=answer.skipped,
        )

    def _new_card(self, position: int) -> ItemCard:
        catalogue = self._catalogue
        item = str(catalogue.ids[position])
        title = printable(self._words.say("untitled", id=item) if catalogue.titles is None else item)
        if not self._shown[position]:
            return ItemCard(id=item, title=title, labels=[], image=None)
        labels = [] if self._captions is None else without_ancestors(self._captions[position])
        return ItemCard(
            id=item,
            title=title if catalogue.titles is None else printable(catalogue.title(position)),
            labels=[printable(label) for label in labels[:MAX_LABELS]],
            image=web_address(catalogue.image(position)),
        )

    def _sentence(self, reason: Reason, liked: set[Any]) -> str:
        if not self._is_item(reason.item):
            key = "reasons.topic"
        elif reason.item in liked:
            key = "reasons.liked"
        else:
            key = _REASONS_BY_REACTION.get(reason.answer, "reasons.answered")
        return self._words.say(key, title=self._title(reason))

    def _title(self, reason: Reason) -> str:
        if self._is_item(reason.item):
            return self.item(reason.item)["title"]
        return self.topic_name(self._topics[str(reason.item)])

    def _is_on_show(self, subject: object) -> bool:
        position = self._catalogue.index.find(subject)
        return subject in self._topics if position is None else bool(self._shown[position])

    def _is_item(self, item: object) -> bool:
        return self._catalogue.index.find(item) is not None


def attribute_summaries(public: Public) -> list[AttributeSummary]:
    """What `where` can filter by."""
    catalogue = public.catalogue
    summaries = []
    for name in catalogue.attributes.labels:
        commonest = list(catalogue.filters.label_index(name).counts)[:MAX_FILTER_VALUES]
        summaries.append(AttributeSummary(name=name, values=commonest))
    for name, numbers in catalogue.attributes.numbers.items():
        known = numbers[np.isfinite(numbers) & public.shelf.shown]
        if known.size:
            summaries.append(AttributeSummary(name=name, values=[], range=[float(known.min()), float(known.max())]))
    return summaries


def _captions(catalogue: Catalogue) -> Labels | None:
    for word in CAPTION_WORDS:
        for name, labels in catalogue.attributes.labels.items():
            if word in english_name(name):
                return labels
    return None
