"""One person's best items, and the answers behind each."""

from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym.agents.serving.answers import AnswerLog, Entry
from coldstart_gym.agents.serving.scope import ItemScope
from coldstart_gym.catalogue import ItemId
from coldstart_gym.interfaces import Arrival, Scores
from coldstart_gym.lists import Ranking, adventure_weights, rank, strongest_reasons

# Beliefs without `contributions` are asked again without each answer, so only the latest ones are tried.
MAX_ANSWERS_LEFT_OUT = 30


class Reason(NamedTuple):
    """An answer that raised a recommendation.

    Attributes:
        item, title: what the answer was about. For a comparison, the preferred item.
        answer: in words, such as "5", "like" or "tapped".
        weight: how much it added to the score.
    """

    item: ItemId
    title: str
    answer: str
    weight: float


class Recommendation(NamedTuple):
    """An item with its score and its reasons, strongest first. One without reasons is there for its popularity."""

    item: ItemId
    title: str
    score: float
    reasons: list[Reason]


def ranked(log: AnswerLog, count: int, scopes: tuple[ItemScope, ItemScope], adventure: float) -> Ranking:
    """The list of `count` items that lie in both `scopes`, and that the user has not settled."""
    model = log.model
    allowed = scopes[0].allowed_but(log.settled_items(), model.items)
    if scopes[1].allowed is not None:
        allowed &= scopes[1].allowed
    scores = log.episodes.beliefs.scores(np.arange(model.items))[0]
    return rank(scores, allowed, count, adventure_weights(model.popularity, adventure))


def explained(log: AnswerLog, ranking: Ranking) -> list[Recommendation]:
    """The ranked items with their titles and reasons."""
    if not len(ranking.positions):
        return []
    catalogue = log.model.catalogue
    opinions = _opinions(log)
    sources, lifts = _lifts(log, opinions, ranking.positions)
    lifts = lifts * ranking.weights
    recommendations = []
    for column, rows in enumerate(strongest_reasons(lifts)):
        reasons = [_reason(log, sources[row], opinions[sources[row]], lifts.item(row, column)) for row in rows]
        position = ranking.positions.item(column)
        score = ranking.scores.item(column)
        recommendations.append(Recommendation(catalogue.ids[position], catalogue.title(position), score, reasons))
    return recommendations


def _opinions(log: AnswerLog) -> dict[int, Entry]:
    """The answers that may serve as reasons, by item: what the user likes or, if that is nothing, what they have rated.

    Nobody accepts "because you have not seen that" as a reason, and a dislike is a poor one.
    """
    return log.liked() or {
        entry.items[0]: entry for entry in log.standing.values() if entry.items and entry.answer.is_opinion
    }


def _lifts(log: AnswerLog, opinions: dict[int, Entry], positions: Ints) -> tuple[list[int], Scores]:
    """T of the items in `opinions`, and [T, M] what the answer about each adds to the scores at `positions`."""
    beliefs = log.episodes.beliefs
    if (contributions := beliefs.contributions(0, positions)) is not None:
        answered, lifts = contributions
        rows = [row for row, item in enumerate(answered.tolist()) if item in opinions]
        return answered[rows].tolist(), lifts[rows]

    sources = list(opinions)[-MAX_ANSWERS_LEFT_OUT:]
    scores = beliefs.scores(positions)[0]
    lifts = np.empty((len(sources), len(positions)))
    for row, source in enumerate(sources):
        lifts[row] = scores - log.without(opinions[source].key).episodes.beliefs.scores(positions)[0]
    return sources, lifts


def _reason(log: AnswerLog, source: int, entry: Entry, lift: float) -> Reason:
    model = log.model
    words = "tapped" if entry.answer.arrival is Arrival.SCREEN else model.questions.describe_liking(entry.value)
    return Reason(model.catalogue.ids[source], model.catalogue.title(source), words, lift)
