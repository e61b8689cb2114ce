"""Put cars, obstacles and traffic on the road, and refuse what does not fit."""

import numpy as np
import shapely

from envs.driving.state import (
    HALF_LENGTH_M,
    HALF_WIDTH_M,
    Body,
    Lane,
)
from envs.driving.track.centre_line import CentreLine
from envs.driving.track.schema import Obstacle, TrackSpec, Traffic
from jitcore.arrays import Array
from jitcore.records import records

V_BACK_M, V_SIDE_M = 8.0, 5.0  # each row of the starting V; it narrows on a narrow road
START_MARGIN_M = 0.7  # room for a start's noise


def corners(bodies: Array, margin_m: float = 0.0) -> Array:
    """The (bodies, 4, 2) corners of rectangles, anticlockwise from the front left."""
    ahead = (bodies["half_length"] + margin_m)[:, None] * np.array([1, -1, -1, 1])
    left = (bodies["half_width"] + margin_m)[:, None] * np.array([1, 1, -1, -1])
    x, y, cos, sin = (bodies[name][:, None] for name in ("x", "y", "cos", "sin"))
    return np.stack([x + ahead * cos - left * sin, y + ahead * sin + left * cos], axis=-1)


def starting_v(line: CentreLine, group: int) -> Array:
    rows = (np.arange(group) + 1) // 2
    room = line.half_width_m - HALF_WIDTH_M - 1.5 * START_MARGIN_M
    step = min(V_SIDE_M, room / max(rows[-1], 1))
    cars = records(Body, group)
    # However narrow the V, the two cars of a row need room between them if the road has it.
    offsets = np.maximum(rows * step, (rows > 0) * min(room, HALF_WIDTH_M + 1.1 * START_MARGIN_M))
    offsets *= np.where(np.arange(group) % 2, 1, -1)
    cars["x"], cars["y"], cars["cos"], cars["sin"] = line.pose(-rows * V_BACK_M, offsets)
    cars["half_length"], cars["half_width"] = HALF_LENGTH_M, HALF_WIDTH_M
    cars["mobility"], cars["present"] = 1, True
    return cars


def check_starts(starts: Array, group: int, surface: shapely.Geometry, obstacles: Array) -> None:
    shapes = shapely.polygons(np.concatenate([corners(starts, START_MARGIN_M), corners(obstacles)]))
    cars = np.asarray(shapes)[: len(starts)]
    for car, other in shapely.STRtree(np.asarray(shapes)).query(cars, "intersects").T:
        if car == other:
            continue
        if other >= len(starts):
            cause = f"obstacle[{other - len(starts)}] is in the way"
        elif other // group != car // group:
            cause = f"route[{other // group}] starts too near"
        else:
            cause = "its width is too small"
        raise ValueError(f"route[{car // group}]: no room to start {group} cars: {cause}")
    shapely.prepare(surface)
    for car in np.flatnonzero(~shapely.contains(surface, cars)):
        raise ValueError(f"route[{car // group}]: no room to start {group} cars on the road")


def _check_place(key: str, thing: Obstacle | Traffic, lines: list[CentreLine]) -> None:
    if thing.route >= len(lines):
        raise ValueError(
            f"{key}.route: no route {thing.route}; they count from 0 to {len(lines) - 1}"
        )
    line = lines[thing.route]
    if thing.along > line.length_m + 1e-6:
        raise ValueError(
            f"{key}.along: {thing.along:g} m is past the route's end at {line.length_m:.1f} m"
        )
    if abs(thing.offset or 0) > line.half_width_m:
        raise ValueError(
            f"{key}.offset: {thing.offset:g} m is off the road,"
            f" which reaches {line.half_width_m:g} m each way"
        )


def place_obstacles(spec: TrackSpec, lines: list[CentreLine]) -> Array:
    for i, obstacle in enumerate(spec.obstacles):
        _check_place(f"obstacle[{i}]", obstacle, lines)
    rows = [(each.route, each.along, each.offset, *each.size) for each in spec.obstacles]
    route, along, offset, length, width = np.reshape(rows, (-1, 5)).T
    bodies = records(Body, len(rows))
    bodies["half_length"], bodies["half_width"], bodies["present"] = length / 2, width / 2, True
    for i in np.unique(route):
        here = route == i
        pose = lines[int(i)].pose(along[here], offset[here])
        for name, values in zip(("x", "y", "cos", "sin"), pose, strict=True):
            bodies[name][here] = values
    return bodies


def place_lanes(spec: TrackSpec, lines: list[CentreLine]) -> Array:
    lanes = records(Lane, len(spec.traffic))
    for i, traffic in enumerate(spec.traffic):
        _check_place(f"traffic[{i}]", traffic, lines)
        crossing, line = traffic.kind == "crossing", lines[traffic.route]
        if crossing and traffic.offset is not None:
            raise ValueError(f"traffic[{i}].offset: crossing traffic has no offset")
        first = sum(len(each.stations) for each in lines[: traffic.route])
        offset = line.half_width_m / 2 if traffic.offset is None else traffic.offset
        along = min(traffic.along, line.length_m - 1e-6)  # keeps a station on each side of it
        lanes[i] = (crossing, first, line.spacing_m, along, offset, traffic.speed)
    return lanes
