"""The links: what the factors miss about pairs of items, wherever that is more than sampling noise.

The pairs are visited one source item at a time, so memory never holds a table of all of them. A source is compared
with the best-known items, and with those that share raters with it. The time therefore follows the number of pairs of
ratings by one user, and not the square of the number of items.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arithmetic import dot, larger
from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym._util.references import by_reference
from coldstart_gym._util.threads import for_each_block
from coldstart_gym.fitting.tastes.lines import LANES, add_line
from coldstart_gym.fitting.tastes.variables import Variables
from coldstart_gym.metrics import top_positions
from coldstart_gym.models.tastes.parameters import OPINION, SEEN, Links
from coldstart_gym.models.tastes.settings import KernelSettings, TasteSettings

SOURCES_AT_ONCE = 256
BLOCKS = 64  # at most, since each needs working space for all items
ALWAYS_COMPARED = 500  # best-known items: having no rater in common with one of those is evidence too
MOST_LINKS = 8_000_000  # in all; past that, the least-rated items keep fewer
SEVERAL_RATERS = 1.001  # the squared sum of several weights exceeds the sum of their squares by more than this factor

# The sums over the users who know both items of a pair. Column 2 a + b is for the source's variable a and the target's
# variable b.
_WEIGHTS = 0
_SQUARED_WEIGHTS = 4


class _Sparse(NamedTuple):
    """A sparse matrix of opinions, by rows or by columns."""

    starts: Ints
    indices: NDArray[np.int32]
    opinions: Floats32


@by_reference
class _Measured(NamedTuple):
    """What is known of the users and of each item before its links.

    Attributes:
        weights: [U] of the users.
        loadings: [I, 2, R + 1] with the variables' means as a last factor, so that they explain raw products.
        variances: [I, 2]
        squares: [I, 2] each centred variable's mean square among the users who know the item.
        seen_terms: [I, 3] of knowing it: the mean, the first loading, and one over the deviation that those leave.
        best_known: the items that every source is compared with.
        link_limits: [I] the most links that each item keeps.
    """

    by_user: _Sparse
    by_item: _Sparse
    weights: Floats32
    loadings: Floats32
    variances: Floats32
    squares: Floats32
    seen_terms: Floats32
    best_known: Ints
    link_limits: Ints
    settings: KernelSettings


@by_reference
class _Found(NamedTuple):
    """Each source's `targets` [N, K], their `covariances` [N, K, 2, 2] and its `siblings` [N, S]. -1 fills rows."""

    targets: Ints
    covariances: Floats32
    siblings: Ints


@by_reference
class _Candidates(NamedTuple):
    """Working space for one source.

    Attributes:
        sums: [I, LANES] over its common raters with each item. They are zero again when the source is done.
        items: [I + 1] those that it is compared with.
        strengths, correlations: [I] of its link to each of those, and of knowing both.
        line: [2, LANES] what one rater adds to a target's sums: the first row, plus their opinion times the second.
        is_listed: [I] whether an item is among the `items`.
    """

    sums: Floats32
    items: Ints
    strengths: Floats32
    correlations: Floats32
    line: Floats32
    is_listed: NDArray[np.uint8]


