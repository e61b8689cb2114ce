"""Query a CPPN for every weight between two layers: HyperNEAT's hot path.

Every input but the distance is a part that depends on the source plus a part that depends on the
target, and so is a node that sees only one of the two. All such terms of a node collapse into one
row over the sources and one over the targets. Only nodes that mix the two are left to run, on
`Lanes` of targets. One that sees only the source's x, or only its y, runs once for each distinct
value of that; the others run for every source.

tests/helpers/plain_substrate.py computes the same weights in a few lines of NumPy.
"""

from typing import NamedTuple

import numpy as np

from hyperneat.networks.activations import activate
from hyperneat.networks.flat import Flat, FlatNode
from hyperneat.simd.elementary import at_most
from hyperneat.simd.lanes import WIDTH, Lanes, copysign, load, prefetch, spread, sqrt, store, where
from hyperneat.substrates.queries import MIXED, SOURCE, TARGET, Queries, X
from jitcore.arrays import Float32Array, RecordArray, UInt32Array
from jitcore.compiler import helper, kernel

LARGEST = 1e12  # weights are held to this, so that their squares and sums stay finite
AHEAD = 4  # sources. The processor does not foresee so long a stride through the weights.


class Term:
    """A mixed input of a node."""

    slot: np.uint32
    axes: np.uint32  # of the source, on which it depends
    weight: np.float32


class WeightOptions(NamedTuple):
    """How a CPPN's output becomes a weight. `Substrate` describes each."""

    weight_scale: float
    dead_zone: float
    normalise: float
    prune: float


class Workspace(NamedTuple):
    """Room for the mixed nodes of one CPPN at a time."""

    values: Float32Array  # (planes, slots, WIDTH), of mixed slots
    terms: RecordArray  # a Term a link: terms[node.first : ends[node.slot]] are its mixed inputs
    ends: UInt32Array  # (slots,)
    queue: UInt32Array  # (slots,) the nodes of the present pass


class Painter(NamedTuple):
    """All that painting one layer of weights needs, besides the CPPNs."""

    queries: Queries  # with room for every slot
    distance_slot: int  # the CPPN's input for the distance, if it has one
    output_slot: int  # the CPPN's output for this layer
    options: WeightOptions
    workspace: Workspace


@kernel
def paint(cppns: Flat, painter: Painter, weights: Float32Array, scales: Float32Array) -> None:
    """Fill `weights[cppn, source, target]`, which `scales[cppn, target]` then multiplies."""
    for cppn in range(len(weights)):
        nodes = cppns.nodes[cppns.starts[cppn] : cppns.starts[cppn + 1]]
        for index in range(len(nodes)):
            _collapse(nodes[index], cppns.links, painter.queries, painter.workspace)
        matrix = weights[cppn]
        for start in range(0, matrix.shape[1], WIDTH):
            squares = _paint_targets(nodes, painter, matrix, start)
            store(scales[cppn, start:], _scale(painter.options, matrix, start, squares))


@helper
def _collapse(node: FlatNode, links: RecordArray, queries: Queries, workspace: Workspace) -> None:
    """Sum a node's unmixed terms, and finish it now if it sees only sources or only targets."""
    by_source, by_target = queries.by_source[node.slot], queries.by_target[node.slot]
    _fill(by_source, node.bias)
    _fill(by_target, 0.0)
    depends, end = 0, np.int64(node.first)
    for i in range(node.first, node.last):
        slot, weight = links[i].slot, np.float32(node.response * links[i].weight)
        depends |= queries.depends[slot]
        if queries.depends[slot] & MIXED:
            term = workspace.terms[end]
            term.slot, term.axes, term.weight = slot, queries.depends[slot] & SOURCE, weight
            end += 1
        else:
            _add(by_source, weight, queries.by_source[slot])
            _add(by_target, weight, queries.by_target[slot])
    workspace.ends[node.slot] = end

    sees_source, sees_target = depends & SOURCE != 0, depends & TARGET != 0
    if sees_source and sees_target:  # its activation will mix the two
        queries.depends[node.slot] = depends | MIXED
        return
    queries.depends[node.slot] = depends
    if sees_target:  # then `by_source` holds only constants, which join the targets' row
        for target in range(len(by_target)):
            by_target[target] += by_source[0]
        _fill(by_source, 0.0)
    row = by_target if sees_target else by_source
    for start in range(0, len(row), WIDTH):
        store(row[start:], activate(node, load(row[start:])))


