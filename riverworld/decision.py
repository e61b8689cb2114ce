"""The decision network (paper 2.1.2): whether to handle a stone, and what is desirable.

Its six inputs are one for each `Cell` that the animat may stand on, then whether it carries a
stone. Its five outputs are pick up (+) or put down (-), then the iota of the resource, stones,
water and traps. So any such network is a 10 x 5 table, with row `5 * carrying + cell`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from jitcore.arrays import Float32Array, Float64Array, UInt8Array
from jitcore.compiler import helper
from riverworld.state import Animat, Cell

KINDS = len(Cell)
THRESHOLD = np.float32(0.3)
DEFAULT_TABLE = np.array([[1, 1, 1, -1, -1]] * KINDS + [[-1, 1, -1, 0, -1]] * KINDS, np.float32)
DEFAULT_TABLE.flags.writeable = False


@dataclass(frozen=True)
class DecisionNetwork:
    """The paper's 6-4-5 tanh network. It is a policy for `RiverCrossing-Decision`."""

    hidden_weights: Float64Array  # (4, 6)
    output_weights: Float64Array  # (5, 4)

    def __call__(self, inputs: Float32Array) -> Float64Array:
        """The five outputs for six inputs."""
        return np.asarray(np.tanh(self.output_weights @ np.tanh(self.hidden_weights @ inputs)))


def decision_table(policy: Callable[[Float32Array], ArrayLike]) -> list[list[int]]:
    """Turn a policy for `RiverCrossing-Decision` into a table for `RiverCrossing-Landscape`.

    Args:
        policy: From the six inputs to the five outputs.

    Returns:
        Its outputs for all ten situations, each cut to -1, 0 or 1.

    Example:
        >>> gym.make("RiverCrossing-Landscape", decision=decision_table(champion))
    """
    all_inputs = np.zeros((2 * KINDS, KINDS + 1), np.float32)
    for row, inputs in enumerate(all_inputs):
        encode_inputs(row, inputs)
    return [[threshold(x) for x in np.asarray(policy(inputs), np.float32)] for inputs in all_inputs]


@helper
def situation(grid: UInt8Array, animat: Animat) -> int:
    """The row of the table that applies to an animat."""
    return KINDS * animat.carrying + int(grid[animat.row, animat.col])


@helper
def encode_inputs(row: int, inputs: Float32Array) -> None:
    """Write the six inputs for a row of the table."""
    for cell in range(KINDS):
        inputs[cell] = cell == row % KINDS
    inputs[KINDS] = row // KINDS


@helper
def threshold(output: float) -> int:
    """Cut an output to -1, 0 or 1."""
    return int(output > THRESHOLD) - int(output < -THRESHOLD)


@helper
def paint_iota(grid: UInt8Array, outputs: Float32Array, iota: Float32Array) -> bool:
    """Write each square's desirability into a flat map, and say whether the map changed."""
    resource, stone = np.float32(threshold(outputs[1])), np.float32(threshold(outputs[2]))
    water, trap = np.float32(threshold(outputs[3])), np.float32(threshold(outputs[4]))
    changes = np.int32(0)
    for i in range(grid.size):
        cell = grid.flat[i]
        value = resource if cell == Cell.RESOURCE else np.float32(0)
        value = stone if cell == Cell.STONE else value
        value = water if cell == Cell.WATER else value
        value = trap if cell == Cell.TRAP else value
        changes |= np.int32(iota[i] != value)
        iota[i] = value
    return bool(changes)
