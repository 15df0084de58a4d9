"""Type aliases shared by every layer."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Mask = NDArray[np.bool_]
type Indices = NDArray[np.intp]
