"""The links: what the factors miss about pairs of items, wherever that is more than sampling noise.

The pairs are visited one source item at a time, so memory never holds a table of all of them. A source is compared
with the best-known items, and with those that share raters with it. The time therefore follows the number of pairs of
ratings by one user, and not the square of the number of items.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arithmetic import dot, larger
from coldstart_gym._util.arrays import Flags, Floats32, Ints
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
LEAST_COMMON_RATERS = 2  # with any other item
CLEARED_PER_PAIR = 2  # rows of sums that are zeroed in bulk in the time of one by itself

# The sums over the users who know both items of a pair. Column 2 a + b is for the source's variable a and the target's
# variable b.
_WEIGHTS = 0
_SQUARED_WEIGHTS = 4
_RATERS = 5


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
        is_best_known, best_known: [I] whether every source is compared with an item, and the number of those.
        link_limits: [I] the most links that each item keeps.
    """

    by_user: _Sparse
    by_item: _Sparse
    weights: Floats32
    loadings: Floats32
    variances: Floats32
    squares: Floats32
    seen_terms: Floats32
    is_best_known: Flags
    best_known: int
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
        items: [I] those that it is compared with, beginning with the best-known.
        strengths, correlations: [I] of its link to each of those, and of knowing both.
        line: [2, LANES] what one rater adds to a target's sums: the first row, plus their opinion times the second.
    """

    sums: Floats32
    items: Ints
    strengths: Floats32
    correlations: Floats32
    line: Floats32


def measure_links(variables: Variables, loadings: Floats32, settings: TasteSettings) -> tuple[Links, Ints]:
    """Each item's strongest links, and [I, S] its siblings."""
    items = loadings.shape[1]
    measured = _measured(variables, loadings, settings)
    siblings = np.full((items, settings.siblings), -1)
    links_from: dict[int, Links] = {}  # by the first source of each block

    def search(sources: slice) -> None:
        shape = (sources.stop - sources.start, settings.links_per_item)
        found = _Found(np.full(shape, -1), np.zeros((*shape, 2, 2), np.float32), siblings[sources])
        _search(found, sources.start, measured, _working_space(measured.is_best_known))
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
    is_best_known = np.zeros(len(raters), np.bool_)
    is_best_known[np.argsort(-raters, kind="stable")[:ALWAYS_COMPARED]] = True
    return _Measured(
        by_user=by_user,
        by_item=by_item,
        weights=variables.weights,
        loadings=side_by_side(*np.concatenate([loadings, variables.means[..., None]], axis=2)),
        variances=side_by_side(*statistics.variances),
        squares=side_by_side((1 - variables.means[SEEN]) ** 2, statistics.rating_variance / variables.opinion_unit**2),
        seen_terms=side_by_side(variables.means[SEEN], first_loadings, unexplained**-0.5),
        is_best_known=is_best_known,
        best_known=int(is_best_known.sum()),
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


def _working_space(is_best_known: Flags) -> _Candidates:
    items = len(is_best_known)
    strengths, correlations = np.empty((2, items), np.float32)
    sums, line = np.zeros((items, LANES), np.float32), np.zeros((2, LANES), np.float32)
    line[0, _RATERS] = 1
    return _Candidates(sums, np.argsort(~is_best_known, kind="stable"), strengths, correlations, line)


@kernel
def _search(found: _Found, first: int, measured: _Measured, candidates: _Candidates) -> None:
    """Fill in `found` for the sources from `first` on."""
    settings = measured.settings
    for row in range(len(found.targets)):
        source = first + row
        count, pairs = _sum_over_raters(candidates, measured, source)
        limit = larger(measured.link_limits[source], 1)
        strengths = candidates.strengths
        _weigh_candidates(candidates, 0, measured.best_known, -1.0, measured, source)
        to_beat = strengths[top_positions(strengths[: measured.best_known], limit)[-1]]
        bar = float(to_beat) if limit <= measured.best_known else 0.0
        _weigh_candidates(candidates, measured.best_known, count, bar, measured, source)

        strongest = top_positions(strengths[:count], limit)
        for slot in range(len(strongest)):
            if strengths[strongest[slot]] > 0:
                found.targets[row, slot] = candidates.items[strongest[slot]]
                _fill_link(found.covariances[row, slot], candidates.sums, measured, source, found.targets[row, slot])

        correlations = candidates.correlations[:count]
        closest = top_positions(correlations, found.siblings.shape[1])
        least = larger(settings.sibling_correlation, settings.sibling_share * correlations[closest[0]])
        for slot in range(len(closest)):
            if correlations[closest[slot]] >= least:
                found.siblings[row, slot] = candidates.items[closest[slot]]
        _clear(candidates.sums, pairs, measured, source)


@kernel(lean=True, fastmath=True)
def _sum_over_raters(candidates: _Candidates, measured: _Measured, source: int) -> tuple[int, int]:
    """Fill the `sums`, and list the items with enough common raters. Returns the numbers of items and of pairs."""
    sums, line, by_item = candidates.sums, candidates.line, measured.by_item
    starts, targets, opinions = measured.by_user.starts, measured.by_user.indices, measured.by_user.opinions
    count = measured.best_known
    pairs = 0
    for rater in range(by_item.starts[source], by_item.starts[source + 1]):
        user = by_item.indices[rater]
        weight = measured.weights[user]
        line[0, 2 * SEEN + SEEN] = line[1, 2 * SEEN + OPINION] = weight
        line[0, 2 * OPINION + SEEN] = line[1, 2 * OPINION + OPINION] = weight * by_item.opinions[rater]
        line[0, _SQUARED_WEIGHTS] = weight * weight
        pairs += starts[user + 1] - starts[user]
        # Unsigned positions spare numba its test for negative ones.
        for stored in range(np.uint64(starts[user]), np.uint64(starts[user + 1])):
            target = np.uint32(targets[stored])
            if sums[target, _RATERS] == LEAST_COMMON_RATERS - 1 and not measured.is_best_known[target]:
                candidates.items[count] = target
                count += 1
            add_line(sums, target, line, opinions[stored])
    return count, pairs


@kernel(lean=True, fastmath=True)
def _weigh_candidates(
    candidates: _Candidates, start: int, stop: int, bar: float, measured: _Measured, source: int
) -> None:
    """Fill the `strengths` and the `correlations` of a range of the candidates.

    Most of the time goes into what the factors explain. A link that is no stronger than the `bar` even when only the
    first factor is taken out is therefore passed over.

    The correlations leave out the first factor too. It stands for knowing a lot, which makes no two items siblings.
    """
    sums, terms = candidates.sums, measured.seen_terms
    for place in range(start, stop):
        target = np.uint32(candidates.items[place])
        together = sums[target, _WEIGHTS]
        covariance = together - terms[source, 0] * terms[target, 0] - terms[source, 1] * terms[target, 1]
        correlation = covariance * terms[source, 2] * terms[target, 2]
        rough_strength = abs(_shrunk(covariance, sums, measured, source, SEEN, target, SEEN))
        opinions = sums[target, 2 * OPINION + OPINION]
        rough_strength += abs(_shrunk(opinions, sums, measured, source, OPINION, target, OPINION))
        strength = np.float32(0)
        if rough_strength > bar and target != source:
            for variable in range(2):
                strength += abs(_link(sums, measured, source, variable, target, variable))
        candidates.strengths[place] = strength
        candidates.correlations[place] = correlation if target != source and together > 0 else np.float32(0)


@kernel(lean=True, fastmath=True)
def _fill_link(covariances: Floats32, sums: Floats32, measured: _Measured, source: int, target: int) -> None:
    """Fill `covariances` [2, 2], by the source's variable and the target's."""
    for own in range(len(covariances)):
        for other in range(len(covariances)):
            covariances[own, other] = _link(sums, measured, source, own, np.uint32(target), other)


@subroutine
def _link(sums: Floats32, measured: _Measured, source: int, own: int, target: np.uint32, other: int) -> np.float32:
    """The covariance that the factors miss between two variables."""
    loadings = measured.loadings
    missed = sums[target, 2 * own + other] - dot(loadings[source, own], loadings[target, other], loadings.shape[2])
    return _shrunk(missed, sums, measured, source, own, target, other)


@subroutine
def _shrunk(
    missed: np.float32, sums: Floats32, measured: _Measured, source: int, own: int, target: np.uint32, other: int
) -> np.float32:
    """A covariance between two variables, shrunk towards none by its standard error."""
    squares, variances = measured.squares, measured.variances
    # The squared error is the mean of what the common raters show and of what independent items would have.
    observed = sums[target, _SQUARED_WEIGHTS] * squares[source, own] * squares[target, other]
    independent = variances[source, own] * variances[target, other] / np.float32(len(measured.weights))
    noise = np.float32(measured.settings.link_threshold**2 / 2) * (observed + independent) + np.float32(1e-30)
    return np.float32(missed * larger(np.float32(1) - noise / (missed * missed + np.float32(1e-31)), np.float32(0)))


@kernel(lean=True)
def _clear(sums: Floats32, pairs: int, measured: _Measured, source: int) -> None:
    """Zero the `sums` of a source: all at once, or pair by pair if those are few."""
    if pairs * CLEARED_PER_PAIR > len(sums):
        for position in range(sums.size):
            sums.flat[position] = 0
        return
    by_user, by_item = measured.by_user, measured.by_item
    for user in by_item.indices[by_item.starts[source] : by_item.starts[source + 1]]:
        for target in by_user.indices[by_user.starts[user] : by_user.starts[user + 1]]:
            for lane in range(LANES):
                sums[target, lane] = 0
