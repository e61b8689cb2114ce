"""The track file: its tables, their limits, and reading one. See docs/files.md."""

import math
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, field
from msgspec.structs import replace

from envs.driving.arguments import Laps, Seconds
from inputcheck.files import read_toml
from inputcheck.values import Fields, checked
from jitcore.arrays import Float64Array

MAX_FILE_BYTES, MAX_POINTS, MAX_COORDINATE_M = 2_000_000, 20_000, 100_000
MIN_WIDTH_M, MAX_WIDTH_M = 4, 200
JOIN_M = 1.0  # a route whose ends are this near each other is a loop
BUILT_IN = Path(__file__).parent.parent / "tracks"

Coordinate = Annotated[float, Meta(ge=-MAX_COORDINATE_M, le=MAX_COORDINATE_M)]
Point = Annotated[tuple[Coordinate, ...], Meta(min_length=2, max_length=3)]
Width = Annotated[float, Meta(ge=MIN_WIDTH_M, le=MAX_WIDTH_M)]
Reach = Annotated[float, Meta(ge=0, le=MAX_WIDTH_M)]
LeftAndRight = Annotated[tuple[Reach, ...], Meta(min_length=2, max_length=2)]
Along = Annotated[float, Meta(ge=0, le=100_000)]
Offset = Annotated[float, Meta(ge=-200, le=200)]
Side = Annotated[float, Meta(ge=0.1, le=200)]
RouteIndex = Annotated[int, Meta(ge=0)]


class Route(Fields, frozen=True, kw_only=True):
    """The way from one start to its finish: x, y and perhaps a height at each point, in metres."""

    points: Annotated[tuple[Point, ...], Meta(min_length=2, max_length=MAX_POINTS)]
    width: Width | tuple[Width | LeftAndRight, ...] = 30.0  # one for all, or one for each point
    checkpoints: Annotated[int, Meta(ge=1, le=1000)] | None = None  # in each lap
    checkpoint_spacing: Annotated[float, Meta(ge=10, le=100_000)] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.width, tuple) and len(self.width) != len(self.points):
            raise ValueError(f"it has {len(self.points)} points, but {len(self.width)} widths")
        if self.checkpoints and self.checkpoint_spacing:
            raise ValueError("give checkpoints or checkpoint_spacing, not both")

    @property
    def is_loop(self) -> bool:
        """Whether its ends meet."""
        return math.dist((*self.points[0], 0.0)[:3], (*self.points[-1], 0.0)[:3]) <= JOIN_M

    def sides(self) -> Float64Array:
        """The (points, 2) distances from the centre line to the left and to the right edge."""
        if not isinstance(self.width, tuple):
            return np.full((len(self.points), 2), self.width / 2)
        pairs = [x if isinstance(x, tuple) else (x / 2, x / 2) for x in self.width]
        return np.fromiter(chain.from_iterable(pairs), float, 2 * len(pairs)).reshape(-1, 2)


class Car(Fields, frozen=True, kw_only=True):
    """One car, which starts `along` metres down a route and `offset` to its left."""

    route: RouteIndex = 0
    along: Along = 0.0
    offset: Offset = 0.0


class Obstacle(Fields, frozen=True, kw_only=True):
    """A box `along` metres down a route and `offset` to its left, of `size` (length, width)."""

    along: Along
    offset: Offset = 0.0
    size: tuple[Side, Side] = (4.0, 6.0)
    route: RouteIndex = 0


class Traffic(Fields, frozen=True, kw_only=True):
    """A scripted vehicle, which starts or crosses `along` metres down a route."""

    kind: Literal["oncoming", "crossing"]
    along: Along
    speed: Annotated[float, Meta(gt=0, le=40)] = 12.0
    offset: Offset | None = None  # oncoming traffic keeps to the middle of the left half
    route: RouteIndex = 0


class TrackSpec(Fields, frozen=True, kw_only=True):
    """A track as its author wrote it."""

    routes: Annotated[tuple[Route, ...], Meta(min_length=1, max_length=16)] = field(name="route")
    cars: Annotated[tuple[Car, ...], Meta(max_length=240)] = field(name="car", default=())
    obstacles: Annotated[tuple[Obstacle, ...], Meta(max_length=5_000)] = field(
        name="obstacle", default=()
    )
    traffic: Annotated[tuple[Traffic, ...], Meta(max_length=200)] = ()
    laps: Laps = 1
    seconds: Seconds | None = None
    format_version: Literal[1, 2] = 1

    @property
    def is_classic(self) -> bool:
        """Whether it plays by rules version 1, as the thesis's tracks do."""
        return self.format_version == 1 and not any(route.is_loop for route in self.routes)


def read_track_spec(path: Path) -> TrackSpec:
    """Read and check a track file. One that uses a key of version 2 is of that version."""
    spec = checked(read_toml(path, MAX_FILE_BYTES), TrackSpec, str(path))
    has_new_routes = any(
        isinstance(route.width, tuple) or route.checkpoints or route.checkpoint_spacing
        for route in spec.routes
    )
    is_new = has_new_routes or spec.cars or spec.laps > 1 or spec.seconds
    return replace(spec, format_version=2) if is_new else spec
