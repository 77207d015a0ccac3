"""Which answers to name as the reasons for an item."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_REASONS = 3
LEAST_SHARE = 0.25  # of the strongest reason's lift; an answer that adds less is not worth naming


def strongest_reasons(lifts: NDArray[Any]) -> list[list[int]]:
    """For each of M items the rows of its reasons, strongest first. `lifts` [T, M] are what each answer adds."""
    strongest = np.argsort(-lifts, axis=0, kind="stable")[:MAX_REASONS]
    is_reason = lifts > LEAST_SHARE * lifts.max(axis=0, initial=0)
    return [[row for row in rows if is_reason[row, column]] for column, rows in enumerate(strongest.T.tolist())]
