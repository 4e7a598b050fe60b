"""Names for the arrays that all parts pass around."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
#: Training rows and test rows.
Fold = tuple[Indices, Indices]
Params = Mapping[str, Any]
