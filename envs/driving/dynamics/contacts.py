"""The fast engine: rigid rectangles, swept against each other and held inside the walls."""

import math
from typing import NamedTuple

import numpy as np

from envs.driving.dynamics.crowds import list_near
from envs.driving.dynamics.motion import cap_speed, clamp, turn
from envs.driving.state import (
    CAR_RADIUS_M,
    FRICTION,
    GYRATION_M2,
    HALF_LENGTH_M,
    HALF_WIDTH_M,
    MAX_SPEED_MPS,
    SUBSTEP_S,
    SUBSTEPS,
    Body,
    Cell,
    Face,
    Kind,
    Scratch,
    TrackArrays,
)
from envs.driving.track.grid import abreast, clearance
from jitcore.arrays import RecordArray
from jitcore.compiler import helper

SKIN_M = 0.01  # bodies this close are touching, as in Box2D
WALL_PASSES = 4  # pushes out of a corner of the road before the move is undone
FLAT_HIT = 10.0  # within about 1/10 rad of square, a hit lands on a side rather than a corner
_STRIDE_M = MAX_SPEED_MPS * SUBSTEP_S
# Vehicles farther apart than this cannot meet in a tick, even head-on with traffic at 40 m/s.
_CROWD_M = 2 * CAR_RADIUS_M + (MAX_SPEED_MPS + 40) * SUBSTEPS * SUBSTEP_S + 1


class Lever(NamedTuple):
    """How a contact bears on one body."""

    mobility: float
    x: float  # m from its centre to the contact
    y: float


@helper
def move_world(
    track: TrackArrays, bodies: RecordArray, drivers: RecordArray, scratch: Scratch
) -> None:
    """Advance one world's bodies by a tick, and mark those that touch anything."""
    cars = len(drivers)
    for i in range(cars):
        first = i + 1 if bodies[i].present else len(bodies)
        scratch.counts[i] = list_near(bodies, i, first, _CROWD_M, scratch.near[i])
    for _ in range(SUBSTEPS):
        for i in range(cars):
            car, driver = bodies[i], drivers[i]
            car.vx += driver.ax * SUBSTEP_S
            car.vy += driver.ay * SUBSTEP_S
            car.spin += driver.angular_acceleration * SUBSTEP_S
            cap_speed(car)
        for i in range(cars):
            car = bodies[i]
            for k in range(scratch.counts[i]):
                _collide_vehicles(car, bodies[scratch.near[i, k]], scratch.near[i, k] < cars)
            if car.mobility > 0 and (drivers[i].acted or not _is_at_rest(car)):
                _move_car(track, track.cells[drivers[i].cell], car)
        for i in range(cars, len(bodies)):
            bodies[i].x += bodies[i].vx * SUBSTEP_S
            bodies[i].y += bodies[i].vy * SUBSTEP_S


@helper
def _collide_vehicles(car: Body, other: Body, other_is_car: bool) -> None:
    if car.mobility + other.mobility > 0 and _may_meet(car, other) and _collide(car, other):
        _touch(car, Kind.CAR.value if other_is_car else Kind.TRAFFIC.value)
        _touch(other, Kind.CAR.value)


@helper
def _touch(body: Body, kind: int) -> None:
    body.touched = np.uint8(max(int(body.touched), kind))


@helper
def _is_at_rest(car: Body) -> bool:
    return car.vx == 0 and car.vy == 0 and car.correction_x == 0 and car.correction_y == 0


@helper
def _may_meet(car: Body, other: Body) -> bool:
    closing = (abs(car.vx - other.vx) + abs(car.vy - other.vy)) * SUBSTEP_S
    reach = CAR_RADIUS_M + other.half_length + other.half_width + closing
    return (car.x - other.x) ** 2 + (car.y - other.y) ** 2 < reach * reach


