"""An optimiser's state as JSON, and back, with nothing lost and no pickle."""

import base64
import math

import msgspec
import numpy as np

_ARRAY, _FLOAT = "$array", "$float"


def to_json(value: object) -> object:
    """Raises `ValueError` for anything that would not come back as it is."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        data = base64.b64encode(value.tobytes()).decode()
        return {_ARRAY: [value.dtype.str, value.shape, data]}
    if isinstance(value, np.bool_ | np.integer | np.float64):
        return to_json(value.item())
    if isinstance(value, np.floating):  # a float32 must stay one, or later arithmetic differs
        return to_json(np.array(value))
    if isinstance(value, float) and not math.isfinite(value):
        return {_FLOAT: repr(value)}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, None | bool | int | float | str | msgspec.Struct):
        return value
    raise ValueError(
        "an optimiser's state holds only numbers, text and arrays, in lists and in dicts with text"
        f" for keys; got {value!r:.60}"
    )


def from_json(value: object) -> object:
    """Undo `to_json`."""
    if isinstance(value, list):
        return [from_json(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {_FLOAT}:
        return float(value[_FLOAT])
    if value.keys() == {_ARRAY}:
        dtype, shape, data = value[_ARRAY]
        return np.frombuffer(base64.b64decode(data), dtype).reshape(shape).copy()
    return {key: from_json(item) for key, item in value.items()}
