"""An action space as a champion's file holds it."""

import math
from typing import Annotated, Literal, Self, get_args

import numpy as np
from gymnasium import spaces
from msgspec import Meta
from numpy.typing import ArrayLike

from inputcheck.values import Fields
from trainers.rollouts.team import Space

Extent = Annotated[int, Meta(ge=1, le=1_000_000)]
Shape = Annotated[tuple[Extent, ...], Meta(max_length=8)]
Kind = Literal["Box", "Discrete", "MultiDiscrete", "MultiBinary"]
Bounds = tuple[float | None, ...]  # one value, or one for each element; None is unbounded


class StoredActions(Fields, frozen=True, kw_only=True):
    """One agent's actions. The bounds of a choice are its first and last values."""

    kind: Kind
    shape: Shape
    dtype: str
    low: Bounds
    high: Bounds

    @staticmethod
    def kind_of(space: Space) -> Kind:
        """The name of the Gymnasium class that a space belongs to."""
        kinds: tuple[Kind, ...] = get_args(Kind)
        return next(kind for kind in kinds if isinstance(space, getattr(spaces, kind)))

    @classmethod
    def of(cls, space: Space) -> Self:
        """Describe a space."""
        low: ArrayLike = 0
        high: ArrayLike = 1
        if isinstance(space, spaces.Box):
            low, high = space.low, space.high
        elif isinstance(space, spaces.Discrete):
            low, high = space.start, space.start + space.n - 1
        elif isinstance(space, spaces.MultiDiscrete):
            low, high = space.start, space.start + space.nvec - 1
        return cls(
            kind=cls.kind_of(space),
            shape=space.shape or (),
            dtype=str(space.dtype),
            low=_stored(low),
            high=_stored(high),
        )

    def space(self) -> Space:
        """Build the space again."""
        low = np.resize([-math.inf if value is None else value for value in self.low], self.shape)
        high = np.resize([math.inf if value is None else value for value in self.high], self.shape)
        dtype = np.dtype(self.dtype)
        if self.kind == "Box":
            return spaces.Box(low.astype(dtype), high.astype(dtype), dtype=dtype.type)
        if self.kind == "MultiBinary":
            return spaces.MultiBinary(self.shape)
        if self.kind == "Discrete":
            return spaces.Discrete(int(high - low + 1), start=int(low), dtype=dtype.type)
        return spaces.MultiDiscrete(high - low + 1, dtype.type, start=low)


def _stored(bounds: ArrayLike) -> Bounds:
    values = np.ravel(bounds).astype(float).tolist()
    if len(set(values)) == 1:
        values = values[:1]
    return tuple(value if math.isfinite(value) else None for value in values)
