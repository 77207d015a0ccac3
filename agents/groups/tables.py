"""Small kernels that several agents use on the answer table and the mask."""

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Masks
from coldstart_gym._util.jit import kernel


def running_sums(table: Floats32) -> Floats32:
    """[Q, G, A] the answer table [Q, A, G], summed along the answers for `draw_answer`."""
    return np.ascontiguousarray(table.swapaxes(1, 2).cumsum(2))


@kernel(lean=True, forceinline=True)
def draw_answer(cumulative: Floats32, question: int, group: int, quantile: float) -> int:
    """The answer at `quantile` of a group's answers to a question."""
    threshold, count = np.float32(quantile), np.int32(0)
    for answer in range(cumulative.shape[2]):
        count = np.int32(count + np.int32(cumulative[question, group, answer] <= threshold))
    return min(int(count), cumulative.shape[2] - 1)


@kernel
def best_open(merit: Floats, mask: Masks) -> int:
    """The open question [Q] of the greatest merit [Q]; the first, if several tie."""
    best = -1
    for question in range(len(mask)):
        if mask[question] and (best < 0 or merit[question] > merit[best]):
            best = question
    return max(best, 0)
