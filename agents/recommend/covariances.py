"""How much the answers to each question say about the items to recommend, in time that follows the ratings."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym._util.jit import kernel

Indices = NDArray[np.int32]

MOST_FEATURES = 3  # of an answer. The kernel always takes so many, which lets it keep them in registers.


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
    width = features.shape[1]
    padded = np.zeros((len(features), MOST_FEATURES), np.float32)
    padded[:, :width] = features
    products, totals, along_means = _uncentred_products(
        answers.indptr.astype(np.int32, copy=False),
        answers.indices.astype(np.int32, copy=False),
        padded,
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
    return products[:, :width, :width], totals[:, :width]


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
    products = np.zeros((questions, MOST_FEATURES, MOST_FEATURES))
    totals = np.zeros((questions, MOST_FEATURES))
    along_means = np.zeros((questions, MOST_FEATURES))
    sums = np.zeros((len(means), MOST_FEATURES))
    last_question = np.full(len(means), -1, np.int32)
    touched = np.empty(len(means) + 1, np.uint32)
    # Unsigned positions spare numba its test for negative ones.
    for question in range(questions):
        count = np.uint64(0)
        for answer in range(answer_starts[question], answer_starts[question + 1]):
            weights = features[answer, 0], features[answer, 1], features[answer, 2]
            for feature in range(MOST_FEATURES):
                totals[question, feature] += weights[feature]
            user = answerers[answer]
            for entry in range(np.uint64(utility_starts[user]), np.uint64(utility_starts[user + 1])):
                item = np.uint32(utility_items[entry])
                utility = utilities[entry]
                touched[count] = item
                count += np.uint64(last_question[item] != question)  # a branch would often be mispredicted
                last_question[item] = question
                for feature in range(MOST_FEATURES):
                    sums[item, feature] += weights[feature] * utility

        if left_out[question] >= 0:
            for feature in range(MOST_FEATURES):
                sums[left_out[question], feature] = 0
        for item in touched[:count]:
            own = sums[item, 0], sums[item, 1], sums[item, 2]
            for feature in range(MOST_FEATURES):
                sums[item, feature] = 0
                along_means[question, feature] += own[feature] * means[item]
                for other in range(MOST_FEATURES):
                    products[question, feature, other] += own[feature] * own[other]
    return products, totals, along_means
