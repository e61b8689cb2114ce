"""Keep compiled kernels on disk, so that they are used only where they are right.

Numba's own cache looks at the kernel's file alone, shares one index between processors, and raises
on a damaged file or a read-only install. Here each kernel, source, signature and processor has a
file of its own, with a checksum, and whatever goes wrong only means compiling again. This uses
private names of Numba's, which is why pyproject.toml holds it to one minor version.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.misc.appdirs import AppDirs

from jitcore.fingerprint import fingerprint

SUFFIX = ".kernel"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
# Numba's settings that change what it emits. The processor's are in `magic_tuple`.
_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")


class KernelCache(NullCache):
    """One kernel's files. A dispatcher calls `load_overload`, and `save_overload` after a miss."""

    def __init__(self, function: Callable[..., object], options: Mapping[str, object]) -> None:
        self._function, self._options = function, options
        self._stem = f"{function.__module__}.{function.__name__}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The stored code for these argument types, or None."""
        context.refresh()
        name = self._file_name(signature, context.codegen())
        for folder in self._folders():
            with contextlib.suppress(OSError):
                content = (folder / name).read_bytes()
                checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == _checksum(name, payload):
                    return CompileResult._rebuild(context, *pickle.loads(payload))
        _say_once("Compiling; later starts use the cache.")
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Store newly compiled code in the first folder that will take it."""
        if result.library.has_dynamic_globals:  # addresses, which hold in this process alone
            return
        name = self._file_name(signature, result.codegen)
        payload = serialize.dumps(result._reduce())
        for folder in self._folders():
            with contextlib.suppress(OSError):
                _write(folder / name, _checksum(name, payload) + payload)
                self._drop_outdated(folder, name)
                return
        _say_once("No cache folder can be written; set NUMBA_CACHE_DIR to save compiling again.")

    def _file_name(self, signature: Any, codegen: Any) -> str:
        """KERNEL-TARGET-SOURCE: only the last part changes with an edit or an upgrade."""
        settings = [vars(numba.config)[name] for name in _SETTINGS]
        target = _types(signature), codegen.magic_tuple(), settings, sys.implementation.cache_tag
        versions = numba.__version__, llvmlite.__version__, np.__version__
        source = fingerprint(self._function), self._options, versions
        return f"{self._stem}-{_digest(target)}-{_digest(source)}{SUFFIX}"

    def _folders(self) -> list[Path]:
        """NUMBA_CACHE_DIR if it is set; else beside the source, then the user's own cache."""
        source = Path(self._function.__code__.co_filename).absolute()
        own = Path("jitcore", _digest(str(source.parent)))  # two installs keep apart
        if chosen := vars(numba.config)["CACHE_DIR"]:
            return [chosen / own]
        users = AppDirs(appname="numba", appauthor=False).user_cache_dir / own
        return [source.parent / "__pycache__", users] if source.is_file() else [users]

    def _drop_outdated(self, folder: Path, name: str) -> None:
        for path in folder.glob(f"{name.rpartition('-')[0]}-*{SUFFIX}"):
            if path.name != name:
                path.unlink(missing_ok=True)


def _types(kinds: Any) -> list[object]:
    """Describe argument types. A named tuple's own name leaves out the order of its fields."""
    described: list[object] = []
    for kind in kinds:
        described.append(str(kind))
        if isinstance(kind, numba.types.BaseTuple):
            described += [getattr(kind, "fields", ()), _types(kind)]
    return described


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


def _checksum(name: str, payload: bytes) -> bytes:
    return hashlib.sha256(name.encode() + payload).digest()


def _write(path: Path, content: bytes) -> None:
    """Other processes, on other machines too, may be reading or writing the same file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


@cache
def _say_once(message: str) -> None:
    print(message, file=sys.stderr)
