"""neat-python's genome and genes, with quicker copying, crossover and mutation."""

import math
from collections import Counter
from itertools import count
from random import gauss, random
from typing import Self

import neat
from neat.genes import DefaultConnectionGene, DefaultNodeGene
from neat.genome import DefaultGenomeConfig

from hyperneat import Network
from hyperneat.networks.activations import ACTIVATIONS

Key = tuple[int, int]
DISABLED_IN_CHILD = 0.75  # if either parent has the gene disabled
# neat-python has only private names for the objects that draw and mutate a gene's values.
_WEIGHT, _ENABLED = DefaultConnectionGene._gene_attributes
_NODE_ATTRIBUTES = DefaultNodeGene._gene_attributes


class Link(DefaultConnectionGene):
    """A connection gene."""

    weight: float
    enabled: bool
    born = 0  # the generation; only Gauci's rules read it

    @classmethod
    def of(
        cls, key: Key, innovation: int, weight: float, enabled: bool = True, born: int = 0
    ) -> Self:
        """Make one without neat-python's checks, which would cost more than the copy."""
        link = object.__new__(cls)
        link.key, link.innovation, link.born = key, innovation, born
        link.weight, link.enabled = weight, enabled
        return link

    def copy(self) -> Self:
        """An equal gene that can be changed apart."""
        return self.of(self.key, self.innovation, self.weight, self.enabled, self.born)

    def mutate(self, config: DefaultGenomeConfig) -> None:
        """Perhaps nudge or replace the weight, and switch the link on or off."""
        draw = random() - config.weight_mutate_rate  # under 0 it nudges, and just over it replaces
        if draw < 0:
            self.nudge(gauss(0.0, config.weight_mutate_power), config)
        elif draw < config.weight_replace_rate:
            self.weight = _WEIGHT.init_value(config)
        if config.enabled_mutates:
            self.enabled = _ENABLED.mutate_value(self.enabled, config)

    def nudge(self, change: float, config: DefaultGenomeConfig) -> None:
        """Add to the weight, within its bounds."""
        weight = self.weight + change
        if not config.weight_min_value <= weight <= config.weight_max_value:
            weight = min(max(weight, config.weight_min_value), config.weight_max_value)
        self.weight = weight


class Node(DefaultNodeGene):
    """A node gene."""

    position = 1.0  # between the inputs at 0 and the outputs at 1; only Gauci's rules read it

    def copy(self) -> Self:
        """An equal gene that can be changed apart."""
        node = object.__new__(type(self))
        node.__dict__ = self.__dict__.copy()
        return node

    def crossover(self, other: Self) -> Self:
        """Take each value from either parent, by chance."""
        node = self.copy()
        for name, value in other.__dict__.items():
            if value != getattr(self, name) and random() < 0.5:
                setattr(node, name, value)
        return node

    def mutate(self, config: DefaultGenomeConfig) -> None:
        """Mutate those values that have any chance of it."""
        for attribute in config.mutable_node_attributes:
            name = attribute.name
            setattr(self, name, attribute.mutate_value(getattr(self, name), config))


class Genome(neat.DefaultGenome):
    """neat-python's genome, made of `Node`s and `Link`s."""

    connections: dict[Key, Link]
    nodes: dict[int, Node]

    @classmethod
    def parse_config(cls, values: dict[str, str]) -> DefaultGenomeConfig:
        """Read [DefaultGenome], and note which values can mutate at all."""
        config = DefaultGenomeConfig(
            values | {"node_gene_type": Node, "connection_gene_type": Link}
        )

        def mutates(name: str) -> bool:
            rates = ("mutate_rate", "replace_rate", "rate_to_true_add", "rate_to_false_add")
            return any(getattr(config, f"{name}_{rate}", 0) for rate in rates)

        kinds = "hidden", "output"
        config.init_spreads = {x: float(values.get(f"{x}_init_spread", 0)) for x in kinds}
        config.enabled_mutates = mutates("enabled")
        config.mutable_node_attributes = [a for a in _NODE_ATTRIBUTES if mutates(a.name)]
        return config

    def configure_new(self, config: DefaultGenomeConfig) -> None:
        """Start as `initial_connection` says."""
        # neat-python numbers each genome's first hidden nodes apart, which stops them from mating.
        config.node_indexer = count(config.num_outputs)
        super().configure_new(config)
        fan_ins = Counter(target for _, target in self.connections)
        for key, node in self.nodes.items():
            if spread := config.init_spreads["output" if key < config.num_outputs else "hidden"]:
                factor = spread / ACTIVATIONS[node.activation].gain / math.sqrt(fan_ins[key] + 1)
                node.response, node.bias = node.response * factor, node.bias * factor

    def configure_from(self, network: Network, config: DefaultGenomeConfig) -> None:
        """Express as `network` does."""
        sources = {source for node in network.nodes for source, _ in node.links if source >= 0}
        self.nodes = {key: self.create_node(config, key) for key in sorted(sources)}
        limit = min(config.weight_max_value, -config.weight_min_value)
        for place, node in enumerate(network.nodes, 1):
            # Weights past the limit would be cut to it, so move their excess into the response.
            largest = max((abs(weight) for _, weight in node.links), default=0)
            excess = largest / limit if largest > limit > 0 and node.aggregation == "sum" else 1
            gene = self.nodes[node.key] = self.create_node(config, node.key)
            gene.activation, gene.aggregation = node.activation, node.aggregation
            gene.bias, gene.response = node.bias, node.response * excess
            gene.position = place / len(network.nodes) if node.key in sources else 1.0
            for source, weight in node.links:
                self.add_link(config, (source, node.key), weight / excess)
        config.node_indexer = count(max(self.nodes) + 1)

    def configure_copy(self, parent: Self) -> None:
        """Share the parent's genes. A rule that changes one must put a copy in its place."""
        self.connections, self.nodes = parent.connections.copy(), parent.nodes.copy()

    def configure_crossover(self, first: Self, second: Self, config: DefaultGenomeConfig) -> None:
        """The child has the fitter parent's shape, so it needs none of the checks for loops."""
        fitter, other = (first, second) if first.fitness > second.fitness else (second, first)
        twins, make = other.connections, Link.of
        for key, link in fitter.connections.items():
            weight, enabled, twin = link.weight, link.enabled, twins.get(key)
            if twin is not None and twin.innovation == link.innovation:
                if random() < 0.5:
                    weight = twin.weight
                if not (enabled and twin.enabled):
                    inherited = enabled if random() < 0.5 else twin.enabled
                    enabled = inherited and random() >= DISABLED_IN_CHILD
            self.connections[key] = make(key, link.innovation, weight, enabled)
        for number, node in fitter.nodes.items():
            self.nodes[number] = node.crossover(other.nodes.get(number, node))

    def add_link(self, config: DefaultGenomeConfig, key: Key, weight: float, born: int = 0) -> None:
        """Add a link, with the innovation number that this (source, target) has everywhere."""
        innovation = config.innovation_tracker.get_innovation_number(*key)
        self.connections[key] = Link.of(key, innovation, weight, born=born)
