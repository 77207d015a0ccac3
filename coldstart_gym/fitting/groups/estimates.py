"""From users' labels to a model's arrays. Every estimate is shrunk, so that thin cells claim little."""

from typing import Any

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.fitting.groups.means import fit_means
from coldstart_gym.fitting.groups.tallies import JEFFREYS_COUNT, Matrix, Tally, tally, tally_levels

PSEUDO_RATINGS = 12.0  # that shrink a cell's variance and histogram to the item's, and the item's to all items'
LEAST_VARIANCE = 0.05  # as a share of the variance within all cells

MAX_LEVELS = 21  # ratings with more different values than this count as continuous
GRID_TOLERANCE = 1e-3  # of a level's spacing

LEAST_SEEN = 1e-9
DISPERSION_RANGE = (0.01, 1)  # a cell's rate is shrunk to the expected one by between 100 and 1 pseudo-ratings

SCALE_MARGIN = 0.005  # a histogram's mean stays this share of the scale from its ends, which no tilt can reach
NEWTON_STEPS = 6
MAX_NEWTON_STEP = 4
LEAST_CURVATURE = 1e-6

# These keep the temporary arrays small.
RATINGS_AT_ONCE = 1 << 20
ITEMS_AT_ONCE = 256


def estimate(
    matrix: Matrix, labels: Ints, groups: int, chosen: bool, scale: tuple[float, float] | None = None
) -> dict[str, Any]:
    """The arguments of `GroupModel` that follow from the ratings [users, I] and the labels [users].

    The `scale` is by default that of the ratings that were given.
    """
    cells = tally(matrix, labels, groups)
    seen = seen_rates(cells).T
    fields: dict[str, Any] = {"prior": cells.sizes, "seen": seen, **answer_settings(matrix, chosen, scale)}
    if chosen:
        return fields | {"mean": seen, "variance": seen * (1 - seen)}

    means = fit_means(cells)
    mean = means.mean.clip(*fields["scale"])
    # A new member also differs from the estimated mean by that estimate's own error.
    variance = _variances(cells, means.noise_variance) + means.leverage * means.noise_variance
    fields["variance"] = variance.T
    levels = fields.get("levels")
    if levels is None:
        return fields | {"mean": mean.T}

    histograms = tally_levels(matrix, labels, groups, levels)
    _smooth_histograms(histograms, levels, mean)
    return fields | {"mean": (histograms @ levels).T, "histogram": histograms.transpose(1, 0, 2)}


def answer_settings(matrix: Matrix, chosen: bool, scale: tuple[float, float] | None = None) -> dict[str, Any]:
    """The arguments of `make_questions` that follow from the ratings [users, I]."""
    if chosen:
        return {"answers": "chosen", "scale": (0, 1)}
    scale = scale or (float(matrix.data.min()), float(matrix.data.max()))
    levels = rating_levels(matrix.data, scale)
    if levels is None:
        return {"answers": "ratings", "scale": scale, "unseen": True}
    return {"answers": "stars", "scale": (levels[0], levels[-1]), "levels": levels, "unseen": True}


def rating_levels(ratings: Floats32, ends: tuple[float, ...] = ()) -> Floats | None:
    """[L] the even grid of at most `MAX_LEVELS` levels that all the ratings and `ends` lie on, if there is one."""
    distinct = np.array(ends, np.float32)
    for start in range(0, len(ratings), RATINGS_AT_ONCE):
        distinct = np.union1d(distinct, ratings[start : start + RATINGS_AT_ONCE])
        if len(distinct) > MAX_LEVELS:
            return None

    values = distinct.astype(str).astype(float)  # 0.1, not float32's 0.100000001
    for count in range(len(values), MAX_LEVELS + 1):
        positions = (values - values[0]) / (values[-1] - values[0]) * (count - 1)
        if np.abs(positions - positions.round()).max() < GRID_TOLERANCE:
            return np.linspace(values[0], values[-1], count)
    return None