@helper
def _move_car(track: TrackArrays, cell: Cell, car: Body) -> None:
    """Move for a substep. However it was hit, a car that began on the road ends on it."""
    x, y, cos, sin = car.x, car.y, car.cos, car.sin
    walled, last_fixture = False, -1
    for entry in range(cell.first, cell.near):
        face = track.faces[track.nearby[entry]]
        if clearance(face, x, y) < CAR_RADIUS_M + _STRIDE_M:
            walled |= face.kind == Kind.WALL
            if face.fixture >= 0 and face.fixture != last_fixture:
                last_fixture = face.fixture
                fixture = track.fixtures[last_fixture]
                if _may_meet(car, fixture) and _collide(car, fixture):
                    _touch(car, face.kind)
    car.x += car.vx * SUBSTEP_S + car.correction_x
    car.y += car.vy * SUBSTEP_S + car.correction_y
    turn(car, car.spin * SUBSTEP_S)
    corrected = car.correction_x != 0 or car.correction_y != 0
    car.correction_x = car.correction_y = 0.0
    if not (walled or corrected):
        return
    for _ in range(WALL_PASSES):
        pushed = False
        for entry in range(cell.first, cell.near):
            face = track.faces[track.nearby[entry]]
            gap = clearance(face, car.x, car.y) - _extent(car, face.nx, face.ny)
            if face.kind == Kind.WALL and gap < SKIN_M:
                pushed |= _push_off_wall(face, car, x, y)
        if not pushed:
            return
    car.x, car.y, car.cos, car.sin = x, y, cos, sin
    car.vx = car.vy = car.spin = 0.0


@helper
def _push_off_wall(wall: Face, car: Body, from_x: float, from_y: float) -> bool:
    """Push back any corner, or the centre, that this wall hides from where the car began."""
    before = clearance(wall, from_x, from_y)
    if before <= 0:
        return False
    pushed = False
    for point in range(5):
        ahead = HALF_LENGTH_M * (1, 1, -1, -1, 0)[point]
        left = HALF_WIDTH_M * (1, -1, 1, -1, 0)[point]
        x = car.x + ahead * car.cos - left * car.sin
        y = car.y + ahead * car.sin + left * car.cos
        depth = -clearance(wall, x, y)
        if depth < -SKIN_M:
            continue
        share = before / (before + max(depth, 0.0))
        crossing = abreast(wall, from_x + share * (x - from_x), from_y + share * (y - from_y))
        if not wall.first - SKIN_M <= crossing <= wall.last + SKIN_M:
            continue
        _touch(car, Kind.WALL.value)
        arm_x, arm_y = x - car.x, y - car.y
        vx, vy = car.vx - car.spin * arm_y, car.vy + car.spin * arm_x
        on_car, on_wall = Lever(1.0, arm_x, arm_y), Lever(0.0, 0.0, 0.0)
        impulse_x, impulse_y = _impulse(vx, vy, wall.nx, wall.ny, on_car, on_wall)
        _apply_impulse(car, -impulse_x, -impulse_y, arm_x, arm_y)
        if depth > 0:
            car.x -= (depth + SKIN_M / 2) * wall.nx
            car.y -= (depth + SKIN_M / 2) * wall.ny
            pushed = True
    return pushed


@helper
def _extent(body: Body, nx: float, ny: float) -> float:
    """Half the length of a body's shadow on a direction."""
    ahead, left = nx * body.cos + ny * body.sin, ny * body.cos - nx * body.sin
    return body.half_length * abs(ahead) + body.half_width * abs(left)


@helper
def first_touch(a: Body, b: Body) -> tuple[float, float, float, float, bool]:
    """Sweep two bodies through a substep, by separating axes.

    Gives the time of first touch (negative for none), the depth of any overlap, the normal from
    `a` to `b`, and whether that normal is a side of `a`.
    """
    enter, leave, depth = 0.0, SUBSTEP_S, math.inf
    normal_x, normal_y, side_of_a = 0.0, 0.0, True
    for axis in range(4):
        cos, sin = (a.cos, a.sin) if axis < 2 else (b.cos, b.sin)
        nx, ny = (cos, sin) if axis % 2 == 0 else (-sin, cos)
        apart = (b.x - a.x) * nx + (b.y - a.y) * ny
        if apart < 0:
            nx, ny, apart = -nx, -ny, -apart
        reach = _extent(a, nx, ny) + _extent(b, nx, ny) + SKIN_M
        closing = (a.vx - b.vx) * nx + (a.vy - b.vy) * ny
        if apart > reach:
            if apart - reach > closing * SUBSTEP_S:
                return -1.0, 0.0, 0.0, 0.0, True
            if (apart - reach) / closing > enter:
                enter, depth = (apart - reach) / closing, 0.0
                normal_x, normal_y, side_of_a = nx, ny, axis < 2
        elif reach - apart < depth:
            depth, normal_x, normal_y, side_of_a = reach - apart, nx, ny, axis < 2
        if closing != 0:
            leave = min(leave, (apart + math.copysign(reach, closing)) / closing)
    return enter if enter <= leave else -1.0, depth, normal_x, normal_y, side_of_a


