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
from coldstart_gym.catalogue import ItemId, Where, id_list
from coldstart_gym.topics import Topic, Topics

MAX_SCREEN = 1000


class Interview(InterviewState):
    """Asks one user questions, takes their answers, and recommends items to them.

    An interview is cheap to make. Make the agent once, and then one interview for each user.

    A mistake in a call raises `InputError` and changes nothing.

    Args:
        agent: Chooses the questions. `make_agent` makes one, with the model and the number of turns.
        exclude: Ids never to ask about or recommend. Unknown ids are ignored.
        key: A number or a text that seeds the agent's random draws for this user.
        context: What is known about the user beforehand, such as a country. It must be one of `model.contexts`.
        prior: A starting belief to use instead. For a model with groups, it is the probability of each group.
        among: The only ids to ask about and recommend.
        where: The same filter by the items' attributes, such as `{"genres": "Comedy"}`.
        adventure: From 0, for familiar recommendations, to 1, for items that few people know.
        variety: From 0, for the plain ranking, to 1. Above 0, no series fills a list and each taste gets its share.
        repeats: Whether items that the user has bought or named may be recommended again.
        shelf: What may be shown and what is in stock, if that is not what the model says. The server sets it.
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
        """The ids to show on one screen, chosen to go well together. The list is empty once the interview is `done`.

        Args:
            count: How many tiles the screen has. Fewer come back if too few items are left to ask about.
            topics: Whether topics may be among the tiles. To offer only the topics of certain columns, pass
                `model.topics.with_attributes(...)`.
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

    def examples(self, topic: str | Topic, count: int = 4) -> list[ItemId]:
        """Up to `count` well-known items to show on a topic's tile. They all pass the interview's filter."""
        found = topic if isinstance(topic, Topic) else self.model.topics.find(topic)
        if found is None:
            raise InputError(f"the model has no topic {topic!r}")
        positions = self._scope.examples_of(found, self.model, whole_number("count", count, 1))
        return list(self.model.catalogue.ids[positions])

    # Answering

    def answer(self, item: Any, answer: Any) -> None:
        """Take the user's answer about an item, which costs a turn. It need not be the item that `ask` gave.

        An `answer` of None means "haven't seen it". For a comparison, `item` is two ids and `answer` the preferred one.
        """
        reply = replies.checked_reply(self.model, answer)
        if self._question is not None and item is self._subject and isinstance(reply, float):
            self._log.add_answer(self._question, item, reply)
            self._question = None
        else:
            self._add(self._log.news_in(Step("asked", [replies.known_subject(self.model, item)], [reply])))

    def answer_many(self, shown: Iterable[Any], liked: Iterable[ItemId] = ()) -> None:
        """Take a screen of tiles, which costs one turn. `liked` holds the ids that the user tapped."""
        self._add(self._log.news_in(replies.screen_step(self.model, shown, liked)))

    def skip(self, item: Any = None) -> None:
        """Skip the present question, or the one about `item`. This costs a turn, and tells the model nothing."""
        subject = replies.known_subject(self.model, self.ask() if item is None else item)
        self._add(self._log.news_in(Step("skipped", [subject], [None])))

    def skip_many(self, shown: Iterable[Any]) -> None:
        """Skip a screen, which costs one turn. Its items are not asked about again, but may be recommended."""
        subjects = replies.screen_step(self.model, shown, ()).items
        self._add(self._log.news_in(Step("skipped screen", subjects, [None] * len(subjects))))

    def tell(self, item: Any, answer: Any = FAVOURITE) -> None:
        """Take a favourite item or topic that the user names, or any other `answer` that they volunteer.

        It costs no turn, and replaces an earlier answer.
        """
        subject = replies.known_subject(self.model, item)
        self._add(Step("volunteered", [subject], [replies.checked_reply(self.model, answer)]))

    def tell_many(self, history: Mapping[Any, Any] | Iterable[ItemId], *, ignore_unknown: bool = False) -> None:
        """Take many volunteered answers at once. This costs no turn.

        Args:
            history: A mapping from id to answer, or a list of the ids of favourites.
            ignore_unknown: Whether to skip ids that the model does not have. By default they raise `InputError`.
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
        """Replace an earlier answer. For a tile, the `answer` may also be True or False: tapped or not."""
        entry = self._entry_about(item)
        if self._log.was_tile(entry) and replies.is_tap(answer):
            self._use(self._log.changed(entry, bool(answer)))
        else:
            self._use(self._log.changed(entry, replies.checked_reply(self.model, answer)))

    def remove(self, item: Any) -> None:
        """Take back the reaction to an item or, if there is none, the answer about it.

        If that was the only answer of its turn, the user gets the turn back.
        """
        if self._reactions.discard(item):
            self._question = None
        else:
            self.remove_answer(item)

    def remove_answer(self, item: Any) -> None:
        """Take back the answer about an item, and keep any reaction to it."""
        self._use(self._log.without(self._entry_about(item).key))

    def undo(self) -> None:
        """Take back the last answer, skip, screen or history."""
        if not self._log.steps:
            raise InputError("there is no answer to undo")
        self._use(self._log.with_steps(self._log.steps[:-1]))

    def restrict(self, among: Iterable[ItemId] | None = None, where: Where | None = None) -> None:
        """Replace the interview's `among` and `where`. The answers stay."""
        self._apply(
            ItemScope.of(self.model.catalogue, self._scope.exclude, among, where, shelf=self._shelf), self._log.steps
        )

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
        after: Iterable[ItemId] = (),
    ) -> list[ItemId]:
        """The ids of the items to show to the user. Items that they have rated, tapped or skipped are left out.

        Args:
            count: The length of the list.
            among: Recommend only these ids. The interview's own filter still applies.
            where: Recommend only items with these attributes. The interview's own filter still applies.
            adventure: Replaces the interview's `adventure` for this call.
            variety: Replaces the interview's `variety` for this call.
            offset: How many items to skip, of the list as it is now.
            after: The ids that have been shown already, for "show more". Unlike `offset`, it repeats no item even if
                an answer, a reaction or the stock has changed the list since.
        """
        return list(
            self.model.catalogue.ids[self._list(count, among, where, adventure, variety, offset, after).positions]
        )

    def explain(
        self,
        count: int = 10,
        among: Iterable[ItemId] | None = None,
        *,
        where: Where | None = None,
        adventure: float | None = None,
        variety: float | None = None,
        offset: int = 0,
        after: Iterable[ItemId] = (),
    ) -> list[Recommendation]:
        """The items of `recommend`, each with its title, its score and the answers that raised it."""
        return self._list(count, among, where, adventure, variety, offset, after).explained()

    def _add(self, step: Step) -> None:
        self._use(self._log.extended(step))

    def _entry_about(self, item: Any) -> Entry:
        entry = self._log.standing.get(self._log.key_of(item))
        if entry is None:
            raise InputError(f"there is no answer about {item!r}")
        return entry

    def _ids_of(self, question: int) -> Any:
        return self.model.questions.subject_of(question, self.model.catalogue)

    def _list(
        self,
        count: int,
        among: Iterable[ItemId] | None,
        where: Where | None,
        adventure: float | None,
        variety: float | None,
        offset: int,
        after: Iterable[ItemId],
    ) -> PersonalList:
        is_open = self._shelf.recommendable
        for scope in self._scope, ItemScope.of(self.model.catalogue, among=among, where=where, shelf=self._shelf):
            is_open = scope.within(is_open)
        options = self._options_with(adventure=adventure, variety=variety)
        shown = self.model.catalogue.known(id_list("after", after))
        end = whole_number("offset", offset, 0) + whole_number("count", count, 0) + len(shown)
        personal = PersonalList(self._log, self._reactions, is_open, options, end, int(offset))
        if len(shown):
            personal.keep_next(int(count), shown)
        return personal