def seen_rates(cells: Tally) -> Floats:
    """[I, G] the probability that a member of the group has rated the item.

    The rate expected from the item's popularity and the group's activity is scaled by a gamma-Poisson estimate of
    the cell's departure from it. The departures' variance is what the counts show beyond sampling noise.
    """
    popularity = (cells.count.sum(axis=1, keepdims=True) + JEFFREYS_COUNT) / (cells.sizes.sum() + 1)
    activity = (cells.count.sum(axis=0) + 1) / (popularity.sum() * cells.sizes + 1)
    expected_rate = np.minimum(popularity * activity, 1)
    expected_count = expected_rate * cells.sizes

    excess_variance = (cells.count - expected_count) ** 2 - expected_count * (1 - expected_rate)
    weights = 1 / (1 + expected_count) ** 2  # so that the most popular items do not decide alone
    dispersion = (weights * excess_variance).sum() / (weights * expected_count**2).sum()
    pseudo_count = 1 / np.clip(dispersion, *DISPERSION_RANGE)

    rate = expected_rate * (cells.count + pseudo_count) / (expected_count + pseudo_count)
    return np.asarray(rate.clip(LEAST_SEEN, 1 - JEFFREYS_COUNT / (cells.sizes + 1)))


def tilted(histograms: Floats, levels: Floats, means: Floats) -> Floats:
    """The distributions nearest to `histograms` [..., L] that have the given `means` [...] over the `levels` [L].

    That is an exponential tilt, which Newton's method finds.
    """
    # With the levels first, each of NumPy's steps runs along the long axes.
    shape = np.broadcast_shapes(histograms.shape[:-1], means.shape)
    shares = np.moveaxis(np.broadcast_to(histograms, (*shape, len(levels))), -1, 0).reshape(len(levels), -1).copy()
    wanted = np.broadcast_to(means, shape).ravel()
    for _ in range(NEWTON_STEPS):
        present_means = levels @ shares
        variances = levels**2 @ shares - present_means**2
        step = (wanted - present_means) / np.maximum(variances, LEAST_CURVATURE)
        shares *= np.exp(levels[:, None] * step.clip(-MAX_NEWTON_STEP, MAX_NEWTON_STEP))
        shares /= shares.sum(axis=0)
    return np.ascontiguousarray(shares.T).reshape(*shape, len(levels))


def _variances(cells: Tally, noise_variance: float) -> Floats:
    """[I, G] each cell's variance, shrunk to its item's variance times a factor for its group."""
    degrees_of_freedom = np.maximum(cells.count - 1, 0)

    def ratio_to(expected: Floats | float, axis: int) -> Floats:
        """The variance over an `expected` one, pooled along an axis and shrunk towards 1."""
        scatter = (cells.scatter / expected).sum(axis, keepdims=True)
        return np.asarray((scatter + PSEUDO_RATINGS) / (degrees_of_freedom.sum(axis, keepdims=True) + PSEUDO_RATINGS))

    item_variances = noise_variance * ratio_to(noise_variance, axis=1)
    expected = item_variances * ratio_to(item_variances, axis=0)
    variances = (cells.scatter + PSEUDO_RATINGS * expected) / (degrees_of_freedom + PSEUDO_RATINGS)
    return np.maximum(variances, LEAST_VARIANCE * noise_variance)


def _smooth_histograms(counts: Floats, levels: Floats, mean: Floats) -> None:
    """Turn `counts` [I, G, L] into distributions, in place. Each leans on its item's shape and has its `mean`."""
    unit_levels = np.linspace(0, 1, len(levels))
    unit_means = ((mean - levels[0]) / (levels[-1] - levels[0])).clip(SCALE_MARGIN, 1 - SCALE_MARGIN)
    overall = _normalised(counts.sum(axis=(0, 1)) + 1)
    for start in range(0, len(counts), ITEMS_AT_ONCE):
        items = slice(start, start + ITEMS_AT_ONCE)
        item_shapes = _normalised(counts[items].sum(axis=1, keepdims=True) + PSEUDO_RATINGS * overall)
        expected = tilted(item_shapes, unit_levels, unit_means[items])
        smoothed = _normalised(counts[items] + PSEUDO_RATINGS * expected)
        counts[items] = tilted(smoothed, unit_levels, unit_means[items])


def _normalised(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))
