"""Painting a 20 x 20 sandwich substrate: 160,000 queries a CPPN."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import neat
import numpy as np

from benchmarks.timing import Row, rate
from hyperneat import Network, PaintedBatch, Substrate, grid
from hyperneat.networks.network import Node

SUBSTRATE = Substrate(cppn_bias=0.3, dead_zone=0)
_SCALAR = {
    "half_tanh": lambda z: math.tanh(z / 2),
    "plain_sin": math.sin,
    "plain_gauss": lambda z: math.exp(-z * z),
    "third_clamped": lambda z: max(-1, min(1, z / 3)),
}
_IN_PLACE = {
    "half_tanh": lambda z: np.tanh(np.multiply(z, 0.5, z), z),
    "plain_sin": lambda z: np.sin(z, z),
    "plain_gauss": lambda z: np.exp(np.negative(np.square(z, z), z), z),
    "third_clamped": lambda z: np.clip(np.multiply(z, 1 / 3, z), -1, 1, z),
}


def cppn(nodes: int, seed: int) -> Network:
    """Every hidden node sees a delta and one other input, so none can be collapsed."""
    rng, names = np.random.default_rng(seed), list(_SCALAR)

    def node(key: int, sources: list[int]) -> Node:
        links = tuple((source, rng.uniform(-3, 3)) for source in sources)
        return Node(key, names[key % len(names)], "sum", 0.0, 1.0, links)

    hidden = [node(k, [-5 - k % 2, -1 - k % 4]) for k in range(1, nodes)]
    return Network(7, 1, False, (*hidden, node(0, [*range(-7, 0), *range(1, nodes)])))


@cache
def _queries() -> Any:
    points = grid(20, 20)
    sources, targets = np.repeat(points, 400, axis=0), np.tile(points, (400, 1))
    return np.column_stack([sources, targets, sources - targets, np.full(160_000, 0.3)])


@cache
def activate_rate(nodes: int) -> float:
    """CPPNs a second by neat-python's `activate`, query by query."""
    steps = [(n.key, _SCALAR[n.activation], sum, 0, 1, n.links) for n in cppn(nodes, 0).nodes]
    network, queries = (
        neat.nn.FeedForwardNetwork([*range(-1, -8, -1)], [0], steps),
        _queries().tolist(),
    )
    return rate(lambda: bool([network.activate(query) for query in queries]))


def _numpy_rate(nodes: int) -> float:
    network, scratch = cppn(nodes, 0), np.empty(160_000, np.float32)
    values = {
        -1 - i: np.ascontiguousarray(column, np.float32) for i, column in enumerate(_queries().T)
    }
    values |= {node.key: np.empty_like(scratch) for node in network.nodes}

    def paint() -> float:
        for node in network.nodes:
            (first, weight), *rest = node.links
            total = np.multiply(values[first], weight, values[node.key])
            for source, weight in rest:
                total += np.multiply(values[source], weight, scratch)
            _IN_PLACE[node.activation](total)
        values[0] *= 3
        return 1

    paint()
    ours = PaintedBatch([network], SUBSTRATE, (20, 20), (20, 20)).weights()
    np.testing.assert_allclose(ours.ravel(), values[0], atol=1e-4)
    return rate(paint)


def painting() -> Iterator[Row]:
    for nodes in (4, 10):
        cppns = [cppn(nodes, seed) for seed in range(16)]
        value = rate(lambda c=cppns: len(c) * bool(PaintedBatch(c, SUBSTRATE, (20, 20), (20, 20))))
        what = f"Painting a {nodes}-node CPPN"
        yield Row(what, value, "CPPNs/s", "neat-python activate", activate_rate(nodes))
        yield Row(what, value, "CPPNs/s", "in-place float32 NumPy", _numpy_rate(nodes))
