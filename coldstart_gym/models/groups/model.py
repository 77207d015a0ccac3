"""`GroupModel`: how each group of users rates each item."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Floats, Ints, checked_numbers, frozen
from coldstart_gym._util.errors import InputError, one_of
from coldstart_gym.models.tastes.parameters import Tastes

if TYPE_CHECKING:
    from coldstart_gym.models.groups.feedback import Feedback
    from coldstart_gym.models.tastes.tables import TasteTables

ItemId = int | str
ANSWER_KINDS = ("ratings", "stars", "likes", "pairs", "chosen")
MAX_GROUPS = 1024
MAX_MAGNITUDE = 1e12  # of means, variances and their inverses: log-likelihoods then stay finite


class GroupModel:
    """A population of users in G groups, over a catalogue of I items. Its arrays are read-only.

    Args:
        mean, variance: [G, I] of each group's ratings.
        prior: [G] the groups' shares, in any unit. Equal by default.
        item_ids: [I] the user's own ids, whole numbers or text. Positions by default.
        titles: [I] what to show for each item.
        askable: [Q] positions of the items that may be asked about. All by default.
        seen: [G, I] the chance that a member of the group knows the item.
        levels, histogram: [L] the ratings that can be given, and [G, I, L] the chance of each. Without a
            histogram, stars are Gaussian ratings rounded to the nearest level.
        contexts: a prior [G] for each named context.
        scale: the lowest and highest rating. By default, two standard deviations around the means.
        answers: the kind of answer that users give, one of `ANSWER_KINDS`.
        unseen: whether "haven't seen it" is an answer too. It needs `seen`.
        tastes: how answers move together within a group. Without it they are independent, as in the paper.
        name, origin: what the model is called, and where its numbers come from. Every result shows both.
    """

    def __init__(
        self,
        mean: ArrayLike,
        variance: ArrayLike,
        *,
        prior: ArrayLike | None = None,
        item_ids: Any = None,
        titles: Any = None,
        askable: ArrayLike | None = None,
        seen: ArrayLike | None = None,
        levels: ArrayLike | None = None,
        histogram: ArrayLike | None = None,
        contexts: Mapping[str, ArrayLike] | None = None,
        scale: tuple[float, float] | None = None,
        answers: str = "ratings",
        unseen: bool = False,
        tastes: Tastes | None = None,
        name: str = "custom",
        origin: str = "built from arrays",
    ) -> None:
        self.mean = checked_numbers("mean", mean, None, -MAX_MAGNITUDE, MAX_MAGNITUDE)
        if self.mean.ndim != 2 or not self.mean.size or len(self.mean) > MAX_GROUPS:
            raise InputError(f"mean must be [groups, items] with 1 to {MAX_GROUPS:,} groups, not {self.mean.shape}")
        self.groups, self.items = map(int, self.mean.shape)
        self.variance = checked_numbers("variance", variance, self.mean.shape, 1 / MAX_MAGNITUDE, MAX_MAGNITUDE)
        self.prior = _shares("prior", np.ones(self.groups) if prior is None else prior, (self.groups,))
        self.item_ids = _item_ids(range(self.items) if item_ids is None else item_ids, self.items)
        self.titles = None if titles is None else _titles(titles, self.items)
        self.askable = _askable(np.arange(self.items) if askable is None else askable, self.items)
        self.seen = None if seen is None else checked_numbers("seen", seen, self.mean.shape, 0, 1)
        self.levels = None if levels is None else _levels(levels)
        if levels is None and histogram is not None:
            raise InputError("a histogram needs levels: the ratings that it counts")
        shape = (*self.mean.shape, 0 if self.levels is None else len(self.levels))
        self.histogram = None if histogram is None else _shares("histogram", histogram, shape)
        self.contexts = {
            str(context): _shares(f"the prior of {context!r}", shares, (self.groups,))
            for context, shares in (contexts or {}).items()
        }
        self.scale = self._checked_scale(scale)
        self.answers = one_of("answers", answers, ANSWER_KINDS)
        self.unseen = bool(unseen)
        if self.unseen and (self.seen is None or answers == "chosen"):
            raise InputError(f"unseen=True needs a model of ratings with seen-rates, which {name} is not")
        self.tastes = tastes
        if tastes is not None and (len(tastes.members), tastes.items) != self.mean.shape:
            raise InputError(f"the tastes are for {len(tastes.members)} groups and {tastes.items:,} items, unlike mean")
        self.name, self.origin = str(name), str(origin)

    def _checked_scale(self, scale: tuple[float, float] | None) -> tuple[float, float]:
        if scale is None and self.levels is not None:
            scale = self.levels[0], self.levels[-1]
        if scale is None:
            spread = 2 * np.sqrt(self.variance)
            scale = (self.mean - spread).min(), (self.mean + spread).max()
        low, high = checked_numbers("scale", scale, (2,), -2 * MAX_MAGNITUDE, 2 * MAX_MAGNITUDE).tolist()
        if low >= high:
            raise InputError(f"scale must be (lowest, highest) rating, not {scale}")
        return low, high

    def fields(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in _FIELDS}

    def replace(self, **changes: Any) -> Self:
        """A copy with other constructor arguments, such as `answers="likes"`."""
        return type(self)(**self.fields() | changes)

    def save(self, path: PathLike) -> None:
        """Write the model to a `.npz` file that `load_model` opens."""
        from coldstart_gym.data.models import save_model

        save_model(self, path)

    def prior_for(self, context: str | None = None, prior: ArrayLike | None = None) -> Floats:
        """[G] the belief before any answer: the given `prior`, that of a `context`, or the model's own."""
        if context is not None and prior is not None:
            raise InputError("give a context or a prior, not both")
        if prior is not None:
            return _shares("prior", prior, (self.groups,))
        if context is None:
            return self.prior
        if str(context) not in self.contexts:
            known = ", ".join(list(self.contexts)[:10]) or "none"
            raise InputError(f"{self.name} has no context {context!r}; its contexts include: {known}")
        return self.contexts[str(context)]

    @cached_property
    def feedback(self) -> "Feedback":
        """The model's questions, and the chances of their answers."""
        from coldstart_gym.models.groups.feedback import Feedback

        return Feedback(self)

    @cached_property
    def taste_tables(self) -> "TasteTables":
        """The same for a model with tastes, in terms of those."""
        from coldstart_gym.models.tastes.tables import TasteTables

        return TasteTables(self)

    @cached_property
    def appeal(self) -> Floats:
        """[G, I] what recommendations are ranked by: the mean rating or, where users know only some of the items,
        the chance of knowing and liking one. A few raves then do not put an obscure item first."""
        from coldstart_gym.models.groups.feedback import Feedback

        if self.seen is None or not self.unseen:
            return self.mean
        return np.asarray(self.seen * Feedback(self, np.arange(self.items)[:, None]).liking().T)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each item's position, by its id as text: a web form sends the id 7 back as "7"."""
        return {str(item): position for position, item in enumerate(self.item_ids)}

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that decides an episode. Names and titles are left out."""
        digest = hashlib.sha256(repr((self.mean.shape, self.answers, self.unseen, self.scale)).encode())
        arrays = [self.mean, self.variance, self.prior, self.askable, self.seen, self.levels, self.histogram]
        for array in [*arrays, *(self.tastes.arrays().values() if self.tastes else ())]:
            digest.update(b"-" if array is None else array.tobytes())
        return digest.hexdigest()[:16]

    def title(self, position: int) -> str:
        """What to call an item: its title, or else its id."""
        return str((self.titles is not None and self.titles[position]) or self.item_ids[position])

    def __reduce__(self) -> tuple[Any, ...]:
        # Rebuilding leaves the caches behind, and keeps the arrays read-only.
        return _rebuild, (self.fields(),)

    def __repr__(self) -> str:
        return f"GroupModel({self.name!r}: {self.groups} groups, {self.items} items, {self.answers}; {self.origin})"


_FIELDS = ("mean", "variance", *(GroupModel.__init__.__kwdefaults__ or ()))


def _rebuild(fields: dict[str, Any]) -> GroupModel:
    return GroupModel(**fields)


def _shares(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """`values` scaled to sum to one along the last axis. Shares that already do keep every bit."""
    array = checked_numbers(name, values, shape, 0, MAX_MAGNITUDE)
    total = array.sum(-1, keepdims=True)
    if not total.all():
        raise InputError(f"{name} must not be all zero")
    return array if np.abs(total - 1).max() < 1e-12 else frozen(array / total)


def _levels(values: ArrayLike) -> Floats:
    levels = checked_numbers("levels", values, None, -MAX_MAGNITUDE, MAX_MAGNITUDE)
    if levels.ndim != 1 or not 2 <= len(levels) <= 101 or (np.diff(levels) <= 0).any():
        raise InputError("levels must be 2 to 101 ratings in rising order")
    return levels


def _labels(name: str, labels: list[Any], items: int) -> NDArray[np.object_]:
    if len(labels) != items:
        raise InputError(f"there are {len(labels):,} {name} for {items:,} items")
    return frozen(np.array(labels, dtype=object))


def _titles(values: Any, items: int) -> NDArray[np.object_]:
    if isinstance(values, Mapping):
        raise InputError("titles must be a list in the order of the items, not a mapping")
    return _labels("titles", ["" if _is_missing(title) else str(title) for title in values], items)


def _is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and np.isnan(value))


def _item_ids(values: Any, items: int) -> NDArray[np.object_]:
    ids = [int(item) if isinstance(item, Integral) else str(item) for item in values]
    if len(set(map(str, ids))) != len(ids):
        raise InputError("item_ids must all differ")
    return _labels("item_ids", ids, items)


def _askable(values: ArrayLike, items: int) -> Ints:
    positions = checked_numbers("askable", values, None, 0, items - 1)
    whole = positions.astype(np.int64)
    if whole.ndim != 1 or not whole.size or (whole != positions).any() or len(np.unique(whole)) != len(whole):
        raise InputError("askable must list the positions of one item or more, each once")
    return frozen(whole)
