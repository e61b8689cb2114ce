"""All that a run's task rests on besides its settings: spaces, files, and the user's own code.

A user's module counts by its source, less comments and layout. A script or a notebook also holds
settings that may change, such as `generations`, so there only the functions, classes and values
that the environment reaches count.
"""

import ast
import dis
import hashlib
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace

import numpy as np
from gymnasium import spaces

from trainers.rollouts.survey import Survey
from trainers.runs.inputs import checksum, is_storable, named_file
from trainers.runs.modules import imported_sources, is_users_module
from trainers.user_code import is_own

Dependencies = dict[str, str]  # a digest of each thing, by a label such as "the file road.toml"
_SPACE_FIELDS = ("shape", "dtype", "low", "high", "n", "nvec", "start", "spaces")
_MODULE = "the module "


def dependencies(surveys: Sequence[Survey], functions: Mapping[str, object]) -> Dependencies:
    """Describe some environments, and those of `functions`, by label, that are the user's."""
    walk = _Walk(surveys[0].spec.files)
    teams = [
        (each.team.agents, each.team.observation_space, each.team.action_space) for each in surveys
    ]
    walk.record("the spaces", teams)
    walk.record("the time limit", [each.horizon for each in surveys])
    arguments = [each.spec.args for each in surveys]
    walk.describe(arguments)  # for the files that they name
    for key in dict.fromkeys(key for each in arguments for key in each):
        values = [each[key] for each in arguments if key in each]
        if any(value is None or not is_storable(value) for value in values):  # not in settings.toml
            walk.record(f"the argument {key}", values)
    for each in surveys:
        walk.environment(each)
    for label, function in functions.items():
        if callable(function):
            walk.record(label, function)
    return walk.found


def changed(stored: Dependencies, found: Dependencies) -> list[str]:
    """The labels of the stored dependencies that are no longer as they were."""
    return [label for label, digest in stored.items() if found.get(label) != digest]


def changed_modules(stored: Dependencies) -> list[str]:
    """Like `changed`, for the user's modules alone, as this process finds them now."""
    modules = {label: digest for label, digest in stored.items() if label.startswith(_MODULE)}
    walk = _Walk({})
    for label in modules:
        walk.module(label.removeprefix(_MODULE))
    return changed(modules, walk.found)


