"""What a user does with a list: clicks, views, "already have it" and "not for me".

These say less than an answer does, so they stay out of the beliefs. Each moves the scores by a part of what the item
would move them by as a stranger's only favourite. That works for any model.
"""

import math
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.errors import InputError, one_of
from coldstart_gym.agents.serving.transcript import Reaction
from coldstart_gym.interfaces import Beliefs, Scores, UserModel

STRENGTHS = {"view": 0.1, "click": 0.2, "have_it": 0.4, "not_for_me": -0.4}  # a favourite has 1
WORDS = {"view": "viewed", "click": "clicked", "have_it": "owned"}
HIDING = ("have_it", "not_for_me")  # these say outright what the user thinks, so they never fade
HALF_LIFE_SECONDS = 7 * 24 * 3600
MAX_WEIGHED = 20  # the latest reactions, which move the scores; earlier ones only hide their items
MAX_REACTIONS = 5000
LATEST_TIME = 10**10  # in the year 2286; a greater number is in milliseconds


def checked_reaction(model: UserModel, item: Any, kind: Any, when: Any) -> Reaction:
    """A reaction as it is stored. `when` is a `datetime`, seconds since 1970, or None."""
    if isinstance(when, datetime):
        when = when.timestamp()
    if when is not None and not (isinstance(when, Real) and 0 <= float(when) < LATEST_TIME):
        raise InputError(f"time must be a datetime or the seconds since 1970, not {when!r}")
    own_id = model.catalogue.ids[model.catalogue.position(item)]
    one_of("reaction", kind, tuple(STRENGTHS))
    return Reaction(own_id, kind, None if when is None else float(when))


class Reactions:
    """One user's reactions: the one that stands for each item, oldest first."""

    def __init__(self, model: UserModel, reactions: Iterable[Reaction] = ()) -> None:
        self.model = model
        self._standing: dict[int | str, Reaction] = {}  # by position, or by id if the model lacks the item
        for reaction in reactions:
            self.add(reaction)

    def __iter__(self) -> Iterator[Reaction]:
        return iter(self._standing.values())

    def __len__(self) -> int:
        return len(self._standing)

    def add(self, reaction: Reaction) -> None:
        """It replaces an earlier one, except that a view or a click replaces nothing stronger."""
        key = self._key(reaction.item)
        earlier = self._standing.get(key)
        if earlier is None and len(self._standing) == MAX_REACTIONS:
            raise InputError(f"an interview holds at most {MAX_REACTIONS:,} reactions: give the latest")
        if earlier is None or reaction.kind in HIDING or abs(_strength(earlier)) <= _strength(reaction):
            self._standing.pop(key, None)
            self._standing[key] = reaction

    def discard(self, item: Any) -> bool:
        """Take back the reaction to an item, and say whether there was one."""
        return self._standing.pop(self._key(item), None) is not None

    def positions(self, kind: str) -> list[int]:
        """Of the items with that reaction."""
        return [key for key, reaction in self._standing.items() if reaction.kind == kind and isinstance(key, int)]

    def effects(self, answered: set[int]) -> "Effects":
        """What the reactions add to the scores. An item that is also `answered` counts by its answer."""
        weighed = {key: own for key, own in self._standing.items() if isinstance(key, int) and key not in answered}
        if weighed:
            nameable = self.model.nameable
            weighed = {key: reaction for key, reaction in weighed.items() if nameable[key]}
        items = list(weighed)[-MAX_WEIGHED:]
        if not items:
            return Effects([], [], np.zeros(0), None)

        from scipy.sparse import csr_array

        strengths = np.array([_strength(weighed[item]) for item in items])
        strengths /= max(np.abs(strengths).sum(), 1)  # all of them together count as one favourite at most
        best = np.full(len(items), self.model.questions.best_answer)
        alone = csr_array((best, items, np.arange(len(items) + 1)), (len(items), self.model.items))
        return Effects(items, [weighed[item].kind for item in items], strengths, self.model.beliefs_from(alone))

    def _key(self, item: Any) -> int | str:
        position = self.model.catalogue.index.find(item)
        return str(item) if position is None else position


class Effects(NamedTuple):
    """R reactions.

    Attributes:
        items, kinds, strengths: [R]
        strangers: the beliefs about R users, each of whom has named one of the items. None without any.
    """

    items: list[int]
    kinds: list[str]
    strengths: Floats
    strangers: Beliefs | None

    def lifts(self, items: Ints, usual_scores: Scores) -> Floats:
        """[R, M] what each reaction adds to the score of each of the `items` [M], given a stranger's scores [I]."""
        if self.strangers is None:
            return np.zeros((0, len(items)))
        return np.asarray((self.strangers.scores(items) - usual_scores[items]).clip(0) * self.strengths[:, None])


def _strength(reaction: Reaction) -> float:
    if reaction.time is None or reaction.kind in HIDING:
        return STRENGTHS[reaction.kind]
    age = max(time.time() - reaction.time, 0)
    return STRENGTHS[reaction.kind] * math.pow(0.5, age / HALF_LIFE_SECONDS)
