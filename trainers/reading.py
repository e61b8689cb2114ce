"""Read what users write into typed values, or give a short error that names the cause."""

import contextlib
import dataclasses
import difflib
import importlib
import os
import tomllib
import types
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

Typed = TypeVar("Typed")
Table = dict[str, Any]  # as TOML or JSON gives it, still unchecked
MAX_TEXT_BYTES = 5_000_000
NEAR = 0.65  # the least likeness, from 0 to 1, of a slip to the name that was meant
MOST_LISTED = 25  # names in an error


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` may be a slip for, if there is one."""
    by_lower_case = {each.lower(): each for each in known}
    matches = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=NEAR)
    return by_lower_case[matches[0]] if matches else None


def suggestion(name: str, known: Iterable[str]) -> str:
    """Offer the name that is near, or else all of them if they are few."""
    known = list(known)
    if match := nearest(name, known):
        return f"did you mean {match!r}?"
    if len(known) > MOST_LISTED:
        return "no known name is near it"
    return f"there are {', '.join(known) or 'none'}"


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    if not path.is_file():
        raise ValueError(f"{path}: no such file")
    if path.stat().st_size > limit:
        raise ValueError(f"{path}: larger than the limit of {limit:,} bytes")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if not text.strip():
        raise ValueError(f"{path}: it is empty")
    return text


def read_toml(path: Path) -> Table:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None


def find_file(name: str, folder: Path, what: str) -> Path:
    """Take a built-in name from `folder`, or else a path."""
    built_in = {path.stem: path for path in sorted(folder.glob("*.toml"))}
    if name in built_in or Path(name).is_file():
        return built_in.get(name, Path(name))
    raise ValueError(f"no {what} or file named {name!r}; {suggestion(name, built_in)}")


def parse_pairs(pairs: Sequence[str]) -> dict[str, Any]:
    """Read KEY=VALUE arguments, whose values are TOML or else plain text."""
    values: dict[str, Any] = {}
    for pair in pairs:
        if "=" not in pair:
            raise ValueError(f"--env-arg takes KEY=VALUE, not {pair!r}")
        key, text = pair.split("=", 1)
        values[key] = {"True": True, "False": False}.get(text, text)
        with contextlib.suppress(tomllib.TOMLDecodeError):
            values[key] = tomllib.loads(f"value = {text}")["value"]
    return values


def import_module(module: str, where: str) -> types.ModuleType:
    """Import what a user named. `where` starts any error."""
    try:
        return importlib.import_module(module)
    except (ImportError, TypeError, ValueError) as error:
        raise ValueError(f"{where}: {error}") from error


def import_callable(name: str) -> Callable[..., Any]:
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


def plain(value: Any) -> Any:
    """Reduce a value to what JSON can hold. Anything foreign becomes its type's name."""

    def foreign(item: Any) -> Any:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        return item.tolist() if hasattr(item, "tolist") else f"<{type(item).__name__}>"

    if isinstance(value, dict):  # msgspec would refuse keys such as (row, col)
        return {str(key): plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(plain, value))
    if (
        dataclasses.is_dataclass(value)
        and hasattr(value, "__dict__")
        and not isinstance(value, type)
    ):
        return plain(vars(value))
    return msgspec.to_builtins(value, enc_hook=foreign, str_keys=True)


def typed(values: Any, kind: type[Typed], where: str) -> Typed:
    """Convert to a dataclass. An unknown key or choice is an error that offers the nearest."""
    try:
        _check_names(values, kind, "")
        return typing.cast(Typed, _filled(msgspec.convert(values, kind)))
    except ValueError as error:
        problem, _, path = str(error).partition(" - at `$.")
        raise ValueError(": ".join(filter(None, [where, path.rstrip("`"), problem]))) from None


def _filled(value: Any) -> Any:
    """Set dataclasses' defaults on the instances, or msgspec would leave them out of files."""
    if isinstance(value, tuple):
        return tuple(map(_filled, value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {
            each.name: _filled(getattr(value, each.name)) for each in dataclasses.fields(value)
        }
        return dataclasses.replace(value, **fields)
    return value


def _check_names(value: Any, kind: Any, path: str) -> None:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind) and isinstance(value, Mapping):
        hints = typing.get_type_hints(kind)
        for key, item in value.items():
            if key not in hints:
                raise ValueError(f"unknown key {path + key!r}; {suggestion(key, hints)}")
            _check_names(item, hints[key], f"{path}{key}.")
    elif origin is Literal and isinstance(value, str) and value not in parts:
        hint = suggestion(value, map(str, parts))
        raise ValueError(f"{path[:-1]}: unknown value {value!r}; {hint}")
    elif origin in (typing.Union, types.UnionType):
        _check_names(value, parts[0], path)
    elif origin is tuple and isinstance(value, list | tuple):
        for i, item in enumerate(value):
            _check_names(item, parts[0], f"{path[:-1]}[{i}].")