class _Walk:
    """Turns values into text, and notes each file and user's module that it meets on the way."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self.found: Dependencies = {}
        self._files = files
        self._open: list[object] = []  # the values that are being described, which breaks cycles
        self._modules: set[str] = set()
        self._searched: set[FunctionType | type] = set()

    def record(self, label: str, value: object) -> None:
        self.found[label] = _digest(self.describe(value))

    def environment(self, survey: Survey) -> None:
        maker = survey.spec.maker()
        if isinstance(survey.spec.env, str):
            self.module(survey.spec.env.rpartition(":")[0])
        else:
            for key, value in getattr(maker, "keywords", {}).items():
                self.record(f"the factory's argument {key}", value)
        if not survey.spec.is_registered:
            self.record("the factory", maker)
        for kind in survey.classes:
            if _in_script(kind):
                self.record(f"the class {kind.__qualname__}", kind)
            self.describe(kind)
        if survey.registration is not None:
            located = survey.spec.located_args
            kwargs = {k: v for k, v in survey.registration.kwargs.items() if k not in located}
            source = getattr(sys.modules.get(survey.classes[-1].__module__), "__file__", "")
            entry_point = None if is_own(source) else survey.registration.entry_point  # ours move
            self.record("the id's registration", [entry_point, kwargs])

    def describe(self, value: object) -> str:
        if any(value is each for each in self._open):
            return "itself"
        self._open.append(value)
        try:
            return self._describe(value)
        finally:
            self._open.pop()

    def _describe(self, value: object) -> str:
        match value:
            case str() | PurePath():
                self._file(str(value))
                return repr(str(value))
            case np.generic():
                return self._describe(value.item())
            case float() if value.is_integer():
                return repr(int(value))
            case None | int() | float() | bytes() | np.dtype():
                return repr(value)
            case np.ndarray() if value.dtype != object:
                return f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
            case spaces.Space():
                fields = {name: getattr(value, name, None) for name in _SPACE_FIELDS}
                return type(value).__name__ + self.describe(fields)
            case Mapping():
                return self._unordered(list(value.items()))
            case set() | frozenset():
                return self._unordered(list(value))
            case list() | tuple():
                return f"[{', '.join(map(self.describe, value))}]"
            case partial():
                return self.describe([value.func, value.args, value.keywords])
            case MethodType():
                return self.describe([value.__func__, value.__self__])
            case staticmethod() | classmethod():
                return self.describe(value.__func__)
            case property():
                return self.describe(value.fget)
            case ModuleType():
                self.module(value.__name__)
                return value.__name__
            case FunctionType():
                return self._function(value)
            case type():
                return self._class(value)
        return self._instance(value)

    def _unordered(self, items: list[object]) -> str:
        return f"{{{', '.join(sorted(map(self.describe, items)))}}}"

    def _function(self, function: FunctionType) -> str:
        self.module(function.__module__)
        self._files_in_reach(function)
        parts: list[object] = [function.__name__]
        if _in_script(function) or is_users_module(function.__module__):
            parts += [function.__defaults__, function.__kwdefaults__]
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        scope = {name: cell.cell_contents for name, cell in cells.items() if name != "__class__"}
        if _in_script(function):
            scope = function.__globals__ | scope
            for code in _nested(function.__code__):
                constants = [each for each in code.co_consts if not isinstance(each, CodeType)]
                parts += [code.co_code, code.co_names, constants]
        return self.describe([parts, scope and _values_read(function.__code__, scope)])

    def _class(self, kind: type) -> str:
        parts: list[object] = [kind.__name__]
        for base in kind.__mro__:
            self.module(base.__module__)
            self._files_in_reach(base)
            if _in_script(base):
                members = vars(base).items()
                parts.append({k: v for k, v in members if k[0] != "_" or _is_written(k, v)})
        return self.describe(parts)

    def _instance(self, value: object) -> str:
        kind = type(value)
        if hasattr(value, "tolist"):  # a tensor
            return self.describe(value.tolist())
        plain = isinstance(value, Namespace | SimpleNamespace)
        if hasattr(value, "__dict__") and (
            plain or _in_script(kind) or is_users_module(kind.__module__)
        ):
            return self.describe([kind, vars(value)])
        return re.sub(r" at 0x\w+", "", repr(value))

    def _file(self, text: str, folder: Path = Path()) -> None:
        path = self._files.get(text) or named_file(text, folder)
        if path is not None:
            self.found[f"the file {text}"] = f"{checksum(path):08x}"

    def module(self, name: str | None) -> None:
        """Note a user's module, those of theirs that it imports, and the files that they name."""
        if not name or name in self._modules:
            return
        self._modules.add(name)
        for module, (path, tree) in imported_sources(name).items():
            self.found[_MODULE + module] = _digest(ast.unparse(tree))
            self._files_named(_texts_run_on_import(tree), path)

    def _files_in_reach(self, thing: FunctionType | type) -> None:
        """Note the files that a function or a class of a user's module, or what it calls, names."""
        if thing in self._searched or not is_users_module(thing.__module__):
            return
        self._searched.add(thing)
        if isinstance(thing, type):
            reached = [*vars(thing).values(), *thing.__bases__]
        else:
            texts = [each for code in _nested(thing.__code__) for each in code.co_consts]
            self._files_named(
                [*texts, *(thing.__defaults__ or ())], Path(thing.__code__.co_filename)
            )
            reached = list(_values_read(thing.__code__, thing.__globals__).values())
        for each in reached:
            if isinstance(each, FunctionType | type):
                self._files_in_reach(each)

    def _files_named(self, texts: Iterable[object], source: Path) -> None:
        """A name in a source file may be relative to that file, or to the working folder."""
        for text in texts:
            if isinstance(text, str):
                self._file(text)
                self._file(text, source.parent)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _in_script(thing: FunctionType | type) -> bool:
    return thing.__module__ in ("__main__", "__mp_main__", None)


def _is_written(name: str, member: object) -> bool:
    """Whether a class's member with a leading underscore is its author's, and not Python's."""
    if name.startswith("__"):
        return isinstance(member, FunctionType)
    return name not in ("_abc_impl", "_is_protocol")


def _texts_run_on_import(node: ast.AST) -> Iterator[object]:
    """The constants outside a module's functions, and outside `if __name__ == "__main__"`."""
    if isinstance(node, ast.Constant):
        yield node.value
    is_main = isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)
    if not is_main and not isinstance(node, ast.FunctionDef | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from _texts_run_on_import(child)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _values_read(code: CodeType, scope: Mapping[str, object]) -> dict[str, object]:
    """What a function reads from outside itself. Of `args.width`, that is `width` alone.

    A name that it also assigns to is its own running state, and is left out.
    """
    instructions = [each for part in _nested(code) for each in dis.get_instructions(part)]
    assigned = {
        each.argval for each in instructions if each.opname in ("STORE_GLOBAL", "STORE_DEREF")
    }
    values = {}
    for load, after in pairwise(instructions):
        name = load.argval
        if (
            load.opname not in ("LOAD_GLOBAL", "LOAD_DEREF")
            or name not in scope
            or name in assigned
        ):
            continue
        value = scope[name]
        if after.opname == "LOAD_ATTR" and isinstance(value, Namespace | SimpleNamespace):
            values[f"{name}.{after.argval}"] = getattr(value, after.argval, None)
        else:
            values[name] = value
    return values
