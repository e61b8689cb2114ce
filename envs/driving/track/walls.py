"""The road's surface, the walls around it, and the gates across it."""

import numpy as np
import shapely

from envs.driving.state import (
    SENSOR_RANGE_M,
    Body,
    Face,
    Gate,
    Kind,
)
from envs.driving.track.centre_line import CentreLine
from jitcore.arrays import Float64Array, RecordArray
from jitcore.records import records

RUN_OFF_M = SENSOR_RANGE_M + 10  # road past the finish, so that no sensor sees its end
SHARP_CORNER = np.sin(np.radians(15))  # a wall that juts by more could pierce a car's side
# Sensing costs a time for each wall in range, so walls may cut a bend by this share of the road's
# width: half a metre on the ten tracks, which makes their walls about 20 m long.
WALL_TOLERANCE, MAX_FACE_M = 1 / 60, 40.0


def road_surface(lines: list[CentreLine], apron_m: float) -> shapely.Geometry:
    """The union of the routes, each with its apron and its run-off."""
    strips = []
    for line in lines:
        along = np.r_[-apron_m, np.linspace(0, line.length_m, len(line.stations))]
        x, y, _, _ = line.pose(np.r_[along, line.length_m + RUN_OFF_M])
        centre = shapely.LineString(np.column_stack([x, y]))
        strips.append(
            centre.buffer(line.half_width_m, cap_style="flat", join_style="mitre", mitre_limit=1.1)
        )
    surface = shapely.union_all(strips) if len(strips) > 1 else strips[0]
    tolerance_m = WALL_TOLERANCE * 2 * min(line.half_width_m for line in lines)
    surface = shapely.segmentize(shapely.simplify(surface, tolerance_m), MAX_FACE_M)
    return shapely.orient_polygons(surface)


def faces_along(begin: Float64Array, end: Float64Array, kind: Kind) -> RecordArray:
    """Make faces from edges that have the road on their left."""
    faces = records(Face, len(begin))
    length = np.hypot(*(end - begin).T)
    dx, dy = (end - begin).T / length
    faces["nx"], faces["ny"], faces["kind"], faces["fixture"] = dy, -dx, kind, -1
    faces["offset"] = dy * begin[:, 0] - dx * begin[:, 1]
    faces["first"] = dx * begin[:, 0] + dy * begin[:, 1]
    faces["last"] = faces["first"] + length
    return faces


def walls_around(rings: list[Float64Array], first_post: int) -> tuple[RecordArray, RecordArray]:
    """Make the walls, and a post of no size on each corner that juts into the road."""
    begin = np.concatenate([ring[:-1] for ring in rings])
    walls = faces_along(begin, np.concatenate([ring[1:] for ring in rings]), Kind.WALL)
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


def gates_across(line: CentreLine, walls: RecordArray, count: int) -> RecordArray:
    """A route's gates, equally spaced, with the last at its end."""
    gates = records(Gate, count)
    x, y, cos, sin = line.pose(np.linspace(0, line.length_m, count + 1))
    gates["gap"] = np.maximum(np.hypot(np.diff(x), np.diff(y)), 1.0)
    gates["x"], gates["y"], gates["cos"], gates["sin"] = x[1:], y[1:], cos[1:], sin[1:]
    # Where routes merge the road is wider than any one of them, so cast a ray to each wall.
    x, y, cos, sin = (values[1:, None] for values in (x, y, cos, sin))
    nx, ny = walls["nx"], walls["ny"]
    with np.errstate(all="ignore"):
        left = (walls["offset"] - nx * x - ny * y) / (ny * cos - nx * sin)
        along = nx * (y + left * cos) - ny * (x - left * sin)
    hits = (along >= walls["first"] - 1e-6) & (along <= walls["last"] + 1e-6)
    longest = 6 * line.half_width_m  # or it would run on down a road that crosses here
    gates["left"] = np.min(left, axis=1, where=hits & (left > 0), initial=longest)
    gates["right"] = np.min(-left, axis=1, where=hits & (left < 0), initial=longest)
    return gates
