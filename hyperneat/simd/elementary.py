"""exp, tanh, sin and log for kernels: the C library's for a number, polynomials for `Lanes`.

The polynomials are within about 1e-6. Each is a truncated series or continued fraction after a
reduction of range.
"""

import math
from collections.abc import Callable

import numpy as np
from numba.extending import overload

from hyperneat.simd.lanes import LANES, Lanes, nearest_power_of_two, times_two_to_the, where
from jitcore.compiler import HELPER_OPTIONS, JIT_DISABLED, helper

EXP_LIMIT = 87.0
TANH_LIMIT = 7.9  # for `Lanes`; in float32, tanh has all but reached 1 there
_Function = Callable[[Lanes], Lanes]
_EXACT = np if JIT_DISABLED else math  # uncompiled, `Lanes` are arrays and take the exact form too
_LN2_HIGH, _LN2_LOW = 0.693359375, math.log(2) - 0.693359375
_PI_HIGH, _PI_LOW = 3.140625, math.pi - 3.140625


@helper
def at_least(x: Lanes, low: Lanes) -> Lanes:
    """Like `at_most`, it lets NaN through."""
    return where(x < low, low, x)


@helper
def at_most(x: Lanes, high: Lanes) -> Lanes:
    """The lesser of the two, but NaN if `x` is."""
    return where(x > high, high, x)


@helper
def within(x: Lanes, limit: Lanes) -> Lanes:
    """`x`, held between `-limit` and `limit`."""
    return at_most(at_least(x, -limit), limit)


def _for_lanes(exact: _Function) -> Callable[[_Function], _Function]:
    """Pair a polynomial for `Lanes` with the function that serves a plain number."""

    def register(polynomial: _Function) -> _Function:
        def function(x: Lanes) -> Lanes:
            return exact(x)

        def choose(x: object) -> _Function:
            return polynomial if x == LANES else function

        overload(function, jit_options=HELPER_OPTIONS, strict=False)(choose)
        return function

    return register


@_for_lanes(_EXACT.exp)
def exp(x: Lanes) -> Lanes:
    """e to the `x`, which the caller keeps within `EXP_LIMIT`."""
    twos = round(x * (1 / math.log(2)))
    r = x - twos * _LN2_HIGH - twos * _LN2_LOW
    series = 1 / 24 + r * (1 / 120 + r * (1 / 720))
    return times_two_to_the(1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * series))), twos)


@helper
def _tanh_by_exp(x: float) -> float:
    """Within 2e-16, in a third of the time that the C library's takes."""
    small = math.exp(-2 * abs(x))
    return math.copysign((1 - small) / (1 + small), x)


@_for_lanes(np.tanh if JIT_DISABLED else _tanh_by_exp)
def tanh(x: Lanes) -> Lanes:
    """The hyperbolic tangent."""
    # Lambert's continued fraction to 12 terms, with its coefficients divided through.
    x = within(x, TANH_LIMIT)
    s = x * x
    top = 1 + s * (_TOP[0] + s * (_TOP[1] + s * (_TOP[2] + s * (_TOP[3] + s * _TOP[4]))))
    bottom = _BOTTOM[3] + s * (_BOTTOM[4] + s * _BOTTOM[5])
    bottom = 1 + s * (_BOTTOM[0] + s * (_BOTTOM[1] + s * (_BOTTOM[2] + s * bottom)))
    return x * top / bottom


def _lambert(terms: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """tanh(x) / x as a ratio of polynomials in x^2, without their leading 1."""
    top, bottom = np.zeros(terms), np.eye(terms)[0]
    for odd in range(2 * terms - 1, 0, -2):
        top, bottom = bottom, odd * bottom + np.roll(top, 1)
    return tuple(top[1:] / top[0]), tuple(bottom[1:] / bottom[0])


_TOP, _BOTTOM = _lambert(12)


@_for_lanes(_EXACT.sin)
def sin(x: Lanes) -> Lanes:
    """The sine, of radians."""
    turns = round(x * (1 / math.pi))
    # The limit only bites where float32 cannot tell one turn from the next.
    r = within(x - turns * _PI_HIGH - turns * _PI_LOW, 2.0)
    s = r * r
    series = -1 / 5040 + s * (1 / 362880 + s * (-1 / 39916800))
    value = r + r * s * (-1 / 6 + s * (1 / 120 + s * series))
    return where(turns == 2 * round(turns * 0.5), value, -value)


@_for_lanes(_EXACT.log)
def log(x: Lanes) -> Lanes:
    """The natural logarithm, of a positive number."""
    twos = nearest_power_of_two(x)
    mantissa = times_two_to_the(x, -twos)
    r = (mantissa - 1) / (mantissa + 1)
    s = r * r
    return twos * math.log(2) + r * (2 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7))))
