"""`InterviewState`: what an interview holds, what can be read from it, and how it is stored."""

import hashlib
import json
from collections.abc import Iterable
from copy import deepcopy
from itertools import groupby
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.base import Agent, State
from coldstart_gym.agents.serving.answers import Answer, AnswerLog
from coldstart_gym.agents.serving.asking import (
    narrowed,
)
from coldstart_gym.agents.serving.reactions import Reactions
from coldstart_gym.agents.serving.scope import ItemScope, Shelf
from coldstart_gym.agents.serving.transcript import Reaction, Step, Transcript
from coldstart_gym.catalogue import ItemId, Where, plain_id
from coldstart_gym.interfaces import Beliefs
from coldstart_gym.lists import DEFAULT_ADVENTURE, DEFAULT_VARIETY, ListOptions
from coldstart_gym.models.topic_verdicts import TopicVerdict


class InterviewState:
    """The part of `Interview` that neither asks nor takes answers. That class describes the arguments."""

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
        shelf: Shelf | None = None,
    ) -> None:
        self._identify(agent, key, context, prior, shelf)
        self._options = self._options_with(adventure=adventure, variety=variety, repeats=repeats)
        self._apply(ItemScope.of(self.model.catalogue, exclude, among, where, shelf=shelf), [])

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
        return self._log.spent >= self.agent.budget or not self._log.open_count

    @property
    def has_learnt_enough(self) -> bool:
        """Whether the agent expects little from any further question, so that the user may as well stop."""
        return not self._log.open_count or bool(self._asker().has_learnt_enough(self._state(1)).item())

    @property
    def answers(self) -> list[Answer]:
        """The user's latest answer about each item or topic, oldest first."""
        return [entry.answer for entry in self._log.standing.values()]

    @property
    def answers_by_step(self) -> list[list[Answer]]:
        """The `answers`, grouped by the call that gave them, such as one screen."""
        steps = groupby(self._log.standing.values(), attrgetter("step"))
        return [[entry.answer for entry in entries] for _, entries in steps]

    def answer_about(self, item: Any) -> Answer | None:
        """The user's latest answer about an item or a pair, or None."""
        entry = self._log.standing.get(self._log.key_of(item))
        return None if entry is None else entry.answer

    @property
    def reactions(self) -> list[Reaction]:
        """The user's reactions, oldest first. Each has an `item`, a `kind` and a `time`."""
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
        """The ids that the user answered about before a refit, and that the model no longer has."""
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
        """The only ids that may be asked about or recommended, or None if there is no such list."""
        return None if self._scope.among is None else list(self._scope.among)

    @property
    def where(self) -> Where | None:
        """The interview's filter by the items' attributes, or None."""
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
        """The interview as JSON, from which `from_json` can resume it in any process."""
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
        """The same as `to_json`, as a dict to put inside other JSON."""
        return dict(json.loads(self.to_json()))

    @classmethod
    def from_json(cls, agent: Agent, text: str | bytes) -> Self:
        """Resume an interview, under the same model or a refitted one.

        Under another model, a stored `prior` is dropped, and so is a context that the model does not have.
        """
        return cls.from_transcript(agent, Transcript.from_json(text))

    @classmethod
    def from_dict(cls, agent: Agent, saved: dict[str, Any]) -> Self:
        """Resume an interview from the result of `to_dict`."""
        return cls.from_transcript(agent, Transcript.from_dict(saved))

    @classmethod
    def from_transcript(cls, agent: Agent, saved: Transcript, shelf: Shelf | None = None) -> Self:
        """Resume an interview from JSON that has already been parsed and checked."""
        model = agent.model
        if not model.questions.takes_answers_of(saved.kind):
            raise InputError(f"the interview's answers are {saved.kind}, but {model.name} takes {model.answers}")
        context = saved.context if saved.context in model.contexts else None
        prior = saved.prior if saved.model is not None and saved.model == model.fingerprint else None
        interview = cls.__new__(cls)
        interview._identify(agent, saved.key, context, prior, shelf)
        adventure = saved.adventure if interview.can_adventure else None
        interview._options = interview._options_with(adventure=adventure, variety=saved.variety, repeats=saved.repeats)
        interview._reactions = Reactions(model, saved.reactions or ())
        scope = ItemScope.of(model.catalogue, saved.exclude, saved.among, saved.where, stored=True, shelf=shelf)
        interview._apply(scope, saved.steps)
        return interview

    def _identify(
        self, agent: Agent, key: int | str, context: str | None, prior: ArrayLike | None, shelf: Shelf | None
    ) -> None:
        if not isinstance(agent, Agent):
            raise InputError(f"an interview needs an agent from make_agent, not {agent!r}")
        self.agent = agent
        self.model = agent.model
        self.key = plain_id(key)
        self._shelf = shelf or Shelf.of(self.model.catalogue)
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

    def _use(self, log: AnswerLog) -> None:
        self._log = log
        self._question = None

    def _state(self, wanted: int) -> State:
        """What the agent sees when it is to choose so many questions."""
        state = self._log.episodes.state(self._user, max(self.left, 1))
        return narrowed(state, wanted, self._log, self._reactions, self._scope.allowed, self._options.variety)

    def _asker(self) -> Agent:
        return self._scope.aimed(self.agent)


def _key_number(key: ItemId) -> int:
    if isinstance(key, str):
        key = int.from_bytes(hashlib.sha256(key.encode(errors="replace")).digest()[:8])
    return key % 2**63
