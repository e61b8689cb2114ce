"""The walls around the road and the sides of obstacles, as faces that cars can see and hit."""

import math

import numpy as np

from envs.driving.state import Body, Face, Kind
from jitcore.arrays import Float64Array, Int64Array, RecordArray
from jitcore.compiler import unfused_helper, unfused_kernel
from jitcore.records import copy_records, records

SHARP_CORNER = math.sin(math.radians(15))  # a wall that juts by more could pierce a car's side


def faces_and_fixtures(
    rings: list[Float64Array], obstacles: RecordArray, boxes: Float64Array
) -> tuple[RecordArray, RecordArray]:
    """The walls and then the obstacles' sides; and the obstacles and then the posts.

    A post, of no size, stands on each corner of a wall that juts into the road. `boxes` has
    the obstacles' corners.
    """
    points, sizes = np.concatenate(rings), np.array([len(ring) - 1 for ring in rings])
    walls = len(points) - len(rings)
    faces, fixtures = (
        records(Face, walls + 4 * len(obstacles)),
        records(Body, walls + len(obstacles)),
    )
    copy_records(obstacles, fixtures[: len(obstacles)])
    count = _lay_faces(points, sizes, boxes, faces, fixtures)
    return faces, fixtures.take(np.arange(count))


@unfused_kernel
def _lay_faces(
    points: Float64Array,
    sizes: Int64Array,
    boxes: Float64Array,
    faces: RecordArray,
    fixtures: RecordArray,
) -> int:
    """Give the number of fixtures."""
    first, count = 0, len(boxes)
    for ring in range(len(sizes)):
        own, size = points[first + ring :], sizes[ring]
        for i in range(size):
            _set_face(faces[first + i], own, i, i + 1, Kind.WALL.value, -1)
        for i in range(size):
            before, face = faces[first + (i if i else size) - 1], faces[first + i]
            sin = before.nx * face.ny - before.ny * face.nx
            cos = before.nx * face.nx + before.ny * face.ny
            if sin < -SHARP_CORNER or (sin < 0 and cos < 0):
                post = fixtures[count]
                post.x, post.y, post.cos = own[i, 0], own[i, 1], 1.0
                before.fixture, face.fixture = count, count if face.fixture < 0 else face.fixture
                count += 1
        first += size
    for i in range(4 * len(boxes)):  # clockwise, to have the road on their left
        box, begin = i >> 2, 3 - (i & 3)
        _set_face(faces[first + i], boxes[box], begin, (begin + 3) & 3, Kind.OBSTACLE.value, box)
    return count


@unfused_helper
def _set_face(
    face: Face, points: Float64Array, begin: int, end: int, kind: int, fixture: int
) -> None:
    """Make a face from an edge that has the road on its left."""
    x, y = points[begin, 0], points[begin, 1]
    dx, dy = points[end, 0] - x, points[end, 1] - y
    length = math.hypot(dx, dy)
    dx, dy = dx / length, dy / length
    face.nx, face.ny, face.kind, face.fixture = dy, -dx, kind, fixture
    face.offset, face.first = dy * x - dx * y, dx * x + dy * y
    face.last = face.first + length
