"""Carry out a study: do the jobs that its folder lacks, then report."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from trainers.runs.folder import is_unused, locked
from trainers.study.design import read_study
from trainers.study.jobs import plan
from trainers.study.report import write_report
from trainers.study.results import Results, store, stored_rows
from trainers.study.workers import on_cluster, on_cores


def run_study(
    name: str,
    out: Path | None = None,
    runs: int | None = None,
    generations: int | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Results:
    for flag, value in (("runs", runs), ("generations", generations), ("workers", workers)):
        if value is not None and not 1 <= value <= 10_000:
            raise ValueError(f"--{flag}: expected 1 to 10,000, got {value}")
    study, path = read_study(name)
    jobs = plan(study, path.parent, runs, generations)
    out = out or Path("runs", path.stem + (f"-{generations}-generations" if generations else ""))
    if not is_unused(out) and not (out / "runs").is_dir():
        raise ValueError(f"{out} holds other files; choose another --out")
    with locked(out):
        (out / "runs").mkdir(exist_ok=True)
        waiting, errors = [job for job in jobs if stored_rows(out, job) is None], {}
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        bar = Progress(*columns, console=Console(file=sys.stderr), speed_estimate_period=1e9)
        if waiting:
            done: Any = on_cluster(waiting, scheduler) if scheduler else on_cores(waiting, workers)
            with bar, closing(done):
                task = bar.add_task("runs", total=len(jobs), completed=len(jobs) - len(waiting))
                bar.advance(task, 0)  # starts the clock for the time left
                for job, result in done:
                    if result.error is None:
                        store(out, job, result)
                    else:
                        errors[job.folder] = result.error
                    bar.advance(task)
        results = Results(study, out, jobs, errors)
        for verdict in write_report(results, out):
            print(f"{verdict.verdict:>14}  {verdict.claim.text}")
    print(f"Saved {out / 'report.html'}")
    return results
