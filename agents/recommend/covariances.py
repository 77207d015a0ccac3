"""How much the answers to each question say about the items to recommend, in time that follows the ratings."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel

Indices = NDArray[np.int32]


def covariance_products(
    answers: csc_array, features: Floats32, utilities: csr_array, left_out: Ints
) -> tuple[Floats, Floats]:
    """For each question, C C', where C [K, M] holds its features' products with the centred utilities.

    C itself is never stored: for all questions it would be far larger than the ratings.

    Args:
        answers: [U, Q] who knows the item of each question.
        features: [entries, K] of each stored answer. They are 0 for a user who does not know the item.
        utilities: [U, M].
        left_out: [Q] a target that does not count for the question, or -1.

    Returns:
        The products [Q, K, K], and the features' totals [Q, K].
    """
    means = np.bincount(utilities.indices, utilities.data, utilities.shape[1]) / utilities.shape[0]
    products, totals, along_means = _uncentred_products(
        answers.indptr.astype(np.int32, copy=False),
        answers.indices.astype(np.int32, copy=False),
        np.ascontiguousarray(features, np.float32),
        utilities.indptr.astype(np.int32, copy=False),
        utilities.indices.astype(np.int32, copy=False),
        utilities.data,
        means.astype(np.float64),
        left_out,
    )
    mixed = totals[:, :, None] * along_means[:, None, :]
    products -= mixed + mixed.transpose(0, 2, 1)
    squared_means = means @ means - np.where(left_out >= 0, means[left_out] ** 2, 0)
    products += squared_means[:, None, None] * totals[:, :, None] * totals[:, None, :]
    return products, totals


@kernel
def _uncentred_products(
    answer_starts: Indices,
    answerers: Indices,
    features: Floats32,
    utility_starts: Indices,
    utility_items: Indices,
    utilities: Floats32,
    means: Floats,
    left_out: Ints,
) -> tuple[Floats, Floats, Floats]:
    """With S [K, M] a question's sums of feature x utility: S S', the features' totals, and S times the `means`."""
    questions = len(answer_starts) - 1
    width = features.shape[1]
    products = np.zeros((questions, width, width))
    totals = np.zeros((questions, width))
    along_means = np.zeros((questions, width))
    sums = np.zeros((width, len(means)))
    last_question = np.full(len(means), -1)
    touched = np.empty(len(means) + 1, np.int32)
    for question in range(questions):
        count = 0
        for answer in range(answer_starts[question], answer_starts[question + 1]):
            first = utility_starts[answerers[answer]]
            last = utility_starts[answerers[answer] + 1]
            for entry in range(first, last):  # without a branch, which the processor could not predict
                touched[count] = utility_items[entry]
                count += last_question[utility_items[entry]] != question
                last_question[utility_items[entry]] = question
            for feature in range(width):
                weight = features[answer, feature]
                if weight != 0:
                    totals[question, feature] += weight
                    for entry in range(first, last):
                        sums[feature, utility_items[entry]] += weight * utilities[entry]

        if left_out[question] >= 0:
            for feature in range(width):
                sums[feature, left_out[question]] = 0
        for feature in range(width):
            for other in range(feature, width):
                product = 0.0
                for item in touched[:count]:
                    product += sums[feature, item] * sums[other, item]
                products[question, feature, other] = product
                products[question, other, feature] = product
            along = 0.0
            for item in touched[:count]:
                along += sums[feature, item] * means[item]
                sums[feature, item] = 0
            along_means[question, feature] = along
    return products, totals, along_means
