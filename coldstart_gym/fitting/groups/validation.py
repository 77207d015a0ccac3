"""Held-out ratings: how well a clustering predicts, and how many groups the data supports."""

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym.fitting.groups.blc import Clusterer, search_sample
from coldstart_gym.fitting.groups.tallies import Index, Matrix

HELD_OUT = 0.1
VALIDATION_USERS = 0.25
VALIDATION_RATINGS = 0.3
MOST_GROUPS = 32  # that a fit chooses by itself
USERS_PER_CHOSEN_GROUP = 30


def hold_out(matrix: Matrix, share: float, rng: np.random.Generator) -> tuple[Matrix, Matrix]:
    """Split the ratings at random into (kept, held out). Every user keeps at least one."""
    held = rng.random(matrix.nnz, dtype=np.float32) < share
    starts = matrix.indptr[:-1][np.diff(matrix.indptr) > 0]
    held[starts[np.logical_and.reduceat(held, starts)]] = False
    held_starts = np.searchsorted(np.flatnonzero(held), matrix.indptr).astype(matrix.indptr.dtype)
    return _part(matrix, ~held, matrix.indptr - held_starts), _part(matrix, held, held_starts)


def held_out_error(clusterer: Clusterer, labels: Ints, groups: int, held: Matrix) -> float:
    """The RMSE of held-out ratings, or the perplexity of held-out choices. NaN if none is held out."""
    if not held.nnz:
        return float("nan")
    loss = clusterer.profiles(labels, groups).losses(clusterer.matrix, held).sum() / held.nnz
    return float(np.exp(loss) if clusterer.chosen else np.sqrt(loss))


def choose_groups(matrix: Matrix, chosen: bool, most: int, rng: np.random.Generator) -> int:
    """The fewest groups, of 2, 4, 8, ... up to `most`, that predict new users within a standard error of the best."""
    rows, columns = search_sample(matrix, most, rng)
    validation, training = (
        matrix[np.sort(part)][:, columns]
        for part in np.split(rng.permutation(rows), [int(VALIDATION_USERS * len(rows))])
    )
    most = min(most, training.shape[0] // USERS_PER_CHOSEN_GROUP)
    if most < 4 or not training.nnz:
        return 2
    known, held = hold_out(validation, VALIDATION_RATINGS, rng)
    losses: dict[int, Floats] = {}
    clusterer = Clusterer(training, chosen, rng)
    for groups, labels in clusterer.doublings(most // 2 + 1):
        losses[groups] = clusterer.profiles(labels, groups).losses(known, held)
        best = min(losses, key=lambda groups: losses[groups].sum())
        if groups >= 4 * best:
            break
    gaps = {groups: loss - losses[best] for groups, loss in losses.items()}
    return min(groups for groups, gap in gaps.items() if gap.mean() <= gap.std() / np.sqrt(len(gap)))


def _part(matrix: Matrix, mask: Flags, starts: Index) -> Matrix:
    return csr_array((matrix.data[mask], matrix.indices[mask], starts), shape=matrix.shape)
