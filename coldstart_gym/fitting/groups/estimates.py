"""From users' labels to a model's arrays. Every estimate is shrunk, so that thin cells claim little."""

from typing import Any

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.fitting.groups.means import fit_means
from coldstart_gym.fitting.groups.tallies import Matrix, Tally, tally, tally_levels

PSEUDO_RATINGS = 12.0  # that shrink a cell's variance and histogram to the item's, and the item's to all items'
MAX_LEVELS = 21
LEAST_VARIANCE = 0.05  # as a share of the variance within all cells


def estimate(matrix: Matrix, labels: Ints, groups: int, chosen: bool) -> dict[str, Any]:
    """The arguments of `GroupModel` that follow from the ratings [users, I] and the labels [users]."""
    cells = tally(matrix, labels, groups)
    seen = seen_rates(cells).T
    if chosen:
        return {
            "mean": seen,
            "variance": seen * (1 - seen),
            "prior": cells.sizes,
            "seen": seen,
            "scale": (0, 1),
            "answers": "chosen",
        }
    low, high = float(matrix.data.min()), float(matrix.data.max())
    means = fit_means(cells)
    mean = means.mean.clip(low, high)
    # A new member also differs from the estimated mean by that estimate's own error.
    variance = _variances(cells, means.noise) + means.own * means.noise
    fields = {"prior": cells.sizes, "seen": seen, "unseen": True, "scale": (low, high), "answers": "ratings"}
    if (levels := rating_levels(matrix.data)) is not None:
        histogram = _histograms(tally_levels(matrix, labels, groups, levels), levels, mean)
        mean = histogram @ levels
        fields |= {"levels": levels, "histogram": histogram.transpose(1, 0, 2), "answers": "stars"}
        fields["scale"] = levels[0], levels[-1]
    return {"mean": mean.T, "variance": variance.T, **fields}


def rating_levels(values: Floats32) -> Floats | None:
    """[L] the even grid of at most 21 levels that all ratings lie on, if there is one."""
    given = np.empty(0, np.float32)
    for start in range(0, len(values), 1 << 20):
        given = np.union1d(given, values[start : start + (1 << 20)])
        if len(given) > MAX_LEVELS:
            return None
    exact = given.astype(str).astype(float)  # 0.1, not float32's 0.100000001
    for count in range(len(exact), MAX_LEVELS + 1):
        steps = (exact - exact[0]) / (exact[-1] - exact[0]) * (count - 1)
        if np.abs(steps - steps.round()).max() < 1e-3:
            return np.linspace(exact[0], exact[-1], count)
    return None


def seen_rates(cells: Tally) -> Floats:
    """[I, G] the chance that a member has rated the item.

    The rate expected from the item's popularity and the group's activity is scaled by a gamma-Poisson estimate of
    the cell's departure from it. The departures' variance is what the counts show beyond sampling noise.
    """
    count, sizes = cells.count, cells.sizes
    popularity = (count.sum(1, keepdims=True) + 0.5) / (sizes.sum() + 1)
    activity = (count.sum(0) + 1) / (popularity.sum() * sizes + 1)
    rate = np.minimum(popularity * activity, 1)
    expected = rate * sizes
    weight = 1 / (1 + expected) ** 2
    excess = (weight * ((count - expected) ** 2 - expected * (1 - rate))).sum() / (weight * expected**2).sum()
    strength = 1 / np.clip(excess, 0.01, 1)
    return np.asarray((rate * (count + strength) / (expected + strength)).clip(1e-9, 1 - 0.5 / (sizes + 1)))


def _variances(cells: Tally, noise: float) -> Floats:
    """[I, G] each cell's variance, shrunk to its item's times its group's."""
    freedom = np.maximum(cells.count - 1, 0)

    def pooled(expected: Floats | float, axis: int) -> Floats:
        scatter = (cells.scatter / expected).sum(axis, keepdims=True)
        return np.asarray((scatter + PSEUDO_RATINGS) / (freedom.sum(axis, keepdims=True) + PSEUDO_RATINGS))

    of_item = noise * pooled(noise, 1)
    expected = of_item * pooled(of_item, 0)
    return np.maximum((cells.scatter + PSEUDO_RATINGS * expected) / (freedom + PSEUDO_RATINGS), LEAST_VARIANCE * noise)


def _histograms(counts: Floats, levels: Floats, mean: Floats) -> Floats:
    """[I, G, L] each cell's counts, smoothed by a histogram of the item's shape and the cell's `mean` [I, G]."""
    grid = np.linspace(0, 1, len(levels))
    target = ((mean - levels[0]) / (levels[-1] - levels[0])).clip(0.005, 0.995)
    overall = _shares(counts.sum((0, 1)) + 1)
    for start in range(0, len(counts), 4096):  # in slices, to keep the scratch small
        part, aim = counts[start : start + 4096], target[start : start + 4096]
        of_item = _shares(part.sum(1, keepdims=True) + PSEUDO_RATINGS * overall)
        part[:] = tilted(_shares(part + PSEUDO_RATINGS * tilted(of_item, grid, aim)), grid, aim)
    return counts


def tilted(shares: Floats, grid: Floats, mean: Floats) -> Floats:
    """The histograms nearest to `shares` [..., L] with the given means: an exponential tilt, by Newton's method."""
    for _ in range(6):
        now = shares @ grid
        step = (mean - now) / np.maximum(shares @ grid**2 - now**2, 1e-6)
        shares = _shares(shares * np.exp(step.clip(-4, 4)[..., None] * grid))
    return shares


def _shares(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(-1, keepdims=True))
