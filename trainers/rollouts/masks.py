"""Action masks: which of an agent's choices are legal now."""

import math
from collections.abc import Mapping

import numpy as np
from gymnasium import spaces

from jitcore.arrays import BoolArray
from trainers.rollouts.team import Team

KEY = "action_mask"


def find_mask(observation: object, info: Mapping[str, object]) -> object:
    """The mask in an observation, or else in its info; None if there is neither."""
    if isinstance(observation, dict) and KEY in observation:
        return observation[KEY]
    return info.get(KEY)


def as_masks(mask: object, team: Team, rows: int) -> BoolArray:
    """Give (rows, outputs) flags. A MultiDiscrete's parts may be joined, or in a tuple."""
    if not isinstance(team.action_space, spaces.Discrete | spaces.MultiDiscrete):
        raise ValueError(
            f"{KEY}: only Discrete and MultiDiscrete take one, not {team.action_space}"
        )
    flags = np.concatenate(mask, axis=None) if isinstance(mask, tuple) else np.asarray(mask)
    expected = rows * math.prod(team.output_shape)
    if flags.size != expected or flags.dtype.kind not in "biuf":
        raise ValueError(f"{KEY}: expected {expected} flags, got {mask!r:.60}")
    return flags.reshape(rows, -1).astype(bool)


def mask_offset(team: Team) -> int | None:
    """Where the mask starts in a flattened observation, if it lies there as it is."""
    space, offset = team.observation_space, 0
    for key, part in space.items() if isinstance(space, spaces.Dict) else ():
        if key == KEY and spaces.flatdim(part) == math.prod(team.output_shape):
            return offset
        offset += spaces.flatdim(part)
    return None
