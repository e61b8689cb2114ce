"""The archive of MAP-Elites: a grid over the measures, with the best network found in each cell."""

import math

import numpy as np
from ribs.archives import GridArchive

from inputcheck.values import Table
from jitcore.arrays import Array, Float64Array

MAX_MEASURES = 6
MAX_VALUES = 200_000_000  # cells times weights
NARROWEST = 1e-3  # a first range, as a share of its values' size
_FIELDS = "solution", "objective", "measures", "generation"


class Elites:
    """A pyribs archive that can be stored, and widened.

    Args:
        size: How many weights a network has.
        cells: Along each measure.
        ranges: (measures, 2): the grid's lowest and highest values.
        offset: The return that adds nothing to the QD-score.
        rng: Chooses parents.
    """

    def __init__(
        self,
        size: int,
        cells: list[int],
        ranges: Float64Array,
        offset: float,
        rng: np.random.Generator,
    ) -> None:
        if len(cells) > MAX_MEASURES or math.prod(cells) * (size + len(cells)) > MAX_VALUES:
            raise ValueError(
                f"an archive has at most {MAX_MEASURES} measures and {MAX_VALUES:,} weights, not"
                f" {len(cells):,} measures with {cells[0]} cells each for networks of {size:,}"
            )
        self._size, self.cells, self.ranges = size, cells, ranges
        self._offset, self._rng = offset, rng
        self.archive = self._empty()

    def _empty(self) -> GridArchive:
        return GridArchive(
            solution_dim=self._size,
            dims=self.cells,
            ranges=self.ranges.tolist(),
            epsilon=0.0,  # pyribs's default would shift the cells of a measure that is itself tiny
            seed=self._rng,  # type: ignore[arg-type]  # it goes to `default_rng`, which takes one
            extra_fields={"generation": ((), np.int64)},
        )

    def outside(self, measures: Float64Array) -> bool:
        """Whether any lies off the grid. pyribs would put it in the nearest cell."""
        return bool(((measures < self.ranges[:, 0]) | (measures > self.ranges[:, 1])).any())

    def widen_for(self, measures: Float64Array) -> None:
        """Double ranges until they hold the measures. Of cells that merge, the best elite stays."""
        while self.outside(measures):
            low, high = self.ranges.T
            below, above = measures.min(axis=0) < low, measures.max(axis=0) > high
            moves = np.column_stack([-1 * below, above & ~below])
            self.ranges = self.ranges + moves * (high - low)[:, None]
        elites, self.archive = self.table(), self._empty()
        self.archive.add(**elites)

    def table(self) -> dict[str, Array]:
        """Each elite's `_FIELDS`, in the order in which their cells were filled."""
        return dict(self.archive.data(list(_FIELDS)))

    def summary(self) -> dict[str, float]:
        """The count of elites, the share of cells that they fill, and their QD-score."""
        gains = (self.archive.data("objective") - self._offset).clip(min=0)
        coverage = len(gains) / math.prod(self.cells)
        return {"elites": len(gains), "coverage": coverage, "qd_score": float(gains.sum())}

    def state(self) -> Table:
        """All that `restored` needs."""
        grid = {"cells": self.cells, "ranges": self.ranges, "offset": self._offset}
        return {"grid": grid, "elites": self.table()}

    @classmethod
    def restored(cls, state: Table, size: int, rng: np.random.Generator) -> "Elites":
        """Fill the cells one by one, as their order decides which parents are drawn."""
        elites = cls(size, **state["grid"], rng=rng)
        for values in zip(*(state["elites"][field] for field in _FIELDS), strict=True):
            elites.archive.add_single(**dict(zip(_FIELDS, values, strict=True)))
        return elites


def first_ranges(measures: Float64Array) -> Float64Array:
    """The span of a first generation's measures, with some width even where they all agree."""
    low, high = measures.min(axis=0), measures.max(axis=0)
    margin = np.where(low < high, 0, NARROWEST * np.maximum(np.abs(low), 1e-3))
    return np.column_stack([low - margin, high + margin])
