"""`ItemScope`: the items that an interview may ask about and recommend."""

from collections.abc import Iterable
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym._util.memo import Memo, digest_of
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.serving.recommendations import list_maker
from coldstart_gym.catalogue import Catalogue, ItemId, Where, id_list
from coldstart_gym.catalogue.filters import PlainWhere
from coldstart_gym.interfaces import UserModel
from coldstart_gym.topics import Topic
from coldstart_gym.topics.examples import choose_examples

REMEMBERED_EXAMPLES = 10_000
REMEMBERED_AGENTS = 64

_EXAMPLES: WeakKeyDictionary[UserModel, Memo[Ints]] = WeakKeyDictionary()
_AIMED: WeakKeyDictionary[Agent, Memo[Agent]] = WeakKeyDictionary()


class Shelf(NamedTuple):
    """What a shop offers to everybody at one time. It is no part of an interview, which may go on under another.

    Attributes:
        shown: [I] the items that may be asked about, found or named.
        recommendable: [I] those of them that are in stock.
    """

    shown: Flags
    recommendable: Flags

    @classmethod
    def of(cls, catalogue: Catalogue) -> Self:
        """As the catalogue itself has it."""
        return cls(catalogue.published, catalogue.recommendable)


class ItemScope(NamedTuple):
    """A filter as it was given, which is what an interview stores, and the items on a shelf that pass it.

    Attributes:
        allowed: [I], or None if every item is.
        digest: of `allowed`, under which what follows from it is remembered for the next turn.
    """

    exclude: list[ItemId]
    among: list[ItemId] | None
    where: PlainWhere | None
    allowed: Flags | None
    digest: bytes = b""

    @classmethod
    def of(
        cls,
        catalogue: Catalogue,
        exclude: Iterable[ItemId] = (),
        among: Iterable[ItemId] | None = None,
        where: Where | None = None,
        *,
        stored: bool = False,
        shelf: Shelf | None = None,
    ) -> Self:
        """Check and apply a filter. A `stored` one may name ids and labels that have since left the catalogue."""
        excluded = id_list("exclude", exclude)
        listed = None if among is None else id_list("among", among)
        conditions = None if where is None else catalogue.filters.plain(where, known_labels=not stored) or None
        shown = catalogue.published if shelf is None else shelf.shown
        if not excluded and listed is None and conditions is None:
            if np.count_nonzero(shown) == len(shown):
                return cls(excluded, None, None, None)
            return cls(excluded, None, None, shown, digest_of(shown))

        allowed = catalogue.filters.matching(conditions or {}) & shown
        if listed is not None:
            is_listed = np.zeros(len(catalogue), np.bool_)
            is_listed[catalogue.known(listed) if stored else catalogue.among(listed)] = True
            allowed &= is_listed
        allowed[catalogue.known(excluded)] = False
        return cls(excluded, listed, conditions, allowed, digest_of(allowed))

    def within(self, items: Flags) -> Flags:
        """[I] those of the `items` [I] that it allows."""
        return items if self.allowed is None else self.allowed & items

    def examples_of(self, topic: Topic, model: UserModel, count: int) -> Ints:
        """The positions of a topic's examples. If the filter rules one of them out, others are chosen."""
        examples = topic.example_positions[:count]
        if self.allowed is None or self.allowed[examples].all():
            return examples
        allowed = self.allowed

        def choose() -> Ints:
            members = topic.positions[allowed[topic.positions]]
            return choose_examples(model.catalogue, members, list_maker(model).audiences.popularity, count)

        return _EXAMPLES.setdefault(model, Memo(REMEMBERED_EXAMPLES)).get((topic.id, count, self.digest), choose)

    def aimed(self, agent: Agent) -> Agent:
        """The agent that asks for the sake of the allowed items."""
        allowed = self.allowed
        if allowed is None or not self.is_narrow or type(agent).aimed_at is Agent.aimed_at:
            return agent
        memo = _AIMED.setdefault(agent, Memo(REMEMBERED_AGENTS))
        return memo.get(self.digest, lambda: agent.aimed_at(np.flatnonzero(allowed)))

    @property
    def is_narrow(self) -> bool:
        """Whether it picks out a part of the catalogue, and does not merely leave out some items."""
        return self.among is not None or self.where is not None
