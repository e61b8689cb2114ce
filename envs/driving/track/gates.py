"""Checkpoints: how many a route has, and the gate across the road at each."""

import math
from itertools import accumulate

from envs.driving.state import Gate
from envs.driving.track.centre_line import CentreLine, Roads, place
from envs.driving.track.schema import Route, TrackSpec
from envs.driving.track.spline import even_step
from jitcore.arrays import RecordArray
from jitcore.compiler import unfused_helper, unfused_kernel
from jitcore.records import records

CHECKPOINTS = 10  # thesis 4.2.1
LOOP_SPACING_M = 100.0
FEWEST_ON_A_LOOP = 3  # with fewer, a car could finish without going round
CLOSEST_M = 5.0  # further than a car goes in a step
OVERHANG_M = 2.0  # past the route's own edge, for a car that cuts a corner at a junction


def place_gates(spec: TrackSpec, roads: Roads, walls: RecordArray) -> RecordArray:
    """Each route's gates: equally spaced, with the last at its end. `roads.table` notes where."""
    counts = []
    for i, (route, line) in enumerate(zip(spec.routes, roads.lines, strict=True)):
        try:
            counts.append(_count_in_a_lap(route, line) * (spec.laps if line.is_loop else 1))
        except ValueError as error:
            raise ValueError(f"route[{i}].checkpoints: {error}") from None
    roads.table["first_gate"], roads.table["gates"] = [0, *accumulate(counts[:-1])], counts
    gates = records(Gate, sum(counts))
    _lay_gates(roads.table, roads.stations, walls, spec.laps, spec.is_classic, gates)
    return gates


def _count_in_a_lap(route: Route, line: CentreLine) -> int:
    fewest = FEWEST_ON_A_LOOP if line.is_loop else 1
    if route.checkpoints and route.checkpoints < fewest:
        raise ValueError(f"a loop needs at least {fewest}, not {route.checkpoints}")
    if route.checkpoints and line.length_m / route.checkpoints < CLOSEST_M:
        raise ValueError(f"they must be {CLOSEST_M:g} m apart, so {route.checkpoints} do not fit")
    if route.checkpoints or not (route.checkpoint_spacing or line.is_loop):
        return route.checkpoints or CHECKPOINTS
    return max(round(line.length_m / (route.checkpoint_spacing or LOOP_SPACING_M)), fewest)


@unfused_kernel
def _lay_gates(
    table: RecordArray,
    stations: RecordArray,
    walls: RecordArray,
    laps: int,
    is_classic: bool,
    gates: RecordArray,
) -> None:
    for route in range(len(table)):
        line = table[route]
        first = stations[line.first_station]
        x, y, end = first.x, first.y, line.length * (laps if line.is_loop else 1)
        for i in range(line.gates):
            gate = gates[line.first_gate + i]
            gate.along = even_step(i + 1, line.gates, end)
            gate.x, gate.y, gate.cos, gate.sin, left, right = place(line, stations, gate.along, 0.0)
            gate.left, gate.right = left + OVERHANG_M, right + OVERHANG_M
            gap, x, y = math.hypot(gate.x - x, gate.y - y), gate.x, gate.y
            gate.gap = gap if gap > 1 else 1.0
            if is_classic:  # with a limit, or it would run on down a road that crosses here
                _stretch_to_walls(gate, walls, 6 * first.half_width)


@unfused_helper
def _stretch_to_walls(gate: Gate, walls: RecordArray, longest_m: float) -> None:
    """A classic gate spans the whole road, which is wider than its route where routes merge."""
    gate.left = gate.right = longest_m
    for i in range(len(walls)):
        wall = walls[i]
        left = wall.offset - wall.nx * gate.x - wall.ny * gate.y
        left /= wall.ny * gate.cos - wall.nx * gate.sin
        along = wall.nx * (gate.y + left * gate.cos) - wall.ny * (gate.x - left * gate.sin)
        if wall.first - 1e-6 <= along <= wall.last + 1e-6:
            gate.left = left if 0 < left < gate.left else gate.left
            gate.right = -left if 0 < -left < gate.right else gate.right
