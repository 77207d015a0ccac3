"""How much each signal of a volunteered history counts, by the length of that history.

A history is read as a weighted sum of signals. With three items, popularity and the broadest factors count most; with a
hundred, the fine factors and the links do. `fit` measures the weights on validation users.
"""

import numpy as np

from coldstart_gym._util.arrays import Floats32

# Weights are kept for histories of these lengths, and interpolated between them.
HISTORY_LENGTHS = (1, 3, 10, 30, 100, 300)

# Factors come largest first, and share a weight within a band. These are where the later bands start.
BAND_STARTS = (1, 6, 20)
BANDS = len(BAND_STARTS) + 1

# The columns of a table of weights.
POPULARITY = 0
LIGHT_POPULARITY = 1
SEEN_FACTORS = 2  # the first of `BANDS` columns
OPINION_FACTORS = SEEN_FACTORS + BANDS  # likewise
SEEN_LINKS = OPINION_FACTORS + BANDS
OPINION_LINKS = SEEN_LINKS + 1
FEATURES = OPINION_LINKS + 1
SIGNALS = FEATURES + 1

# Typical of film, book and shop data. This is the default of the setting `prior_history_weights`.
TYPICAL_WEIGHTS = (
    (-0.4, 1.4, 0.8, 0.9, 0.9, 0.9, 1.0, 3.0, 3.0, 1.0, 1.1, 4.0, 0.2),
    (-0.8, 1.6, 1.1, 1.3, 1.5, 1.6, 6.0, 10.0, 10.0, 8.0, 2.7, 12.0, 0.5),
    (-1.3, 2.1, 1.5, 1.4, 2.2, 2.5, 6.0, 15.0, 20.0, 15.0, 6.0, 30.0, 1.0),
    (-1.7, 2.4, 1.8, 1.3, 2.4, 3.0, 15.0, 20.0, 25.0, 20.0, 13.0, 55.0, 1.5),
    (-1.7, 2.3, 1.8, 1.3, 3.0, 5.0, 15.0, 25.0, 35.0, 25.0, 27.0, 110.0, 2.5),
    (-1.3, 2.0, 1.8, 2.0, 5.0, 10.0, 15.0, 25.0, 35.0, 30.0, 60.0, 220.0, 4.0),
)
MAX_WEIGHT = 1000


def by_factor(weights: Floats32, rank: int) -> Floats32:
    """`weights` [lengths, SIGNALS] followed by that of each factor: `rank` for knowing, then `rank` for opinions."""
    bands = np.searchsorted(BAND_STARTS, np.arange(rank), side="right")
    columns = np.concatenate([np.arange(SIGNALS), SEEN_FACTORS + bands, OPINION_FACTORS + bands])
    return np.ascontiguousarray(weights[:, columns], np.float32)
