"""The CPPN's inputs for every pair of a source and a target, without listing the pairs."""

from typing import NamedTuple

import numpy as np

from hyperneat.substrates.substrate import Substrate
from jitcore.arrays import Float32Array, Float64Array, Int64Array, UInt32Array

# What a slot's value depends on: the source's x or y, and the target. A MIXED value is no sum of a
# part for the source and a part for the target.
X, Y, SOURCE, TARGET, MIXED = 1, 2, 3, 4, 8
MOST_PLANES = 256  # an axis with more distinct values is not worth the memory


class Queries(NamedTuple):
    """Slot `i` of the query (s, t) is `by_source[i, s] + by_target[i, t]`, unless it is mixed."""

    by_source: Float32Array  # (slots, sources)
    by_target: Float32Array  # (slots, targets)
    depends: UInt32Array  # (slots,)
    distances: Float32Array  # (sources, targets); no rows if the CPPN lacks that input
    # A mixed value that depends on X alone runs for one source of each x, and likewise Y.
    visits: UInt32Array  # those sources for X, then those for Y, then all sources
    ends: Int64Array  # visits[ends[axes - 1] : ends[axes]] are those for X, Y or SOURCE
    planes: UInt32Array  # (sources, 4): where a source finds a value that depends on those axes


def build_queries(substrate: Substrate, sources: Float64Array, targets: Float64Array) -> Queries:
    """Fill the slots of the CPPN's inputs."""
    (x1, y1), (x2, y2) = sources.T, targets.T
    planes = np.zeros((len(sources), 4), np.uint32)
    (x, x_visits), (y, y_visits) = _share(x1, planes, X), _share(y1, planes, Y)
    visits = [[], x_visits, y_visits, range(len(sources))]
    parts: list[tuple[Float64Array | float, Float64Array | float, int]] = []
    if substrate.absolute:
        parts += [(x1, 0, x), (y1, 0, y), (0, x2, TARGET), (0, y2, TARGET)]
    if substrate.delta:
        parts += [(x1, -x2, x | TARGET), (y1, -y2, y | TARGET)]
    distances = np.zeros((0, len(targets)), np.float32)
    if substrate.distance:
        distances = np.hypot(x1[:, None] - x2, y1[:, None] - y2).astype(np.float32)
        parts.append((0, 0, SOURCE | TARGET | MIXED))
    parts.append((substrate.cppn_bias, 0, 0))
    return Queries(
        by_source=np.array([np.broadcast_to(part[0], x1.shape) for part in parts], np.float32),
        by_target=np.array([np.broadcast_to(part[1], x2.shape) for part in parts], np.float32),
        depends=np.array([part[2] for part in parts], np.uint32),
        distances=distances,
        visits=np.array([source for each in visits for source in each], np.uint32),
        ends=np.cumsum([len(each) for each in visits]),
        planes=planes,
    )


def _share(coordinates: Float64Array, planes: UInt32Array, axis: int) -> tuple[int, list[int]]:
    """Fill a column of `planes`. Give what reading the coordinate depends on, and the visits."""
    _, firsts, numbers = np.unique(coordinates, return_index=True, return_inverse=True)
    if len(firsts) > MOST_PLANES:
        return SOURCE, []
    planes[:, axis] = numbers
    return axis, firsts.tolist()
