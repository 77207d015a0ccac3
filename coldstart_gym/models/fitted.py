"""`FittedModel`: what `fit` returns. A group model and a taste model stand side by side over one catalogue."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.interfaces import Arrival, Beliefs, Scores, SomeBeliefs, UserModel, Users
from coldstart_gym.interfaces.model import SomeModel
from coldstart_gym.lists.audiences import Audiences
from coldstart_gym.models.deferred import Deferred
from coldstart_gym.models.groups.beliefs import GroupBeliefs
from coldstart_gym.models.groups.extension import with_average_items
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.old_tastes import FORMAT_1_ARRAYS, upgraded_tastes
from coldstart_gym.models.stored import Entries, StoredModel, stored_catalogue
from coldstart_gym.models.tastes.model import PREFIX, TasteModel, taste_arrays
from coldstart_gym.models.tastes.parameters import Arrays, Tastes
from coldstart_gym.models.tastes.topic_parameters import scoring_arrays
from coldstart_gym.topics import Topic, Topics

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# These read the same on a fitted model as on its group model.
_GROUP_ATTRIBUTES = ("groups", "prior")
_GROUP_TABLES = ("mean", "variance", "seen", "histogram")


class FittedModel(StoredModel):
    """The groups serve the paper's task and its agents, and give `belief`. The tastes give the recommendations.

    Args:
        group_model: of all items, or of the first ones of the `catalogue`. The groups know nothing about an item that
            nobody has rated, and their tables for a million of those would take gigabytes.
        stored_tastes: the taste model's arrays. Those of a file of format 1 are kept as they are, and with them the
            fingerprint that stored interviews and policies check.

    Attributes:
        taste_model: a `UserModel` in its own right.
        fitted_groups: the `group_model` as it was given.
    """

    reads_untapped_tiles = True

    def __init__(self, group_model: GroupModel, stored_tastes: Arrays, catalogue: Catalogue | None = None) -> None:
        super().__init__(
            group_model.catalogue if catalogue is None else catalogue,
            group_model.questions,
            name=group_model.name,
            origin=group_model.origin,
            fitted_users=group_model.fitted_users,
        )
        self.fitted_groups = group_model
        if "centres" in stored_tastes:
            self.taste_model = TasteModel.beside(self, upgraded_tastes(group_model, stored_tastes).arrays())
            self._stored_tastes = {name: stored_tastes[name] for name in FORMAT_1_ARRAYS}
        else:
            self.taste_model = TasteModel.beside(self, stored_tastes)
            self._stored_tastes = self.taste_model.arrays

    def __getattr__(self, name: str) -> Any:
        if name not in (*_GROUP_ATTRIBUTES, *_GROUP_TABLES):
            raise AttributeError(f"a FittedModel has no attribute {name!r}")
        return getattr(self.group_model if name in _GROUP_TABLES else self.fitted_groups, name)

    @cached_property
    def group_model(self) -> GroupModel:
        """The groups as a `UserModel` of the whole catalogue."""
        groups = self.fitted_groups
        if groups.catalogue is self.catalogue:
            return groups
        return with_average_items(groups, self.catalogue, self.popularity[groups.items :])

    @cached_property
    def tastes(self) -> Tastes:
        """The taste model's parameters."""
        return self.taste_model.tastes

    @property
    def parts(self) -> tuple[UserModel, ...]:
        return self.taste_model, self.group_model

    def has_part(self, kind: type[UserModel]) -> bool:
        return isinstance(self.taste_model, kind) or isinstance(self.fitted_groups, kind)

    def part(self, kind: type[SomeModel]) -> SomeModel:
        return self.taste_model if isinstance(self.taste_model, kind) else super().part(kind)

    def beliefs(self, size: int) -> "FittedBeliefs":
        return FittedBeliefs(self, size)

    def group_beliefs(self, size: int) -> GroupBeliefs:
        """Those of the `group_model`, which is built only if this is called."""
        return self.group_model.beliefs(size)

    def beliefs_from(self, histories: "csr_array") -> Beliefs:
        return self.taste_model.beliefs_from(histories)

    @property
    def popularity(self) -> Scores:
        return self.taste_model.popularity

    def audiences(self) -> Audiences:
        return self.taste_model.audiences()

    @cached_property
    def topics(self) -> Topics:
        return self.taste_model.topics

    def with_tastes(self, tastes: Tastes) -> Self:
        """This model with other parameters of its taste model."""
        return type(self)(self.fitted_groups, tastes.arrays(), self.catalogue)

    def simulated_users(self) -> Users:
        return self.group_model.simulated_users()

    def prior_for(self, context: str | None = None, prior: ArrayLike | None = None) -> Floats | None:
        return self.fitted_groups.prior_for(context, prior)

    @property
    def contexts(self) -> Mapping[str, Floats]:
        return self.fitted_groups.contexts

    @property
    def answer_range(self) -> tuple[float, float]:
        return self.fitted_groups.answer_range

    @cached_property
    def fingerprint(self) -> str:
        return self.fitted_groups.fingerprint_with(scoring_arrays(self._stored_tastes))

    def replace(self, **changes: Any) -> Self:
        groups = self.fitted_groups
        if groups.items == self.items or _needs_all_items(changes, groups.items):
            return type(self)(self.group_model.replace(**changes), self._stored_tastes)
        catalogue = changes.pop("catalogue", self.catalogue)
        if changes.keys() & {"item_ids", "titles"}:
            ids, titles = changes.pop("item_ids", catalogue.ids), changes.pop("titles", catalogue.titles)
            catalogue = Catalogue(range(self.items) if ids is None else ids, titles, catalogue.attributes)
        return type(self)(groups.replace(**changes), self._stored_tastes, catalogue)

    def with_catalogue(self, catalogue: Catalogue) -> Self:
        """This model with more items, which are ranked by their features. `catalogue` lists the present items first."""
        return self._beside(self.taste_model.with_catalogue(catalogue))

    def with_changed_catalogue(self, catalogue: Catalogue) -> Self:
        return self._beside(self.taste_model.with_changed_catalogue(catalogue))

    def _beside(self, taste_model: TasteModel) -> Self:
        """These groups with a taste model whose catalogue may be longer."""
        groups, catalogue = self.fitted_groups, taste_model.catalogue
        if groups.catalogue is self.catalogue:
            groups = groups.replace(catalogue=_first_items(catalogue, groups.items))
        return type(self)(groups, taste_model.arrays, catalogue)

    @cached_property
    def group_tastes(self) -> Floats:
        """[G, R] the factors that best explain how each group differs from the population."""
        groups = self.fitted_groups
        seen = np.ones_like(groups.mean) if groups.seen is None else groups.seen
        variables = np.stack([seen, seen * (groups.mean - groups.population.mean) / self.tastes.opinion_unit])
        gaps = variables - (groups.prior @ variables)[:, None]
        loadings = self.tastes.loadings[:, : groups.items].astype(np.float64)
        weighted = loadings * self.taste_model.tables.rarity[: groups.items, None]
        precision = np.einsum("vir,vis->rs", weighted, loadings) + 1e-3 * np.eye(self.tastes.rank)
        return np.asarray(np.linalg.solve(precision, (gaps @ weighted).sum(0).T).T)

    def entries(self) -> Entries:
        meta, arrays = self.fitted_groups.with_own_entries(super().entries())
        return Entries(meta, arrays | {PREFIX + name: array for name, array in self._stored_tastes.items()})

    @classmethod
    def from_entries(cls, entries: Entries) -> Self:
        """The inverse of `entries`."""
        catalogue = stored_catalogue(entries)
        rated = _first_items(catalogue, entries.arrays["mean"].shape[-1])
        return cls(GroupModel.from_entries(entries, rated), taste_arrays(entries), catalogue)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.fitted_groups, self._stored_tastes, self.catalogue)

    def __repr__(self) -> str:
        sizes = f"{self.groups} groups and tastes, {self.items} items"
        return f"FittedModel({self.name!r}: {sizes}, {self.answers}; {self.origin})"


