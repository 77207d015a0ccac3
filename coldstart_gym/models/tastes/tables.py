"""`Tastes`, laid out for the kernels.

What is believed about a user is a taste vector [D] and two weights for each answer. The expected value of an item's
variable is the taste vector times the item's row of `columns`, plus what the answered items pass along their links.
The taste vector holds the R factors, then the F item features, then the weights of the two kinds of popularity.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.jit import subroutine
from coldstart_gym._util.references import by_reference
from coldstart_gym.models.tastes.history_weights import by_factor
from coldstart_gym.models.tastes.parameters import LIKED, OPINION, SEEN, Tastes
from coldstart_gym.models.tastes.settings import KernelSettings
from coldstart_gym.questions import Questions

POPULARITY_COLUMN = -2
LIGHT_POPULARITY_COLUMN = -1


class Lists(NamedTuple):
    """A list of numbers for each of N owners. Owner n's are `members[starts[n] : starts[n + 1]]`."""

    starts: Ints
    members: NDArray[np.int32]


@by_reference
class TasteTables(NamedTuple):
    """Axes of 3 are `SEEN`, `OPINION` and `LIKED`. Axes of 2 are the first two of those.

    Attributes:
        columns: [3, I, D] what a taste vector is multiplied by.
        unique_variances: [3, I] of each variable, beyond what the factors explain.
        mixtures: [3, I, 2] each variable as a weighted sum of the item's first two.
        links: each item's targets, L in all.
        most_links: that any one item has.
        link_covariances: [3, L, 2] of a variable of the link's target with the two of its source.
        rarity: [I] one over the item's popularity. Knowing a rare item says more.
        novelty: [I] what turns the probability of liking an item into its score.
        feature_vectors, siblings: as in `Tastes`.
        history_weights: those of `Tastes`, as `by_factor` lays them out.
        rank: R.
        sampling_noise: a variance that stands for the error in the measured covariances.
        tells_seen: whether an answer says if the user knows the item.
        tells_opinion: whether it says what they think of it.
    """

    columns: Floats32
    unique_variances: Floats32
    mixtures: Floats32
    links: Lists
    most_links: int
    link_covariances: Floats32
    rarity: Floats32
    novelty: Floats32
    feature_vectors: Floats32
    siblings: Ints
    history_weights: Floats32
    settings: KernelSettings
    rank: int
    sampling_noise: float
    tells_seen: bool
    tells_opinion: bool


def taste_tables(tastes: Tastes, questions: Questions) -> TasteTables:
    """The tables of a model that asks these `questions`."""
    settings = tastes.settings
    statistics = tastes.statistics
    mixtures = np.zeros((3, tastes.items, 2), np.float32)
    mixtures[SEEN, :, SEEN] = 1
    mixtures[OPINION, :, OPINION] = 1
    mixtures[LIKED, :, SEEN] = statistics.like_rate
    mixtures[LIKED, :, OPINION] = tastes.like_slope

    links = tastes.links
    target_mixtures = mixtures[LIKED].T.take(links.targets, axis=1)
    link_covariances = np.empty((3, len(links.targets), 2), np.float32)
    for variable in (SEEN, OPINION):
        with_seen, with_opinion = links.covariances[:, variable].T
        link_covariances[:, :, variable] = _with_liked(with_seen, with_opinion, target_mixtures)
    seen_columns, opinion_columns = _columns(tastes)
    typical_popularity = np.sqrt(statistics.popularity * statistics.light_popularity)
    return TasteTables(
        columns=_with_liked(seen_columns, opinion_columns, mixtures[LIKED].T[..., None]),
        unique_variances=_unique_variances(tastes),
        mixtures=mixtures,
        links=lists_of(links.sources, links.targets, tastes.items),
        most_links=int(np.bincount(links.sources).max(initial=0)),
        link_covariances=link_covariances,
        rarity=(1 / (typical_popularity + settings.popularity_prior_raters / tastes.users)).astype(np.float32),
        novelty=np.asarray(relative_popularity(tastes) ** -settings.novelty_power, np.float32),
        feature_vectors=np.array(tastes.features.vectors, np.float32, order="C"),
        siblings=np.array(tastes.siblings, np.int64, order="C"),
        history_weights=by_factor(tastes.history_weights, tastes.rank),
        settings=settings.for_kernels,
        rank=tastes.rank,
        sampling_noise=settings.sampling_noise / tastes.users,
        tells_seen=questions.unseen or questions.implicit,
        tells_opinion=tastes.like_slope > 0,
    )


