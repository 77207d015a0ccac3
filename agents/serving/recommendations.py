"""One person's best items, and the answers behind each."""

from collections.abc import Iterable
from itertools import compress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.serving.answers import AnswerLog, Entry
from coldstart_gym.agents.serving.scope import ItemScope
from coldstart_gym.catalogue import ItemId
from coldstart_gym.interfaces import Arrival, Scores, UserModel
from coldstart_gym.models.tastes.beliefs import TasteBeliefs
from coldstart_gym.models.tastes.model import DEFAULT_ADVENTURE, TasteModel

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


class RankedItems(NamedTuple):
    """M items, best first.

    Attributes:
        positions, scores: [M]
        factors: [M] by which the model's own scores have been multiplied, if they have.
    """

    positions: Ints
    scores: Scores
    factors: Scores | None


def checked_adventure(model: UserModel, adventure: Any) -> float:
    """`adventure`, if the model can rank by it."""
    if not isinstance(adventure, (float, Real)) or not 0 <= adventure <= 1:  # type: ignore[operator]
        raise InputError(f"adventure must be a number from 0 to 1, not {adventure!r}")
    if adventure != DEFAULT_ADVENTURE and not model.has_part(TasteModel):
        raise InputError(f"{model.name} has no tastes, so adventure cannot be set: fit a model to ratings")
    return float(adventure)


def rank(log: AnswerLog, count: int, scopes: Iterable[ItemScope], adventure: float) -> RankedItems:
    """The `count` best items that lie in all of the `scopes`. Of equal ones, the earliest in the catalogue."""
    model = log.model
    allowed = np.ones(model.items, np.bool_)
    for scope in scopes:
        if scope.allowed is not None:
            allowed &= scope.allowed
    allowed[log.settled_items()] = False

    scores = log.episodes.beliefs.scores(np.arange(model.items))[0]
    factors = None
    if adventure != DEFAULT_ADVENTURE:
        factors = model.part(TasteModel).adventure_weights(adventure)
        scores = scores * factors

    if 0 < count < len(scores):
        allowed &= scores >= np.partition(np.where(allowed, scores, -np.inf), -count)[-count]
    leaders = np.flatnonzero(allowed)
    positions = leaders[np.argsort(-scores[leaders], kind="stable")[:count]]
    return RankedItems(positions, scores[positions], None if factors is None else factors[positions])


def explained(log: AnswerLog, ranking: RankedItems) -> list[Recommendation]:
    """The ranked items with their titles and reasons."""
    positions, scores, factors = ranking
    if not len(positions):
        return []
    catalogue = log.model.catalogue
    find_weights = _taste_contributions if log.model.has_part(TasteModel) else _leave_one_out
    entries, weights = find_weights(log, positions)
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
    """The answers that may serve as reasons: what the user likes or, if that is nothing, what they have rated.

    Nobody accepts "because you have not seen that" as a reason, and a dislike is a poor one.
    """
    questions = log.model.questions
    usable = [entry for entry in log.standing.values() if not isinstance(entry.topic, str)]
    if questions.items_per_question == 1:
        is_liked = questions.is_liking(np.array([entry.value for entry in usable]))
        if is_liked.any():
            return list(compress(usable, is_liked.tolist()))
    return [entry for entry in usable if log.answer_of(entry).is_opinion]


def _taste_contributions(log: AnswerLog, positions: Ints) -> tuple[list[Entry], Scores]:
    """T entries, and [T, M] what each adds to each item's score."""
    answered, weights = log.episodes.beliefs.part(TasteBeliefs).contributions(0, positions)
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
