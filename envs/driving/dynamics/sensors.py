"""What a car observes: true wedges, bearings to its checkpoint and down its road, and its speed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from envs.driving.dynamics.following import point_ahead
from envs.driving.state import (
    CAR_RADIUS_M,
    HALF_LENGTH_M,
    HALF_WIDTH_M,
    LANES,
    MAX_SPEED_MPS,
    SENSOR_RANGE_M,
    Body,
    Cell,
    Driver,
    Fan,
    Gate,
    Kind,
    Rules,
    TrackArrays,
)
from envs.driving.track.grid import abreast, cell_at, clearance, ground
from jitcore.arrays import Float32Array, Float64Array, RecordArray, UInt32Array
from jitcore.compiler import helper
from jitcore.records import records

# Each wedge is (centre, width) in degrees, positive to the left.
LAYOUTS = {
    "thesis": ((40, 20), (20, 20), (0, 20), (-20, 20), (-40, 20)),
    "focused": ((45, 48), (14, 14), (0, 14), (-14, 14), (-45, 48)),
}
LOOKAHEAD_M = 8.0, 16.0, 30.0, 50.0, 80.0  # from top speed, a car stops in 62 m
EYE_HEIGHT_M, THING_HEIGHT_M = 0.5, 1.3
PYRAMID_SLOPE = math.tan(math.radians(4))  # above and below the car's own pitch
LEVEL_M = 2.5  # of bend times distance squared: ground that strays half this hides nothing
_f32 = np.float32
_KIND_BITS, _NO_SIGHTING = 7, _f32(np.inf).view(np.int32)
_TAN_EIGHTH = math.tan(math.pi / 8)


def build_fans(wedges: Sequence[tuple[float, float]]) -> RecordArray:
    """Lay (centre, width) wedges out in `Fan`s."""
    fans = records(Fan, -(-len(wedges) // LANES))
    for i, (centre_deg, width_deg) in enumerate(wedges):
        fan, lane = fans[i // LANES], i % LANES
        for edge, sign in (("right", -1), ("left", 1)):
            angle = math.radians(centre_deg + sign * width_deg / 2)
            fan[f"{edge}_x"][lane], fan[f"{edge}_y"][lane] = math.cos(angle), math.sin(angle)
            fan["reach"] = max(fan["reach"], abs(math.sin(angle)) if math.cos(angle) > 0 else 2)
        fan["wedges"] += 1
    fans["reach_cos"] = np.sqrt(1 - fans["reach"].clip(max=1) ** 2)
    return fans


class Surroundings(NamedTuple):
    """What there is for one car to sense."""

    track: TrackArrays
    cell: Cell  # that the car is in
    bodies: RecordArray  # its world's cars, then the traffic
    cars: int  # how many of those are cars
    near: UInt32Array  # the others that may be in range, by their places in `bodies`


@helper
def observe(
    rules: Rules,
    fans: RecordArray,
    around: Surroundings,
    car: Body,
    gate: Gate,
    observation: Float32Array,
) -> None:
    """Write a reading a wedge, the bearing, the speed and, if typed, what each wedge sees."""
    track, cell, bodies, cars, near = around
    for bank in range(len(fans)):
        fan = fans[bank]
        for lane in range(LANES):
            fan.nearest[lane] = _NO_SIGHTING
        _scan_faces(fan, track, cell, car)
        for i in range(len(near)):
            _scan_vehicle(fan, car, bodies[near[i]], Kind.CAR if near[i] < cars else Kind.TRAFFIC)
        readings = observation[bank * LANES :]
        for lane in range(fan.wedges):
            square = np.int32(fan.nearest[lane]).view(_f32)
            readings[lane] = max(_f32(1) - np.sqrt(square) / _f32(SENSOR_RANGE_M), _f32(0))
        if track.stations[cell.station].ruggedness * SENSOR_RANGE_M**2 > LEVEL_M:
            _hide_by_hills(track, cell, car, fan, readings)
        if rules.typed_sensors:
            for lane in range(fan.wedges):
                kind = (fan.nearest[lane] & _KIND_BITS) * (readings[lane] > 0)
                readings[rules.sensors + 2 + lane] = kind / Kind.CAR.value
    observation[rules.sensors] = bearing_of(gate.x, gate.y, car)
    speed = math.sqrt(car.vx * car.vx + car.vy * car.vy)
    observation[rules.sensors + 1] = min(speed * (1 / MAX_SPEED_MPS), 1.0)


@helper
def look_closely(wedges: Float32Array, ranges: Float64Array, readings: Float32Array) -> None:
    """Write the wedges' readings again for each range, as if they reached no further."""
    for i in range(len(ranges)):
        stretch, own = _f32(SENSOR_RANGE_M / ranges[i]), readings[i * len(wedges) :]
        for wedge in range(len(wedges)):
            own[wedge] = max(_f32(1) - (_f32(1) - wedges[wedge]) * stretch, _f32(0))


@helper
def look_ahead(
    track: TrackArrays, driver: Driver, car: Body, distances: Float64Array, readings: Float32Array
) -> None:
    """Write the bearing of the route's centre line at each of some distances down it."""
    for i in range(len(distances)):
        x, y = point_ahead(track, driver, distances[i])
        readings[i] = bearing_of(x, y, car)


@helper
def bearing_of(x: float, y: float, car: Body) -> float:
    """The angle from a car's heading to a point, over pi, and positive to the left."""
    ahead, left = in_frame(car, x - car.x, y - car.y)
    return _bearing(left, ahead)


@helper
def in_frame(car: Body, x: float, y: float) -> tuple[float, float]:
    """A vector's parts ahead of a car, and to its left."""
    return x * car.cos + y * car.sin, y * car.cos - x * car.sin


