"""The track file: its tables, their limits, and reading one. See docs/files.md."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field

from inputcheck.files import read_toml
from inputcheck.values import Fields, checked

MAX_FILE_BYTES = 2_000_000
BUILT_IN = Path(__file__).parent.parent / "tracks"

Coordinate = Annotated[float, Meta(ge=-100_000, le=100_000)]
Point = Annotated[tuple[Coordinate, ...], Meta(min_length=2, max_length=3)]
Width = Annotated[float, Meta(ge=4, le=200)]
Along = Annotated[float, Meta(ge=0, le=100_000)]
Offset = Annotated[float, Meta(ge=-200, le=200)]
Side = Annotated[float, Meta(ge=0.1, le=200)]
RouteIndex = Annotated[int, Meta(ge=0)]


class Route(Fields, frozen=True, kw_only=True):
    """The way from one start to its finish: x, y and perhaps a height at each point, in metres."""

    points: Annotated[tuple[Point, ...], Meta(min_length=2, max_length=20_000)]
    width: Width = 30.0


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
    obstacles: Annotated[tuple[Obstacle, ...], Meta(max_length=5_000)] = field(
        name="obstacle", default=()
    )
    traffic: Annotated[tuple[Traffic, ...], Meta(max_length=200)] = ()
    format_version: Literal[1] = 1


def read_track_spec(path: Path) -> TrackSpec:
    """Read and check a track file."""
    return checked(read_toml(path, MAX_FILE_BYTES), TrackSpec, str(path))
