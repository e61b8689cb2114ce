"""The spaces of a whole team, as Gymnasium sees it: agent after agent."""

from typing import Any

import numpy as np
from gymnasium import spaces

Space = spaces.Space[Any]
Action = Any  # an array or, for one agent's choice, a whole number


def team_space(space: spaces.Box | spaces.Discrete[np.int64], agents: int) -> Space:
    """Join one agent's space for a whole team: vectors end to end, and grids stacked."""
    if agents == 1:
        return space
    if isinstance(space, spaces.Discrete):
        return spaces.MultiDiscrete([int(space.n)] * agents, start=[int(space.start)] * agents)
    join = np.stack if len(space.shape) > 1 else np.hstack
    return spaces.Box(join([space.low] * agents), join([space.high] * agents))
