"""A sparse grid over a track: what is near a point, and how high the ground is there."""

import math

import numpy as np

from envs.driving.state import (
    CAR_RADIUS_M,
    MAX_SPEED_MPS,
    SENSOR_RANGE_M,
    TICK_S,
    Cell,
    Face,
    TrackArrays,
)
from jitcore.arrays import Float64Array, RecordArray, UInt32Array
from jitcore.compiler import helper, kernel
from jitcore.records import records

CELL_M = 10.0
_CELL_RADIUS_M = CELL_M / math.sqrt(2)
_TOUCH_M = (
    _CELL_RADIUS_M + CAR_RADIUS_M + MAX_SPEED_MPS * TICK_S + 1.0
)  # 1 m for a contact's correction
_VERGE_M = _CELL_RADIUS_M + CELL_M / 2  # beside the road, within which a centre makes a cell
_SIGHT_M = _CELL_RADIUS_M + SENSOR_RANGE_M
_FACES_A_CELL = 12  # room enough for most tracks, over all the table's places
MAX_PAIRS = 50_000_000
_ORIGIN = 1 << 20  # cells; keeps columns and rows positive


@helper
def _index(coordinate: float) -> int:
    return int(coordinate * (1 / CELL_M) + _ORIGIN)


@helper
def _centre(index: int) -> float:
    return (index - _ORIGIN + 0.5) * CELL_M


@helper
def _place(cells: RecordArray, size: int, col: int, row: int) -> int:
    """Find a square's place in the hash table, or the free place where it would go."""
    key = np.int64(col << 24 | row)  # so that the product wraps, uncompiled too
    place = int(key * 0x9E3779B97F4A7C1 >> 32) & (size - 1)
    while cells[place].key != key and cells[place].key != 0:
        place = (place + 1) & (size - 1)
    return place


@helper
def cell_at(track: TrackArrays, x: float, y: float) -> int:
    """Find the cell under a point. Far from the road it is a free one, with nothing nearby."""
    return _place(track.cells, track.summary[0].cells, _index(x), _index(y))


@helper
def ground(track: TrackArrays, cell: Cell, x: float, y: float) -> tuple[float, float, float]:
    """Give the height at a point in `cell`, and its gradient. A road has no camber."""
    station = track.stations[cell.station]
    along = (x - station.x) * station.cos + (y - station.y) * station.sin
    slope = station.slope + station.bend * along
    height = station.z + (station.slope + slope) / 2 * along
    return height, slope * station.cos, slope * station.sin


@helper
def clearance(face: Face, x: float, y: float) -> float:
    """How far a point is in front of a face's line."""
    return face.offset - face.nx * x - face.ny * y


@helper
def abreast(face: Face, x: float, y: float) -> float:
    """Where a point lies along a face's line, in the measure of `first` and `last`."""
    return face.nx * y - face.ny * x


def build_grid(
    stations: RecordArray, faces: RecordArray, area_m2: float, perimeter_m: float
) -> tuple[RecordArray, UInt32Array]:
    """Make the `cells` and `nearby` of a road of this size."""
    expected = (1.2 * area_m2 + _VERGE_M * perimeter_m) / CELL_M**2
    cells = records(Cell, 1 << int(2 * expected).bit_length())
    while not _claim_cells(stations, cells, np.empty(len(cells))):
        cells = records(Cell, 2 * len(cells))
    pairs = np.empty((_FACES_A_CELL * len(cells), 2), np.uint32)
    count = _pair_up(faces, stations, cells, pairs)
    if count > MAX_PAIRS:
        raise ValueError("route: its walls and obstacles are too many, too close together")
    if count > len(pairs):
        _pair_up(faces, stations, cells, pairs := np.empty((count, 2), np.uint32))
    nearby = np.empty(count, np.uint32)
    _file_pairs(pairs[:count], np.zeros(3 * len(cells), np.uint32), cells, nearby)
    return cells, nearby


@kernel
def _claim_cells(stations: RecordArray, cells: RecordArray, distances: Float64Array) -> bool:
    """Enter the squares around each station; False if that would crowd the table."""
    used = 0
    for i in range(len(stations)):
        station = stations[i]
        # Far enough for a mitred corner of the road, midway between two stations.
        reach = 1.2 * station.half_width + _VERGE_M
        for col in range(_index(station.x - reach), _index(station.x + reach) + 1):
            for row in range(_index(station.y - reach), _index(station.y + reach) + 1):
                distance = (_centre(col) - station.x) ** 2 + (_centre(row) - station.y) ** 2
                if distance > reach**2:
                    continue
                place = _place(cells, len(cells), col, row)
                if cells[place].key == 0:
                    used += 1
                    if 2 * used > len(cells):
                        return False
                elif distance >= distances[place]:
                    continue
                cells[place].key, cells[place].station = col << 24 | row, i
                distances[place] = distance
    return True


@kernel
def _pair_up(
    faces: RecordArray, stations: RecordArray, cells: RecordArray, pairs: UInt32Array
) -> int:
    """Count the (list, face) pairs, and write those that fit. Each cell has three lists."""
    count = 0
    for i in range(len(faces)):
        face = faces[i]
        middle, reach = (face.first + face.last) / 2, (face.last - face.first) / 2 + _SIGHT_M
        x, y = face.nx * face.offset - face.ny * middle, face.ny * face.offset + face.nx * middle
        for col in range(_index(x - reach), _index(x + reach) + 1):
            for row in range(_index(y - reach), _index(y + reach) + 1):
                front = clearance(face, _centre(col), _centre(row))
                along = abreast(face, _centre(col), _centre(row))
                distance = front**2 + max(face.first - along, along - face.last, 0.0) ** 2
                touches = distance < _TOUCH_M**2
                if not touches and (distance > _SIGHT_M**2 or front < -_CELL_RADIUS_M):
                    continue
                place = _place(cells, len(cells), col, row)
                if cells[place].key == 0:
                    continue
                station = stations[cells[place].station]
                nx, ny = (
                    face.nx * station.cos + face.ny * station.sin,
                    face.ny * station.cos - face.nx * station.sin,
                )
                foremost = front * nx - min((face.first - along) * ny, (face.last - along) * ny)
                if count < len(pairs):
                    behind = foremost < -_CELL_RADIUS_M
                    pairs[count, 0], pairs[count, 1] = 3 * place + (0 if touches else 1 + behind), i
                count += 1
    return count


@kernel
def _file_pairs(
    pairs: UInt32Array, ends: UInt32Array, cells: RecordArray, nearby: UInt32Array
) -> None:
    """Sort the faces into their lists, by counting."""
    for i in range(len(pairs)):
        ends[pairs[i, 0]] += 1
    total = 0
    for i in range(len(ends)):
        ends[i], total = total, total + ends[i]
    for i in range(len(cells)):
        cells[i].first = ends[3 * i]
    for i in range(len(pairs)):
        nearby[ends[pairs[i, 0]]] = pairs[i, 1]
        ends[pairs[i, 0]] += 1
    for i in range(len(cells)):
        cells[i].near, cells[i].ahead, cells[i].last = ends[3 * i], ends[3 * i + 1], ends[3 * i + 2]
