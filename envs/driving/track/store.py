"""Which track each world is on. Worlds on the same track share one copy of it."""

import threading
import weakref

import numpy as np

from envs.driving.state import TrackStack
from envs.driving.track.build import Track
from envs.driving.track.sources import TrackSource
from jitcore.arrays import Int64Array, UInt64Array


class TrackStore:
    """A source's tracks, stacked into padded arrays, one a row, which grow to fit."""

    def __init__(self, source: TrackSource) -> None:
        self._source = source
        self.tracks = TrackStack._make(array[None].copy() for array in source.first.arrays)
        self._seeds: list[int | None] = [None]

    def track(self, row: int) -> Track:
        """The track in a row, with the shapes that drawing and Box2D need."""
        seed, of_seed = self._seeds[row], self._source.of_seed
        return self._source.first if seed is None or of_seed is None else of_seed(seed)

    def assign(self, rows: Int64Array, worlds: Int64Array, seeds: UInt64Array) -> None:
        """Put each of `worlds` on its seed's track, by setting its entry of `rows`."""
        if self._source.of_seed is not None:
            rows[worlds] = self._load(seeds, in_use=np.delete(rows, worlds))

    def _load(self, seeds: UInt64Array, in_use: Int64Array) -> Int64Array:
        """Give a row for each seed's track, building new ones over rows that are not `in_use`."""
        assert self._source.of_seed is not None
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
            self._put(row, self._source.of_seed(seed))
            self._seeds[row], rows[seed] = seed, row
        return np.array([rows[seed] for seed in wanted.tolist()], np.int64)[of_seed]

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
        self.tracks = TrackStack._make(stacks)


class LevelStore(TrackStore):
    """A row for each level that has been played. No row is ever reused, so batches can share it."""

    def __init__(self, source: TrackSource) -> None:
        super().__init__(source)
        assert source.levels is not None
        self._levels, self._built = source.levels, [source.first]
        self._row_of = np.r_[0, np.full(len(source.levels) - 1, -1)]  # by level, from the first

    def track(self, row: int) -> Track:
        """The track in a row."""
        return self._built[row]

    def assign(self, rows: Int64Array, worlds: Int64Array, seeds: UInt64Array) -> None:
        """Put each of `worlds` on a level, which is built if this is its first use."""
        assert self._source.of_seed is not None
        places = seeds.astype(np.int64) - self._levels.start
        with _SHARED_LOCK:
            for place in set(places[self._row_of[places] < 0].tolist()):
                row, track = len(self._built), self._source.of_seed(self._levels[place])
                if row == len(self._seeds):  # which sets the size of the stack
                    self._seeds += [None] * min(row, len(self._levels) - row)
                self._put(row, track)
                self._built.append(track)
                self._row_of[place] = row
            rows[worlds] = self._row_of[places]


_SHARED_LOCK = threading.Lock()
_SHARED: weakref.WeakValueDictionary[object, LevelStore] = weakref.WeakValueDictionary()


def store_for(source: TrackSource) -> TrackStore:
    """A new store, or the one that another batch of the same levels already has."""
    if source.levels is None:
        return TrackStore(source)
    with _SHARED_LOCK:
        return _SHARED.setdefault((source.of_seed, source.levels), LevelStore(source))
