"""Query a CPPN for every weight between two layers: HyperNEAT's hot path.

Every input but the distance is a part that depends on the source plus a part that depends on the
target, and so is a node that sees only one of the two. All such terms of a node collapse into one
row over the sources and one over the targets. Only nodes that mix the two run for each query,
a source at a time, as float32 passes over rows that stay in the cache.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hyperneat.activations import activate
from hyperneat.compiled import Array, helper, kernel
from hyperneat.flat import Flat
from hyperneat.substrate import Substrate

F = np.float32
LARGEST = F(1e12)  # weights are held to this, so that their squares and sums stay finite
SOURCE, TARGET, MIXED = 1, 2, 4  # what a slot's value depends on; MIXED is no sum of two parts


class Queries(NamedTuple):
    """Slot `i` of the query (s, t) is `by_source[i, s] + by_target[i, t]`, unless it is mixed."""

    by_source: Array  # (slots, sources) float32
    by_target: Array  # (slots, targets) float32
    depends: Array  # (slots,)
    distances: Array  # (sources, targets) float32; no rows if the CPPN lacks that input


class Finish(NamedTuple):
    weight_scale: float
    dead_zone: float
    normalise: float
    prune: float


def build_queries(substrate: Substrate, sources: Array, targets: Array) -> Queries:
    """Fill the slots of the CPPN's inputs."""
    (x1, y1), (x2, y2) = sources.T, targets.T
    parts: list[tuple[Array | float, Array | float, int]] = []
    if substrate.absolute:
        parts += [(x1, 0, SOURCE), (y1, 0, SOURCE), (0, x2, TARGET), (0, y2, TARGET)]
    if substrate.delta:
        parts += [(x1, -x2, SOURCE | TARGET), (y1, -y2, SOURCE | TARGET)]
    distances = np.zeros((0, len(targets)), F)
    if substrate.distance:
        distances = np.hypot(x1[:, None] - x2, y1[:, None] - y2).astype(F)
        parts.append((0, 0, MIXED))
    parts.append((substrate.cppn_bias, 0, 0))
    return Queries(
        by_source=np.array([np.broadcast_to(part[0], x1.shape) for part in parts], F),
        by_target=np.array([np.broadcast_to(part[1], x2.shape) for part in parts], F),
        depends=np.array([part[2] for part in parts]),
        distances=distances,
    )


@kernel
def paint(
    flat: Flat, queries: Queries, inputs: int, output_slot: int, finish: Finish,
    values: Array, weights: Array, scales: Array,
) -> None:  # fmt: skip
    """Fill `weights[network, source, target]`, which `scales[network, target]` then multiplies.

    `queries` has room for every slot, and `values` is (slots, targets) float32.
    """
    for network in range(len(weights)):
        nodes = flat.nodes[flat.starts[network] : flat.starts[network + 1]]
        for index in range(len(nodes)):
            _collapse(nodes[index], flat.links, queries)
        squares = scales[network]
        _fill(squares, F(0))
        for source in range(weights.shape[1]):
            for index in range(len(nodes)):
                node = nodes[index]
                if queries.depends[node.slot] == MIXED or node.slot == output_slot:
                    _run_node(node, flat.links, queries, inputs, source, values)
            _keep(values[output_slot], F(finish.dead_zone), weights[network, source], squares)
        _scale(finish, weights[network], squares, values[0])


@helper
def _collapse(node: Any, links: Array, queries: Queries) -> None:
    """Sum a node's unmixed terms, and finish it now if it sees only sources or only targets."""
    by_source, by_target = queries.by_source[node.slot], queries.by_target[node.slot]
    _fill(by_source, F(node.bias))
    _fill(by_target, F(0))
    depends = 0
    for i in range(node.first, node.last):
        slot, weight = links[i].slot, F(node.response * links[i].weight)
        depends |= queries.depends[slot]
        if queries.depends[slot] != MIXED:
            _add(by_source, weight, queries.by_source[slot])
            _add(by_target, weight, queries.by_target[slot])
    queries.depends[node.slot] = depends if depends <= TARGET else MIXED
    if depends == TARGET:
        for target in range(len(by_target)):
            by_target[target] += by_source[0]
        _fill(by_source, F(0))
    if depends <= TARGET:
        activate(node, by_target if depends == TARGET else by_source)


@helper
def _run_node(
    node: Any, links: Array, queries: Queries, inputs: int, source: int, values: Array
) -> None:
    row, base = values[node.slot], queries.by_target[node.slot]
    shift = queries.by_source[node.slot, source]
    for target in range(len(row)):
        row[target] = base[target] + shift
    if queries.depends[node.slot] != MIXED:
        return
    for i in range(node.first, node.last):
        slot = np.int64(links[i].slot)
        if queries.depends[slot] == MIXED:
            term = values[slot] if slot >= inputs else queries.distances[source]
            _add(row, F(node.response * links[i].weight), term)
    activate(node, row)


@helper
def _fill(row: Array, value: np.float32) -> None:
    for i in range(len(row)):
        row[i] = value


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
