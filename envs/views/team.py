"""The spaces of a whole team, as Gymnasium sees it: agent after agent."""

from typing import Any

import numpy as np
from gymnasium import spaces

Space = spaces.Space[Any]
Action = Any  # an array or, for one agent's choice, a whole number


def team_space(space: spaces.Box | spaces.Discrete[np.int64], agents: int) -> Space:
    """Join one agent's space for a whole team, flat and agent after agent."""
    if agents == 1:
        return space
    if isinstance(space, spaces.Discrete):
        return spaces.MultiDiscrete([int(space.n)] * agents, start=[int(space.start)] * agents)
    return spaces.Box(np.tile(space.low.ravel(), agents), np.tile(space.high.ravel(), agents))
