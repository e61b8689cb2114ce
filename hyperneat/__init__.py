"""Genomes as batched networks: directly, or as CPPNs that paint a substrate.

It works without the trainers. A `Network` is plain data, a `NetworkBatch` runs many of them, and a
`PaintedBatch` runs the substrates that they paint.
"""

import importlib
from typing import TYPE_CHECKING

from hyperneat.substrates.substrate import Substrate, grid, line

if TYPE_CHECKING:
    from hyperneat.networks.activations import add_activation
    from hyperneat.networks.batch import NetworkBatch
    from hyperneat.networks.layered import Layered
    from hyperneat.networks.network import Network, Node
    from hyperneat.substrates.painted import PaintedBatch

__all__ = [
    "Layered",
    "Network",
    "NetworkBatch",
    "Node",
    "PaintedBatch",
    "Substrate",
    "add_activation",
    "grid",
    "line",
]
_HOMES = {
    "Layered": "networks.layered",
    "Network": "networks.network",
    "NetworkBatch": "networks.batch",
    "Node": "networks.network",
    "PaintedBatch": "substrates.painted",
    "add_activation": "networks.activations",
}


def __getattr__(name: str) -> object:
    """The compiled classes load on first use: settings need `Substrate` without Numba's delay."""
    if name not in _HOMES:
        raise AttributeError(f"module 'hyperneat' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hyperneat.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
