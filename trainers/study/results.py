"""A study's folder of finished jobs, and the tidy tables that they make."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from jitcore.arrays import Array
from trainers.runs.champion import load_champion
from trainers.runs.folder import HISTORY, replace_file
from trainers.study.design import RUN_MEASURES, Measured, Study
from trainers.study.jobs import Done, Job, Row
from trainers.viz.plots import read_table

RESULT = "result.json"  # written last, so a job with one is whole


class _Stored(msgspec.Struct):
    format_version: Literal[1]
    fingerprint: str
    rows: list[Row]


def folder_of(out: Path, job: Job) -> Path:
    return out / "runs" / job.folder


def store(out: Path, job: Job, done: Done) -> None:
    folder = folder_of(out, job)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in done.files.items():
        replace_file(folder / Path(name).name, content)
    replace_file(folder / RESULT, msgspec.json.encode(_Stored(1, job.fingerprint, done.rows)))


def stored_rows(out: Path, job: Job) -> list[Row] | None:
    """A job's evaluations, or None if it is still to do."""
    path = folder_of(out, job) / RESULT
    if not path.exists():
        return None
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_Stored)
    except ValueError as error:
        raise ValueError(f"{path} is damaged ({error}); delete it to do that run again") from None
    if stored.fingerprint != job.fingerprint:
        raise ValueError(
            f"{out} holds results for {job.name!r} from other settings or evaluations;"
            " choose another --out"
        )
    return stored.rows


def _matches(value: Any, wanted: Any) -> bool:
    """A `where` key holds one value, or a list of them."""
    return bool(value == wanted or (isinstance(wanted, list) and value in wanted))


@dataclass(frozen=True)
class Run:
    job: Job
    folder: Path
    rows: list[Row]
    history: Array | None  # a policy has none

    def fact(self, measure: str, reach: float = 0.0) -> float:
        """One of `RUN_MEASURES`. A run that never reaches a return counts its whole length."""
        assert self.history is not None
        best = self.history["best_return"]
        if measure == "connections":
            return load_champion(self.folder).network.connections
        reached = np.flatnonzero(best >= reach - 1e-9)
        facts = {
            "final_return": best[-1],
            "peak_return": best.max(),
            "generations_to": reached[0] + 1 if reached.size else len(best),
            "seconds": self.history["seconds"].sum(),
        }
        return float(facts[measure])

    def mean_return(self, evaluation: str, where: Mapping[str, Any]) -> float | None:
        returns = [
            row["mean_return"]
            for row in self.rows
            if row["evaluation"] == evaluation
            and all(_matches(row.get(key), wanted) for key, wanted in where.items())
        ]
        return float(np.mean(returns)) if returns else None


class Results:
    def __init__(
        self, study: Study, out: Path, jobs: Sequence[Job], errors: Mapping[str, str]
    ) -> None:
        """`errors` has each failed job's, by folder."""
        self.study, self.runs = study, defaultdict[str, list[Run]](list)
        self.failures = [(job, errors[job.folder]) for job in jobs if job.folder in errors]
        for job in jobs:
            if (rows := stored_rows(out, job)) is not None:
                folder = folder_of(out, job)
                history = read_table(folder / HISTORY) if job.settings else None
                self.runs[job.name].append(Run(job, folder, rows, history))

    def names(self, asked: Measured) -> Sequence[str]:
        return asked.conditions or self.study.measured_in(asked.measure)

    def values(self, asked: Measured, name: str, also: Mapping[str, Any] | None = None) -> Array:
        """One number for each finished run of a condition: the run is the unit of every test."""
        if asked.measure in RUN_MEASURES:
            return np.array([run.fact(asked.measure, asked.reach) for run in self.runs[name]])
        values = []
        for run in self.runs[name]:
            value = run.mean_return(asked.measure, asked.where | dict(also or {}))
            minus = run.mean_return(asked.measure, asked.minus_where) if asked.minus_where else 0
            if value is not None and minus is not None:
                values.append(value - minus)
        return np.array(values)

    def levels(self, asked: Measured, by: str | None) -> list[dict[str, Any]]:
        """Each value of a column, as a filter; without a column, the one that keeps all."""
        if by is None:
            return [{}]
        found: list[dict[str, Any]] = []
        for name in self.names(asked):
            for row in (row for run in self.runs[name] for row in run.rows):
                level = {by: row.get(by)}
                kept = by not in asked.where or _matches(level[by], asked.where[by])
                if row["evaluation"] == asked.measure and by in row and kept and level not in found:
                    found.append(level)
        return found

    def tables(self) -> dict[str, list[Row]]:
        runs, history, evaluations = [], [], []
        for run in (run for each in self.runs.values() for run in each):
            key = {"condition": run.job.name, "run": run.job.run}
            evaluations += [key | row for row in run.rows]
            if run.history is not None and run.job.settings:
                facts = {m: run.fact(m) for m in RUN_MEASURES if m != "generations_to"}
                where = {"seed": run.job.settings.seed, "folder": f"runs/{run.job.folder}"}
                runs.append(key | {"status": "finished"} | where | facts)
                columns = run.history.dtype.names or ()
                history += [
                    key | dict(zip(columns, row, strict=True)) for row in run.history.tolist()
                ]
        for job, error in self.failures:
            runs.append({"condition": job.name, "run": job.run, "status": "failed", "error": error})
        return {"runs": runs, "history": history, "evaluations": evaluations}


def as_csv(rows: Sequence[Row]) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def cell(value: Any) -> Any:
        if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
            return f"'{value}"
        return int(value) if isinstance(value, float) and value.is_integer() else value

    columns = list(dict.fromkeys(key for row in rows for key in row))
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(cell, columns))
    writer.writerows([cell(row.get(key)) for key in columns] for row in rows)
    return text.getvalue().encode()
