"""A study's finished jobs, as one number a run and as tidy tables."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from inputcheck.names import suggestion
from inputcheck.values import Table
from jitcore.arrays import Float64Array, RecordArray
from trainers.runs.champion import load_champion
from trainers.runs.files import HISTORY
from trainers.runs.history import read_table
from trainers.study.design import RUN_MEASURES, Measured, Study
from trainers.study.folder import Finished, folder_of
from trainers.study.jobs import Job
from trainers.study.planning import Plan
from trainers.study.statistics import tidy


def _matches(value: object, wanted: object) -> bool:
    """A `where` key holds one value, or a list of them."""
    return bool(value == wanted or (isinstance(wanted, list) and value in wanted))


@dataclass(frozen=True)
class Run:
    """One finished job. A policy has only its `rows`."""

    job: Job
    rows: list[Table]  # of evaluations.csv
    best_returns: Float64Array = field(default_factory=lambda: np.zeros(0))  # by generation
    champion_return: float | None = None
    champion_info: Mapping[str, float] = field(default_factory=dict)
    connections: int | None = None
    seconds: float | None = None
    provenance: Mapping[str, str] = field(default_factory=dict)
    notices: Sequence[str] = ()
    folder: Path | None = None  # None if only its numbers are at hand
    history: RecordArray | None = None

    @classmethod
    def stored(cls, out: Path, job: Job, finished: Finished) -> Self:
        """Read it from a study's folder."""
        folder = folder_of(out, job)
        run = cls(job, finished.rows, provenance=finished.provenance, notices=finished.notices)
        if job.settings is None:
            return replace(run, folder=folder)
        history = read_table(folder / HISTORY)
        return replace(
            run,
            best_returns=np.array(history["best_return"], float),
            champion_return=finished.champion_return,
            champion_info=finished.champion_info,
            connections=load_champion(folder).network.connections,
            seconds=float(history["seconds"].sum()),
            folder=folder,
            history=history,
        )

    def fact(
        self, measure: str, reach: float = 0.0, generations: tuple[int, int] | None = None
    ) -> float:
        """One of `RUN_MEASURES`.

        A run that never reaches a return counts its planned length. One that met its target early
        keeps its last return.
        """
        assert self.job.settings is not None
        best = np.array([tidy(value) for value in self.best_returns.tolist()])
        reached = np.flatnonzero(best >= tidy(reach))
        first, last = generations or (1, self.job.settings.generations)
        facts = {
            "champion_return": self.champion_return,
            "final_return": best[-1],
            "peak_return": best.max(),
            "training_return": best.take(np.arange(first - 1, last), mode="clip").mean(),
            "generations_to": reached[0] + 1 if reached.size else self.job.settings.generations,
            "connections": self.connections,
            "seconds": self.seconds,
        }
        return tidy(facts[measure])

    def mean(self, asked: Measured, where: Table) -> float | None:
        """The mean over an evaluation's rows that match `where`; None if none does."""
        values = [
            self.number_in(row, asked.info or "return", "mean_")
            for row in self.rows
            if row["evaluation"] == asked.measure
            and all(_matches(row.get(key), wanted) for key, wanted in where.items())
        ]
        return float(np.mean(values)) if values else None

    def number_in(self, table: Mapping[str, Any], name: str, prefix: str = "") -> float:
        """One of the means that its episodes ended with."""
        if prefix + name not in table:
            hint = suggestion(
                name, [key.removeprefix(prefix) for key in table if key.startswith(prefix)]
            )
            raise ValueError(f"the episodes of {self.job.name!r} have no measure {name!r}; {hint}")
        return float(table[prefix + name])


