"""Draw a junction, a roundabout or a bottleneck from a seed. The plane's points are x + iy."""

import cmath
from collections.abc import Callable
from functools import partial
from itertools import permutations

import numpy as np

from envs.driving.arguments import BottleneckArguments, ScenarioArguments
from envs.driving.track.build import Track, build_track
from envs.driving.track.draws import as_tuples, draw_from, ends_of, one_of
from envs.driving.track.schema import Car, Route, TrackSpec
from envs.driving.track.surface import as_xy
from jitcore.arrays import ComplexArray, Float64Array, Int64Array

ARMS, ARM_SKEW_RAD = 4, np.radians(20)
FIRST_CAR_M = 10.0, 70.0  # from the junction's edge, the ring or the taper to the first car
GAP_M = 8.0, 25.0  # from each car to the one behind, so each arrives in its own time
EXIT_M = 30.0, 55.0  # from that same edge to the finish
KERB_M = 2.2  # at least, between a car's centre and the road's edge as it starts
STEP_M = 6.0  # between a route's points
# The time limit is a scenario's own seconds and so many for each car. A car alone needs about ten.
JUNCTION_S, ROUNDABOUT_S, BOTTLENECK_S, EACH_CAR_S = 20.0, 26.0, 24.0, 1.5

# From the directions of two arms, the points that lead from the end of one to the other's.
Crossing = Callable[[complex, complex], list[complex]]


def random_junction(arguments: ScenarioArguments, seed: int) -> Track:
    """Four arms that meet at a point."""
    rng = np.random.default_rng(seed)
    edge_m = rng.uniform(7, 18)  # from the middle to where turns begin

    def through(entry: complex, out: complex) -> list[complex]:
        return _curve(edge_m * entry, 0, edge_m * out)

    return _four_arms(rng, arguments, through, JUNCTION_S)


def random_roundabout(arguments: ScenarioArguments, seed: int) -> Track:
    """Four arms that meet a ring, which the routes all follow one way round."""
    rng = np.random.default_rng(seed)
    radius_m = ends_of(arguments.width)[1] / 2 + rng.uniform(5, 16)
    around = partial(_round_the_ring, radius_m, rng.uniform(6, 12), one_of((1, -1), rng))
    return _four_arms(rng, arguments, around, ROUNDABOUT_S)


def random_bottleneck(arguments: BottleneckArguments, seed: int) -> Track:
    """A road that narrows, perhaps to one side and on a bend, with a queue at each end."""
    rng = np.random.default_rng(seed)
    width_m, gap_m = draw_from(arguments.width, rng), draw_from(arguments.gap, rng)
    neck_m = rng.uniform(5, 20)  # from the middle to each taper, which ends at `edge_m`
    edge_m = neck_m + rng.uniform(12, 35)
    curvature, lean = rng.uniform(-1 / 150, 1 / 150), rng.uniform(-0.6, 0.6)
    wide = gap_m / 2 + (width_m - gap_m) / 2 * np.array([1 + lean, 1 - lean])

    routes, cars = [], []
    for route, way in enumerate((1, -1)):
        queue_m = edge_m + _queue(rng, arguments.cars)
        first = -np.ceil(queue_m[-1] / STEP_M)
        along = STEP_M * np.arange(first, (edge_m + rng.uniform(*EXIT_M)) / STEP_M + 1)
        bent = (way * along).clip(-edge_m, edge_m)
        arc = bent * np.sinc(curvature * bent / (2 * np.pi)) * np.exp(0.5j * curvature * bent)
        path = arc + (way * along - bent) * np.exp(1j * curvature * bent)
        left, right = wide[::way]
        sides = [np.interp(np.abs(along), [neck_m, edge_m], [gap_m / 2, x]) for x in (left, right)]
        widths = as_tuples(*np.round(sides, 2))
        routes.append(Route(points=_points(path), width=widths))
        offsets = rng.uniform(KERB_M - right, left - KERB_M, arguments.cars)
        cars += _cars(np.full(arguments.cars, route), -along[0] - queue_m, offsets)
    return _track(routes, cars, BOTTLENECK_S)


