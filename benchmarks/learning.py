"""The time until a task is learnt, for whole commands on two cores."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Row, cores
from trainers import load_champion

TARGETS = {"Pendulum-v1": -200, "LunarLander-v3": 200}
SEEDS = range(5)


def _timed(*arguments: object) -> tuple[float, str]:
    line, began = [sys.executable, *map(str, arguments)], time.perf_counter()
    one_blas_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(line, check=True, capture_output=True, text=True, env=one_blas_thread)
    return time.perf_counter() - began, done.stdout


def _ours(env: str, target: float, seed: int) -> float:
    with tempfile.TemporaryDirectory() as out:
        flags = "--env", env, f"--target={target}", "--seed", seed, "--out", out
        seconds, _ = _timed("-m", "trainers.cmaes", *flags)
        return seconds if load_champion(out).metadata.validation_return >= target else float("inf")


def _theirs(env: str, target: float, seed: int) -> float:
    seconds, checking = _timed(Path(__file__).with_name("plain_cma.py"), env, target, seed)
    return seconds - float(checking)


def cmaes() -> Iterator[Row]:
    with cores(2):
        for env, target in TARGETS.items():
            pairs = [(_ours(env, target, seed), _theirs(env, target, seed)) for seed in SEEDS]
            ours, theirs = map(statistics.median, zip(*pairs, strict=True))
            what = f"trainers.cmaes to {target} on {env}, median of {len(SEEDS)} seeds"
            yield Row(what, ours, "s", "ordinary cma script", theirs)
