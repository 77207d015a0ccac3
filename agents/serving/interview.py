"""`Interview`: an agent's questions to one person, in the catalogue's own ids."""

import hashlib
import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.randomness import fold_each
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.serving.transcript import Entry, Subject, Transcript, plain_id
from coldstart_gym.catalogue import ItemId
from coldstart_gym.episodes import Episodes
from coldstart_gym.interfaces import Beliefs
from coldstart_gym.questions import SKIPPED

_ONLY_ROW = np.zeros(1, np.int64)


class Interview:
    """One person's interview. It is cheap: make the agent once, and an interview for each user.

    Args:
        exclude: ids never to ask about or recommend. Unknown ones are ignored.
        key: a number or a text that seeds the agent's draws for this user.
        context, prior: what is known of the user beforehand, as a context's name or as the groups' shares [G].

    Attributes:
        missing: after `from_json`, the answered ids that the model no longer has. Their answers are kept, unused.
    """

    _next: Subject | None  # the question that has been chosen and not yet answered

    def __init__(
        self,
        agent: Agent,
        exclude: Iterable[ItemId] = (),
        key: int | str = 0,
        *,
        context: str | None = None,
        prior: ArrayLike | None = None,
    ) -> None:
        if not isinstance(agent, Agent):
            raise InputError(f"an interview needs an agent from make_agent, not {agent!r}")
        self.agent, self.model, self.key = agent, agent.model, plain_id(key)
        self.missing: list[ItemId] = []
        self._prior, self._context, self._own_prior = self.model.prior_for(context, prior), context, prior is not None
        self._exclude = _id_list("exclude", exclude)
        self._user = np.array([_key_number(self.key)])
        self._replay([])

    @property
    def left(self) -> int:
        """The questions still to come."""
        return max(0, min(self.agent.budget - self._spent, self._open))

    @property
    def done(self) -> bool:
        """Whether the budget, or the questions that may be asked, have run out."""
        return self._spent >= self.agent.budget or not self._open

    @property
    def belief(self) -> Floats:
        """[G] the probability of each group."""
        return np.array(self._episodes.beliefs.summary()[0])

    @property
    def beliefs(self) -> Beliefs:
        """What the model makes of the answers, as a batch of one user."""
        return self._episodes.beliefs

    def ask(self) -> Any:
        """The id of the item to ask about, or two ids for a comparison. It stays the same until it is answered."""
        if self._next is None:
            self._check_running()
            question = self.agent.act(self._episodes.state(self._user, self.left)).item()
            if not (0 <= question < self._episodes.mask.size and self._episodes.mask.item(question)):
                raise InputError(f"the agent chose question {question}, which is not open")
            ids = self.model.item_ids[self.model.questions.items[question]].tolist()
            self._next = tuple(ids) if len(ids) == 2 else ids[0]
        return self._next

    def ask_many(self, count: int) -> list[Any]:
        """The next `count` questions, or all that are left, for one screen.

        Each is chosen after an imagined answer to those before it, so that they do not all probe the same thing.
        """
        trial, users = self._copy(), self.model.simulated_users().given(self.belief, {})
        who = fold_each(self.agent.keys(self._episodes.state(self._user, self.left))[0], _ONLY_ROW)
        cohort, screen = users.sample(who), []
        for _ in range(min(whole_number("count", count, 1), self.left)):
            screen.append(trial.ask())
            items = trial._positions(screen[-1])
            trial._hear(items, users.answer(cohort, np.array([self.model.questions.numbers[items]])).item(), True)
        return screen

    def answer(self, item: Subject, answer: Any) -> None:
        """Spend a turn on an answer about any item, asked or not.

        `None` is "haven't seen it". For a comparison, `item` is two ids and `answer` the preferred one.
        """
        self._check_running()
        self._take(Entry(item, answer))

    def tell(self, item: Subject, answer: Any) -> None:
        """Like `answer`, for what is known anyway: it costs no turn, and is welcome after the last question too."""
        self._take(Entry(item, answer, free=True))

    def skip(self, item: Subject | None = None) -> None:
        """Spend a turn and learn nothing: on the present question, or on `item`."""
        self._check_running()
        self._take(Entry(self.ask() if item is None else item, None, skipped=True))

    def undo(self) -> None:
        """Take back the last answer or skip."""
        if not self._entries:
            raise InputError("there is no answer to undo")
        self._replay(self._entries[:-1])

    def recommend(self, count: int = 10, among: Iterable[ItemId] | None = None) -> list[ItemId]:
        """The best `count` ids, best first, without those answered or excluded. Unknown ids in `among` are ignored."""
        allowed = np.full(self.model.items, among is None)
        allowed[self._known(() if among is None else _id_list("among", among))] = True
        allowed[self._known(self._exclude)] = allowed[[item for items in self._answered for item in items]] = False
        candidates = np.flatnonzero(allowed)
        scores = self._episodes.beliefs.scores(np.arange(self.model.items))[0, candidates]
        if 0 < (count := whole_number("count", count, 0)) < len(scores):
            leading = scores >= np.partition(scores, -count)[-count]
            candidates, scores = candidates[leading], scores[leading]
        return list(self.model.item_ids[candidates[np.argsort(-scores, kind="stable")[:count]]])

    def to_json(self) -> str:
        """The key, the ids and the answers: all that `from_json` needs, in any process."""
        prior = self._prior.tolist() if self._own_prior and self._prior is not None else None
        model = self.model.fingerprint if self._own_prior else None
        entries = [entry.plain() for entry in self._entries]
        context = None if self._context is None else str(self._context)
        return Transcript(self.key, self.model.answers, entries, self._exclude, context, prior, model).to_json()

    @classmethod
    def from_json(cls, agent: Agent, text: str | bytes) -> Self:
        """Resume an interview, under the same model or a refitted one.

        A refitted model has other groups, so a `prior` is dropped there, as is a context that it lacks.
        """
        saved, model = Transcript.from_json(text), agent.model
        if saved.kind != model.answers and not {saved.kind, model.answers} <= {"ratings", "stars"}:
            raise InputError(f"the interview's answers are {saved.kind}, but {model.name} takes {model.answers}")
        context = saved.context if saved.context in model.contexts else None
        prior = saved.prior if saved.model == model.fingerprint else None
        interview = cls(agent, saved.exclude, saved.key, context=context, prior=prior)
        interview._replay(saved.entries)
        return interview

    def _copy(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._replay(self._entries)
        return twin

    def _replay(self, entries: list[Entry]) -> None:
        """Start afresh and take `entries`, passing over those whose items have gone."""
        feedback = self.model.questions
        self._episodes = Episodes(self.model, len(feedback), 1)  # free answers may outnumber the budget
        self._episodes.reset(_ONLY_ROW, self._prior)
        self._open = len(feedback)
        if self._exclude:
            self._episodes.mask[0] = ~np.isin(feedback.items, self._known(self._exclude)).any(1)
            self._open = int(self._episodes.mask.sum())
        self._entries: list[Entry] = []
        self._answered: set[tuple[int, ...]] = set()
        self._next = None
        self._spent, self.missing = 0, []
        for entry in entries:
            if gone := [item for item in entry.ids() if str(item) not in self.model.catalogue.positions]:
                self.missing += gone
                self._entries.append(entry)
                self._spent += not entry.free
            else:
                self._take(entry)

    def _take(self, entry: Entry) -> None:
        items = self._positions(entry.item)
        if items in self._answered:
            raise InputError(f"{entry.item!r} has been answered already: undo() takes an answer back")
        self._hear(items, self._value(items, entry), not entry.free)
        self._answered.add(items)
        self._entries.append(entry)

    def _hear(self, items: tuple[int, ...], value: float, costs_turn: bool) -> None:
        question = self.model.questions.numbers.get(items)
        if question is not None and self._episodes.mask.item(question):
            self._episodes.record(np.array([question]), np.array([value]))
            self._open -= 1
        elif not math.isnan(value):
            self._episodes.beliefs.update_items(np.array([items]), np.array([value]))
        self._spent += costs_turn
        self._next = None

    def _value(self, items: tuple[int, ...], entry: Entry) -> float:
        if entry.skipped:
            return SKIPPED
        if len(items) == 1 or entry.answer is None:
            return self.model.questions.checked(entry.answer)
        preferred = self.model.catalogue.positions.get(str(entry.answer))
        if preferred not in items:
            raise InputError(f"the answer to {entry.item!r} must be the id of the preferred one, not {entry.answer!r}")
        return float(preferred == items[0])

    def _positions(self, subject: Subject) -> tuple[int, ...]:
        """Of an item, or of a pair in rising order."""
        ids, paired = subject if isinstance(subject, tuple | list) else (subject,), self.model.answers == "pairs"
        try:
            items = tuple(sorted({self.model.catalogue.positions[str(item)] for item in ids}))
        except KeyError as error:
            raise InputError(f"{self.model.name} has no item {error.args[0]!r}") from None
        if not len(items) == len(ids) == 1 + paired:
            raise InputError(f"a question here is about {'two different ids' if paired else 'one id'}, not {subject!r}")
        return items

    def _known(self, ids: Iterable[ItemId]) -> Ints:
        """The positions of those ids that the model has. pandas turns 7 into 7.0 as soon as a column has a gap."""
        positions = self.model.catalogue.positions
        names = (name if name in positions else name.removesuffix(".0") for name in map(str, ids))
        return np.array([positions[name] for name in names if name in positions], np.int64)

    def _check_running(self) -> None:
        if self.done:
            raise InputError("the interview is over: call recommend(), or tell() to add an answer")


def _id_list(name: str, ids: Iterable[ItemId]) -> list[ItemId]:
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        raise InputError(f"{name} must be a list of ids, not {ids!r}")
    if getattr(ids, "ndim", 1) != 1 or hasattr(ids, "columns"):
        raise InputError(f"{name} must be a list of ids, not a table: give one column")
    return [plain_id(item) for item in ids]


def _key_number(key: ItemId) -> int:
    if isinstance(key, str):
        key = int.from_bytes(hashlib.sha256(key.encode(errors="replace")).digest()[:8])
    return key % 2**63
