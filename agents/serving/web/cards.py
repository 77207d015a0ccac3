"""Items, recommendations and answers as the API shows them."""

from collections.abc import Collection, Sequence
from typing import Any, cast

import numpy as np

from coldstart_gym._util.text import printable
from coldstart_gym.agents.serving.answers import Answer
from coldstart_gym.agents.serving.interview import Interview
from coldstart_gym.agents.serving.recommendations import Reason, Recommendation
from coldstart_gym.agents.serving.transcript import ids_in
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
from coldstart_gym.catalogue import Catalogue, ItemId
from coldstart_gym.catalogue.attributes import without_ancestors
from coldstart_gym.catalogue.translations import english_name
from coldstart_gym.topics import Topic, Topics

# An item shows the labels of the first attribute whose name has one of these words, in this order.
CAPTION_WORDS = ("author", "artist", "genre", "brand", "categor", "department", "tag")
MAX_LABELS = 3
MAX_FILTER_VALUES = 100
MAX_EXAMPLES = 4
TOPIC_SENTENCE = "Because you chose \u201c{}\u201d"  # in quotes, since a topic's name may be a whole phrase
REASON_SENTENCES = {
    "clicked": "Because you looked at {}",
    "viewed": "Because you looked at {}",
    "owned": "Because you have {}",
}


class Cards:
    """Shows the items and topics of one catalogue. Each item's card is made once, and must not be changed.

    Args:
        catalogue, topics: those that strangers may see.
        popular: the ids of the items that may be called popular.

    Attributes:
        items: [I] by position.
    """

    def __init__(self, catalogue: Catalogue, topics: Topics, popular: Collection[ItemId]) -> None:
        self._catalogue = catalogue
        self._topics = topics
        self._popular = popular
        self._unpublished = set(catalogue.ids[~catalogue.published])
        captions = _captions(catalogue)
        self.items = [
            ItemCard(
                id=str(item),
                title=printable(catalogue.label(position)),
                labels=[printable(label) for label in without_ancestors(captions[position])[:MAX_LABELS]],
                image=web_address(catalogue.image(position)),
            )
            for position, item in enumerate(catalogue.ids)
        ]

    def item(self, item: object) -> ItemCard:
        """By id."""
        return self.items[self._catalogue.position(item)]

    def topic(self, topic: Topic, examples: Sequence[ItemId] | None = None) -> QuestionCard:
        """With its own examples, unless others are given."""
        shown = topic.examples[:MAX_EXAMPLES] if examples is None else examples
        return QuestionCard(
            id=topic.id,
            title=printable(topic.name),
            labels=[],
            image=None,
            examples=[self.item(example) for example in shown],
            size=len(topic.positions),
        )

    def question(self, subject: Any, interview: Interview) -> QuestionCard:
        """About an item, two items or a topic."""
        if topic := self._topics.find(subject):
            return self.topic(topic, interview.examples(topic.id, MAX_EXAMPLES))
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
        reasons = [reason for reason in recommendation.reasons if reason.item not in self._unpublished]
        if recommendation.item in liked:
            sentence = "Have it again"
        elif reasons:
            sentence = self._sentence(reasons[0], liked)
        else:
            sentence = "Popular with many people" if recommendation.item in self._popular else "Worth a try"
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

    def _sentence(self, reason: Reason, liked: set[Any]) -> str:
        if not self._is_item(reason.item):
            template = TOPIC_SENTENCE
        elif reason.item in liked:
            template = "Because you like {}"
        else:
            template = REASON_SENTENCES.get(reason.answer, "Follows from your answer on {}")
        return template.format(self._title(reason))

    def _title(self, reason: Reason) -> str:
        return self.item(reason.item)["title"] if self._is_item(reason.item) else printable(reason.title)

    def _is_item(self, item: object) -> bool:
        return self._catalogue.index.find(item) is not None


def attribute_summaries(catalogue: Catalogue) -> list[AttributeSummary]:
    """What `where` can filter by."""
    summaries = []
    for name in catalogue.attributes.labels:
        commonest = list(catalogue.filters.label_index(name).counts)[:MAX_FILTER_VALUES]
        summaries.append(AttributeSummary(name=name, values=commonest))
    for name, numbers in catalogue.attributes.numbers.items():
        known = numbers[np.isfinite(numbers)]
        if known.size:
            summaries.append(AttributeSummary(name=name, values=[], range=[float(known.min()), float(known.max())]))
    return summaries


def _captions(catalogue: Catalogue) -> Sequence[Sequence[str]]:
    for word in CAPTION_WORDS:
        for name, labels in catalogue.attributes.labels.items():
            if word in english_name(name):
                return labels
    return [()] * len(catalogue)
