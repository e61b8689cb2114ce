"""A study's finished jobs, as one number a run and as tidy tables."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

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
    """One finished job."""

    job: Job
    folder: Path
    finished: Finished
    history: RecordArray | None  # a policy has none

    @property
    def rows(self) -> list[Table]:
        """Its rows of evaluations.csv."""
        return self.finished.rows

    def fact(self, measure: str, reach: float = 0.0) -> float:
        """One of `RUN_MEASURES`. A run that never reaches a return counts its planned length."""
        assert self.history is not None
        assert self.job.settings is not None
        if measure == "connections":
            return load_champion(self.folder).network.connections
        best = np.array([tidy(value) for value in self.history["best_return"].tolist()])
        reached = np.flatnonzero(best >= tidy(reach))
        facts = {
            "champion_return": self.finished.champion_return,
            "final_return": best[-1],
            "peak_return": best.max(),
            "generations_to": reached[0] + 1 if reached.size else self.job.settings.generations,
            "seconds": self.history["seconds"].sum(),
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

    def number_in(self, table: Table, name: str, prefix: str = "") -> float:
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
        out: Path,
        plan: Plan,
        finished: Mapping[str, Finished],
        errors: Mapping[str, str],
        notices: Sequence[str],
    ) -> None:
        self.study, self.plan, self.notices = study, plan, notices
        self.failures = [(job, errors[job.folder]) for job in plan.jobs if job.folder in errors]
        self.runs = defaultdict[str, list[Run]](list)
        run_notices = []
        for job in plan.jobs:
            if job.folder in finished:
                folder, result = folder_of(out, job), finished[job.folder]
                history = read_table(folder / HISTORY) if job.settings else None
                self.runs[job.name].append(Run(job, folder, result, history))
                run_notices += [f"{job.name}: {x}" for x in result.notices if x not in notices]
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
            each = (
                run.number_in(run.finished.champion_info, asked.info) for run in self.runs[name]
            )
            return np.array([tidy(value) for value in each])
        if asked.measure in RUN_MEASURES:
            return np.array([run.fact(asked.measure, asked.reach) for run in self.runs[name]])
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
            if run.history is not None and run.job.settings:
                facts = {m: run.fact(m) for m in RUN_MEASURES if m != "generations_to"}
                info = {f"mean_{name}": x for name, x in run.finished.champion_info.items()}
                where = {"seed": run.job.settings.seed, "folder": f"runs/{run.job.folder}"}
                runs.append(key | {"status": "finished"} | where | facts | info)
                columns = run.history.dtype.names or ()
                history += [
                    key | dict(zip(columns, row, strict=True)) for row in run.history.tolist()
                ]
        for job, error in self.failures:
            runs.append({"condition": job.name, "run": job.run, "status": "failed", "error": error})
        return {"runs": runs, "history": history, "evaluations": evaluations}


def as_csv(rows: Sequence[Table]) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def cell(value: object) -> object:
        if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
            return f"'{value}"
        return int(value) if isinstance(value, float) and value.is_integer() else value

    columns = list(dict.fromkeys(key for row in rows for key in row))
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(cell, columns))
    writer.writerows([cell(row.get(key)) for key in columns] for row in rows)
    return text.getvalue().encode()
