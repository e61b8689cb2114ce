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

    Attributes:
        size: The length of a vector. Node after node, it has a weight for each source, then a bias.

    Example:
        >>> shape = Layered(inputs=7, outputs=2, hidden=[6])
        >>> network = shape.network(np.zeros(shape.size))
    """

    def __init__(
        self, inputs: int, outputs: int, hidden: Sequence[int] = (), activation: str = "tanh"
    ) -> None:
        if activation not in ACTIVATIONS:
            hint = suggestion(activation, ACTIVATIONS)
            raise ValueError(f"unknown activation {activation!r}; {hint}")
        if min(inputs, outputs, *hidden) < 1:
            raise ValueError(f"every layer needs a node, got {[inputs, *hidden, outputs]}")
        self._inputs, self._outputs, self._activation = inputs, outputs, activation
        edges = np.cumsum([outputs, *hidden]).tolist()  # hidden nodes' keys follow the outputs'
        layers = [range(-1, -1 - inputs, -1), *(range(*pair) for pair in pairwise(edges))]
        self._feeds = list(pairwise([*layers, range(outputs)]))
        self.size = sum((len(sources) + 1) * len(targets) for sources, targets in self._feeds)

    def network(self, vector: ArrayLike) -> Network:
        """The network with these `size` weights and biases, which must be finite."""
        array = np.asarray(vector, float)
        if array.shape != (self.size,) or not np.isfinite(array).all():
            raise ValueError(f"expected {self.size} finite numbers, got {array!r:.60}")
        values, nodes = iter(array.tolist()), []
        for sources, targets in self._feeds:
            for key in targets:
                links = tuple(zip(sources, values, strict=False))
                nodes.append(Node(key, self._activation, "sum", next(values), 1.0, links))
        return Network(self._inputs, self._outputs, False, tuple(nodes))
