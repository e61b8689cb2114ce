"""MAP-Elites (Mouret and Clune 2015) on the weights of a fixed network, by pyribs."""

import csv
import io
from collections.abc import Mapping

import msgspec
import numpy as np
from ribs.emitters import IsoLineEmitter

from hyperneat import Network
from inputcheck.values import Table, checked
from jitcore.arrays import Float32Array, Float64Array
from trainers.notices import notify
from trainers.optimisers.base import Columns, Optimiser, Problem
from trainers.optimisers.elites import Elites, first_ranges
from trainers.optimisers.weights import WeightSpace
from trainers.presets.options import EliteOptions
from trainers.result_files import ELITE_GRID, ELITE_NETWORKS, ELITE_TABLE

LINE_SIGMA = 0.2  # of a child's step towards a second parent, as a share of the way


class MapElites(Optimiser):
    """Keeps the best network for each cell of the measures, and breeds from all of them."""

    def __init__(self, problem: Problem, **given: object) -> None:
        super().__init__(problem)
        self._options = checked(given, EliteOptions, "")
        if any(low >= high for low, high in self._options.ranges):
            raise ValueError(f"ranges: each LOW must be under its HIGH, got {self._options.ranges}")
        self._space, self._rng = WeightSpace(problem, self._options), problem.rng()
        self._elites: Elites | None = None  # until the measures are known
        self._points = np.zeros((0, self._space.size))
        self._has_warned = False

    def ask(self) -> list[Network]:
        """The children of random elites; at first, the starting network and others around it."""
        space, population = self._space, self.problem.settings.population
        self._rng.bit_generator.state = self.problem.rng().bit_generator.state  # pyribs shares it
        if self._elites is None:
            start = space.start(self._rng)
            self._points = self._rng.normal(start, space.sigma, (population, space.size))
            self._points[0] = start
        else:
            self._points = IsoLineEmitter(
                self._elites.archive,
                iso_sigma=self._options.mutation * space.sigma,
                line_sigma=LINE_SIGMA,
                x0=np.zeros(space.size),
                batch_size=population,
                seed=self._rng,  # type: ignore[arg-type]
            ).ask()
        return [space.network(point) for point in self._points]

    def tell(self, returns: Float64Array, behaviours: Float32Array | None) -> Columns:
        """Let each network take its cell, if that is empty or holds a worse one."""
        assert behaviours is not None
        variants = len(self.problem.settings.variants) or 1
        measures = behaviours.reshape(len(returns), variants, -1).mean(axis=1, dtype=float)
        elites = self._elites = self._elites or self._first_archive(returns, measures)
        if measures.shape[1] != len(elites.cells):
            raise ValueError("a behaviour must have the same length in every generation")
        if elites.outside(measures) and not self._options.ranges:
            elites.widen_for(measures)
        elif elites.outside(measures) and not self._has_warned:
            notify("some measures lie outside `ranges`, and count for the cells at its edge")
            self._has_warned = True
        born = np.full(len(returns), self.problem.generation)
        elites.archive.add(self._points, returns, measures, generation=born)
        return elites.summary()

    def _first_archive(self, returns: Float64Array, measures: Float64Array) -> Elites:
        options, count = self._options, measures.shape[1]
        if len(options.cells) not in (1, count) or len(options.ranges) not in (0, count):
            raise ValueError(
                f"there are {count} measures, but {len(options.cells)} numbers in cells and"
                f" {len(options.ranges)} pairs in ranges"
            )
        ranges = np.array(options.ranges, float) if options.ranges else first_ranges(measures)
        offset = min(returns.min(), 0) if options.qd_offset is None else options.qd_offset
        cells = np.resize(options.cells, count).tolist()
        return Elites(self._space.size, cells, ranges, float(offset), self._rng)

    def state(self) -> Table:
        """The archive."""
        assert self._elites is not None
        return self._elites.state()

    def restore(self, state: Table) -> None:
        """Take the archive back."""
        self._elites = Elites.restored(state, self._space.size, self._rng)

    def results(self) -> Mapping[str, bytes]:
        """The elites from the best down, as a table and as networks, and the grid's extent."""
        assert self._elites is not None
        elites, names = self._elites.table(), self._measure_names(len(self._elites.cells))
        archive = self._elites.archive
        cells = archive.int_to_grid_index(archive.index_of(elites["measures"]))
        writer, lines = csv.writer(table := io.StringIO(), lineterminator="\n"), []
        columns = (f"{kind}_{i}" for kind in ("measure", "cell") for i in range(len(names)))
        writer.writerow(["elite", "mean_return", "generation", *columns])
        for rank, i in enumerate(np.argsort(-elites["objective"], kind="stable").tolist()):
            fitness, generation = float(elites["objective"][i]), int(elites["generation"][i])
            writer.writerow([rank, fitness, generation, *elites["measures"][i], *cells[i]])
            network = self._space.network(elites["solution"][i])
            stored = network.to_json({"generation": generation, "fitness": fitness})
            lines.append(msgspec.json.encode(stored) + b"\n")
        grid = {"names": names, "cells": self._elites.cells, "ranges": self._elites.ranges.tolist()}
        return {
            ELITE_TABLE: table.getvalue().encode(),
            ELITE_NETWORKS: b"".join(lines),
            ELITE_GRID: msgspec.json.encode(grid) + b"\n",
        }

    def _measure_names(self, count: int) -> list[str]:
        names = self._options.measures
        if len(names) == count:
            return list(names)
        return [f"{names[0] if len(names) == 1 else 'measure'} {i}" for i in range(count)]
