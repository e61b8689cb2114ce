"""Draw an open road from a seed."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from envs.driving.arguments import RandomArguments
from envs.driving.track.build import Track, build_track
from envs.driving.track.draws import as_tuples, draw_from, ends_of, one_of, pairs_from
from envs.driving.track.passage import has_way_through
from envs.driving.track.schema import Obstacle, Route, TrackSpec, Traffic
from jitcore.arrays import Float64Array

STEP_M = 25.0  # between a route's points
RADIUS_M = 100.0  # of the tightest bend at `curves` 1
MAX_TURN_RAD = 1.4  # from the first heading, so that a road never meets itself
STEEPEST = 0.15  # the slope at `hills` 1
BRANCH_RADIUS_M = 120.0
CLEAR_START_M = 60.0
WAY_PAST_M = 5.0  # every obstacle leaves at least this much road on one side
LONGEST_OBSTACLE_M = 6.0
MOST_DRAWS = 500  # of one track's obstacles; at the very densest, nine in ten close a narrow road


def random_track(arguments: RandomArguments, seed: int) -> Track:
    """Build a seed's track. If its obstacles close the road, they are drawn again."""
    most, shortest_m = ends_of(arguments.obstacles)[1], ends_of(arguments.length)[0]
    fitting = int(_room_for_obstacles_m(shortest_m) / LONGEST_OBSTACLE_M)
    if most > fitting:
        raise ValueError(
            f"obstacles: each needs {LONGEST_OBSTACLE_M:g} m of road to itself, so a length of"
            f" {shortest_m:g} m holds at most {fitting}, not {most}"
        )
    for spec in _specs(arguments, seed):
        track = build_track(spec, arguments.cars)
        if _far_apart(spec, ends_of(arguments.curves)[1] / RADIUS_M) or has_way_through(track):
            return track
    raise ValueError(f"obstacles: they leave no way through the track of seed {seed}; use fewer")


def _room_for_obstacles_m(length_m: float) -> float:
    return 0.97 * length_m - CLEAR_START_M


def _far_apart(spec: TrackSpec, curvature: float) -> bool:
    """Whether a car fits between any two obstacles, even on the inside of the tightest bend."""
    gap_m = min((b.along - a.along for a, b in pairwise(spec.obstacles)), default=math.inf)
    shrinking = 1 - curvature * spec.routes[0].sides().item(0)
    return bool(gap_m * shrinking > LONGEST_OBSTACLE_M + WAY_PAST_M)


def _specs(arguments: RandomArguments, seed: int) -> Iterator[TrackSpec]:
    """One road, with one draw of obstacles after another."""
    rng = np.random.default_rng(seed)
    draw = partial(draw_from, rng=rng)
    steps, width = round(draw(arguments.length) / STEP_M), draw(arguments.width)
    length = steps * STEP_M
    join = int(steps * rng.uniform(0.35, 0.55)) if arguments.merges else 0
    headings = _headings(rng, steps, draw(arguments.curves) / RADIUS_M, gentle_until=join)
    heights = _heights(rng, steps, draw(arguments.hills) * STEEPEST)
    trunk = _walk(headings, heights)
    paths = [trunk]
    for side in rng.permutation([1, -1])[: arguments.merges]:
        # A branch is the trunk, peeled away to one side from the join back to its start.
        back_m = np.maximum(join - np.arange(steps), 0) * STEP_M
        peel = np.minimum(back_m / BRANCH_RADIUS_M, rng.uniform(0.7, 0.9))
        lift = rng.uniform(-0.5, 0.5) * np.ptp(heights) * (np.r_[back_m, 0] / back_m[0]) ** 3
        branch = _walk(headings - side * peel, heights + lift)
        paths.append(branch + (trunk - branch)[:, -1:])

    lane = width / 4 * one_of((1, -1), rng)
    traffic = tuple(
        Traffic(kind="crossing", along=along, speed=speed)
        if rng.random() < 0.5
        else Traffic(kind="oncoming", along=along, speed=speed, offset=lane)
        for along, speed in pairs_from(
            (0.3 * length, 0.95 * length), (6, 14), arguments.traffic, rng
        )
    )
    fewest, most = ends_of(arguments.obstacles)
    count = int(rng.integers(fewest, most + 1))
    routes = tuple(Route(points=as_tuples(*path), width=width) for path in paths)
    for _ in range(MOST_DRAWS):
        obstacles = _obstacles(rng, count, length, width, len(routes))
        yield TrackSpec(routes=routes, obstacles=obstacles, traffic=traffic)


def _headings(
    rng: np.random.Generator, steps: int, curvature: float, gentle_until: int
) -> Float64Array:
    """Join arcs and straights of random lengths."""
    headings, heading, turn, left = np.zeros(steps), 0.0, 0.0, 1
    for step in range(1, steps):
        if (left := left - 1) == 0:
            left = int(rng.integers(2, 9))
            turn = STEP_M * curvature * rng.uniform(0.3, 1) * one_of((-1, -1, 0, 1, 1), rng)
        if abs(heading + turn) > (0.3 if step < gentle_until else MAX_TURN_RAD):
            turn = -turn
        headings[step] = heading = heading + turn
    return headings


def _heights(rng: np.random.Generator, steps: int, steepest: float) -> Float64Array:
    along = np.arange(steps + 1)[:, None] * STEP_M
    reach = np.array([rng.uniform(150, 300), rng.uniform(300, 700)]) / (2 * np.pi)
    waves = steepest / 2 * reach * np.sin(along / reach + rng.uniform(0, 2 * np.pi, 2))
    return np.asarray(waves.sum(axis=1))


def _walk(headings: Float64Array, heights: Float64Array) -> Float64Array:
    """Give the rows x, y and z."""
    path = np.zeros((3, len(heights)))
    path[0, 1:], path[1, 1:] = ((STEP_M * f(headings)).cumsum() for f in (np.cos, np.sin))
    path[2] = heights
    return path


def _obstacles(
    rng: np.random.Generator, count: int, length: float, width: float, routes: int
) -> tuple[Obstacle, ...]:
    """Give each obstacle its own stretch of road."""
    stretch = _room_for_obstacles_m(length) / max(count, 1)
    alongs = CLEAR_START_M + stretch * (np.arange(count) + rng.uniform(0.2, 0.8, count))
    widest = min(width / 3, width - 2 * WAY_PAST_M + 2)
    sizes = pairs_from((2, LONGEST_OBSTACLE_M), (widest / 4, widest), count, rng)
    shares = rng.uniform(-0.5, 0.5, count)
    on = rng.integers(routes, size=count)
    return tuple(
        Obstacle(along=along, offset=share * (width - size[1]), size=size, route=route)
        for along, share, size, route in zip(
            alongs.tolist(), shares.tolist(), sizes, on.tolist(), strict=True
        )
    )
