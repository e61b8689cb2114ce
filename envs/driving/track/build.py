"""Build a track into the arrays that the kernels read, and refuse one that cannot be driven."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import shapely

from envs.driving.state import Kind, Summary, TrackArrays
from envs.driving.track.centre_line import MAX_LENGTH_M, STATION_M, CentreLine, trace
from envs.driving.track.gates import count_checkpoints, gates_across, stretch_to_walls
from envs.driving.track.grid import build_grid
from envs.driving.track.placing import corners, place_lanes, place_obstacles
from envs.driving.track.schema import MAX_WIDTH_M, MIN_WIDTH_M, TrackSpec
from envs.driving.track.starts import apron_for, check_starts, line_up, place_starts
from envs.driving.track.surface import RUN_OFF_M, road_surface
from envs.driving.track.walls import faces_along, walls_around
from jitcore.arrays import Float64Array, Int64Array, RecordArray
from jitcore.records import records

TEST_SECONDS = 100.0  # the thesis's limit for 1,000 m, which sets the pace for longer tracks too
SLOWEST_MPS = 10.0
MOST_STEP_M = 3.0  # between the heights of two centre lines, where they cross


class Track(NamedTuple):
    """A built track, with the shapes that drawing and Box2D need."""

    spec: TrackSpec
    arrays: TrackArrays
    lines: list[CentreLine]
    rings: list[Float64Array]  # closed (points, 2) outlines, with the road on their left
    obstacles: RecordArray  # Body
    apron_m: float  # of road behind each open route's start

    @property
    def seconds(self) -> float:
        """Its own time limit, or else one that suits its length."""
        if self.spec.is_classic:
            return TEST_SECONDS
        return self.spec.seconds or suited_seconds(self.arrays.gates["along"].max())


def suited_seconds(length_m: float) -> float:
    """The time limit for a drive of this length."""
    return max(TEST_SECONDS, float(math.ceil(length_m / SLOWEST_MPS)))


def build_track(spec: TrackSpec, group: int = 1) -> Track:
    """Build a track. An error names the key of `spec` that is at fault.

    Args:
        spec: The track as its author wrote it.
        group: How many cars start on each route, unless it places its own.
    """
    lines = _trace_all(spec)
    cars = line_up(spec, lines, group)
    apron_m = apron_for(cars)
    surface = road_surface(lines, apron_m, spec.is_classic)
    obstacles = place_obstacles(spec, lines)
    rings = [shapely.get_coordinates(r) for r in shapely.get_rings(shapely.get_parts(surface))]
    walls, posts = walls_around(rings, first_post=len(obstacles))
    gates = _gates_of(spec, lines, walls)
    starts = place_starts(cars, lines, gates)
    check_starts(spec, starts, surface, obstacles)

    faces = np.concatenate([walls, _sides_of(obstacles)], dtype=walls.dtype)
    stations = np.concatenate([line.stations for line in lines], dtype=lines[0].stations.dtype)
    ends = [_end_stations(line) for line in lines if not line.is_loop]
    with_ends = np.concatenate([stations, *ends], dtype=stations.dtype)
    cells, nearby = build_grid(with_ends, faces, shapely.area(surface), shapely.length(surface))
    summary = records(Summary, 1)
    summary["cells"], summary["hilly"] = len(cells), np.ptp(stations["z"]) > 0
    if summary["hilly"] and spec.format_version > 1:
        _check_crossings_are_level(stations)
    arrays = TrackArrays(
        summary=summary,
        faces=faces,
        fixtures=np.concatenate([obstacles, posts], dtype=obstacles.dtype),
        cells=cells,
        nearby=nearby,
        stations=with_ends,
        gates=np.concatenate(gates, dtype=gates[0].dtype),
        lanes=place_lanes(spec, lines),
        starts=starts,
    )
    return Track(spec, arrays, lines, rings, obstacles, apron_m)


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def _trace_all(spec: TrackSpec) -> list[CentreLine]:
    lines, is_classic = [], spec.is_classic
    for i, route in enumerate(spec.routes):
        if spec.format_version > 1:
            with _blaming(f"route[{i}].width"):
                _check_widths(route.sides().sum(axis=1).round(9))
        with _blaming(f"route[{i}].points"):
            lines.append(trace(route, is_classic))
        if sum(line.length_m for line in lines) > MAX_LENGTH_M:
            raise ValueError(
                f"route: together the routes may be {MAX_LENGTH_M:,.0f} m long at most"
            )
    if spec.laps > 1 and not any(line.is_loop for line in lines):
        raise ValueError("laps: only a loop has them, and no route ends where it begins")
    return lines


def _check_widths(widths: Float64Array) -> None:
    for point in np.flatnonzero((widths < MIN_WIDTH_M) | (widths > MAX_WIDTH_M))[:1]:
        raise ValueError(
            f"a road must be {MIN_WIDTH_M} to {MAX_WIDTH_M} m wide,"
            f" not {widths[point]:.3g} as at point {point}"
        )


def _gates_of(spec: TrackSpec, lines: list[CentreLine], walls: RecordArray) -> list[RecordArray]:
    gates = []
    for i, (route, line) in enumerate(zip(spec.routes, lines, strict=True)):
        with _blaming(f"route[{i}].checkpoints"):
            count = count_checkpoints(route, line)
        gates.append(gates_across(line, count, spec.laps if line.is_loop else 1))
        if spec.is_classic:
            stretch_to_walls(gates[-1], line, walls)
    return gates


def pairs_within(x: Float64Array, y: Float64Array, distance_m: float) -> Int64Array:
    """The (2, pairs) places of points that are this near each other, each with itself too."""
    points = np.asarray(shapely.points(x, y))
    return shapely.STRtree(points).query(points, "dwithin", distance=distance_m)


def _check_crossings_are_level(stations: RecordArray) -> None:
    """There are no bridges: the ground at a point has one height."""
    one, other = pairs_within(stations["x"], stations["y"], STATION_M)
    steps = np.abs(stations["z"][one] - stations["z"][other])
    if steps.max() > MOST_STEP_M:
        x, y = stations[["x", "y"]][one[steps.argmax()]]
        raise ValueError(
            f"route: near ({x:.0f}, {y:.0f}) roads cross {steps.max():.0f} m apart in height,"
            " but every crossing must be level; mend the heights, or give heights=False"
        )


def _sides_of(obstacles: RecordArray) -> RecordArray:
    outlines = corners(obstacles)[:, ::-1]
    begin, end = outlines.reshape(-1, 2), np.roll(outlines, -1, 1).reshape(-1, 2)
    sides = faces_along(begin, end, Kind.OBSTACLE)
    sides["fixture"] = np.arange(len(sides)) // 4
    return sides


def _end_stations(line: CentreLine) -> RecordArray:
    """Level stations for the apron and the run-off, so that the grid covers them."""
    beyond = np.arange(10, RUN_OFF_M + 21, 10)
    ends = np.repeat(line.stations[[0, -1]], len(beyond))
    ends["x"], ends["y"], _, _ = line.pose(np.r_[-beyond, line.length_m + beyond])
    ends["slope"] = ends["bend"] = 0
    return ends
