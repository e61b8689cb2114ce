"""The driving task's constants and state. "Thesis" marks what Huang (2019) fixes."""

import math
from enum import IntEnum
from typing import Annotated, NamedTuple

import numpy as np

from jitcore.arrays import (
    BoolArray,
    Float32Array,
    Float64Array,
    Int32Array,
    RecordArray,
    UInt32Array,
)

TICK_S = 0.1
SUBSTEPS = 2  # Box2D moves a body at most 2 m a step, and both engines keep the same beat
SUBSTEP_S = TICK_S / SUBSTEPS
MAX_SPEED_MPS = 120 / 3.6  # thesis 4.1
HALF_LENGTH_M, HALF_WIDTH_M = 2.25, 0.9  # a mid-size saloon
CAR_RADIUS_M = math.hypot(HALF_LENGTH_M, HALF_WIDTH_M)
GYRATION_M2 = CAR_RADIUS_M**2 / 3  # a uniform box's inertia over its mass
FRICTION = 0.3  # of bodywork on whatever it touches
SENSOR_RANGE_M = 50.0
LANES = 8  # wedges measured at once: one vector register of float32


class Kind(IntEnum):
    """What a sensor can see, or a car can hit."""

    NOTHING = 0
    WALL = 1
    OBSTACLE = 2
    TRAFFIC = 3
    CAR = 4


class Body:
    """A rectangle: a car, a traffic vehicle or an obstacle."""

    x: float  # m
    y: float
    cos: float  # of the heading
    sin: float
    vx: float  # m/s
    vy: float
    spin: float  # rad/s, anticlockwise
    correction_x: float  # m that contacts add to its next move
    correction_y: float
    half_length: float  # m
    half_width: float
    mobility: float  # 1 if contacts move it, else 0
    present: bool
    touched: np.uint8  # the `Kind` that it touched in this tick; of several, the last listed


class Driver:
    """What a controlled car has besides its body."""

    ax: float  # m/s^2 from engine, tyres and slope, held for the tick
    ay: float
    angular_acceleration: float  # rad/s^2
    from_x: float  # m, where this tick began
    from_y: float
    rest_x: float  # m, where it was `still_ticks` ago
    rest_y: float
    still_ticks: int
    clear_ticks: int  # since the last touch
    sliding_ticks: int  # since the last counted collision
    score: float
    finish_ticks: int
    first_gate: int  # its route's gates are `gates[first_gate : first_gate + gates]`
    gates: int
    first_station: int  # its route's are `stations[first_station : first_station + segments + 1]`
    segments: int
    spacing: float  # m between them
    is_loop: bool
    along: float  # m down its route, laps included; kept only if `Rules.follows_road`
    leg_start: float  # the same, of its last checkpoint or its start
    cell: int  # the grid cell that it is in
    acted: bool  # in this tick


class World:
    """What a world has besides its vehicles."""

    stream: np.uint64
    track: int  # its row in the `TrackStack`


class Face:
    """One side of a wall or obstacle, seen only from the road.

    Its points p have n.p = offset, and run from `first` to `last` along (-ny, nx).
    """

    nx: float  # the unit normal n, which points off the road
    ny: float
    offset: float  # m
    first: float
    last: float
    kind: int
    fixture: int  # the obstacle, or the post on a wall's sharp corner; -1 for neither


class Cell:
    """A square of the grid that finds nearby things. Only squares near the road exist."""

    key: int  # its column and row in one word; 0 marks a free place in the hash table
    first: np.uint32  # nearby[first:near] are the faces that a car here can touch in a tick,
    near: np.uint32
    ahead: np.uint32  # nearby[first:ahead] those that it can see while facing down the road,
    last: np.uint32  # and nearby[first:last] those that it can see at all
    station: np.uint32  # the nearest, which gives the ground's height


class Station:
    """A point on a route's centre line."""

    x: float  # m
    y: float
    z: float
    cos: float  # of the road's direction
    sin: float
    slope: float  # dz/ds
    bend: float  # d2z/ds2, 1/m
    ruggedness: float  # the largest `bend` within sensor range, unsigned
    left: float  # m to each edge
    right: float
    half_width: float  # the greater of those


class Gate:
    """A checkpoint: a line across the road."""

    x: float  # m, where it crosses the centre line
    y: float
    cos: float  # of the road's direction
    sin: float
    left: float  # m to each end
    right: float
    gap: float  # m in a straight line from the gate before, or from the start
    along: float  # m down its route, laps included


