"""A genome's network as plain data, and neat-python's JSON form of it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain
from operator import itemgetter
from typing import Annotated, Literal, NamedTuple, Self

import msgspec
import neat
import numpy as np
from neat.activations import ActivationFunctionSet
from numpy.typing import ArrayLike

from hyperneat.networks.activations import ACTIVATIONS, AGGREGATIONS
from jitcore.arrays import Float64Array

MAX_INPUTS_OR_OUTPUTS = 1_000_000
SOURCE_OF, WEIGHT_OF = itemgetter(0), itemgetter(1)  # a link's
_NEAT_PYTHON_ACTIVATIONS = ActivationFunctionSet().functions


class Node(NamedTuple):
    """Its value is `activation(bias + response * aggregation(weight * source, ...))`."""

    key: int
    activation: str
    aggregation: str
    bias: float
    response: float
    links: tuple[tuple[int, float], ...]  # (source key, weight)


class Network(NamedTuple):
    """A network as plain data, which can be compared and hashed.

    Inputs have keys -1, -2, ... and outputs 0, 1, ..., as in neat-python. `nodes` are in the
    order that they run. An output that is not among them stays at 0.
    """

    inputs: int
    outputs: int
    recurrent: bool
    nodes: tuple[Node, ...]

    @property
    def connections(self) -> int:
        """How many links feed the nodes that run."""
        return sum(len(node.links) for node in self.nodes)

    def parameters(self) -> Float64Array:
        """Node after node, the weight of each link and then the bias."""
        each = ((*(weight for _, weight in node.links), node.bias) for node in self.nodes)
        return np.fromiter(chain.from_iterable(each), float)

    def with_parameters(self, vector: ArrayLike) -> Self:
        """The same shape with other `parameters`, which must be finite."""
        array, size = np.asarray(vector, float), self.connections + len(self.nodes)
        if array.shape != (size,) or not np.isfinite(array).all():
            raise ValueError(f"expected {size} finite numbers, got {array!r:.60}")
        values, nodes = iter(array.tolist()), []
        for key, activation, aggregation, _, response, links in self.nodes:
            weighted = tuple(zip(map(SOURCE_OF, links), values, strict=False))
            nodes.append(Node(key, activation, aggregation, next(values), response, weighted))
        return self._replace(nodes=tuple(nodes))

    def linked_to(self, inputs: Iterable[int]) -> Self:
        """Link some inputs, counted from 0, to each output and each node that reads an input.

        The new links have weight 0, so it acts as before. Only nodes that sum can take them.
        """
        keys, nodes = [-1 - i for i in inputs], []
        for node in self.nodes:
            sources = {source for source, _ in node.links}
            takes = node.key < self.outputs or min(sources, default=0) < 0
            new = [(key, 0.0) for key in keys if key not in sources]
            fits = takes and node.aggregation == "sum"
            nodes.append(node._replace(links=(*node.links, *new)) if fits else node)
        return self._replace(nodes=tuple(nodes))

    @classmethod
    def from_genome(cls, genome: neat.DefaultGenome, config: neat.Config) -> Self:
        """Express a neat-python genome, given its `neat.Config` or that one's `genome_config`."""
        config = getattr(config, "genome_config", config)
        links = defaultdict(list)
        for (source, target), gene in genome.connections.items():
            if gene.enabled:
                links[target].append((source, gene.weight))
        recurrent, genes = not config.feed_forward, genome.nodes
        nodes = []
        for key in _running_order(config.num_outputs, links, recurrent):
            gene = genes[key]
            fields = key, gene.activation, gene.aggregation, gene.bias, gene.response
            nodes.append(Node(*fields, tuple(links[key])))
        return cls(config.num_inputs, config.num_outputs, recurrent, tuple(nodes))

    def to_json(self, metadata: Mapping[str, object]) -> dict[str, object]:
        """Give what `neat.export.export_network_json` would, with our own `metadata`."""
        input_keys = [-1 - i for i in range(self.inputs)]
        input_nodes = [Node(key, "identity", "none", 0.0, 1.0, ()) for key in input_keys]
        return {
            "format_version": "1.0",
            "network_type": "recurrent" if self.recurrent else "feedforward",
            "metadata": dict(metadata),
            "topology": {
                "num_inputs": self.inputs,
                "num_outputs": self.outputs,
                "input_keys": input_keys,
                "output_keys": list(range(self.outputs)),
            },
            "nodes": [
                {
                    "id": key,
                    "type": "input" if key < 0 else "output" if key < self.outputs else "hidden",
                    "activation": {
                        "name": activation,
                        "custom": activation not in _NEAT_PYTHON_ACTIVATIONS,
                    },
                    "aggregation": {"name": aggregation, "custom": False},
                    "bias": bias,
                    "response": response,
                }
                for key, activation, aggregation, bias, response, _ in (*self.nodes, *input_nodes)
            ],
            "connections": [
                {"from": source, "to": node.key, "weight": weight, "enabled": True}
                for node in self.nodes
                for source, weight in node.links
            ],
        }

    @classmethod
    def from_json(cls, data: object) -> Self:
        """Read neat-python's JSON. Raises `ValueError` for anything that could not run."""
        stored = msgspec.convert(data, _StoredNetwork)
        inputs, outputs = stored.topology.num_inputs, stored.topology.num_outputs
        genes = {node.id: node for node in stored.nodes if node.id >= 0}
        recurrent, links = stored.network_type == "recurrent", defaultdict(list)
        for link in stored.connections:
            known = link.source >= -inputs and (
                link.source < 0 or link.source in genes or recurrent
            )
            if link.target not in genes or not known:
                raise ValueError(f"the connection {link.source} -> {link.target} lacks a node")
            if link.enabled:
                links[link.target].append((link.source, link.weight))
        nodes = []
        for key in _running_order(outputs, links, recurrent):
            if key not in genes:
                raise ValueError(f"output {key} has no node")
            gene = genes[key]
            names = gene.activation.name, gene.aggregation.name
            if names[0] not in ACTIVATIONS:
                raise ValueError(
                    f"node {key} has an unknown activation, {names[0]!r}. If it is your own, first"
                    " call hyperneat.add_activation, or give --add-activation MODULE:FUNCTION"
                )
            if names[1] not in AGGREGATIONS:
                raise ValueError(f"node {key} has an unknown aggregation, {names[1]!r}")
            nodes.append(Node(key, *names, gene.bias, gene.response, tuple(links[key])))
        return cls(inputs, outputs, recurrent, tuple(nodes))


