"""`Lanes`: float32 values that a kernel treats as one number, and keeps in vector registers.

Numba vectorises only innermost loops, so a sum of several rows followed by an activation would
pass through memory at every step. With `Lanes` it is loaded once and stored once. A plain number
beside `Lanes` is rounded to float32. No result depends on the width, which suits the processor.

With NUMBA_DISABLE_JIT=1, `Lanes` are a NumPy array of `WIDTH` values.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing.context import Context
from numba.core.typing.templates import Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from jitcore.compiler import JIT_DISABLED, target_has

Lanes: TypeAlias = float  # to a reader, and to mypy, they are one number
NumbaType: TypeAlias = Any  # Numba's stubs leave out most of what its types can do
Values: TypeAlias = Sequence[ir.Value]
Emitter: TypeAlias = Callable[..., ir.Value]  # writes machine code, and gives its result
Intrinsic: TypeAlias = tuple[Signature, Emitter]

# A part fills the widest register, and five at once hide the latency of arithmetic. LLVM would
# break one long vector into scalars, as its length is no power of two.
_PARTS, _PART = 5, 16 if target_has("avx512f") else 8
WIDTH = _PARTS * _PART
_INTEGER = ir.IntType(32)
_FLOATS, _INTEGERS, _FLAGS = (
    ir.VectorType(each, _PART) for each in (ir.FloatType(), _INTEGER, ir.IntType(1))
)
_ALIGNMENT = _INTEGER(4)
_CONTRACT = ["contract"]  # lets a product and a sum become one instruction


class _Vector(types.Type):
    """Either `LANES`, or the `_MASK` that comparing them gives."""


LANES, _MASK = _Vector("lanes"), _Vector("lanes_mask")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: object, kind: NumbaType) -> None:
        parts = ir.ArrayType(_FLOATS if kind == LANES else _FLAGS, _PARTS)
        models.PrimitiveModel.__init__(self, manager, kind, parts)


def _repeat(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    empty = ir.VectorType(value.type, _PART)(ir.Undefined)
    first = builder.insert_element(empty, value, _INTEGER(0))
    return builder.shuffle_vector(first, empty, _INTEGERS(None))


def _parts(context: BaseContext, builder: ir.IRBuilder, value: ir.Value, kind: NumbaType) -> Values:
    if isinstance(kind, _Vector):
        return list(cgutils.unpack_tuple(builder, value))
    return [_repeat(builder, context.cast(builder, value, kind, types.float32))] * _PARTS


def _part_by_part(emit: Emitter) -> Emitter:
    """Make a lowering from `emit(builder, a part of each argument)`."""

    def lower(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        parts = [_parts(context, builder, *pair) for pair in zip(args, signature.args, strict=True)]
        results = [emit(builder, *each) for each in zip(*parts, strict=True)]
        return cgutils.pack_array(builder, results)

    return lower


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *values: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _define(
    function: Callable[..., object], count: int, emit: Emitter, result: NumbaType = LANES
) -> None:
    """Let `function` take `count` arguments, one or both of them `Lanes`."""

    def typer(first: NumbaType, second: NumbaType = None) -> NumbaType:
        return result if LANES in (first, second) else None

    type_callable(function)(lambda context: typer)
    mixtures = [(_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)]
    for kinds in mixtures if count == 2 else [(_Vector,)]:
        lower_builtin(function, *kinds)(_part_by_part(emit))


def _define_operators() -> None:
    for name, code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
        for function in (getattr(operator, name), getattr(operator, f"i{name}")):
            _define(function, 2, lambda b, x, y, c=code: getattr(b, c)(x, y, flags=_CONTRACT))
    for name, sign in {"lt": "<", "gt": ">", "ge": ">=", "eq": "=="}.items():
        _define(getattr(operator, name), 2, lambda b, x, y, s=sign: b.fcmp_ordered(s, x, y), _MASK)
    _define(operator.neg, 1, lambda b, x: b.fneg(x, flags=_CONTRACT))
    built_in: dict[Callable[..., object], str] = {
        abs: "fabs",
        round: "rint",
        math.sqrt: "sqrt",
        math.copysign: "copysign",
    }
    for function, name in built_in.items():
        full_name, count = f"llvm.{name}.v{_PART}f32", 2 if name == "copysign" else 1
        _define(function, count, lambda b, *xs, n=full_name: _call(b, n, _FLOATS, *xs))


_define_operators()
sqrt: Callable[[Lanes], Lanes] = np.sqrt if JIT_DISABLED else math.sqrt
copysign: Callable[[Lanes, Lanes], Lanes] = np.copysign if JIT_DISABLED else math.copysign


def where(condition: bool, chosen: Lanes, otherwise: Lanes) -> Lanes:
    """`chosen if condition else otherwise`, for plain numbers or lane by lane."""
    return cast(Lanes, np.where(condition, chosen, otherwise)[()])


@type_callable(where)
def _type_where(context: Context) -> Callable[..., NumbaType]:
    return lambda condition, chosen, otherwise: LANES if condition == _MASK else types.float64


def _lower_where(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
) -> ir.Value:
    if signature.return_type == LANES:
        return _part_by_part(ir.IRBuilder.select)(context, builder, signature, args)
    pairs = zip(args[1:], signature.args[1:], strict=True)
    return builder.select(args[0], *(context.cast(builder, *pair, types.float64) for pair in pairs))


lower_builtin(where, types.Any, types.Any, types.Any)(_lower_where)


def _primitive(
    plain: Callable[..., object],
) -> Callable[[Callable[..., Intrinsic]], Callable[..., Lanes]]:
    """Define an operation by its machine code, and by a `plain` form for when nothing compiles."""
    return lambda typer: cast(Callable[..., Lanes], plain if JIT_DISABLED else intrinsic(typer))


@_primitive(lambda number: np.full(WIDTH, number, np.float32))
def spread(typing: object, number: NumbaType) -> Intrinsic:
    """The same number in every lane."""
    return LANES(number), _part_by_part(lambda builder, part: part)


def _visit(
    context: BaseContext,
    builder: ir.IRBuilder,
    kind: NumbaType,
    row: ir.Value,
    emit: Callable[..., None],
) -> None:
    """Call `emit(index, address, mask)` for each part. A row that fills the lanes has no mask."""
    if (kind.dtype, kind.ndim, kind.layout) != (types.float32, 1, "C"):
        raise TypeError(f"expected a contiguous float32 row, got {kind}")
    array = context.make_array(kind)(context, builder, row)
    first, size = builder.bitcast(array.data, _FLOATS.as_pointer()), array.nitems
    addresses = [builder.gep(first, [_INTEGER(i)]) for i in range(_PARTS)]
    with builder.if_else(builder.icmp_signed(">=", size, size.type(WIDTH)), True) as (full, short):
        with full:
            for i, address in enumerate(addresses):
                emit(i, address, None)
        with short:
            limit = _repeat(builder, builder.trunc(size, _INTEGER))
            for i, address in enumerate(addresses):
                places = _INTEGERS(list(range(i * _PART, (i + 1) * _PART)))
                emit(i, address, builder.icmp_signed("<", places, limit))


@_primitive(lambda row: np.pad(row, (0, WIDTH))[:WIDTH])
def load(typing: object, row: NumbaType) -> Intrinsic:
    """The start of a row. Lanes past its end are 0."""

    def lower(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        parts = [cgutils.alloca_once(builder, _FLOATS) for _ in range(_PARTS)]

        def emit(index: int, address: ir.Value, mask: ir.Value | None) -> None:
            if mask is None:
                part = builder.load(address, align=_ALIGNMENT.constant)
            else:
                name = f"llvm.masked.load.v{_PART}f32.p0"
                part = _call(builder, name, _FLOATS, address, _ALIGNMENT, mask, _FLOATS(None))
            builder.store(part, parts[index])

        _visit(context, builder, row, args[0], emit)
        return cgutils.pack_array(builder, [builder.load(part) for part in parts])

    return LANES(row), lower


@_primitive(lambda row, lanes: np.copyto(row[:WIDTH], lanes[: len(row)]))
def store(typing: object, row: NumbaType, lanes: NumbaType) -> Intrinsic:
    """Overwrite the start of a row. Lanes past its end are dropped."""

    def lower(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> None:
        parts = cgutils.unpack_tuple(builder, args[1])

        def emit(index: int, address: ir.Value, mask: ir.Value | None) -> None:
            if mask is None:
                builder.store(parts[index], address, align=_ALIGNMENT.constant)
            else:
                name = f"llvm.masked.store.v{_PART}f32.p0"
                _call(builder, name, ir.VoidType(), parts[index], address, _ALIGNMENT, mask)

        _visit(context, builder, row, args[0], emit)

    return types.void(row, LANES), lower


@_primitive(lambda row: None)
def prefetch(typing: object, row: NumbaType) -> Intrinsic:
    """Start to bring the start of a row into the cache."""

    def lower(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> None:
        def emit(index: int, address: ir.Value, mask: ir.Value | None) -> None:
            to_read_soon = map(_INTEGER, (0, 3, 1))
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *to_read_soon)

        _visit(context, builder, row, args[0], emit)

    return types.void(row), lower


def _each(number: int) -> ir.Value:
    return _INTEGERS([number] * _PART)


@_primitive(lambda value, power: value * 2**power)
def times_two_to_the(typing: object, value: NumbaType, power: NumbaType) -> Intrinsic:
    """`value * 2 ** power` for whole powers, unless the result leaves the normal floats."""

    def emit(builder: ir.IRBuilder, value: ir.Value, power: ir.Value) -> ir.Value:
        shift = builder.shl(builder.fptosi(power, _INTEGERS), _each(23))
        return builder.bitcast(builder.add(builder.bitcast(value, _INTEGERS), shift), _FLOATS)

    return LANES(LANES, LANES), _part_by_part(emit)


@_primitive(lambda positive: np.round(np.log2(positive)))
def nearest_power_of_two(typing: object, positive: NumbaType) -> Intrinsic:
    """The whole n for which `positive / 2 ** n` is from 1 / sqrt 2 to sqrt 2."""

    def emit(builder: ir.IRBuilder, part: ir.Value) -> ir.Value:
        above = builder.sub(builder.bitcast(part, _INTEGERS), _each(0x3F3504F3))  # 1 / sqrt 2
        return builder.sitofp(builder.ashr(above, _each(23)), _FLOATS)

    return LANES(LANES), _part_by_part(emit)
