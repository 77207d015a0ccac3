"""`Tastes`: what is learnt from the ratings, and how a model file keeps it.

A user has two variables for every item. `SEEN` is 1 if they know it and otherwise 0. `OPINION` is how far their rating
lies above the item's mean, in units of `opinion_unit`, and 0 if they do not know it. The covariance of all these
variables is a few factors plus sparse links between single items. docs/reference/tastes.md has the model.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats, Floats32, Ints, Keys, checked_numbers
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.threads import blocks_of
from coldstart_gym.models.tastes.history_weights import HISTORY_LENGTHS, SIGNALS
from coldstart_gym.models.tastes.settings import MAX_RANK, TasteSettings
from coldstart_gym.models.tastes.topic_parameters import WORDING, TopicParameters
from coldstart_gym.questions.base import MAX_MAGNITUDE

SEEN = 0
OPINION = 1
LIKED = 2  # knowing and liking an item: a weighted sum of the other two

MAX_STANDARDISED = 10_000  # half precision ends at 65,504
LEAST_VARIANCE = 1e-8
ROWS_AT_ONCE = 16_384  # of items or links, so that no temporary array is large

Arrays = dict[str, NDArray[Any]]


class ItemStatistics(NamedTuple):
    """Each [I].

    Attributes:
        popularity: the share of users who know the item.
        light_popularity, light_opinion: the means of its two variables when users with short histories count most.
        like_rate, mean_rating, rating_variance: among the users who know it.
        seen_variance, opinion_variance: of its two variables.
    """

    popularity: Floats32
    light_popularity: Floats32
    light_opinion: Floats32
    like_rate: Floats32
    mean_rating: Floats32
    rating_variance: Floats32
    seen_variance: Floats32
    opinion_variance: Floats32

    @classmethod
    def of(cls, **statistics: NDArray[Any]) -> Self:
        """From arrays of any precision."""
        return cls(**{name: values.astype(np.float32) for name, values in statistics.items()})

    @property
    def variances(self) -> Floats32:
        """[2, I] of each item's variables."""
        return np.stack([self.seen_variance, self.opinion_variance]).clip(LEAST_VARIANCE)


_STATISTIC_BOUNDS = {
    "popularity": (1e-12, 1),
    "light_popularity": (1e-12, 1),
    "light_opinion": (-MAX_STANDARDISED, MAX_STANDARDISED),
    "like_rate": (0, 1),
    "mean_rating": (-2 * MAX_MAGNITUDE, 2 * MAX_MAGNITUDE),
    "rating_variance": (0, 4 * MAX_MAGNITUDE**2),
    "seen_variance": (0, 1),
    "opinion_variance": (0, MAX_STANDARDISED),
}


class Links(NamedTuple):
    """What the factors miss about L pairs of items, such as a book and its sequel. They are sorted by source.

    Attributes:
        sources, targets: [L] an answer about the source moves the target.
        covariances: [L, 2, 2] of the source's variables with the target's.
    """

    sources: Ints
    targets: Ints
    covariances: Floats32

    def joined(self, other: "Links") -> "Links":
        """These links and the `other`, which must be between other pairs."""
        sources = np.concatenate([self.sources, other.sources])
        order = np.argsort(sources, kind="stable")
        targets = np.concatenate([self.targets, other.targets])
        return Links(sources[order], targets[order], np.concatenate([self.covariances, other.covariances])[order])


class Prototypes(NamedTuple):
    """The population's tastes as K Gaussian clusters, from which simulated users are drawn.

    Attributes:
        centres, deviations: [K, R] of each factor.
        shares: [K] of the users.
    """

    centres: Floats32
    deviations: Floats32
    shares: Floats32

    @classmethod
    def of(cls, tastes: Floats32, clusters: Ints) -> Self:
        """From the users' `tastes` [U, R], and [U] the cluster of each."""
        members = [tastes[clusters == cluster] for cluster in np.unique(clusters)]
        return cls(
            centres=np.array([own.mean(0) for own in members]),
            deviations=np.array([own.std(0) for own in members]),
            shares=np.array([len(own) / len(tastes) for own in members], np.float32),
        )


class ItemFeatures(NamedTuple):
    """What recommending needs of the item file. None of it is text.

    Attributes:
        vectors: [I, F] whose inner products say how alike two items are.
        labels, labelled: [N] each: the item `labelled[n]` has the label `labels[n]`, such as a genre or an author.
        keys: a hash of each label's name, by which added items get their labels. Older models have none.
    """

    vectors: Floats32
    labels: Ints
    labelled: Ints
    keys: Keys | None = None

    @classmethod
    def none(cls, items: int) -> Self:
        """The features of a catalogue that has none."""
        return cls(np.zeros((items, 0), np.float32), np.zeros(0, np.int64), np.zeros(0, np.int64))


