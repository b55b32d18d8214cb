"""Names for the kinds of NumPy array that the package passes around, and what they may hold."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

LARGEST_MEASUREMENT = 1e15
"""A larger number is a driver's mark for no reading. The square of this one still fits a float."""
