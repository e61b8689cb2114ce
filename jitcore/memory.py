"""Ask the processor to fetch what a kernel will soon read."""

from collections.abc import Callable, Sequence

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing.context import Context
from numba.core.typing.templates import Signature
from numba.extending import lower_builtin, type_callable

from jitcore.arrays import Array

_TO_READ_SOON = 0, 3, 1  # for reading, into every level of the cache, as data


def prefetch_item(array: Array, index: int) -> None:
    """Start to bring `array[index]` into the cache. It is a hint, so any index is safe."""


@type_callable(prefetch_item)
def _type_prefetch(context: Context) -> Callable[..., object]:
    return lambda array, index: types.void


def _lower_prefetch(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
) -> ir.Value:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    address = builder.bitcast(builder.gep(array.data, [index]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, *map(cgutils.int32_t, _TO_READ_SOON)])
    return context.get_dummy_value()


lower_builtin(prefetch_item, types.Array, types.Integer)(_lower_prefetch)
