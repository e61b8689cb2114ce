"""Activations and aggregations by name: all of neat-python's, and those of the two papers."""

import math
from enum import IntEnum
from typing import Any, NamedTuple

from hyperneat.compiled import Array, helper
from hyperneat.elementary import exp, log, sin, tanh


class Shape(IntEnum):
    LINEAR = 0
    LOGISTIC = 1
    TANH = 2
    SIN = 3
    GAUSS = 4
    LEAKY = 5
    ELU = 6
    SOFTPLUS = 7
    INVERSE = 8
    LOG = 9
    EXP = 10
    HAT = 11
    SQUARE = 12
    CUBE = 13


class Activation(NamedTuple):
    """`shape(clip(gain * z, -limit, limit))`. `above` and `below` scale a shape's two sides."""

    shape: Shape
    gain: float = 1.0
    limit: float = math.inf
    above: float = 1.0
    below: float = 1.0

    @property
    def is_unit(self) -> bool:
        """Whether its range is [0, 1], so that an action is `2 * output - 1`."""
        return self.shape in (Shape.LOGISTIC, Shape.GAUSS, Shape.HAT)


_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772

ACTIVATIONS = {
    "sigmoid": Activation(Shape.LOGISTIC, 5, 60),
    "tanh": Activation(Shape.TANH, 2.5, 60),
    "sin": Activation(Shape.SIN, 5, 60),
    "gauss": Activation(Shape.GAUSS, math.sqrt(5), 3.4 * math.sqrt(5)),
    "relu": Activation(Shape.LEAKY, below=0),
    "lelu": Activation(Shape.LEAKY, below=0.005),
    "abs": Activation(Shape.LEAKY, below=-1),
    "elu": Activation(Shape.ELU),
    "selu": Activation(Shape.ELU, above=_SELU_SCALE, below=_SELU_SCALE * _SELU_ALPHA),
    "softplus": Activation(Shape.SOFTPLUS, 5, 60, above=0.2),
    "identity": Activation(Shape.LINEAR),
    "clamped": Activation(Shape.LINEAR, limit=1),
    "inv": Activation(Shape.INVERSE),
    "log": Activation(Shape.LOG),
    "exp": Activation(Shape.EXP, limit=60),
    "hat": Activation(Shape.HAT),
    "square": Activation(Shape.SQUARE),
    "cube": Activation(Shape.CUBE),
    "thesis_sigmoid": Activation(Shape.LOGISTIC, 4.9, 60),  # thesis, equation 3.1
    "half_tanh": Activation(Shape.TANH, 0.5),  # these four are the river paper's
    "plain_sin": Activation(Shape.SIN),
    "plain_gauss": Activation(Shape.GAUSS, limit=8),
    "third_clamped": Activation(Shape.LINEAR, 1 / 3, 1),
}
AGGREGATIONS = ("sum", "product", "max", "min", "maxabs", "median", "mean")
SUM, PRODUCT, MAX, MIN, MAXABS, MEDIAN, MEAN = range(len(AGGREGATIONS))


@helper
def activate(node: Any, row: Array) -> None:
    """Apply a node's activation to a row, in place. `node` has `Activation`'s fields, and the
    row is already multiplied by its gain. Each shape has its own loop so that it vectorises.
    """
    real = row.dtype.type
    zero, one, shape = real(0), real(1), node.shape
    limit, above, below = real(node.limit), real(node.above), real(node.below)
    if shape == Shape.LOGISTIC:
        for i in range(len(row)):
            row[i] = one / (one + exp(-_clip(row[i], limit)))
    elif shape == Shape.TANH:
        for i in range(len(row)):
            row[i] = tanh(row[i])
    elif shape == Shape.SIN:
        for i in range(len(row)):
            row[i] = sin(_clip(row[i], limit))
    elif shape == Shape.GAUSS:
        for i in range(len(row)):
            row[i] = exp(-min(row[i] * row[i], limit * limit))
    elif shape == Shape.LINEAR:
        for i in range(len(row)):
            row[i] = _clip(row[i], limit)
    elif shape == Shape.LEAKY:
        for i in range(len(row)):
            row[i] = row[i] if row[i] > zero else below * row[i]
    elif shape == Shape.ELU:
        for i in range(len(row)):
            row[i] = above * row[i] if row[i] > zero else below * (exp(row[i]) - one)
    elif shape == Shape.SOFTPLUS:
        for i in range(len(row)):
            row[i] = above * log(one + exp(_clip(row[i], limit)))
    elif shape == Shape.INVERSE:
        for i in range(len(row)):
            row[i] = one / row[i] if row[i] != zero else zero
    elif shape == Shape.LOG:
        for i in range(len(row)):
            row[i] = log(max(row[i], real(1e-7)))
    elif shape == Shape.EXP:
        for i in range(len(row)):
            row[i] = exp(_clip(row[i], limit))
    elif shape == Shape.HAT:
        for i in range(len(row)):
            row[i] = max(zero, one - abs(row[i]))
    else:
        for i in range(len(row)):
            row[i] *= row[i] * row[i] if shape == Shape.CUBE else row[i]


@helper
def _clip(value: Any, limit: Any) -> Any:
    return min(max(value, -limit), limit)


@helper
def aggregate(kind: int, terms: Array) -> float:
    """Combine a node's weighted inputs by anything but their sum. It may reorder them."""
    count = len(terms)
    if count == 0:
        return 1.0 if kind == PRODUCT else 0.0
    if kind == MEDIAN:
        for i in range(1, count):
            while i and terms[i] < terms[i - 1]:
                terms[i], terms[i - 1] = terms[i - 1], terms[i]
                i -= 1
        return float(terms[(count - 1) // 2] + terms[count // 2]) / 2
    result = float(terms[0])
    for i in range(1, count):
        if kind == PRODUCT:
            result *= terms[i]
        elif kind == MEAN:
            result += terms[i]
        elif kind == MAXABS:
            result = terms[i] if abs(terms[i]) > abs(result) else result
        else:
            result = max(result, terms[i]) if kind == MAX else min(result, terms[i])
    return result / count if kind == MEAN else result
