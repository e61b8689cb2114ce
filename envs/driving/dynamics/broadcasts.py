"""What a car knows of other vehicles, as if each broadcast its state: no wall or hill hides one."""

import math

from envs.driving.dynamics.crowds import distance_squared
from envs.driving.dynamics.sensors import Surroundings, in_frame
from envs.driving.state import SENSOR_RANGE_M, Body
from jitcore.arrays import Float32Array, Float64Array
from jitcore.compiler import helper

# Each vehicle's values, by name. The first is from 0 to 1, and the others from -1 to 1.
NEIGHBOUR_VALUES = "", "ahead", "left", "speed ahead", "speed left"
THREAT_VALUES = "", "ahead", "left", "miss ahead", "miss left"
VALUES = 5
CLOSING_MPS = 75.0  # more than any two vehicles can close at
HORIZON_S = 4.0  # how far ahead a closest approach is looked for
URGENCY_MPS = 2.0  # in ranking, a second's delay counts as this much more of a miss
HARMLESS_M, HARMLESS_S = 10.0, 4.5  # the miss, and the delay, at which danger fades to nothing


@helper
def sense_neighbours(
    car: Body, around: Surroundings, count: int, ranks: Float64Array, readings: Float32Array
) -> None:
    """Write the nearest vehicles' positions and velocities, relative to the car, in its frame."""
    bodies, near = around.bodies, around.near
    for i in range(len(near)):
        ranks[i] = _if_in_range(car, bodies[near[i]], distance_squared(car, bodies[near[i]]))
    for place in range(count):
        own, first = readings[VALUES * place :], _take_first(ranks[: len(near)])
        own[0] = own[1] = own[2] = own[3] = own[4] = 0
        if first >= 0:
            x, y, vx, vy = _relative(car, bodies[near[first]])
            own[0] = 1
            own[1], own[2] = in_frame(car, x / SENSOR_RANGE_M, y / SENSOR_RANGE_M)
            own[3], own[4] = in_frame(car, vx / CLOSING_MPS, vy / CLOSING_MPS)


@helper
def sense_threats(
    car: Body, around: Surroundings, count: int, ranks: Float64Array, readings: Float32Array
) -> None:
    """Write the worst threats' danger, and times that, where each is and where it will pass."""
    bodies, near = around.bodies, around.near
    for i in range(len(near)):
        time_s, _, _, miss_m = _closest_approach(car, bodies[near[i]])
        ranks[i] = _if_in_range(car, bodies[near[i]], miss_m + URGENCY_MPS * time_s)
    for place in range(count):
        own, first = readings[VALUES * place :], _take_first(ranks[: len(near)])
        own[0] = own[1] = own[2] = own[3] = own[4] = 0
        if first >= 0:
            other = bodies[near[first]]
            x, y, _, _ = _relative(car, other)
            time_s, miss_x, miss_y, miss_m = _closest_approach(car, other)
            danger = max(1 - miss_m * (1 / HARMLESS_M), 0.0) * (1 - time_s * (1 / HARMLESS_S))
            towards, passing = danger / max(math.sqrt(x * x + y * y), 1e-9), danger / (miss_m + 1)
            own[0] = danger
            own[1], own[2] = in_frame(car, towards * x, towards * y)
            own[3], own[4] = in_frame(car, passing * miss_x, passing * miss_y)


@helper
def _closest_approach(car: Body, other: Body) -> tuple[float, float, float, float]:
    """If both held their velocities: when, the other's offset then, and its length."""
    x, y, vx, vy = _relative(car, other)
    time_s = min(max(-(x * vx + y * vy) / (vx * vx + vy * vy + 1e-12), 0.0), HORIZON_S)
    miss_x, miss_y = x + vx * time_s, y + vy * time_s
    return time_s, miss_x, miss_y, math.sqrt(miss_x * miss_x + miss_y * miss_y)


@helper
def _if_in_range(car: Body, other: Body, rank: float) -> float:
    return rank if distance_squared(car, other) <= SENSOR_RANGE_M**2 else math.inf


@helper
def _relative(car: Body, other: Body) -> tuple[float, float, float, float]:
    return other.x - car.x, other.y - car.y, other.vx - car.vx, other.vy - car.vy


@helper
def _take_first(ranks: Float64Array) -> int:
    """The place of the lowest rank, which is then struck out; -1 if none is left."""
    first, lowest = -1, math.inf
    for i in range(len(ranks)):
        first = i if ranks[i] < lowest else first
        lowest = min(lowest, ranks[i])
    if first >= 0:
        ranks[first] = math.inf
    return first
