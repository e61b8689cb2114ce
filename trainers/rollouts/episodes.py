"""Play episodes: one in every world of a batch, or one at a time as a plain loop would."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jitcore.arrays import BoolArray, Float32Array, Float64Array, Int64Array
from jitcore.compiler import brief_kernel
from trainers.rollouts.adapters import EnvAdapter, Info
from trainers.rollouts.batches import Batch
from trainers.rollouts.policies import Actor
from trainers.rollouts.traces import ENDLESS_STEPS, Recorder


class Played(NamedTuple):
    """What one episode in each world of a batch gave."""

    returns: Float64Array  # one a world
    agent_steps: int  # counting only agents that acted
    last_info: dict[str, Float64Array]  # each world's single numbers as its episode ended


def play(
    batch: Batch, actor: Actor, seeds: Int64Array, horizon: int | None, recorder: Recorder | None
) -> Played:
    """Play each world's first episode to its end."""
    worlds, agents = len(seeds), batch.team.agents
    returns, running = np.zeros(worlds), np.ones(worlds, bool)
    everyone = np.ones((worlds, agents), bool)
    observations, info = batch.reset(seeds)
    says_who_acts = _says_who_acts(info, everyone.shape)
    acting = (info["active"] if says_who_acts else everyone).flatten()
    agent_steps, all_finite = int(acting.sum()), bool(np.isfinite(observations).all())
    for _ in _allowed_steps(horizon):
        if not all_finite:
            check_finite(observations[acting])
        actions = actor(observations, acting, batch.masks)
        observations, rewards, terminated, truncated, info = batch.step(actions)
        if recorder:
            recorder.see(actions, observations, rewards, info, running)
        active = info["active"] if says_who_acts else everyone
        count, all_finite = _tally(
            observations, rewards, terminated, truncated, active, returns, running, acting
        )
        if count < 0:
            break
        agent_steps += count
    _check_returns(returns)
    return Played(returns, agent_steps, batch.last_info())


class Episode:
    """One episode of one environment. Iterating it gives who acts, just before each step.

    With `finite`, an observation must hold only finite numbers, as a network needs.
    """

    def __init__(self, adapter: EnvAdapter, actor: Actor, seed: int, finite: bool) -> None:
        self._adapter, self._actor, self._seed, self._finite = adapter, actor, seed, finite
        self.total_reward = 0.0
        self.last_info: Info = {}  # each key's last value

    def __iter__(self) -> Iterator[BoolArray]:
        adapter = self._adapter
        observations, info = adapter.reset(self._seed)
        self.last_info.update(info)
        for _ in _allowed_steps(adapter.horizon):
            acting = acting_in(info, adapter.team.agents)
            if self._finite:
                check_finite(observations[acting])
            actions = self._actor(observations, acting, adapter.masks)
            yield acting
            observations, reward, done, info = adapter.step(actions)
            self.total_reward += reward
            self.last_info.update(info)
            if done:
                break
        _check_returns(np.array(self.total_reward))


def acting_in(info: Info, agents: int) -> BoolArray:
    """The agents that act next, by one environment's info: all of them, unless it says."""
    return info["active"] if _says_who_acts(info, (agents,)) else np.ones(agents, bool)


def check_finite(observations: Float32Array) -> None:
    """Refuse (agents, values) observations that a network would turn into nonsense."""
    faults = np.argwhere(~np.isfinite(observations))
    if len(faults):
        agent, index = faults[0]
        raise ValueError(
            f"expected finite numbers in an observation, got {observations[agent, index]}"
            f" at index {index}"
        )


def _says_who_acts(info: Info, shape: tuple[int, ...]) -> bool:
    active = info.get("active")
    return isinstance(active, np.ndarray) and active.shape == shape and active.dtype == bool


def _allowed_steps(horizon: int | None) -> Iterator[int]:
    """Count an episode's steps, and refuse to go on for ever."""
    limit = max(horizon or 0, ENDLESS_STEPS)
    yield from range(limit)
    raise ValueError(
        f"an episode ran {limit:,} steps without ending; give the environment a time limit,"
        " such as --env-arg max_episode_steps=500"
    )


def _check_returns(returns: Float64Array) -> None:
    if not np.isfinite(returns).all():
        raise ValueError("the environment gave a reward that is NaN or infinite")


@brief_kernel
def _tally(
    observations: Float32Array,
    rewards: Float64Array,
    terminated: BoolArray,
    truncated: BoolArray,
    active: BoolArray,
    returns: Float64Array,
    running: BoolArray,
    acting: BoolArray,
) -> tuple[int, bool]:
    """Add up each world's first episode, and mark the agents that act next.

    Gives their count, or -1 when every episode is over, and whether all is finite that the worlds
    show, from the first that was running to the last.
    """
    agents = active.shape[1]
    count, any_running, first, end = 0, False, 0, 0
    for world in range(len(returns)):
        if not running[world]:
            continue
        first, end = first if end else world, world + 1
        returns[world] += rewards[world]
        plays_on = running[world] = not (terminated[world] or truncated[world])
        any_running |= plays_on
        for agent in range(agents):
            acts = acting[world * agents + agent] = plays_on & active[world, agent]
            count += acts
    shown, all_finite = observations[first * agents : end * agents], True
    for i in range(shown.size):
        all_finite &= bool(abs(shown.flat[i]) < np.float32(np.inf))
    return count if any_running else -1, all_finite
