"""Put obstacles and traffic on the road, and refuse what does not fit."""

import numpy as np

from envs.driving.state import (
    Body,
    Lane,
)
from envs.driving.track.centre_line import CentreLine
from envs.driving.track.schema import Car, Obstacle, TrackSpec, Traffic
from jitcore.arrays import Float64Array, RecordArray
from jitcore.records import records


def corners(bodies: RecordArray, margin_m: float = 0.0) -> Float64Array:
    """The (bodies, 4, 2) corners of rectangles, anticlockwise from the front left."""
    ahead = (bodies["half_length"] + margin_m)[:, None] * np.array([1, -1, -1, 1])
    left = (bodies["half_width"] + margin_m)[:, None] * np.array([1, 1, -1, -1])
    x, y, cos, sin = (bodies[name][:, None] for name in ("x", "y", "cos", "sin"))
    return np.stack([x + ahead * cos - left * sin, y + ahead * sin + left * cos], axis=-1)


def check_place(key: str, thing: Car | Obstacle | Traffic, lines: list[CentreLine]) -> None:
    """Refuse what is not on its route."""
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
        check_place(f"obstacle[{i}]", obstacle, lines)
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
        check_place(f"traffic[{i}]", traffic, lines)
        crossing, line = traffic.kind == "crossing", lines[traffic.route]
        if crossing and traffic.offset is not None:
            raise ValueError(f"traffic[{i}].offset: crossing traffic has no offset")
        first = sum(len(each.stations) for each in lines[: traffic.route])
        offset = line.stations["left"].min() / 2 if traffic.offset is None else traffic.offset
        along = min(traffic.along, line.length_m - 1e-6)  # keeps a station on each side of it
        lap_m = line.length_m if line.is_loop else 0
        lanes[i] = (crossing, first, line.spacing_m, along, offset, traffic.speed, lap_m)
    return lanes
