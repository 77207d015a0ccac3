"""`FittedModel`: what `fit` returns. A group model and a taste model stand side by side over one catalogue."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.interfaces import Arrival, Beliefs, Scores, UserModel, Users
from coldstart_gym.models.deferred import Deferred
from coldstart_gym.models.groups.beliefs import GroupBeliefs
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.stored import Entries, StoredModel
from coldstart_gym.models.tastes.beliefs import TasteBeliefs
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.models.tastes.parameters import Tastes

# These read the same on a fitted model as on its group model.
_GROUP_ATTRIBUTES = ("groups", "mean", "variance", "prior", "seen", "histogram")


class FittedModel(StoredModel):
    """The groups serve the paper's task and its agents, and give `belief`. The tastes give the recommendations.

    Attributes:
        group_model, taste_model: each is a `UserModel` in its own right.
    """

    def __init__(self, group_model: GroupModel, tastes: Tastes) -> None:
        if (len(tastes.members), tastes.items) != group_model.mean.shape:
            raise InputError(f"the tastes are for {len(tastes.members)} groups and {tastes.items:,} items, unlike mean")
        super().__init__(
            group_model.catalogue,
            group_model.questions,
            name=group_model.name,
            origin=group_model.origin,
            fitted_users=group_model.fitted_users,
        )
        self.group_model = group_model
        self.tastes = tastes
        self.taste_model = TasteModel(self, group_model.population, tastes, group_model.prior @ tastes.members)

    def __getattr__(self, name: str) -> Any:
        if name not in _GROUP_ATTRIBUTES:
            raise AttributeError(f"a FittedModel has no attribute {name!r}")
        return getattr(self.group_model, name)

    def beliefs(self, size: int) -> "FittedBeliefs":
        return FittedBeliefs(self, size)

    def simulated_users(self) -> Users:
        return self.group_model.simulated_users()

    def prior_for(self, context: str | None = None, prior: ArrayLike | None = None) -> Floats | None:
        return self.group_model.prior_for(context, prior)

    @property
    def contexts(self) -> Mapping[str, Floats]:
        return self.group_model.contexts

    @property
    def answer_range(self) -> tuple[float, float]:
        return self.group_model.answer_range

    @cached_property
    def fingerprint(self) -> str:
        return self.group_model.fingerprint_with(self.tastes.own_arrays().values())

    def replace(self, **changes: Any) -> Self:
        return type(self)(self.group_model.replace(**changes), self.tastes)

    def entries(self) -> Entries:
        meta, arrays = self.group_model.entries()
        for name, array in self.tastes.own_arrays().items():
            arrays[f"tastes.{name}"] = array
        return Entries(meta, arrays)

    @classmethod
    def from_entries(cls, entries: Entries) -> Self:
        """The inverse of `entries`."""
        own = {name.removeprefix("tastes."): array for name, array in entries.arrays.items() if "tastes." in name}
        return cls(GroupModel.from_entries(entries), Tastes(entries.arrays["factors.loadings"], **own))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.group_model, self.tastes)

    def __repr__(self) -> str:
        sizes = f"{self.groups} groups and tastes, {self.items} items"
        return f"FittedModel({self.name!r}: {sizes}, {self.answers}; {self.origin})"


class FittedBeliefs(Beliefs):
    """Both models' beliefs. Each takes the answers only when it is read, so a caller pays only for the one it uses."""

    summary_range = GroupBeliefs.summary_range
    alternative = GroupBeliefs.alternative

    def __init__(self, model: FittedModel, size: int) -> None:
        super().__init__(model.questions, size)
        self.model = model
        self.groups = Deferred(model.group_model.beliefs, size)
        self.tastes = Deferred(model.taste_model.beliefs, size)

    def reset(self, rows: Ints, prior: Floats | None = None) -> None:
        self.groups.reset(rows, prior)
        self.tastes.reset(rows, None if prior is None else prior @ self.model.tastes.members)

    def update(self, questions: Ints, answers: Floats) -> None:
        self.groups.call("update", questions, answers)
        self.tastes.call("update", questions, answers)

    def update_items(self, items: Ints, answers: Floats, arrival: Arrival = Arrival.ASKED) -> None:
        self.groups.call("update_items", items, answers, arrival)
        self.tastes.call("update_items", items, answers, arrival)

    def scores(self, items: Ints) -> Scores:
        scores = self.tastes.current().scores(items)
        if share := float(self.model.tastes.groups_share):
            scores += share * (self.groups.current().scores(items) - scores)
        return np.asarray(scores)

    def ratings(self, items: Ints) -> Scores:
        return self.scores(items) if self.questions.implicit else self.tastes.current().ratings(items)

    def summary(self) -> Scores:
        return self.groups.current().summary()

    def answer_probabilities(self, questions: Ints) -> Scores:
        return self.groups.current().answer_probabilities(questions)

    def select(self, rows: Ints) -> Self:
        selected = copy.copy(self)
        selected.size = len(rows)
        selected.groups = self.groups.select(rows)
        selected.tastes = self.tastes.select(rows)
        return selected


def has_groups(model: UserModel) -> bool:
    """Whether `group_model_of` will find a group model."""
    return isinstance(model, FittedModel | GroupModel)


def has_tastes(model: UserModel) -> bool:
    """Whether `taste_model_of` will find a taste model."""
    return isinstance(model, FittedModel | TasteModel)


def group_model_of(model: UserModel) -> GroupModel:
    """`model` if it is a group model, or the one that it holds."""
    if isinstance(model, FittedModel):
        return model.group_model
    if not isinstance(model, GroupModel):
        raise InputError(f"this needs a model with groups, which {model.name} is not")
    return model


def taste_model_of(model: UserModel) -> TasteModel:
    """`model` if it is a taste model, or the one that it holds."""
    if isinstance(model, FittedModel):
        return model.taste_model
    if not isinstance(model, TasteModel):
        raise InputError(f"this needs a model with tastes, unlike {model.name}: fit one, or use greedy")
    return model


def taste_beliefs_of(beliefs: Beliefs) -> TasteBeliefs:
    """The taste model's part of `beliefs`."""
    own = beliefs.tastes.current() if isinstance(beliefs, FittedBeliefs) else beliefs
    if not isinstance(own, TasteBeliefs):
        raise InputError(f"this needs beliefs about tastes, not {type(beliefs).__name__}")
    return own
