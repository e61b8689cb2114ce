"""Genomes as batched networks: directly, or as CPPNs that paint a substrate."""

import importlib
from typing import TYPE_CHECKING, Any

from hyperneat.substrates.substrate import Substrate, grid, line

if TYPE_CHECKING:
    from hyperneat.networks.batch import NetworkBatch
    from hyperneat.networks.network import Network
    from hyperneat.substrates.painted import PaintedBatch

__all__ = ["Network", "NetworkBatch", "PaintedBatch", "Substrate", "grid", "line"]


def __getattr__(name: str) -> Any:
    """The compiled classes load on first use: settings need `Substrate` without Numba's delay."""
    module = {
        "Network": "networks.network",
        "NetworkBatch": "networks.batch",
        "PaintedBatch": "substrates.painted",
    }.get(name)
    if module is None:
        raise AttributeError(f"module 'hyperneat' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hyperneat.{module}"), name)
