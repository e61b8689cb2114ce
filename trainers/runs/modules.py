"""Find a user's own modules, and the versions of the packages that a run uses."""

import ast
import contextlib
import importlib.metadata
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from trainers.user_code import is_own, is_users

_PACKAGES = ("roads-and-rivers", "gymnasium", "pettingzoo", "neat-python", "numpy", "numba")


def versions(classes: Iterable[type]) -> dict[str, str]:
    """The versions of the packages that every run uses, and of those that define some classes."""
    found = {}
    for name in (*_PACKAGES, *(kind.__module__.partition(".")[0] for kind in classes)):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError, ValueError):
            found[name] = importlib.metadata.version(name)
    return found


def is_users_module(name: str | None) -> bool:
    """Whether a module can be edited without any version changing."""
    return name is not None and bool(_users_files(name))


def imported_sources(name: str) -> dict[str, tuple[Path, ast.Module]]:
    """A user's module, and all of theirs that it may import, each with its file and its syntax.

    Nothing is imported, so the answer does not depend on what has run so far.
    """
    found: dict[str, tuple[Path, ast.Module]] = {}
    waiting = [name]
    while waiting:
        for module, path in _users_files(waiting.pop()).items():
            if module not in found:
                found[module] = path, ast.parse(path.read_bytes(), str(path))
                package = module if path.stem == "__init__" else module.rpartition(".")[0]
                waiting += _imports(found[module][1], package)
    return found


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)  # each may be a module


def _users_files(name: str) -> dict[str, Path]:
    """The files that importing a dotted name would run, if they are the user's."""
    top, *rest = name.split(".")
    if top in sys.stdlib_module_names or top in ("", "__main__", "__mp_main__"):
        return {}
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:  # a module that was made, not imported
        return {}
    if spec is None:
        return {}
    files = {top: Path(spec.origin)} if spec.origin else {}
    folders, module = [Path(each) for each in spec.submodule_search_locations or ()], top
    for part in rest:
        module, folders = f"{module}.{part}", [folder / part for folder in folders]
        options = [p for f in folders for p in (f / "__init__.py", f.with_suffix(".py"))]
        if path := next(filter(Path.is_file, options), None):
            files[module] = path
    return {
        module: path
        for module, path in files.items()
        if path.suffix == ".py" and not is_own(str(path))
        if is_users(str(path)) or _installed_from_a_folder(top)
    }


@cache
def _installed_from_a_folder(package: str) -> bool:
    """As by `pip install ./mine`, after which one version may be many things."""
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        origin = importlib.metadata.distribution(package).read_text("direct_url.json")
        return '"dir_info"' in (origin or "")
    return False
