"""`Interview`: an agent's questions to one person, in the catalogue's own ids."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.agents.serving import replies
from coldstart_gym.agents.serving.answers import Entry
from coldstart_gym.agents.serving.asking import (
    next_question,
    next_screen,
    next_screen_with_topics,
    open_topics,
)
from coldstart_gym.agents.serving.interview_state import InterviewState
from coldstart_gym.agents.serving.reactions import checked_reaction
from coldstart_gym.agents.serving.recommendations import PersonalList, Recommendation
from coldstart_gym.agents.serving.replies import FAVOURITE
from coldstart_gym.agents.serving.scope import ItemScope
from coldstart_gym.agents.serving.transcript import Step
from coldstart_gym.catalogue import ItemId, Where
from coldstart_gym.topics import Topic, Topics

MAX_SCREEN = 1000


class Interview(InterviewState):
    """One person's interview. It is cheap: make the agent once, and an interview for each user.

    A mistake in a call raises `InputError` and changes nothing.

    Args:
        exclude: ids never to ask about or recommend. Unknown ones are ignored.
        key: a number or a text that seeds the agent's draws for this user.
        context, prior: what is known of the user beforehand, as a context's name or in the model's own terms.
        among, where: ask about and recommend only these ids, and only items with these attributes.
        adventure: from 0, for familiar recommendations, to 1, for those that few people know.
        variety: from 0, for the plain ranking, to 1. Above 0, no series floods a list and each taste gets its share.
        repeats: whether what the user has bought and liked may be recommended again.
    """

    # Asking

    def ask(self) -> Any:
        """The id of the item to ask about, or two ids for a comparison. It stays the same until it is answered."""
        if self._question is None:
            if self.done:
                raise InputError("the interview is over: call recommend(), or tell() to add an answer")
            self._question = next_question(self._asker(), self._state(1))
            self._subject = self._ids_of(self._question)
        return self._subject

    def ask_many(self, count: int, *, topics: bool | Topics = False) -> list[Any]:
        """`count` questions for one screen, chosen as a set. Fewer if fewer are open, and none once `done`.

        Args:
            topics: whether ids from `model.topics` may be among them, or a part of those from `with_attributes`.
        """
        count = whole_number("count", count, 1)
        if self.done:
            return []
        items = whole_number("count", min(count, self._log.open_count), 1, MAX_SCREEN)
        state = self._state(items)
        if topics and (offered := topics if isinstance(topics, Topics) else self.model.topics):
            numbers = open_topics(offered, self._log, self._scope.allowed)
            if tiles := next_screen_with_topics(self._asker(), state, min(count, MAX_SCREEN), numbers):
                return [tile.id if isinstance(tile, Topic) else self._ids_of(tile) for tile in tiles]
        return [self._ids_of(question) for question in next_screen(self._asker(), self._log, state, items)]

    def examples(self, topic: str, count: int = 4) -> list[ItemId]:
        """Up to `count` well-known items that stand for a topic, among those that the interview keeps to."""
        found = self.model.topics.find(topic)
        if found is None:
            raise InputError(f"the model has no topic {topic!r}")
        positions = self._scope.examples_of(found, self.model, whole_number("count", count, 1))
        return list(self.model.catalogue.ids[positions])

    # Answering

    def answer(self, item: Any, answer: Any) -> None:
        """Spend a turn on an answer about any item, asked or not.

        None is "haven't seen it". For a comparison, `item` is two ids and `answer` the preferred one.
        """
        reply = replies.checked_reply(self.model, answer)
        if self._question is not None and item is self._subject and isinstance(reply, float):
            self._log.add_answer(self._question, item, reply)
            self._question = None
        else:
            self._add(self._log.news_in(Step("asked", [replies.known_subject(self.model, item)], [reply])))

    def answer_many(self, shown: Iterable[Any], liked: Iterable[ItemId] = ()) -> None:
        """Spend one turn on a screen of tiles, of which the user has tapped those that are `liked`."""
        self._add(self._log.news_in(replies.screen_step(self.model, shown, liked)))

    def skip(self, item: Any = None) -> None:
        """Spend a turn and learn nothing: on the present question, or on `item`."""
        subject = replies.known_subject(self.model, self.ask() if item is None else item)
        self._add(self._log.news_in(Step("skipped", [subject], [None])))

    def skip_many(self, shown: Iterable[Any]) -> None:
        """Spend one turn on a screen and learn nothing. Its items are not asked again, and may be recommended."""
        subjects = replies.screen_step(self.model, shown, ()).items
        self._add(self._log.news_in(Step("skipped screen", subjects, [None] * len(subjects))))

    def tell(self, item: Any, answer: Any = FAVOURITE) -> None:
        """Take a volunteered answer about an item or a topic, by default the best one.

        It costs no turn, and replaces an earlier answer.
        """
        subject = replies.known_subject(self.model, item)
        self._add(Step("volunteered", [subject], [replies.checked_reply(self.model, answer)]))

    def tell_many(self, history: Mapping[Any, Any] | Iterable[ItemId], *, ignore_unknown: bool = False) -> None:
        """`tell` for a known history, as a mapping from id to answer, or for a list of favourites.

        Args:
            ignore_unknown: pass over the ids that the model lacks.
        """
        if step := replies.history_step(self.model, history, ignore_unknown=ignore_unknown):
            self._add(step)

    def react(self, item: ItemId, reaction: str | None, time: datetime | float | None = None) -> None:
        """Take a reaction to a recommendation: "not_for_me", "have_it", "click" or "view". It costs no turn.

        The first two also take the item off the list. A click or a view with a `time` fades, by half in a week.
        "not_for_me" also takes a topic. That counts as telling the worst answer, and hides all of the topic's items.
        A `reaction` of None takes back the one to this item, if there is any.
        """
        if reaction == "not_for_me" and item in self.model.topics:
            self.tell(item, self.model.questions.worst_answer)
            return
        if reaction is None:
            self._reactions.discard(item)
        else:
            self._reactions.add(checked_reaction(self.model, item, reaction, time))
        self._question = None

    # Editing

    def change(self, item: Any, answer: Any) -> None:
        """Put another answer in the place of an earlier one. A tile also takes True or False, for tapped or not."""
        entry = self._entry_about(item)
        if self._log.was_tile(entry) and replies.is_tap(answer):
            self._use(self._log.changed(entry, bool(answer)))
        else:
            self._use(self._log.changed(entry, replies.checked_reply(self.model, answer)))

    def remove(self, item: Any) -> None:
        """Forget the reaction to an item, or else the answer about it. A turn that held nothing else is given back."""
        if self._reactions.discard(item):
            self._question = None
        else:
            self.remove_answer(item)

    def remove_answer(self, item: Any) -> None:
        """`remove` for the answer alone. A reaction to the item stays."""
        self._use(self._log.without(self._entry_about(item).key))

    def undo(self) -> None:
        """Take back the last answer, skip, screen or history."""
        if not self._log.steps:
            raise InputError("there is no answer to undo")
        self._use(self._log.with_steps(self._log.steps[:-1]))

    def restrict(self, among: Iterable[ItemId] | None = None, where: Where | None = None) -> None:
        """Replace the interview's `among` and `where`. The answers stay."""
        self._apply(ItemScope.of(self.model.catalogue, self._scope.exclude, among, where), self._log.steps)

    # Recommending

    def recommend(
        self,
        count: int = 10,
        among: Iterable[ItemId] | None = None,
        *,
        where: Where | None = None,
        adventure: float | None = None,
        variety: float | None = None,
        offset: int = 0,
    ) -> list[ItemId]:
        """The list of `count` ids that the user should see, without those that they have rated, tapped or skipped.

        `among` and `where` narrow the interview's own filter for this call. `adventure` and `variety` stand in for
        its own. For "show more", `offset` is the number of items that have been shown.
        """
        return list(self.model.catalogue.ids[self._list(count, among, where, adventure, variety, offset).positions])

    def explain(
        self,
        count: int = 10,
        among: Iterable[ItemId] | None = None,
        *,
        where: Where | None = None,
        adventure: float | None = None,
        variety: float | None = None,
        offset: int = 0,
    ) -> list[Recommendation]:
        """The items of `recommend`, each with its title, its score and the answers that raised it."""
        return self._list(count, among, where, adventure, variety, offset).explained()

    def _add(self, step: Step) -> None:
        self._use(self._log.extended(step))

    def _entry_about(self, item: Any) -> Entry:
        entry = self._log.standing.get(self._log.key_of(item))
        if entry is None:
            raise InputError(f"there is no answer about {item!r}")
        return entry

    def _ids_of(self, question: int) -> Any:
        questions = self.model.questions
        return questions.subject([self.model.catalogue.ids.item(item) for item in questions.items[question].tolist()])

    def _list(
        self,
        count: int,
        among: Iterable[ItemId] | None,
        where: Where | None,
        adventure: float | None,
        variety: float | None,
        offset: int,
    ) -> PersonalList:
        allowed = self._scope.within(ItemScope.of(self.model.catalogue, among=among, where=where))
        options = self._options_with(adventure=adventure, variety=variety)
        end = whole_number("offset", offset, 0) + whole_number("count", count, 0)
        return PersonalList(self._log, self._reactions, allowed, options, end, int(offset))