def _first_items(catalogue: Catalogue, count: int) -> Catalogue:
    """The `catalogue` if it has just so many items, and otherwise the ids of its first ones."""
    return catalogue if count == len(catalogue) else Catalogue(catalogue.ids[:count])


def _needs_all_items(changes: Mapping[str, Any], rated: int) -> bool:
    """Whether `changes` to a group model involve any item beyond the first `rated` ones."""
    askable = changes.get("askable", 0)
    if askable is None or not np.isin(askable, np.arange(rated)).all():
        return True
    return not changes.keys().isdisjoint((*_GROUP_TABLES, "factors", "questions"))


class FittedBeliefs(Beliefs):
    """Every prediction comes from the tastes. The groups give only the `summary`, which the paper's agents read.

    Each part takes the answers only when it is read, so a caller pays only for the one that it uses.
    """

    summary_range = GroupBeliefs.summary_range
    alternative = GroupBeliefs.alternative

    def __init__(self, model: FittedModel, size: int) -> None:
        super().__init__(model.questions, size)
        self.model = model
        self.groups = Deferred(model.group_beliefs, size)
        self.tastes = Deferred(model.taste_model.beliefs, size)

    def reset(self, rows: Ints, prior: Floats | None = None) -> None:
        self.groups.reset(rows, prior)
        self.tastes.reset(rows, None if prior is None else prior @ self.model.group_tastes)

    def update(self, questions: Ints, answers: Floats) -> None:
        self.groups.call("update", questions, answers)
        self.tastes.call("update", questions, answers)

    def update_items(self, items: Ints, answers: Floats, arrival: Arrival = Arrival.ASKED) -> None:
        self.groups.call("update_items", items, self._for_groups(answers, arrival), arrival)
        self.tastes.call("update_items", items, answers, arrival)

    def update_history(self, items: Ints, answers: Floats, arrival: Arrival) -> None:
        self.groups.call("update_history", items, self._for_groups(answers, arrival), arrival)
        self.tastes.call("update_history", items, answers, arrival)

    def update_topics(self, row: int, topics: Sequence[Topic], answers: Floats, arrival: Arrival) -> None:
        self.tastes.call("update_topics", row, list(topics), answers, arrival)

    def scores(self, items: Ints) -> Scores:
        return self.tastes.current().scores(items)

    def ratings(self, items: Ints) -> Scores:
        return self.tastes.current().ratings(items)

    def summary(self) -> Scores:
        return self.groups.current().summary()

    def answer_probabilities(self, questions: Ints) -> Scores:
        return self.tastes.current().answer_probabilities(questions)

    def scores_without(self, answered: Ints, items: Ints) -> Scores | None:
        return self.tastes.current().scores_without(answered, items)

    def singled_out(self, is_open: Flags) -> Ints:
        return self.tastes.current().singled_out(is_open)

    def select(self, rows: Ints) -> Self:
        selected = copy.copy(self)
        selected.size = len(rows)
        selected.groups = self.groups.select(rows)
        selected.tastes = self.tastes.select(rows)
        return selected

    def part(self, kind: type[SomeBeliefs]) -> SomeBeliefs:
        return (self.groups if issubclass(kind, GroupBeliefs) else self.tastes).current().part(kind)

    def _for_groups(self, answers: Floats, arrival: Arrival) -> Floats:
        """The groups would take an untapped tile's low answer at its word."""
        if arrival is not Arrival.SCREEN:
            return answers
        tiles = self.model.fitted_groups.tile_answers(self.questions.is_liking(answers))
        return np.where(np.isnan(answers), answers, tiles)
