"""`AnswerLog`: one person's answers in the order in which they came, and what the model makes of them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.serving.transcript import Step, ids_in
from coldstart_gym.catalogue import ItemId
from coldstart_gym.episodes import Episodes
from coldstart_gym.interfaces import Arrival, UserModel
from coldstart_gym.models.topic_verdicts import TopicVerdict, verdict_of
from coldstart_gym.questions import SKIPPED, UNSEEN
from coldstart_gym.topics import Topic

MAX_ANSWERS = 20_000

_UNTAPPED_AND_TAPPED = np.array([False, True])
_ARRIVALS = {
    "asked": Arrival.ASKED,
    "skipped": Arrival.ASKED,
    "screen": Arrival.SCREEN,
    "skipped screen": Arrival.SCREEN,
    "volunteered": Arrival.VOLUNTEERED,
}

# What an answer is about: the positions of its items in rising order, or a topic. Text stands for unknown ids.
Key = tuple[int, ...] | Topic | str


class Answer(NamedTuple):
    """An answer that stands.

    Attributes:
        item: the id of an item or a topic, or for a comparison two.
        value: as it was given. None is "haven't seen it". For a tile it is True or False: tapped or not.
        arrival: "asked", "screen" or "volunteered". A tile that was changed into a full answer counts as asked.
    """

    item: Any
    value: Any
    arrival: Arrival
    skipped: bool

    @property
    def ids(self) -> tuple[ItemId, ...]:
        """The id, or both."""
        return ids_in(self.item)

    @property
    def is_opinion(self) -> bool:
        """Whether it says what the user makes of the item, unlike a skip, "haven't seen it" or a tile left alone."""
        return _is_opinion(self.value)


class Entry(NamedTuple):
    """An answer as it was given and as the model takes it, and its place in the steps."""

    key: Key
    answer: Answer
    value: float
    step: int
    place: int

    @property
    def items(self) -> tuple[int, ...]:
        """The positions of its items, or none for a topic or if the model lacks one of them."""
        return self.key if isinstance(self.key, tuple) else ()


class AnswerLog:
    """A later answer about an item replaces an earlier one. A log only grows: to edit one, build another.

    Args:
        prior: from the model's `prior_for`.
        open_questions: [Q] which questions may be asked. By default, all.

    Attributes:
        standing: the latest entry about each item, pair or topic, oldest first.
        spent: the turns that the steps have cost.
        has_topics: whether any answer is about a topic.
        open_count: how many questions may still be asked.
    """

    def __init__(
        self, model: UserModel, prior: Floats | None, open_questions: Flags | None, steps: Iterable[Step] = ()
    ) -> None:
        self.model = model
        self.prior = prior
        self.open_questions = open_questions
        self.steps = list(steps)
        self.standing: dict[Key, Entry] = {}
        self.spent = 0
        self.has_topics = False
        self._count = 0
        self._liked: dict[int, Entry] = {}
        self._liked_at = 0
        self._turn_question = np.empty(1, np.int64)
        self._turn_answer = np.empty(1)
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
        keys = {entry.key for entry in entries}
        if len(keys) < len(entries) or not self.standing.keys().isdisjoint(keys):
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
        key = (self.model.questions.items.item(question),)
        self._turn_question[0] = question
        self._turn_answer[0] = value
        self.episodes.record(self._turn_question, self._turn_answer)
        answer = Answer(item, value, Arrival.ASKED, False)
        self.standing[key] = Entry(key, answer, value, len(self.steps), 0)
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

    def without(self, key: Key) -> "AnswerLog":
        """The log without any answer about an item or a pair. A step that had no other goes too."""
        steps = []
        for step in self.steps:
            kept = [place for place, subject in enumerate(step.items) if self.key_of(subject) != key]
            if kept:
                steps.append(step.select(kept))
        return self.with_steps(steps)

    def was_tile(self, entry: Entry) -> bool:
        """Whether an entry's item was shown on a screen, whatever its answer is now."""
        return _ARRIVALS[self.steps[entry.step].how] is Arrival.SCREEN

    def news_in(self, step: Step) -> Step:
        """The part of a step that adds something. A form that is sent twice must not count twice."""
        news = []
        for place, (subject, reply) in enumerate(zip(step.items, step.answers, strict=True)):
            earlier = self.standing.get(self.key_of(subject))
            if earlier is None or (_is_opinion(reply) and not earlier.answer.is_opinion):
                news.append(place)
        if not news:
            raise InputError(f"{step.items[0]!r} has been answered already: change() replaces an answer")
        return step.select(news)

    def settled_items(self) -> list[int]:
        """The positions of the items that the user has rated, tapped or skipped. Those are not recommended."""
        return [
            position
            for entry in self.standing.values()
            if entry.answer.is_opinion or self.steps[entry.step].how == "skipped"
            for position in entry.items
        ]

    def liked(self) -> dict[int, Entry]:
        """The positions of the items that the user likes, each with the latest entry that says so."""
        if self._liked_at != self._count:  # a turn reads this several times
            liked_item = self.model.questions.liked_item
            entries = {liked_item(entry.value, entry.items): entry for entry in self.standing.values() if entry.items}
            self._liked = {position: entry for position, entry in entries.items() if position is not None}
            self._liked_at = self._count
        return self._liked

    def topics(self) -> dict[Topic, Entry]:
        """The entries about topics."""
        return {entry.key: entry for entry in self.standing.values() if isinstance(entry.key, Topic)}

    def topics_with(self, *verdicts: TopicVerdict) -> dict[Topic, Entry]:
        """Those of the `topics` that have one of these `verdicts`."""
        if not self.has_topics:
            return {}
        questions = self.model.questions
        return {
            topic: entry
            for topic, entry in self.topics().items()
            if verdict_of(questions, entry.value, entry.answer.arrival) in verdicts
        }

    def without_rejected(self, allowed: Flags | None) -> Flags | None:
        """[I] the `allowed` items, less those of the topics that are not for this user. None stands for all."""
        rejected = self.topics_with(TopicVerdict.REJECTED)
        if not rejected:
            return allowed
        allowed = np.ones(self.model.items, np.bool_) if allowed is None else allowed.copy()
        for topic in rejected:
            allowed[topic.positions] = False
        return allowed

    def missing(self) -> Iterator[ItemId]:
        """The answered ids that the model lacks."""
        for entry in self.standing.values():
            if isinstance(entry.key, str):
                yield from (item for item in entry.answer.ids if self.model.catalogue.index.find(item) is None)

    def key_of(self, subject: Any) -> Key:
        """What a question is about."""
        ids = self.model.questions.ids_in(subject)
        positions = {position for position in map(self.model.catalogue.index.find, ids) if position is not None}
        if len(positions) == len(ids):
            return tuple(sorted(positions))
        if len(ids) == 1 and (topic := self.model.topics.find(ids[0])):
            return topic
        if None not in map(self.model.catalogue.index.find, ids):
            raise InputError(f"a comparison is between two different ids, not {subject!r}")
        return repr(sorted(map(str, ids)))

    def _entries_of(self, step: Step, number: int) -> list[Entry]:
        arrival = _ARRIVALS[step.how]
        tile_answers = self.model.tile_answers(_UNTAPPED_AND_TAPPED).tolist() if arrival is Arrival.SCREEN else []
        entries = []
        for place, (subject, reply) in enumerate(zip(step.items, step.answers, strict=True)):
            key = self.key_of(subject)
            answer = Answer(subject, reply, arrival, reply is None and step.how in ("skipped", "skipped screen"))
            if answer.skipped:
                value = SKIPPED
            elif arrival is Arrival.SCREEN and isinstance(reply, bool):
                value = tile_answers[reply]
            elif reply is None and isinstance(key, Topic):  # where items are only chosen, None would read as a no
                value = UNSEEN
            else:
                value = self.model.questions.answer_in(
                    reply, key if isinstance(key, tuple) else (), self.model.catalogue
                )
                if arrival is Arrival.SCREEN:  # a comparison, or a tile that has since been given a full answer
                    answer = answer._replace(arrival=Arrival.ASKED)
            entries.append(Entry(key, answer, value, number, place))
        return entries

    def _note(self, step: Step, entries: list[Entry]) -> None:
        self._count += len(entries)
        if step.how != "volunteered":
            self.spent += 1
        for entry in entries:
            self.standing.pop(entry.key, None)
            self.standing[entry.key] = entry
            self.has_topics |= isinstance(entry.key, Topic)

    def _learn(self, entries: list[Entry]) -> None:
        """Hand the entries to the beliefs, with one call for each run that arrived in the same way."""
        usable = [entry for entry in entries if entry.items]
        for arrival, group in groupby(usable, attrgetter("answer.arrival")):
            run = list(group)
            items = np.array([entry.key for entry in run], np.int64)
            self.episodes.take(items, np.array([entry.value for entry in run]), arrival)
        about_topics = [(entry.key, entry) for entry in entries if isinstance(entry.key, Topic)]
        for arrival, pairs in groupby(about_topics, lambda pair: pair[1].answer.arrival):
            values = {topic: entry.value for topic, entry in pairs}
            self.episodes.beliefs.update_topics(0, list(values), np.array(list(values.values())), arrival)
        self.open_count = int(np.count_nonzero(self.episodes.mask))


def _is_opinion(reply: object) -> bool:
    return reply is not None and reply is not False


def _check_count(answers: int) -> None:
    if answers > MAX_ANSWERS:
        raise InputError(f"an interview holds at most {MAX_ANSWERS:,} answers, not {answers:,}: give the latest")
