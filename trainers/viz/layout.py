"""Where a network's nodes and links go in a picture, so that no link crosses another's node.

Nodes stand in columns. A link is level wherever it is near a column: at its own node's height, or
else in a gap between that column's nodes. It climbs only in the open between two columns.
"""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from jitcore.arrays import Float64Array
from trainers.runs.champion import Champion

MOST_LABELS = 40  # in one column
MOST_LINKS = 1500  # that are drawn, the strongest first
NODE_SHARE = 0.5  # of a column's height, which is kept clear around its nodes
# A link stays level for this share of the way to the next column, or of the whole width if less.
LEVEL_SHARE, MOST_LEVEL = 0.2, 0.05
_STEPS = np.linspace(0, 1, 13)


class Link(NamedTuple):
    """A link, with the points of its path."""

    source: int
    target: int
    weight: float  # times its target's response
    is_backward: bool
    path: Float64Array  # (points, 2)


class Layout:
    """In the unit square, with the inputs at x = 0, the outputs at x = 1, and y downwards.

    Attributes:
        places: Each node's (x, y), by its key.
        links: The weakest first.
        labels: The names of the inputs and outputs, where there is room for them.
        activations: Each node's, unless they are all alike.
        room: How far from a node's centre no other link comes, across and up or down.
        omitted: How many links are too weak to be among `links`.
    """

    def __init__(self, champion: Champion) -> None:
        network = champion.network
        weights = [
            (source, node.key, weight * node.response)
            for node in network.nodes
            for source, weight in node.links
        ]
        self.omitted = max(len(weights) - MOST_LINKS, 0)
        weights = sorted(weights, key=lambda link: abs(link[2]))[self.omitted :]
        self._columns = _columns(champion, {source for source, _, _ in weights})
        self._spacing = 1 / (len(self._columns) - 1)
        self._level = min(LEVEL_SHARE, MOST_LEVEL / self._spacing)
        self._column_of = {key: i for i, keys in enumerate(self._columns) for key in keys}
        self.places = {
            key: (i * self._spacing, (row + 0.5) / len(keys))
            for i, keys in enumerate(self._columns)
            for row, key in enumerate(keys)
        }
        self.links = [self._link(*each) for each in weights]
        crowd = max(map(len, self._columns))
        self.room = self._level * self._spacing, NODE_SHARE / 2 / crowd
        names = _names(champion)
        roomy = [key for keys in self._columns if len(keys) <= MOST_LABELS for key in keys]
        self.labels = {key: names[key] for key in roomy if key in names}
        kinds = {node.key: node.activation for node in network.nodes if node.key in roomy}
        self.activations = kinds if len(set(kinds.values())) > 1 else {}

    def _link(self, source: int, target: int, weight: float) -> Link:
        first, last = self._column_of[source], self._column_of[target]
        start, end = self.places[source][1], self.places[target][1]
        is_backward = last <= first  # then it turns, and passes both of its own columns too
        passed = range(first, last - 1, -1) if is_backward else range(first + 1, last)
        heights = np.linspace(start, end, len(passed) + 2)[1:-1].tolist()
        gaps = [(i, self._in_gap(i, y)) for i, y in zip(passed, heights, strict=True)]
        stops = [(first, start), *gaps, (last, end)]
        pieces = [np.array([self.places[source]])]
        for n, ((left, y0), (right, y1)) in enumerate(pairwise(stops)):
            if (
                left == right
            ):  # half an ellipse, on the right of the source or the left of the target
                side = 1 if n == 0 else -1
                x = left + side * self._level * (1 + 0.7 * np.sin(np.pi * _STEPS))
            else:
                x = left + (right - left) * (self._level + (1 - 2 * self._level) * _STEPS)
            y = y0 + (y1 - y0) * (1 - np.cos(np.pi * _STEPS)) / 2
            pieces.append(np.column_stack([x * self._spacing, y]))
        path = np.vstack([*pieces, self.places[target]])
        return Link(source, target, weight, is_backward, path)

    def _in_gap(self, column: int, y: float) -> float:
        """Squeeze a height into the nearest gap between a column's nodes. Links keep order."""
        rows = y * len(self._columns[column])
        return (round(rows) + (rows - round(rows)) * (1 - NODE_SHARE)) / len(self._columns[column])


def _columns(champion: Champion, sources: set[int]) -> list[list[int]]:
    """The keys of the nodes by depth. Of many inputs, only those in `sources` are shown."""
    network = champion.network
    inputs = list(range(-1, -1 - network.inputs, -1))
    if len(inputs) > MOST_LABELS:
        inputs = [key for key in inputs if key in sources] or inputs[:1]
    depths = dict.fromkeys(inputs, 0)
    heights = {key: i / len(inputs) for i, key in enumerate(inputs)}
    for node in network.nodes:
        if node.key >= network.outputs:
            known = [key for key, _ in node.links if key in depths]
            depths[node.key] = 1 + max((depths[key] for key in known), default=0)
            heights[node.key] = round(float(np.mean([heights[key] for key in known] or 0)), 9)
    idle = [key for key in sorted(sources) if key >= network.outputs and key not in depths]
    depths |= dict.fromkeys(idle, 1)  # a recurrent network may read a node that never runs
    columns = defaultdict(list)
    for key in sorted(depths, key=lambda key: heights.get(key, 1)):  # near their sources
        columns[depths[key]].append(key)
    return [*(columns[depth] for depth in sorted(columns)), list(range(network.outputs))]


def _names(champion: Champion) -> dict[int, str]:
    network, metadata = champion.network, champion.metadata
    if metadata.substrate:
        inputs = metadata.substrate.cppn_input_names
        outputs = (
            ["weight"]
            if network.outputs == 1
            else [f"layer {i + 1}" for i in range(network.outputs)]
        )
    else:
        observed = network.inputs - metadata.bias_input
        inputs = [*(metadata.observation_names or (f"in {i}" for i in range(observed))), "bias"]
        outputs = list(metadata.action_names or (f"out {i}" for i in range(network.outputs)))
    return {-1 - i: name for i, name in enumerate(inputs)} | dict(enumerate(outputs))