@helper
def _scan_faces(fan: Fan, track: TrackArrays, cell: Cell, car: Body) -> None:
    x, y, cos, sin = car.x, car.y, car.cos, car.sin
    station = track.stations[cell.station]
    sees_only_ahead = cos * station.cos + sin * station.sin >= fan.reach
    for entry in range(cell.first, cell.ahead if sees_only_ahead else cell.last):
        face = track.faces[track.nearby[entry]]
        nx, ny = face.nx * cos + face.ny * sin, face.ny * cos - face.nx * sin
        distance, along = clearance(face, x, y), abreast(face, x, y)
        _scan(fan, nx, ny, distance, face.first - along, face.last - along, face.kind)


@helper
def _scan_vehicle(fan: Fan, car: Body, other: Body, kind: Kind) -> None:
    x, y = in_frame(car, other.x - car.x, other.y - car.y)
    if fan.reach <= 1 and abs(y) * fan.reach_cos - x * fan.reach > CAR_RADIUS_M:
        return
    nx, ny = in_frame(car, other.cos, other.sin)
    for depth, half in ((HALF_LENGTH_M, HALF_WIDTH_M), (HALF_WIDTH_M, HALF_LENGTH_M)):
        nearer = math.copysign(1.0, nx * x + ny * y)  # of two opposite sides, the one that is seen
        nx, ny = nearer * nx, nearer * ny
        distance, along = nx * x + ny * y - depth, nx * y - ny * x
        _scan(fan, nx, ny, distance, along - half, along + half, kind.value)
        nx, ny = -ny, nx


@helper
def _scan(
    fan: Fan,
    normal_x: float,
    normal_y: float,
    distance: float,
    first: float,
    last: float,
    kind: int,
) -> None:
    """Measure one face, given in the car's frame, in every wedge at once.

    A wedge's two edges cut a stretch from the face's line; the point of that stretch nearest the
    foot of the perpendicular is the nearest to the car. An edge that points away cuts at infinity,
    which is sound for wedges up to 90 degrees wide.
    """
    nx, ny, depth, tiny = _f32(normal_x), _f32(normal_y), _f32(distance), _f32(1e-12)
    # A face that is turned away gets no length. A branch around it would often be mispredicted.
    last = last if distance > 0 else -math.inf
    for lane in range(LANES):
        x, y = fan.right_x[lane], fan.right_y[lane]
        low = max(depth * (nx * y - ny * x) / max(nx * x + ny * y, tiny), _f32(first))
        x, y = fan.left_x[lane], fan.left_y[lane]
        high = min(depth * (nx * y - ny * x) / max(nx * x + ny * y, tiny), _f32(last))
        along = min(max(low, _f32(0)), high)
        sighting = _sighting(depth * depth + along * along, kind)
        fan.nearest[lane] = min(fan.nearest[lane], sighting if low <= high else _NO_SIGHTING)


@helper
def _sighting(square_m2: np.float32, kind: int) -> np.int32:
    """A squared distance's bits, with the kind in the last three, so one `min` keeps both."""
    return np.int32(_f32(square_m2).view(np.int32) & ~_KIND_BITS | kind)


@helper
def _bearing(left: float, ahead: float) -> float:
    """atan2 over pi, within 1e-7: the series for atan, from the nearest axis or diagonal."""
    near, far = min(abs(left), abs(ahead)), max(abs(left), abs(ahead), 1e-12)
    slanted = near > _TAN_EIGHTH * far  # then measure from the diagonal
    t = (near - far * slanted) / (far + near * slanted)
    s = t * t
    series = 1 / 9 - s * (1 / 11 - s * (1 / 13))
    turn = slanted / 4 + t * (1 / math.pi) * (
        1 - s * (1 / 3 - s * (1 / 5 - s * (1 / 7 - s * series)))
    )
    turn = 0.5 - turn if abs(left) > abs(ahead) else turn
    return math.copysign(1 - turn if ahead < 0 else turn, left)


@helper
def _hide_by_hills(
    track: TrackArrays, cell: Cell, car: Body, fan: Fan, readings: Float32Array
) -> None:
    for lane in range(fan.wedges):
        distance = (1 - readings[lane]) * SENSOR_RANGE_M
        uneven = track.stations[cell.station].ruggedness * distance**2 > LEVEL_M
        if uneven and readings[lane] > 0 and not _in_sight(track, cell, car, fan, lane, distance):
            readings[lane] = 0


@helper
def _in_sight(
    track: TrackArrays, cell: Cell, car: Body, fan: Fan, lane: int, distance: float
) -> bool:
    """Whether a thing this far along a wedge's axis is in its pyramid and not behind a crest."""
    x, y = fan.left_x[lane] + fan.right_x[lane], fan.left_y[lane] + fan.right_y[lane]
    scale = distance / math.sqrt(x * x + y * y)
    dx, dy = scale * (x * car.cos - y * car.sin), scale * (x * car.sin + y * car.cos)
    height, rise_x, rise_y = ground(track, cell, car.x, car.y)
    eye = height + EYE_HEIGHT_M
    axis = rise_x * dx + rise_y * dy  # heights from here on are above the eye, at the thing
    foot = _height(track, cell, car.x + dx, car.y + dy) - eye
    low = max(foot, axis - PYRAMID_SLOPE * distance)
    high = min(foot + THING_HEIGHT_M, axis + PYRAMID_SLOPE * distance)
    for share in (1 / 3, 2 / 3):
        crest = _height(track, cell, car.x + share * dx, car.y + share * dy) - eye
        low = max(low, crest / share)
    return low <= high


@helper
def _height(track: TrackArrays, home: Cell, x: float, y: float) -> float:
    cell = track.cells[cell_at(track, x, y)]
    return ground(track, cell if cell.key else home, x, y)[0]
