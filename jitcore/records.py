"""Arrays of records, whose fields a plain class names. Kernels read them as `car.x`."""

from functools import cache
from typing import Annotated, get_args, get_origin, get_type_hints

import numpy as np

from jitcore.arrays import Array, RecordArray
from jitcore.compiler import JIT_DISABLED


def records(kind: type, *shape: int) -> RecordArray:
    """Make a zeroed array of records with the fields that the class `kind` annotates.

    A field is a scalar type, or `Annotated[Array, scalar type, length]`.
    """
    return np.zeros(shape, record_dtype(kind))


@cache
def record_dtype(kind: type) -> np.dtype[np.void]:
    """The dtype of `records(kind)`."""
    fields = [
        (name, *get_args(hint)[1:]) if get_origin(hint) is Annotated else (name, hint)
        for name, hint in get_type_hints(kind, include_extras=True).items()
    ]
    dtype: np.dtype[np.void] = np.dtype(fields, align=True)
    # In plain Python, only an `np.record` has its fields as attributes.
    return np.dtype((np.record, dtype)) if JIT_DISABLED else dtype


def copy_records(source: Array, target: Array) -> None:
    """Copy whole records at once. Assigning would go through them field by field."""
    target.view(np.uint8)[...] = source.view(np.uint8)
