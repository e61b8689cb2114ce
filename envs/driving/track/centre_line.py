"""A route's centre line: a smooth curve through its points, sampled at even steps."""

import math
from typing import NamedTuple

import numpy as np

from envs.driving.state import SENSOR_RANGE_M, Station
from envs.driving.track.schema import Route
from jitcore.arrays import Float64Array, RecordArray
from jitcore.records import records

CLASSIC_STATION_M = 10.0  # chords this long stray 12 cm from a bend of 100 m radius
STATION_M = 4.0  # and these 18 cm from a hairpin of 11 m
MIN_LENGTH_M, MAX_LENGTH_M = 50.0, 50_000.0
MAX_SLOPE = 0.5  # steeper than the engine can climb
_FINE_M = 2.0  # the step at which the curve's length is measured


class CentreLine(NamedTuple):
    """Evenly spaced `Station`s along one route. A loop's last repeats its first."""

    stations: RecordArray  # Station
    length_m: float  # of one lap, if it is a loop
    is_loop: bool

    @property
    def spacing_m(self) -> float:
        """The distance between two stations."""
        return self.length_m / (len(self.stations) - 1)

    def pose(
        self, along_m: Float64Array | float, offset_m: Float64Array | float = 0.0
    ) -> tuple[Float64Array, ...]:
        """Give x, y, cos and sin at places on the road. Past an open end it runs straight on."""
        x, y, cos, sin = self._at(along_m, "x", "y", "cos", "sin")
        norm = np.maximum(np.hypot(cos, sin), 1e-12)
        cos, sin = cos / norm, sin / norm
        beyond = 0 if self.is_loop else along_m - np.clip(along_m, 0, self.length_m)
        return x + beyond * cos - offset_m * sin, y + beyond * sin + offset_m * cos, cos, sin

    def sides(self, along_m: Float64Array | float) -> tuple[Float64Array, ...]:
        """The distances from the centre line to the left edge, and to the right."""
        return self._at(along_m, "left", "right")

    def edges(self, along_m: Float64Array) -> Float64Array:
        """The (3, places, 2) points of the left edge, the right edge and the centre line."""
        left, right = self.sides(along_m)
        x, y, _, _ = self.pose(along_m, np.array([left, -right, np.zeros_like(left)]))
        return np.stack([x, y], axis=-1)

    def _at(self, along_m: Float64Array | float, *names: str) -> tuple[Float64Array, ...]:
        inside = np.mod(along_m, self.length_m) if self.is_loop else along_m
        steps, known = inside / self.spacing_m, np.arange(len(self.stations))
        return tuple(np.asarray(np.interp(steps, known, self.stations[name])) for name in names)


def trace(route: Route, is_classic: bool) -> CentreLine:
    """Sample a route. A point without a height is at height 0."""
    is_loop, sides = route.is_loop, route.sides()
    points = np.array([(*point, 0.0)[:3] for point in route.points])
    if is_loop:
        points[-1], sides[-1] = points[0], sides[0]
    chords = np.hypot(*np.diff(points[:, :2], axis=0).T)
    is_new = np.r_[True, chords > 1e-3]  # and not a repeat of the point before
    points, sides, chords = points[is_new], sides[is_new], chords[is_new[1:]]
    if not MIN_LENGTH_M <= chords.sum() <= MAX_LENGTH_M:
        raise ValueError(
            f"a route must be {MIN_LENGTH_M:.0f} to {MAX_LENGTH_M:,.0f} m long,"
            f" not {chords.sum():,.0f}"
        )
    knots = np.r_[0, np.cumsum(chords)]
    fine = np.linspace(0, knots[-1], math.ceil(knots[-1] / _FINE_M) + 1)
    path = _hermite(knots, points, _tangents(knots, points, is_loop), fine)
    distance = np.r_[0, np.cumsum(np.hypot(*np.diff(path[:, :2], axis=0).T))]
    length = float(distance[-1])
    # A narrow road can bend more tightly, so it gets shorter pieces.
    longest_m = min(CLASSIC_STATION_M, sides[0].sum()) if is_classic else STATION_M
    along = np.linspace(0, length, math.ceil(length / longest_m) + 1)

    stations = records(Station, len(along))
    for axis, name in enumerate("xyz"):
        stations[name] = np.interp(along, distance, path[:, axis])
    among_knots = np.interp(along, distance, fine)
    stations["left"], stations["right"] = (np.interp(among_knots, knots, x) for x in sides.T)
    stations["half_width"] = np.maximum(stations["left"], stations["right"])
    heading = np.arctan2(_change(stations["y"], is_loop), _change(stations["x"], is_loop))
    stations["cos"], stations["sin"] = np.cos(heading), np.sin(heading)
    if stations["z"].any():
        _add_slopes(stations, along[1], is_loop)
    return CentreLine(stations, length, is_loop)


def _add_slopes(stations: RecordArray, spacing_m: float, is_loop: bool) -> None:
    stations["slope"] = _change(stations["z"], is_loop) / spacing_m
    stations["bend"] = _change(stations["slope"], is_loop) / spacing_m
    sight = math.ceil(SENSOR_RANGE_M / spacing_m)
    windows = np.arange(len(stations))[:, None] + np.arange(-sight, sight + 1)
    bends = np.abs(stations["bend"]).take(windows, mode="wrap" if is_loop else "clip")
    stations["ruggedness"] = bends.max(axis=1)
    steepest = np.abs(stations["slope"]).argmax()
    if abs(stations["slope"][steepest]) > MAX_SLOPE:
        raise ValueError(f"the slope {steepest * spacing_m:.0f} m along is over {MAX_SLOPE:.0%}")


def _change(values: Float64Array, is_loop: bool) -> Float64Array:
    """The rate of change at each station, for each step."""
    change: Float64Array = np.gradient(values)
    if is_loop:
        change[0] = change[-1] = (values[1] - values[-2]) / 2
    return change


def _tangents(knots: Float64Array, points: Float64Array, is_loop: bool) -> Float64Array:
    if not is_loop:
        return np.asarray(np.gradient(points, knots, axis=0))
    around = np.r_[knots[-2] - knots[-1], knots, knots[-1] + knots[1]]
    return np.asarray(np.gradient(np.vstack([points[-2], points, points[1]]), around, axis=0))[1:-1]


def _hermite(
    knots: Float64Array, points: Float64Array, tangents: Float64Array, at: Float64Array
) -> Float64Array:
    """Evaluate a cubic Hermite spline. Importing SciPy's would double an environment's start-up."""
    i = np.minimum(np.searchsorted(knots, at, side="right") - 1, len(knots) - 2)
    span = (knots[i + 1] - knots[i])[:, None]
    t = (at - knots[i])[:, None] / span
    rise = points[i + 1] - points[i]
    early, late = span * tangents[i] - rise, rise - span * tangents[i + 1]
    return np.asarray(points[i] + t * (rise + (1 - t) * ((1 - t) * early + t * late)))
