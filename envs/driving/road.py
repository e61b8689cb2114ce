"""Build a plan into the arrays that the kernels read, and refuse one that cannot be driven."""

from typing import NamedTuple

import numpy as np
import shapely

from envs.driving.centre_line import MAX_LENGTH_M, CentreLine, trace
from envs.driving.grid import build_grid
from envs.driving.state import (
    CHECKPOINTS,
    HALF_LENGTH_M,
    HALF_WIDTH_M,
    SENSOR_RANGE_M,
    Body,
    Face,
    Gate,
    Kind,
    Lane,
    Summary,
    Track,
)
from envs.driving.track_file import Obstacle, Plan, Traffic
from riverworld.compiled import Array, records

V_BACK_M, V_SIDE_M = 8.0, 5.0  # each row of the starting V; it narrows on a narrow road
START_MARGIN_M = 0.7  # room for a start's noise
RUN_OFF_M = SENSOR_RANGE_M + 10  # road past the finish, so that no sensor sees its end
SHARP_CORNER = np.sin(np.radians(15))  # a wall that juts by more could pierce a car's side
WALL_TOLERANCE_M, MAX_FACE_M = 0.1, 40.0  # fewer, longer walls are quicker to sense


class Road(NamedTuple):
    """A built track, with the shapes that drawing and Box2D need."""

    track: Track
    lines: list[CentreLine]
    rings: list[Array]  # closed (points, 2) outlines, with the road on their left
    obstacles: Array  # Body
    apron_m: float  # of road behind each start


