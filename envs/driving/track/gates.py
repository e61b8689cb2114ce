"""Checkpoints: how many a route has, and the gate across the road at each."""

import numpy as np

from envs.driving.state import Gate
from envs.driving.track.centre_line import CentreLine
from envs.driving.track.schema import Route
from jitcore.arrays import RecordArray
from jitcore.records import records

CHECKPOINTS = 10  # thesis 4.2.1
LOOP_SPACING_M = 100.0
FEWEST_ON_A_LOOP = 3  # with fewer, a car could finish without going round
CLOSEST_M = 5.0  # further than a car goes in a step
OVERHANG_M = 2.0  # past the route's own edge, for a car that cuts a corner at a junction


def count_checkpoints(route: Route, line: CentreLine) -> int:
    """In one lap."""
    fewest = FEWEST_ON_A_LOOP if line.is_loop else 1
    if route.checkpoints and route.checkpoints < fewest:
        raise ValueError(f"a loop needs at least {fewest}, not {route.checkpoints}")
    if route.checkpoints and line.length_m / route.checkpoints < CLOSEST_M:
        raise ValueError(f"they must be {CLOSEST_M:g} m apart, so {route.checkpoints} do not fit")
    if route.checkpoints or not (route.checkpoint_spacing or line.is_loop):
        return route.checkpoints or CHECKPOINTS
    return max(round(line.length_m / (route.checkpoint_spacing or LOOP_SPACING_M)), fewest)


def gates_across(line: CentreLine, count: int, laps: int) -> RecordArray:
    """A route's gates: `count` a lap, equally spaced, with the last at its end."""
    gates = records(Gate, count * laps)
    along = np.linspace(0, laps * line.length_m, len(gates) + 1)
    x, y, cos, sin = line.pose(along)
    gates["gap"], gates["along"] = np.maximum(np.hypot(np.diff(x), np.diff(y)), 1.0), along[1:]
    gates["x"], gates["y"], gates["cos"], gates["sin"] = x[1:], y[1:], cos[1:], sin[1:]
    gates["left"], gates["right"] = np.add(line.sides(along[1:]), OVERHANG_M)
    return gates


def stretch_to_walls(gates: RecordArray, line: CentreLine, walls: RecordArray) -> None:
    """A classic gate spans the whole road, which is wider than its route where routes merge."""
    x, y, cos, sin = (gates[name][:, None] for name in ("x", "y", "cos", "sin"))
    nx, ny = walls["nx"], walls["ny"]
    with np.errstate(all="ignore"):
        left = (walls["offset"] - nx * x - ny * y) / (ny * cos - nx * sin)
        along = nx * (y + left * cos) - ny * (x - left * sin)
    hits = (along >= walls["first"] - 1e-6) & (along <= walls["last"] + 1e-6)
    longest = 6 * line.stations["half_width"][0]  # or it would run on down a road that crosses here
    gates["left"] = np.min(left, axis=1, where=hits & (left > 0), initial=longest)
    gates["right"] = np.min(-left, axis=1, where=hits & (left < 0), initial=longest)
