"""Draw a racing circuit from a seed: a crooked polygon with chicanes, and its corners rounded."""

import math

import numpy as np
import shapely

from envs.driving.arguments import CircuitArguments
from envs.driving.track.build import Track, build_track, pairs_within, suited_seconds
from envs.driving.track.generators import draw_from
from envs.driving.track.schema import Route, TrackSpec
from jitcore.arrays import ComplexArray, Float64Array

STEP_M = 4.0  # between the route's points
EDGE_M = 170.0, 330.0  # the polygon's mean edge lies between these
WIDEST_RADIUS_M = 250.0
CHICANE_EDGE_M, CHICANE_SHARE = 220.0, 0.35  # edges this long may get a chicane, and so many do
CROSSING_SHARE = 0.15  # of polygons, which are twisted into a figure of eight
GRASS_M = 3.0  # at least, between two stretches of road
GRID_M = 60.0  # of straight behind the start, for the cars
MOST_DRAWS = 500


def random_circuit(arguments: CircuitArguments, seed: int) -> Track:
    """Build a seed's circuit. One that runs into itself is drawn again."""
    rng = np.random.default_rng(seed)
    length_m = draw_from(arguments.length, rng)
    for _ in range(MOST_DRAWS):
        corners = _with_chicanes(rng, _polygon(rng, length_m))
        path = _rounded(rng, corners, length_m, arguments.radius)
        if path is None:
            continue
        sides = _sides(rng, len(path), np.min(arguments.width), np.max(arguments.width))
        if _keeps_apart(path, sides.max(axis=1)):
            break
    else:
        raise ValueError(f"no circuit of {length_m:.0f} m fits that width and radius")
    closed = np.r_[: len(path), 0]
    route = Route(
        points=tuple(zip(path.real[closed].tolist(), path.imag[closed].tolist(), strict=True)),
        width=tuple(map(tuple, sides[closed].tolist())),
    )
    seconds = suited_seconds(arguments.laps * np.max(arguments.length))
    spec = TrackSpec(routes=(route,), laps=arguments.laps, seconds=seconds, format_version=2)
    return build_track(spec, arguments.cars)


def _polygon(rng: np.random.Generator, length_m: float) -> ComplexArray:
    """Corners as x + iy: the concave hull of some points, whose inlets make hairpins."""
    count = max(round(length_m / rng.uniform(*EDGE_M)), 6)
    scatter = shapely.multipoints(rng.uniform(0, [1, rng.uniform(0.3, 1)], (count, 2)))
    hull = shapely.concave_hull(scatter, ratio=rng.uniform(0, 0.3))
    corners = shapely.get_coordinates(hull).view(np.complex128)[:-1, 0][:: rng.choice([1, -1])]
    if rng.random() < CROSSING_SHARE:
        half = len(corners) // 2
        corners[:half] = corners[:half][::-1].copy()
    return corners * (length_m / float(np.abs(_edges(corners)).sum()))


def _edges(corners: ComplexArray) -> ComplexArray:
    """From each corner to the next."""
    return np.roll(corners, -1) - corners


def _with_chicanes(rng: np.random.Generator, corners: ComplexArray) -> ComplexArray:
    """On some long edges, step aside and back, once or several times over."""
    kept = []
    for corner, edge in zip(corners.tolist(), _edges(corners).tolist(), strict=True):
        kept.append(corner)
        if abs(edge) < CHICANE_EDGE_M or rng.random() > CHICANE_SHARE:
            continue
        steps = rng.uniform(0.6, 1.4, rng.integers(2, 6)) * rng.uniform(20, 70)
        along = np.cumsum(np.r_[rng.uniform(0.15, 0.6) * abs(edge), steps])
        along = along[along < 0.85 * abs(edge)]
        aside = rng.choice([1, -1]) * rng.uniform(0.15, 0.9) * steps.mean() * (-1) ** np.r_[:6]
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
        turns = np.angle(edges / np.roll(edges, 1))
        reach = np.abs(np.tan(turns / 2)) + 1e-9  # from a corner to its arc's ends, for each metre
        room = np.abs(edges) / (reach + np.roll(reach, -1))  # as a radius, for an edge's two arcs
        most = np.minimum(room, np.roll(room, 1))
        if most.min() < least_m:  # drop the sharper corner of the tightest edge
            pair = (room.argmin() + np.arange(2)) % len(corners)
            worst = pair[reach[pair].argmax()]
            corners, wishes = np.delete(corners, worst), np.delete(wishes, worst)
            continue
        radii = np.minimum(wishes, most)
        arcs = radii * np.abs(turns)
        straights = np.abs(edges) - radii * reach - np.roll(radii * reach, -1)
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
    turns, arcs, straights = (np.roll(x, -main - 1) for x in (turns, arcs, straights))
    ends = np.r_[0, np.cumsum(np.column_stack([arcs, straights]))]
    headings = np.r_[0, np.repeat(np.cumsum(turns), 2)]
    count = round(ends[-1] / STEP_M)
    fine = (np.arange(4 * count) + 0.5) * ends[-1] / (4 * count)
    moves = np.exp(1j * np.interp(fine, ends, headings)) * ends[-1] / len(fine)
    path = np.cumsum(moves - moves.mean())[::4]  # less what sampling left of a gap at the join
    path = np.roll(path, round(rng.uniform(GRID_M, straights[-1] - GRID_M) / STEP_M))
    return np.asarray(path - path[0])


def _sides(rng: np.random.Generator, points: int, least_m: float, most_m: float) -> Float64Array:
    """The distances to the left and right edges, which swell and shrink round the lap."""
    phase = 2 * np.pi * np.arange(points)[:, None] / points
    cycles = rng.integers(1, round(points * STEP_M / 150), (2, 1, 4))
    swell, lean = np.sin(cycles * phase + rng.uniform(0, 2 * np.pi, cycles.shape)).mean(axis=2)
    widths = (rng.uniform(least_m, most_m) + rng.uniform(0, 5) * swell).clip(least_m, most_m)
    return np.asarray(widths[:, None] * (0.5 + 0.1 * lean[:, None] * [1, -1]))


def _keeps_apart(path: ComplexArray, reach_m: Float64Array) -> bool:
    """Whether the road comes near itself only to cross, well clear of the start."""
    furthest_m = 2 * reach_m.max() + GRASS_M
    one, other = pairs_within(path.real, path.imag, furthest_m)
    steps = np.minimum((one - other) % len(path), (other - one) % len(path))
    meet = np.abs(path[one] - path[other]) < reach_m[one] + reach_m[other] + GRASS_M
    meet &= steps * STEP_M > math.pi * furthest_m
    headings = np.angle(_edges(path))
    squarely = np.abs(np.sin(headings[one] - headings[other])) > 0.6
    return bool((squarely & (np.abs(path[one]) > GRID_M))[meet].all())