def relative_popularity(tastes: Tastes) -> Floats32:
    """[I] each item's popularity as a share of the greatest, from `min_relative_popularity` to 1."""
    popularity = tastes.statistics.popularity
    return np.asarray(np.maximum(popularity / popularity.max(), tastes.settings.min_relative_popularity))


def lists_of(owners: Ints, members: Ints, count: int) -> Lists:
    """The `members` [N] of each of `count` owners, given each one's owner [N]. Their order is kept."""
    starts = np.concatenate([[0], np.bincount(owners, minlength=count).cumsum()])
    return Lists(starts, members[np.argsort(owners, kind="stable")].astype(np.int32))


def _with_liked(seen: Floats32, opinion: Floats32, mixture: Floats32) -> Floats32:
    """[3, ...] a quantity for each variable, given it for the first two and their weights [2, ...] in the third."""
    return np.stack([seen, opinion, mixture[SEEN] * seen + mixture[OPINION] * opinion])


def _columns(tastes: Tastes) -> Floats32:
    """[2, I, D]"""
    statistics = tastes.statistics
    vectors = tastes.features.vectors
    columns = np.zeros((2, tastes.items, tastes.rank + vectors.shape[1] + 2), np.float32)
    columns[:, :, : tastes.rank] = tastes.loadings
    # Resembling the user's items does more for a well-known item than for an obscure one.
    columns[SEEN, :, tastes.rank : POPULARITY_COLUMN] = vectors * np.sqrt(statistics.light_popularity)[:, None]
    columns[SEEN, :, POPULARITY_COLUMN] = statistics.popularity
    columns[SEEN, :, LIGHT_POPULARITY_COLUMN] = statistics.light_popularity
    columns[OPINION, :, LIGHT_POPULARITY_COLUMN] = statistics.light_opinion
    return columns


def _unique_variances(tastes: Tastes) -> Floats32:
    """[3, I]"""
    statistics = tastes.statistics
    explained = np.square(tastes.loadings).sum(2)
    seen, opinion = np.maximum(
        statistics.variances - explained, tastes.settings.min_unique_share * statistics.variances
    )
    rate = statistics.like_rate
    # Among those who know an item, liking it is a yes or no, of which the factors explain a part.
    verdict = statistics.light_popularity * rate * (1 - rate) - tastes.like_slope**2 * explained[OPINION]
    liked = rate**2 * seen + np.maximum(verdict, tastes.like_slope**2 * opinion)
    return np.stack([seen, opinion, liked]).astype(np.float32)


@subroutine
def along_link(tables: TasteTables, link: int, variable: int, source_weights: Floats32) -> np.float32:
    """The covariance that a link adds between its target's `variable` and a weighted sum [2] of its source's."""
    covariances = tables.link_covariances[variable, link]
    return np.float32(source_weights[SEEN] * covariances[SEEN] + source_weights[OPINION] * covariances[OPINION])


@subroutine
def add_along_links(
    values: Floats32,
    places: NDArray[np.int32],
    variable: int,
    tables: TasteTables,
    source: int,
    seen_weight: np.float32,
    opinion_weight: np.float32,
) -> None:
    """Add `along_link` for every link of the source to the `values` [M] at its target's place, if that is not -1."""
    links = slice(tables.links.starts[source], tables.links.starts[source + 1])
    targets = tables.links.members[links]
    covariances = tables.link_covariances[variable, links]
    for link in range(len(targets)):
        # Unsigned positions spare numba its test for negative ones, which is most of this loop's work.
        place = places[np.uint32(targets[link])]
        if place >= 0:
            values[np.uint32(place)] += (
                seen_weight * covariances[link, SEEN] + opinion_weight * covariances[link, OPINION]
            )
