"""Play one episode in every world of a batch."""

from typing import NamedTuple

import numpy as np

from jitcore.arrays import Array
from jitcore.compiler import kernel
from trainers.rollouts.adapters import Batch, Info
from trainers.rollouts.behaviours import Recorder
from trainers.rollouts.policies import Actor

ENDLESS_STEPS = 20_000  # unless the environment states a longer limit


class Played(NamedTuple):
    returns: Array  # one a world
    agent_steps: int  # counting only agents that acted
    last_info: dict[str, Array]  # each world's single numbers as its episode ended


def play(
    batch: Batch, actor: Actor, seeds: Array, horizon: int | None, recorder: Recorder | None
) -> Played:
    worlds, agents = len(seeds), batch.team.agents
    returns, running = np.zeros(worlds), np.ones(worlds, bool)
    acting, everyone = np.ones(worlds * agents, bool), np.ones((worlds, agents), bool)
    observations, info = batch.reset(seeds)
    told = np.shape(info.get("active", 0)) == everyone.shape and info["active"].dtype == bool
    if told:
        acting[:] = info["active"].ravel()
    agent_steps = int(acting.sum())
    for _ in range(max(horizon or 0, ENDLESS_STEPS)):
        observations, rewards, ended, late, info = batch.step(actor(observations, acting))
        if recorder:
            recorder.see(observations, info, running)
        active = info["active"] if told else everyone
        count = _tally(rewards, ended, late, active, returns, running, acting)
        if count < 0:
            break
        agent_steps += count
    else:
        raise ValueError(
            f"an episode ran {ENDLESS_STEPS:,} steps or more without ending; give the environment"
            " a time limit, such as --env-arg max_episode_steps=500"
        )
    if not np.isfinite(returns).all():
        raise ValueError("the environment gave a reward that is NaN or infinite")
    return Played(returns, agent_steps, _numbers(info, worlds) if batch.keeps_last_info else {})


@kernel
def _tally(
    rewards: Array, ended: Array, late: Array, active: Array,
    returns: Array, running: Array, acting: Array,
) -> int:  # fmt: skip
    """Add up each world's first episode. Give the agents that act next, or -1 when all is over."""
    count, any_running, agents = 0, False, active.shape[1]
    for world in range(len(returns)):
        if running[world]:
            returns[world] += rewards[world]
            running[world] = not (ended[world] or late[world])
            any_running |= running[world]
            for agent in range(agents):
                acting[world * agents + agent] = running[world] and active[world, agent]
                count += acting[world * agents + agent]
    return count if any_running else -1


def _numbers(info: Info, worlds: int) -> dict[str, Array]:
    return {
        key: values
        for key, values in info.items()
        if not key.startswith("_") and np.shape(values) == (worlds,) and values.dtype.kind in "biuf"
    }
