"""Kernels that pass a smooth curve through each route's points, and sample it at even steps.

They are unfused because a straight road of a round length lies within one rounding of having a
station more, which would then depend on the processor.
"""

import math

from envs.driving.state import SENSOR_RANGE_M
from jitcore.arrays import Float64Array, RecordArray
from jitcore.compiler import unfused_helper, unfused_kernel

FINE_M = 2.0  # the step at which a curve's length is measured
REPEAT_M = 1e-3  # a point this near the one before is dropped
# The columns of a table of knots. After x, y and z come the distances to the two edges, the sum of
# the chords so far, and the tangent's x, y and z.
LEFT, RIGHT, CHORDS, TANGENT, KNOT_COLUMNS = 3, 4, 5, 6, 9
# Those of the fine samples: x, y and z, the same measure of chords, and the length of the curve.
AMONG_KNOTS, DISTANCE, SAMPLE_COLUMNS = 3, 4, 5


class Line:
    """Where one route's parts lie in the arrays that all routes share."""

    is_loop: bool
    first_knot: int
    knots: int
    first_sample: int
    samples: int
    first_station: int
    segments: int  # it has one station more
    first_gate: int
    gates: int  # laps included
    chords: float  # m
    length: float  # m, of one lap
    spacing: float  # m between stations


@unfused_kernel
def measure(lines: RecordArray, all_knots: Float64Array, samples: Float64Array) -> None:
    """Find each curve and its length, which is infinite if `samples` has no room left for it."""
    used = 0
    for route in range(len(lines)):
        line = lines[route]
        _drop_repeats(line, all_knots[line.first_knot :])
        line.first_sample, line.samples = used, math.ceil(line.chords / FINE_M) + 1
        line.length = math.inf
        if line.knots > 1 and used + line.samples <= len(samples):
            _set_tangents(line, all_knots[line.first_knot :])
            _follow(line, all_knots[line.first_knot :], samples[used:])
            used += line.samples


@unfused_helper
def _drop_repeats(line: Line, knots: Float64Array) -> None:
    for column in range(CHORDS if line.is_loop else 0):
        knots[line.knots - 1, column] = knots[0, column]
    kept, x, y = 1, knots[0, 0], knots[0, 1]
    line.chords = knots[0, CHORDS] = 0.0
    for i in range(1, line.knots):
        chord, x, y = math.hypot(knots[i, 0] - x, knots[i, 1] - y), knots[i, 0], knots[i, 1]
        if chord > REPEAT_M:
            for column in range(CHORDS):
                knots[kept, column] = knots[i, column]
            line.chords = knots[kept, CHORDS] = line.chords + chord
            kept += 1
    line.knots = kept


@unfused_helper
def _set_tangents(line: Line, knots: Float64Array) -> None:
    """Those of a parabola through each point and its neighbours; at an open end, the chord's."""
    last, is_even = line.knots - 1, True
    for i in range(last):
        is_even &= knots[i + 1, CHORDS] - knots[i, CHORDS] == knots[1, CHORDS]
    for i in range(line.knots):
        before, after = i - 1 if i else last - 1, i + 1 if i < last else 1
        back = knots[before + 1, CHORDS] - knots[before, CHORDS]
        on = knots[after, CHORDS] - knots[after - 1, CHORDS]
        for axis in range(3):
            a, b, c = knots[before, axis], knots[i, axis], knots[after, axis]
            if not line.is_loop and (i == 0 or i == last):
                slope = (b - a) / back if i else (c - b) / on
            elif is_even:
                slope = (c - a) / (2 * on)
            else:
                slope = -on / (back * (back + on)) * a + (on - back) / (back * on) * b
                slope += back / (on * (back + on)) * c
            knots[i, TANGENT + axis] = slope


