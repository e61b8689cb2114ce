"""Hand a kernel a named tuple of many arrays as one address.

Numba would unpack every array at each call from Python, which takes longer than stepping a world,
and pass each one's seven words from helper to helper, which takes seconds to compile.
"""

import hashlib
from collections.abc import Iterator
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

from jitcore.arrays import Int64Array
from jitcore.compiler import JIT_DISABLED

Fields = TypeVar("Fields", bound=tuple[object, ...])
NumbaType = Any  # Numba's stubs leave out most of what its types can do
_WORD = ir.IntType(64)


def pack(fields: Fields) -> Fields:
    """Lay out a named tuple of arrays, numbers and more named tuples, for a `one_type_kernel`.

    The kernel reads its fields by name, as usual. Python cannot, and should keep the original.
    """
    return fields if JIT_DISABLED else cast(Fields, _Packed(_as_annotated(fields)))


def _as_annotated(fields: Any) -> Any:
    """A kernel reads the words by the types of its first call, so a 1 must not stand for a 1.0."""
    for name, kind in type(fields).__annotations__.items():
        value = getattr(fields, name)
        if kind in (bool, int, float):
            fields = fields._replace(**{name: kind(value)})
        elif isinstance(value, tuple):
            fields = fields._replace(**{name: _as_annotated(value)})
    return fields


class _Packed(int):
    """The address of some words, which describe each array as Numba's compiled code does."""

    fields: tuple[object, ...]
    words: Int64Array

    def __new__(cls, fields: tuple[object, ...]) -> "_Packed":
        words = np.array(list(_words_of(fields)), np.int64)
        packed = super().__new__(cls, words.ctypes.data)
        packed.fields, packed.words = fields, words
        return packed

    def __reduce__(self) -> tuple[object, ...]:
        return _Packed, (self.fields,)  # a copy's arrays lie elsewhere


def _words_of(value: Any) -> Iterator[int]:
    if isinstance(value, tuple):
        for each in value:
            yield from _words_of(each)
    elif isinstance(value, np.ndarray):
        yield from (0, 0, value.size, value.itemsize, value.ctypes.data)
        yield from value.shape + value.strides
    else:
        yield np.float64(value).view(np.int64).item() if isinstance(value, float) else int(value)


def _has_fields(kind: NumbaType) -> bool:
    return isinstance(kind, types.BaseNamedTuple)


def _size_of(kind: NumbaType) -> int:
    """How many words `_words_of` gives for a value of this type."""
    if _has_fields(kind):
        return sum(map(_size_of, kind))
    return int(5 + 2 * kind.ndim) if isinstance(kind, types.Array) else 1


def _describe(kind: NumbaType) -> object:
    if _has_fields(kind):
        return list(zip(kind.fields, map(_describe, kind), strict=True))
    return str(kind)


class _Address(types.Type):
    """What a kernel takes a packed named tuple to be."""

    def __init__(self, kind: NumbaType) -> None:
        self.kind = kind
        digest = hashlib.sha256(repr(_describe(kind)).encode()).hexdigest()[:16]
        types.Type.__init__(self, f"packed_{digest}")


@register_model(_Address)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: object, kind: NumbaType) -> None:
        models.PrimitiveModel.__init__(self, manager, kind, _WORD.as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _Address

    def generic_resolve(self, packed: _Address, name: str) -> NumbaType:  # type: ignore[override]
        if name not in packed.kind.fields:
            return None
        field = packed.kind[packed.kind.fields.index(name)]
        return _Address(field) if _has_fields(field) else field


def _read_field(
    context: BaseContext, builder: ir.IRBuilder, packed: _Address, words: ir.Value, name: str
) -> ir.Value:
    place = packed.kind.fields.index(name)
    field, before = packed.kind[place], packed.kind.types[:place]
    address = builder.gep(words, [_WORD(sum(map(_size_of, before)))], inbounds=True)
    if _has_fields(field):
        return address
    stored = field if isinstance(field, types.Array | types.Float) else types.int64
    value = builder.load(builder.bitcast(address, context.get_value_type(stored).as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return context.cast(builder, value, stored, field)


def _unbox(packed: _Address, number: ir.Value, api: Any) -> NativeValue:
    address = api.pyapi.long_as_voidptr(number)
    return NativeValue(api.builder.bitcast(address, _WORD.as_pointer()), cgutils.false_bit)


typeof_impl.register(_Packed, lambda packed, _: _Address(numba.typeof(packed.fields)))
lower_getattr_generic(_Address)(_read_field)
unbox(_Address)(_unbox)