@helper
def _fill(row: Float32Array, value: float) -> None:
    for i in range(len(row)):
        row[i] = value


@helper
def _add(row: Float32Array, weight: np.float32, other: Float32Array) -> None:
    for i in range(len(row)):
        row[i] += weight * other[i]


@helper
def _paint_targets(
    nodes: RecordArray, painter: Painter, weights: Float32Array, start: int
) -> Lanes:
    """Store the weights into the targets from `start`, and give each one's sum of squares.

    It makes three passes: for the nodes that see the source's x, its y, and the whole source.
    """
    queries, workspace, squares = painter.queries, painter.workspace, spread(0)
    for axes in range(X, SOURCE + 1):
        is_last_pass = axes == SOURCE
        queued = _queue_mixed(nodes, queries, workspace, axes)
        for visit in range(queries.ends[axes - 1], queries.ends[axes]):
            source = queries.visits[visit]
            if is_last_pass and len(queries.distances):
                distances = load(queries.distances[source, start:])
                store(workspace.values[0, painter.distance_slot], distances)
            for i in range(queued):
                _run_mixed(nodes[workspace.queue[i]], painter, axes, source, start)
            if is_last_pass:
                weight = _store_weight(painter, weights, source, start)
                squares += weight * weight
    return squares


@helper
def _queue_mixed(nodes: RecordArray, queries: Queries, workspace: Workspace, axes: int) -> int:
    """List the mixed nodes that see just these axes of the source, and count them."""
    count = 0
    for index in range(len(nodes)):
        if queries.depends[nodes[index].slot] == axes | TARGET | MIXED:
            workspace.queue[count] = index
            count += 1
    return count


@helper
def _run_mixed(node: FlatNode, painter: Painter, axes: int, source: int, start: int) -> None:
    """Compute a mixed node, for one source and the targets from `start`."""
    workspace, planes = painter.workspace, painter.queries.planes[source]
    total = _unmixed(painter.queries, node.slot, source, start)
    for i in range(node.first, workspace.ends[node.slot]):
        term = workspace.terms[i]
        total += term.weight * load(workspace.values[planes[term.axes], term.slot])
    store(workspace.values[planes[axes], node.slot], activate(node, total))


@helper
def _store_weight(painter: Painter, weights: Float32Array, source: int, start: int) -> Lanes:
    """Turn the CPPN's output into one source's weights, for the targets from `start`."""
    queries, slot = painter.queries, painter.output_slot
    if queries.depends[slot] & MIXED:
        plane = queries.planes[source, queries.depends[slot] & SOURCE]
        output = load(painter.workspace.values[plane, slot])
    else:
        output = _unmixed(queries, slot, source, start)
    weight = _past_dead_zone(output, painter.options.dead_zone)
    store(weights[source, start:], weight)
    if source + AHEAD < len(weights):
        prefetch(weights[source + AHEAD, start:])
    return weight


@helper
def _unmixed(queries: Queries, slot: int | np.uint32, source: int, start: int) -> Lanes:
    of_source: float = queries.by_source[slot, source]
    return load(queries.by_target[slot, start:]) + of_source


@helper
def _past_dead_zone(output: Lanes, dead_zone: float) -> Lanes:
    """NaN becomes 0."""
    size = at_most(abs(output) - dead_zone, LARGEST)
    return where(abs(output) > dead_zone, copysign(size, output), 0)


@helper
def _scale(options: WeightOptions, weights: Float32Array, start: int, squares: Lanes) -> Lanes:
    """Turn each target's sum of squares into its scale, pruning first if asked."""
    if not options.normalise:
        return spread(options.weight_scale / (1 - options.dead_zone))
    if options.prune:
        floors = sqrt(squares) * (options.prune / options.normalise)
        squares = spread(0)
        for source in range(len(weights)):
            weight = load(weights[source, start:])
            weight = where(abs(weight) >= floors, weight, 0)
            store(weights[source, start:], weight)
            squares += weight * weight
    return where(squares == 0, 0, options.normalise / sqrt(squares))
