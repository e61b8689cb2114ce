"""`python -m trainers.study NAME|FILE`."""

from pathlib import Path
from typing import Literal

import tyro

from trainers.cli.command import run


def study(
    name: str,
    /,
    out: Path | None = None,
    runs: int | None = None,
    generations: int | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    format: Literal["png", "svg", "pdf"] = "png",
    results: Path | None = None,
    redo: tuple[str, int] | None = None,
) -> None:
    """Run a whole experiment and write report.html. Running it again carries on.

    Args:
        name: A built-in study, such as driving-thesis or river-paper, or a TOML file.
        out: The study's folder; by default runs/NAME.
        runs: Runs of each condition, in place of the file's.
        generations: Generations of each run, in place of the file's.
        scheduler: The address of a Dask scheduler to run on, instead of this machine.
        workers: Local cores to use; all by default.
        format: Of the figures' own files.
        results: A folder of small tables that gains each run's numbers. Runs that are already
            there are not done again.
        redo: A condition and a seed: do only that run, and compare it with any in --results.
    """
    from trainers.study.running import run_study

    found = run_study(name, out, runs, generations, scheduler, workers, format, results, redo)
    failures = found.failures
    if failures:
        raise ValueError(
            f"{len(failures)} of the runs failed; repeating the command tries them again."
            f" The first gave {failures[0][1]}"
        )


if __name__ == "__main__":
    run(lambda: tyro.cli(study, prog="python -m trainers.study"), "Repeat the command to carry on.")
