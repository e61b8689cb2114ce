"""Fully connected networks of a fixed shape, for optimisers that search a vector of weights."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from hyperneat.networks.activations import ACTIVATIONS
from hyperneat.networks.network import Network, Node
from inputcheck.names import suggestion


class Layered:
    """Turns vectors into networks in which each layer feeds the next.

    Args:
        inputs: How many inputs a network has.
        outputs: How many outputs.
        hidden: The size of each hidden layer.
        activation: Of every node, by its name in neat-python.
        direct: Also link each input straight to each output, past any hidden layers.

    Attributes:
        size: The length of a vector. Node after node, it has a weight for each source, then a bias.

    Example:
        >>> shape = Layered(inputs=7, outputs=2, hidden=[6])
        >>> network = shape.network(np.zeros(shape.size))
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        hidden: Sequence[int] = (),
        activation: str = "tanh",
        direct: bool = False,
    ) -> None:
        if activation not in ACTIVATIONS:
            hint = suggestion(activation, ACTIVATIONS)
            raise ValueError(f"unknown activation {activation!r}; {hint}")
        if min(inputs, outputs, *hidden) < 1:
            raise ValueError(f"every layer needs a node, got {[inputs, *hidden, outputs]}")
        edges = np.cumsum([outputs, *hidden]).tolist()  # hidden nodes' keys follow the outputs'
        layers = [range(-1, -1 - inputs, -1), *(range(*pair) for pair in pairwise(edges))]
        last = [*layers[-1], *layers[0]] if direct and hidden else layers[-1]
        feeds = [*pairwise(layers), (last, range(outputs))]
        nodes = [
            Node(key, activation, "sum", 0.0, 1.0, tuple((source, 0.0) for source in sources))
            for sources, targets in feeds
            for key in targets
        ]
        self._blank = Network(inputs, outputs, False, tuple(nodes))
        self.size = self._blank.connections + len(nodes)

    def network(self, vector: ArrayLike) -> Network:
        """The network with these `size` weights and biases, which must be finite."""
        return self._blank.with_parameters(vector)
