"""A substrate: layers of coordinates, and how a CPPN's output becomes their weights."""

import math
from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta
from msgspec.structs import force_setattr

from inputcheck.values import Fields
from jitcore.arrays import Float64Array

Shape = tuple[int, ...]
MAX_WEIGHTS = 100_000_000

Number = Annotated[float, Meta(ge=-1e6, le=1e6)]
Size = Annotated[float, Meta(ge=0, le=1e6)]
Side = Annotated[int, Meta(ge=1, le=1000)]
Point = tuple[Number, Number]
Layer = Annotated[tuple[Point, ...], Meta(min_length=1)]


def grid(rows: int, cols: int) -> Float64Array:
    """Coordinates (x, y) in [-1, 1] for a grid, in reading order; y grows with the row."""
    return np.column_stack([np.tile(_spread(cols), rows), np.repeat(_spread(rows), cols)])


def line(count: int, y: float) -> Float64Array:
    """Coordinates from x = -1 to 1."""
    return np.column_stack([_spread(count), np.full(count, y)])


def _spread(count: int) -> Float64Array:
    return np.linspace(-1, 1, count) if count > 1 else np.zeros(1)


class Substrate(Fields, frozen=True, kw_only=True):
    """Layers of nodes at coordinates. Each feeds the next, by weights from one output of a CPPN.

    The CPPN's inputs are, of those chosen: x1, y1, x2, y2, x1 - x2, y1 - y2, distance, bias.
    """

    absolute: bool = True
    """Give the CPPN both nodes' coordinates."""
    delta: bool = True
    """Give the CPPN the differences between the coordinates."""
    distance: bool = False
    """Give the CPPN the distance between the nodes."""
    cppn_bias: Number = 1.0
    """The CPPN's constant input."""
    weight_scale: Size = 3.0
    """The weight for a CPPN output of 1."""
    dead_zone: Annotated[float, Meta(ge=0, lt=1)] = 0.2
    """CPPN outputs nearer 0 than this give no weight, and the rest start from 0."""
    normalise: Size = 0.0
    """Scale each node's incoming weights to this length; 0 leaves them."""
    prune: Size = 0.0
    """After normalising, drop weights under this and normalise again."""
    squash: bool = True
    """Pass outputs through tanh(sum / 2), as hidden layers always are."""
    rectify: bool = False
    """Count every node's sum as 0 if it is negative."""
    positive_only: bool = False
    """Feed only the positive inputs through the weights."""
    split_signs: bool = False
    """Give the negative inputs weights of their own, from one more output of the CPPN."""
    input_gain: Number = 0.0
    """Add each input, times this, to the output in the same place."""
    raw_actions: bool = False
    """Use outputs as actions unchanged, rather than mapping [-1, 1] to the action's bounds."""
    inputs: Layer | None = None
    """Coordinates of the inputs; by default a grid or a line, from the observation's shape."""
    hidden: tuple[Layer, ...] = ()
    """Coordinates of one hidden layer, or a list of such layers."""
    hidden_grid: tuple[Side, Side] | None = None
    """The rows and columns of a hidden layer that is a grid. It comes before any others."""
    outputs: Layer | None = None
    """Coordinates of the outputs; by default from the action's shape."""
    bias_at: Point | None = None
    """Coordinates of a node that is always 1 and feeds every later layer."""

    def __post_init__(self) -> None:
        """Hold coordinates as tuples, whether they came as lists or as arrays."""
        force_setattr(self, "hidden", as_layers(self.hidden))
        for name in ("inputs", "hidden", "hidden_grid", "outputs", "bias_at"):
            force_setattr(self, name, _as_tuples(getattr(self, name)))
        if self.positive_only and self.split_signs:
            raise ValueError("split_signs needs the negative inputs, so turn positive_only off")

    @property
    def cppn_input_names(self) -> list[str]:
        """What each input of its CPPN is."""
        absolute, delta = ["x1", "y1", "x2", "y2"] * self.absolute, ["dx", "dy"] * self.delta
        return [*absolute, *delta, *["distance"] * self.distance, "bias"]

    @property
    def cppn_inputs(self) -> int:
        """How many inputs its CPPN needs."""
        return len(self.cppn_input_names)

    @property
    def depth(self) -> int:
        """How many layers of weights it has."""
        return len(self.hidden) + bool(self.hidden_grid) + 1

    @property
    def cppn_outputs(self) -> int:
        """How many outputs its CPPN needs: one for each layer of weights, then any for signs."""
        return self.depth + self.split_signs

    def layers(self, input_shape: Shape, output_shape: Shape) -> list[Float64Array]:
        """Lay out every layer as (nodes, 2) coordinates, for these shapes of input and output."""
        first = _lay_out("inputs", self.inputs, input_shape, y=-1)
        last = _lay_out("outputs", self.outputs, output_shape, y=1)
        if self.input_gain and len(first) != len(last):
            raise ValueError(
                f"input_gain needs as many outputs as inputs, not {len(last)} and {len(first)}"
            )
        gridded = [grid(*self.hidden_grid)] if self.hidden_grid else []
        layers = [first, *gridded, *map(np.array, self.hidden), last]
        weights = sum(len(a) * len(b) for a, b in pairwise(layers))
        weights += self.split_signs * len(first) * len(layers[1])
        if weights > MAX_WEIGHTS:
            raise ValueError(f"a substrate holds at most {MAX_WEIGHTS:,} weights, not {weights:,}")
        return layers


def as_layers(hidden: object) -> object:
    """Take a list of points for one layer. Anything else is left as it is."""
    match _as_tuples(hidden):
        case ((int() | float(), *_), *_):
            return (hidden,)
    return hidden


def _as_tuples(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(_as_tuples, value)) if isinstance(value, list | tuple) else value


def _lay_out(name: str, given: Layer | None, shape: Shape, y: float) -> Float64Array:
    if given is not None:
        if len(given) != math.prod(shape):
            raise ValueError(
                f"substrate.{name}: expected {math.prod(shape)} points, got {len(given)}"
            )
        return np.array(given)
    if len(shape) > 2:
        return _side_by_side(shape)
    return grid(*shape) if len(shape) == 2 else line(math.prod(shape), y)


def _side_by_side(shape: Shape) -> Float64Array:
    """Lay a picture's channels or frames in a row. The two longest adjoining axes are its own."""
    row_axis = max(range(len(shape) - 1), key=lambda axis: shape[axis] * shape[axis + 1])
    numbers = np.arange(math.prod(shape)).reshape(shape)
    in_reading_order = np.moveaxis(numbers, (row_axis, row_axis + 1), (0, -1)).ravel()
    points = np.empty((numbers.size, 2))
    points[in_reading_order] = grid(shape[row_axis], numbers.size // shape[row_axis])
    return points
