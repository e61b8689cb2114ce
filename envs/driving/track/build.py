"""Build a plan into the arrays that the kernels read, and refuse one that cannot be driven."""

from typing import NamedTuple

import numpy as np
import shapely

from envs.driving.state import (
    Body,
    Kind,
    Summary,
    TrackArrays,
)
from envs.driving.track.centre_line import MAX_LENGTH_M, CentreLine, trace
from envs.driving.track.grid import build_grid
from envs.driving.track.placing import (
    V_BACK_M,
    check_starts,
    corners,
    place_lanes,
    place_obstacles,
    starting_v,
)
from envs.driving.track.schema import TrackSpec
from envs.driving.track.walls import (
    RUN_OFF_M,
    faces_along,
    gates_across,
    road_surface,
    walls_around,
)
from jitcore.arrays import Array
from jitcore.records import records


class Track(NamedTuple):
    """A built track, with the shapes that drawing and Box2D need."""

    arrays: TrackArrays
    lines: list[CentreLine]
    rings: list[Array]  # closed (points, 2) outlines, with the road on their left
    obstacles: Array  # Body
    apron_m: float  # of road behind each start


def build_track(spec: TrackSpec, group: int) -> Track:
    """Build for `group` cars at each start. Errors name the plan's key."""
    lines = _trace_all(spec)
    starts = np.concatenate([starting_v(line, group) for line in lines], dtype=_BODY)
    apron_m = max(group // 2, 2) * V_BACK_M + 10
    surface = road_surface(lines, apron_m)
    obstacles = place_obstacles(spec, lines)
    check_starts(starts, group, surface, obstacles)

    rings = [shapely.get_coordinates(r) for r in shapely.get_rings(shapely.get_parts(surface))]
    walls, posts = walls_around(rings, first_post=len(obstacles))
    outlines = corners(obstacles)[:, ::-1]
    sides = faces_along(
        outlines.reshape(-1, 2), np.roll(outlines, -1, 1).reshape(-1, 2), Kind.OBSTACLE
    )
    sides["fixture"] = np.arange(len(sides)) // 4
    faces = np.concatenate([walls, sides], dtype=walls.dtype)

    stations = np.concatenate([line.stations for line in lines], dtype=lines[0].stations.dtype)
    with_ends = np.concatenate([stations, *map(_end_stations, lines)], dtype=stations.dtype)
    cells, nearby = build_grid(with_ends, faces)
    summary = records(Summary, 1)
    summary["cells"], summary["hilly"] = len(cells), np.ptp(stations["z"]) > 0
    gates = [gates_across(line, walls) for line in lines]
    arrays = TrackArrays(
        summary=summary,
        faces=faces,
        fixtures=np.concatenate([obstacles, posts], dtype=_BODY),
        cells=cells,
        nearby=nearby,
        stations=with_ends,
        gates=np.concatenate(gates, dtype=gates[0].dtype),
        lanes=place_lanes(spec, lines),
        starts=starts,
    )
    return Track(arrays, lines, rings, obstacles, apron_m)


_BODY = records(Body).dtype


def _trace_all(spec: TrackSpec) -> list[CentreLine]:
    lines = []
    for i, route in enumerate(spec.routes):
        try:
            lines.append(trace(route))
        except ValueError as error:
            raise ValueError(f"route[{i}].points: {error}") from None
        if sum(line.length_m for line in lines) > MAX_LENGTH_M:
            raise ValueError(
                f"route: together the routes may be {MAX_LENGTH_M:,.0f} m long at most"
            )
    return lines


def _end_stations(line: CentreLine) -> Array:
    """Level stations for the apron and the run-off, so that the grid covers them."""
    beyond = np.arange(10, RUN_OFF_M + 21, 10)
    ends = np.repeat(line.stations[[0, -1]], len(beyond))
    ends["x"], ends["y"], _, _ = line.pose(np.r_[-beyond, line.length_m + beyond])
    ends["slope"] = ends["bend"] = 0
    return ends
