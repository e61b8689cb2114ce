"""The spaces of a whole team, as Gymnasium sees it: agent after agent."""

from typing import Any

import numpy as np
from gymnasium import spaces


def team_space(space: spaces.Box | spaces.Discrete[np.int64], agents: int) -> spaces.Space[Any]:
    if agents == 1:
        return space
    if isinstance(space, spaces.Discrete):
        return spaces.MultiDiscrete([int(space.n)] * agents)
    return spaces.Box(np.tile(space.low, agents), np.tile(space.high, agents))
