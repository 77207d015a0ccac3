"""Each recorded answer beside what the taste model expected before that turn."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.record.answer_records import RecordedAnswer, RecordedInterview
from coldstart_gym.interfaces import Arrival
from coldstart_gym.models.tastes.beliefs import TasteBeliefs
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.models.tastes.parameters import LIKED, SEEN
from coldstart_gym.questions import SKIPPED, UNSEEN

INTERVIEWS_PER_BLOCK = 128  # each user of a block is scored on the items of all of them


class Replay(NamedTuple):
    """N answers, each about S items.

    Attributes:
        items: [N, S] positions.
        arrivals, answers: [N] the answers are as `Beliefs` take them, and none is a skip.
        seen, liked, ratings: [N, S] the probabilities of knowing and of liking, and the rating, that were expected.
    """

    items: Ints
    arrivals: NDArray[np.str_]
    answers: Floats
    seen: Floats
    liked: Floats
    ratings: Floats


class _Entry(NamedTuple):
    row: int
    slot: int  # among the user's answers of this turn
    items: list[int]
    arrival: Arrival
    answer: float


def replay(model: TasteModel, interviews: Sequence[RecordedInterview]) -> Replay | None:
    """Go through the interviews turn by turn. None if they hold no answer that the model can use."""
    by_length = sorted(interviews, key=lambda interview: len(interview.turns))
    parts: list[Replay] = []
    for start in range(0, len(by_length), INTERVIEWS_PER_BLOCK):
        parts.extend(_replay_block(model, by_length[start : start + INTERVIEWS_PER_BLOCK]))
    return Replay(*map(np.concatenate, zip(*parts, strict=True))) if parts else None


def _replay_block(model: TasteModel, interviews: Sequence[RecordedInterview]) -> Iterator[Replay]:
    beliefs = model.beliefs(len(interviews))
    beliefs.reset(np.arange(len(interviews)))
    for turn in range(len(interviews[-1].turns)):
        entries = []
        for row, interview in enumerate(interviews):
            if turn < len(interview.turns):
                entries += _entries(model, row, interview.turns[turn])
        if not entries:
            continue
        rows, slots, items, arrivals, answers = map(np.array, zip(*entries, strict=True))
        distinct, columns = np.unique(items, return_inverse=True)
        cells = rows[:, None], columns.reshape(items.shape)
        seen = beliefs.probabilities(SEEN, distinct)[cells]
        liked = beliefs.probabilities(LIKED, distinct)[cells]
        part = Replay(items, arrivals, answers, seen, liked, beliefs.ratings(distinct)[cells])
        _update(beliefs, rows, slots, part)
        yield part


def _entries(model: TasteModel, row: int, answers: list[RecordedAnswer]) -> list[_Entry]:
    """Without skips, and without whatever the model no longer has: an item, or a rating on another scale."""
    entries: list[_Entry] = []
    for answer in answers:
        ids = [answer.item, answer.versus][: model.questions.items_per_question]
        items = [position for position in map(model.catalogue.index.find, ids) if position is not None]
        value = _value(model, answer)
        if len(items) == len(ids) and not np.isnan(value):
            entries.append(_Entry(row, len(entries), items, answer.arrival, value))
    return entries


def _value(model: TasteModel, answer: RecordedAnswer) -> float:
    questions = model.questions
    if np.isnan(answer.value):
        return SKIPPED
    if answer.arrival is Arrival.SCREEN:
        return float(model.tile_answers(np.array(answer.value == 1)))
    if answer.value == UNSEEN:
        return questions.unknown_answer
    try:
        value = questions.restored(answer.value)
        questions.check_within_scale(value)
    except InputError:
        return SKIPPED
    return value


def _update(beliefs: TasteBeliefs, rows: Ints, slots: Ints, turn: Replay) -> None:
    """Beliefs take one answer from each user at a time, all of which arrived in the same way."""
    for arrival in np.unique(turn.arrivals):
        has_arrival = turn.arrivals == arrival
        for slot in np.unique(slots[has_arrival]):
            chosen = has_arrival & (slots == slot)
            items = np.zeros((beliefs.size, turn.items.shape[1]), np.int64)
            items[rows[chosen]] = turn.items[chosen]
            answers = np.full(beliefs.size, SKIPPED)
            answers[rows[chosen]] = turn.answers[chosen]
            beliefs.update_items(items, answers, Arrival(arrival))
