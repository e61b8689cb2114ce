"""Where each car starts, and which checkpoints it has to pass."""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np
import shapely

from envs.driving.state import HALF_LENGTH_M, HALF_WIDTH_M, Start
from envs.driving.track.centre_line import Roads
from envs.driving.track.gates import CLOSEST_M
from envs.driving.track.placing import check_places, corners
from envs.driving.track.schema import Car, TrackSpec
from jitcore.arrays import Float64Array, RecordArray
from jitcore.records import records

V_BACK_M, V_SIDE_M = 8.0, 5.0  # each row of the starting V; it narrows on a narrow road
START_MARGIN_M = 0.7  # room for a start's noise


def line_up(spec: TrackSpec, roads: Roads, group: int) -> tuple[Car, ...]:
    """The track's own cars, or else a `group` behind each route's first point."""
    check_places("car", spec.cars, roads)
    return spec.cars or tuple(
        car for route in range(len(roads.lines)) for car in _starting_v(roads, route, group)
    )


def _starting_v(roads: Roads, route: int, group: int) -> Iterator[Car]:
    alongs = [row * -V_BACK_M for row in range(group)]
    lefts, rights = roads.places(route, alongs)[4:].tolist()
    narrowest = min(lefts[row] + rights[row] for row in range(group // 2 + 1))
    room = narrowest / 2 - HALF_WIDTH_M - 1.5 * START_MARGIN_M
    in_single_file = group > 2 and room <= HALF_WIDTH_M + START_MARGIN_M
    step = min(V_SIDE_M, room / max(group // 2, 1))
    # However narrow the V, the two cars of a row need room between them if the road has it.
    least = min(room, HALF_WIDTH_M + 1.1 * START_MARGIN_M)
    for car in range(group):
        row = car if in_single_file else (car + 1) // 2
        aside = 0 if in_single_file or not row else max(row * step, least) * (1 if car % 2 else -1)
        yield Car(route=route, along=alongs[row], offset=(lefts[row] - rights[row]) / 2 + aside)


def apron_for(cars: tuple[Car, ...]) -> float:
    """The metres of road that these cars need behind a route's first point."""
    return max(-min(car.along for car in cars), 2 * V_BACK_M) + 10


def place_starts(cars: tuple[Car, ...], roads: Roads, gates: RecordArray) -> RecordArray:
    """A `Start` for each car. Its checkpoints are those of its route that lie ahead of it."""
    starts = records(Start, len(cars))
    route, along, offset = np.array([(car.route, car.along, car.offset) for car in cars]).T
    starts["x"], starts["y"], starts["cos"], starts["sin"], *_ = roads.places(route, along, offset)
    starts["half_length"], starts["half_width"] = HALF_LENGTH_M, HALF_WIDTH_M
    starts["route"], starts["along"] = route, along
    lines, gates_m = roads.table.take(starts["route"]), gates["along"].tolist()
    for name in ("first_station", "segments", "spacing", "is_loop"):
        starts[name] = lines[name]
    firsts, ends = lines["first_gate"], lines["first_gate"] + lines["gates"]
    starts["first_gate"] = [
        bisect_left(gates_m, car.along + CLOSEST_M / 2, first, end)
        for car, first, end in zip(cars, firsts.tolist(), ends.tolist(), strict=True)
    ]
    starts["gates"] = ends - starts["first_gate"]
    for car in (starts["gates"] == 0).nonzero()[0][:1]:
        raise ValueError(f"car[{car}].along: it starts at its route's finish")
    return starts


def check_starts(
    spec: TrackSpec, starts: RecordArray, surface: shapely.Geometry, boxes: Float64Array
) -> None:
    """Refuse cars that would start on each other, on an obstacle or off the road."""
    outlines = np.concatenate([corners(starts, START_MARGIN_M), boxes])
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
