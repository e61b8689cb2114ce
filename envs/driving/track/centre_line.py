"""A route's centre line: a smooth curve through its points, sampled at even steps."""

import math
from typing import NamedTuple

import numpy as np

from envs.driving.state import SENSOR_RANGE_M, Station
from envs.driving.track.schema import Route
from jitcore.arrays import Float64Array, RecordArray
from jitcore.records import records

STATION_M = 10.0  # chords this long stray 12 cm from a bend of 100 m radius
MIN_LENGTH_M, MAX_LENGTH_M = 50.0, 50_000.0
MAX_SLOPE = 0.5  # steeper than the engine can climb
_FINE_M = 2.0  # the step at which the curve's length is measured


class CentreLine(NamedTuple):
    """Evenly spaced `Station`s along one route."""

    stations: RecordArray  # Station
    length_m: float

    @property
    def spacing_m(self) -> float:
        """The distance between two stations."""
        return self.length_m / (len(self.stations) - 1)

    @property
    def half_width_m(self) -> float:
        """The distance from the centre line to either edge."""
        return float(self.stations["half_width"][0])

    def pose(
        self, along_m: Float64Array | float, offset_m: Float64Array | float = 0.0
    ) -> tuple[Float64Array, ...]:
        """Give x, y, cos and sin at places on the road. Past either end it runs straight on."""
        inside = np.clip(along_m, 0, self.length_m)
        steps, known = inside / self.spacing_m, np.arange(len(self.stations))
        x, y, cos, sin = (
            np.interp(steps, known, self.stations[k]) for k in ("x", "y", "cos", "sin")
        )
        norm, beyond = np.maximum(np.hypot(cos, sin), 1e-12), along_m - inside
        cos, sin = cos / norm, sin / norm
        return x + beyond * cos - offset_m * sin, y + beyond * sin + offset_m * cos, cos, sin


def trace(route: Route) -> CentreLine:
    """Sample a route. A point without a height is at height 0."""
    points = np.array([(*point, 0.0)[:3] for point in route.points])
    chords = np.hypot(*np.diff(points[:, :2], axis=0).T)
    points, chords = points[np.r_[True, chords > 1e-3]], chords[chords > 1e-3]  # repeated points
    if not MIN_LENGTH_M <= chords.sum() <= MAX_LENGTH_M:
        raise ValueError(
            f"a route must be {MIN_LENGTH_M:.0f} to {MAX_LENGTH_M:,.0f} m long,"
            f" not {chords.sum():,.0f}"
        )
    knots = np.r_[0, np.cumsum(chords)]
    tangents = np.gradient(points, knots, axis=0)
    fine = np.linspace(0, knots[-1], math.ceil(knots[-1] / _FINE_M) + 1)
    path = _hermite(knots, points, tangents, fine)
    distance = np.r_[0, np.cumsum(np.hypot(*np.diff(path[:, :2], axis=0).T))]
    length = float(distance[-1])
    # A narrow road can bend more tightly, so it gets shorter pieces.
    along = np.linspace(0, length, math.ceil(length / min(STATION_M, route.width)) + 1)

    stations = records(Station, len(along))
    for axis, name in enumerate("xyz"):
        stations[name] = np.interp(along, distance, path[:, axis])
    heading = np.arctan2(np.gradient(stations["y"]), np.gradient(stations["x"]))
    stations["cos"], stations["sin"] = np.cos(heading), np.sin(heading)
    stations["slope"] = np.gradient(stations["z"], along[1])
    stations["bend"] = np.gradient(stations["slope"], along[1])
    if stations["bend"].any():
        sight = math.ceil(SENSOR_RANGE_M / along[1])
        windows = np.arange(len(along))[:, None] + np.arange(-sight, sight + 1)
        stations["ruggedness"] = np.abs(stations["bend"]).take(windows, mode="clip").max(axis=1)
    stations["half_width"] = route.width / 2
    steepest = np.abs(stations["slope"]).argmax()
    if abs(stations["slope"][steepest]) > MAX_SLOPE:
        raise ValueError(f"the slope {along[steepest]:.0f} m along is over {MAX_SLOPE:.0%}")
    return CentreLine(stations, length)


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
