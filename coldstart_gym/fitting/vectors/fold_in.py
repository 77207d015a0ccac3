"""The fold-in that suits a recommender's vectors."""

from itertools import product

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats, Floats32
from coldstart_gym._util.errors import InputError
from coldstart_gym.fitting.training_set import entries_where
from coldstart_gym.fitting.vectors.regression import MOST_FACTORS
from coldstart_gym.fitting.vectors.trials import MOST_VALIDATION_USERS, Judge
from coldstart_gym.models.vectors.fold_in import FoldIn

# Validation users cannot choose these two. The item vectors were trained on them, which rewards an overfitted fold-in.
CONFIDENCE = 5.0
RIDGE = 1.0  # like all ridges here, in units of the mean eigenvalue of the Gram matrix
# Given the users' own vectors, these are tried.
CONFIDENCES = (2.0, CONFIDENCE, 15.0, 50.0)
RIDGES = (0.1, RIDGE, 10.0)
OUTPUT_RIDGE = 1e-3
# A fold-in's scores lie near 0 and 1, while biases may be logits or stars. These bring the one to the other's scale.
SCALES = (1.0, 0.3, 3.0, 10.0, 30.0, 100.0)


def plain_fold_in(likes: csr_array, item_vectors: Floats32, biases: Floats32, rng: np.random.Generator) -> FoldIn:
    """The fold-in of ALS, on the scale that ranks best beside the `biases`. The users of `likes` are shuffled."""
    [whitening] = _whitenings(item_vectors, (RIDGE,))
    fold_in = FoldIn(whitening, whitening.T, CONFIDENCE)
    if not biases.any():
        return fold_in
    sample = likes[:MOST_VALIDATION_USERS]
    known = entries_where(sample, rng.random(sample.nnz) < 0.5)
    judge = Judge(sample, known)
    scores = folded_vectors(fold_in, known, item_vectors) @ item_vectors[judge.items].T
    scale = max(SCALES, key=lambda scale: judge.total_ndcg(scale * scores + biases[judge.items]))
    return fold_in._replace(output=scale * fold_in.output)


def closest_fold_in(likes: csr_array, item_vectors: Floats32, user_vectors: Floats32) -> FoldIn:
    """The fold-in that comes closest to the `user_vectors` [U, D] from those users' `likes` [U, I], shuffled alike."""

    def regressed(fold_in: FoldIn, users: slice) -> tuple[FoldIn, float]:
        solutions = _solutions(fold_in, likes[users], item_vectors)
        gram = solutions.T @ solutions
        gram += OUTPUT_RIDGE * gram.diagonal().mean() * np.eye(len(gram))
        output = np.linalg.lstsq(gram, solutions.T @ user_vectors[users])[0]
        error = np.linalg.norm(solutions @ output - user_vectors[users])
        return fold_in._replace(output=output.astype(np.float32)), float(error)

    settings = product(_whitenings(item_vectors, RIDGES), CONFIDENCES)
    candidates = (FoldIn(whitening, whitening.T, confidence) for whitening, confidence in settings)
    best = min(candidates, key=lambda fold_in: regressed(fold_in, slice(MOST_VALIDATION_USERS))[1])
    return regressed(best, slice(None))[0]


def folded_vectors(fold_in: FoldIn, likes: csr_array, item_vectors: Floats32) -> Floats32:
    """[U, D] for users with these `likes` [U, I]."""
    return np.asarray(_solutions(fold_in, likes, item_vectors) @ fold_in.output, np.float32)


def _solutions(fold_in: FoldIn, likes: csr_array, item_vectors: Floats32) -> Floats:
    users, items = (index.astype(np.int64) for index in likes.tocoo().coords)
    return fold_in.solutions(users, items, item_vectors, likes.shape[0])


def _whitenings(item_vectors: Floats32, ridges: tuple[float, ...]) -> list[Floats32]:
    """[D, K] for each of the `ridges`."""
    precise = item_vectors.astype(np.float64)
    eigenvalues, axes = np.linalg.eigh(precise.T @ precise)
    if not eigenvalues[-1] > 0:
        raise InputError("every item's vector is all zeros, so they rank nothing: give the trained vectors")
    eigenvalues, axes = eigenvalues[-MOST_FACTORS:], axes[:, -MOST_FACTORS:]
    return [(axes / np.sqrt(eigenvalues + ridge * eigenvalues.mean())).astype(np.float32) for ridge in ridges]
