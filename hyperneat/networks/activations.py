"""Activations and aggregations by name: all of neat-python's, and those of the two papers."""

import math
from enum import IntEnum
from typing import NamedTuple, Protocol

from hyperneat.simd.calls import RealFunction, address_of, call_at
from hyperneat.simd.elementary import EXP_LIMIT, at_least, at_most, exp, log, sin, tanh, within
from hyperneat.simd.lanes import Lanes, where
from jitcore.arrays import Float64Array
from jitcore.compiler import helper


class Curve(IntEnum):
    """The functions from which every activation is made."""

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
    OWN = 14  # a user's


class Activation(NamedTuple):
    """`curve(clip(gain * z, -limit, limit))`. `above` and `below` scale a curve's two sides."""

    curve: Curve
    gain: float = 1.0
    limit: float = math.inf
    above: float = 1.0
    below: float = 1.0
    address: int = 0  # of a user's function

    @property
    def is_unit(self) -> bool:
        """Whether its range is [0, 1], so that an action is `2 * output - 1`."""
        return self.curve in (Curve.LOGISTIC, Curve.GAUSS, Curve.HAT)


class HasCurve(Protocol):
    """An `Activation`, or a node's record with the same fields."""

    @property
    def curve(self) -> int:
        """Its `Curve`."""

    @property
    def limit(self) -> float:
        """How far from 0 the curve's input may be."""

    @property
    def above(self) -> float:
        """The scale of the curve's positive side."""

    @property
    def below(self) -> float:
        """The scale of its negative side."""

    @property
    def address(self) -> int:
        """Where a user's function is."""


_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772

ACTIVATIONS = {
    "sigmoid": Activation(Curve.LOGISTIC, 5, 60),
    "tanh": Activation(Curve.TANH, 2.5, 60),
    "sin": Activation(Curve.SIN, 5, 60),
    "gauss": Activation(Curve.GAUSS, math.sqrt(5), 3.4 * math.sqrt(5)),
    "relu": Activation(Curve.LEAKY, below=0),
    "lelu": Activation(Curve.LEAKY, below=0.005),
    "abs": Activation(Curve.LEAKY, below=-1),
    "elu": Activation(Curve.ELU),
    "selu": Activation(Curve.ELU, above=_SELU_SCALE, below=_SELU_SCALE * _SELU_ALPHA),
    "softplus": Activation(Curve.SOFTPLUS, 5, 60, above=0.2),
    "identity": Activation(Curve.LINEAR),
    "clamped": Activation(Curve.LINEAR, limit=1),
    "inv": Activation(Curve.INVERSE),
    "log": Activation(Curve.LOG),
    "exp": Activation(Curve.EXP, limit=60),
    "hat": Activation(Curve.HAT),
    "square": Activation(Curve.SQUARE),
    "cube": Activation(Curve.CUBE),
    "thesis_sigmoid": Activation(Curve.LOGISTIC, 4.9, 60),  # thesis, equation 3.1
    "half_tanh": Activation(Curve.TANH, 0.5),  # these four are the river paper's
    "plain_sin": Activation(Curve.SIN),
    "plain_gauss": Activation(Curve.GAUSS, limit=8),
    "third_clamped": Activation(Curve.LINEAR, 1 / 3, 1),
}
AGGREGATIONS = ("sum", "product", "max", "min", "maxabs", "median", "mean")
SUM, PRODUCT, MAX, MIN, MAXABS, MEDIAN, MEAN = range(len(AGGREGATIONS))
OWN_ACTIVATIONS: dict[str, RealFunction] = {}  # those of `ACTIVATIONS` that users added


def add_activation(name: str, function: RealFunction) -> None:
    """Add an activation, for networks and CPPNs in this process. It runs at compiled speed.

    Args:
        name: What `activation_options` and champions' files call it.
        function: From a number to a number, in Python that Numba can compile. As an output, its
            range is taken to be [-1, 1].

    Raises:
        ValueError: If the name is a built-in one, or Numba cannot compile the function.

    Example:
        >>> add_activation("swish", lambda z: z / (1 + math.exp(-z)))
    """
    is_taken = name in ACTIVATIONS.keys() - OWN_ACTIVATIONS.keys() or name in ("random", "none")
    if is_taken or name.split() != [name]:
        raise ValueError(f"an activation needs a new name of one word, not {name!r}")
    try:
        ACTIVATIONS[name] = Activation(Curve.OWN, address=address_of(function))
    except ValueError as error:
        raise ValueError(f"the activation {name}: {error}") from None
    OWN_ACTIVATIONS[name] = function


@helper
def activate(node: HasCurve, z: Lanes) -> Lanes:
    """Apply a node's activation to a number or to `Lanes`, already multiplied by its gain."""
    curve = node.curve
    if curve == Curve.TANH:
        return tanh(z)
    if curve == Curve.LOGISTIC:
        return 1 / (1 + exp(-within(z, node.limit)))
    if curve == Curve.SIN:
        return sin(within(z, node.limit) if node.limit < math.inf else z)
    if curve == Curve.GAUSS:
        return exp(-at_most(z * z, node.limit * node.limit))
    if curve == Curve.LINEAR:
        return within(z, node.limit)
    if curve == Curve.LEAKY:
        return where(z > 0, z, node.below * z)
    if curve == Curve.ELU:
        return where(z > 0, node.above * z, node.below * (exp(within(z, EXP_LIMIT)) - 1))
    if curve == Curve.SOFTPLUS:
        return node.above * log(1 + exp(within(z, node.limit)))
    if curve == Curve.INVERSE:
        return where(z == 0, 0, 1 / z)
    if curve == Curve.LOG:
        return log(at_least(z, 1e-7))
    if curve == Curve.EXP:
        return exp(within(z, node.limit))
    if curve == Curve.HAT:
        return where(abs(z) < 1, 1 - abs(z), 0)
    if curve == Curve.OWN:
        return call_at(node.address, z)
    return z * (z * z) if curve == Curve.CUBE else z * z


@helper
def aggregate(kind: int, terms: Float64Array) -> float:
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
