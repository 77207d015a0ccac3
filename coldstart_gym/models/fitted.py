"""`FittedModel`: what `fit` returns. A group model and a taste model stand side by side over one catalogue."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.interfaces import Arrival, Beliefs, Scores, SomeBeliefs, UserModel, Users
from coldstart_gym.lists.audiences import Audiences
from coldstart_gym.models.deferred import Deferred
from coldstart_gym.models.groups.beliefs import GroupBeliefs
from coldstart_gym.models.groups.extension import with_average_items
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.old_tastes import FORMAT_1_ARRAYS, upgraded_tastes
from coldstart_gym.models.stored import Entries, StoredModel
from coldstart_gym.models.tastes.model import PREFIX, TasteModel, taste_arrays
from coldstart_gym.models.tastes.parameters import Arrays
from coldstart_gym.models.tastes.topic_parameters import scoring_arrays
from coldstart_gym.topics import Topic, Topics

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# These read the same on a fitted model as on its group model.
_GROUP_ATTRIBUTES = ("groups", "mean", "variance", "prior", "seen", "histogram")


class FittedModel(StoredModel):
    """The groups serve the paper's task and its agents, and give `belief`. The tastes give the recommendations.

    Args:
        stored_tastes: the taste model's arrays. Those of a file of format 1 are kept as they are, and with them the
            fingerprint that stored interviews and policies check.

    Attributes:
        group_model, taste_model: each is a `UserModel` in its own right.
        tastes: the taste model's parameters.
    """

    reads_untapped_tiles = True

    def __init__(self, group_model: GroupModel, stored_tastes: Arrays) -> None:
        super().__init__(
            group_model.catalogue,
            group_model.questions,
            name=group_model.name,
            origin=group_model.origin,
            fitted_users=group_model.fitted_users,
        )
        self.group_model = group_model
        if "centres" in stored_tastes:
            self.taste_model = TasteModel.beside(self, upgraded_tastes(group_model, stored_tastes).arrays())
            self._stored_tastes = {name: stored_tastes[name] for name in FORMAT_1_ARRAYS}
        else:
            self.taste_model = TasteModel.beside(self, stored_tastes)
            self._stored_tastes = self.taste_model.arrays
        self.tastes = self.taste_model.tastes

    def __getattr__(self, name: str) -> Any:
        if name not in _GROUP_ATTRIBUTES:
            raise AttributeError(f"a FittedModel has no attribute {name!r}")
        return getattr(self.group_model, name)

    @property
    def parts(self) -> tuple[UserModel, ...]:
        return self.taste_model, self.group_model

    def beliefs(self, size: int) -> "FittedBeliefs":
        return FittedBeliefs(self, size)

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
        return self.group_model.fingerprint_with(scoring_arrays(self._stored_tastes))

    def replace(self, **changes: Any) -> Self:
        return type(self)(self.group_model.replace(**changes), self._stored_tastes)

    def with_catalogue(self, catalogue: Catalogue) -> Self:
        """This model with more items, which are ranked by their features. `catalogue` lists the present items first."""
        taste_model = self.taste_model.with_catalogue(catalogue)
        popularity = taste_model.tastes.statistics.popularity[self.items :]
        return type(self)(with_average_items(self.group_model, catalogue, popularity), taste_model.arrays)

    @cached_property
    def group_tastes(self) -> Floats:
        """[G, R] the factors that best explain how each group differs from the population."""
        groups = self.group_model
        seen = np.ones_like(groups.mean) if groups.seen is None else groups.seen
        variables = np.stack([seen, seen * (groups.mean - groups.population.mean) / self.tastes.opinion_unit])
        gaps = variables - (groups.prior @ variables)[:, None]
        loadings = self.tastes.loadings.astype(np.float64)
        weighted = loadings * self.taste_model.tables.rarity[:, None]
        precision = np.einsum("vir,vis->rs", weighted, loadings) + 1e-3 * np.eye(self.tastes.rank)
        return np.asarray(np.linalg.solve(precision, (gaps @ weighted).sum(0).T).T)

    def entries(self) -> Entries:
        meta, arrays = self.group_model.entries()
        return Entries(meta, arrays | {PREFIX + name: array for name, array in self._stored_tastes.items()})

    @classmethod
    def from_entries(cls, entries: Entries) -> Self:
        """The inverse of `entries`."""
        return cls(GroupModel.from_entries(entries), taste_arrays(entries))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.group_model, self._stored_tastes)

    def __repr__(self) -> str:
        sizes = f"{self.groups} groups and tastes, {self.items} items"
        return f"FittedModel({self.name!r}: {sizes}, {self.answers}; {self.origin})"


class FittedBeliefs(Beliefs):
    """Every prediction comes from the tastes. The groups give only the `summary`, which the paper's agents read.

    Each part takes the answers only when it is read, so a caller pays only for the one that it uses.
    """

    summary_range = GroupBeliefs.summary_range
    alternative = GroupBeliefs.alternative

    def __init__(self, model: FittedModel, size: int) -> None:
        super().__init__(model.questions, size)
        self.model = model
        self.groups = Deferred(model.group_model.beliefs, size)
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
        tiles = self.model.group_model.tile_answers(self.questions.is_liking(answers))
        return np.where(np.isnan(answers), answers, tiles)
