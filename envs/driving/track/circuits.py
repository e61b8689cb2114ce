"""Draw a racing circuit from a seed: a crooked polygon with chicanes, and its corners rounded."""

import math

import numpy as np
import shapely

from envs.driving.arguments import CircuitArguments
from envs.driving.track.build import Track, build_track, suited_seconds
from envs.driving.track.draws import as_tuples, draw_from, ends_of, one_of
from envs.driving.track.schema import Route, TrackSpec
from jitcore.arrays import Array, ComplexArray, Float64Array, Int64Array

STEP_M = 4.0  # between the route's points
EDGE_M = 170.0, 330.0  # the polygon's mean edge lies between these
WIDEST_RADIUS_M = 250.0
CHICANE_EDGE_M, CHICANE_SHARE = 220.0, 0.35  # edges this long may get a chicane, and so many do
CROSSING_SHARE = 0.15  # of polygons, which are twisted into a figure of eight
GRASS_M = 3.0  # at least, between two stretches of road
GRID_M = 60.0  # of straight behind the start, for the cars
MOST_DRAWS = 500
_ZIGZAG = np.array([1.0, -1.0] * 3)
_STRETCH = 8  # points of the route that are first compared as one


def random_circuit(arguments: CircuitArguments, seed: int) -> Track:
    """Build a seed's circuit. One that runs into itself is drawn again."""
    rng = np.random.default_rng(seed)
    length_m = draw_from(arguments.length, rng)
    for _ in range(MOST_DRAWS):
        corners = _with_chicanes(rng, _polygon(rng, length_m))
        path = _rounded(rng, corners, length_m, arguments.radius)
        if path is None:
            continue
        sides = _sides(rng, len(path), *ends_of(arguments.width))
        if _keeps_apart(path, np.maximum(*sides)):
            break
    else:
        raise ValueError(f"no circuit of {length_m:.0f} m fits that width and radius")
    points, widths = as_tuples(path.real, path.imag), as_tuples(*sides)
    route = Route(points=(*points, points[0]), width=(*widths, widths[0]))
    seconds = suited_seconds(arguments.laps * ends_of(arguments.length)[1])
    spec = TrackSpec(routes=(route,), laps=arguments.laps, seconds=seconds, format_version=2)
    return build_track(spec, arguments.cars)


def _polygon(rng: np.random.Generator, length_m: float) -> ComplexArray:
    """Corners as x + iy: the concave hull of some points, whose inlets make hairpins."""
    count = max(round(length_m / rng.uniform(*EDGE_M)), 6)
    scatter = shapely.multipoints(np.array([1, rng.uniform(0.3, 1)]) * rng.random((count, 2)))
    hull = shapely.concave_hull(scatter, ratio=rng.uniform(0, 0.3))
    corners = shapely.get_coordinates(hull).view(np.complex128)[:-1, 0][:: one_of((1, -1), rng)]
    if rng.random() < CROSSING_SHARE:
        half = len(corners) // 2
        corners[:half] = corners[:half][::-1].copy()
    return corners * (length_m / float(np.abs(_edges(corners)).sum()))


def _edges(corners: ComplexArray) -> ComplexArray:
    """From each corner to the next."""
    return _from(corners, 1) - corners


def _from(values: Array, first: int) -> Array:
    """Go round from another place: `np.roll(values, -first)`, in a tenth of the time."""
    return np.concatenate([values[first:], values[:first]])


def _with_chicanes(rng: np.random.Generator, corners: ComplexArray) -> ComplexArray:
    """On some long edges, step aside and back, once or several times over."""
    kept = []
    for corner, edge in zip(corners.tolist(), _edges(corners).tolist(), strict=True):
        kept.append(corner)
        if abs(edge) < CHICANE_EDGE_M or rng.random() > CHICANE_SHARE:
            continue
        steps = rng.uniform(0.6, 1.4, rng.integers(2, 6)) * rng.uniform(20, 70)
        along = np.array([rng.uniform(0.15, 0.6) * abs(edge), *steps]).cumsum()
        along = along[along < 0.85 * abs(edge)]
        aside = one_of((1, -1), rng) * rng.uniform(0.15, 0.9) * steps.mean() * _ZIGZAG
        aside[0], aside[2::2] = 0, aside[2::2] * rng.uniform(-1, 0.5)
        kept += (corner + edge / abs(edge) * (along + 1j * aside[: len(along)])).tolist()
    return np.array(kept)


