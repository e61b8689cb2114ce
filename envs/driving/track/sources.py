"""Where an id's tracks come from: one file, or a generator that draws one from each seed."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from msgspec.structs import asdict, replace

from envs.driving.arguments import USUAL_CARS, CustomArguments, FileArguments, GeneratedArguments
from envs.driving.track import altering, importers
from envs.driving.track.build import Track, build_track
from envs.driving.track.schema import TrackSpec, read_track_spec
from envs.simulation import checked_levels

Chosen = TypeVar("Chosen", bound=GeneratedArguments)

_built = lru_cache(maxsize=16)(build_track)  # every batch of a run asks for the same file's


class TrackSource(NamedTuple):
    """All of a source's tracks must have its first's count of cars and traffic, and time limit."""

    first: Track
    of_seed: Callable[[int], Track] | None = None  # None if `first` is the only one
    levels: range | None = None  # the only seeds that will be asked for, if there are such


def from_file(path: Path, arguments: FileArguments) -> TrackSource:
    """The one track in a file, as the arguments alter it."""
    return _only(read_track_spec(path), path, arguments)


def from_users_file(arguments: CustomArguments) -> TrackSource:
    """The same for `track`, which may also be a published centre line."""
    if not arguments.track:
        raise ValueError("it needs a track file, as track=PATH")
    path = Path(arguments.track).expanduser()
    if path.suffix.lower() in importers.CSV + importers.GEOJSON:
        spec = importers.import_track(path, arguments.scale, arguments.width)
        arguments = replace(arguments, width=None)
    elif arguments.scale != 1:
        spec = altering.scaled(read_track_spec(path), arguments.scale)
    else:
        spec = read_track_spec(path)
    if spec.cars and arguments.cars:
        raise ValueError(f"cars: {path} places its own, in its [[car]] tables")
    spec = replace(spec, laps=arguments.laps or spec.laps)
    return _only(spec if arguments.heights else altering.flattened(spec), path, arguments)


def _only(spec: TrackSpec, path: Path, arguments: FileArguments) -> TrackSource:
    try:
        spec = altering.without_obstacles(spec, arguments.without_obstacles)
        if arguments.width:
            spec = altering.with_width(spec, arguments.width)
        return TrackSource(_built(spec, arguments.cars or USUAL_CARS))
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
