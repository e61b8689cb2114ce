"""Which track each world is on. Worlds on the same track share one copy of it."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from envs.driving.arguments import FileArguments, RandomArguments
from envs.driving.state import TrackStack
from envs.driving.track.build import Track, build_track
from envs.driving.track.generators import random_track
from envs.driving.track.schema import TrackSpec, read_track_spec
from jitcore.arrays import Array

# Every batch of a generation asks for the same few tracks.
_built = lru_cache(maxsize=16)(build_track)


def track_from_file(path: Path, arguments: FileArguments) -> Track:
    spec = read_track_spec(path)
    try:
        return _built(_altered(spec, arguments), arguments.cars)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@lru_cache(maxsize=128)
def track_from_seed(arguments: RandomArguments, seed: int) -> Track:
    return random_track(arguments, seed)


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


class TrackStore:
    """Tracks stacked into padded arrays, one a row, which grow to fit."""

    def __init__(self, first: Track) -> None:
        self.tracks = TrackStack(*(array[None].copy() for array in first.arrays))
        self._seeds: list[int | None] = [None]

    def load(self, arguments: RandomArguments, seeds: Array, in_use: Array) -> Array:
        """Give a row for each seed's track, building new ones over rows that are not `in_use`."""
        wanted, of_seed = np.unique(seeds, return_inverse=True)
        rows = {seed: row for row, seed in enumerate(self._seeds)}
        keep = set(in_use.tolist()) | {rows[s] for s in wanted.tolist() if s in rows}
        free = [row for row in range(len(self._seeds)) if row not in keep]
        missing = [seed for seed in wanted.tolist() if seed not in rows]
        extra = max(len(missing) - len(free), 0)
        if extra:  # at least double, so that worlds restarting one by one do not copy it each time
            extra = max(extra, min(len(self._seeds), len(in_use) + len(seeds) - len(self._seeds)))
        free += range(len(self._seeds), len(self._seeds) + extra)
        self._seeds += [None] * extra
        for seed, row in zip(missing, free, strict=False):
            self._put(row, track_from_seed(arguments, seed))
            self._seeds[row], rows[seed] = seed, row
        return np.array([rows[seed] for seed in wanted.tolist()], np.int64)[of_seed]

    def seed_of(self, row: int) -> int | None:
        return self._seeds[row]

    def _put(self, row: int, track: Track) -> None:
        stacks = []
        for stack, array in zip(self.tracks, track.arrays, strict=True):
            rows, room = stack.shape
            if rows < len(self._seeds) or len(array) > room:
                room = room if len(array) <= room else len(array) * 5 // 4
                stack, old = np.zeros((len(self._seeds), room), stack.dtype), stack
                stack[:rows, : old.shape[1]] = old
            stack[row, : len(array)] = array
            stacks.append(stack)
        self.tracks = TrackStack(*stacks)
