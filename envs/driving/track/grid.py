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
    Station,
    TrackArrays,
)
from jitcore.arrays import Float64Array, RecordArray, UInt32Array
from jitcore.bits import WORD, lowest_bit
from jitcore.compiler import helper, kernel
from jitcore.records import records

CELL_M = 10.0
_CELL_RADIUS_M = CELL_M / math.sqrt(2)
_TOUCH_M = (
    _CELL_RADIUS_M + CAR_RADIUS_M + MAX_SPEED_MPS * TICK_S + 1.0
)  # 1 m for a contact's correction
_VERGE_M = _CELL_RADIUS_M + CELL_M / 2  # beside the road, within which a centre makes a cell
_SIGHT_M = _CELL_RADIUS_M + SENSOR_RANGE_M
_FACES_A_CELL = 32  # room enough for most tracks
_BLOCK = 16  # cells that share one list of candidate faces
_TOUCHED, _AHEAD, _BEHIND = 1, 2, 3  # a `Cell`'s lists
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
    size, used = 1 << int(2 * expected).bit_length(), 0
    while not used:
        cells, order, size = records(Cell, size), np.empty(size, np.uint32), 2 * size
        used = _claim_cells(stations, cells, np.empty(len(cells)), order)
    room = (
        np.empty((5, len(faces))),
        np.empty(len(faces), np.uint32),
        np.empty(len(faces), np.uint32),
    )
    nearby = np.empty(_FACES_A_CELL * used, np.uint32)
    while (count := _list_faces(faces, stations, cells, order[:used], *room, nearby)) < 0:
        if len(nearby) >= MAX_PAIRS:
            raise ValueError("route: its walls and obstacles are too many, too close together")
        nearby = np.empty(min(4 * len(nearby), MAX_PAIRS), np.uint32)
    return cells, nearby[:count].copy()


@kernel
def _claim_cells(
    stations: RecordArray, cells: RecordArray, distances: Float64Array, order: UInt32Array
) -> int:
    """Enter the squares around each station, and count them; 0 if that would crowd the table."""
    used = 0
    for i in range(len(stations)):
        station = stations[i]
        # Far enough for a mitred corner of the road, midway between two stations.
        reach = 1.2 * station.half_width + _VERGE_M
        for col in range(_index(station.x - reach), _index(station.x + reach) + 1):
            for row in range(_index(station.y - reach), _index(station.y + reach) + 1):
                dx, dy = _centre(col) - station.x, _centre(row) - station.y
                distance = dx * dx + dy * dy
                if distance > reach * reach:
                    continue
                place = _place(cells, len(cells), col, row)
                if cells[place].key == 0:
                    order[used], used = place, used + 1
                    if 2 * used > len(cells):
                        return 0
                elif distance >= distances[place]:
                    continue
                cells[place].key, cells[place].station = col << 24 | row, i
                distances[place] = distance
    return used


@helper
def _centre_of(cell: Cell) -> tuple[float, float]:
    return _centre(cell.key >> 24), _centre(cell.key & 0xFFFFFF)


@kernel
def _list_faces(
    faces: RecordArray,
    stations: RecordArray,
    cells: RecordArray,
    order: UInt32Array,
    shapes: Float64Array,
    numbers: UInt32Array,
    lists: UInt32Array,
    nearby: UInt32Array,
) -> int:
    """Write each cell's three lists, and give their total length; -1 if they do not fit."""
    count = candidates = 0
    for i in range(len(order)):
        if i % _BLOCK == 0:  # cells that were claimed together lie together
            candidates = _gather(faces, cells, order[i : i + _BLOCK], shapes, numbers)
        if count + candidates >= len(nearby):
            return -1
        cell = cells[order[i]]
        _choose_lists(cell, stations[cell.station], shapes, lists[:candidates])
        cell.first = count
        cell.near = count = _append(lists[:candidates], _TOUCHED, numbers, nearby, count)
        cell.ahead = count = _append(lists[:candidates], _AHEAD, numbers, nearby, count)
        cell.last = count = _append(lists[:candidates], _BEHIND, numbers, nearby, count)
    return count


@helper
def _gather(
    faces: RecordArray,
    cells: RecordArray,
    block: UInt32Array,
    shapes: Float64Array,
    numbers: UInt32Array,
) -> int:
    """Copy the faces that any of some cells may see, a field to a row, and count them."""
    x, y = _centre_of(cells[block[len(block) // 2]])
    spread, count = 0.0, 0
    for i in range(len(block)):
        other_x, other_y = _centre_of(cells[block[i]])
        spread = max(spread, (other_x - x) * (other_x - x) + (other_y - y) * (other_y - y))
    reach = math.sqrt(spread) + _SIGHT_M + 1
    for i in range(len(faces)):
        face = faces[i]
        along = abreast(face, x, y)
        if (
            _squared_gap(clearance(face, x, y), face.first - along, face.last - along)
            < reach * reach
        ):
            shapes[0, count], shapes[1, count], shapes[2, count] = face.nx, face.ny, face.offset
            shapes[3, count], shapes[4, count], numbers[count] = face.first, face.last, i
            count += 1
    return count


@helper
def _squared_gap(front: float, first: float, last: float) -> float:
    """To a face, from its clearance and how far to one side its two ends lie."""
    aside = max(max(first, -last), 0.0)
    return front * front + aside * aside


@helper
def _choose_lists(cell: Cell, station: Station, shapes: Float64Array, lists: UInt32Array) -> None:
    """Say which of a cell's lists each candidate belongs in. With no branch, it is vectorised."""
    (x, y), cos, sin = _centre_of(cell), station.cos, station.sin
    for i in range(len(lists)):
        nx, ny = shapes[0, i], shapes[1, i]
        front, along = shapes[2, i] - nx * x - ny * y, nx * y - ny * x
        first, last = shapes[3, i] - along, shapes[4, i] - along
        gap, across = _squared_gap(front, first, last), ny * cos - nx * sin
        foremost = front * (nx * cos + ny * sin) - min(first * across, last * across)
        chosen = _BEHIND if foremost < -_CELL_RADIUS_M else _AHEAD
        is_seen = (gap <= _SIGHT_M * _SIGHT_M) & (front >= -_CELL_RADIUS_M)
        lists[i] = _TOUCHED if gap < _TOUCH_M * _TOUCH_M else chosen * is_seen


@helper
def _append(
    lists: UInt32Array, wanted: int, numbers: UInt32Array, nearby: UInt32Array, count: int
) -> int:
    for first in range(0, len(lists), WORD):
        own, found = lists[first : first + WORD], 0
        for i in range(len(own)):
            found |= int(own[i] == wanted) << i
        while found:
            nearby[np.uint64(count)] = numbers[np.uint64(first + lowest_bit(found))]
            found, count = found & (found - 1), count + 1
    return count
