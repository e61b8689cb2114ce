"""Array types, by what they hold. Importing them does not load Numba."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

BoolArray = NDArray[np.bool_]
UInt8Array = NDArray[np.uint8]
Int16Array = NDArray[np.int16]
Int32Array = NDArray[np.int32]
UInt32Array = NDArray[np.uint32]
Int64Array = NDArray[np.int64]
UInt64Array = NDArray[np.uint64]
Float32Array = NDArray[np.float32]
Float64Array = NDArray[np.float64]
ComplexArray = NDArray[np.complex128]  # points of the plane, as x + iy
FloatArray = NDArray[np.floating]  # of either width
RecordArray = NDArray[np.void]  # made by `jitcore.records.records`
Array = NDArray[Any]  # for a dtype that someone else's space or info decides
