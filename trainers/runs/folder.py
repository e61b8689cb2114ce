"""A run's folder: locked while in use, and safe to stop at any instant. See docs/files.md.

Logs only grow, and the checkpoint records how much of each it covers. Resuming cuts them back to
that and plays on; since a run is deterministic, it writes the same rows again.
"""

import os
import zlib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from io import FileIO
from pathlib import Path
from typing import Literal, Self, TypeVar

import msgspec

from trainers.runs.files import (
    BEST_SO_FAR,
    CHAMPION,
    CHECKPOINT,
    INIT_COPY,
    LOCK,
    LOGS,
    PRESETS_COPY,
    SETTINGS,
    is_unused,
    locked,
    replace_file,
)
from trainers.runs.identity import Identity, read_stored

State = TypeVar("State")
_TAKEN = *LOGS, SETTINGS, PRESETS_COPY, INIT_COPY, CHECKPOINT, CHAMPION, BEST_SO_FAR, LOCK


class _Checkpoint(msgspec.Struct):
    format_version: Literal[1]
    logs: dict[str, tuple[int, int]]  # each log's length and CRC-32
    crc: int  # of `state`
    state: msgspec.Raw


class RunFolder:
    """Holds a folder for a new run or, with `resume`, for the stored run of the same `identity`."""

    def __init__(
        self, path: Path, identity: Identity, resume: bool, own_logs: Sequence[str]
    ) -> None:
        self.path, self._identity, self._resume = path, identity, resume
        for name in own_logs:
            _check_free("log_names", name, _TAKEN)
        self._logs = dict.fromkeys((*LOGS, *own_logs), (0, 0))
        self._files: dict[str, FileIO] = {}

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
        if is_unused(self.path, SETTINGS):
            return
        if not (self.path / SETTINGS).exists():
            raise ValueError(f"{self.path} holds other files; choose another --out")
        if not self._resume:
            raise ValueError(f"{self.path} holds a run; add --resume, or choose another --out")
        self._identity.check_resumes(self.path)

    def read_checkpoint(self, kind: type[State]) -> State | None:
        """The last checkpoint, once the logs are seen to match it; None if there is none."""
        path = self.path / CHECKPOINT
        if not path.exists():
            if (self.path / CHAMPION).exists():
                raise ValueError(f"cannot resume {self.path}: {CHECKPOINT} is missing")
            return None
        try:
            checkpoint = msgspec.json.decode(path.read_bytes(), type=_Checkpoint)
            if zlib.crc32(checkpoint.state) != checkpoint.crc or set(LOGS) - checkpoint.logs.keys():
                raise ValueError("its checksum does not match")
            state = msgspec.json.decode(checkpoint.state, type=kind)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path} is damaged, or from a later release: {error}") from None
        # An optimiser's log that is newer than the run starts empty.
        self._logs = {name: checkpoint.logs.get(name, (0, 0)) for name in self._logs}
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

    def begin(self, generation: int, copies: Mapping[str, bytes]) -> None:
        """Record the settings and `copies`, and drop what the logs gained after the checkpoint."""
        stored = read_stored(self.path) if (self.path / SETTINGS).exists() else {}
        replace_file(self.path / SETTINGS, self._identity.to_bytes(stored, generation))
        for name, content in copies.items():
            if not (self.path / name).exists():
                replace_file(self.path / name, content)
        for name, (length, _) in self._logs.items():
            if (self.path / name).exists():
                os.truncate(self.path / name, length)

    def append(self, name: str, content: bytes) -> None:
        """Add to one of the logs."""
        if name not in self._logs:
            raise ValueError(f"logs() gave {name!r}, which is not in log_names")
        if not content:
            return
        if name not in self._files:
            self._files[name] = self._held.enter_context((self.path / name).open("ab", buffering=0))
        rest = memoryview(content)
        while rest:  # a full disk takes part of it, and refuses the next write
            rest = rest[self._files[name].write(rest) :]
        length, crc = self._logs[name]
        self._logs[name] = length + len(content), zlib.crc32(content, crc)

    def write_result(self, name: str, content: bytes) -> None:
        """Put one of an optimiser's results in place."""
        _check_free("results()", name, (*_TAKEN, *self._logs))
        replace_file(self.path / name, content)

    def write_checkpoint(self, state: object) -> None:
        """Vouch for the logs as they now stand, and store the state that goes with them."""
        for file in self._files.values():
            os.fsync(file.fileno())
        body = msgspec.json.encode(state)
        checkpoint = _Checkpoint(1, self._logs, zlib.crc32(body), msgspec.Raw(body))
        replace_file(self.path / CHECKPOINT, msgspec.json.encode(checkpoint))


def _check_free(source: str, name: str, taken: Sequence[str]) -> None:
    if name in taken or name != Path(name).name:
        raise ValueError(f"{source}: {name!r} is not a free name in a run's folder")