def _rounded(
    rng: np.random.Generator, corners: ComplexArray, length_m: float, least_m: float
) -> ComplexArray | None:
    """Points along straights and arcs, from a start on a straight. None if they do not fit."""
    wishes = least_m * (WIDEST_RADIUS_M / least_m) ** rng.uniform(-0.15, 1, len(corners)).clip(0)
    while len(corners) > 3:
        edges = _edges(corners)
        turns = np.angle(edges / _from(edges, -1))
        reach = np.abs(np.tan(turns / 2)) + 1e-9  # from a corner to its arc's ends, for each metre
        room = np.abs(edges) / (reach + _from(reach, 1))  # as a radius, for an edge's two arcs
        most = np.minimum(room, _from(room, -1))
        if most.min() < least_m:  # drop the sharper corner of the tightest edge
            pair = (room.argmin() + np.arange(2)) % len(corners)
            worst = pair[reach[pair].argmax()]
            corners, wishes = np.delete(corners, worst), np.delete(wishes, worst)
            continue
        radii = np.minimum(wishes, most)
        arcs = radii * np.abs(turns)
        straights = np.abs(edges) - radii * reach - _from(radii * reach, 1)
        stretch = length_m / (arcs.sum() + straights.sum())
        if abs(stretch - 1) < 0.002:
            return _walk(rng, turns, arcs, straights)
        corners = corners * stretch
    return None


def _walk(
    rng: np.random.Generator, turns: Float64Array, arcs: Float64Array, straights: Float64Array
) -> ComplexArray | None:
    """Follow each corner's arc and then its straight, heading along x at the start."""
    if not (roomy := np.flatnonzero(straights > 2 * GRID_M)).size:
        return None
    main = rng.choice(roomy, p=straights[roomy] / straights[roomy].sum())
    turns, arcs, straights = (_from(x, main + 1) for x in (turns, arcs, straights))
    ends, headings = np.zeros((2, 2 * len(turns) + 1))
    ends[1:], headings[1:] = np.array([arcs, straights]).T.cumsum(), turns.cumsum().repeat(2)
    count = round(ends[-1] / STEP_M)
    fine = (np.arange(4 * count) + 0.5) * ends[-1] / (4 * count)
    moves = np.exp(1j * np.interp(fine, ends, headings)) * ends[-1] / len(fine)
    path = np.cumsum(moves - moves.mean())[::4]  # less what sampling left of a gap at the join
    path = _from(path, -round(rng.uniform(GRID_M, straights[-1] - GRID_M) / STEP_M))
    return np.asarray(path - path[0])


def _sides(rng: np.random.Generator, points: int, least_m: float, most_m: float) -> Float64Array:
    """A row of distances to each edge, left and right, which swell and shrink round the lap."""
    steps = np.arange(points)
    cycles = rng.integers(1, round(points * STEP_M / 150), (2, 4, 1))
    phases = np.exp(1j * rng.uniform(0, 2 * np.pi, cycles.shape))
    waves = np.exp(2j * np.pi / points * steps).take(cycles * steps % points) * phases
    swell, lean = waves.imag.sum(axis=1) / 4
    widths = (rng.uniform(least_m, most_m) + rng.uniform(0, 5) * swell).clip(least_m, most_m)
    return np.asarray([widths * (0.5 + 0.1 * lean), widths * (0.5 - 0.1 * lean)])


def _keeps_apart(path: ComplexArray, reach_m: Float64Array) -> bool:
    """Whether the road comes near itself only to cross, well clear of the start."""
    furthest_m = 2 * reach_m.max() + GRASS_M
    one, other = _close_pairs(path, furthest_m, least_steps=math.pi * furthest_m / STEP_M)
    meet = np.abs(path[one] - path[other]) < reach_m[one] + reach_m[other] + GRASS_M
    one, other, edges = one[meet], other[meet], _edges(path)
    squarely = np.abs(np.sin(np.angle(edges[one] / edges[other]))) > 0.6
    return bool((squarely & (np.abs(path[one]) > GRID_M)).all())


def _close_pairs(
    path: ComplexArray, distance_m: float, least_steps: float
) -> tuple[Int64Array, Int64Array]:
    """Pairs of points that are far apart along the lap, among them all that are near in space."""
    count, each = len(path), np.arange(_STRETCH)
    firsts = path[::_STRETCH]
    near = np.abs(firsts[:, None] - firsts) < distance_m + 2.1 * (_STRETCH - 1) * STEP_M
    one, other = _STRETCH * np.array(near.nonzero())
    matters = _steps_apart(one, other, count) > least_steps - _STRETCH
    one = ((one[matters, None] + each) % count).repeat(_STRETCH)
    other = np.tile((other[matters, None] + each) % count, _STRETCH).ravel()
    far = _steps_apart(one, other, count) > least_steps
    return one[far], other[far]


def _steps_apart(one: Int64Array, other: Int64Array, count: int) -> Int64Array:
    steps: Int64Array = np.abs(one - other)
    return np.minimum(steps, count - steps)