def _four_arms(
    rng: np.random.Generator, arguments: ScenarioArguments, crossing: Crossing, seconds: float
) -> Track:
    """A route from every arm to each of the others, and each car on one of its arm's."""
    angles = 2 * np.pi * np.arange(ARMS) / ARMS + rng.uniform(-ARM_SKEW_RAD, ARM_SKEW_RAD, ARMS)
    arms, width_m = np.exp(1j * angles).tolist(), round(draw_from(arguments.width, rng), 2)
    queues_m = [_queue(rng, arguments.cars) for _ in arms]
    exits_m = rng.uniform(*EXIT_M, ARMS)
    ways_in = [arm * _steps(queue_m[-1])[::-1] for arm, queue_m in zip(arms, queues_m, strict=True)]
    ways_out = [arm * _steps(exit_m) for arm, exit_m in zip(arms, exits_m, strict=True)]
    routes, cars = [], []
    for entry, out in permutations(range(ARMS), 2):
        middle = crossing(arms[entry], arms[out])
        path = np.concatenate([middle[0] + ways_in[entry], middle, middle[-1] + ways_out[out]])
        routes.append(Route(points=_points(path), width=width_m))
    for entry, queue_m in enumerate(queues_m):
        chosen = (ARMS - 1) * entry + rng.integers(ARMS - 1, size=arguments.cars)
        offsets = (width_m / 2 - KERB_M) * rng.uniform(-1, 1, arguments.cars)
        cars += _cars(chosen, queue_m[-1] - queue_m, offsets)
    return _track(routes, cars, seconds)


def _round_the_ring(
    radius_m: float, turn_in_m: float, way: int, entry: complex, out: complex
) -> list[complex]:
    sweep = way * cmath.phase(out / entry) % (2 * np.pi)
    joining = min(turn_in_m / radius_m, 0.4 * sweep)
    count = int((sweep - 2 * joining) * radius_m / STEP_M) + 2
    step = (sweep - 2 * joining) / (count - 1)
    ring = [entry * cmath.rect(radius_m, way * (joining + i * step)) for i in range(count)]
    way_in = _curve((radius_m + turn_in_m) * entry, radius_m * entry, ring[0])
    way_out = _curve(ring[-1], radius_m * out, (radius_m + turn_in_m) * out)
    return way_in + ring[1:-1] + way_out


def _curve(begin: complex, corner: complex, end: complex) -> list[complex]:
    """A quadratic Bezier curve, which cuts a corner."""
    shares = 0, 0.25, 0.5, 0.75, 1
    return [(1 - t) ** 2 * begin + 2 * t * (1 - t) * corner + t**2 * end for t in shares]


def _steps(length_m: float) -> Float64Array:
    """Even distances, from one step up to a length."""
    count = round(length_m / STEP_M)
    return np.arange(1, count + 1, dtype=np.float64) * (length_m / count)


def _queue(rng: np.random.Generator, cars: int) -> Float64Array:
    """How far back each car of an entry stands, the foremost first."""
    return np.array([rng.uniform(*FIRST_CAR_M), *rng.uniform(*GAP_M, cars - 1)]).cumsum()


def _points(path: ComplexArray) -> tuple[tuple[float, ...], ...]:
    return as_tuples(*as_xy(path).round(2).T)


def _cars(routes: Int64Array, along_m: Float64Array, offsets_m: Float64Array) -> list[Car]:
    places = zip(
        routes.tolist(), along_m.round(2).tolist(), offsets_m.round(2).tolist(), strict=True
    )
    return [Car(route=route, along=along, offset=offset) for route, along, offset in places]


def _track(routes: list[Route], cars: list[Car], seconds: float) -> Track:
    limit = seconds + EACH_CAR_S * len(cars)
    return build_track(
        TrackSpec(routes=tuple(routes), cars=tuple(cars), seconds=limit, format_version=2)
    )