@dataclass(frozen=True, eq=False)
class Tastes:
    """The parameters of a `TasteModel`.

    Attributes:
        users: how many they were measured on. The fewer, the less a single answer is trusted.
        opinion_unit: the difference in rating that makes an opinion of 1.
        like_slope: how much an opinion of 1 adds to the probability of liking.
        loadings: [2, I, R] the covariance of each variable with the R factors, which have unit variance.
        siblings: [I, S] each item's closest relatives, such as the rest of its series. -1 fills the rows.
        history_weights: how much each signal of a volunteered history counts. `history_weights.py` has the layout.
        guessed: the positions of the added items, of which nothing is known but their features.
        topics: None for a model without any.
        prior_share: how far they rest on the catalogue for want of ratings, from 0 to 1.
    """

    settings: TasteSettings
    users: float
    opinion_unit: float
    like_slope: float
    statistics: ItemStatistics
    loadings: Floats32
    links: Links
    siblings: Ints
    features: ItemFeatures
    history_weights: Floats32
    prototypes: Prototypes
    guessed: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    topics: TopicParameters | None = None
    prior_share: float = 0.0

    @property
    def items(self) -> int:
        """How many items there are."""
        return int(self.loadings.shape[1])

    @property
    def rank(self) -> int:
        """How many factors there are."""
        return int(self.loadings.shape[2])

    @cached_property
    def mean_ratings(self) -> Floats:
        """[I] in double precision, as answers are."""
        return self.statistics.mean_rating.astype(np.float64)

    def arrays(self) -> Arrays:
        """What a model file keeps. Covariances become correlations, for which half precision is plenty."""
        variables = 2 if self.like_slope else 1  # purchases carry no opinions
        deviations = np.sqrt(self.statistics.variances)
        loadings = np.empty((variables, self.items, self.rank), np.float16)
        for rows in blocks_of(self.items, ROWS_AT_ONCE):
            loadings[:, rows] = _halved(self.loadings[:variables, rows] / deviations[:variables, rows, None])
        correlations = np.empty((len(self.links.sources), variables, variables), np.float16)
        for rows, scales in _link_scales(deviations[:variables], self.links.sources, self.links.targets):
            correlations[rows] = _halved(self.links.covariances[rows, :variables, :variables] / scales)
        arrays = {
            "settings": np.frombuffer(self.settings.to_json(), np.uint8),
            "users": np.array(self.users, np.float64),
            "opinion_unit": np.array(self.opinion_unit, np.float64),
            "like_slope": np.array(self.like_slope, np.float64),
            **{name: values.astype(np.float32) for name, values in self.statistics._asdict().items()},
            "factor_loadings": loadings,
            "link_counts": narrowed(np.bincount(self.links.sources, minlength=self.items)),
            "link_targets": narrowed(self.links.targets),
            "link_correlations": correlations,
            "siblings": narrowed(self.siblings + 1),
            "feature_vectors": _halved(self.features.vectors),
            "labels": narrowed(self.features.labels),
            "labelled": narrowed(self.features.labelled),
            "gains": self.history_weights.astype(np.float32),  # stored fingerprints depend on the order of the names
            **{f"prototype_{name}": values.astype(np.float32) for name, values in self.prototypes._asdict().items()},
        }
        if self.features.keys is not None:
            arrays["label_keys"] = self.features.keys
        if len(self.guessed):
            arrays["guessed"] = narrowed(self.guessed)
        if self.prior_share:
            arrays["prior_share"] = np.array(self.prior_share, np.float64)
        return arrays if self.topics is None else arrays | self.topics.arrays()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """The inverse of `arrays`. It checks every shape and position, because the kernels do not."""
        stored_loadings = _numbers(arrays, "factor_loadings", (None, None, None))
        variables, items, rank = stored_loadings.shape
        if variables not in (1, 2) or not 1 <= rank <= MAX_RANK:
            raise InputError(f"factor_loadings must be [1 or 2, items, 1 to {MAX_RANK}]")
        statistics = ItemStatistics(
            **{name: _numbers(arrays, name, (items,), *bounds) for name, bounds in _STATISTIC_BOUNDS.items()}
        )
        deviations = np.sqrt(statistics.variances)
        loadings = np.zeros((2, items, rank), np.float32)
        np.multiply(stored_loadings, deviations[:variables, :, None], out=loadings[:variables])
        return cls(
            settings=TasteSettings.from_json(arrays["settings"].tobytes() if "settings" in arrays else b"{}"),
            users=float(checked_numbers("users", arrays["users"], (), 1, 1e12)),
            opinion_unit=float(checked_numbers("opinion_unit", arrays["opinion_unit"], (), 1e-30, 1e30)),
            like_slope=float(checked_numbers("like_slope", arrays["like_slope"], (), 0, MAX_STANDARDISED)),
            statistics=statistics,
            loadings=loadings,
            links=_stored_links(arrays, deviations, variables),
            siblings=_whole_numbers(arrays, "siblings", (items, None), items) - 1,
            features=_stored_features(arrays, items),
            history_weights=_numbers(arrays, "gains", (len(HISTORY_LENGTHS), SIGNALS)),
            prototypes=_stored_prototypes(arrays, rank),
            guessed=_stored_guessed(arrays, items),
            topics=TopicParameters.from_arrays(arrays, items) if WORDING in arrays else None,
            prior_share=float(checked_numbers("prior_share", arrays.get("prior_share", 0), (), 0, 1)),
        )

    def __repr__(self) -> str:
        return f"Tastes(rank {self.rank}, {len(self.prototypes.shares)} clusters, {len(self.links.sources):,} links)"


