"""Carry out a study: do the jobs that its folder lacks, then report."""

import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from trainers.notices import collected_notices, notify
from trainers.runs.files import BEST, CHAMPION, HISTORY, SETTINGS, locked
from trainers.study import folder
from trainers.study.design import read_study
from trainers.study.jobs import Job, importing_from
from trainers.study.planning import Request, plan
from trainers.study.report import write_report
from trainers.study.results import Results
from trainers.study.workers import Outcomes, on_cluster, on_cores
from trainers.viz.figures import Format

MOST = 10_000  # runs, generations or workers that a flag may ask for


def run_study(
    name: str,
    out: Path | None = None,
    runs: int | None = None,
    generations: int | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    format: Format = "png",
) -> Results:
    """Do what `python -m trainers.study` does, with its flags as arguments."""
    for flag, value in (("runs", runs), ("generations", generations), ("workers", workers)):
        if value is not None and not 1 <= value <= MOST:
            raise ValueError(f"--{flag}: expected 1 to {MOST:,}, got {value}")
    study, path = read_study(name)
    home = path.parent.absolute()
    out = out or Path("runs", path.stem + (f"-{generations}-generations" if generations else ""))
    request = Request(study, home, out, folder.presets_of(out), runs, generations)
    with importing_from(home):
        with collected_notices() as notices:
            planned = plan(request)
        for notice in notices:
            notify(notice)
        with locked(out):
            finished, waiting = _sort_out(out, planned.jobs)
            folder.claim(out, request.presets)
            errors: dict[str, str] = {}
            while waiting:
                ready, waiting = _next_wave(out, waiting, errors)
                if ready:
                    done = on_cluster(ready, scheduler) if scheduler else on_cores(ready, workers)
                    errors |= _store_all(out, done, finished, len(planned.jobs))
            results = Results(study, out, planned, finished, errors, notices)
            verdicts = write_report(results, out, format)
    for line in filter(None, [planned.caveat, *results.run_notices]):
        print(line)
    for verdict in verdicts:
        reason = f" ({verdict.reason})" if verdict.reason else ""
        print(f"{verdict.verdict:>14}  {verdict.claim.text}{reason}")
    print(f"Saved {out / 'report.html'}")
    return results


def _sort_out(out: Path, jobs: list[Job]) -> tuple[dict[str, folder.Finished], list[Job]]:
    """Give the finished jobs' results by folder, and the jobs that are still to do."""
    finished, waiting = {}, []
    for job in jobs:
        stored = folder.load(out, job)
        if isinstance(stored, folder.Finished):
            finished[job.folder] = stored
        elif stored is None or job.settings is None:
            waiting.append(job)
        else:
            notify(
                f"{out} is from 0.1.0, whose evaluations left out a condition's env_args;"
                " its runs are kept, and scored again"
            )
            run = folder.folder_of(out, job)
            files = {
                name: (run / name).read_bytes() for name in (SETTINGS, HISTORY, BEST, CHAMPION)
            }
            waiting.append(replace(job, trained=files))
    return finished, waiting


def _next_wave(out: Path, jobs: list[Job], errors: dict[str, str]) -> tuple[list[Job], list[Job]]:
    """Give the jobs that can start, and those that wait for another's champion. Fail the rest."""
    ready, waiting, unfinished = [], [], {job.folder for job in jobs}
    for job in jobs:
        if job.source is None:
            ready.append(job)
        elif job.source.folder in unfinished:
            waiting.append(job)
        elif job.source.folder in errors:
            errors[job.folder] = f"it starts from a run of {job.source.name!r} that failed"
        else:
            champion = folder.folder_of(out, job.source) / CHAMPION
            ready.append(replace(job, init=champion.read_bytes()))
    return ready, waiting


def _store_all(
    out: Path, done: Outcomes, finished: dict[str, folder.Finished], total: int
) -> dict[str, str]:
    """Store each job as it ends, adding it to `finished`. Give the errors of those that fail."""
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    bar = Progress(*columns, console=Console(file=sys.stderr), speed_estimate_period=1e9)
    errors = {}
    with bar, closing(done):
        task = bar.add_task("runs", total=total, completed=len(finished))
        bar.advance(task, 0)  # starts the clock for the time left
        for job, result in done:
            if result.error is None:
                finished[job.folder] = folder.store(out, job, result)
            else:
                errors[job.folder] = result.error
            bar.advance(task)
    return errors
