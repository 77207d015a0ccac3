"""All that is known about a feed's user is one row of *taps*, with an entry for each of the Q tiles."""

import numpy as np
from numpy.typing import NDArray

Taps = NDArray[np.int8]

TAPPED = 1
IGNORED = 0
NOT_SHOWN = -1
