"""Where an id's tracks come from: one file, or a generator that draws one from each seed."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from msgspec.structs import asdict, replace

from envs.driving.arguments import FileArguments, GeneratedArguments
from envs.driving.track.build import Track, build_track
from envs.driving.track.schema import TrackSpec, read_track_spec
from envs.simulation import checked_levels

Chosen = TypeVar("Chosen", bound=GeneratedArguments)

_built = lru_cache(maxsize=16)(build_track)  # every batch of a run asks for the same file's


class TrackSource(NamedTuple):
    """All of a source's tracks must have as many cars, and as much traffic, as its first."""

    first: Track
    of_seed: Callable[[int], Track] | None = None  # None if `first` is the only one
    levels: range | None = None  # the only seeds that will be asked for, if there are such


def from_file(path: Path, arguments: FileArguments) -> TrackSource:
    """The one track in a file, as the arguments alter it."""
    spec = read_track_spec(path)
    try:
        return TrackSource(_built(_altered(spec, arguments), (arguments.cars,) * len(spec.routes)))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def generated(generate: Callable[[Chosen, int], Track], arguments: Chosen) -> TrackSource:
    """The tracks that a generator draws, from its arguments and a seed."""
    levels = checked_levels(arguments.levels, arguments.first_level)
    # Of the common arguments only `cars` shapes a track, so batches that differ in others share.
    common = asdict(GeneratedArguments(cars=arguments.cars))
    of_seed = _Generator(generate, replace(arguments, **common))
    return TrackSource(of_seed(arguments.first_level), of_seed, levels)


@dataclass(frozen=True)
class _Generator(Generic[Chosen]):
    """Equal ones draw the same tracks."""

    generate: Callable[[Chosen, int], Track]
    arguments: Chosen

    def __call__(self, seed: int) -> Track:
        return _generated(self.generate, self.arguments, seed)


@lru_cache(maxsize=128)  # every batch of a generation asks for the same few
def _generated(generate: Callable[[Hashable, int], Track], arguments: Hashable, seed: int) -> Track:
    return generate(arguments, seed)


def _altered(spec: TrackSpec, arguments: FileArguments) -> TrackSpec:
    """Leave out obstacles, and scale the road across its width with everything on it."""
    if any(i >= len(spec.obstacles) for i in arguments.without_obstacles):
        raise ValueError(f"without_obstacles: there are {len(spec.obstacles)}, counted from 0")
    kept = [o for i, o in enumerate(spec.obstacles) if i not in arguments.without_obstacles]
    scale = 1.0 if arguments.width is None else arguments.width / spec.routes[0].width
    return TrackSpec(
        routes=tuple(replace(route, width=route.width * scale) for route in spec.routes),
        obstacles=tuple(
            replace(o, offset=o.offset * scale, size=(o.size[0], o.size[1] * scale)) for o in kept
        ),
        traffic=tuple(replace(t, offset=t.offset and t.offset * scale) for t in spec.traffic),
    )
