"""Find a user's code, tell it from ours and from libraries', and show their lines when it fails."""

import importlib
import pickle
import site
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from inputcheck.names import suggestion

Function = Callable[..., Any]  # a user's own: a factory, a policy or a behaviour

_ROOT = Path(__file__).resolve().parent.parent
_OWN_PACKAGES = ("jitcore", "inputcheck", "envs", "riverworld", "hyperneat", "trainers")
_HEADING = "Traceback in your code (most recent call last):\n"


def import_module(module: str, where: str) -> ModuleType:
    """Import what a user named. `where` starts any error."""
    try:
        return importlib.import_module(module)
    except (ImportError, TypeError, ValueError) as error:
        raise ValueError(f"{where}: {error}") from error


def import_callable(name: str) -> Function:
    """Find what `module:callable` names."""
    module, _, attributes = name.partition(":")
    found: object = import_module(module, name)
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            public = [each for each in dir(found) if not each.startswith("_")]
            raise ValueError(f"{name}: no {attribute!r} there; {suggestion(attribute, public)}")
        found = getattr(found, attribute)
    if not callable(found):
        raise ValueError(f"{name} is not callable")
    return found


@cache
def is_own(file: str) -> bool:
    """Whether a source file is part of Roads & Rivers."""
    return any(Path(file).resolve().is_relative_to(_ROOT / name) for name in _OWN_PACKAGES)


@cache
def is_users(file: str) -> bool:
    """Whether a source file is neither ours, nor Python's, nor an installed library's."""
    path = Path(file).resolve()
    libraries = sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()
    installed = any(path.is_relative_to(Path(folder).resolve()) for folder in libraries)
    return path.suffix == ".py" and path.is_file() and not installed and not is_own(file)


def users_traceback(error: BaseException) -> str:
    """The lines of the user's own code that led to an error; empty if there are none."""
    for note in getattr(error, "__notes__", ()):
        if note.startswith(_HEADING):  # from a worker process
            return str(note)
    root = error
    while root.__cause__ is not None and root.__cause__.__traceback__ is not None:
        root = root.__cause__
    frames = traceback.extract_tb(root.__traceback__)
    theirs = [i for i, frame in enumerate(frames) if is_users(frame.filename)]
    if not theirs:
        return ""
    return _HEADING + "".join(traceback.format_list(frames[theirs[0] : theirs[-1] + 1]))


def summary(error: BaseException) -> str:
    """An error in one line."""
    if isinstance(error, SystemExit):
        return f"sys.exit({error.code!r}) was called before the work was done"
    notes = [note for note in getattr(error, "__notes__", ()) if not note.startswith(_HEADING)]
    return "; ".join([f"{type(error).__name__}: {error}", *notes])


@contextmanager
def errors_for_parent() -> Iterator[None]:
    """In a worker process, make an error fit to be sent back, with the user's lines in it."""
    try:
        yield
    except (Exception, SystemExit) as error:
        lines, sent = users_traceback(error), error
        if isinstance(error, SystemExit) or not _survives_pickling(error):
            sent = RuntimeError(summary(error))
        if lines:
            sent.add_note(lines)
        raise sent from error.__cause__


def _survives_pickling(error: BaseException) -> bool:
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:  # whatever its class's constructor raises
        return False
    return True
