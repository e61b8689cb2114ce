"""The walls around the road, as faces that cars can see and hit."""

import numpy as np

from envs.driving.state import Body, Face, Kind
from jitcore.arrays import Float64Array, RecordArray
from jitcore.records import records

SHARP_CORNER = np.sin(np.radians(15))  # a wall that juts by more could pierce a car's side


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