class Start:
    """Where a car stands as an episode begins, and the way that it has to go."""

    x: float  # m
    y: float
    cos: float  # of its heading
    sin: float
    half_length: float  # m
    half_width: float
    route: int
    first_gate: int  # these are as in `Driver`
    gates: int
    first_station: int
    segments: int
    spacing: float
    is_loop: bool
    along: float


class Lane:
    """The path of one traffic vehicle."""

    crossing: bool
    station: int  # the first of its route
    spacing: float  # m between that route's stations
    along: float  # m
    offset: float  # m left of the centre line
    speed: float  # m/s
    lap: float  # m, if its route is a loop; else 0


class Summary:
    """Facts about a whole track."""

    cells: int  # the size of its hash table
    hilly: bool


class TrackArrays(NamedTuple):
    """A built track, which never changes."""

    summary: RecordArray  # (1,) Summary
    faces: RecordArray  # (faces,) Face
    fixtures: RecordArray  # (obstacles + posts,) Body
    cells: RecordArray  # (a power of two,) Cell
    nearby: UInt32Array  # (entries,) indices of faces
    stations: RecordArray  # (stations,) Station
    gates: RecordArray  # (checkpoints,) Gate, route after route
    lanes: RecordArray  # (traffic,) Lane
    starts: RecordArray  # (cars,) Start, route after route


TrackStack = TrackArrays  # many tracks: each array has a leading track axis


class Measures(NamedTuple):
    """How an episode has gone so far, in the terms that people report."""

    finished: BoolArray  # (worlds, cars)
    crashed: BoolArray  # (worlds, cars)
    hit: Int32Array  # (worlds, cars) the `Kind` of its first collision
    finish_rate: Float64Array  # (worlds,) the share of its cars that finished
    crash_rate: Float64Array  # (worlds,)
    hit_wall: Float64Array  # (worlds,) these four divide `crash_rate` by what was hit
    hit_obstacle: Float64Array
    hit_traffic: Float64Array
    hit_car: Float64Array
    seconds: Float64Array  # (worlds,) the finishers' mean time, or else the time played


class Cars(NamedTuple):
    """What changes each tick."""

    worlds: RecordArray  # (worlds,) World
    bodies: RecordArray  # (worlds, cars + traffic) Body
    drivers: RecordArray  # (worlds, cars) Driver
    head_starts: Float64Array  # (worlds, traffic) s that each vehicle has already driven
    speed: Float32Array  # (worlds, cars) m/s
    position: Float32Array  # (worlds, cars, 2) m
    checkpoints: Int32Array  # (worlds, cars)
    collisions: Int32Array  # (worlds, cars)
    measures: Measures


class Fan:
    """Up to `LANES` wedges, by their edges' directions in the car's frame, with room to work."""

    right_x: Annotated[Float32Array, np.float32, LANES]
    right_y: Annotated[Float32Array, np.float32, LANES]
    left_x: Annotated[Float32Array, np.float32, LANES]
    left_y: Annotated[Float32Array, np.float32, LANES]
    nearest: Annotated[Int32Array, np.int32, LANES]  # see `sensors._sighting`
    wedges: int
    reach: float  # the sine of its widest edge's angle, or 2 if that points backwards
    reach_cos: float  # its cosine, or 0


class Sensors(NamedTuple):
    """What every car is fitted with."""

    fans: RecordArray  # Fan
    close_ranges: Float64Array  # m
    lookahead: Float64Array  # m ahead
    neighbours: int  # how many
    threats: int


class Scratch(NamedTuple):
    """Room for the kernels to work in, which every world uses in turn."""

    near: UInt32Array  # (cars, cars + traffic) a list of the vehicles near each car
    counts: UInt32Array  # (cars,) how long each is
    ranks: Float64Array  # (cars + traffic,) of one car's, as neighbours or threats


class Rules(NamedTuple):
    """The arguments that the kernels read."""

    sensors: int  # how many wedges
    typed_sensors: bool
    stop_on_collision: bool
    dense_reward: bool
    is_classic: bool  # then the dense reward goes by the straight line to the next checkpoint
    follows_road: bool  # whether anything needs to know how far along its route a car is
    crash_cost: float
    discrete_actions: bool
    stuck_ticks: int  # 0 lets a car stand for ever
    noise: float
