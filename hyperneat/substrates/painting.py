"""Query a CPPN for every weight between two layers: HyperNEAT's hot path.

Every input but the distance is a part that depends on the source plus a part that depends on the
target, and so is a node that sees only one of the two. All such terms of a node collapse into one
row over the sources and one over the targets. Only nodes that mix the two are left to run, on
`Lanes` of targets. One that sees only the source's x, or only its y, runs once for each distinct
value of that; the others run for every source.
"""

from typing import Any, NamedTuple

import numpy as np

from hyperneat.networks.activations import activate
from hyperneat.networks.flat import Flat
from hyperneat.simd.elementary import at_most
from hyperneat.simd.lanes import WIDTH, copysign, expect, load, spread, sqrt, store, where
from hyperneat.substrates.queries import MIXED, SOURCE, TARGET, F, Queries, X
from jitcore.arrays import Array
from jitcore.compiler import helper, kernel

LARGEST = 1e12  # weights are held to this, so that their squares and sums stay finite
AHEAD = 4  # sources. The processor does not foresee so long a stride through the weights.


class Term:
    """A mixed input of a node."""

    slot: np.uint32
    axes: np.uint32  # of the source, on which it depends
    weight: np.float32


class Finish(NamedTuple):
    weight_scale: float
    dead_zone: float
    normalise: float
    prune: float


class Room(NamedTuple):
    """Working space."""

    values: Array  # (planes, slots, WIDTH) float32, of mixed slots
    terms: Array  # a Term for each link: terms[node.first : ends[node.slot]] are its mixed inputs
    ends: Array  # (slots,) uint32
    queue: Array  # (slots,) uint32: the nodes of the present pass


@kernel
def paint(
    flat: Flat, queries: Queries, inputs: int, output_slot: int, finish: Finish, room: Room,
    weights: Array, scales: Array,
) -> None:  # fmt: skip
    """Fill `weights[network, source, target]`, which `scales[network, target]` then multiplies.

    `queries` has space for every slot.
    """
    for network in range(len(weights)):
        nodes = flat.nodes[flat.starts[network] : flat.starts[network + 1]]
        for index in range(len(nodes)):
            _collapse(nodes[index], flat.links, queries, room)
        matrix = weights[network]
        for start in range(0, matrix.shape[1], WIDTH):
            squares = _sweep(nodes, queries, inputs, output_slot, finish, room, matrix, start)
            store(scales[network, start:], _scale(finish, matrix, start, squares))


@helper
def _collapse(node: Any, links: Array, queries: Queries, room: Room) -> None:
    """Sum a node's unmixed terms, and finish it now if it sees only sources or only targets."""
    by_source, by_target = queries.by_source[node.slot], queries.by_target[node.slot]
    _fill(by_source, F(node.bias))
    _fill(by_target, F(0))
    depends, end = 0, np.int64(node.first)
    for i in range(node.first, node.last):
        slot, weight = links[i].slot, F(node.response * links[i].weight)
        depends |= queries.depends[slot]
        if queries.depends[slot] & MIXED:
            term, end = room.terms[end], end + 1
            term.slot, term.axes, term.weight = slot, queries.depends[slot] & SOURCE, weight
        else:
            _add(by_source, weight, queries.by_source[slot])
            _add(by_target, weight, queries.by_target[slot])
    room.ends[node.slot] = end
    queries.depends[node.slot] = depends | MIXED if depends > TARGET else depends
    if depends == TARGET:
        for target in range(len(by_target)):
            by_target[target] += by_source[0]
        _fill(by_source, F(0))
    if depends <= TARGET:
        row = by_target if depends == TARGET else by_source
        for start in range(0, len(row), WIDTH):
            store(row[start:], activate(node, load(row[start:])))


@helper
def _fill(row: Array, value: np.float32) -> None:
    for i in range(len(row)):
        row[i] = value


@helper
def _add(row: Array, weight: np.float32, other: Array) -> None:
    for i in range(len(row)):
        row[i] += weight * other[i]


@helper
def _sweep(
    nodes: Array, queries: Queries, inputs: int, output_slot: int, finish: Finish, room: Room,
    weights: Array, start: int,
) -> Any:  # fmt: skip
    """Store the weights into the targets from `start`, and give each one's sum of squares."""
    squares, values, depends = spread(0), room.values, queries.depends[output_slot]
    for axes in range(X, SOURCE + 1):
        count = 0
        for index in range(len(nodes)):
            if queries.depends[nodes[index].slot] == axes | TARGET | MIXED:
                room.queue[count], count = index, count + 1
        for visit in range(queries.ends[axes - 1], queries.ends[axes]):
            source = queries.visits[visit]
            planes = queries.planes[source]
            if axes == SOURCE and len(queries.distances):  # the input before the bias
                store(values[0, inputs - 2], load(queries.distances[source, start:]))
            for i in range(count):
                node = nodes[room.queue[i]]
                total = _unmixed(queries, node.slot, source, start)
                for j in range(node.first, room.ends[node.slot]):
                    term = room.terms[j]
                    total += term.weight * load(values[planes[term.axes], term.slot])
                store(values[planes[axes], node.slot], activate(node, total))
            if axes == SOURCE:
                if depends & MIXED:
                    output = load(values[planes[depends & SOURCE], output_slot])
                else:
                    output = _unmixed(queries, output_slot, source, start)
                weight = _past_dead_zone(output, finish.dead_zone)
                store(weights[source, start:], weight)
                squares += weight * weight
                if source + AHEAD < len(weights):
                    expect(weights[source + AHEAD, start:])
    return squares


@helper
def _unmixed(queries: Queries, slot: int, source: int, start: int) -> Any:
    return load(queries.by_target[slot, start:]) + queries.by_source[slot, source]


@helper
def _past_dead_zone(output: Any, dead_zone: float) -> Any:
    """NaN becomes 0."""
    size = at_most(abs(output) - dead_zone, LARGEST)
    return where(abs(output) > dead_zone, copysign(size, output), 0)


@helper
def _scale(finish: Finish, weights: Array, start: int, squares: Any) -> Any:
    """Turn each target's sum of squares into its scale, pruning first if asked."""
    if not finish.normalise:
        return spread(finish.weight_scale / (1 - finish.dead_zone))
    if finish.prune:
        floors = sqrt(squares) * (finish.prune / finish.normalise)
        squares = spread(0)
        for source in range(len(weights)):
            weight = load(weights[source, start:])
            weight = where(abs(weight) >= floors, weight, 0)
            store(weights[source, start:], weight)
            squares += weight * weight
    return where(squares == 0, 0, finish.normalise / sqrt(squares))
