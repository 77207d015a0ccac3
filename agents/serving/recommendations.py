"""One person's best items, and the answers behind each."""

from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym.agents.serving.answers import AnswerLog, Entry
from coldstart_gym.catalogue import ItemId
from coldstart_gym.interfaces import Arrival, Scores
from coldstart_gym.models.fitted import has_tastes, taste_beliefs_of

MAX_REASONS = 3
LEAST_SHARE = 0.25  # of the strongest reason's weight; an answer that adds less is not worth naming
# A model without tastes is asked again without each answer, so only the latest ones are tried.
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


def best_positions(scores: Scores, allowed: Flags, count: int) -> Ints:
    """The `count` allowed items [I] with the highest scores [I], best first, and of equal ones the earliest."""
    if 0 < count < len(scores):
        least = np.partition(np.where(allowed, scores, -np.inf), -count)[-count]
        allowed = allowed & (scores >= least)
    leaders = np.flatnonzero(allowed)
    return leaders[np.argsort(-scores[leaders], kind="stable")[:count]]


def explained(log: AnswerLog, positions: Ints, scores: Scores, factors: Scores | None) -> list[Recommendation]:
    """The items at `positions` [M], with their `scores` [M] and reasons.

    Args:
        factors: [M] by which the model's own scores have been multiplied, if they have.
    """
    catalogue = log.model.catalogue
    find_weights = _taste_contributions if has_tastes(log.model) else _leave_one_out
    entries, weights = find_weights(log, positions) if len(positions) else ([], np.empty((0, 0)))
    if factors is not None:
        weights = weights * factors
    strongest = np.argsort(-weights, axis=0, kind="stable")[:MAX_REASONS]

    recommendations = []
    for column, position in enumerate(positions.tolist()):
        ranked = [(entries[row], weights.item(row, column)) for row in strongest[:, column].tolist()]
        least = LEAST_SHARE * max(ranked[0][1], 0) if ranked else 0
        reasons = [_reason(log, entry, weight) for entry, weight in ranked if weight > least]
        score = scores.item(column)
        recommendations.append(Recommendation(catalogue.ids[position], catalogue.title(position), score, reasons))
    return recommendations


def _opinions(log: AnswerLog) -> list[Entry]:
    """The answers that may serve as reasons. Nobody accepts "because you have not seen that" as one."""
    usable = [entry for entry in log.standing.values() if not isinstance(entry.topic, str)]
    return [entry for entry in usable if log.answer_of(entry).is_opinion]


def _taste_contributions(log: AnswerLog, positions: Ints) -> tuple[list[Entry], Scores]:
    """T entries, and [T, M] what each adds to each item's score."""
    answered, weights = taste_beliefs_of(log.episodes.beliefs).contributions(0, positions)
    entry_about = {_main_item(entry): entry for entry in _opinions(log)}
    rows = [row for row, item in enumerate(answered.tolist()) if item in entry_about]
    return [entry_about[item] for item in answered[rows].tolist()], weights[rows]


def _leave_one_out(log: AnswerLog, positions: Ints) -> tuple[list[Entry], Floats]:
    """T entries, and [T, M] how much lower each item's score would be without each."""
    entries = _opinions(log)[-MAX_ANSWERS_LEFT_OUT:]
    scores = log.episodes.beliefs.scores(positions)[0]
    weights = np.empty((len(entries), len(positions)))
    for row, entry in enumerate(entries):
        weights[row] = scores - log.without(entry.topic).episodes.beliefs.scores(positions)[0]
    return entries, weights


def _main_item(entry: Entry) -> Any:
    if isinstance(entry.topic, tuple):
        return entry.topic[0] if entry.value == 1 else entry.topic[1]
    return entry.topic


def _reason(log: AnswerLog, entry: Entry, weight: float) -> Reason:
    words = log.model.questions.describe(entry.value)
    if entry.arrival is Arrival.SCREEN:
        words = "tapped"
    elif isinstance(entry.topic, tuple):
        words = "preferred"
    catalogue = log.model.catalogue
    position = _main_item(entry)
    return Reason(catalogue.ids[position], catalogue.title(position), words, weight)
