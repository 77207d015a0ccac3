"""`AnswerLog`: one person's answers in the order in which they came, and what the model makes of them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.serving.transcript import Step, Subject
from coldstart_gym.catalogue import ItemId
from coldstart_gym.episodes import Episodes
from coldstart_gym.interfaces import Arrival, UserModel
from coldstart_gym.questions import SKIPPED

MAX_ANSWERS = 20_000

_ARRIVALS = {
    "asked": Arrival.ASKED,
    "skipped": Arrival.ASKED,
    "screen": Arrival.SCREEN,
    "skipped screen": Arrival.SCREEN,
    "volunteered": Arrival.VOLUNTEERED,
}

# What an answer is about: an item's position, or a pair's in rising order. Text stands for ids that the model lacks.
Topic = int | tuple[int, int] | str


class Answer(NamedTuple):
    """An answer that stands.

    Attributes:
        item: the id, or for a comparison two.
        value: as it was given. None is "haven't seen it". For a tile it is True or False: tapped or not.
        arrival: "asked", "screen" or "volunteered". A tile that was changed into a full answer counts as asked.
    """

    item: Any
    value: Any
    arrival: Arrival
    skipped: bool

    @property
    def is_opinion(self) -> bool:
        """Whether it says what the user makes of the item, unlike a skip, "haven't seen it" or a tile left alone."""
        return _is_opinion(self.value)


class Entry(NamedTuple):
    """An answer as the model takes it, and its place in the steps."""

    topic: Topic
    value: float
    arrival: Arrival
    step: int
    place: int


class AnswerLog:
    """A later answer about an item replaces an earlier one. A log only grows: to edit one, build another.

    Args:
        prior: from the model's `prior_for`.
        open_questions: [Q] which questions may be asked. By default, all.

    Attributes:
        standing: the latest entry on each topic, oldest first.
        spent: the turns that the steps have cost.
        open_count: how many questions may still be asked.
    """

    def __init__(
        self, model: UserModel, prior: Floats | None, open_questions: Flags | None, steps: Iterable[Step] = ()
    ) -> None:
        self.model = model
        self.prior = prior
        self.open_questions = open_questions
        self.steps = list(steps)
        self.standing: dict[Topic, Entry] = {}
        self.spent = 0
        self._count = 0
        self._turn_question = np.empty(1, np.int64)
        self._turn_answer = np.empty(1)
        # A history has many answers, and few different ones. The type keeps True apart from 1.
        self._meanings: dict[tuple[Arrival, type, Any], tuple[float, Arrival]] = {}
        # Volunteered answers may outnumber any budget.
        self.episodes = Episodes.begin(model, len(model.questions), 1, prior)
        if open_questions is not None:
            self.episodes.mask[0] = open_questions
        for number, step in enumerate(self.steps):
            _check_count(self._count + len(step.items))
            self._note(step, self._entries_of(step, number))
        self.open_count = len(model.questions) if open_questions is None else int(np.count_nonzero(open_questions))
        if self.standing:
            self._learn(list(self.standing.values()))

    def with_steps(self, steps: Iterable[Step]) -> "AnswerLog":
        """The log of other steps."""
        return AnswerLog(self.model, self.prior, self.open_questions, steps)

    def extended(self, step: Step) -> "AnswerLog":
        """The log with one more step: this one, unless the step replaces an answer. An error leaves it as it was."""
        _check_count(self._count + len(step.items))
        entries = self._entries_of(step, len(self.steps))
        topics = {entry.topic for entry in entries}
        if len(topics) < len(entries) or not self.standing.keys().isdisjoint(topics):
            return self.with_steps([*self.steps, step])  # beliefs cannot forget a single answer
        try:
            self._learn(entries)
        except InputError:
            self.episodes = self.with_steps(self.steps).episodes
            raise
        self.steps.append(step)
        self._note(step, entries)
        return self

    def add_answer(self, question: int, item: ItemId, value: float) -> None:
        """`extended` for the usual turn, at half the cost: a checked answer to an open question about one item."""
        _check_count(self._count + 1)
        position = self.model.questions.items.item(question)
        self._turn_question[0] = question
        self._turn_answer[0] = value
        self.episodes.record(self._turn_question, self._turn_answer)
        self.standing[position] = Entry(position, value, Arrival.ASKED, len(self.steps), 0)
        self.steps.append(Step("asked", [item], [value]))
        self._count += 1
        self.spent += 1
        self.open_count -= 1

    def changed(self, entry: Entry, reply: Any) -> "AnswerLog":
        """The log with another reply in the place of an entry."""
        step = self.steps[entry.step]
        answers = list(step.answers)
        answers[entry.place] = reply
        steps = list(self.steps)
        steps[entry.step] = replace(step, how="asked" if step.how == "skipped" else step.how, answers=answers)
        return self.with_steps(steps)

    def without(self, topic: Topic) -> "AnswerLog":
        """The log without any answer on a topic. A step that had no other goes too."""
        steps = []
        for step in self.steps:
            kept = [place for place, subject in enumerate(step.items) if self.topic_of(subject) != topic]
            if kept:
                steps.append(step.select(kept))
        return self.with_steps(steps)

    def answer_of(self, entry: Entry) -> Answer:
        """An entry as it was given."""
        step = self.steps[entry.step]
        subject = step.items[entry.place]
        item = tuple(subject) if isinstance(subject, list) else subject
        reply = step.answers[entry.place]
        arrival = entry.arrival if self.was_tile(entry) else _ARRIVALS[step.how]
        return Answer(item, reply, arrival, _is_skip(step, reply))

    def was_tile(self, entry: Entry) -> bool:
        """Whether an entry's item was shown on a screen, whatever its answer is now."""
        return _ARRIVALS[self.steps[entry.step].how] is Arrival.SCREEN

    def news_in(self, step: Step) -> Step:
        """The part of a step that adds something. A form that is sent twice must not count twice."""
        news = []
        for place, (subject, reply) in enumerate(zip(step.items, step.answers, strict=True)):
            earlier = self.standing.get(self.topic_of(subject))
            if earlier is None or (_is_opinion(reply) and not self.answer_of(earlier).is_opinion):
                news.append(place)
        if not news:
            raise InputError(f"{step.items[0]!r} has been answered already: change() replaces an answer")
        return step.select(news)

    def settled_items(self) -> list[int]:
        """The positions of the items that the user has rated, tapped or skipped. Those are not recommended."""
        positions: list[int] = []
        for topic, _, _, number, place in self.standing.values():
            step = self.steps[number]
            if isinstance(topic, str) or not (_is_opinion(step.answers[place]) or step.how == "skipped"):
                continue
            if isinstance(topic, tuple):
                positions.extend(topic)
            else:
                positions.append(topic)
        return positions

    def missing(self) -> Iterator[Any]:
        """The answered ids that the model lacks."""
        for entry in self.standing.values():
            if isinstance(entry.topic, str):
                subject = self.steps[entry.step].items[entry.place]
                ids = subject if isinstance(subject, list) else [subject]
                yield from (item for item in ids if self.model.catalogue.index.find(item) is None)

    def topic_of(self, subject: Subject) -> Topic:
        """What a question is about."""
        find = self.model.catalogue.index.find
        is_pair = isinstance(subject, list)
        if is_pair != (self.model.questions.items_per_question == 2):
            raise InputError(f"a question here is about {'one id' if is_pair else 'two ids'}, not {subject!r}")
        if not isinstance(subject, list):
            position = find(subject)
            return str(subject) if position is None else position
        first, second = map(find, subject)
        if first is None or second is None:
            return repr(sorted(map(str, subject)))
        if first == second:
            raise InputError(f"a comparison is between two different ids, not {subject!r}")
        return min(first, second), max(first, second)

    def _entries_of(self, step: Step, number: int) -> list[Entry]:
        arrival = _ARRIVALS[step.how]
        topics = [self.topic_of(subject) for subject in step.items]
        meanings = self._meanings
        entries = []
        for place, (topic, reply) in enumerate(zip(topics, step.answers, strict=True)):
            if _is_skip(step, reply):
                meaning = SKIPPED, arrival
            elif self.model.questions.items_per_question == 2:
                meaning = self._preference(topic, reply), Arrival.ASKED
            elif (key := (arrival, type(reply), reply)) in meanings:
                meaning = meanings[key]
            else:
                meaning = self._meaning(reply, arrival)
                meanings[key] = meaning
            entries.append(Entry(topic, *meaning, number, place))
        return entries

    def _meaning(self, reply: Any, arrival: Arrival) -> tuple[float, Arrival]:
        """The answer that the model takes for a reply about one item, and how it counts as having arrived."""
        questions = self.model.questions
        if arrival is not Arrival.SCREEN:
            return questions.restored(reply), arrival
        if not isinstance(reply, bool):  # the user has since changed the tile into a full answer
            return questions.restored(reply), Arrival.ASKED
        return float(self.model.tile_answers(np.array(reply))), arrival

    def _preference(self, topic: Topic, reply: Any) -> float:
        if reply is None or not isinstance(topic, tuple):
            return self.model.questions.unknown_answer
        preferred = self.model.catalogue.index.find(reply)
        if preferred not in topic:
            raise InputError(f"the answer to a comparison must be the id of the preferred item, not {reply!r}")
        return float(preferred == topic[0])

    def _note(self, step: Step, entries: list[Entry]) -> None:
        self._count += len(entries)
        if step.how != "volunteered":
            self.spent += 1
        for entry in entries:
            self.standing.pop(entry.topic, None)
            self.standing[entry.topic] = entry

    def _learn(self, entries: list[Entry]) -> None:
        """Hand the entries to the beliefs, with one call for each run that arrived in the same way."""
        usable = [entry for entry in entries if not isinstance(entry.topic, str)]
        for arrival, group in groupby(usable, attrgetter("arrival")):
            run = list(group)
            items = np.array([entry.topic for entry in run], np.int64).reshape(len(run), -1)
            self.episodes.take(items, np.array([entry.value for entry in run]), arrival)
        self.open_count = int(np.count_nonzero(self.episodes.mask))


def _is_opinion(reply: object) -> bool:
    return reply is not None and reply is not False


def _is_skip(step: Step, reply: object) -> bool:
    return reply is None and step.how in ("skipped", "skipped screen")


def _check_count(answers: int) -> None:
    if answers > MAX_ANSWERS:
        raise InputError(f"an interview holds at most {MAX_ANSWERS:,} answers, not {answers:,}: give the latest")
