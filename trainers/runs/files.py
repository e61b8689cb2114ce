"""The names of a run's files, and safe ways to write a file and hold a folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

SETTINGS = "settings.toml"
PRESETS_COPY = "presets.json"
INIT_COPY = "init.json"
CHECKPOINT = "checkpoint.json"
CHAMPION = "champion.json"
BEST_SO_FAR = "best-so-far.json"
HISTORY = "history.csv"
RETURNS = "returns.csv"
BEST = "best.jsonl"
LOGS = HISTORY, RETURNS, BEST  # an optimiser may add its own
LOCK = ".lock"
PARTIAL = ".partial"


def replace_file(path: Path, content: bytes) -> None:
    """Write a file so that it is always whole, as it was or as it will be."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make a folder and hold it. The system frees the lock however the process ends."""
    path.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path / LOCK)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"{path} is in use by another process") from None
    try:
        yield
    finally:
        lock.release()


def is_unused(folder: Path, first_file: str) -> bool:
    """Whether a folder holds nothing but what a stop while writing its `first_file` leaves."""
    leftovers = LOCK, first_file + PARTIAL
    return not folder.exists() or all(path.name in leftovers for path in folder.iterdir())
