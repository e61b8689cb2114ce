"""Check tables of values against typed fields. msgspec does the checking, and this the wording."""

import dataclasses
import os
import re
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from inputcheck.names import suggestion

Table = dict[str, Any]  # as a user, TOML or JSON gives it, still unchecked
Arguments = Mapping[str, object]  # keyword arguments, as a user gives them
Checked = TypeVar("Checked")


class Fields(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of named values in which an unknown name is an error."""


def checked(values: object, kind: type[Checked], where: str) -> Checked:
    """Convert `values` to `kind`. `where` names their source, at the start of any error."""
    try:
        return msgspec.convert(plain(values), kind)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$.")
        path = path.rstrip("`")
        raise ValueError(
            ": ".join(filter(None, [where, path, _reword(problem, kind, path)]))
        ) from None


def plain(value: object) -> Any:
    """Reduce a value to what JSON can hold. Anything foreign becomes its type's name."""
    if type(value) in (float, int, str):  # first, as a track is thousands of these
        return value
    if isinstance(value, Mapping):  # msgspec would refuse keys such as (row, col)
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(plain, value))
    if isinstance(value, msgspec.Struct):
        fields = zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True)
        return plain(dict(fields))
    if dataclasses.is_dataclass(value):
        return plain({each.name: getattr(value, each.name) for each in dataclasses.fields(value)})
    return msgspec.to_builtins(value, enc_hook=_foreign)


def _foreign(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else f"<{type(value).__name__}>"


def _reword(problem: str, kind: type, path: str) -> str:
    """Add the name that was meant, if the problem is an unknown key or choice."""
    if unknown := re.search(r"unknown field `(.*)`", problem):
        keys = [field.encode_name for field in _fields_of(_types_at(kind, path))]
        return f"unknown key {unknown[1]!r}; {suggestion(unknown[1], keys)}"
    if invalid := re.search(r"Invalid enum value '(.*)'", problem):
        literals = [each for each in _types_at(kind, path) if isinstance(each, inspect.LiteralType)]
        choices = [str(value) for each in literals for value in each.values]
        return f"unknown value {invalid[1]!r}; {suggestion(invalid[1], choices)}"
    return problem


def _types_at(kind: type, path: str) -> list[inspect.Type]:
    """What a value may be, at a path such as `traffic[0].kind`."""
    found = [inspect.type_info(kind)]
    for name in re.findall(r"[a-z_]\w*", path):
        (field,) = (field for field in _fields_of(found) if field.encode_name == name)
        found = _alternatives(field.type)
    return found


def _alternatives(kind: inspect.Type) -> list[inspect.Type]:
    if isinstance(kind, inspect.UnionType):
        return [each for part in kind.types for each in _alternatives(part)]
    if isinstance(kind, inspect.CollectionType):
        return _alternatives(kind.item_type)
    return _alternatives(kind.type) if isinstance(kind, inspect.Metadata) else [kind]


def _fields_of(kinds: list[inspect.Type]) -> list[inspect.Field]:
    return [
        field for kind in kinds if isinstance(kind, inspect.StructType) for field in kind.fields
    ]
