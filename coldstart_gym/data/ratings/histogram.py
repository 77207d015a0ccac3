"""What a column of numbers is, judged by its histogram: ratings, counts, a code for "unrated", or a slip."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats32
from coldstart_gym._util.errors import InputError

LARGEST_USUAL_RATING = 10
_USUAL_TOPS = (1, 5, 10, 100)
_SAMPLE_SIZE = 200_000
_MOST_LEVELS = 30  # half stars up to 10, and a few slips
_RARE = 0.01  # the share of the ratings that slips can make up
_CLIFF = 0.05  # slips past the end of a scale are this much rarer than the end itself

# Says where a value first stands, as in "ratings.csv, row 7: '11' in 'rating'".
Locate = Callable[[float], str]


class RatingHistogram:
    """The distinct values of a sample of ratings that includes both extremes, and how often each occurs."""

    def __init__(self, values: NDArray[np.floating]) -> None:
        sample = values
        if len(values) > _SAMPLE_SIZE:
            # A stride could fall in step with a table that lists every item for every user.
            drawn = values[np.random.default_rng(0).integers(len(values), size=_SAMPLE_SIZE)]
            sample = np.append(drawn, [np.fmin.reduce(values), np.fmax.reduce(values)])
        self.sample = np.sort(sample[~np.isnan(sample)])
        self.levels, self.counts = np.unique(self.sample, return_counts=True)
        self.size = len(self.sample)

    def count(self, where: Flags) -> int:
        """How many ratings have the levels under the mask."""
        return int(self.counts[where].sum())

    def quantile(self, share: float) -> float:
        """The rating with that share of the ratings below it."""
        return float(self.sample[round(share * (self.size - 1))])


def looks_like_ratings(values: NDArray[np.floating]) -> bool:
    """Ratings are small whole or half numbers; counts of things are mostly 1, and tail off."""
    histogram = RatingHistogram(values)
    levels = histogram.levels
    if not len(levels) or max(-histogram.quantile(_RARE), histogram.quantile(1 - _RARE)) > LARGEST_USUAL_RATING:
        return False
    if len(levels) == 1:
        return True
    counts = histogram.counts
    # The margin keeps a handful of even ratings from passing for counts by luck.
    is_mostly_one = levels[0] == 1 and counts.argmax() == 0 and counts[0] > 1.5 * counts[-1] + 3
    return bool((levels % 0.5 == 0).all() and not is_mostly_one)


def are_counts(histogram: RatingHistogram) -> bool:
    """Plays, views and minutes take many values, of which the large ones are far above the typical one."""
    # The largest value is left out, since it may be a code such as 99.
    positive = histogram.sample[(histogram.sample > 0) & (histogram.sample < histogram.levels[-1])]
    if histogram.levels[0] < 0 or len(np.unique(positive)) <= LARGEST_USUAL_RATING:
        return False
    typical, large = np.quantile(positive, [0.5, 0.98])
    # Counts thin out gradually. Stars with a few huge slips among them stop at 5, or crowd towards 10.
    up_to_five = histogram.count((histogram.levels > 0) & (histogram.levels <= 5))
    up_to_ten = histogram.count((histogram.levels > 5) & (histogram.levels <= 10))
    is_gradual = typical > LARGEST_USUAL_RATING or up_to_five >= up_to_ten > 0
    return bool(large >= 4 * typical and is_gradual and histogram.levels[-1] > LARGEST_USUAL_RATING)


def refuse_unrated_code(histogram: RatingHistogram, locate: Locate, zeros_are_ratings: bool) -> None:
    """Refuse a 0, a -1 or a 99 that may stand for "not rated"."""
    code = _unrated_code(histogram, zeros_are_ratings)
    if code is None:
        return
    others = histogram.levels[histogram.levels != code]
    count = histogram.count(histogram.levels == code)
    share = f"{count / histogram.size:.0%}" if count >= _RARE * histogram.size else "under 1%"
    raise InputError(
        f"{locate(code)} may be a slip or mean unrated ({share} of the rows have it, and the others run from "
        f"{others[0]:g} to {others[-1]:g}); correct it, leave those rows out with --unrated {code:g}, or keep them "
        f"with --scale {histogram.levels[0]:g},{histogram.levels[-1]:g}"
    )


def _unrated_code(histogram: RatingHistogram, zeros_are_ratings: bool) -> float | None:
    levels = histogram.levels.tolist()
    if len(levels) < 3:
        return None
    lowest, second = levels[:2]
    highest = levels[-1]
    if lowest < 0 <= second and highest > -2 * lowest and (lowest == -1 or len(levels) <= _MOST_LEVELS):
        return float(lowest)  # MyAnimeList's -1 below 1 to 10
    if len(levels) > 3 and highest - levels[-2] > levels[-2] - lowest:
        return float(highest)  # Jester's 99
    if levels == [1, 2, 3, 4, 5, 9]:
        return 9.0  # a survey's "don't know"
    if len(levels) > 3 and second - lowest > highest - second and lowest != 0:
        return float(lowest)  # -99
    return 0.0 if not zeros_are_ratings and _may_zero_mean_unrated(histogram) else None


def _may_zero_mean_unrated(histogram: RatingHistogram) -> bool:
    levels = histogram.levels
    counts = histogram.counts
    zeros = histogram.count(levels == 0)
    if len(levels) > 3 and zeros > histogram.size / 2:
        return True  # a matrix whose gaps were filled
    if levels[0] != 0:
        return False
    second = levels[1]
    highest = levels[-1]
    if second > 1 and second > highest - second:
        return True  # far below the others, such as 4 and 5
    if len(levels) == 3:
        return False
    if highest == 5 and second >= 1:
        return True  # Goodreads: five whole stars seldom start at 0
    if len(levels) > _MOST_LEVELS and second <= highest / _MOST_LEVELS:
        return _is_far_more(zeros, 2 * counts[-1])  # a slider is often pushed to either end
    if highest < 5 and _is_far_more(counts[1], counts[2]):
        return False  # a few grades, each rarer than the one below
    # Book-Crossing has far more zeros than ones. MovieTweetings, whose zeros are ratings, has fewer.
    return _is_far_more(zeros, counts[1])


def _is_far_more(count: int, other: int) -> bool:
    """By three standard errors."""
    return bool(count - other > 3 * np.sqrt(count + other))


def refuse_slips(values: Floats32, histogram: RatingHistogram, locate: Locate) -> None:
    """Refuse the first of the `values` that lies beyond the scale of the others."""
    low, high = _plausible_range(histogram)
    slips = values[(values < low) | (values > high)]
    others = histogram.levels[(histogram.levels >= low) & (histogram.levels <= high)]
    if len(slips) and _is_bounded(histogram, others):
        raise InputError(
            f"{locate(slips[0])} is far outside the other ratings, which run from {others[0]:g} to {others[-1]:g}; "
            f"correct it, or keep it with --scale {values.min():g},{values.max():g}"
        )


def _is_bounded(histogram: RatingHistogram, levels: Floats32) -> bool:
    """Tell a scale, whose `levels` are few or stop short, from scores that tail off and have no outliers."""
    low = histogram.quantile(0.05)
    high = histogram.quantile(0.95)
    return len(levels) <= _MOST_LEVELS or bool(levels[-1] - levels[0] <= 2 * (high - low))


def _ends_at(histogram: RatingHistogram, top: float) -> bool:
    """Tell whether the few ratings above `top` are cut off from the rest, by a gap or by a steep fall in number."""
    levels = histogram.levels
    beyond = histogram.count(levels > top)
    if not 0 < beyond <= max(1, _RARE * histogram.size):
        return False
    at_top = histogram.count(levels == top)
    is_cliff = at_top > 1 and beyond <= max(1, _CLIFF * at_top)
    within = levels[levels <= top]
    # Whole and half stars have steps of at most 1, so a longer one leaves a level out.
    is_gap = top > 1 and len(levels) <= _MOST_LEVELS and levels[len(within)] - within[-1] > max(1, top / 10)
    is_far = top > 1 and levels[len(within)] > 2 * top  # on a continuous scale, too
    return bool(is_cliff or ((is_gap or is_far) and within[-1] > top / 2))


def _plausible_range(histogram: RatingHistogram) -> tuple[float, float]:
    """The range beyond which a rating is more likely a slip than the end of the scale."""
    levels = histogram.levels
    bulk_low = histogram.quantile(0.05)
    bulk_high = histogram.quantile(0.95)
    # On any scale: twice the width of the middle 90% beyond it, and never less than two five-star scales.
    reach = 2 * max(bulk_high - bulk_low, abs(bulk_high), abs(bulk_low), 5)
    low = bulk_low - reach
    high = bulk_high + reach
    is_on_levels = len(levels) <= _MOST_LEVELS
    for top in _USUAL_TOPS:
        if _ends_at(histogram, top) and (is_on_levels or top > 1):
            high = min(high, top)
    if is_on_levels and histogram.count(levels < 0) <= _RARE * histogram.size and bulk_high > 1:
        low = max(low, 0)
    return low, high
