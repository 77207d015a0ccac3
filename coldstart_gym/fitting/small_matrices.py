"""Many small matrices at once. They are stacked on the last axis, along which NumPy is fast."""

from coldstart_gym._util.arrays import Floats


def invert_in_place(matrices: Floats) -> Floats:
    """Invert positive definite `matrices` [D, D, N] by Gauss-Jordan elimination on all of them at once.

    `np.linalg.inv` calls LAPACK for each, which at this size takes many times as long.
    """
    for pivot, row in enumerate(matrices):
        scale = 1 / row[pivot]
        row[pivot] = 1
        row *= scale
        for other in range(len(matrices)):
            if other != pivot:
                multiple = matrices[other, pivot].copy()
                matrices[other, pivot] = 0
                matrices[other] -= multiple * row
    return matrices