def build_road(plan: Plan, group: int) -> Road:
    """Build for `group` cars at each start. Errors name the plan's key."""
    lines = _trace_all(plan)
    starts = np.concatenate([_starting_v(line, group) for line in lines], dtype=_BODY)
    apron_m = max(group // 2, 2) * V_BACK_M + 10
    surface = _surface(lines, apron_m)
    obstacles = _obstacles(plan, lines)
    _check_starts(starts, group, surface, obstacles)

    rings = [shapely.get_coordinates(r) for r in shapely.get_rings(shapely.get_parts(surface))]
    walls, posts = _walls(rings, first_post=len(obstacles))
    outlines = corners(obstacles)[:, ::-1]
    sides = _faces(outlines.reshape(-1, 2), np.roll(outlines, -1, 1).reshape(-1, 2), Kind.OBSTACLE)
    sides["fixture"] = np.arange(len(sides)) // 4
    faces = np.concatenate([walls, sides], dtype=walls.dtype)

    stations = np.concatenate([line.stations for line in lines], dtype=lines[0].stations.dtype)
    with_ends = np.concatenate([stations, *map(_end_stations, lines)], dtype=stations.dtype)
    cells, nearby = build_grid(with_ends, faces)
    summary = records(Summary, 1)
    summary["cells"], summary["hilly"] = len(cells), np.ptp(stations["z"]) > 0
    gates = [_gates(line, walls) for line in lines]
    track = Track(
        summary=summary,
        faces=faces,
        fixtures=np.concatenate([obstacles, posts], dtype=_BODY),
        cells=cells,
        nearby=nearby,
        stations=with_ends,
        gates=np.concatenate(gates, dtype=gates[0].dtype),
        lanes=_lanes(plan, lines),
        starts=starts,
    )
    return Road(track, lines, rings, obstacles, apron_m)


_BODY = records(Body).dtype


def corners(bodies: Array, margin_m: float = 0.0) -> Array:
    """The (bodies, 4, 2) corners of rectangles, anticlockwise from the front left."""
    ahead = (bodies["half_length"] + margin_m)[:, None] * np.array([1, -1, -1, 1])
    left = (bodies["half_width"] + margin_m)[:, None] * np.array([1, 1, -1, -1])
    x, y, cos, sin = (bodies[name][:, None] for name in ("x", "y", "cos", "sin"))
    return np.stack([x + ahead * cos - left * sin, y + ahead * sin + left * cos], axis=-1)


def _trace_all(plan: Plan) -> list[CentreLine]:
    lines = []
    for i, route in enumerate(plan.routes):
        try:
            lines.append(trace(route))
        except ValueError as error:
            raise ValueError(f"route[{i}].points: {error}") from None
        if sum(line.length_m for line in lines) > MAX_LENGTH_M:
            raise ValueError(
                f"route: together the routes may be {MAX_LENGTH_M:,.0f} m long at most"
            )
    return lines


def _half_width(line: CentreLine) -> float:
    return float(line.stations["half_width"][0])


def _surface(lines: list[CentreLine], apron_m: float) -> shapely.Geometry:
    strips = []
    for line in lines:
        along = np.r_[-apron_m, np.linspace(0, line.length_m, len(line.stations))]
        x, y, _, _ = line.pose(np.r_[along, line.length_m + RUN_OFF_M])
        centre = shapely.LineString(np.column_stack([x, y]))
        strips.append(
            centre.buffer(_half_width(line), cap_style="flat", join_style="mitre", mitre_limit=1.1)
        )
    surface = shapely.union_all(strips) if len(strips) > 1 else strips[0]
    surface = shapely.segmentize(shapely.simplify(surface, WALL_TOLERANCE_M), MAX_FACE_M)
    return shapely.orient_polygons(surface)


def _end_stations(line: CentreLine) -> Array:
    """Level stations for the apron and the run-off, so that the grid covers them."""
    beyond = np.arange(10, RUN_OFF_M + 21, 10)
    ends = np.repeat(line.stations[[0, -1]], len(beyond))
    ends["x"], ends["y"], _, _ = line.pose(np.r_[-beyond, line.length_m + beyond])
    ends["slope"] = ends["bend"] = 0
    return ends


def _faces(begin: Array, end: Array, kind: Kind) -> Array:
    """Make faces from edges that have the road on their left."""
    faces = records(Face, len(begin))
    length = np.hypot(*(end - begin).T)
    dx, dy = (end - begin).T / length
    faces["nx"], faces["ny"], faces["kind"], faces["fixture"] = dy, -dx, kind, -1
    faces["offset"] = dy * begin[:, 0] - dx * begin[:, 1]
    faces["first"] = dx * begin[:, 0] + dy * begin[:, 1]
    faces["last"] = faces["first"] + length
    return faces


def _walls(rings: list[Array], first_post: int) -> tuple[Array, Array]:
    """Make the walls, and a post of no size on each corner that juts into the road."""
    begin = np.concatenate([ring[:-1] for ring in rings])
    walls = _faces(begin, np.concatenate([ring[1:] for ring in rings]), Kind.WALL)
    ends = np.cumsum([len(ring) - 1 for ring in rings])
    previous = np.arange(len(walls)) - 1
    previous[np.r_[0, ends[:-1]]] = ends - 1
    nx, ny = walls["nx"], walls["ny"]
    sin, cos = nx[previous] * ny - ny[previous] * nx, nx[previous] * nx + ny[previous] * ny
    sharp = np.flatnonzero((sin < -SHARP_CORNER) | ((sin < 0) & (cos < 0)))
    posts = records(Body, len(sharp))
    posts["x"], posts["y"], posts["cos"] = *begin[sharp].T, 1
    walls["fixture"][sharp] = walls["fixture"][previous[sharp]] = first_post + np.arange(len(sharp))
    return walls, posts


def _gates(line: CentreLine, walls: Array) -> Array:
    gates = records(Gate, CHECKPOINTS)
    x, y, cos, sin = line.pose(np.linspace(0, line.length_m, CHECKPOINTS + 1))
    gates["gap"] = np.maximum(np.hypot(np.diff(x), np.diff(y)), 1.0)
    gates["x"], gates["y"], gates["cos"], gates["sin"] = x[1:], y[1:], cos[1:], sin[1:]
    # Where routes merge the road is wider than any one of them, so cast a ray to each wall.
    x, y, cos, sin = (values[1:, None] for values in (x, y, cos, sin))
    nx, ny = walls["nx"], walls["ny"]
    with np.errstate(all="ignore"):
        left = (walls["offset"] - nx * x - ny * y) / (ny * cos - nx * sin)
        along = nx * (y + left * cos) - ny * (x - left * sin)
    hits = (along >= walls["first"] - 1e-6) & (along <= walls["last"] + 1e-6)
    longest = 6 * _half_width(line)  # or it would run on down a road that crosses here
    gates["left"] = np.min(left, axis=1, where=hits & (left > 0), initial=longest)
    gates["right"] = np.min(-left, axis=1, where=hits & (left < 0), initial=longest)
    return gates


def _starting_v(line: CentreLine, group: int) -> Array:
    rows = (np.arange(group) + 1) // 2
    room = _half_width(line) - HALF_WIDTH_M - 1.5 * START_MARGIN_M
    step = min(V_SIDE_M, room / max(rows[-1], 1))
    cars = records(Body, group)
    # However narrow the V, the two cars of a row need room between them if the road has it.
    offsets = np.maximum(rows * step, (rows > 0) * min(room, HALF_WIDTH_M + 1.1 * START_MARGIN_M))
    offsets *= np.where(np.arange(group) % 2, 1, -1)
    cars["x"], cars["y"], cars["cos"], cars["sin"] = line.pose(-rows * V_BACK_M, offsets)
    cars["half_length"], cars["half_width"] = HALF_LENGTH_M, HALF_WIDTH_M
    cars["mobility"], cars["present"] = 1, True
    return cars


def _check_starts(starts: Array, group: int, surface: shapely.Geometry, obstacles: Array) -> None:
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
    if abs(thing.offset or 0) > _half_width(line):
        raise ValueError(
            f"{key}.offset: {thing.offset:g} m is off the road,"
            f" which reaches {_half_width(line):g} m each way"
        )


def _obstacles(plan: Plan, lines: list[CentreLine]) -> Array:
    for i, obstacle in enumerate(plan.obstacles):
        _check_place(f"obstacle[{i}]", obstacle, lines)
    rows = [(each.route, each.along, each.offset, *each.size) for each in plan.obstacles]
    route, along, offset, length, width = np.reshape(rows, (-1, 5)).T
    bodies = records(Body, len(rows))
    bodies["half_length"], bodies["half_width"], bodies["present"] = length / 2, width / 2, True
    for i in np.unique(route):
        here = route == i
        pose = lines[int(i)].pose(along[here], offset[here])
        for name, values in zip(("x", "y", "cos", "sin"), pose, strict=True):
            bodies[name][here] = values
    return bodies


def _lanes(plan: Plan, lines: list[CentreLine]) -> Array:
    lanes = records(Lane, len(plan.traffic))
    for i, traffic in enumerate(plan.traffic):
        _check_place(f"traffic[{i}]", traffic, lines)
        crossing, line = traffic.kind == "crossing", lines[traffic.route]
        if crossing and traffic.offset is not None:
            raise ValueError(f"traffic[{i}].offset: crossing traffic has no offset")
        first = sum(len(each.stations) for each in lines[: traffic.route])
        offset = _half_width(line) / 2 if traffic.offset is None else traffic.offset
        along = min(traffic.along, line.length_m - 1e-6)  # keeps a station on each side of it
        lanes[i] = (crossing, first, line.spacing_m, along, offset, traffic.speed)
    return lanes
