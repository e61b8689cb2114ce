"""The weights of one fixed network, as a space in which a step of 1 means the same everywhere."""

import math

import numpy as np

from hyperneat import Layered, Network
from hyperneat.networks.activations import ACTIVATIONS
from jitcore.arrays import Float64Array
from trainers.optimisers.base import Problem
from trainers.presets.options import ShapeOptions

COLD_SIGMA, WARM_SIGMA = 1.0, 0.1
# What a step of 1 does to the input of a node's curve. Hidden nodes must be far from linear.
OUTPUT_REACH, HIDDEN_REACH = 2.0, 6.0
ALL_OUTPUTS_REACH = 4.0  # at most, summed: a body whose many joints all flail only falls over
MAX_WEIGHTS = 5_000_000  # over all the networks of a generation


class WeightSpace:
    """The origin is the run's starting network: its `init`, or else one with no weights.

    A node's weights are measured in units that shrink with its count of inputs, so that no node
    starts saturated, however wide the network is.
    """

    def __init__(self, problem: Problem, options: ShapeOptions) -> None:
        init = problem.init  # NEAT may have left inputs unlinked, and here no link can be added
        self._shape = init.linked_to(range(init.inputs)) if init else _blank(problem, options)
        self._units = np.array(_units(self._shape))
        self._origin = self._shape.parameters()
        self.size = len(self._origin)
        self.sigma = options.sigma or (WARM_SIGMA if problem.init else COLD_SIGMA)
        nodes, is_new = self._shape.nodes, problem.init is None
        is_drawn = [is_new and node.key >= problem.outputs for node in nodes]
        self._is_drawn = np.repeat(is_drawn, [len(node.links) + 1 for node in nodes])

    def start(self, rng: np.random.Generator) -> Float64Array:
        """Where a search begins: at the `init`, or else with random hidden nodes and no output."""
        return np.where(self._is_drawn, rng.normal(size=self.size), 0.0)

    def network(self, point: Float64Array) -> Network:
        """The network at a point."""
        return self._shape.with_parameters(self._origin + point * self._units)


def _blank(problem: Problem, options: ShapeOptions) -> Network:
    hidden = [size for size in options.hidden if size]
    sizes = np.array([problem.inputs, *hidden, problem.outputs])
    direct = problem.inputs * problem.outputs if options.direct and hidden else 0
    weights, population = int((sizes[:-1] + 1) @ sizes[1:]) + direct, problem.settings.population
    if population * weights > MAX_WEIGHTS:
        raise ValueError(
            f"a generation holds at most {MAX_WEIGHTS:,} weights, not {population} networks of"
            f" {weights:,}; use fewer hidden nodes, or HyperNEAT"
        )
    shape = Layered(problem.inputs, problem.outputs, hidden, options.activation, options.direct)
    network = shape.network(np.zeros(shape.size))
    nodes = (x._replace(activation="tanh") if x.key < problem.outputs else x for x in network.nodes)
    return network._replace(nodes=tuple(nodes))


def _units(network: Network) -> list[float]:
    """For each of its parameters, the size of a step of 1."""
    units, output_reach = [], min(OUTPUT_REACH, ALL_OUTPUTS_REACH / network.outputs)
    for node in network.nodes:
        unit = 1 / (ACTIVATIONS[node.activation].gain * math.sqrt(len(node.links) + 1))
        unit *= HIDDEN_REACH if node.key >= network.outputs else output_reach
        units += [unit / (abs(node.response) or 1)] * len(node.links) + [unit]
    return units
