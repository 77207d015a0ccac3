"""From the numbers in a source to ratings on a scale or to choices, as the user and their histogram say."""

from dataclasses import replace

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats32
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.ratings.histogram import Locate, RatingHistogram, are_counts, refuse_slips, refuse_unrated_code
from coldstart_gym.data.ratings.matrix import Ratings
from coldstart_gym.data.ratings.options import ReadingOptions

MAX_MAGNITUDE = 1e6
_FEWEST_TO_JUDGE = 20  # ratings; fewer say too little about their scale


def interpret(ratings: Ratings, options: ReadingOptions, locate: Locate | None, *, zeros_are_ratings: bool) -> Ratings:
    """Apply what the user said of the scale, turn into choices what is no rating, and refuse what is in doubt.

    Args:
        ratings: As they stand in their source.
        options: Of which `scale`, `liked`, `unrated` and `chosen` matter here.
        locate: For messages. None if the ratings have been checked already.
        zeros_are_ratings: Whether the source, by storing a zero at all, says that it is a rating.
    """
    if ratings.chosen:
        if options.liked is not None or options.scale is not None:
            raise InputError("--scale and --liked describe ratings, and these rows have none; name them with --rating")
        return ratings
    ratings = _without_unrated(ratings, options)
    values = ratings.matrix.data
    if not len(values):
        return ratings
    if options.scale is not None:
        _refuse_outside(values, options.scale, locate or _describe_value)
        ratings = replace(ratings, scale=(float(options.scale[0]), float(options.scale[1])))
    elif locate is not None:
        histogram = RatingHistogram(values)
        if are_counts(histogram):
            note = f"values up to {values.max():,.0f} with a long tail are counts: read as choices; --scale overrides"
            return _as_choices(_keep(ratings.with_note(note), values > 0, "with a count of 0"))
        if _is_full_table_of_flags(ratings):
            note = "every user has a 0 or a 1 for every item: read as choices; --scale 0,1 overrides"
            return _as_choices(_keep(ratings.with_note(note), values > 0, "with 0"))
        if histogram.size >= _FEWEST_TO_JUDGE:
            refuse_unrated_code(histogram, locate, zeros_are_ratings or options.unrated is not None)
            if not options.chosen:
                refuse_slips(values, histogram, locate)
    if options.liked is not None:
        ratings = replace(ratings, liked_from=_checked_liked(ratings, options.liked, options.chosen))
    if options.chosen or (locate is not None and values.min() == values.max()):
        return _choices_among(ratings)
    if (size := max(values.max(), -values.min())) > MAX_MAGNITUDE:
        raise InputError(f"a rating of size {size:g} is past the limit of {MAX_MAGNITUDE:,.0f}; check the column")
    return ratings


def on_known_scale(ratings: Ratings, options: ReadingOptions, scale: tuple[float, float], locate: Locate) -> Ratings:
    """`interpret` for ratings whose `scale` is beyond doubt: they stay ratings, even if all are the same."""
    ratings = _without_unrated(ratings, options)
    _refuse_outside(ratings.matrix.data, scale, locate)
    return replace(ratings, scale=scale)


def _without_unrated(ratings: Ratings, options: ReadingOptions) -> Ratings:
    if options.unrated is None:
        return ratings
    is_rated = ratings.matrix.data != np.float32(options.unrated)
    return _keep(ratings, is_rated, f"with {options.unrated:g}, which means unrated")


def _describe_value(value: float) -> str:
    return f"the rating {value:g}"


def _keep(ratings: Ratings, mask: Flags, why_not: str) -> Ratings:
    if mask.all():
        return ratings
    if not mask.any():
        raise InputError(f"nothing is left without the rows {why_not}; check the rating column")
    return ratings.select_ratings(mask).with_note(f"left out {np.count_nonzero(~mask):,} row(s) {why_not}")


def _as_choices(ratings: Ratings) -> Ratings:
    matrix = ratings.matrix.copy()
    matrix.data[:] = 1
    return replace(ratings, matrix=matrix, chosen=True, scale=None, liked_from=None)


def _choices_among(ratings: Ratings) -> Ratings:
    """Rating an item is choosing it, unless the rating says no: a 0 among 0 and 1, or a negative one."""
    values = ratings.matrix.data
    if ratings.liked_from is not None:
        return _as_choices(_keep(ratings, values >= np.float32(ratings.liked_from), "rated below --liked"))
    says_no = values.min() < 0 or np.isin(values, (0, 1)).all()
    if says_no and values.max() > 0:
        return _as_choices(_keep(ratings, values > 0, "with 0 or less, which are no choices"))
    if values.min() < values.max():
        ratings = ratings.with_note("every rating counts as a choice; --liked keeps only the high ones")
    return _as_choices(ratings)


def _checked_liked(ratings: Ratings, liked: float, chosen: bool) -> float:
    low, high = ratings.scale or (ratings.matrix.data.min(), ratings.matrix.data.max())
    if liked > high or (liked <= low and not chosen):
        raise InputError(f"--liked {liked:g} does not divide ratings from {low:g} to {high:g}; give one between them")
    return float(liked)


def _is_full_table_of_flags(ratings: Ratings) -> bool:
    values = ratings.matrix.data
    is_full = len(values) == ratings.users * ratings.items >= _FEWEST_TO_JUDGE and min(ratings.matrix.shape) > 1
    return bool(is_full and values.min() == 0 and values.max() == 1 and np.isin(values, (0, 1)).all())


def _refuse_outside(values: Floats32, scale: tuple[float, float], locate: Locate) -> None:
    low, high = scale
    outside = values[(values < np.float32(low)) | (values > np.float32(high))]
    if len(outside):
        raise InputError(
            f"{locate(outside[0])} is outside the scale of {low:g} to {high:g}; correct it, "
            f"or give --unrated {outside[0]:g} if it means unrated"
        )
