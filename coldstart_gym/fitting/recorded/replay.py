"""Each recorded answer beside what the taste model expected before that turn."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from operator import attrgetter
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
from coldstart_gym.models.topic_verdicts import TopicVerdict, verdict_of
from coldstart_gym.questions import SKIPPED, UNSEEN
from coldstart_gym.topics import Topic

INTERVIEWS_PER_BLOCK = 128  # each user of a block is scored on the items of all of them


class ItemAnswers(NamedTuple):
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


class TopicTaps(NamedTuple):
    """Each [T]: how often a topic was `shown`, how often it was `tapped`, and how many taps were `expected`."""

    shown: Floats
    tapped: Floats
    expected: Floats


class Replay(NamedTuple):
    """What some interviews hold.

    Attributes:
        about_items: None if there are no such answers.
        likings: for each interview, the positions of each item that the user liked, and of each liked topic's items.
        used: how many answers the model could take.
    """

    about_items: ItemAnswers | None
    taps: TopicTaps
    likings: list[list[Ints]]
    used: int


class _Entry(NamedTuple):
    row: int
    slot: int  # among the user's answers of this turn
    items: list[int]
    arrival: Arrival
    answer: float


class _TopicEntry(NamedTuple):
    topic: Topic
    arrival: Arrival
    answer: float


def replay(model: TasteModel, interviews: Sequence[RecordedInterview]) -> Replay:
    """Go through the interviews turn by turn."""
    by_length = sorted(interviews, key=lambda interview: len(interview.turns))
    replayer = _Replayer(model)
    for start in range(0, len(by_length), INTERVIEWS_PER_BLOCK):
        replayer.play(by_length[start : start + INTERVIEWS_PER_BLOCK])
    parts = replayer.about_items
    about_items = ItemAnswers(*map(np.concatenate, zip(*parts, strict=True))) if parts else None
    return Replay(about_items, replayer.taps, replayer.likings, replayer.used)


class _Replayer:
    """Gathers the fields of a `Replay`."""

    def __init__(self, model: TasteModel) -> None:
        self.model = model
        self.about_items: list[ItemAnswers] = []
        self.taps = TopicTaps(*np.zeros((3, len(model.tastes.topics or ()))))
        self.likings: list[list[Ints]] = []
        self.used = 0
        self._find_topic = cache(model.topics.find)

    def play(self, interviews: Sequence[RecordedInterview]) -> None:
        """Of these `interviews`, the last is the longest."""
        beliefs = self.model.beliefs(len(interviews))
        beliefs.reset(np.arange(len(interviews)))
        likings: list[list[Ints]] = [[] for _ in interviews]
        for turn in range(len(interviews[-1].turns)):
            turns = {row: own.turns[turn] for row, own in enumerate(interviews) if turn < len(own.turns)}
            about_topics = {row: self._topic_entries(answers) for row, answers in turns.items()}
            about_items = [entry for row, answers in turns.items() for entry in _entries(self.model, row, answers)]
            self.used += len(about_items) + sum(map(len, about_topics.values()))

            # A screen's tiles are all expected before any of them is answered.
            for row, entries in about_topics.items():
                self._count_taps(beliefs, row, entries)
                likings[row] += [entry.topic.positions for entry in entries if self._is_liked(entry)]
            if about_items:
                self._take_items(beliefs, about_items, likings)
            for row, entries in about_topics.items():
                for arrival, alike in groupby(entries, attrgetter("arrival")):
                    topics, _, answers = zip(*alike, strict=True)
                    beliefs.update_topics(row, topics, np.array(answers), arrival)
        self.likings += likings

    def _take_items(self, beliefs: TasteBeliefs, entries: list[_Entry], likings: list[list[Ints]]) -> None:
        rows, slots, items, arrivals, answers = map(np.array, zip(*entries, strict=True))
        distinct, columns = np.unique(items, return_inverse=True)
        cells = rows[:, None], columns.reshape(items.shape)
        seen = beliefs.probabilities(SEEN, distinct)[cells]
        liked = beliefs.probabilities(LIKED, distinct)[cells]
        part = ItemAnswers(items, arrivals, answers, seen, liked, beliefs.ratings(distinct)[cells])
        _update(beliefs, rows, slots, part)
        self.about_items.append(part)
        if self.model.questions.about_single_items:
            for number in np.flatnonzero(self.model.questions.is_liking(answers)).tolist():
                likings[rows[number]].append(items[number])

    def _topic_entries(self, answers: list[RecordedAnswer]) -> list[_TopicEntry]:
        """Without skips, and without the topics that the model no longer has."""
        found = [(topic, answer) for answer in answers if (topic := self._find_topic(answer.item))]
        entries = [_TopicEntry(topic, answer.arrival, _value(self.model, answer)) for topic, answer in found]
        return [entry for entry in entries if not np.isnan(entry.answer)]

    def _is_liked(self, entry: _TopicEntry) -> bool:
        return verdict_of(self.model.questions, entry.answer, entry.arrival) >= TopicVerdict.TAPPED

    def _count_taps(self, beliefs: TasteBeliefs, row: int, entries: list[_TopicEntry]) -> None:
        """A volunteered topic was not shown, and says nothing about how many of those who see it would tap it."""
        shown = [e for e in entries if e.arrival is not Arrival.VOLUNTEERED and e.topic.number is not None]
        reader = beliefs.topic_reader
        if not shown or reader is None:
            return
        numbers = np.array([entry.topic.number for entry in shown])
        expected = _expected_taps(beliefs, row, numbers)
        least = self.model.tastes.settings.min_probability_share * reader.parameters.tap_rates[numbers]
        np.add.at(self.taps.shown, numbers, 1)
        np.add.at(self.taps.tapped, numbers, list(map(self._is_liked, shown)))
        np.add.at(self.taps.expected, numbers, expected.clip(least, 1))


def _expected_taps(beliefs: TasteBeliefs, row: int, topics: Ints) -> Floats:
    """[N] the probability that a user taps each of `topics` [N], given their answers about items and other topics."""
    reader = beliefs.topic_reader
    assert reader is not None
    by_items = reader.expected_taps(beliefs.posterior, beliefs.evidence, row, slice(None))
    verdicts = {topic.number: verdict for topic, verdict in beliefs.topic_answers.get(row, {}).items()}
    answered = np.array([number for number in verdicts if number is not None], np.int64)
    surprises = [(verdicts[number] >= TopicVerdict.TAPPED) - by_items[number] for number in answered.tolist()]
    covariances = reader.parameters.covariances
    weights = np.linalg.solve(covariances[np.ix_(answered, answered)] + np.diag(reader.noise[answered]), surprises)
    return np.asarray(by_items[topics] + covariances[np.ix_(topics, answered)] @ weights)


def _entries(model: TasteModel, row: int, answers: list[RecordedAnswer]) -> list[_Entry]:
    """Without skips, and without whatever the model no longer has: an item, or a rating on another scale."""
    entries: list[_Entry] = []
    for answer in answers:
        ids = [answer.item, answer.versus][: model.questions.items_per_question]
        items = [position for position in map(model.catalogue.index.find, ids) if position is not None]
        if len(items) == len(ids) and not np.isnan(value := _value(model, answer)):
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


def _update(beliefs: TasteBeliefs, rows: Ints, slots: Ints, turn: ItemAnswers) -> None:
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
