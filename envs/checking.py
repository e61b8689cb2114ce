"""Turn what a user typed into a typed value, or into a short error that names the cause."""

import difflib
import os
import re
from collections.abc import Collection, Iterable, Mapping
from numbers import Real
from typing import Any, TypeVar

import msgspec

Checked = TypeVar("Checked")
NEAR = 0.65  # the least likeness, from 0 to 1, of a slip to the name that was meant


class Fields(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of named values in which an unknown name is an error."""


def nearest(name: str, known: Iterable[str], likeness: float = NEAR) -> str | None:
    """The known name that `name` may be a slip for, if there is one."""
    by_lower_case = {each.lower(): each for each in known}
    matches = difflib.get_close_matches(name.lower(), by_lower_case, 1, likeness)
    return by_lower_case[matches[0]] if matches else None


def suggestion(name: str, known: Collection[str]) -> str:
    """Offer the name that is near, or else all of them."""
    match = nearest(name, known)
    return f"did you mean {match!r}?" if match else f"there are {', '.join(known)}"


def checked(values: Mapping[str, Any], kind: type[Checked], where: str) -> Checked:
    """Convert `values` to `kind`; `where` names their source in any error."""
    try:
        return msgspec.convert(msgspec.to_builtins(values, enc_hook=_plain), kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"{where}: {_explain(str(error), kind)}") from None


def checked_steps(steps: int) -> int:
    """Check a limit on an episode's steps."""
    if not isinstance(steps, Real) or not 1 <= steps < 2**63 or steps % 1:
        raise ValueError(f"a time limit must be a whole number of steps from 1, not {steps!r}")
    return int(steps)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def _explain(message: str, kind: type) -> str:
    problem, _, path = message.partition(" - at `$.")
    path = path.rstrip("`")
    if unknown := re.search(r"unknown field `(.*)`", problem):
        keys = [field.encode_name for field in _type_at(kind, path).fields]
        problem = f"unknown key {unknown[1]!r}; {suggestion(unknown[1], keys)}"
    elif invalid := re.search(r"Invalid enum value '(.*)'", problem):
        choices = [str(value) for value in _type_at(kind, path).values]
        problem = f"unknown value {invalid[1]!r}; {suggestion(invalid[1], choices)}"
    return f"{path}: {problem}" if path else problem


def _type_at(kind: type, path: str) -> Any:
    """Find the table or the list of choices that a path like `traffic[0].kind` leads to."""
    found: Any = msgspec.inspect.type_info(kind)
    for name in re.findall(r"[a-z_]+", path):
        found = next(field.type for field in found.fields if field.encode_name == name)
        found = getattr(found, "item_type", found)
    options = getattr(found, "types", [found])
    return next(each for each in options if hasattr(each, "fields") or hasattr(each, "values"))
