"""How the networks are compiled. The environments keep their own: the two sides share no code."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# No kernel allocates, so none needs reference counting (`_nrt`).
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile an entry point: cached on disk, and free of the GIL so threads can share work."""
    return cast(Function, numba.njit(cache=True, nogil=True, **OPTIONS)(function))


def helper(function: Function) -> Function:
    """Mark a function for kernels to inline."""
    return register_jitable(forceinline=True, **OPTIONS)(function)


class _Notice(event.Listener):
    """Explains the pause, the first time that a network kernel is missing from the cache."""

    pending = True

    def on_start(self, compiling: Any) -> None:
        if self.pending and str(compiling.data["dispatcher"].__module__).startswith("hyperneat."):
            print("Compiling the networks; later starts use the cache.", file=sys.stderr)
            self.pending = False

    def on_end(self, compiling: Any) -> None:
        """Nothing to say."""


event.register("numba:compile", _Notice())
