"""The decorators that compile kernels. With NUMBA_DISABLE_JIT=1 they leave plain Python."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import codegen
from numba.core.typing.templates import infer_global

from jitcore.cache import KernelCache
from jitcore.linking import HelperCompiler

Function = TypeVar("Function", bound=Callable[..., object])

_CONFIG = vars(numba.config)  # Numba fills this module as it starts, so mypy sees no names in it
JIT_DISABLED = bool(_CONFIG["DISABLE_JIT"])
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
    "_nrt": False,  # kernels never allocate, so counting references would only slow each call
}
HELPER_OPTIONS: Any = OPTIONS | {
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_rewrites": True,
    "pipeline_class": HelperCompiler,
}
_UNFUSED = {"fastmath": False}
_HELPERS: list[Any] = []  # Numba refers to them only weakly


def target_has(feature: str) -> bool:
    """Whether the processor that Numba compiles for has a feature, such as "avx512f".

    That is not always this machine's: NUMBA_CPU_NAME=generic asks for no features at all.
    """
    features = _CONFIG["CPU_FEATURES"]
    if features is None:
        features = codegen.get_host_cpu_features()
    return f"+{feature}" in features.split(",")


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL.

    A kernel cannot allocate arrays, and does not check its indices.
    """
    return _kernel(function, OPTIONS)


def brief_kernel(function: Function) -> Function:
    """A `kernel` that keeps the GIL, as it ends sooner than a waiting thread would wake."""
    return _kernel(function, OPTIONS | {"nogil": False})


def unfused_kernel(function: Function) -> Function:
    """A `kernel` that rounds each product, as NumPy does, and so is the same on every processor."""
    return _kernel(function, OPTIONS | _UNFUSED)


def _kernel(function: Function, options: dict[str, Any]) -> Function:
    if JIT_DISABLED:  # compiled code overflows and divides by zero in silence, too
        return np.errstate(all="ignore")(function)
    options = {"nogil": True} | options
    dispatcher: Any = numba.njit(**options)(function)
    dispatcher._cache = KernelCache(function, options)  # Numba has no public way to replace it
    return cast(Function, dispatcher)


def one_type_kernel(function: Function, kind: Callable[[Function], Function] = kernel) -> Function:
    """A `kernel` whose arguments always have the types of its first call, and go unchecked.

    Finding the types of two dozen arrays takes longer than stepping one world.
    """
    dispatcher: Any = kind(function)
    if JIT_DISABLED:
        return cast(Function, dispatcher)
    entry: Callable[..., object] | None = None

    @wraps(function)
    def call(*arguments: object) -> object:
        nonlocal entry
        if entry is None:
            entry = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast(Function, call)


def helper(function: Function) -> Function:
    """Let kernels inline a function. From Python it still runs, uncompiled."""
    return _helper(function, HELPER_OPTIONS)


def unfused_helper(function: Function) -> Function:
    """A `helper` for an `unfused_kernel`."""
    return _helper(function, HELPER_OPTIONS | _UNFUSED)


def _helper(function: Function, options: dict[str, Any]) -> Function:
    """Numba's `register_jitable` would compile it again for each kind of caller."""
    if not JIT_DISABLED:
        dispatcher: Any = numba.njit(**options)(function)
        usual, plain = dispatcher.get_call_template, numba.types.unliteral
        # One compilation serves a constant argument as well as a variable.
        dispatcher.get_call_template = lambda args, kws: usual(tuple(map(plain, args)), kws)
        _HELPERS.append(dispatcher)
        infer_global(function, numba.types.Dispatcher(dispatcher))
    return function
