"""The logs that every run writes, a generation at a time. docs/files.md describes each."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from pathlib import Path

import msgspec
import numpy as np

from hyperneat import Network
from jitcore.arrays import Float64Array, RecordArray
from trainers.optimisers.base import Columns
from trainers.runs.files import BEST, HISTORY, RETURNS
from trainers.runs.folder import RunFolder
from trainers.runs.selection import Candidate

Row = dict[str, float]  # of history.csv


def history_row(
    best: Candidate,
    networks: Sequence[Network],
    returns: Float64Array,
    agent_steps: int,
    seconds: float,
    columns: Columns,
) -> Row:
    """Join the loop's columns and the optimiser's, which may count `mean_connections` its way."""
    own = dict(columns)
    if "mean_connections" not in own:
        own["mean_connections"] = float(np.mean([network.connections for network in networks]))
    first = {
        "generation": best.generation,
        "best_return": best.task_return,
        "mean_return": float(returns.mean()),
    }
    last = {
        "agent_steps": agent_steps,
        "seconds": round(seconds, 5),
        "best_connections": best.network.connections,
        "mean_connections": own.pop("mean_connections"),
    }
    for name, value in own.items():
        if name in first | last or not name.isidentifier() or not isinstance(value, Real):
            raise ValueError(
                f"tell() must give numbers under new, plain names, not {name!r}: {value!r}"
            )
    return first | own | last


class History:
    """Writes each generation into a run's folder."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._header = b""  # of history.csv, once it is known

    def append(
        self, row: Row, best: Candidate, returns: Float64Array, logs: Mapping[str, bytes]
    ) -> None:
        """Add a generation to each log, with history.csv last."""
        folder, header = self._folder, _line(row)
        if not best.generation:
            folder.append(HISTORY, header)
            folder.append(
                RETURNS, _line(["generation", *(f"genome_{i}" for i in range(len(returns)))])
            )
        self._header = self._header or folder.read_log(HISTORY).partition(b"\n")[0] + b"\n"
        if header != self._header:
            raise ValueError(
                f"tell() must give the same names in every generation, not {list(row)}"
            )
        metadata = {"generation": best.generation, "fitness": best.task_return}
        stored = best.network.to_json(
            metadata | ({"scaling": best.scaling} if best.scaling else {})
        )
        folder.append(BEST, msgspec.json.encode(stored) + b"\n")
        folder.append(RETURNS, _line([best.generation, *returns.round(6).tolist()]))
        for name, content in logs.items():
            folder.append(name, content)
        folder.append(HISTORY, _line(row.values()))


def read_table(path: Path) -> RecordArray:
    """Read one of a run's CSV files."""
    return np.atleast_1d(np.genfromtxt(path, delimiter=",", names=True))


def _line(values: Iterable[object]) -> bytes:
    return (",".join(map(str, values)) + "\n").encode()
