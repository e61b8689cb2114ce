"""Let a cached kernel call a function that is compiled only later, by its address."""

from collections.abc import Callable

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.errors import NumbaError
from numba.core.typing.context import Context
from numba.core.typing.templates import Signature
from numba.extending import lower_builtin, type_callable

from hyperneat.simd.lanes import LANES, WIDTH, Lanes, Values
from jitcore.compiler import JIT_DISABLED

RealFunction = Callable[[float], float]
_DOUBLE, _FLOAT = ir.DoubleType(), ir.FloatType()
# By address. None is ever dropped, since a batch may still point at it.
_FUNCTIONS: dict[int, RealFunction] = {}


def address_of(function: RealFunction) -> int:
    """Compile a function of one number. Raises `ValueError` if Numba cannot."""
    function = getattr(function, "py_func", function)  # it may be under `numba.njit` already
    if JIT_DISABLED:
        return _keep(id(function), function)
    try:
        compiled = numba.cfunc("float64(float64)", error_model="numpy")(function)
    except (NumbaError, TypeError, AttributeError) as error:
        lines = [line for line in str(error).splitlines() if not line.startswith("Failed in")]
        raise ValueError(f"Numba cannot compile it: {lines[0]}") from None
    assert compiled.address is not None
    return _keep(compiled.address, lambda x: float(compiled.ctypes(x)))


def _keep(address: int, function: RealFunction) -> int:
    _FUNCTIONS[address] = function
    return address


def call_at(address: int, x: Lanes) -> Lanes:
    """Apply the function at an address to a number, or to each of some `Lanes`."""
    result: Lanes = np.vectorize(_FUNCTIONS[address], otypes=[float])(x)[()]
    return result


@type_callable(call_at)
def _type_call_at(context: Context) -> Callable[..., object]:
    return lambda address, x: LANES if x == LANES else types.float64


def _lower_call_at(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values
) -> ir.Value:
    function = builder.inttoptr(args[0], ir.FunctionType(_DOUBLE, [_DOUBLE]).as_pointer())
    if signature.return_type != LANES:
        number = context.cast(builder, args[1], signature.args[1], types.float64)
        return builder.call(function, [number])
    lanes = cgutils.alloca_once(builder, args[1].type)
    builder.store(args[1], lanes)
    first = builder.bitcast(lanes, _FLOAT.as_pointer())
    with cgutils.for_range(builder, ir.IntType(64)(WIDTH)) as loop:
        lane = builder.gep(first, [loop.index])
        value = builder.call(function, [builder.fpext(builder.load(lane), _DOUBLE)])
        builder.store(builder.fptrunc(value, _FLOAT), lane)
    return builder.load(lanes)


lower_builtin(call_at, types.Any, types.Any)(_lower_call_at)
