"""What the generators share. NumPy's own `choice`, and `uniform` on arrays, are far slower."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from envs.driving.arguments import Span
from jitcore.arrays import Float64Array

Number = TypeVar("Number", int, float)
Pair = tuple[float, float]


def ends_of(span: Span[Number]) -> tuple[Number, Number]:
    """An argument's least and most."""
    return (min(span), max(span)) if isinstance(span, tuple) else (span, span)


def draw_from(span: Span[float], rng: np.random.Generator) -> float:
    """A value between an argument's least and most."""
    return rng.uniform(*ends_of(span))


def pairs_from(first: Pair, second: Pair, count: int, rng: np.random.Generator) -> list[Pair]:
    """Pairs of a value from each of two ranges."""
    (a, b), (c, d) = first, second
    return [(a + (b - a) * x, c + (d - c) * y) for x, y in rng.random((count, 2)).tolist()]


def one_of(choices: Sequence[int], rng: np.random.Generator) -> int:
    """What `rng.choice` would give."""
    return choices[int(rng.integers(len(choices)))]


def as_tuples(*columns: Float64Array) -> tuple[tuple[float, ...], ...]:
    """A route's points or widths."""
    return tuple(zip(*[column.tolist() for column in columns], strict=True))
