"""Draw an open road from a seed."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from envs.driving.arguments import RandomArguments, Span
from envs.driving.track.build import Track, build_track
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
    most, shortest_m = np.max(arguments.obstacles), np.min(arguments.length)
    fitting = int(_room_for_obstacles_m(shortest_m) / LONGEST_OBSTACLE_M)
    if most > fitting:
        raise ValueError(
            f"obstacles: each needs {LONGEST_OBSTACLE_M:g} m of road to itself, so a length of"
            f" {shortest_m:g} m holds at most {fitting}, not {most}"
        )
    for spec in _specs(arguments, seed):
        track = build_track(spec, arguments.cars)
        if _far_apart(spec, np.max(arguments.curves) / RADIUS_M) or has_way_through(track):
            return track
    raise ValueError(f"obstacles: they leave no way through the track of seed {seed}; use fewer")


def draw_from(span: Span[float], rng: np.random.Generator) -> float:
    """A value between an argument's least and most."""
    low, high = sorted(span) if isinstance(span, tuple) else (span, span)
    return rng.uniform(low, high)


def _room_for_obstacles_m(length_m: float) -> float:
    return 0.97 * length_m - CLEAR_START_M


def _far_apart(spec: TrackSpec, curvature: float) -> bool:
    """Whether a car fits between any two obstacles, even on the inside of the tightest bend."""
    gaps_m = np.diff([obstacle.along for obstacle in spec.obstacles])
    shrinking = 1 - curvature * spec.routes[0].sides()[0, 0]
    return bool((gaps_m * shrinking > LONGEST_OBSTACLE_M + WAY_PAST_M).all())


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
        paths.append(branch + (trunk[-1] - branch[-1]))

    lane = width / 4 * rng.choice([1, -1])
    traffic = tuple(
        Traffic(kind="crossing", along=along, speed=speed)
        if rng.random() < 0.5
        else Traffic(kind="oncoming", along=along, speed=speed, offset=lane)
        for along, speed in rng.uniform(
            [0.3 * length, 6], [0.95 * length, 14], (arguments.traffic, 2)
        )
    )
    counts = np.atleast_1d(arguments.obstacles)
    count = int(rng.integers(counts.min(), counts.max() + 1))
    routes = tuple(Route(points=tuple(map(tuple, path.tolist())), width=width) for path in paths)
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
            turn = STEP_M * curvature * rng.uniform(0.3, 1) * rng.choice([-1, -1, 0, 1, 1])
        if abs(heading + turn) > (0.3 if step < gentle_until else MAX_TURN_RAD):
            turn = -turn
        headings[step] = heading = heading + turn
    return headings


def _heights(rng: np.random.Generator, steps: int, steepest: float) -> Float64Array:
    along = np.arange(steps + 1)[:, None] * STEP_M
    reach = rng.uniform([150, 300], [300, 700]) / (2 * np.pi)
    waves = steepest / 2 * reach * np.sin(along / reach + rng.uniform(0, 2 * np.pi, 2))
    return np.asarray(waves.sum(axis=1))


def _walk(headings: Float64Array, heights: Float64Array) -> Float64Array:
    x, y = (np.r_[0, np.cumsum(STEP_M * f(headings))] for f in (np.cos, np.sin))
    return np.column_stack([x, y, heights])


def _obstacles(
    rng: np.random.Generator, count: int, length: float, width: float, routes: int
) -> tuple[Obstacle, ...]:
    """Give each obstacle its own stretch of road."""
    stretch = _room_for_obstacles_m(length) / max(count, 1)
    alongs = CLEAR_START_M + stretch * (np.arange(count) + rng.uniform(0.2, 0.8, count))
    widest = min(width / 3, width - 2 * WAY_PAST_M + 2)
    sizes = rng.uniform([2, widest / 4], [LONGEST_OBSTACLE_M, widest], (count, 2))
    offsets = rng.uniform(-0.5, 0.5, count) * (width - sizes[:, 1])
    on = rng.integers(routes, size=count)
    return tuple(
        Obstacle(along=along, offset=offset, size=tuple(size), route=route)
        for along, offset, size, route in zip(
            alongs.tolist(), offsets.tolist(), sizes.tolist(), on.tolist(), strict=True
        )
    )
