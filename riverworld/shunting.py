"""The shunting model (paper, equation 1): activity spreads from what is desirable."""

import math

import numpy as np
from numpy.typing import ArrayLike

from jitcore.arrays import Float32Array
from jitcore.compiler import helper, kernel

MAX_ACTIVITY = np.float32(15)
SWEEPS_PER_SIDE = 2.5  # the paper's 50 sweeps on its 20 x 20 grid; larger grids get more
_BLOCK = 32  # sweeps cover whole blocks of cells, so that no slow scalar loop is left over
_ZERO = np.float32(0)


def shunt(iota: ArrayLike) -> Float32Array:
    """Turn an iota map, or any batch of them, into activity landscapes of the same shape.

    This is the paper's hand-designed planner, and a policy for `RiverCrossing-Landscape`.

    Args:
        iota: (..., rows, cols): how desirable each square is.

    Returns:
        Activity from 0 to 15 that falls away from what is desirable, and -1 on what is not.

    Example:
        >>> iota, info = env.reset()
        >>> env.step(shunt(iota))
    """
    maps = np.asarray(iota, np.float32, order="C")
    if maps.ndim < 2 or maps.size == 0:
        raise ValueError(f"expected a map of shape (..., rows, cols), got {maps.shape}")
    rows, cols = maps.shape[-2:]
    landscapes = np.empty_like(maps)
    batch = maps.reshape(-1, rows * cols), landscapes.reshape(-1, rows, cols)
    _shunt_all(*batch, new_workspace(rows, cols))
    return landscapes


def new_workspace(rows: int, cols: int) -> Float32Array:
    """Room for `spread`: three flat grids with a border of dead cells."""
    return np.zeros((3, _swept(rows, cols) + 2 * (cols + 2)), np.float32)


@helper
def _swept(rows: int, cols: int) -> int:
    return -(-rows * (cols + 1) // _BLOCK) * _BLOCK


@kernel
def _shunt_all(maps: Float32Array, landscapes: Float32Array, workspace: Float32Array) -> None:
    for i in range(len(maps)):
        spread(maps[i], landscapes[i], workspace)


@helper
def spread(iota: Float32Array, landscape: Float32Array, workspace: Float32Array) -> None:
    """Fill a (rows, cols) landscape from a flat iota map.

    Only positive activity spreads, so the sweeps hold that part alone, and a cell that must stay
    at zero (negative iota, or the border) gets an input of minus infinity.
    """
    rows, cols = landscape.shape
    stride, first = cols + 1, cols + 2
    inputs, now, then = workspace[0], workspace[1], workspace[2]
    for i in range(len(inputs)):
        inputs[i], now[i] = -np.inf, 0
    for row in range(rows):
        for col in range(cols):
            value = iota[row * cols + col]
            inputs[first + row * stride + col] = value if value >= 0 else -np.inf
    for _ in range(math.ceil(SWEEPS_PER_SIDE * max(rows, cols, 20))):
        _sweep(
            inputs[first:], now, now[stride:], now[2 * stride :], then[first:], _swept(rows, cols)
        )
        now, then = then, now
    for row in range(rows):
        for col in range(cols):
            activity = now[first + row * stride + col]
            landscape[row, col] = activity if iota[row * cols + col] >= 0 else -1


@helper
def _sweep(
    inputs: Float32Array,
    above: Float32Array,
    level: Float32Array,
    below: Float32Array,
    out: Float32Array,
    count: int,
) -> None:
    for i in range(count):
        # Mirror images are added first, so a symmetric world gives exact ties.
        corners = (above[i] + above[i + 2]) + (below[i] + below[i + 2])
        sides = (level[i] + level[i + 2]) + (above[i + 1] + below[i + 1])
        out[i] = max(min(inputs[i] + (corners + sides) * np.float32(1 / 8), MAX_ACTIVITY), _ZERO)
