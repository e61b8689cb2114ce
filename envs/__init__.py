"""Collective driving and river crossing, as Gymnasium and PettingZoo environments.

Importing this package registers every id with both libraries, and `python -m envs list` shows
them. `help(env)` has an environment's rules. To publish a task of your own in the same three ways,
subclass `envs.simulation.Simulation` and `register` it.

Example:
    >>> import gymnasium as gym, pettingzoo, envs
    >>> env = gym.make("CollectiveDrive-Track3-Hard")
    >>> batch = gym.make_vec("CollectiveDrive-Track1", num_envs=100)
    >>> team = pettingzoo.make("parallel", "RiverCrossing", animats=3)
"""

from envs.registry import register, register_ours
from inputcheck.version import __version__

__all__ = ["__version__", "register"]

register_ours()
