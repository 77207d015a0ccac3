"""The rectangular maximal-volume algorithm (Fonarev et al. 2016): rows of a tall matrix that span it well."""

import numpy as np
from scipy.linalg import qr

from coldstart_gym._util.arrays import Floats, Ints

LEAST_GROWTH = 1.01  # of the volume, for a swap to be made. It also bounds the number of swaps.


def rectangular_max_volume(factors: Floats, count: int) -> Ints:
    """[count] rows of `factors` [Q, R], whose columns are orthonormal. `count` is R or more.

    The first R form a square of locally maximal volume. Each further row is the one that those before it explain worst.
    """
    rows = _square_max_volume(factors)
    while len(rows) < count:
        chosen = factors[rows]
        leverages = (factors @ np.linalg.inv(chosen.T @ chosen) * factors).sum(1)
        leverages[rows] = -np.inf
        rows.append(int(leverages.argmax()))
    return np.array(rows)


def _square_max_volume(factors: Floats) -> list[int]:
    rows = _pivots(factors)[: factors.shape[1]]
    while True:
        # Putting a row in a chosen row's place multiplies the volume by this coefficient.
        coefficients = np.abs(factors @ np.linalg.inv(factors[rows]))
        row, place = np.unravel_index(coefficients.argmax(), coefficients.shape)
        if coefficients[row, place] < LEAST_GROWTH:
            return list(rows[_pivots(factors[rows])].tolist())
        rows[place] = row


def _pivots(factors: Floats) -> Ints:
    """The rows, in the order in which each adds most to the volume of those before it."""
    return np.asarray(qr(factors.T, mode="r", pivoting=True)[1], np.int64)
