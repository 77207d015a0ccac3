"""Drawing a simulated user's answer from the answer table, as the searches do."""

import numpy as np

from coldstart_gym._util.arrays import Floats32
from coldstart_gym._util.jit import subroutine


def cumulative_probabilities(answer_table: Floats32) -> Floats32:
    """[Q, G, A] the answer table [Q, A, G], summed along the answers for `draw_answer`."""
    return np.ascontiguousarray(answer_table.swapaxes(1, 2).cumsum(axis=2))


@subroutine
def draw_answer(cumulative: Floats32, question: int, group: int, quantile: float) -> int:
    """The answer at `quantile` of a group's answers to a question."""
    answers = cumulative.shape[2]
    threshold = np.float32(quantile)
    # Counting in 32 bits, with no early exit, lets the processor compare all the answers at once.
    passed = np.int32(0)
    for answer in range(answers):
        passed = np.int32(passed + np.int32(cumulative[question, group, answer] <= threshold))
    if passed == answers:  # rounding left the last sum just under one
        return int(answers - 1)
    return int(passed)
