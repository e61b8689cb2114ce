"""Put cars, obstacles and traffic on the road, and refuse what does not fit."""

import numpy as np
import shapely

from envs.driving.state import (
    HALF_LENGTH_M,
    HALF_WIDTH_M,
    Body,
    Lane,
    Start,
)
from envs.driving.track.centre_line import CentreLine
from envs.driving.track.schema import Obstacle, TrackSpec, Traffic
from jitcore.arrays import Float64Array, RecordArray
from jitcore.records import records

V_BACK_M, V_SIDE_M = 8.0, 5.0  # each row of the starting V; it narrows on a narrow road
START_MARGIN_M = 0.7  # room for a start's noise


def corners(bodies: RecordArray, margin_m: float = 0.0) -> Float64Array:
    """The (bodies, 4, 2) corners of rectangles, anticlockwise from the front left."""
    ahead = (bodies["half_length"] + margin_m)[:, None] * np.array([1, -1, -1, 1])
    left = (bodies["half_width"] + margin_m)[:, None] * np.array([1, 1, -1, -1])
    x, y, cos, sin = (bodies[name][:, None] for name in ("x", "y", "cos", "sin"))
    return np.stack([x + ahead * cos - left * sin, y + ahead * sin + left * cos], axis=-1)


def place_starts(
    lines: list[CentreLine], gates: list[RecordArray], groups: tuple[int, ...]
) -> RecordArray:
    """A `Start` for each car, route after route."""
    starts = records(Start, sum(groups))
    starts["half_length"], starts["half_width"] = HALF_LENGTH_M, HALF_WIDTH_M
    first_car = first_gate = first_station = 0
    for route, (line, group) in enumerate(zip(lines, groups, strict=True)):
        own = starts[first_car : first_car + group]
        own["along"], offsets = _starting_v(line, group)
        own["x"], own["y"], own["cos"], own["sin"] = line.pose(own["along"], offsets)
        own["route"], own["first_gate"], own["gates"] = route, first_gate, len(gates[route])
        own["first_station"], own["segments"] = first_station, len(line.stations) - 1
        own["spacing"], own["is_loop"] = line.spacing_m, line.is_loop
        first_car, first_gate = first_car + group, first_gate + len(gates[route])
        first_station += len(line.stations)
    return starts


def apron_for(lines: list[CentreLine], groups: tuple[int, ...]) -> float:
    """The metres of road that the cars need behind a route's start."""
    furthest_m = max(-_starting_v(*each)[0][-1] for each in zip(lines, groups, strict=True))
    return max(float(furthest_m), 2 * V_BACK_M) + 10


def _starting_v(line: CentreLine, group: int) -> tuple[Float64Array, Float64Array]:
    """Each car's metres along the route, and to its left."""
    rows = (np.arange(group) + 1) // 2
    along = rows.astype(float) * -V_BACK_M
    left, right = line.sides(along)
    room = (left + right).min() / 2 - HALF_WIDTH_M - 1.5 * START_MARGIN_M
    if group > 2 and room <= HALF_WIDTH_M + START_MARGIN_M:  # too narrow for two abreast
        along = np.arange(group, dtype=float) * -V_BACK_M
        left, right = line.sides(along)
        return along, (left - right) / 2
    step = min(V_SIDE_M, room / max(group // 2, 1))
    # However narrow the V, the two cars of a row need room between them if the road has it.
    offsets = np.maximum(rows * step, (rows > 0) * min(room, HALF_WIDTH_M + 1.1 * START_MARGIN_M))
    return along, (left - right) / 2 + offsets * np.where(np.arange(group) % 2, 1, -1)


def check_starts(starts: RecordArray, surface: shapely.Geometry, obstacles: RecordArray) -> None:
    """Refuse cars that would start on each other, on an obstacle or off the road."""
    outlines = np.concatenate([corners(starts, START_MARGIN_M), corners(obstacles)])
    shapes, routes = np.asarray(shapely.polygons(outlines)), starts["route"]
    cars = shapes[: len(starts)]

    def no_room(car: int, cause: str) -> ValueError:
        group = np.count_nonzero(routes == routes[car])
        return ValueError(f"route[{routes[car]}]: no room to start {group} cars{cause}")

    pairs = shapely.STRtree(shapes).query(cars, "intersects")
    overlaps = pairs[:, pairs[0] != pairs[1]]
    if overlaps.size:
        car, other = overlaps[:, 0]
        if other >= len(starts):
            raise no_room(car, f": obstacle[{other - len(starts)}] is in the way")
        if routes[other] != routes[car]:
            raise no_room(car, f": route[{routes[other]}] starts too near")
        raise no_room(car, ": its width is too small")
    shapely.prepare(surface)
    on_road = shapely.contains(surface, cars)
    if not on_road.all():
        raise no_room(int(on_road.argmin()), " on the road")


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
    station = line.stations[round(thing.along / line.spacing_m)]
    if not -station["right"] <= (thing.offset or 0) <= station["left"]:
        raise ValueError(
            f"{key}.offset: {thing.offset:g} m is off the road, which reaches"
            f" {station['left']:g} m to the left there and {station['right']:g} m to the right"
        )


def place_obstacles(spec: TrackSpec, lines: list[CentreLine]) -> RecordArray:
    """A `Body` for each obstacle."""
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


def place_lanes(spec: TrackSpec, lines: list[CentreLine]) -> RecordArray:
    """A `Lane` for each traffic vehicle."""
    lanes = records(Lane, len(spec.traffic))
    for i, traffic in enumerate(spec.traffic):
        _check_place(f"traffic[{i}]", traffic, lines)
        crossing, line = traffic.kind == "crossing", lines[traffic.route]
        if crossing and traffic.offset is not None:
            raise ValueError(f"traffic[{i}].offset: crossing traffic has no offset")
        first = sum(len(each.stations) for each in lines[: traffic.route])
        offset = line.stations["left"].min() / 2 if traffic.offset is None else traffic.offset
        along = min(traffic.along, line.length_m - 1e-6)  # keeps a station on each side of it
        lap_m = line.length_m if line.is_loop else 0
        lanes[i] = (crossing, first, line.spacing_m, along, offset, traffic.speed, lap_m)
    return lanes