@helper
def _contact_point(
    side: Body, corner: Body, nx: float, ny: float, time_s: float
) -> tuple[float, float]:
    """Find where `corner` meets the side of `side` whose outward normal is n, from `side`."""
    ahead = -corner.half_length * clamp(FLAT_HIT * (nx * corner.cos + ny * corner.sin), 1.0)
    left = -corner.half_width * clamp(FLAT_HIT * (ny * corner.cos - nx * corner.sin), 1.0)
    x = corner.x - side.x + (corner.vx - side.vx) * time_s + ahead * corner.cos - left * corner.sin
    y = corner.y - side.y + (corner.vy - side.vy) * time_s + ahead * corner.sin + left * corner.cos
    out, across = _extent(side, nx, ny), clamp(nx * y - ny * x, _extent(side, -ny, nx))
    return out * nx - across * ny, out * ny + across * nx


@helper
def _collide(a: Body, b: Body) -> bool:
    """Say whether two bodies touch in this substep, and if they do, let them push each other."""
    time_s, depth, nx, ny, side_of_a = first_touch(a, b)
    if time_s < 0:
        return False
    apart_x, apart_y = b.x - a.x + (b.vx - a.vx) * time_s, b.y - a.y + (b.vy - a.vy) * time_s
    if side_of_a:
        ax, ay = _contact_point(a, b, nx, ny, time_s)
    else:
        ax, ay = _contact_point(b, a, -nx, -ny, time_s)
        ax, ay = ax + apart_x, ay + apart_y
    bx, by = ax - apart_x, ay - apart_y
    vx, vy = a.vx - a.spin * ay - b.vx + b.spin * by, a.vy + a.spin * ax - b.vy - b.spin * bx
    impulse_x, impulse_y = _impulse(
        vx, vy, nx, ny, Lever(a.mobility, ax, ay), Lever(b.mobility, bx, by)
    )
    _apply_impulse(a, -impulse_x, -impulse_y, ax, ay)
    _apply_impulse(b, impulse_x, impulse_y, bx, by)
    # Each keeps the ground that it covered before the hit, and they share out any overlap.
    part = min(max(depth - 2 * SKIN_M, 0.0), 0.5) / (a.mobility + b.mobility)
    correction_x, correction_y = impulse_x * time_s - part * nx, impulse_y * time_s - part * ny
    a.correction_x += a.mobility * correction_x
    a.correction_y += a.mobility * correction_y
    b.correction_x -= b.mobility * correction_x
    b.correction_y -= b.mobility * correction_y
    return True


@helper
def _impulse(vx: float, vy: float, nx: float, ny: float, a: Lever, b: Lever) -> tuple[float, float]:
    """The impulse on `b`, per car mass, that stops `a` closing on it at v: no bounce, some drag.

    n points from `a` to `b`.
    """
    closing, sliding = vx * nx + vy * ny, vy * nx - vx * ny
    if closing <= 0:
        return 0.0, 0.0
    a_normal, a_tangent = a.x * ny - a.y * nx, a.x * nx + a.y * ny
    b_normal, b_tangent = b.x * ny - b.y * nx, b.x * nx + b.y * ny
    a_turn, b_turn = a.mobility / GYRATION_M2, b.mobility / GYRATION_M2
    normal = a.mobility + b.mobility + a_turn * a_normal**2 + b_turn * b_normal**2
    tangent = a.mobility + b.mobility + a_turn * a_tangent**2 + b_turn * b_tangent**2
    coupling = a_turn * a_normal * a_tangent + b_turn * b_normal * b_tangent
    push, drag = closing / normal, 0.0
    for _ in range(3):  # each changes the other through the spin that it causes
        drag = clamp((sliding - coupling * push) / tangent, FRICTION * push)
        push = max((closing - coupling * drag) / normal, 0.0)
    return push * nx - drag * ny, push * ny + drag * nx


@helper
def _apply_impulse(body: Body, x: float, y: float, arm_x: float, arm_y: float) -> None:
    body.vx += body.mobility * x
    body.vy += body.mobility * y
    body.spin += body.mobility * (arm_x * y - arm_y * x) / GYRATION_M2
    if body.mobility > 0:
        cap_speed(body)
