"""Write a track as a file that people can edit."""

import json

from envs.driving.track.schema import TrackSpec
from inputcheck.values import Table, plain

_IN_A_LINE = 4  # of a long list


def as_toml(spec: TrackSpec) -> str:
    """Reading this text gives the same track. A general writer would give each number a line."""
    table = plain(spec)
    lines = _pairs({key: value for key, value in table.items() if not isinstance(value, tuple)})
    for key, entries in table.items():
        for entry in entries if isinstance(entries, tuple) else ():
            lines += ["", f"[[{key}]]", *_pairs(entry)]
    return "\n".join(lines) + "\n"


def _pairs(table: Table) -> list[str]:
    return [f"{key} = {_value(value)}" for key, value in table.items() if value is not None]


def _value(value: object) -> str:
    if not isinstance(value, tuple) or len(value) <= _IN_A_LINE:
        return json.dumps(value)
    rows = (value[first : first + _IN_A_LINE] for first in range(0, len(value), _IN_A_LINE))
    return "[\n" + "".join(f"    {json.dumps(row)[1:-1]},\n" for row in rows) + "]"
