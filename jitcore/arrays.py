"""Array types. Importing them does not load Numba."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
