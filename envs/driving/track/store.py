"""Which track each world is on. Worlds on the same track share one copy of it."""

import threading
import weakref

import numpy as np

from envs.driving.state import TrackStack
from envs.driving.track.build import Track
from envs.driving.track.sources import TrackSource
from jitcore.arrays import Int64Array, UInt64Array
from jitcore.records import copy_records


class TrackStore:
    """A source's tracks, stacked into padded arrays, one a row, which grow to fit."""

    def __init__(self, source: TrackSource) -> None:
        self._source = source
        self.tracks = TrackStack._make(array[None].copy() for array in source.first.arrays)
        self._seeds: list[int | None] = [None]
        self._row_of: dict[int | None, int] = {}

    def track(self, row: int) -> Track:
        """The track in a row, with the shapes that drawing and Box2D need."""
        seed, of_seed = self._seeds[row], self._source.of_seed
        return self._source.first if seed is None or of_seed is None else of_seed(seed)

    def assign(self, rows: Int64Array, worlds: Int64Array, seeds: UInt64Array) -> None:
        """Put each of `worlds` on its seed's track, by setting its entry of `rows`."""
        if self._source.of_seed is None:
            return
        wanted = seeds.tolist()
        in_use = rows.copy()  # `rows` must stay sound, should a track fail to build
        in_use[worlds] = [self._row_of.get(seed, -1) for seed in wanted]
        missing = [seed for seed in dict.fromkeys(wanted) if seed not in self._row_of]
        for seed, row in zip(missing, self._free_rows(in_use, len(missing)), strict=True):
            self._put(row, self._source.of_seed(seed))
            self._row_of.pop(self._seeds[row], None)
            self._seeds[row], self._row_of[seed] = seed, row
        rows[worlds] = [self._row_of[seed] for seed in wanted]

    def _free_rows(self, rows: Int64Array, count: int) -> list[int]:
        """Some rows that no world is on, which may be new ones."""
        had = len(self._seeds)
        free = (np.bincount(rows + 1, minlength=had + 1)[1:] == 0).nonzero()[0].tolist()
        if len(free) < count:  # at least double, so that worlds restarting in turn seldom copy it
            self._seeds += [None] * max(count - len(free), min(had, len(rows) - had))
        return [*free, *range(had, len(self._seeds))][:count]

    def _put(self, row: int, track: Track) -> None:
        for name, array in zip(TrackStack._fields, track.arrays, strict=True):
            stack = getattr(self.tracks, name)
            rows, room = stack.shape
            if rows < len(self._seeds) or len(array) > room:
                room = room if len(array) <= room else len(array) * 5 // 4
                stack, old = np.zeros((len(self._seeds), room), stack.dtype), stack
                copy_records(old, stack[:rows, : old.shape[1]])
                self.tracks = self.tracks._replace(**{name: stack})
            copy_records(array, stack[row, : len(array)])


class LevelStore(TrackStore):
    """A row for each level that has been played. No row is ever reused, so batches can share it."""

    def __init__(self, source: TrackSource) -> None:
        super().__init__(source)
        assert source.levels is not None
        self._levels, self._built = source.levels, [source.first]
        self._level_rows = np.r_[0, np.full(len(source.levels) - 1, -1)]  # by level, from the first

    def track(self, row: int) -> Track:
        """The track in a row."""
        return self._built[row]

    def assign(self, rows: Int64Array, worlds: Int64Array, seeds: UInt64Array) -> None:
        """Put each of `worlds` on a level, which is built if this is its first use."""
        assert self._source.of_seed is not None
        places = seeds.astype(np.int64) - self._levels.start
        with _SHARED_LOCK:
            for place in set(places[self._level_rows[places] < 0].tolist()):
                row, track = len(self._built), self._source.of_seed(self._levels[place])
                if row == len(self._seeds):  # which sets the size of the stack
                    self._seeds += [None] * min(row, len(self._levels) - row)
                self._put(row, track)
                self._built.append(track)
                self._level_rows[place] = row
            rows[worlds] = self._level_rows[places]


_SHARED_LOCK = threading.Lock()
_SHARED: weakref.WeakValueDictionary[object, LevelStore] = weakref.WeakValueDictionary()


def store_for(source: TrackSource) -> TrackStore:
    """A new store, or the one that another batch of the same levels already has."""
    if source.levels is None:
        return TrackStore(source)
    with _SHARED_LOCK:
        return _SHARED.setdefault((source.of_seed, source.levels), LevelStore(source))
