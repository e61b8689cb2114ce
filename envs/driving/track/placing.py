"""Put obstacles and traffic on the road, and refuse what does not fit."""

from collections.abc import Sequence

import numpy as np

from envs.driving.state import Body, Lane
from envs.driving.track.centre_line import Roads
from envs.driving.track.schema import Car, Obstacle, TrackSpec, Traffic
from jitcore.arrays import ComplexArray, Float64Array, RecordArray
from jitcore.records import records

_AHEAD, _LEFT = np.array([1, -1, -1, 1], complex), np.array([1j, 1j, -1j, -1j])


def corners(bodies: RecordArray, margin_m: float = 0.0) -> Float64Array:
    """The (bodies, 4, 2) corners of rectangles, anticlockwise from the front left."""
    each = bodies[:, None]
    own = (each["half_length"] + margin_m) * _AHEAD + (each["half_width"] + margin_m) * _LEFT
    points: ComplexArray = own * (each["cos"] + 1j * each["sin"]) + (each["x"] + 1j * each["y"])
    return points.view(float).reshape(-1, 4, 2)


def check_places(table: str, things: Sequence[Car | Obstacle | Traffic], roads: Roads) -> None:
    """Refuse what is not on its route."""
    lines, firsts = roads.lines, roads.table["first_station"].tolist()
    lefts, rights = roads.stations["left"], roads.stations["right"]
    for i, thing in enumerate(things):
        if thing.route >= len(lines):
            raise ValueError(
                f"{table}[{i}].route: no route {thing.route}; they count from 0 to {len(lines) - 1}"
            )
        line = lines[thing.route]
        if thing.along > line.length_m + 1e-6:
            raise ValueError(
                f"{table}[{i}].along: {thing.along:g} m is past the route's end at"
                f" {line.length_m:.1f} m"
            )
        station = firsts[thing.route] + round(thing.along / line.spacing_m)
        if not -rights[station] <= (thing.offset or 0) <= lefts[station]:
            raise ValueError(
                f"{table}[{i}].offset: {thing.offset:g} m is off the road, which reaches"
                f" {lefts[station]:g} m to the left there and {rights[station]:g} m to the right"
            )


def place_obstacles(spec: TrackSpec, roads: Roads) -> RecordArray:
    """A `Body` for each obstacle."""
    bodies = records(Body, len(spec.obstacles))
    if spec.obstacles:
        check_places("obstacle", spec.obstacles, roads)
        rows = [(each.route, each.along, each.offset, *each.size) for each in spec.obstacles]
        route, along, offset, length, width = np.array(rows).T
        bodies["x"], bodies["y"], bodies["cos"], bodies["sin"], *_ = roads.places(
            route, along, offset
        )
        bodies["half_length"], bodies["half_width"], bodies["present"] = length / 2, width / 2, True
    return bodies


def place_lanes(spec: TrackSpec, roads: Roads) -> RecordArray:
    """A `Lane` for each traffic vehicle."""
    check_places("traffic", spec.traffic, roads)
    lanes = records(Lane, len(spec.traffic))
    for i, traffic in enumerate(spec.traffic):
        crossing, line = traffic.kind == "crossing", roads.lines[traffic.route]
        if crossing and traffic.offset is not None:
            raise ValueError(f"traffic[{i}].offset: crossing traffic has no offset")
        first = roads.table["first_station"][traffic.route]
        offset = line.stations["left"].min() / 2 if traffic.offset is None else traffic.offset
        along = min(traffic.along, line.length_m - 1e-6)  # keeps a station on each side of it
        lap_m = line.length_m if line.is_loop else 0
        lanes[i] = (crossing, first, line.spacing_m, along, offset, traffic.speed, lap_m)
    return lanes
