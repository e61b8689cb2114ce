"""Many networks as three flat arrays, for kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hyperneat.activations import ACTIVATIONS, AGGREGATIONS
from hyperneat.compiled import Array
from hyperneat.network import Network

# Unsigned indices spare the kernels a test for negative ones.
_NODE = np.dtype(
    [
        ("slot", np.uint32),  # where its value goes
        ("first", np.uint32),  # links[first:last] feed it
        ("last", np.uint32),
        ("aggregation", int),
        ("bias", float),  # this and `response` include the activation's gain
        ("response", float),
        ("shape", int),
        ("limit", float),
        ("above", float),
        ("below", float),
        ("is_unit", int),
    ],
    align=True,
)
_LINK = np.dtype([("slot", np.uint64), ("weight", float)])
_CONSTANTS = {
    name: (each.gain, (int(each.shape), each.limit, each.above, each.below, each.is_unit))
    for name, each in ACTIVATIONS.items()
}
_AGGREGATION_CODES = {name: code for code, name in enumerate(AGGREGATIONS)}


class Flat(NamedTuple):
    """A network's values sit in slots: inputs, outputs, a constant 0, then hidden nodes."""

    starts: Array  # (networks + 1,) network i is nodes[starts[i]:starts[i + 1]]
    nodes: Array
    links: Array


def slots_of(network: Network) -> dict[int, int]:
    """Map the keys of outputs and hidden nodes to slots. Input `key` is in slot `-1 - key`."""
    inputs, outputs = network.inputs, network.outputs
    slots = {key: inputs + key for key in range(outputs)}
    for node in network.nodes:
        if node.key >= outputs:
            slots[node.key] = inputs + 1 + len(slots)
    return slots


def flatten(networks: Sequence[Network]) -> tuple[Flat, int]:
    """Give the arrays, and the most slots that any of the networks needs."""
    starts, nodes = [0], []
    links: list[tuple[int, float]] = []
    for network in networks:
        slots, zero = slots_of(network), network.inputs + network.outputs
        for key, activation, aggregation, bias, response, sources in network.nodes:
            first, (gain, constants) = len(links), _CONSTANTS[activation]
            links += [(-1 - k if k < 0 else slots.get(k, zero), weight) for k, weight in sources]
            code = _AGGREGATION_CODES[aggregation]
            nodes.append(
                (slots[key], first, len(links), code, gain * bias, gain * response, *constants)
            )
        starts.append(len(nodes))
    flat = Flat(np.array(starts), np.array(nodes, _NODE), np.array(links, _LINK))
    pins = networks[0].inputs + networks[0].outputs
    return flat, int(flat.nodes["slot"].max(initial=pins)) + 1
