"""Describe all that decides a kernel's machine code, in whichever file it is written.

A kernel inlines its helpers and freezes the constants that they read. So the description follows
names from function to function, and takes each as it is now in memory: a constant that a script
has replaced counts as much as one that was edited.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from enum import EnumType
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import numpy as np

_LIBRARIES = sys.stdlib_module_names | {"numpy", "numba", "llvmlite"}  # their versions stand in
_CONSTANTS = (bool, int, float, complex, str, bytes, np.generic, np.ndarray, np.dtype)


def fingerprint(function: Callable[..., object]) -> str:
    """A digest of a function, of all that it reaches, and of the modules that they come from."""
    digest, seen, modules = hashlib.sha256(), set(), set()
    waiting: list[object] = [function]
    while waiting:
        value = waiting.pop()
        value = getattr(value, "py_func", value)  # another kernel
        module = getattr(value, "__module__", None) or ""
        is_library = module.partition(".")[0] in _LIBRARIES
        if module and not is_library:
            modules.add(module)
        if isinstance(value, FunctionType) and not is_library:
            if value not in seen:
                seen.add(value)
                waiting += _parts(value)
        elif isinstance(value, tuple | list):
            digest.update(b"%d items" % len(value))
            waiting += value
        else:
            digest.update(_describe(value))
    for name in sorted(modules):  # for what is registered with Numba, and not reached by name
        digest.update(_source(name))
    return digest.hexdigest()


def _parts(function: FunctionType) -> Iterator[object]:
    """A function's code, and the values that its names stand for."""
    yield function.__defaults__
    yield [cell.cell_contents for cell in function.__closure__ or ()]
    codes = [function.__code__]
    while codes:
        code = codes.pop()
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        constants = [each for each in code.co_consts if not isinstance(each, CodeType)]
        yield code.co_code, code.co_names, constants
        yield from _named(function.__globals__, code.co_names, set())


def _named(scope: dict[str, object], names: tuple[str, ...], seen: set[str]) -> Iterator[object]:
    """What `names` mean in a scope, and in any module that they lead to, as in `state.TICK_S`."""
    for value in (scope[name] for name in names if name in scope):
        if not isinstance(value, ModuleType):
            yield value
        elif value.__name__ not in seen and value.__name__.partition(".")[0] not in _LIBRARIES:
            yield from _named(vars(value), names, seen | {value.__name__})


def _describe(value: object) -> bytes:
    if isinstance(value, _CONSTANTS):
        return pickle.dumps(value)
    if isinstance(value, EnumType):
        return repr(value.__members__).encode()
    name = getattr(value, "__qualname__", None) or repr(value)
    return repr((name, getattr(value, "_fields", ()))).encode()


def _source(module: str) -> bytes:
    path = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return path.read_bytes() if path.is_file() else b""
