"""exp, tanh, sin and log for kernels: the C library's for float64, polynomials for float32.

A loop that calls the C library cannot be vectorised; these float32 forms can, and are within
about 1e-6. Each is a truncated series or continued fraction after a reduction of range.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from hyperneat.compiled import OPTIONS

F = np.float32
_LN2_HIGH, _LN2_LOW = F(0.693359375), F(math.log(2) - 0.693359375)
_PI_HIGH, _PI_LOW = F(3.140625), F(math.pi - 3.140625)


def _by_precision(exact: Callable[[Any], float]) -> Callable[[Any], Callable[[Any], Any]]:
    """Pair a float32 polynomial with the function that serves every other type."""

    def register(polynomial: Any) -> Callable[[Any], Any]:
        def function(x: Any) -> Any:
            return exact(x)

        def choose(x: Any) -> Any:
            return polynomial if x == types.float32 else function

        options: Any = OPTIONS | {"forceinline": True}
        overload(function, jit_options=options, strict=False)(choose)
        return function

    return register


@_by_precision(math.exp)
def exp(x: Any) -> Any:
    x = min(max(x, F(-87)), F(88))
    twos = np.rint(x * F(1 / math.log(2)))
    r = x - twos * _LN2_HIGH - twos * _LN2_LOW
    series = F(1 / 24) + r * (F(1 / 120) + r * F(1 / 720))
    series = F(1) + r * (F(1) + r * (F(1 / 2) + r * (F(1 / 6) + r * series)))
    return series * np.int32((np.int32(twos) + 127) << 23).view(F)


@_by_precision(math.tanh)
def tanh(x: Any) -> Any:
    # Lambert's continued fraction to 12 terms, with its coefficients divided through.
    x = min(max(x, F(-7.9)), F(7.9))
    s = x * x
    top = F(1) + s * (_TOP[0] + s * (_TOP[1] + s * (_TOP[2] + s * (_TOP[3] + s * _TOP[4]))))
    bottom = _BOTTOM[3] + s * (_BOTTOM[4] + s * _BOTTOM[5])
    bottom = F(1) + s * (_BOTTOM[0] + s * (_BOTTOM[1] + s * (_BOTTOM[2] + s * bottom)))
    return x * top / bottom


def _lambert(terms: int) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """tanh(x) / x as a ratio of polynomials in x^2, without their leading 1."""
    top, bottom = np.zeros(terms), np.eye(terms)[0]
    for odd in range(2 * terms - 1, 0, -2):
        top, bottom = bottom, odd * bottom + np.roll(top, 1)
    return tuple((top[1:] / top[0]).astype(F)), tuple((bottom[1:] / bottom[0]).astype(F))


_TOP, _BOTTOM = _lambert(12)


@_by_precision(math.sin)
def sin(x: Any) -> Any:
    turns = np.rint(x * F(1 / math.pi))
    r = x - turns * _PI_HIGH - turns * _PI_LOW
    r = min(max(r, F(-2)), F(2))  # only bites where float32 cannot tell one turn from the next
    s = r * r
    series = F(-1 / 5040) + s * (F(1 / 362880) + s * F(-1 / 39916800))
    value = r + r * s * (F(-1 / 6) + s * (F(1 / 120) + s * series))
    return value if turns == F(2) * np.rint(turns * F(0.5)) else -value


@_by_precision(math.log)
def log(x: Any) -> Any:
    bits = F(x).view(np.int32)
    twos = np.int32((bits - 0x3F3504F3) >> 23)  # leaves a mantissa from 1 / sqrt 2 to sqrt 2
    mantissa = np.int32(bits - (twos << 23)).view(F)
    r = (mantissa - F(1)) / (mantissa + F(1))
    s = r * r
    return F(twos) * F(math.log(2)) + r * (F(2) + s * (F(2 / 3) + s * (F(2 / 5) + s * F(2 / 7))))
