"""Rows of the table, and ways to time things."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

SECONDS = 1.0  # the least that a rate is measured for


class Row(NamedTuple):
    what: str
    value: float
    unit: str  # more is better if it ends in "/s"; otherwise less is
    baseline: str = ""
    baseline_value: float = float("nan")

    @property
    def ratio(self) -> float:
        """How many times better than the baseline."""
        better = self.value / self.baseline_value
        return better if self.unit.endswith("/s") else 1 / better


def rate(work: Callable[[], float], seconds: float = SECONDS) -> float:
    """Units a second of wall time, after one call to warm up. `work` returns the units it did."""
    work()
    units, began = 0.0, time.perf_counter()
    while (spent := time.perf_counter() - began) < seconds:
        units += work()
    return units / spent


def in_fresh_process(*arguments: str, repeats: int = 1) -> tuple[float, float]:
    """The least wall seconds, and the peak megabytes, of `python ARGUMENTS`."""
    # A child's own high-water mark, since `ru_maxrss` would start from this large process's.
    launcher = (
        "import resource, subprocess, sys, time; began = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line = [sys.executable, "-c", launcher, sys.executable, *arguments]
    results = [subprocess.check_output(line).split() for _ in range(repeats)]
    return min(float(seconds) for seconds, _ in results), int(results[-1][1]) / 1024


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Hold this thread, and the threads and processes that it starts, to some cores (Linux)."""
    usual = os.sched_getaffinity(0)
    os.sched_setaffinity(0, range(count) if len(usual) < count else sorted(usual)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, usual)
