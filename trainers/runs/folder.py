"""A run's folder: locked while in use, and safe to stop at any instant. See docs/files.md.

Logs only grow, and the checkpoint records how much of each it covers. Resuming cuts them back to
that and plays on; since a run is deterministic, it writes the same rows again.
"""

import os
import tomllib
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import filelock
import msgspec
import tomli_w

from trainers.reading import plain, read_toml

State = TypeVar("State")
SETTINGS, CHECKPOINT, CHAMPION, LOCK = "settings.toml", "checkpoint.json", "champion.json", ".lock"
LOGS = HISTORY, RETURNS, SPECIES, BEST, ARCHIVE = (
    "history.csv", "returns.csv", "species.csv", "best.jsonl", "archive.f32",
)  # fmt: skip
PARTIAL = ".partial"
_PACKAGES = ("roads-and-rivers", "gymnasium", "pettingzoo", "neat-python", "numpy", "numba")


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


def is_unused(path: Path) -> bool:
    return not path.exists() or all(p.name == LOCK or p.suffix == PARTIAL for p in path.iterdir())


def first_difference(stored: Any, wanted: Any, path: str = "") -> str | None:
    """Name the first setting in which two tables differ."""
    if isinstance(stored, dict) and isinstance(wanted, dict):
        found = (
            first_difference(stored.get(k), wanted.get(k), f"{path}{k}.") for k in stored | wanted
        )
        return next(filter(None, found), None)
    return None if stored == wanted else f"{path[:-1]} = {stored!r}, not {wanted!r}"


def as_toml(table: Mapping[str, Any]) -> str:
    def without_none(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: without_none(item) for key, item in value.items() if item is not None}
        if isinstance(value, list | tuple):
            return ["None" if item is None else without_none(item) for item in value]
        return value

    return tomli_w.dumps(without_none(plain(table)))


class _Checkpoint(msgspec.Struct):
    format_version: Literal[1]
    logs: dict[str, tuple[int, int]]  # each log's length and CRC-32
    crc: int  # of `state`
    state: msgspec.Raw


class RunFolder:
    """`identity` is all that decides the run's result; a resumed run may differ only in length."""

    def __init__(self, path: Path, identity: Mapping[str, Any], resume: bool) -> None:
        self.path, self._identity, self._resume = path, {"format_version": 1, **identity}, resume
        self._logs = dict.fromkeys(LOGS, (0, 0))
        self._files: dict[str, Any] = {}

    def __enter__(self) -> Self:
        self._check_settings()  # before the lock, which would leave a file in a stranger's folder
        with ExitStack() as held:
            held.enter_context(locked(self.path))
            self._check_settings()
            self._held = held.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._held.close()

    def _check_settings(self) -> None:
        if is_unused(self.path):
            return
        if not (self.path / SETTINGS).exists():
            raise ValueError(f"{self.path} holds other files; choose another --out")
        if not self._resume:
            raise ValueError(f"{self.path} holds a run; add --resume, or choose another --out")
        stored, wanted = read_toml(self.path / SETTINGS), tomllib.loads(as_toml(self._identity))
        free = {"generations": 0, "versions": 0}
        if difference := first_difference(stored | free, wanted | free):
            raise ValueError(f"cannot resume {self.path}: it has {difference}")

    def read_checkpoint(self, kind: type[State]) -> State | None:
        path = self.path / CHECKPOINT
        if not path.exists():
            if (self.path / CHAMPION).exists():
                raise ValueError(f"cannot resume {self.path}: {CHECKPOINT} is missing")
            return None
        try:
            checkpoint = msgspec.json.decode(path.read_bytes(), type=_Checkpoint)
            if zlib.crc32(checkpoint.state) != checkpoint.crc or set(checkpoint.logs) != set(LOGS):
                raise ValueError("its checksum does not match")
            state = msgspec.json.decode(checkpoint.state, type=kind)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path} is damaged, or from a later release: {error}") from None
        self._logs = checkpoint.logs
        for name, (length, crc) in self._logs.items():
            if (len(content := self.read_log(name)), zlib.crc32(content)) != (length, crc):
                raise ValueError(
                    f"cannot resume: {self.path / name} has changed since it was written"
                )
        return state

    def read_log(self, name: str) -> bytes:
        """As much of a log as the run has vouched for."""
        path = self.path / name
        return path.read_bytes()[: self._logs[name][0]] if path.exists() else b""

    def begin(self) -> None:
        """Record the settings, and drop whatever the logs gained after the checkpoint."""
        versions = {name: version(name) for name in _PACKAGES}
        replace_file(
            self.path / SETTINGS, as_toml(self._identity | {"versions": versions}).encode()
        )
        for name, (length, _) in self._logs.items():
            if (self.path / name).exists():
                os.truncate(self.path / name, length)

    def append(self, name: str, content: bytes) -> None:
        if not content:
            return
        if name not in self._files:
            self._files[name] = self._held.enter_context((self.path / name).open("ab", buffering=0))
        rest = memoryview(content)
        while rest:  # a full disk takes part of it, and refuses the next write
            rest = rest[self._files[name].write(rest) :]
        length, crc = self._logs[name]
        self._logs[name] = length + len(content), zlib.crc32(content, crc)

    def write_checkpoint(self, state: Any) -> None:
        for file in self._files.values():
            os.fsync(file.fileno())
        body = msgspec.json.encode(state)
        checkpoint = _Checkpoint(1, self._logs, zlib.crc32(body), msgspec.Raw(body))
        replace_file(self.path / CHECKPOINT, msgspec.json.encode(checkpoint))
