"""A file's track, as the arguments alter it."""

import numpy as np
from msgspec.structs import replace

from envs.driving.track.schema import MAX_COORDINATE_M, Route, TrackSpec


def without_obstacles(spec: TrackSpec, places: tuple[int, ...]) -> TrackSpec:
    """Leave some out, by their place in the file."""
    if any(i >= len(spec.obstacles) for i in places):
        raise ValueError(f"without_obstacles: there are {len(spec.obstacles)}, counted from 0")
    return replace(
        spec, obstacles=tuple(o for i, o in enumerate(spec.obstacles) if i not in places)
    )


def flattened(spec: TrackSpec) -> TrackSpec:
    """Put every point at height 0."""
    routes = (replace(each, points=tuple(p[:2] for p in each.points)) for each in spec.routes)
    return replace(spec, routes=tuple(routes))


def with_width(spec: TrackSpec, width_m: float) -> TrackSpec:
    """Scale the roads across, with all that is on them, until the first has this mean width."""
    first = spec.routes[0]
    now = first.sides().sum(axis=1).mean() if isinstance(first.width, tuple) else first.width
    return _widened(spec, width_m / max(float(now), 1e-9))


def scaled(spec: TrackSpec, scale: float) -> TrackSpec:
    """Scale every length. Speeds, and any time limit, stay as they are."""
    routes = tuple(
        replace(route, points=tuple(tuple(scale * x for x in point) for point in route.points))
        for route in spec.routes
    )
    if max(abs(x) for route in routes for point in route.points for x in point) > MAX_COORDINATE_M:
        raise ValueError(f"scale: it puts points over {MAX_COORDINATE_M:,} m from the origin")
    longer = replace(
        spec,
        routes=routes,
        obstacles=tuple(
            replace(o, along=o.along * scale, size=(o.size[0] * scale, o.size[1]))
            for o in spec.obstacles
        ),
        cars=tuple(replace(car, along=car.along * scale) for car in spec.cars),
        traffic=tuple(replace(t, along=t.along * scale) for t in spec.traffic),
        format_version=2,
    )
    return _widened(longer, scale)


def _widened(spec: TrackSpec, by: float) -> TrackSpec:
    return replace(
        spec,
        routes=tuple(_wider_route(route, by) for route in spec.routes),
        obstacles=tuple(
            replace(o, offset=o.offset * by, size=(o.size[0], o.size[1] * by))
            for o in spec.obstacles
        ),
        cars=tuple(replace(car, offset=car.offset * by) for car in spec.cars),
        traffic=tuple(replace(t, offset=t.offset and t.offset * by) for t in spec.traffic),
    )


def _wider_route(route: Route, by: float) -> Route:
    if isinstance(route.width, tuple):
        return replace(route, width=tuple(map(tuple, np.multiply(route.sides(), by).tolist())))
    return replace(route, width=route.width * by)
