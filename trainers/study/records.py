"""A study's numbers without its runs' folders: three small tables, to publish or to carry on from.

docs/studies.md describes them.
"""

import csv
import io
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from inputcheck.files import read_text
from inputcheck.values import Table, plain
from trainers.runs.files import replace_file
from trainers.study.folder import identity_of
from trainers.study.jobs import Job, digest
from trainers.study.results import Cell, Run, as_cell, as_csv
from trainers.study.statistics import tidy

RUNS, EVALUATIONS, CURVES = "runs.csv", "evaluations.csv", "curves.csv"  # RUNS is written last
WRITING_SHARE = 0.05  # of a study's time, at most
MAX_BYTES = 200_000_000
_PROVENANCE = "commit", "versions", "processor"


class Record(NamedTuple):
    """One run's rows of the three tables."""

    run: Table
    evaluations: list[Table]
    curve: list[Table]  # one row, or none for a policy


class Records:
    """The tables in a folder. Runs are added to them, and none is ever changed or dropped."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._records = folder, dict[tuple[str, str], Record]()
        self._due = 0.0  # when it is next worth writing them
        if not any((folder / name).exists() for name in (RUNS, EVALUATIONS, CURVES)):
            return
        runs, evaluations, curves = (_by_run(folder / x) for x in (RUNS, EVALUATIONS, CURVES))
        for key, (row, *again) in runs.items():
            if again or not {"task", *_PROVENANCE} <= row.keys():
                raise ValueError(f"{folder / RUNS}: {_name(*key)} is repeated, or is no record")
            self._records[key] = Record(row, evaluations[key], curves[key])

    def runs_of(self, jobs: Sequence[Job]) -> dict[str, Run]:
        """Those of some jobs that are here, by folder. Refuses any of other settings."""
        return {job.folder: self._run(job) for job in jobs if _key(job) in self._records}

    def _run(self, job: Job) -> Run:
        record = self._records[_key(job)]
        if record.run["task"] != _task_of(job):
            raise ValueError(
                f"{self.folder} holds {_name(*_key(job))} from other settings or evaluations;"
                " choose another --results"
            )
        try:
            return _run_of(job, record)
        except (ValueError, LookupError):
            raise ValueError(
                f"{self.folder}: the rows of {_name(*_key(job))} are damaged"
            ) from None

    def add_now_and_then(self, runs: Iterable[Run]) -> None:
        """`add`, unless writing has taken too much of the time of late."""
        if (began := time.monotonic()) > self._due:
            self.add(runs)
            self._due = began + (time.monotonic() - began) / WRITING_SHARE

    def add(self, runs: Iterable[Run]) -> None:
        """Write those that are not here yet."""
        new = {_key(run.job): _record_of(run) for run in runs if _key(run.job) not in self._records}
        if not new:
            return
        self._records |= new
        records = [self._records[key] for key in sorted(self._records, key=_in_order)]
        for name, rows in (
            (EVALUATIONS, [row for each in records for row in each.evaluations]),
            (CURVES, [row for each in records for row in each.curve]),
            (RUNS, [each.run for each in records]),
        ):
            replace_file(self.folder / name, as_csv(rows, ("condition", "run")))


def numbers_of(run: Run) -> dict[str, float]:
    """All of a run's results that a repeat should give again, by name."""
    found = {"champion_return": run.champion_return, "connections": run.connections}
    found |= {f"best return of generation {i}": x for i, x in enumerate(run.best_returns.tolist())}
    for row in run.rows:
        cell = ", ".join(str(x) for key, x in row.items() if _tells_apart(key))
        found[cell] = row["mean_return"]
    return {name: tidy(value) for name, value in found.items() if value is not None}


def _tells_apart(column: str) -> bool:
    return column not in ("env_args", "episodes") and not column.startswith("mean_")


def _key(job: Job) -> tuple[str, str]:
    """A job's condition and run, as a table gives them back."""
    return str(as_cell(job.name)), str(job.run)


def _in_order(key: tuple[str, str]) -> tuple[str, int, str]:
    return key[0], len(key[1]), key[1]


def _name(condition: str, run: str) -> str:
    return f"run {run} of {condition!r}"


def _task_of(job: Job) -> str:
    return digest([identity_of(job), job.depends_on])[:12]


def _by_run(path: Path) -> defaultdict[tuple[str, str], list[Table]]:
    found = defaultdict(list)
    for row in csv.DictReader(io.StringIO(read_text(path, MAX_BYTES))):
        if None in (row.get("condition"), row.get("run"), *row, *row.values()):
            raise ValueError(f"{path}: a row lacks its condition or run, or has the wrong length")
        found[row["condition"], row["run"]].append({key: Cell(x) for key, x in row.items()})
    return found


def _record_of(run: Run) -> Record:
    job = run.job
    key: Table = {"condition": job.name, "run": job.run}
    facts = {
        "seed": job.settings and job.settings.seed,
        "task": _task_of(job),
        **{name: run.provenance.get(name, "") for name in _PROVENANCE},
        "champion_return": run.champion_return,
        "connections": run.connections,
        "seconds": run.seconds and round(run.seconds, 3),
        **{f"mean_{name}": value for name, value in run.champion_info.items()},
    }
    rows = [key | {k: x for k, x in row.items() if k != "env_args"} for row in run.rows]
    curve = key | {str(i): value for i, value in enumerate(run.best_returns.tolist())}
    return Record(
        _tidied(key | facts), list(map(_tidied, rows)), [_tidied(curve)] if job.settings else []
    )


def _tidied(row: Table) -> Table:
    return {
        key: tidy(x) if key.isdigit() or key.startswith("mean_") else x for key, x in row.items()
    }


def _run_of(job: Job, record: Record) -> Run:
    """A table holds only text, so the job supplies the columns that tell its rows apart."""
    cells = [
        {"evaluation": each.name, **when, **cell.columns}
        | {
            "env_args": msgspec.json.encode(plain(cell.arguments)).decode(),
            "episodes": each.episodes,
        }
        for each in job.evaluations
        for when in job.snapshots(each)
        for cell in job.cells(each)
    ]
    unused, rows = list(record.evaluations), []
    for cell in cells:  # the rows may have been sorted
        wanted = {key: str(as_cell(x)) for key, x in cell.items() if _tells_apart(key)}
        places = (i for i, row in enumerate(unused) if wanted.items() <= row.items())
        stored = unused.pop(next(places, len(unused)))
        rows.append(
            cell | _numbers(stored, "mean_") | {"mean_return": float(stored["mean_return"])}
        )
    own = {name: str(record.run[name]) for name in _PROVENANCE}
    if job.settings is None:
        return Run(job, rows, provenance=own)
    (curve,) = record.curve
    played = max(sum(key.isdigit() and x != "" for key, x in curve.items()), 1)
    return Run(
        job,
        rows,
        best_returns=np.array([float(curve[str(i)]) for i in range(played)]),
        champion_return=float(record.run["champion_return"]),
        champion_info={
            k.removeprefix("mean_"): x for k, x in _numbers(record.run, "mean_").items()
        },
        connections=int(record.run["connections"]),
        seconds=float(record.run["seconds"]),
        provenance=own,
    )


def _numbers(row: Table, prefix: str) -> dict[str, float]:
    return {key: float(x) for key, x in row.items() if key.startswith(prefix) and x != ""}
