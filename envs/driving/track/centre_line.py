"""The routes' centre lines, as evenly spaced stations, and places along them."""

import math
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from envs.driving.state import Station
from envs.driving.track import spline
from envs.driving.track.schema import MAX_WIDTH_M, MIN_WIDTH_M, TrackSpec
from envs.driving.track.spline import Line
from jitcore.arrays import Float64Array, RecordArray
from jitcore.compiler import unfused_helper, unfused_kernel
from jitcore.records import records

CLASSIC_STATION_M = 10.0  # chords this long stray 12 cm from a bend of 100 m radius
STATION_M = 4.0  # and these 18 cm from a hairpin of 11 m
MIN_LENGTH_M, MAX_LENGTH_M = 50.0, 50_000.0
MAX_SLOPE = 0.5  # steeper than the engine can climb
_MOST_SAMPLES = int(2 * MAX_LENGTH_M / spline.FINE_M)


class CentreLine(NamedTuple):
    """One route's `Station`s. A loop's last repeats its first."""

    stations: RecordArray  # Station
    length_m: float  # of one lap, if it is a loop
    is_loop: bool

    @property
    def spacing_m(self) -> float:
        """The distance between two stations."""
        return self.length_m / (len(self.stations) - 1)


class Roads(NamedTuple):
    """Every route of a track, in arrays that they share, and one by one."""

    table: RecordArray  # (routes,) Line
    stations: RecordArray  # Station, route after route
    lines: list[CentreLine]

    def places(self, route: ArrayLike, along_m: ArrayLike, offset_m: ArrayLike = 0) -> Float64Array:
        """Stack what `place` gives, for arguments that broadcast together."""
        rows = np.empty((6, *np.broadcast(route, along_m, offset_m).shape))
        rows[0], rows[1], rows[2] = route, along_m, offset_m
        _place_all(self.table, self.stations, rows.reshape(6, -1))
        return rows


@unfused_kernel
def _place_all(table: RecordArray, stations: RecordArray, rows: Float64Array) -> None:
    for i in range(rows.shape[1]):
        found = place(table[int(rows[0, i])], stations, rows[1, i], rows[2, i])
        for row in range(6):
            rows[row, i] = found[row]


@unfused_helper
def place(line: Line, stations: RecordArray, along_m: float, offset_m: float) -> tuple[float, ...]:
    """Give x, y, cos and sin there, and the centre line's distances to the left and right edges.

    Past an open end, the road runs straight on.
    """
    inside = along_m % line.length if line.is_loop else max(along_m, 0.0)
    beyond = 0.0 if line.is_loop else along_m - min(inside, line.length)
    steps = inside / line.spacing
    behind = min(int(steps), line.segments)
    a = stations[line.first_station + behind]
    b, share = stations[line.first_station + behind + (behind < line.segments)], steps - behind
    x, y = a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share
    cos, sin = a.cos + (b.cos - a.cos) * share, a.sin + (b.sin - a.sin) * share
    norm = max(math.hypot(cos, sin), 1e-12)
    cos, sin = cos / norm, sin / norm
    left, right = a.left + (b.left - a.left) * share, a.right + (b.right - a.right) * share
    x, y = x + beyond * cos - offset_m * sin, y + beyond * sin + offset_m * cos
    return x, y, cos, sin, left, right


def trace(spec: TrackSpec) -> Roads:
    """Sample every route. A point without a height is at height 0."""
    table, knots = _knots_of(spec)
    widths = knots[:, spline.LEFT] + knots[:, spline.RIGHT]
    if spec.format_version > 1:
        _check_widths(table, widths.round(9))
    # A narrow road can bend more tightly, so it gets shorter pieces.
    longest_m = np.minimum(widths[table["first_knot"]], CLASSIC_STATION_M)
    samples = np.empty((_MOST_SAMPLES, spline.SAMPLE_COLUMNS))
    spline.measure(table, knots, samples)
    _check_lengths(table)

    table["segments"] = np.ceil(table["length"] / (longest_m if spec.is_classic else STATION_M))
    table["spacing"] = table["length"] / table["segments"]
    edges = [0, *accumulate((table["segments"] + 1).tolist())]
    table["first_station"], stations = edges[:-1], records(Station, edges[-1])
    spline.lay_stations(table, knots, samples, stations)
    each = zip(edges, edges[1:], table["length"].tolist(), table["is_loop"].tolist(), strict=False)
    roads = Roads(table, stations, [CentreLine(stations[a:b], *rest) for a, b, *rest in each])
    if np.abs(stations["slope"]).max() > MAX_SLOPE:
        _refuse_slope(roads.lines)
    return roads


def _knots_of(spec: TrackSpec) -> tuple[RecordArray, Float64Array]:
    routes, table = spec.routes, records(Line, len(spec.routes))
    table["is_loop"] = [route.is_loop for route in routes]
    table["knots"] = counts = [len(route.points) for route in routes]
    table["first_knot"] = [0, *accumulate(counts[:-1])]
    knots = np.zeros((sum(counts), spline.KNOT_COLUMNS))
    points = [point for route in routes for point in route.points]
    is_given = np.arange(3) < np.fromiter(map(len, points), int)[:, None]
    knots[:, :3][is_given] = np.fromiter(chain.from_iterable(points), float)
    knots[:, spline.LEFT : spline.RIGHT + 1] = np.concatenate([route.sides() for route in routes])
    return table, knots


def _check_widths(table: RecordArray, widths: Float64Array) -> None:
    for knot in ((widths < MIN_WIDTH_M) | (widths > MAX_WIDTH_M)).nonzero()[0][:1]:
        route = np.count_nonzero(table["first_knot"] <= knot) - 1
        raise ValueError(
            f"route[{route}].width: a road must be {MIN_WIDTH_M} to {MAX_WIDTH_M} m wide,"
            f" not {widths[knot]:.3g} as at point {knot - table['first_knot'][route]}"
        )


def _check_lengths(table: RecordArray) -> None:
    for route, chords_m in enumerate(table["chords"].tolist()):
        if not MIN_LENGTH_M <= round(chords_m, 9) <= MAX_LENGTH_M:
            raise ValueError(
                f"route[{route}].points: a route must be {MIN_LENGTH_M:.0f} to"
                f" {MAX_LENGTH_M:,.0f} m long, not {chords_m:,.0f}"
            )
    if sum(table["length"].tolist()) > MAX_LENGTH_M:
        raise ValueError(f"route: together the routes may be {MAX_LENGTH_M:,.0f} m long at most")


def _refuse_slope(lines: list[CentreLine]) -> None:
    for route, line in enumerate(lines):
        slopes = np.abs(line.stations["slope"])
        if slopes.max() > MAX_SLOPE:
            raise ValueError(
                f"route[{route}].points: the slope {slopes.argmax() * line.spacing_m:.0f} m along"
                f" is over {MAX_SLOPE:.0%}"
            )