def _stored_links(arrays: Mapping[str, NDArray[Any]], deviations: Floats32, variables: int) -> Links:
    items = deviations.shape[1]
    targets = _whole_numbers(arrays, "link_targets", (None,), items - 1)
    counts = _whole_numbers(arrays, "link_counts", (items,), len(targets))
    if counts.sum() != len(targets):
        raise InputError("link_counts must add up to the number of links")
    sources = np.repeat(np.arange(items), counts)
    correlations = _numbers(arrays, "link_correlations", (len(targets), variables, variables))
    covariances = np.zeros((len(targets), 2, 2), np.float32)
    for rows, scales in _link_scales(deviations[:variables], sources, targets):
        covariances[rows, :variables, :variables] = correlations[rows] * scales
    return Links(sources, targets, covariances)


def _stored_features(arrays: Mapping[str, NDArray[Any]], items: int) -> ItemFeatures:
    labelled = _whole_numbers(arrays, "labelled", (None,), items - 1)
    labels = _whole_numbers(arrays, "labels", (len(labelled),), len(labelled))
    keys = arrays.get("label_keys")
    if keys is not None and (keys.dtype != np.uint64 or keys.ndim != 1 or len(keys) <= labels.max(initial=-1)):
        raise InputError("label_keys must hold a hash for each label")
    return ItemFeatures(_numbers(arrays, "feature_vectors", (items, None)), labels, labelled, keys)


def _stored_prototypes(arrays: Mapping[str, NDArray[Any]], rank: int) -> Prototypes:
    shares = _numbers(arrays, "prototype_shares", (None,), 0, 1)
    if not np.isclose(shares.sum(), 1, atol=1e-3):
        raise InputError("prototype_shares must add up to 1")
    centres = _numbers(arrays, "prototype_centres", (len(shares), rank))
    return Prototypes(centres, _numbers(arrays, "prototype_deviations", centres.shape, 0), shares)


def _stored_guessed(arrays: Mapping[str, NDArray[Any]], items: int) -> Ints:
    if "guessed" not in arrays:
        return np.zeros(0, np.int64)
    guessed = np.unique(_whole_numbers(arrays, "guessed", (None,), items - 1))
    if len(guessed) == items:
        raise InputError("guessed must leave out the items that have ratings")
    return guessed


def _link_scales(deviations: Floats32, sources: Ints, targets: Ints) -> Iterator[tuple[slice, Floats32]]:
    """For each block of N links, [N, V, V] what turns their correlations into covariances."""
    for rows in blocks_of(len(sources), ROWS_AT_ONCE):
        scales = deviations.take(sources[rows], axis=1)[:, None] * deviations.take(targets[rows], axis=1)
        yield rows, scales.transpose(2, 0, 1)


def _halved(values: NDArray[Any]) -> NDArray[np.float16]:
    return values.clip(-MAX_STANDARDISED, MAX_STANDARDISED).astype(np.float16)


def narrowed(values: Ints) -> NDArray[Any]:
    """Numbers from 0, in the smallest type that holds them."""
    return values.astype(np.min_scalar_type(values.max(initial=0)))


def _numbers(
    arrays: Mapping[str, NDArray[Any]],
    name: str,
    shape: tuple[int | None, ...],
    low: float = -MAX_STANDARDISED,
    high: float = MAX_STANDARDISED,
) -> Floats32:
    return checked_numbers(name, arrays[name], shape, low, high, np.float32)


def _whole_numbers(arrays: Mapping[str, NDArray[Any]], name: str, shape: tuple[int | None, ...], high: int) -> Ints:
    if arrays[name].dtype.kind not in "iu":
        raise InputError(f"{name} must hold whole numbers")
    return checked_numbers(name, arrays[name], shape, 0, high, np.int64)
