"""Collective driving and river crossing. Importing this registers every id with both libraries."""

import gymnasium
import pettingzoo

from envs.registry import TASKS

for _id in TASKS:
    gymnasium.register(
        _id,
        entry_point="envs.views.single:TeamEnv",
        vector_entry_point="envs.views.vector:TeamVectorEnv",
        kwargs={"task": _id},
        # The simulation checks order and actions itself, and these wrappers cost a tenth of a step.
        order_enforce=False,
        disable_env_checker=True,
    )
    pettingzoo.register("parallel", _id, "envs.views.parallel:AgentsEnv", kwargs={"task": _id})
    pettingzoo.register("aec", _id, "envs.views.parallel:turn_taking_env", kwargs={"task": _id})
