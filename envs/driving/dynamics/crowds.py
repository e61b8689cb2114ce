"""Find the vehicles that are near a car."""

from envs.driving.state import Body
from jitcore.arrays import RecordArray, UInt32Array
from jitcore.bits import WORD, lowest_bit
from jitcore.compiler import helper

_FEW = 7  # vehicles


@helper
def distance_squared(car: Body, other: Body) -> float:
    """Between their centres."""
    return (other.x - car.x) ** 2 + (other.y - car.y) ** 2


@helper
def _is_near(car: Body, other: Body, reach_m: float) -> bool:
    return (distance_squared(car, other) <= reach_m * reach_m) & other.present


@helper
def list_near(bodies: RecordArray, me: int, first: int, reach_m: float, listed: UInt32Array) -> int:
    """List and count the other vehicles, from `first` on, that are within reach of a car.

    In a crowd they are marked first, since a branch for each would often be mispredicted.
    """
    car, count = bodies[me], 0
    if len(bodies) <= _FEW:
        for i in range(first, len(bodies)):
            if _is_near(car, bodies[i], reach_m) & (i != me):
                listed[count], count = i, count + 1
        return count
    for base in range(first, len(bodies), WORD):
        block, marks = bodies[base : base + WORD], 0
        for i in range(len(block)):
            marks |= int(_is_near(car, block[i], reach_m) & (base + i != me)) << i
        while marks:
            listed[count], count = base + lowest_bit(marks), count + 1
            marks &= marks - 1
    return count
