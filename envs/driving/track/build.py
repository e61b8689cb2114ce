"""Build a track into the arrays that the kernels read, and refuse one that cannot be driven."""

from typing import NamedTuple

import numpy as np
import shapely

from envs.driving.state import (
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
    place_starts,
)
from envs.driving.track.schema import TrackSpec
from envs.driving.track.walls import (
    RUN_OFF_M,
    faces_along,
    gates_across,
    road_surface,
    walls_around,
)
from jitcore.arrays import Float64Array, RecordArray
from jitcore.records import records

CHECKPOINTS = 10  # thesis 4.2.1


class Track(NamedTuple):
    """A built track, with the shapes that drawing and Box2D need."""

    arrays: TrackArrays
    lines: list[CentreLine]
    rings: list[Float64Array]  # closed (points, 2) outlines, with the road on their left
    obstacles: RecordArray  # Body
    apron_m: float  # of road behind each start


def build_track(
    spec: TrackSpec, groups: tuple[int, ...], checkpoints: tuple[int, ...] | None = None
) -> Track:
    """Build a track. An error names the key of `spec` that is at fault.

    Args:
        spec: The track as its author wrote it.
        groups: How many cars start on each route.
        checkpoints: How many each route has; the thesis's ten unless given.
    """
    lines, checkpoints = _trace_all(spec), checkpoints or (CHECKPOINTS,) * len(groups)
    starts = place_starts(lines, groups, checkpoints)
    apron_m = max(max(groups) // 2, 2) * V_BACK_M + 10
    surface = road_surface(lines, apron_m)
    obstacles = place_obstacles(spec, lines)
    check_starts(starts, surface, obstacles)

    rings = [shapely.get_coordinates(r) for r in shapely.get_rings(shapely.get_parts(surface))]
    walls, posts = walls_around(rings, first_post=len(obstacles))
    faces = np.concatenate([walls, _sides_of(obstacles)], dtype=walls.dtype)

    stations = np.concatenate([line.stations for line in lines], dtype=lines[0].stations.dtype)
    with_ends = np.concatenate([stations, *map(_end_stations, lines)], dtype=stations.dtype)
    cells, nearby = build_grid(with_ends, faces)
    summary = records(Summary, 1)
    summary["cells"], summary["hilly"] = len(cells), np.ptp(stations["z"]) > 0
    gates = [
        gates_across(line, walls, count) for line, count in zip(lines, checkpoints, strict=True)
    ]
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
    return Track(arrays, lines, rings, obstacles, apron_m)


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
