"""Query a CPPN for every weight between two layers: HyperNEAT's hot path.

Every input but the distance is a sum of a part that depends on the source and a part that depends
on the target. So each node's direct inputs collapse to one row over the targets, made once, plus
one number a source; after that a source costs a few float32 passes over rows that stay in cache.
"""

import math
from typing import NamedTuple

import numpy as np

from hyperneat.activations import activate
from hyperneat.compiled import Array, helper, kernel
from hyperneat.flat import Flat
from hyperneat.substrate import Substrate

F = np.float32
LARGEST = F(1e12)  # weights are held to this, so that their squares and sums stay finite


class Queries(NamedTuple):
    """Input `i` of the query (s, t) is `by_source[s, i] + by_target[i, t]`, or the distance."""

    by_source: Array  # (sources, inputs) float32
    by_target: Array  # (inputs, targets) float32
    distances: Array  # (sources, targets) float32; no rows if the CPPN lacks that input
    distance_slot: int  # -1 for none


class Finish(NamedTuple):
    weight_scale: float
    dead_zone: float
    normalise: float
    prune: float


def build_queries(substrate: Substrate, sources: Array, targets: Array) -> Queries:
    (x1, y1), (x2, y2) = sources.T, targets.T
    parts: list[tuple[Array | float, Array | float]] = []
    if substrate.absolute:
        parts += [(x1, 0), (y1, 0), (0, x2), (0, y2)]
    if substrate.delta:
        parts += [(x1, -x2), (y1, -y2)]
    distances, slot = np.zeros((0, len(targets)), F), -1
    if substrate.distance:
        distances, slot = np.hypot(x1[:, None] - x2, y1[:, None] - y2).astype(F), len(parts)
        parts.append((0, 0))
    parts.append((substrate.cppn_bias, 0))
    by_source = np.column_stack([np.broadcast_to(part, x1.shape) for part, _ in parts])
    by_target = np.stack([np.broadcast_to(part, x2.shape) for _, part in parts])
    return Queries(by_source.astype(F), by_target.astype(F), distances, slot)


@kernel
def paint(
    flat: Flat, queries: Queries, finish: Finish, output_slot: int,
    room: Array, weights: Array, scales: Array,
) -> None:  # fmt: skip
    """Fill `weights[network, source, target]`, which `scales[network, target]` then multiplies.

    `room` is (2, slots, targets) float32.
    """
    values, bases = room[0], room[1]
    for network in range(len(weights)):
        nodes = flat.nodes[flat.starts[network] : flat.starts[network + 1]]
        for index in range(len(nodes)):
            _target_part(nodes, index, flat.links, queries, bases)
        squares = scales[network]
        for target in range(len(squares)):
            squares[target] = 0
        for source in range(weights.shape[1]):
            for index in range(len(nodes)):
                _run_node(nodes, index, flat.links, queries, source, bases, values)
            _keep(values[output_slot], F(finish.dead_zone), weights[network, source], squares)
        _scale(finish, weights[network], squares, bases[0])


@helper
def _target_part(nodes: Array, index: int, links: Array, queries: Queries, bases: Array) -> None:
    node, base = nodes[index], bases[nodes[index].slot]
    for target in range(len(base)):
        base[target] = 0
    for i in range(node.first, node.last):
        if links[i].slot < len(queries.by_target):
            _add(base, F(node.response * links[i].weight), queries.by_target[links[i].slot])


@helper
def _run_node(
    nodes: Array,
    index: int,
    links: Array,
    queries: Queries,
    source: int,
    bases: Array,
    values: Array,
) -> None:
    node, inputs = nodes[index], len(queries.by_target)
    row, base, constant = values[node.slot], bases[node.slot], 0.0
    for i in range(node.first, node.last):
        if links[i].slot < inputs:
            constant += links[i].weight * queries.by_source[source, links[i].slot]
    shift = F(node.bias + node.response * constant)
    for target in range(len(row)):
        row[target] = base[target] + shift
    for i in range(node.first, node.last):
        slot, weight = np.int64(links[i].slot), F(node.response * links[i].weight)
        if slot >= inputs:
            _add(row, weight, values[slot])
        elif slot == queries.distance_slot:
            _add(row, weight, queries.distances[source])
    activate(node, row)


@helper
def _add(row: Array, weight: np.float32, other: Array) -> None:
    for i in range(len(row)):
        row[i] += weight * other[i]


@helper
def _keep(outputs: Array, dead_zone: np.float32, weights: Array, squares: Array) -> None:
    """Store a source's weights, less the dead zone. NaN becomes 0."""
    for i in range(len(outputs)):
        size = min(abs(outputs[i]) - dead_zone, LARGEST)
        weight = math.copysign(size, outputs[i]) if abs(outputs[i]) > dead_zone else F(0)
        weights[i] = weight
        squares[i] += weight * weight


@helper
def _scale(finish: Finish, weights: Array, squares: Array, floors: Array) -> None:
    """Turn each target's sum of squares into its scale, pruning first if asked."""
    if finish.normalise and finish.prune:
        for target in range(len(squares)):
            floors[target] = math.sqrt(squares[target]) * F(finish.prune / finish.normalise)
            squares[target] = 0
        for source in range(len(weights)):
            row = weights[source]
            for target in range(len(row)):
                weight = row[target] if abs(row[target]) >= floors[target] else F(0)
                row[target] = weight
                squares[target] += weight * weight
    for target in range(len(squares)):
        if finish.normalise:
            squares[target] = (
                finish.normalise / math.sqrt(squares[target]) if squares[target] else 0
            )
        else:
            squares[target] = finish.weight_scale / (1 - finish.dead_zone)