def measure_links(variables: Variables, loadings: Floats32, settings: TasteSettings) -> tuple[Links, Ints]:
    """Each item's strongest links, and [I, S] its siblings."""
    items = loadings.shape[1]
    measured = _measured(variables, loadings, settings)
    siblings = np.full((items, settings.siblings), -1)
    links_from: dict[int, Links] = {}  # by the first source of each block

    def search(sources: slice) -> None:
        shape = (sources.stop - sources.start, settings.links_per_item)
        found = _Found(np.full(shape, -1), np.zeros((*shape, 2, 2), np.float32), siblings[sources])
        _search(found, sources.start, measured, _working_space(items, measured.best_known))
        rows, slots = np.nonzero(found.targets >= 0)
        links_from[sources.start] = Links(
            sources.start + rows, found.targets[rows, slots], found.covariances[rows, slots]
        )

    for_each_block(search, items, block_size=max(SOURCES_AT_ONCE, items // BLOCKS))
    blocks = [links_from[first] for first in sorted(links_from)]
    return Links(*map(np.concatenate, zip(*blocks, strict=True))), siblings


def _measured(variables: Variables, loadings: Floats32, settings: TasteSettings) -> _Measured:
    def side_by_side(*columns: Floats32) -> Floats32:
        return np.ascontiguousarray(np.stack(columns, axis=1), np.float32)

    statistics = variables.statistics
    first_loadings = loadings[SEEN, :, 0]
    unexplained = (statistics.variances[SEEN] - first_loadings**2).clip(0)
    unexplained += settings.sibling_prior_raters / len(variables.weights)
    by_user, by_item = (
        _Sparse(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data)
        for matrix in (variables.opinions, variables.opinions.tocsc())
    )
    raters = np.diff(by_item.starts)
    return _Measured(
        by_user=by_user,
        by_item=by_item,
        weights=variables.weights,
        loadings=side_by_side(*np.concatenate([loadings, variables.means[..., None]], axis=2)),
        variances=side_by_side(*statistics.variances),
        squares=side_by_side((1 - variables.means[SEEN]) ** 2, statistics.rating_variance / variables.opinion_unit**2),
        seen_terms=side_by_side(variables.means[SEEN], first_loadings, unexplained**-0.5),
        best_known=np.sort(np.argsort(-raters, kind="stable")[:ALWAYS_COMPARED]),
        link_limits=link_limits(raters, settings.links_per_item),
        settings=settings.for_kernels,
    )


def link_limits(raters: Ints, most: int) -> Ints:
    """[I] how many links each item may keep: the `most`, or fewer for those with few `raters` [I] if all are many."""
    for links_per_rater in range(most, 0, -1):
        limits = np.minimum(links_per_rater * raters, most)
        if limits.sum() <= MOST_LINKS:
            break
    return limits


def _working_space(items: int, best_known: Ints) -> _Candidates:
    listed = np.empty(items + 1, np.int64)
    listed[: len(best_known)] = best_known
    is_listed = np.zeros(items, np.uint8)
    is_listed[best_known] = 1
    strengths, correlations = np.empty((2, items), np.float32)
    sums, line = np.zeros((items, LANES), np.float32), np.zeros((2, LANES), np.float32)
    return _Candidates(sums, listed, strengths, correlations, line, is_listed)


@kernel
def _search(found: _Found, first: int, measured: _Measured, candidates: _Candidates) -> None:
    """Fill in `found` for the sources from `first` on."""
    settings = measured.settings
    for row in range(len(found.targets)):
        source = first + row
        count = _sum_over_raters(candidates, measured, source)
        _weigh_candidates(candidates, count, measured, source)

        strongest = top_positions(candidates.strengths[:count], larger(measured.link_limits[source], 1))
        for slot in range(len(strongest)):
            if candidates.strengths[strongest[slot]] > 0:
                found.targets[row, slot] = candidates.items[strongest[slot]]
                _fill_link(found.covariances[row, slot], candidates.sums, measured, source, found.targets[row, slot])

        correlations = candidates.correlations[:count]
        closest = top_positions(correlations, found.siblings.shape[1])
        least = larger(settings.sibling_correlation, settings.sibling_share * correlations[closest[0]])
        for slot in range(len(closest)):
            if correlations[closest[slot]] >= least:
                found.siblings[row, slot] = candidates.items[closest[slot]]
        _clear(candidates, count, len(measured.best_known))


@kernel(lean=True, fastmath=True)
def _sum_over_raters(candidates: _Candidates, measured: _Measured, source: int) -> int:
    """Fill the `sums`, list the items that they are for after the best-known ones, and return the number of both."""
    sums, listed, is_listed, line = candidates.sums, candidates.items, candidates.is_listed, candidates.line
    starts, targets, opinions = measured.by_user.starts, measured.by_user.indices, measured.by_user.opinions
    by_item = measured.by_item
    count = np.uint64(len(measured.best_known))
    for rater in range(by_item.starts[source], by_item.starts[source + 1]):
        user = by_item.indices[rater]
        weight = measured.weights[user]
        line[0, 2 * SEEN + SEEN] = line[1, 2 * SEEN + OPINION] = weight
        line[0, 2 * OPINION + SEEN] = line[1, 2 * OPINION + OPINION] = weight * by_item.opinions[rater]
        line[0, _SQUARED_WEIGHTS] = weight * weight
        # Unsigned positions spare numba its test for negative ones, and a branch here would often be mispredicted.
        own = range(np.uint64(starts[user]), np.uint64(starts[user + 1]))
        for stored in own:
            add_line(sums, np.uint32(targets[stored]), line, opinions[stored])
        if count < len(is_listed):
            for stored in own:
                target = np.uint32(targets[stored])
                listed[count] = target
                count += np.uint64(is_listed[target] == 0)
                is_listed[target] = 1
    return np.int64(count)  # type: ignore[return-value]


@kernel(lean=True, fastmath=True)
def _weigh_candidates(candidates: _Candidates, count: int, measured: _Measured, source: int) -> None:
    """Fill the `strengths` and the `correlations`. One common rater is no evidence of a link.

    The correlations leave out the first factor. It stands for knowing a lot, which makes no two items siblings.
    """
    sums, terms = candidates.sums, measured.seen_terms
    for place in range(count):
        target = np.uint32(candidates.items[place])
        together = sums[target, _WEIGHTS]
        strength = np.float32(0)
        if place < len(measured.best_known) or together * together > SEVERAL_RATERS * sums[target, _SQUARED_WEIGHTS]:
            strength += abs(_link(sums, measured, source, SEEN, target, SEEN))
            strength += abs(_link(sums, measured, source, OPINION, target, OPINION))
        covariance = together - terms[source, 0] * terms[target, 0] - terms[source, 1] * terms[target, 1]
        correlation = covariance * terms[source, 2] * terms[target, 2]
        candidates.strengths[place] = strength if target != source else np.float32(0)
        candidates.correlations[place] = correlation if target != source and together > 0 else np.float32(0)


@kernel(lean=True, fastmath=True)
def _fill_link(covariances: Floats32, sums: Floats32, measured: _Measured, source: int, target: int) -> None:
    """Fill `covariances` [2, 2], by the source's variable and the target's."""
    for own in range(len(covariances)):
        for other in range(len(covariances)):
            covariances[own, other] = _link(sums, measured, source, own, np.uint32(target), other)


@subroutine
def _link(sums: Floats32, measured: _Measured, source: int, own: int, target: np.uint32, other: int) -> np.float32:
    """The covariance that the factors miss between two variables, shrunk towards none by its standard error."""
    loadings, squares, variances = measured.loadings, measured.squares, measured.variances
    missed = sums[target, 2 * own + other] - dot(loadings[source, own], loadings[target, other], loadings.shape[2])
    # The squared error is the mean of what the common raters show and of what independent items would have.
    observed = sums[target, _SQUARED_WEIGHTS] * squares[source, own] * squares[target, other]
    independent = variances[source, own] * variances[target, other] / np.float32(len(measured.weights))
    noise = np.float32(measured.settings.link_threshold**2 / 2) * (observed + independent) + np.float32(1e-30)
    return np.float32(missed * larger(np.float32(1) - noise / (missed * missed + np.float32(1e-31)), np.float32(0)))


@kernel(lean=True)
def _clear(candidates: _Candidates, count: int, best_known: int) -> None:
    """Make the working space ready for the next source."""
    for place in range(count):
        target = np.uint32(candidates.items[place])
        candidates.is_listed[target] = place < best_known
        for lane in range(LANES):
            candidates.sums[target, lane] = 0
