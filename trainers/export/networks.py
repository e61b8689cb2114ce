"""A direct network as ONNX operations. They are in float64, as `NetworkBatch` is."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from hyperneat import Network, Node
from hyperneat.networks.activations import ACTIVATIONS, Activation, Curve
from hyperneat.simd.elementary import EXP_LIMIT
from trainers.export.graph import Graph, Tensor

_ZERO, _ONE = 0, 1  # the first columns of the values: what an idle node gives, and a bias input
_REDUCTIONS = {
    "product": "ReduceProd",
    "max": "ReduceMax",
    "min": "ReduceMin",
    "mean": "ReduceMean",
}


def run_network(graph: Graph, network: Network, inputs: Tensor, observed: int) -> Tensor:
    """Give the outputs, from -1 to 1. A recurrent network adds `memory` and `next_memory`."""
    constants = graph.op("Pad", graph.cast(inputs, np.float64), [0, 1, 0, 0], 1.0)
    values = graph.op("Pad", constants, [0, 1, 0, 0], 0.0)
    columns = {-1 - i: 2 + i if i < observed else _ONE for i in range(network.inputs)}
    keys, width = [node.key for node in network.nodes], 2 + observed
    if has_memory := network.recurrent and bool(keys):
        values = graph.join(values, graph.input("memory", np.float64, [len(keys)]))
        columns |= {key: width + i for i, key in enumerate(keys)}
        width += len(keys)

    latest: dict[int, int] = {}  # the column of each node's new value
    for nodes in _groups(network):
        readable = columns if network.recurrent else columns | latest
        values = graph.join(values, _run_group(graph, nodes, values, readable))
        latest |= {node.key: width + i for i, node in enumerate(nodes)}
        width += len(nodes)
    if has_memory:
        memory = graph.columns(values, [latest[key] for key in keys])
        graph.output("next_memory", memory, np.float64, [len(keys)])

    outputs = graph.columns(values, [latest.get(key, _ZERO) for key in range(network.outputs)])
    units = {node.key for node in network.nodes if ACTIVATIONS[node.activation].is_unit}
    is_unit = np.array([key in units for key in range(network.outputs)], float)
    signed = graph.op("Sub", graph.op("Mul", outputs, 1 + is_unit), is_unit)
    numbers = graph.op("Where", graph.op("IsNaN", signed), 0.0, signed)
    return graph.cast(graph.op("Clip", numbers, -1.0, 1.0), np.float32)


def _groups(network: Network) -> list[list[Node]]:
    """The nodes that can run as one matrix product, with each group after its sources."""
    depths: dict[int, int] = {}
    groups = defaultdict(list)
    for node in network.nodes:
        sources = () if network.recurrent else node.links
        depths[node.key] = 1 + max((depths.get(key, 0) for key, _ in sources), default=0)
        alone = node.key if node.aggregation != "sum" else -1
        groups[depths[node.key], node.activation, alone].append(node)
    return [groups[key] for key in sorted(groups)]


def _run_group(
    graph: Graph, nodes: Sequence[Node], values: Tensor, columns: Mapping[int, int]
) -> Tensor:
    first = nodes[0]
    if ACTIVATIONS[first.activation].curve == Curve.OWN:
        raise ValueError(f"ONNX has no form of your own activation, {first.activation}")
    if first.aggregation == "sum":
        links = [(columns.get(k, _ZERO), i, w) for i, x in enumerate(nodes) for k, w in x.links]
        rows = {column: row for row, column in enumerate(sorted({_ZERO, *(x[0] for x in links)}))}
        weights = np.zeros((len(rows), len(nodes)))
        for column, i, weight in links:
            weights[rows[column], i] += weight
        total = graph.op("MatMul", graph.columns(values, list(rows)), weights)
    elif first.links:
        sources = graph.columns(values, [columns.get(key, _ZERO) for key, _ in first.links])
        terms = graph.op("Mul", sources, [float(weight) for _, weight in first.links])
        total = _aggregate(graph, first.aggregation, terms, len(first.links))
    else:
        total = graph.columns(values, [_ONE if first.aggregation == "product" else _ZERO])
    activation = ACTIVATIONS[first.activation]
    responses, biases = activation.gain * np.array([(x.response, x.bias) for x in nodes], float).T
    return _activate(graph, activation, graph.op("Add", graph.op("Mul", total, responses), biases))


def _aggregate(graph: Graph, kind: str, terms: Tensor, count: int) -> Tensor:
    if kind == "maxabs":
        largest = graph.op("ArgMax", graph.op("Abs", terms), axis=1)
        return graph.op("GatherElements", terms, largest, axis=1)
    if kind == "median":
        in_order = graph.op("TopK", terms, [count], axis=1)
        terms, kind = graph.columns(in_order, [(count - 1) // 2, count // 2]), "mean"
    return graph.op(_REDUCTIONS[kind], terms, axes=[1])


def _activate(graph: Graph, activation: Activation, z: Tensor) -> Tensor:
    """`hyperneat.networks.activations.activate`, curve for curve."""
    op, limit = graph.op, float(activation.limit)
    above, below = float(activation.above), float(activation.below)
    if limit < math.inf:
        z = op("Clip", z, -limit, limit)
    match activation.curve:
        case Curve.TANH:
            return op("Tanh", z)
        case Curve.SIN:
            return op("Sin", z)
        case Curve.EXP:
            return op("Exp", z)
        case Curve.LOGISTIC:
            return op("Reciprocal", op("Add", op("Exp", op("Neg", z)), 1.0))
        case Curve.GAUSS:
            return op("Exp", op("Neg", op("Mul", z, z)))
        case Curve.LEAKY:
            return op("Where", op("Greater", z, 0.0), z, op("Mul", z, below))
        case Curve.ELU:
            dip = op("Sub", op("Exp", op("Clip", z, -EXP_LIMIT, EXP_LIMIT)), 1.0)
            return op("Where", op("Greater", z, 0.0), op("Mul", z, above), op("Mul", dip, below))
        case Curve.SOFTPLUS:
            return op("Mul", op("Log", op("Add", op("Exp", z), 1.0)), above)
        case Curve.INVERSE:
            return op("Where", op("Greater", op("Abs", z), 0.0), op("Reciprocal", z), z)
        case Curve.LOG:
            return op("Log", op("Max", z, 1e-7))
        case Curve.HAT:
            return op("Max", op("Sub", 1.0, op("Abs", z)), 0.0)
        case Curve.SQUARE:
            return op("Mul", z, z)
        case Curve.CUBE:
            return op("Mul", z, op("Mul", z, z))
    return z
