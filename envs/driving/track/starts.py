"""Where each car starts, and which checkpoints it has to pass."""

import numpy as np
import shapely

from envs.driving.state import HALF_LENGTH_M, HALF_WIDTH_M, Start
from envs.driving.track.centre_line import CentreLine
from envs.driving.track.gates import CLOSEST_M
from envs.driving.track.placing import check_place, corners
from envs.driving.track.schema import Car, TrackSpec
from jitcore.arrays import Float64Array, RecordArray
from jitcore.records import records

V_BACK_M, V_SIDE_M = 8.0, 5.0  # each row of the starting V; it narrows on a narrow road
START_MARGIN_M = 0.7  # room for a start's noise


def line_up(spec: TrackSpec, lines: list[CentreLine], group: int) -> tuple[Car, ...]:
    """The track's own cars, or else a `group` behind each route's first point."""
    for i, car in enumerate(spec.cars):
        check_place(f"car[{i}]", car, lines)
    return spec.cars or tuple(
        Car(route=route, along=along, offset=offset)
        for route, line in enumerate(lines)
        for along, offset in np.transpose(_starting_v(line, group)).tolist()
    )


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


def apron_for(cars: tuple[Car, ...]) -> float:
    """The metres of road that these cars need behind a route's first point."""
    return max(-min(car.along for car in cars), 2 * V_BACK_M) + 10


def place_starts(
    cars: tuple[Car, ...], lines: list[CentreLine], gates: list[RecordArray]
) -> RecordArray:
    """A `Start` for each car. Its checkpoints are those of its route that lie ahead of it."""
    starts = records(Start, len(cars))
    starts["half_length"], starts["half_width"] = HALF_LENGTH_M, HALF_WIDTH_M
    starts["route"], starts["along"], offsets = np.transpose(
        [(car.route, car.along, car.offset) for car in cars]
    )
    first_gate = first_station = 0
    for route, line in enumerate(lines):
        here = np.flatnonzero(starts["route"] == route)
        if len(own := starts[here]):
            own["x"], own["y"], own["cos"], own["sin"] = line.pose(own["along"], offsets[here])
            behind = np.searchsorted(gates[route]["along"], own["along"] + CLOSEST_M / 2)
            own["first_gate"], own["gates"] = first_gate + behind, len(gates[route]) - behind
            own["first_station"], own["segments"] = first_station, len(line.stations) - 1
            own["spacing"], own["is_loop"] = line.spacing_m, line.is_loop
            starts[here] = own
        first_gate += len(gates[route])
        first_station += len(line.stations)
    for car in np.flatnonzero(starts["gates"] == 0)[:1]:
        raise ValueError(f"car[{car}].along: it starts at its route's finish")
    return starts


def check_starts(
    spec: TrackSpec, starts: RecordArray, surface: shapely.Geometry, obstacles: RecordArray
) -> None:
    """Refuse cars that would start on each other, on an obstacle or off the road."""
    outlines = np.concatenate([corners(starts, START_MARGIN_M), corners(obstacles)])
    shapes, routes = np.asarray(shapely.polygons(outlines)), starts["route"]
    cars = shapes[: len(starts)]

    def no_room(car: int, cause: str) -> ValueError:
        if spec.cars:
            return ValueError(f"car[{car}]: no room to start{cause}")
        group = np.count_nonzero(routes == routes[car])
        return ValueError(f"route[{routes[car]}]: no room to start {group} cars{cause}")

    pairs = shapely.STRtree(shapes).query(cars, "intersects")
    overlaps = pairs[:, pairs[0] != pairs[1]]
    if overlaps.size:
        car, other = overlaps[:, 0]
        if other >= len(starts):
            raise no_room(car, f": obstacle[{other - len(starts)}] is in the way")
        if spec.cars:
            raise no_room(car, f": car[{other}] is too near")
        if routes[other] != routes[car]:
            hint = "to share a start, place each car with a [[car]] table"
            raise no_room(car, f": route[{routes[other]}] starts too near; {hint}")
        raise no_room(car, ": its width is too small")
    shapely.prepare(surface)
    on_road = shapely.contains(surface, cars)
    if not on_road.all():
        raise no_room(int(on_road.argmin()), " on the road")
