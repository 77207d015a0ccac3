"""The links: what the factors miss about pairs of items, wherever that is more than sampling noise.

The pairs are visited one source item at a time, so memory never holds a table of all of them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arithmetic import dot
from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym._util.threads import for_each_block
from coldstart_gym.fitting.tastes.variables import Variables
from coldstart_gym.metrics import top_positions
from coldstart_gym.models.tastes.parameters import OPINION, SEEN, Links
from coldstart_gym.models.tastes.settings import KernelSettings, TasteSettings

SOURCES_AT_ONCE = 128

# The sums over the users who know both items of a pair. The first four are the products of their variables.
_SQUARED_WEIGHTS = 4


class _Sparse(NamedTuple):
    """A sparse matrix of opinions, by rows or by columns."""

    starts: Ints
    indices: NDArray[np.int32]
    opinions: Floats32


class _Measured(NamedTuple):
    """What is known of each item before its links.

    Attributes:
        weights: [U] of the users.
        loadings: [2, I, R + 1] with the variables' means as a last factor, so that they explain raw products.
        variances: [2, I]
        squares: [2, I] each centred variable's mean square among the users who know the item.
        seen_terms: [3, I] of knowing it: the mean, the first loading, and one over the deviation that those leave.
    """

    weights: Floats32
    loadings: Floats32
    variances: Floats32
    squares: Floats32
    seen_terms: Floats32
    settings: KernelSettings


class _Found(NamedTuple):
    """Each source's `targets` [I, K], their `covariances` [I, K, 2, 2] and its `siblings` [I, S]. -1 fills rows."""

    targets: Ints
    covariances: Floats32
    siblings: Ints


def measure_links(variables: Variables, loadings: Floats32, settings: TasteSettings) -> tuple[Links, Ints]:
    """Each item's strongest links, and [I, S] its siblings."""
    items = loadings.shape[1]
    statistics = variables.statistics
    opinion_squares = statistics.rating_variance / variables.opinion_unit**2
    first_loadings = loadings[SEEN, :, 0]
    unexplained = (statistics.variances[SEEN] - first_loadings**2).clip(0)
    unexplained += settings.sibling_prior_raters / len(variables.weights)
    measured = _Measured(
        weights=variables.weights,
        loadings=np.concatenate([loadings, variables.means[..., None]], axis=2, dtype=np.float32),
        variances=statistics.variances,
        squares=np.stack([(1 - variables.means[SEEN]) ** 2, opinion_squares]).astype(np.float32),
        seen_terms=np.stack([variables.means[SEEN], first_loadings, unexplained**-0.5]).astype(np.float32),
        settings=settings.for_kernels,
    )
    by_user, by_item = (
        _Sparse(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data)
        for matrix in (variables.opinions, variables.opinions.tocsc())
    )
    found = _Found(
        np.full((items, settings.links_per_item), -1),
        np.zeros((items, settings.links_per_item, 2, 2), np.float32),
        np.full((items, settings.siblings), -1),
    )

    def search(sources: slice) -> None:
        explained = measured.loadings[:, sources] @ measured.loadings.transpose(0, 2, 1)
        _search(found, sources.start, explained, measured, by_user, by_item)

    for_each_block(search, items, block_size=SOURCES_AT_ONCE)
    sources, slots = np.nonzero(found.targets >= 0)
    return Links(sources, found.targets[sources, slots], found.covariances[sources, slots]), found.siblings


@kernel(fastmath=True)
def _search(
    found: _Found, first: int, explained: Floats32, measured: _Measured, by_user: _Sparse, by_item: _Sparse
) -> None:
    """Fill in the sources from `first` on. `explained` [2, sources, I] is what the factors give for like variables."""
    settings = measured.settings
    items = explained.shape[2]
    columns = measured.loadings.shape[2]
    sums = np.empty((_SQUARED_WEIGHTS + 1, items), np.float32)
    strengths = np.empty(items, np.float32)
    for offset in range(explained.shape[1]):
        source = first + offset
        _sum_over_raters(sums, source, measured.weights, by_user, by_item)

        for target in range(items):
            seen = _link(sums, measured, source, SEEN, target, SEEN, explained[SEEN, offset, target])
            opinion = _link(sums, measured, source, OPINION, target, OPINION, explained[OPINION, offset, target])
            strengths[target] = abs(seen) + abs(opinion)
        strengths[source] = 0
        for slot, target in enumerate(top_positions(strengths, found.targets.shape[1])):
            if strengths[target] <= 0:
                break
            found.targets[source, slot] = target
            for own in range(2):
                for other in range(2):
                    expected = dot(measured.loadings[own, source], measured.loadings[other, target], columns)
                    found.covariances[source, slot, own, other] = _link(
                        sums, measured, source, own, target, other, expected
                    )

        _partial_correlations(strengths, sums[0], measured, source)
        closest = top_positions(strengths, found.siblings.shape[1])
        for slot, target in enumerate(closest):
            if strengths[target] >= max(settings.sibling_correlation, settings.sibling_share * strengths[closest[0]]):
                found.siblings[source, slot] = target


@subroutine
def _sum_over_raters(sums: Floats32, source: int, weights: Floats32, by_user: _Sparse, by_item: _Sparse) -> None:
    """Fill `sums` [5, I]. Row 2 a + b is for the source's variable a and the target's variable b."""
    sums[:] = 0
    for rater in range(by_item.starts[source], by_item.starts[source + 1]):
        user = by_item.indices[rater]
        weight = weights[user]
        weighted_opinion = weight * by_item.opinions[rater]
        for stored in range(by_user.starts[user], by_user.starts[user + 1]):
            target = np.uint32(by_user.indices[stored])
            opinion = by_user.opinions[stored]
            sums[0, target] += weight
            sums[1, target] += weight * opinion
            sums[2, target] += weighted_opinion
            sums[3, target] += weighted_opinion * opinion
            sums[_SQUARED_WEIGHTS, target] += weight * weight


@subroutine
def _link(
    sums: Floats32, measured: _Measured, source: int, own: int, target: int, other: int, explained: np.float32
) -> np.float32:
    """The covariance that the factors miss between two variables, shrunk towards none by its standard error."""
    missed = sums[2 * own + other, target] - explained
    # The squared error is the mean of what the common raters show and of what independent items would have.
    observed = sums[_SQUARED_WEIGHTS, target] * measured.squares[own, source] * measured.squares[other, target]
    independent = (
        measured.variances[own, source] * measured.variances[other, target] / np.float32(len(measured.weights))
    )
    noise = np.float32(measured.settings.link_threshold**2 / 2) * (observed + independent) + np.float32(1e-30)
    return np.float32(missed * max(np.float32(1) - noise / (missed * missed + np.float32(1e-31)), np.float32(0)))


@subroutine
def _partial_correlations(correlations: Floats32, together: Floats32, measured: _Measured, source: int) -> None:
    """Fill `correlations` [I] of knowing the source with knowing each item, apart from the first factor.

    That factor stands for knowing a lot, which makes no two items siblings.
    """
    means, first_loadings, scales = measured.seen_terms[0], measured.seen_terms[1], measured.seen_terms[2]
    own_mean, own_loading, own_scale = means[source], first_loadings[source], scales[source]
    for target in range(len(correlations)):
        covariance = together[target] - own_mean * means[target] - own_loading * first_loadings[target]
        correlation = covariance * own_scale * scales[target]
        correlations[target] = correlation if together[target] > 0 else np.float32(0)
    correlations[source] = 0
