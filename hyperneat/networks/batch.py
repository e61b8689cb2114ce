"""Run many networks, each for many agents, in one compiled call."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hyperneat.networks.activations import SUM, activate, aggregate
from hyperneat.networks.flat import Flat, FlatNode, flatten, slots_of
from hyperneat.networks.network import Network
from jitcore.arrays import BoolArray, Float32Array, Float64Array, RecordArray, UInt64Array
from jitcore.compiler import helper, one_type_kernel
from jitcore.packing import pack


class _State(NamedTuple):
    values: Float64Array  # (networks, copies, slots): each node's latest
    previous: Float64Array  # (copies, slots) room for a recurrent network's of the step before
    acting: UInt64Array  # (copies,) room for the list of those that act
    totals: Float64Array  # (copies + 3,) room for one node's input in each of those
    terms: Float64Array  # room for one node's weighted inputs
    outputs: Float32Array  # (networks * copies, outputs)
    first_output: int  # its slot
    recurrent: bool
    signed: bool


class NetworkBatch:
    """Run many networks at once, with all of neat-python's activations and aggregations.

    Args:
        networks: They must agree in their inputs, outputs and recurrence.
        copies: How many rows each drives, each row with its own memory: network `i` has rows
            `i * copies` onwards.
        signed: Turn outputs whose range is [0, 1] into `2 * output - 1`, and clip all to [-1, 1]
            with NaN as 0.

    Raises:
        ValueError: If the networks do not agree.

    Example:
        >>> batch = NetworkBatch([champion.network], copies=3)
        >>> outputs = batch(np.zeros((3, 7), np.float32), acting=np.ones(3, bool))
    """

    def __init__(self, networks: Sequence[Network], copies: int = 1, signed: bool = False) -> None:
        self._networks, first = networks, networks[0]
        if any(network[:3] != first[:3] for network in networks):
            raise ValueError("a batch's networks must agree in inputs, outputs and recurrence")
        self._flat, slots = flatten(networks)
        most_links = (self._flat.nodes["last"] - self._flat.nodes["first"]).max(initial=0)
        self._state = _State(
            values=np.zeros((len(networks), copies, slots)),
            previous=np.zeros((copies, slots)),
            acting=np.zeros(copies, np.uint64),
            totals=np.zeros(copies + 3),
            terms=np.zeros(most_links),
            outputs=np.zeros((len(networks) * copies, first.outputs), np.float32),
            first_output=int(first.inputs),
            recurrent=bool(first.recurrent),
            signed=bool(signed),
        )
        self._state.values[..., : first.inputs] = 1
        self._shape = len(networks) * copies, first.inputs
        self._packed = pack(self._flat), pack(self._state)

    def __call__(self, inputs: Float32Array, acting: BoolArray) -> Float32Array:
        """Map (rows, values) inputs to outputs, for the rows where `acting` is true.

        An input beyond those that a row supplies is a bias, held at 1. The next call overwrites
        the result.
        """
        inputs = np.ascontiguousarray(inputs, np.float32)
        acting = np.ascontiguousarray(acting, bool)
        (rows, width), expected = inputs.shape, self._shape
        if rows != expected[0] or acting.shape != (rows,) or width > expected[1]:
            raise ValueError(f"expected inputs of shape {expected}, got {inputs.shape}")
        _run(*self._packed, inputs, acting)
        return self._state.outputs

    def values(self, row: int) -> dict[int, float]:
        """Each node's latest value in one row, by key."""
        index, copy = divmod(row, self._state.values.shape[1])
        network, values = self._networks[index], self._state.values[index, copy]
        slots = {-1 - i: i for i in range(network.inputs)} | slots_of(network)
        return {key: float(values[slot]) for key, slot in slots.items()}


@one_type_kernel
def _run(flat: Flat, state: _State, inputs: Float32Array, acting: BoolArray) -> None:
    networks, copies, slots = state.values.shape
    for network in range(networks):
        values, count = state.values[network], 0
        for copy in range(copies):
            row = network * copies + copy
            if not acting[row]:
                continue
            state.acting[count], count = copy, count + 1
            for i in range(inputs.shape[1]):
                values[copy, i] = inputs[row, i]
            for i in range(slots if state.recurrent else 0):
                state.previous[copy, i] = values[copy, i]
        for index in range(flat.starts[network], flat.starts[network + 1]):
            _run_node(flat.nodes[index], flat.links, state, network, state.acting[:count])


@helper
def _run_node(
    node: FlatNode, links: RecordArray, state: _State, network: int, copies: UInt64Array
) -> None:
    values, totals = state.values[network], state.totals
    read = state.previous if state.recurrent else values  # then, those of the step before
    if node.aggregation == SUM:
        _sum_inputs(node, links, read, copies, totals)
    else:
        for k in range(len(copies)):
            for i in range(node.first, node.last):
                state.terms[i - node.first] = read[copies[k], links[i].slot] * links[i].weight
            totals[k] = aggregate(node.aggregation, state.terms[: node.last - node.first])
    outputs, output = state.outputs[network * len(values) :], node.slot - state.first_output
    for k in range(len(copies)):
        value = values[copies[k], node.slot] = activate(node, node.bias + node.response * totals[k])
        if output < outputs.shape[1]:
            outputs[copies[k], output] = _signed(node, value) if state.signed else value


@helper
def _sum_inputs(
    node: FlatNode,
    links: RecordArray,
    values: Float64Array,
    copies: UInt64Array,
    totals: Float64Array,
) -> None:
    """Four copies at a time, since each addition of one sum has to wait for the one before."""
    last = len(copies) - 1
    for k in range(0, len(copies), 4):
        a, b = values[copies[k]], values[copies[min(k + 1, last)]]
        c, d = values[copies[min(k + 2, last)]], values[copies[min(k + 3, last)]]
        sum_a = sum_b = sum_c = sum_d = 0.0
        for i in range(node.first, node.last):
            slot, weight = links[i].slot, links[i].weight
            sum_a += a[slot] * weight
            sum_b += b[slot] * weight
            sum_c += c[slot] * weight
            sum_d += d[slot] * weight
        totals[k], totals[k + 1], totals[k + 2], totals[k + 3] = sum_a, sum_b, sum_c, sum_d


@helper
def _signed(node: FlatNode, value: float) -> float:
    if node.is_unit:
        value = 2 * value - 1
    return 0.0 if math.isnan(value) else min(max(value, -1.0), 1.0)