@unfused_helper
def _follow(line: Line, knots: Float64Array, samples: Float64Array) -> None:
    """Sample a cubic Hermite spline finely, and add up its length."""
    i, line.length = 0, 0.0
    for k in range(line.samples):
        at = samples[k, AMONG_KNOTS] = even_step(k, line.samples - 1, line.chords)
        i = _piece(knots, CHORDS, line.knots, i, at)
        span = knots[i + 1, CHORDS] - knots[i, CHORDS]
        t = (at - knots[i, CHORDS]) / span
        for axis in range(3):
            rise = knots[i + 1, axis] - knots[i, axis]
            early = span * knots[i, TANGENT + axis] - rise
            late = rise - span * knots[i + 1, TANGENT + axis]
            samples[k, axis] = knots[i, axis] + t * (rise + (1 - t) * ((1 - t) * early + t * late))
        if k:
            dx, dy = samples[k, 0] - samples[k - 1, 0], samples[k, 1] - samples[k - 1, 1]
            line.length += math.hypot(dx, dy)
        samples[k, DISTANCE] = line.length


@unfused_kernel
def lay_stations(
    lines: RecordArray, all_knots: Float64Array, all_samples: Float64Array, everyone: RecordArray
) -> None:
    """Fill in each line's stations."""
    for route in range(len(lines)):
        line = lines[route]
        knots, samples = all_knots[line.first_knot :], all_samples[line.first_sample :]
        stations, i, k = everyone[line.first_station :], 0, 0
        for place in range(line.segments + 1):
            station, along = stations[place], even_step(place, line.segments, line.length)
            k = _piece(samples, DISTANCE, line.samples, k, along)
            station.x = _between(samples, k, DISTANCE, along, 0)
            station.y = _between(samples, k, DISTANCE, along, 1)
            station.z = _between(samples, k, DISTANCE, along, 2)
            at = _between(samples, k, DISTANCE, along, AMONG_KNOTS)
            i = _piece(knots, CHORDS, line.knots, i, at)
            station.left = _between(knots, i, CHORDS, at, LEFT)
            station.right = _between(knots, i, CHORDS, at, RIGHT)
            station.half_width = station.left if station.left > station.right else station.right
        _add_headings_and_slopes(line, stations)


@unfused_helper
def _add_headings_and_slopes(line: Line, stations: RecordArray) -> None:
    count, is_hilly = line.segments + 1, False
    for i in range(count):
        a, b, steps = _neighbours(line, i)
        before, after = stations[a], stations[b]
        heading = math.atan2((after.y - before.y) / steps, (after.x - before.x) / steps)
        stations[i].cos, stations[i].sin = math.cos(heading), math.sin(heading)
        stations[i].slope = (after.z - before.z) / steps / line.spacing
        is_hilly |= stations[i].slope != 0
    sight = math.ceil(SENSOR_RANGE_M / line.spacing)
    for i in range(count if is_hilly else 0):
        a, b, steps = _neighbours(line, i)
        before, after = stations[a], stations[b]
        stations[i].bend = (after.slope - before.slope) / steps / line.spacing
        for seen in range(i - sight, i + sight + 1):
            if line.is_loop or 0 <= seen < count:
                near = stations[seen if 0 <= seen < count else seen % count]
                if abs(stations[i].bend) > near.ruggedness:
                    near.ruggedness = abs(stations[i].bend)


@unfused_helper
def _neighbours(line: Line, i: int) -> tuple[int, int, int]:
    """The stations from which to take a rate of change, and the steps between them."""
    if line.is_loop and (i == 0 or i == line.segments):
        return line.segments - 1, 1, 2
    before, after = i - (i > 0), i + (i < line.segments)
    return before, after, after - before


@unfused_helper
def even_step(step: int, steps: int, end: float) -> float:
    """One value of `np.linspace(0, end, steps + 1)`."""
    return end if step == steps else step * (end / steps)


@unfused_helper
def _piece(table: Float64Array, column: int, rows: int, row: int, value: float) -> int:
    """From `row` on, the pair of rows whose `column` spans a value."""
    while row < rows - 2 and table[row + 1, column] <= value:
        row += 1
    return row


@unfused_helper
def _between(table: Float64Array, row: int, known: int, value: float, wanted: int) -> float:
    """Interpolate one column by another, from a row to the next."""
    if value >= table[row + 1, known]:
        return float(table[row + 1, wanted])
    rise = table[row + 1, wanted] - table[row, wanted]
    slope = rise / (table[row + 1, known] - table[row, known])
    return float(slope * (value - table[row, known]) + table[row, wanted])
