"""Forces on a car and the paths of traffic. Both engines use these."""

import math

from envs.driving.state import (
    HALF_LENGTH_M,
    MAX_SPEED_MPS,
    TICK_S,
    Body,
    Driver,
    Lane,
    TrackArrays,
)
from envs.driving.track.grid import ground
from jitcore.compiler import helper

MAX_STEER_RAD = math.radians(25)  # thesis 4.1
WHEELBASE_M = 2.73
ENGINE_MPS2, BRAKE_MPS2, GRIP_MPS2, GRAVITY_MPS2 = 5.0, 9.0, 9.0, 9.81
YAW_GRIP_RAD_S2 = 6.0  # the tyres' grip, acting at the axles
CROSSING_RUN_UP_M = 3 * HALF_LENGTH_M  # crossing traffic appears and leaves this far off the road
# The choices of `actions="discrete"`. At speed the tyres cannot use even a fifth of full lock.
STEERING = {"hard left": 1.0, "left": 0.2, "straight": 0.0, "right": -0.2, "hard right": -1.0}
PEDALS = {"accelerate": 1.0, "coast": 0.0, "brake": -1.0}
_STEERING, _PEDALS = tuple(STEERING.values()), tuple(PEDALS.values())


@helper
def controls_of(choice: int) -> tuple[float, float]:
    """The steering and the pedal of a discrete action."""
    return _STEERING[choice % len(_STEERING)], _PEDALS[choice // len(_STEERING)]


@helper
def clamp(value: float, limit: float) -> float:
    """Hold a value between `-limit` and `limit`."""
    return max(-limit, min(limit, value))


@helper
def set_forces(track: TrackArrays, car: Body, driver: Driver, steer: float, pedal: float) -> None:
    """Set this tick's accelerations from the controls. There is no reverse gear."""
    forward = car.vx * car.cos + car.vy * car.sin
    slip = car.vy * car.cos - car.vx * car.sin
    downhill = 0.0
    if track.summary[0].hilly:
        _, rise_x, rise_y = ground(track, track.cells[driver.cell], car.x, car.y)
        rise = rise_x * car.cos + rise_y * car.sin
        downhill = -GRAVITY_MPS2 * rise / math.sqrt(1 + rise * rise)

    along = clamp(pedal, 1.0) * (ENGINE_MPS2 if pedal > 0 else BRAKE_MPS2) + downhill
    along = min(along, (MAX_SPEED_MPS - forward) * (1 / TICK_S))
    along = max(along, min(-forward * (1 / TICK_S), BRAKE_MPS2))

    rise, run = _tangent(clamp(steer, 1.0) * MAX_STEER_RAD)
    yaw = clamp(forward * rise / (run * WHEELBASE_M), GRIP_MPS2 / max(abs(forward), 1.0))
    sideways = clamp(forward * yaw - slip * (1 / TICK_S), GRIP_MPS2)

    driver.ax = along * car.cos - sideways * car.sin
    driver.ay = along * car.sin + sideways * car.cos
    driver.angular_acceleration = clamp((yaw - car.spin) * (1 / TICK_S), YAW_GRIP_RAD_S2)


@helper
def _tangent(angle_rad: float) -> tuple[float, float]:
    """tan as a Pade fraction, within 1e-6 up to half a radian and several times faster."""
    square = angle_rad * angle_rad
    return angle_rad * (15 - square), 15 - 6 * square


@helper
def turn(body: Body, angle_rad: float) -> None:
    """Rotate by a small angle, with no call to sin or cos."""
    rise, run = _tangent(clamp(angle_rad, 1.0) / 2)
    scale = 1 / (run * run + rise * rise)
    cos, sin = (run * run - rise * rise) * scale, 2 * rise * run * scale
    body.cos, body.sin = body.cos * cos - body.sin * sin, body.sin * cos + body.cos * sin


@helper
def cap_speed(car: Body) -> None:
    """Hold the total speed, sideways included, to the thesis's 120 km/h."""
    square = car.vx * car.vx + car.vy * car.vy
    if square > MAX_SPEED_MPS**2:
        scale = MAX_SPEED_MPS / math.sqrt(square)
        car.vx *= scale
        car.vy *= scale


@helper
def place_traffic(track: TrackArrays, lane: Lane, vehicle: Body, time_s: float) -> None:
    """Put a vehicle where its lane has it at this time. Nothing deflects traffic."""
    driven = lane.speed * time_s
    along = lane.along if lane.crossing else lane.along - driven
    if lane.lap > 0 and along <= 0:
        along = min(along % lane.lap, lane.lap - 1e-6)
    vehicle.present = along > 0 or lane.crossing or lane.lap > 0
    if not vehicle.present:
        return
    steps = along / lane.spacing
    behind = int(steps)
    a, b = track.stations[lane.station + behind], track.stations[lane.station + behind + 1]
    share = steps - behind
    cos, sin = a.cos + share * (b.cos - a.cos), a.sin + share * (b.sin - a.sin)
    scale = 1 / math.sqrt(cos * cos + sin * sin + 1e-12)
    cos, sin, offset = cos * scale, sin * scale, lane.offset
    if lane.crossing:  # from the right to the left, again and again
        reach = a.half_width + CROSSING_RUN_UP_M
        laps = driven / (2 * reach)
        offset = (2 * (laps - math.floor(laps)) - 1) * reach
        vehicle.cos, vehicle.sin = -sin, cos
    else:
        vehicle.cos, vehicle.sin = -cos, -sin
    vehicle.x = a.x + share * (b.x - a.x) - offset * sin
    vehicle.y = a.y + share * (b.y - a.y) + offset * cos
    vehicle.vx, vehicle.vy = lane.speed * vehicle.cos, lane.speed * vehicle.sin
