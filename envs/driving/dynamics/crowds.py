"""Find the vehicles that are near a car."""

from envs.driving.state import Body
from jitcore.arrays import RecordArray, UInt32Array
from jitcore.bits import WORD, lowest_bit
from jitcore.compiler import helper


@helper
def distance_squared(car: Body, other: Body) -> float:
    """Between their centres."""
    return (other.x - car.x) ** 2 + (other.y - car.y) ** 2


@helper
def list_near(bodies: RecordArray, me: int, first: int, reach_m: float, listed: UInt32Array) -> int:
    """List and count the other vehicles, from `first` on, that are within reach of a car.

    They are marked before they are listed, since a branch for each would often be mispredicted.
    """
    car, count = bodies[me], 0
    for base in range(first, len(bodies), WORD):
        block, marks = bodies[base : base + WORD], 0
        for i in range(len(block)):
            is_near = distance_squared(car, block[i]) <= reach_m * reach_m
            marks |= int(is_near & block[i].present & (base + i != me)) << i
        while marks:
            listed[count], count = base + lowest_bit(marks), count + 1
            marks &= marks - 1
    return count
