"""How the simulations are compiled: decorators, and typed records for their state."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so reference counting (`_nrt`) would only slow each helper's call.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    dispatcher: Any = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        # Numba imports its whole compiler before it reads its cache, which is a third of the wait
        # for a first step. These kernels need none of it: they call no helper of Numba's.
        dispatcher._cache.load_overload = dispatcher._cache._load_overload
    return cast(Function, dispatcher)


def one_type_kernel(function: Function) -> Function:
    """A `kernel` whose arguments always have the types of its first call, and go unchecked.

    Finding the types of two dozen arrays takes longer than stepping one world.
    """
    dispatcher: Any = kernel(function)
    entry: Any = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast(Function, call)


def helper(function: Function) -> Function:
    """Let kernels inline a function. From Python it still runs, uncompiled."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def records(kind: type, *shape: int) -> Array:
    """Make a zeroed array of records with the fields that the class `kind` annotates.

    A field is a scalar type, or `Annotated[Array, scalar type, length]`.
    """
    if kind not in _DTYPES:
        fields = [
            (name, *get_args(hint)[1:]) if get_origin(hint) is Annotated else (name, hint)
            for name, hint in get_type_hints(kind, include_extras=True).items()
        ]
        _DTYPES[kind] = np.dtype(fields, align=True)
    return np.zeros(shape, _DTYPES[kind])


_DTYPES: dict[type, np.dtype[Any]] = {}


class _FirstCompileNotice(event.Listener):
    told = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.told and module.startswith(("envs.", "riverworld.")):
            self.told = True
            print("Compiling the simulation; later starts use the cache.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstCompileNotice())
