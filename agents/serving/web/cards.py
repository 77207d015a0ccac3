"""Items, recommendations and answers as the API shows them."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from coldstart_gym._util.text import printable
from coldstart_gym.agents.serving.answers import Answer
from coldstart_gym.agents.serving.recommendations import Recommendation
from coldstart_gym.agents.serving.transcript import ids_in
from coldstart_gym.agents.serving.web.replies import (
    AnswerCard,
    AttributeSummary,
    ItemCard,
    QuestionCard,
    ReasonCard,
    RecommendationCard,
)
from coldstart_gym.agents.serving.web.settings import web_address
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import without_ancestors
from coldstart_gym.interfaces import Scores

# An item shows the labels of the first attribute whose name has one of these words, in this order.
CAPTION_WORDS = ("author", "artist", "genre", "brand", "categor", "department", "tag")
MAX_LABELS = 3
MAX_FILTER_VALUES = 100
# The best-known tenth of a catalogue counts as popular. In a small one, so do a hundred items or half of them.
POPULAR_SHARE = 0.1
POPULAR_ITEMS = 100
REASON_SENTENCES = {
    "clicked": "Because you looked at {}",
    "viewed": "Because you looked at {}",
    "owned": "Because you have {}",
}


class Cards:
    """Shows the items of one catalogue. Each item's card is made once, and must not be changed.

    Args:
        popularity: [I] any numbers that are higher for better-known items.

    Attributes:
        items: [I] by position.
    """

    def __init__(self, catalogue: Catalogue, popularity: Scores) -> None:
        self._catalogue = catalogue
        count = max(int(POPULAR_SHARE * len(catalogue)), min(POPULAR_ITEMS, len(catalogue) // 2))
        self._popular = set(catalogue.ids[np.argsort(-popularity, kind="stable")[:count]])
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

    def question(self, subject: Any) -> QuestionCard:
        """About an id, or about two."""
        first, *others = map(self.item, ids_in(subject))
        return {**first, "versus": others[0]} if others else cast(QuestionCard, first)

    def answer(self, answer: Answer) -> AnswerCard:
        """An earlier answer."""
        is_preference = len(answer.ids) > 1 and answer.value is not None
        return AnswerCard(
            item=self.question(answer.item),
            answer=self.item(answer.value)["id"] if is_preference else answer.value,
            arrival=answer.arrival,
            skipped=answer.skipped,
        )

    def recommendation(self, recommendation: Recommendation, liked: set[Any]) -> RecommendationCard:
        """`liked` has the ids of the items that the user likes."""
        because = []
        for reason in recommendation.reasons:
            card = self.item(reason.item)
            because.append(ReasonCard(id=card["id"], title=card["title"], answer=reason.answer, weight=reason.weight))
        if recommendation.item in liked:
            sentence = "Have it again"
        elif because and recommendation.reasons[0].item in liked:
            sentence = f"Because you like {because[0]['title']}"
        elif because:
            template = REASON_SENTENCES.get(because[0]["answer"], "Follows from your answer on {}")
            sentence = template.format(because[0]["title"])
        else:
            sentence = "Popular with many people" if recommendation.item in self._popular else "Worth a try"
        return {**self.item(recommendation.item), "score": recommendation.score, "reason": sentence, "because": because}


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
            if word in name.casefold():
                return labels
    return [()] * len(catalogue)
