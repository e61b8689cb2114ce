"""Many networks as three flat arrays, for kernels."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from hyperneat.networks.activations import ACTIVATIONS, AGGREGATIONS
from hyperneat.networks.network import WEIGHT_OF, Network
from jitcore.arrays import Int64Array, RecordArray
from jitcore.records import record_dtype, records


class FlatNode:
    """A node, with the fields of its `Activation`. Unsigned indices need no test for a sign."""

    slot: np.uint32  # where its value goes
    first: np.uint32  # links[first:last] feed it
    last: np.uint32
    aggregation: int
    bias: float  # this and `response` include the activation's gain
    response: float
    curve: int
    limit: float
    above: float
    below: float
    address: int
    is_unit: int


class FlatLink:
    """A weighted input of a node."""

    slot: np.uint64  # of its source
    weight: float


_AGGREGATION_CODES = {name: code for code, name in enumerate(AGGREGATIONS)}


class Flat(NamedTuple):
    """A network's values sit in slots: inputs, outputs, a constant 0, then hidden nodes."""

    starts: Int64Array  # (networks + 1,) network i is nodes[starts[i]:starts[i + 1]]
    nodes: RecordArray  # FlatNode
    links: RecordArray  # FlatLink


def slots_of(network: Network) -> dict[int, int]:
    """Map the keys of outputs and hidden nodes to slots. Input `key` is in slot `-1 - key`."""
    inputs, outputs = network.inputs, network.outputs
    slots = {key: inputs + key for key in range(outputs)}
    for node in network.nodes:
        if node.key >= outputs:
            slots[node.key] = inputs + 1 + len(slots)
    return slots


def _blanks(names: Iterable[str]) -> RecordArray:
    """A node of each activation, with a bias and a response of 1."""
    rows = [
        (0, 0, 0, 0, a.gain, a.gain, a.curve, a.limit, a.above, a.below, a.address, a.is_unit)
        for a in (ACTIVATIONS[name] for name in names)
    ]
    return np.array(rows, record_dtype(FlatNode))


def flatten(networks: Sequence[Network]) -> tuple[Flat, int]:
    """Give the arrays, and the most slots that any of the networks needs."""
    inputs = networks[0].inputs
    zero_slot = inputs + networks[0].outputs
    homes, sources = [], []
    for network in networks:
        slots = slots_of(network)
        homes += [slots[node.key] for node in network.nodes]
        sources += [
            -1 - key if key < 0 else slots.get(key, zero_slot)
            for node in network.nodes
            for key, _ in node.links
        ]
    each = [node for network in networks for node in network.nodes]
    codes: dict[str, int] = {}
    kinds = np.array([codes.setdefault(node.activation, len(codes)) for node in each], int)
    nodes, sizes = _blanks(codes)[kinds], [len(node.links) for node in each]
    nodes["slot"], nodes["last"] = homes, np.cumsum(sizes)
    nodes["first"] = nodes["last"] - sizes
    nodes["aggregation"] = [_AGGREGATION_CODES[node.aggregation] for node in each]
    nodes["bias"] *= [node.bias for node in each]
    nodes["response"] *= [node.response for node in each]
    links = records(FlatLink, len(sources))
    weights = map(WEIGHT_OF, chain.from_iterable(node.links for node in each))
    links["slot"], links["weight"] = sources, np.fromiter(weights, float, len(sources))
    starts = np.cumsum([0, *(len(network.nodes) for network in networks)])
    slot_count = max([zero_slot, *homes]) + 1
    if links["slot"].max(initial=0) >= slot_count:  # a kernel would read past its arrays
        raise ValueError(f"a link comes from an input past the network's {inputs}")
    return Flat(starts, nodes, links), slot_count
