"""Carry out a study: do the jobs that its folder lacks, then report."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from inputcheck.names import suggestion
from trainers.notices import collected_notices, notify
from trainers.runs.files import BEST, CHAMPION, HISTORY, SETTINGS, locked
from trainers.study import folder
from trainers.study.design import read_study
from trainers.study.jobs import Job, importing_from
from trainers.study.planning import Request, plan
from trainers.study.records import Records, numbers_of
from trainers.study.report import write_report
from trainers.study.results import Results, Run
from trainers.study.workers import Outcomes, on_cluster, on_cores
from trainers.viz.figures import Format

MOST = 10_000  # runs, generations or workers that a flag may ask for
SHOWN_DIFFERENCES = 5


def run_study(
    name: str,
    out: Path | None = None,
    runs: int | None = None,
    generations: int | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    format: Format = "png",
    results: Path | None = None,
    redo: tuple[str, int] | None = None,
) -> Results:
    """Do what `python -m trainers.study` does, with its flags as arguments."""
    for flag, value in (("runs", runs), ("generations", generations), ("workers", workers)):
        if value is not None and not 1 <= value <= MOST:
            raise ValueError(f"--{flag}: expected 1 to {MOST:,}, got {value}")
    study, path = read_study(name)
    home = path.parent.absolute()
    out = out or Path("runs", path.stem + (f"-{generations}-generations" if generations else ""))
    if results and results.resolve() == out.resolve():
        raise ValueError("--results: it needs a folder of its own, apart from the study's")
    request = Request(study, home, out, folder.presets_of(out), runs, generations)
    with importing_from(home):
        with collected_notices() as notices:
            planned = plan(request)
        for notice in notices:
            notify(notice)
        jobs = [_job_named(*redo, planned.jobs)] if redo else planned.jobs
        with locked(out), locked(results) if results and not redo else nullcontext():
            records = Records(results) if results else None
            recorded = records.runs_of(planned.jobs) if records else {}
            wanted = jobs if redo else [job for job in jobs if job.folder not in recorded]
            finished, waiting = _sort_out(out, planned.jobs, _with_sources(wanted))
            folder.claim(out, request.presets)
            total, errors = max(len(jobs), len(waiting)), dict[str, str]()
            ends = _carry_out(out, waiting, errors, scheduler, workers)
            with _progress(total, total - len(waiting)) as advance, closing(ends):
                for job, done in ends:
                    finished[job.folder] = Run.stored(out, job, folder.store(out, job, done))
                    if records and not redo:
                        records.add_now_and_then(finished.values())
                    advance()
            if redo:
                _compare(jobs[0], finished, recorded)
                return Results(study, planned, finished, errors, notices)
            if records:
                records.add(finished.values())
            found = Results(study, planned, _merged(finished, recorded), errors, notices)
            verdicts = write_report(found, out, format)
    for line in filter(None, [planned.caveat, *found.run_notices]):
        print(line)
    for verdict in verdicts:
        reason = f" ({verdict.reason})" if verdict.reason else ""
        print(f"{verdict.verdict:>14}  {verdict.claim.text}{reason}")
    print(f"Saved {out / 'report.html'}")
    return found


def _job_named(condition: str, seed: int, jobs: list[Job]) -> Job:
    runs = {job.settings.seed: job for job in jobs if job.settings and job.name == condition}
    if not runs:
        hint = suggestion(condition, dict.fromkeys(job.name for job in jobs if job.settings))
        raise ValueError(f"--redo: no condition is named {condition!r}; {hint}")
    if seed not in runs:
        raise ValueError(f"--redo: its seeds are {min(runs)} to {max(runs)}, not {seed}")
    return runs[seed]


def _with_sources(jobs: list[Job]) -> set[str]:
    """The folders of some jobs, and of those whose champions they start from."""
    sources = [job.source for job in jobs if job.source]
    return {job.folder for job in jobs} | (_with_sources(sources) if sources else set())


def _merged(finished: dict[str, Run], recorded: dict[str, Run]) -> dict[str, Run]:
    """What is recorded stands. A folder joins it only if that run gave the same."""
    others = {
        key: run
        for key, run in recorded.items()
        if key not in finished or numbers_of(finished[key]) != numbers_of(run)
    }
    return finished | others


def _compare(job: Job, finished: dict[str, Run], recorded: dict[str, Run]) -> None:
    if job.folder not in finished:
        return
    run = finished[job.folder]
    print(f"Its champion's return is {run.champion_return:.6g}, and its folder is {run.folder}")
    if job.folder in recorded:
        now, then = numbers_of(run), numbers_of(recorded[job.folder])
        differences = [name for name in then | now if now.get(name) != then.get(name)]
        print(f"Of its {len(then)} recorded numbers, {len(differences)} differ.")
        for name in differences[:SHOWN_DIFFERENCES]:
            print(f"  {name}: {now.get(name)}, recorded as {then.get(name)}")
        for name, value in recorded[job.folder].provenance.items() if differences else ():
            if run.provenance.get(name) != value:
                print(f"  {name}: {run.provenance.get(name)}, recorded as {value}")


def _sort_out(out: Path, jobs: list[Job], wanted: set[str]) -> tuple[dict[str, Run], list[Job]]:
    """Give the finished jobs' results by folder, and the `wanted` jobs that are still to do."""
    finished, waiting = {}, []
    for job in jobs:
        stored = folder.load(out, job)
        if isinstance(stored, folder.Finished):
            finished[job.folder] = Run.stored(out, job, stored)
        elif job.folder not in wanted:
            continue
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


def _carry_out(
    out: Path, jobs: list[Job], errors: dict[str, str], scheduler: str | None, workers: int | None
) -> Outcomes:
    """Give each job that succeeds as it ends, and add the others to `errors`."""
    while jobs:
        ready, jobs = _next_wave(out, jobs, errors)
        if not ready:
            continue
        with closing(
            on_cluster(ready, scheduler) if scheduler else on_cores(ready, workers)
        ) as ends:
            for job, done in ends:
                if done.error is None:
                    yield job, done
                else:
                    errors[job.folder] = done.error


@contextmanager
def _progress(total: int, done: int) -> Iterator[Callable[[], None]]:
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    console, is_idle = Console(file=sys.stderr), done == total
    with Progress(*columns, console=console, speed_estimate_period=1e9, disable=is_idle) as bar:
        task = bar.add_task("runs", total=total, completed=done)
        bar.advance(task, 0)  # starts the clock for the time left
        yield lambda: bar.advance(task)
