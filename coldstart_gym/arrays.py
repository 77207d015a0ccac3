"""Names for array types. Shapes are given in docstrings, where the letters stand for:

B users or environments in a batch, G groups, I items, Q questions, A answers to a question, T turns.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Ints = NDArray[np.int64]
Keys = NDArray[np.uint64]
Flags = NDArray[np.bool_]
Masks = NDArray[np.int8]
