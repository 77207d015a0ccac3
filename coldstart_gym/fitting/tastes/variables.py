"""The ratings as the model's two variables, and each item's statistics."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats, Floats32
from coldstart_gym.models.tastes.parameters import ItemStatistics
from coldstart_gym.models.tastes.settings import TasteSettings
from coldstart_gym.questions import Questions

UNRATED_RATERS = 0.25  # what an item without raters counts as, so that its popularity has a logarithm


class Variables(NamedTuple):
    """The variables of U users.

    Attributes:
        seen, opinions: [U, I] with the same stored entries.
        weights: [U] in covariances. They sum to one.
        means: [2, I] of each variable under these weights.
        opinion_unit, like_slope, statistics: as in `Tastes`.
    """

    seen: csr_array
    opinions: csr_array
    weights: Floats32
    means: Floats32
    opinion_unit: float
    like_slope: float
    statistics: ItemStatistics


def variables_of(ratings: csr_array, questions: Questions, settings: TasteSettings) -> Variables:
    """From the `ratings` [U, I] of users who each have some."""
    users, items = ratings.shape
    lengths = np.diff(ratings.indptr)
    raters = np.bincount(ratings.indices, minlength=items)

    def item_means(values: Floats) -> Floats:
        totals = np.bincount(ratings.indices, values, items)
        return np.asarray((totals + settings.item_prior_raters * values.mean()) / (raters + settings.item_prior_raters))

    given = ratings.data.astype(np.float64)
    mean_rating = item_means(given)
    departures = given - mean_rating[ratings.indices]
    liked = np.ones(len(given)) if questions.implicit else (given >= questions.liked_from).astype(np.float64)
    like_rate = item_means(liked)

    # Two standard deviations give an opinion the scale of a yes or no, so that one noise level suits both.
    has_opinions = not questions.implicit and np.ptp(given) > 0
    opinion_unit = 2 * departures.std() if has_opinions else 1.0
    opinion = departures / opinion_unit if has_opinions else np.zeros(len(given))
    like_slope = 0.0
    if has_opinions:
        like_slope = float((liked - like_rate[ratings.indices]) @ opinion / (opinion @ opinion))
        like_slope = max(like_slope, settings.min_like_slope)  # where all is liked, a higher rating must still count

    seen = _with_values(ratings, np.ones(len(given)))
    opinions = _with_values(ratings, opinion)
    # With equal weights, the few users who rate everything would decide all covariances.
    weights = _shares((lengths + settings.user_weight_ratings) ** -0.5)
    light_weights = _shares(1 / (lengths + settings.user_weight_ratings))
    means = np.stack([weights @ seen, weights @ opinions])
    least = UNRATED_RATERS / users
    statistics = ItemStatistics.of(
        popularity=np.maximum(raters / users, least),
        light_popularity=np.where(raters > 0, light_weights @ seen, least).clip(max=1),
        light_opinion=light_weights @ opinions,
        like_rate=like_rate,
        mean_rating=mean_rating,
        rating_variance=item_means(departures**2),
        seen_variance=(means[0] * (1 - means[0])).clip(0),
        opinion_variance=(weights @ _with_values(ratings, opinion**2) - means[1] ** 2).clip(0),
    )
    return Variables(seen, opinions, weights, means, float(opinion_unit), like_slope, statistics)


def _with_values(matrix: csr_array, values: Floats) -> csr_array:
    return csr_array((values.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)


def _shares(weights: Floats) -> Floats32:
    return np.asarray(weights / weights.sum(), np.float32)
