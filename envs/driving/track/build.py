"""Build a track into the arrays that the kernels read, and refuse one that cannot be driven."""

import math
from typing import NamedTuple

import numpy as np
import shapely

from envs.driving.state import Summary, TrackArrays
from envs.driving.track.centre_line import STATION_M, CentreLine, Roads, trace
from envs.driving.track.gates import place_gates
from envs.driving.track.grid import build_grid
from envs.driving.track.placing import corners, place_lanes, place_obstacles
from envs.driving.track.schema import TrackSpec
from envs.driving.track.starts import apron_for, check_starts, line_up, place_starts
from envs.driving.track.surface import RUN_OFF_M, rings_of, road_surface
from envs.driving.track.walls import faces_and_fixtures
from jitcore.arrays import Float64Array, RecordArray
from jitcore.records import record_dtype

TEST_SECONDS = 100.0  # the thesis's limit for 1,000 m, which sets the pace for longer tracks too
SLOWEST_MPS = 10.0
MOST_STEP_M = 3.0  # between the heights of two centre lines, where they cross
_BEYOND_M = np.outer([-1, 1], np.arange(10, RUN_OFF_M + 21, 10)).ravel()  # an open route's ends
_IS_RUN_OFF = _BEYOND_M > 0


class Track(NamedTuple):
    """A built track, with the shapes that drawing and Box2D need."""

    spec: TrackSpec
    arrays: TrackArrays
    roads: Roads
    rings: list[Float64Array]  # closed (points, 2) outlines, with the road on their left
    obstacles: RecordArray  # Body
    apron_m: float  # of road behind each open route's start

    @property
    def lines(self) -> list[CentreLine]:
        """Each route's centre line."""
        return self.roads.lines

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
    roads = trace(spec)
    if spec.laps > 1 and not any(line.is_loop for line in roads.lines):
        raise ValueError("laps: only a loop has them, and no route ends where it begins")
    cars = line_up(spec, roads, group)
    apron_m = apron_for(cars)
    surface = road_surface(roads, apron_m, spec.is_classic)
    rings, obstacles = rings_of(surface), place_obstacles(spec, roads)
    boxes = corners(obstacles)
    faces, fixtures = faces_and_fixtures(rings, obstacles, boxes)
    gates = place_gates(spec, roads, walls=faces[: len(faces) - 4 * len(obstacles)])
    starts = place_starts(cars, roads, gates)
    check_starts(spec, starts, surface, boxes)

    stations = _with_ends(roads)
    cells, nearby = build_grid(stations, faces, shapely.area(surface), shapely.length(surface))
    is_hilly = stations["z"].min() < stations["z"].max()
    if is_hilly and spec.format_version > 1:
        _check_crossings_are_level(roads.stations)
    arrays = TrackArrays(
        summary=np.array([(len(cells), is_hilly)], record_dtype(Summary)),
        faces=faces,
        fixtures=fixtures,
        cells=cells,
        nearby=nearby,
        stations=stations,
        gates=gates,
        lanes=place_lanes(spec, roads),
        starts=starts,
    )
    return Track(spec, arrays, roads, rings, obstacles, apron_m)


def _check_crossings_are_level(stations: RecordArray) -> None:
    """There are no bridges: the ground at a point has one height."""
    points = np.asarray(shapely.points(stations["x"], stations["y"]))
    one, other = shapely.STRtree(points).query(points, "dwithin", distance=STATION_M)
    steps = np.abs(stations["z"][one] - stations["z"][other])
    if steps.max() > MOST_STEP_M:
        x, y = stations[["x", "y"]][one[steps.argmax()]]
        raise ValueError(
            f"route: near ({x:.0f}, {y:.0f}) roads cross {steps.max():.0f} m apart in height,"
            " but every crossing must be level; mend the heights, or give heights=False"
        )


def _with_ends(roads: Roads) -> RecordArray:
    """Add level stations for each apron and run-off, so that the grid covers them."""
    open_routes = (~roads.table["is_loop"]).nonzero()[0]
    lines, count = roads.table.take(open_routes)[:, None], len(roads.stations)
    nearest = lines["first_station"] + _IS_RUN_OFF * lines["segments"]
    stations = roads.stations.take(np.concatenate([np.arange(count), nearest.ravel()]))
    along, ends = _IS_RUN_OFF * lines["length"] + _BEYOND_M, stations[count:]
    ends["x"], ends["y"] = roads.places(open_routes[:, None], along)[:2].reshape(2, -1)
    ends["slope"] = ends["bend"] = 0
    return stations
