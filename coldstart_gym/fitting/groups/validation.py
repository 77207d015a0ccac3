"""Held-out ratings: how well a clustering predicts, and how many groups the data supports."""

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym.fitting.groups.blc import Clusterer
from coldstart_gym.fitting.groups.tallies import NO_GROUP, Index, Matrix

HELD_OUT = 0.1  # the share of the ratings on which a fit reports its error

# Choosing the number of groups.
MOST_GROUPS = 32
FEWEST_GROUPS = 2
VALIDATION_USERS = 0.25  # the share of the users who are left out of the clustering
VALIDATION_RATINGS = 0.3  # the share of those users' ratings that is predicted from the rest
USERS_PER_CHOSEN_GROUP = 30
GIVE_UP_RATIO = 4  # it stops doubling at this many times the best number so far


def hold_out(matrix: Matrix, share: float, rng: np.random.Generator) -> tuple[Matrix, Matrix]:
    """Split the ratings at random into those kept and those held out. Every user keeps at least one."""
    is_held_out = rng.random(matrix.nnz, dtype=np.float32) < share
    first_ratings = matrix.indptr[:-1][np.diff(matrix.indptr) > 0]
    keeps_none = np.logical_and.reduceat(is_held_out, first_ratings)
    is_held_out[first_ratings[keeps_none]] = False

    held_out_starts = np.searchsorted(np.flatnonzero(is_held_out), matrix.indptr).astype(matrix.indptr.dtype)
    kept = _select(matrix, ~is_held_out, matrix.indptr - held_out_starts)
    return kept, _select(matrix, is_held_out, held_out_starts)


def held_out_error(clusterer: Clusterer, labels: Ints, groups: int, held_out: Matrix) -> float:
    """The RMSE of held-out ratings, or the perplexity of held-out choices. NaN if none is held out."""
    if not held_out.nnz:
        return float("nan")
    mean_loss = clusterer.profiles(labels, groups).losses(clusterer.matrix, held_out).sum() / held_out.nnz
    return float(np.exp(mean_loss) if clusterer.chosen else np.sqrt(mean_loss))


def choose_groups(matrix: Matrix, chosen: bool, most: int, rng: np.random.Generator) -> tuple[int, Ints | None]:
    """The fewest groups, of 2, 4, 8, ... up to `most`, that predict new users within a standard error of the best.

    Also returns the labels [users] that were tried for that number, if any were. Validation users have `NO_GROUP`.
    """
    users = matrix.shape[0]
    validation_users, training_users = map(np.sort, np.split(rng.permutation(users), [int(VALIDATION_USERS * users)]))
    validation, training = matrix[validation_users], matrix[training_users]
    most = min(most, len(training_users) // USERS_PER_CHOSEN_GROUP)
    if most < 2 * FEWEST_GROUPS or not training.nnz:
        return FEWEST_GROUPS, None

    known, held_out = hold_out(validation, VALIDATION_RATINGS, rng)
    clusterer = Clusterer(training, chosen, rng)
    losses: dict[int, Floats] = {}  # of each validation user, by the number of groups
    tried_labels: dict[int, Ints] = {}
    for groups, labels in clusterer.doublings(most // 2 + 1):  # the last doubling stays within `most`
        tried_labels[groups] = labels
        losses[groups] = clusterer.profiles(labels, groups).losses(known, held_out)
        best = min(losses, key=lambda tried: losses[tried].sum())
        if groups >= GIVE_UP_RATIO * best:
            break
    fewest = min(groups for groups in losses if _within_standard_error(losses[groups] - losses[best]))
    labels = np.full(users, NO_GROUP)
    labels[training_users] = tried_labels[fewest]
    return fewest, labels


def _within_standard_error(differences: Floats) -> bool:
    """Whether the mean of paired `differences` [users] is at most its standard error."""
    return bool(differences.mean() <= differences.std() / np.sqrt(len(differences)))


def _select(matrix: Matrix, keep: Flags, starts: Index) -> Matrix:
    """The ratings where `keep` [ratings] is true, given where each user's then start."""
    return csr_array((matrix.data[keep], matrix.indices[keep], starts), shape=matrix.shape)
