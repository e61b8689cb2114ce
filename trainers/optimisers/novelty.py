"""Objective, novelty and hybrid search (thesis 3.2): from returns and behaviours to fitness."""

from collections.abc import Mapping, Sequence

import numpy as np

from hyperneat import Network
from jitcore.arrays import Float32Array, Float64Array, Int64Array
from jitcore.compiler import kernel
from trainers.optimisers.base import Columns, Optimiser, Problem
from trainers.result_files import ARCHIVE, NOVELTY
from trainers.settings import Settings

_BLOCK = 4_000_000  # distances held at once
_ROUNDING = 1e-12  # scores that differ by less than this share are equal


class NoveltySearch(Optimiser):
    """Pays another optimiser for novel behaviour, or for that and return together."""

    def __init__(self, problem: Problem, inner: Optimiser) -> None:
        super().__init__(problem)
        self._inner, self.log_names = inner, (*inner.log_names, ARCHIVE, NOVELTY)
        self._search = Search(problem.settings, np.zeros(0, np.float32))
        self._added = np.zeros(0, np.float32)  # to the archive, in the last generation
        self._needs_header, self._rows = True, ""  # of the log of novelty scores

    def ask(self) -> Sequence[Network]:
        """The inner optimiser's networks."""
        return self._inner.ask()

    def tell(self, returns: Float64Array, behaviours: Float32Array | None) -> Columns | None:
        """Tell the inner optimiser each network's fitness, in place of its return."""
        assert behaviours is not None
        fitness, self._added = self._search.fitness(returns, behaviours)
        header = ["generation", *(f"genome_{i}" for i in range(len(returns)))]
        row = [str(self.problem.generation), *(f"{x:.6g}" for x in self._search.novelty.tolist())]
        lines = [header, row] if self._needs_header else [row]
        self._rows = "".join(",".join(line) + "\n" for line in lines)
        self._needs_header = False
        columns = self._inner.tell(fitness, behaviours)
        self.stop_reason = self._inner.stop_reason
        return columns

    def state(self) -> object:
        """The inner optimiser's."""
        return self._inner.state()  # the archive only grows, so it is a log

    def restore(self, state: object) -> None:
        """Restore the inner optimiser."""
        self._inner.restore(state)

    def logs(self) -> Mapping[str, bytes]:
        """The inner optimiser's, what the archive gained, and each network's novelty."""
        own = {ARCHIVE: self._added.astype("<f4").tobytes(), NOVELTY: self._rows.encode()}
        return {**self._inner.logs(), **own}

    def results(self) -> Mapping[str, bytes]:
        """The inner optimiser's."""
        return self._inner.results()

    def restore_logs(self, logs: Mapping[str, bytes]) -> None:
        """Take the archive back."""
        self._inner.restore_logs(logs)
        self._search = Search(self.problem.settings, np.frombuffer(logs[ARCHIVE], "<f4"))
        self._needs_header = not logs[NOVELTY]

    def on_target(self, index: int) -> None:
        """Pass it on."""
        self._inner.on_target(index)


class Search:
    """`archive` is the flat float32 run of every behaviour that earlier generations added."""

    def __init__(self, settings: Settings, archive: Float32Array) -> None:
        self._settings = settings
        self._known = archive.astype(float)  # the archive, the population, then spare room
        self._archived = len(archive)  # values, not rows: the width is known only once it is used
        self._norms = np.zeros(0)
        self.novelty = np.zeros(0)  # of the last generation

    def fitness(
        self, returns: Float64Array, behaviours: Float32Array
    ) -> tuple[Float64Array, Float32Array]:
        """Score a generation, and give the behaviours that it added to the archive."""
        settings = self._settings
        novelty = self.novelty = self._novelty(behaviours)
        added = behaviours[np.argsort(-novelty, kind="stable")[: settings.archive_rate]]
        self._known[self._archived : self._archived + added.size] = added.ravel()
        self._archived += added.size
        if settings.search == "novelty":
            return novelty, added
        return settings.rho * min_max(returns) + (1 - settings.rho) * min_max(novelty), added

    def _novelty(self, behaviours: Float32Array) -> Float64Array:
        """The mean distance to the nearest others, in the population and the archive."""
        (count, width), end = behaviours.shape, self._archived + behaviours.size
        if self._archived % width:
            raise ValueError("a behaviour must have the same length in every generation")
        if end > len(self._known):
            self._known = np.concatenate([self._known[: self._archived], np.empty(end)])
        self._known[self._archived : end] = behaviours.ravel()
        known, first = self._known[:end].reshape(-1, width), self._archived // width
        fresh = known[len(self._norms) :]
        norms = np.concatenate([self._norms, np.einsum("ij,ij->i", fresh, fresh)])
        self._norms = norms[:first]

        novelty, nearest = np.empty(count), min(self._settings.neighbours, len(known) - 1)
        rows = max(_BLOCK // len(known), 1)
        for start in range(first, len(known), rows):
            products = known[start : start + rows] @ known.T
            workspace = np.empty(nearest), np.empty(nearest, np.int64)
            _sparseness(known, norms, products, start, *workspace, novelty[start - first :])
        return novelty


@kernel
def _sparseness(
    known: Float64Array,
    norms: Float64Array,
    products: Float64Array,
    start: int,
    ranks: Float64Array,
    found: Int64Array,
    out: Float64Array,
) -> None:
    """Pick neighbours by dot products, then measure them directly, which keeps twins at 0."""
    for row in range(len(products)):
        me = start + row
        for k in range(len(ranks)):
            ranks[k] = np.inf
        farthest = np.inf
        for other in range(len(known) - 1, -1, -1):  # the newest tend to be the nearest
            rank, k = norms[other] - 2 * products[row, other], len(ranks) - 1
            if rank <= farthest and other != me:
                while k and rank <= ranks[k - 1]:
                    ranks[k], found[k] = ranks[k - 1], found[k - 1]
                    k -= 1
                ranks[k], found[k] = rank, other
                farthest = ranks[len(ranks) - 1]
        for k in range(len(ranks)):
            ranks[k] = 0
        for i in range(known.shape[1]):
            for k in range(len(ranks)):
                ranks[k] += (known[me, i] - known[found[k], i]) ** 2
        out[row] = 0
        for k in range(len(ranks)):
            out[row] += np.sqrt(ranks[k]) / len(ranks)


def min_max(scores: Float64Array) -> Float64Array:
    """Scale to [0, 1] (thesis, equation 3.5). Scores that are all equal favour nobody."""
    spread = np.ptp(scores)
    if spread <= _ROUNDING * np.abs(scores).max():
        return np.zeros(len(scores))
    return np.asarray((scores - scores.min()) / spread)
