"""An environment's arguments as a run stores them, and the files that they name."""

import math
import os
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from trainers.rollouts.env_spec import EnvSpec

MAX_COPY_BYTES = 5_000_000  # a run keeps its own copy of an input file up to this size
_BLOCK_BYTES = 1 << 20


def is_storable(value: object) -> bool:
    """Whether JSON gives a value back whole, taking a list for a tuple and text for a path."""
    if isinstance(value, float | np.floating):
        return math.isfinite(value)
    if type(value) in (list, tuple):
        return all(map(is_storable, value))  # type: ignore[call-overload]
    if isinstance(value, dict):
        return all(type(key) is str and is_storable(item) for key, item in value.items())
    simple = type(value) in (
        type(None),
        bool,
        int,
        str,
    )  # not subclasses, such as an enum's members
    return simple or isinstance(value, os.PathLike | np.integer | np.bool_)


def named_file(value: object, folder: Path = Path()) -> Path | None:
    """The file that a value names, if it does. A relative name starts from `folder`."""
    if not isinstance(value, str | Path):
        return None
    path = folder / os.path.expanduser(value)
    return path if os.path.isfile(path) else None


def checksum(path: Path) -> int:
    """A file's CRC-32."""
    crc = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            crc = zlib.crc32(block, crc)
    return crc


def input_files(spec: EnvSpec, keys: Mapping[str, object]) -> dict[str, Path]:
    """Those of an environment's arguments among `keys` that name a file, and where each is."""
    found = {key: named_file(spec.located_args[key]) for key in keys}
    return {key: path for key, path in found.items() if path is not None}


def copy_name(argument: str, crc: int) -> str:
    """The name of a run's own copy of the file that an argument named."""
    return f"input-{crc:08x}-{Path(argument).name}"
