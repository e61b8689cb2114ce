"""Run many networks, each for many agents, in one compiled call."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hyperneat.networks.activations import SUM, activate, aggregate
from hyperneat.networks.flat import Flat, flatten, slots_of
from hyperneat.networks.network import Network
from jitcore.arrays import Array
from jitcore.compiler import helper, kernel


class NetworkBatch:
    """Network `i` drives rows `i * copies` to `(i + 1) * copies - 1`, each with its own memory.

    An input beyond those that a row supplies is a bias, held at 1. With `signed`, outputs whose
    range is [0, 1] become `2 * output - 1`, and all are clipped to [-1, 1] with NaN as 0.
    """

    def __init__(self, networks: Sequence[Network], copies: int = 1, signed: bool = False) -> None:
        self._networks, first = networks, networks[0]
        if any(network[:3] != first[:3] for network in networks):
            raise ValueError("a batch's networks must agree in inputs, outputs and recurrence")
        flat, slots = flatten(networks)
        self._values = np.zeros((len(networks), copies, slots))
        self._values[..., : first.inputs] = 1
        longest = (flat.nodes["last"] - flat.nodes["first"]).max(initial=0)
        room = np.zeros(slots + longest)
        self._outputs = np.zeros((len(networks) * copies, first.outputs), np.float32)
        self._shape = len(self._outputs), first.inputs
        arrays = *flat, self._values, room, self._outputs
        self._arguments: Any = *arrays, first.inputs, first.recurrent, signed

    def __call__(self, inputs: Array, acting: Array) -> Array:
        """Map (rows, values) float32 inputs to outputs, for the rows where `acting` is true.

        The next call overwrites the result.
        """
        (rows, width), expected = inputs.shape, self._shape
        if rows != expected[0] or len(acting) != rows or width > expected[1]:
            raise ValueError(f"expected inputs of shape {expected}, got {inputs.shape}")
        _run(inputs, acting, *self._arguments)
        return self._outputs

    def values(self, row: int) -> dict[int, float]:
        """Each node's latest value in one row, by key."""
        index, copy = divmod(row, self._values.shape[1])
        network = self._networks[index]
        slots = {-1 - i: i for i in range(network.inputs)} | slots_of(network)
        return {key: float(self._values[index, copy, slot]) for key, slot in slots.items()}


@kernel
def _run(
    inputs: Array, acting: Array, starts: Array, nodes: Array, links: Array,
    memory: Array, room: Array, outputs: Array, first_output: int, recurrent: bool, signed: bool,
) -> None:  # fmt: skip
    flat, (networks, copies, slots) = Flat(starts, nodes, links), memory.shape
    for network in range(networks):
        for copy in range(copies):
            row, values = network * copies + copy, memory[network, copy]
            if not acting[row]:
                continue
            for i in range(inputs.shape[1]):
                values[i] = inputs[row, i]
            if recurrent:  # every node reads the values of the step before
                for i in range(slots):
                    room[i] = values[i]
            for index in range(starts[network], starts[network + 1]):
                node = nodes[index]
                total = _gather(flat, index, room if recurrent else values, room[slots:])
                value = values[node.slot] = activate(node, node.bias + node.response * total)
                if node.slot < first_output + outputs.shape[1]:
                    if signed:
                        value = 2 * value - 1 if node.is_unit else value
                        value = min(max(value, -1.0), 1.0) if value == value else 0.0
                    outputs[row, node.slot - first_output] = value


@helper
def _gather(flat: Flat, index: int, values: Array, terms: Array) -> float:
    node, links, total = flat.nodes[index], flat.links, 0.0
    if node.aggregation == SUM:
        for i in range(node.first, node.last):
            total += values[links[i].slot] * links[i].weight
        return total
    for i in range(node.first, node.last):
        terms[i - node.first] = values[links[i].slot] * links[i].weight
    return aggregate(node.aggregation, terms[: node.last - node.first])
