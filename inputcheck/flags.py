"""The `--env-arg KEY=VALUE` flag."""

import contextlib
import tomllib
from collections.abc import Sequence
from typing import Annotated

import tyro

from inputcheck.values import Table

Repeated = Annotated[tuple[str, ...], tyro.conf.UseAppendAction]
EnvArgs = Annotated[tyro.conf.UseAppendAction[tuple[str, ...]], tyro.conf.arg(metavar="KEY=VALUE")]


def parse_pairs(pairs: Sequence[str]) -> Table:
    """Read KEY=VALUE arguments, whose values are TOML or else plain text."""
    values: Table = {}
    for pair in pairs:
        if "=" not in pair:
            raise ValueError(f"--env-arg takes KEY=VALUE, not {pair!r}")
        key, text = pair.split("=", 1)
        values[key] = {"True": True, "False": False}.get(text, text)
        with contextlib.suppress(tomllib.TOMLDecodeError):
            values[key] = tomllib.loads(f"value = {text}")["value"]
    return values