class Results:
    """`finished` and `errors` are by a job's folder; `notices` arose as the study was planned."""

    def __init__(
        self,
        study: Study,
        plan: Plan,
        finished: Mapping[str, Run],
        errors: Mapping[str, str],
        notices: Sequence[str],
    ) -> None:
        self.study, self.plan, self.notices = study, plan, notices
        self.failures = [(job, errors[job.folder]) for job in plan.jobs if job.folder in errors]
        self.runs = defaultdict[str, list[Run]](list)
        run_notices = []
        for run in (finished[job.folder] for job in plan.jobs if job.folder in finished):
            self.runs[run.job.name].append(run)
            run_notices += [f"{run.job.name}: {x}" for x in run.notices if x not in notices]
        if elsewhere := sum(run.folder is None for run in finished.values()):
            run_notices.append(
                f"{elsewhere} runs are recorded numbers alone; heat maps, networks, landscapes and"
                " history.csv leave them out"
            )
        self.run_notices = list(dict.fromkeys(run_notices))

    def lacks_runs(self, name: str) -> bool:
        """Whether a condition has fewer finished runs than the study's file asks for."""
        return len(self.runs[name]) < self.plan.full_runs.get(name, 1)

    def names(self, asked: Measured) -> Sequence[str]:
        """The conditions that a claim, comparison or figure is about."""
        return asked.conditions or self.study.measured_in(asked.measure)

    def values(self, asked: Measured, name: str, also: Table | None = None) -> Float64Array:
        """One number for each finished run of a condition: the run is the unit of every test."""
        values = self._measured(asked, name, also)
        return values if asked.success is None else (values >= tidy(asked.success)).astype(float)

    def _measured(self, asked: Measured, name: str, also: Table | None) -> Float64Array:
        if asked.measure in RUN_MEASURES and asked.info:
            each = (run.number_in(run.champion_info, asked.info) for run in self.runs[name])
            return np.array([tidy(value) for value in each])
        if asked.measure in RUN_MEASURES:
            fact = asked.measure, asked.reach, asked.generations
            return np.array([run.fact(*fact) for run in self.runs[name]])
        values = []
        for run in self.runs[name]:
            value = run.mean(asked, asked.where | dict(also or {}))
            minus = run.mean(asked, asked.minus_where) if asked.minus_where else 0
            if value is not None and minus is not None:
                values.append(tidy(value - minus, scale=value))
        return np.array(values)

    def levels(self, asked: Measured, by: str | None) -> list[Table]:
        """Each value of a column, as a filter; without a column, the one that keeps all."""
        if by is None:
            return [{}]
        found: list[Table] = []
        for name in self.names(asked):
            for row in (row for run in self.runs[name] for row in run.rows):
                level = {by: row.get(by)}
                kept = by not in asked.where or _matches(level[by], asked.where[by])
                if row["evaluation"] == asked.measure and by in row and kept and level not in found:
                    found.append(level)
        return found

    def tables(self) -> dict[str, list[Table]]:
        """The rows of runs.csv, history.csv and evaluations.csv."""
        runs, history, evaluations = [], [], []
        points = self.study.points()
        for run in (run for each in self.runs.values() for run in each):
            key = {"condition": run.job.name, "run": run.job.run}
            key |= points[run.job.name].values if run.job.name in points else {}
            evaluations += [key | row for row in run.rows]
            if run.job.settings:
                facts = {m: run.fact(m) for m in RUN_MEASURES if m != "generations_to"}
                info = {f"mean_{name}": x for name, x in run.champion_info.items()}
                where = {
                    "seed": run.job.settings.seed,
                    "folder": run.folder and f"runs/{run.job.folder}",
                }
                runs.append(key | {"status": "finished"} | where | facts | info)
            if run.history is not None:
                columns = run.history.dtype.names or ()
                history += [
                    key | dict(zip(columns, row, strict=True)) for row in run.history.tolist()
                ]
        for job, error in self.failures:
            runs.append({"condition": job.name, "run": job.run, "status": "failed", "error": error})
        return {"runs": runs, "history": history, "evaluations": evaluations}


class Cell(str):
    """Text that was read from a table of ours, and so goes back as it is."""


def as_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if (
        isinstance(value, str)
        and not isinstance(value, Cell)
        and value.lstrip().startswith(("=", "+", "-", "@"))
    ):
        return f"'{value}"
    return int(value) if isinstance(value, float) and value.is_integer() else value


def as_csv(rows: Sequence[Table], first: Sequence[str] = ()) -> bytes:
    """A table with the `first` columns, and all that any row has."""
    columns = list(dict.fromkeys([*first, *(key for row in rows for key in row)]))
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(as_cell, columns))
    writer.writerows([as_cell(row.get(key)) for key in columns] for row in rows)
    return text.getvalue().encode()