def _running_order(
    outputs: int, links: Mapping[int, list[tuple[int, float]]], recurrent: bool
) -> list[int]:
    """List the nodes that the outputs need, each after its sources unless that is a loop.

    A recurrent network in neat-python never updates a node without links, so those are left out.
    """
    order, finished = [], {}
    stack = [(key, False) for key in reversed(range(outputs))]
    while stack:
        key, sources_done = stack.pop()
        if sources_done:
            finished[key] = True
            if links[key] or not recurrent:
                order.append(key)
        elif key not in finished:
            finished[key] = False
            stack.append((key, True))
            stack += [(source, False) for source, _ in links[key] if source >= 0]
        elif not finished[key] and not recurrent:
            raise ValueError(f"node {key} is in a loop, but the network is feed-forward")
    return order


class _Name(msgspec.Struct):
    name: str


class _StoredNode(msgspec.Struct):
    id: int
    activation: _Name
    aggregation: _Name
    bias: float
    response: float


class _StoredLink(msgspec.Struct, rename={"source": "from", "target": "to"}):
    source: int
    target: int
    weight: float
    enabled: bool


class _Topology(msgspec.Struct):
    num_inputs: Annotated[int, msgspec.Meta(ge=1, le=MAX_INPUTS_OR_OUTPUTS)]
    num_outputs: Annotated[int, msgspec.Meta(ge=1, le=MAX_INPUTS_OR_OUTPUTS)]


class _StoredNetwork(msgspec.Struct):
    format_version: Literal["1.0"]
    network_type: Literal["feedforward", "recurrent"]
    topology: _Topology
    nodes: list[_StoredNode]
    connections: list[_StoredLink]
