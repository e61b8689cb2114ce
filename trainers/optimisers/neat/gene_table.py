"""Many genomes' genes in flat arrays, so that one genome is compared with them all at once."""

from collections.abc import Collection, Hashable, Sequence
from itertools import chain

import numpy as np

from jitcore.arrays import Array, Float64Array, Int64Array


class GeneTable:
    """One entry a gene: its owner's row, its key's column, and its traits."""

    def __init__(
        self, genes: Sequence[Collection[Hashable]], traits: Sequence[Sequence[float]]
    ) -> None:
        """`genes` has each genome's genes by key; each of `traits` lists a value for every gene."""
        keys = list(chain.from_iterable(genes))
        columns = {key: i for i, key in enumerate(dict.fromkeys(keys))}
        self.width = len(columns)
        self.sizes = np.fromiter(map(len, genes), int, len(genes))
        self.rows = np.repeat(np.arange(len(genes)), self.sizes)
        self.columns = np.fromiter(map(columns.__getitem__, keys), int, len(keys))
        self.traits = [np.array(values, float) for values in traits]
        self._ends = np.cumsum(self.sizes)

    def entries(self, row: int) -> slice:
        """Where one genome's genes lie in the flat arrays."""
        return slice(self._ends[row] - self.sizes[row], self._ends[row])

    def compare(self, row: int, caps: Sequence[float]) -> tuple[Int64Array, Array]:
        """Compare every genome with one of them; see `compare_with`."""
        own = self.entries(row)
        return self.compare_with(self.columns[own], [t[own] for t in self.traits], caps)

    def compare_with(
        self, columns: Int64Array, traits: Sequence[Float64Array], caps: Sequence[float]
    ) -> tuple[Int64Array, Array]:
        """Give each genome's count of genes among `columns`, and their total difference in traits.

        A trait adds at most its cap, so a cap of 1 suits a trait that numbers categories.
        """
        places = np.full(self.width, -1)
        places[columns] = np.arange(len(columns))
        places = places[self.columns]
        shared = (places >= 0).nonzero()[0]
        places, rows, gaps = places[shared], self.rows[shared], np.zeros(len(shared))
        for ours, theirs, cap in zip(self.traits, traits, caps, strict=True):
            gaps += np.minimum(np.abs(ours[shared] - theirs[places]), cap)
        count = len(self.sizes)
        return np.bincount(rows, minlength=count), np.bincount(rows, gaps, minlength=count)
