"""`Interview`: an agent's questions to one person, in the catalogue's own ids."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from copy import deepcopy
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.serving import replies
from coldstart_gym.agents.serving.answers import Answer, AnswerLog, Entry
from coldstart_gym.agents.serving.asking import (
    narrowed,
    next_question,
    next_screen,
    next_screen_with_topics,
    open_topics,
)
from coldstart_gym.agents.serving.reactions import Reactions, checked_reaction
from coldstart_gym.agents.serving.recommendations import PersonalList, Recommendation
from coldstart_gym.agents.serving.replies import FAVOURITE
from coldstart_gym.agents.serving.scope import ItemScope
from coldstart_gym.agents.serving.transcript import Reaction, Step, Transcript
from coldstart_gym.catalogue import ItemId, Where, plain_id
from coldstart_gym.interfaces import Beliefs
from coldstart_gym.lists import DEFAULT_ADVENTURE, DEFAULT_VARIETY, ListOptions
from coldstart_gym.models.topic_verdicts import TopicVerdict
from coldstart_gym.topics import Topic, Topics

MAX_SCREEN = 1000


class Interview:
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

    _question: int | None  # the one that has been chosen and not yet answered

    def __init__(
        self,
        agent: Agent,
        exclude: Iterable[ItemId] = (),
        key: int | str = 0,
        *,
        context: str | None = None,
        prior: ArrayLike | None = None,
        among: Iterable[ItemId] | None = None,
        where: Where | None = None,
        adventure: float = DEFAULT_ADVENTURE,
        variety: float = DEFAULT_VARIETY,
        repeats: bool = False,
    ) -> None:
        self._identify(agent, key, context, prior)
        self._options = self._options_with(adventure=adventure, variety=variety, repeats=repeats)
        self._apply(ItemScope.of(self.model.catalogue, exclude, among, where), [])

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

    # Where it stands

    @property
    def spent(self) -> int:
        """The turns taken so far. A question is a turn, and so is a screen."""
        return self._log.spent

    @property
    def screens(self) -> int:
        """How many of the turns so far were screens."""
        return len([step for step in self._log.steps if step.how in ("screen", "skipped screen")])

    @property
    def left(self) -> int:
        """The turns still to come."""
        return max(0, min(self.agent.budget - self._log.spent, self._log.open_count))

    @property
    def done(self) -> bool:
        """Whether the budget, or the questions that may be asked, have run out."""
        return self.left == 0

    @property
    def has_learnt_enough(self) -> bool:
        """Whether the agent expects little from any further question, so that the user may as well stop."""
        return not self._log.open_count or bool(self._asker().has_learnt_enough(self._state(1)).item())

    @property
    def answers(self) -> list[Answer]:
        """The answers that stand, oldest first."""
        return [entry.answer for entry in self._log.standing.values()]

    @property
    def answers_by_step(self) -> list[list[Answer]]:
        """`answers`, with those together that came in one call."""
        steps = groupby(self._log.standing.values(), attrgetter("step"))
        return [[entry.answer for entry in entries] for _, entries in steps]

    def answer_about(self, item: Any) -> Answer | None:
        """The answer that stands about an item or a pair, if there is one."""
        entry = self._log.standing.get(self._log.key_of(item))
        return None if entry is None else entry.answer

    @property
    def reactions(self) -> list[Reaction]:
        """The reactions that stand, oldest first. Each has an `item`, a `kind` and a `time`."""
        return list(self._reactions)

    @property
    def liked(self) -> list[ItemId]:
        """The ids that the user has rated well, tapped, named or preferred, oldest first."""
        return [self.model.catalogue.ids[position] for position in self._log.liked()]

    @property
    def liked_topics(self) -> list[str]:
        """The ids of the topics that the user has tapped or named, oldest first."""
        return [topic.id for topic in self._log.topics_with(TopicVerdict.TAPPED, TopicVerdict.NAMED)]

    @property
    def missing(self) -> list[ItemId]:
        """After `from_json`, the answered ids that the model no longer has. Their answers are kept, unused."""
        return list(self._log.missing())

    @property
    def beliefs(self) -> Beliefs:
        """What the model makes of the answers, as a batch of one user."""
        return self._log.episodes.beliefs

    @property
    def belief(self) -> Floats:
        """The summary of `beliefs`. For a model with groups, the probability of each."""
        return np.array(self.beliefs.summary()[0])

    @property
    def vector(self) -> Floats | None:
        """The user's vector in the space of your own recommender, under a model from `fit_vectors`. Otherwise None."""
        vectors = self.beliefs.vectors()
        return None if vectors is None else vectors[0].astype(np.float64)

    @property
    def among(self) -> list[ItemId] | None:
        """The ids that the interview keeps to."""
        return None if self._scope.among is None else list(self._scope.among)

    @property
    def where(self) -> Where | None:
        """The attributes that the interview keeps to."""
        return deepcopy(self._scope.where)

    @property
    def can_adventure(self) -> bool:
        """Whether the model knows how familiar each item is, so that `adventure` can be set."""
        return self.model.popularity is not None

    @property
    def adventure(self) -> float:
        """From 0, for familiar recommendations, to 1, for those that few people know. It can be set at any time."""
        return self._options.adventure

    @adventure.setter
    def adventure(self, adventure: float) -> None:
        self._options = self._options_with(adventure=adventure)

    @property
    def variety(self) -> float:
        """From 0, for the plain ranking, to 1. It can be set at any time."""
        return self._options.variety

    @variety.setter
    def variety(self, variety: float) -> None:
        self._options = self._options_with(variety=variety)

    # Storing

    def to_json(self) -> str:
        """The key, the filter, the ids and the answers: all that `from_json` needs, in any process."""
        prior = self._log.prior if self._has_own_prior else None
        transcript = Transcript(
            key=self.key,
            kind=self.model.answers,
            steps=self._log.steps,
            exclude=self._scope.exclude,
            among=self._scope.among,
            where=self._scope.where,
            reactions=self.reactions,
            context=self._context,
            prior=None if prior is None else prior.tolist(),
            model=None if prior is None else self.model.fingerprint,
            **self._options.unusual(),
        )
        return transcript.to_json()

    def to_dict(self) -> dict[str, Any]:
        """`to_json` as an object, to nest in other JSON."""
        return dict(json.loads(self.to_json()))

    @classmethod
    def from_json(cls, agent: Agent, text: str | bytes) -> Self:
        """Resume an interview, under the same model or a refitted one.

        A `prior` is dropped under another model, since it is in the old one's terms. So is a context that it lacks.
        """
        return cls.from_transcript(agent, Transcript.from_json(text))

    @classmethod
    def from_dict(cls, agent: Agent, saved: dict[str, Any]) -> Self:
        """`from_json` for the result of `to_dict`."""
        return cls.from_transcript(agent, Transcript.from_dict(saved))

    @classmethod
    def from_transcript(cls, agent: Agent, saved: Transcript) -> Self:
        """`from_json` for JSON that has already been read and checked."""
        model = agent.model
        if not model.questions.takes_answers_of(saved.kind):
            raise InputError(f"the interview's answers are {saved.kind}, but {model.name} takes {model.answers}")
        context = saved.context if saved.context in model.contexts else None
        prior = saved.prior if saved.model is not None and saved.model == model.fingerprint else None
        interview = cls.__new__(cls)
        interview._identify(agent, saved.key, context, prior)
        adventure = saved.adventure if interview.can_adventure else None
        interview._options = interview._options_with(adventure=adventure, variety=saved.variety, repeats=saved.repeats)
        interview._reactions = Reactions(model, saved.reactions or ())
        interview._apply(
            ItemScope.of(model.catalogue, saved.exclude, saved.among, saved.where, stored=True), saved.steps
        )
        return interview

    def _identify(self, agent: Agent, key: int | str, context: str | None, prior: ArrayLike | None) -> None:
        if not isinstance(agent, Agent):
            raise InputError(f"an interview needs an agent from make_agent, not {agent!r}")
        self.agent = agent
        self.model = agent.model
        self.key = plain_id(key)
        self._user = np.array([_key_number(self.key)])
        self._prior = self.model.prior_for(context, prior)
        self._context = None if context is None else str(context)
        self._has_own_prior = prior is not None
        self._options = ListOptions()
        self._reactions = Reactions(self.model)

    def _options_with(self, **changes: Any) -> ListOptions:
        return self._options.changed(self.model.popularity, **changes)

    def _apply(self, scope: ItemScope, steps: list[Step]) -> None:
        open_questions = None
        if scope.allowed is not None:
            open_questions = np.asarray(scope.allowed[self.model.questions.items].all(axis=1))
        self._use(AnswerLog(self.model, self._prior, open_questions, steps))
        self._scope = scope
        self._aimed_agent = None if scope.is_narrow else self.agent

    def _use(self, log: AnswerLog) -> None:
        self._log = log
        self._question = None

    def _add(self, step: Step) -> None:
        self._use(self._log.extended(step))

    def _entry_about(self, item: Any) -> Entry:
        entry = self._log.standing.get(self._log.key_of(item))
        if entry is None:
            raise InputError(f"there is no answer about {item!r}")
        return entry

    def _state(self, wanted: int) -> State:
        """What the agent sees when it is to choose so many questions."""
        state = self._log.episodes.state(self._user, max(self.left, 1))
        return narrowed(state, wanted, self._log, self._reactions, self._scope.allowed, self._options.variety)

    def _asker(self) -> Agent:
        if self._aimed_agent is None:
            assert self._scope.allowed is not None
            self._aimed_agent = self.agent.aimed_at(np.flatnonzero(self._scope.allowed))
        return self._aimed_agent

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


def _key_number(key: ItemId) -> int:
    if isinstance(key, str):
        key = int.from_bytes(hashlib.sha256(key.encode(errors="replace")).digest()[:8])
    return key % 2**63
