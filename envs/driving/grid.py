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
    Track,
)
from riverworld.compiled import Array, helper, kernel, records

CELL_M = 10.0
_CELL_RADIUS_M = CELL_M / math.sqrt(2)
_TOUCH_M = _CELL_RADIUS_M + CAR_RADIUS_M + MAX_SPEED_MPS * TICK_S + 1.0  # 1 m for being shoved
_SIGHT_M = _CELL_RADIUS_M + SENSOR_RANGE_M
_ORIGIN = 1 << 20  # cells; keeps columns and rows positive


@helper
def _index(coordinate: float) -> int:
    return int(coordinate * (1 / CELL_M) + _ORIGIN)


@helper
def _centre(index: int) -> float:
    return (index - _ORIGIN + 0.5) * CELL_M


@helper
def _place(cells: Array, size: int, col: int, row: int) -> int:
    """Find a square's place in the hash table, or the free place where it would go."""
    key = col << 24 | row
    place = (key * 0x9E3779B97F4A7C1 >> 32) & (size - 1)
    while cells[place].key != key and cells[place].key != 0:
        place = (place + 1) & (size - 1)
    return place


@helper
def cell_at(track: Track, x: float, y: float) -> int:
    """Find the cell under a point. Far from the road it is a free one, with nothing nearby."""
    return _place(track.cells, track.summary[0].cells, _index(x), _index(y))


@helper
def ground(track: Track, cell: Cell, x: float, y: float) -> tuple[float, float, float]:
    """Give the height at a point in `cell`, and its gradient. The road is level from side to side."""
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


def build_grid(stations: Array, faces: Array) -> tuple[Array, Array]:
    """Make a track's `cells` and `nearby`."""
    squares = int((2 * stations["half_width"] / CELL_M + 5).sum())
    cells = records(Cell, 1 << (2 * squares).bit_length())
    while not _claim_cells(stations, cells, np.empty(len(cells))):
        cells = records(Cell, 2 * len(cells))
    _list_faces(faces, cells, np.empty(0, np.int32))  # counts into `near` and `last`
    counts = cells["near"] + cells["last"]
    cells["first"] = np.cumsum(counts) - counts
    cells["last"], cells["near"] = cells["first"] + cells["near"], cells["first"]
    nearby = np.empty(counts.sum(), np.int32)
    _list_faces(faces, cells, nearby)
    return cells, nearby


@kernel
def _claim_cells(stations: Array, cells: Array, distances: Array) -> bool:
    """Enter the squares around each station; False if that would crowd the table."""
    used = 0
    for i in range(len(stations)):
        station = stations[i]
        # Far enough for a mitred corner of the road, which reaches 1.5 half-widths.
        reach = 1.5 * station.half_width + CELL_M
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
def _list_faces(faces: Array, cells: Array, nearby: Array) -> None:
    """Advance each cell's `near` and `last` past its faces, writing them if `nearby` has room."""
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
                cell = cells[_place(cells, len(cells), col, row)]
                if cell.key == 0:
                    continue
                if len(nearby):
                    nearby[cell.near if touches else cell.last] = i
                cell.near += touches
                cell.last += not touches
