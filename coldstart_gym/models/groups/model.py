"""`GroupModel`: how each group of users rates each item."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from typing import Any, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coldstart_gym._util.arrays import Floats, Floats32, checked_numbers, frozen
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.fitted_users import FittedUsers
from coldstart_gym.interfaces import FINGERPRINT_DIGITS
from coldstart_gym.models.answer_tables import AnswerTables, RatingTables
from coldstart_gym.models.groups.beliefs import GroupBeliefs, GroupTables
from coldstart_gym.models.groups.correlated import CorrelatedGroupBeliefs, CorrelatedGroupUsers, WithinGroups
from coldstart_gym.models.groups.factors import Factors
from coldstart_gym.models.groups.pairs import telling_pairs
from coldstart_gym.models.groups.users import SimulatedGroupUsers
from coldstart_gym.models.stored import Entries, StoredModel, stored_catalogue, stored_questions, stored_users
from coldstart_gym.questions import Questions, RatingQuestions, changed_questions
from coldstart_gym.questions.base import MAX_MAGNITUDE

MAX_GROUPS = 1024
SCALE_DEVIATIONS = 2  # around the means, where no scale is given
RANGE_DEVIATIONS = 4  # around the means, within which nearly every simulated rating lies


class Shorthand(TypedDict, total=False):
    """Single arguments of `Catalogue` and of `make_questions`, for those who would rather not build either."""

    item_ids: Iterable[Any] | None
    titles: Iterable[Any] | None
    answers: str
    askable: ArrayLike | None
    scale: tuple[float, float] | None
    levels: ArrayLike | None
    unseen: bool
    liked_from: float | None


class GroupModel(StoredModel):
    """A population of users in G groups, over a catalogue of I items. Its arrays are read-only.

    Args:
        mean, variance: [G, I] of each group's ratings.
        prior: [G] the groups' shares, in any unit. Equal by default.
        seen: [G, I] the probability that a member of the group knows the item. "Haven't seen it" needs it.
        histogram: [G, I, L] the probability of each of the questions' levels. Without it, stars are Gaussian ratings
            rounded to the nearest level.
        contexts: a prior [G] for each named context.
        factors: how answers go together within a group. Without them they are independent, as in the paper.
        catalogue: by default, items whose ids are their positions.
        questions: by default, a rating of any item, on a scale two standard deviations around the means.
        shorthand: `item_ids` and `titles` change the catalogue; `answers`, `askable`, `scale`, `levels`, `unseen`
            and `liked_from` change the questions.
    """

    tastes = None  # only a `FittedModel` has them

    description = "a model with groups"

    def __init__(
        self,
        mean: ArrayLike,
        variance: ArrayLike,
        *,
        prior: ArrayLike | None = None,
        seen: ArrayLike | None = None,
        histogram: ArrayLike | None = None,
        contexts: Mapping[str, ArrayLike] | None = None,
        factors: Factors | None = None,
        catalogue: Catalogue | None = None,
        questions: Questions | None = None,
        name: str = "custom",
        origin: str = "built from arrays",
        fitted_users: FittedUsers | None = None,
        **shorthand: Unpack[Shorthand],
    ) -> None:
        if unknown := shorthand.keys() - Shorthand.__annotations__.keys():
            raise TypeError(f"GroupModel has no argument {unknown.pop()!r}")
        self.mean = checked_numbers("mean", mean, None, -MAX_MAGNITUDE, MAX_MAGNITUDE)
        shape = self.mean.shape
        if self.mean.ndim != 2 or not self.mean.size or len(self.mean) > MAX_GROUPS:
            raise InputError(f"mean must be [groups, items] with 1 to {MAX_GROUPS:,} groups, not {shape}")
        self.groups = len(self.mean)
        self.variance = checked_numbers("variance", variance, shape, 1 / MAX_MAGNITUDE, MAX_MAGNITUDE)
        self.prior = self._checked_prior("prior", np.ones(self.groups) if prior is None else prior)
        self.seen = None if seen is None else checked_numbers("seen", seen, shape, 0, 1)
        self._contexts = {
            str(context): self._checked_prior(f"the prior of {context!r}", shares)
            for context, shares in (contexts or {}).items()
        }
        self.factors = factors
        if factors is not None and factors.items != shape[1]:
            raise InputError(f"the factors are for {factors.items:,} items, and mean for {shape[1]:,}")

        catalogue = self._catalogue(catalogue, shorthand)
        questions = self._questions(questions, shorthand)
        super().__init__(catalogue, questions, name=name, origin=origin, fitted_users=fitted_users)
        if questions.unseen and self.seen is None:
            raise InputError(f"unseen=True needs a model of ratings with seen-rates, which {name} is not")
        self.histogram = None
        if histogram is not None:
            if questions.levels is None:
                raise InputError("a histogram needs levels: the ratings that it counts")
            self.histogram = _shares("histogram", histogram, (*shape, len(questions.levels)))
        self.rating_tables = RatingTables(self.mean, self.variance, self.seen, self.histogram)
        if questions.items_per_question == 2:
            self.questions = questions.about(telling_pairs(questions, self.rating_tables))
        self.answer_tables = AnswerTables(self.questions, self.rating_tables)

    def _catalogue(self, catalogue: Catalogue | None, shorthand: Shorthand) -> Catalogue:
        items = self.mean.shape[1]
        if catalogue is None or "item_ids" in shorthand or "titles" in shorthand:
            ids = shorthand.get("item_ids", None if catalogue is None else catalogue.ids)
            titles = shorthand.get("titles", None if catalogue is None else catalogue.titles)
            attributes = None if catalogue is None else catalogue.attributes
            catalogue = Catalogue(range(items) if ids is None else ids, titles, attributes)
        if len(catalogue) != items:
            raise InputError(f"there are {len(catalogue):,} item_ids for {items:,} items")
        return catalogue

    def _questions(self, questions: Questions | None, shorthand: Shorthand) -> Questions:
        changes: dict[str, Any] = {
            name: value for name, value in shorthand.items() if name not in ("item_ids", "titles")
        }
        every_item = np.arange(self.mean.shape[1])
        if questions is None:
            questions = RatingQuestions(every_item)
            changes.setdefault("scale", None)
        if "askable" in changes and changes["askable"] is None:
            changes["askable"] = every_item
        if "scale" in changes and changes["scale"] is None:
            levels = changed_questions(questions, {"levels": changes.get("levels", questions.levels)}).levels
            changes["scale"] = self._reach(SCALE_DEVIATIONS) if levels is None else (levels[0], levels[-1])
        return changed_questions(questions, changes)

    def _checked_prior(self, name: str, shares: ArrayLike) -> Floats:
        return _shares(name, shares, (self.groups,))

    def _reach(self, deviations: float) -> tuple[float, float]:
        """The ratings that lie so many standard deviations below and above the extreme means."""
        spread = deviations * np.sqrt(self.variance)
        return (self.mean - spread).min(), (self.mean + spread).max()

    def beliefs(self, size: int) -> GroupBeliefs:
        if self._within is None:
            return GroupBeliefs(self._tables, size)
        return CorrelatedGroupBeliefs(self._tables, self._within, size)

    def simulated_users(self) -> SimulatedGroupUsers:
        if self._within is None:
            return SimulatedGroupUsers(self.answer_tables, self.prior)
        return CorrelatedGroupUsers(self._within, self.prior)

    def prior_for(self, context: str | None = None, prior: ArrayLike | None = None) -> Floats | None:
        """[G] the given shares, or those of a `context`. None stands for the model's own."""
        if context is not None and prior is not None:
            raise InputError("give a context or a prior, not both")
        if prior is not None:
            return self._checked_prior("prior", prior)
        if context is None:
            return None
        if str(context) not in self.contexts:
            known = ", ".join(list(self.contexts)[:10]) or "none"
            raise InputError(f"{self.name} has no context {context!r}; its contexts include: {known}")
        return self.contexts[str(context)]

    @property
    def contexts(self) -> Mapping[str, Floats]:
        return self._contexts

    @property
    def answer_range(self) -> tuple[float, float]:
        """Simulated ratings are Gaussian, and stray beyond the scale."""
        return super().answer_range if self.questions.values.size else self._reach(RANGE_DEVIATIONS)

    @property
    def answer_table(self) -> Floats32:
        """[Q, A, G] the probability of each answer to each question in each group: all that a planner needs."""
        return self.answer_tables.probabilities

    @cached_property
    def item_scores(self) -> Floats:
        """[G, I] what each group's recommendations are ranked by."""
        return self.rating_tables.item_scores(self.questions)

    @cached_property
    def question_ratings(self) -> Floats:
        """[G, Q] each group's mean rating of what a question shows."""
        return np.asarray(self.mean[:, self.questions.items].mean(2))

    @cached_property
    def population(self) -> RatingTables:
        """All users as one group."""
        return self.rating_tables.pooled(self.prior, self.questions)

    @cached_property
    def _tables(self) -> GroupTables:
        return GroupTables(self.answer_tables, self.prior, self.item_scores)

    @cached_property
    def _within(self) -> WithinGroups | None:
        if self.factors is None:
            return None
        return WithinGroups(self.answer_tables, self.factors, self.population.variance[0])

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that decides an episode. Names and titles are left out."""
        return self.fingerprint_with([])

    def fingerprint_with(self, more: Iterable[NDArray[Any]]) -> str:
        """The fingerprint of this model together with `more` parameters. Stored policies depend on how it is made."""
        questions = self.questions
        digest = hashlib.sha256(repr((self.mean.shape, questions.kind, questions.unseen, questions.scale)).encode())
        arrays = [self.mean, self.variance, self.prior, questions.askable, self.seen, questions.levels, self.histogram]
        if self.factors is not None:
            arrays += [self.factors.loadings, self.factors.covariance]
        if questions.custom_liked_from is not None:
            arrays.append(np.array(questions.custom_liked_from))
        for array in [*arrays, *more]:
            digest.update(b"-" if array is None else array.tobytes())
        return digest.hexdigest()[:FINGERPRINT_DIGITS]

    def replace(self, **changes: Any) -> Self:
        return type(self)(**self._arguments() | changes)

    def _arguments(self) -> dict[str, Any]:
        names = ("mean", "variance", "prior", "seen", "histogram", "contexts", "factors", "catalogue", "questions")
        return {name: getattr(self, name) for name in (*names, "name", "origin", "fitted_users")}

    def entries(self) -> Entries:
        return self.with_own_entries(super().entries())

    def with_own_entries(self, entries: Entries) -> Entries:
        """`entries`, to which the groups' parameters have been added."""
        meta, arrays = entries
        meta["contexts"] = list(self.contexts)
        arrays["context_priors"] = np.reshape(list(self.contexts.values()), (-1, self.groups))
        for name in ("mean", "variance", "prior", "seen", "histogram"):
            if getattr(self, name) is not None:
                arrays[name] = getattr(self, name)
        if self.factors is not None:
            arrays["factors.loadings"] = self.factors.loadings
            arrays["factors.covariance"] = self.factors.covariance
        return Entries(meta, arrays)

    @classmethod
    def from_entries(cls, entries: Entries, catalogue: Catalogue | None = None) -> Self:
        """The inverse of `entries`. A `catalogue` stands in for the stored one."""
        meta, arrays = entries
        factors = None
        if "factors.loadings" in arrays:
            factors = Factors(arrays["factors.loadings"], arrays["factors.covariance"])
        return cls(
            arrays["mean"],
            arrays["variance"],
            prior=arrays["prior"],
            seen=arrays.get("seen"),
            histogram=arrays.get("histogram"),
            contexts=dict(zip(meta["contexts"], arrays["context_priors"], strict=True)),
            factors=factors,
            catalogue=stored_catalogue(entries) if catalogue is None else catalogue,
            questions=stored_questions(entries),
            name=meta["name"],
            origin=meta["origin"],
            fitted_users=stored_users(entries),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Rebuilding leaves the caches behind, and keeps the arrays read-only.
        return partial(type(self), **self._arguments()), ()

    def __repr__(self) -> str:
        return f"GroupModel({self.name!r}: {self.groups} groups, {self.items} items, {self.answers}; {self.origin})"


def _shares(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """`values` scaled to sum to one along the last axis. Shares that already do keep every bit."""
    array = checked_numbers(name, values, shape, 0, MAX_MAGNITUDE)
    total = array.sum(-1, keepdims=True)
    if not total.all():
        raise InputError(f"{name} must not be all zero")
    return array if np.abs(total - 1).max() < 1e-12 else frozen(array / total)
