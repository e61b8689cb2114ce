"""Any environment as a batch of worlds, each with a team of like agents, through standard APIs."""

from collections.abc import Sequence
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from jitcore.arrays import Array
from trainers.rollouts.team import Team, team_of

Info = dict[str, Any]


class Batch(Protocol):
    """Observations are (worlds * agents, values) float32, and info has a leading world axis."""

    team: Team
    keeps_last_info: bool  # a finished world's info stays as it ended

    def reset(self, seeds: Array) -> tuple[Array, Info]: ...

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]: ...

    def close(self) -> None: ...


class NativeBatch:
    """A Gymnasium `VectorEnv`. Unless it `freezes`, it plays on and the caller masks the rest."""

    def __init__(self, env: gym.vector.VectorEnv[Any, Any, Any], freezes: bool) -> None:
        self._env, self.keeps_last_info = env, freezes
        self.team = team_of(env.metadata, env.single_observation_space, env.single_action_space)
        self._rows, self._action_shape = env.num_envs * self.team.agents, env.action_space.shape
        self._boxed = isinstance(env.single_observation_space, spaces.Box)

    def reset(self, seeds: Array) -> tuple[Array, Info]:
        # Other people's batches may take only one seed.
        seed = seeds.tolist() if self.keeps_last_info else int(seeds[0])
        observations, info = self._env.reset(seed=seed)
        return self._flat(observations), info

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        observations, rewards, ended, late, info = self._env.step(
            actions.reshape(self._action_shape)
        )
        return self._flat(observations), rewards, ended, late, info

    def _flat(self, observations: Any) -> Array:
        if not self._boxed:
            each = gym.vector.utils.iterate(self._env.observation_space, observations)
            observations = [spaces.flatten(self.team.observation_space, one) for one in each]
        return np.asarray(observations, np.float32, order="C").reshape(self._rows, -1)

    def close(self) -> None:
        self._env.close()


class EnvAdapter(Protocol):
    """One environment, with (agents, values) observations and an agent axis in its info."""

    env: Any
    team: Team
    horizon: int | None  # the most steps in an episode, if the environment says

    def reset(self, seed: int) -> tuple[Array, Info]: ...

    def step(self, actions: Array) -> tuple[Array, float, bool, Info]: ...


class GymnasiumAdapter:
    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self.env: Any = env
        self.team = team_of(env.metadata, env.observation_space, env.action_space)
        self.horizon: int | None = env.metadata.get("max_steps")
        if env.has_wrapper_attr("_max_episode_steps"):  # a TimeLimit, even without a spec
            self.horizon = env.get_wrapper_attr("_max_episode_steps")
        self._spaces = env.observation_space, env.action_space

    def reset(self, seed: int) -> tuple[Array, Info]:
        observation, info = self.env.reset(seed=seed)
        return self._flat(observation), info

    def step(self, actions: Array) -> tuple[Array, float, bool, Info]:
        observation, reward, ended, late, info = self.env.step(_as_action(self._spaces[1], actions))
        return self._flat(observation), float(reward), ended or late, info

    def _flat(self, observation: Any) -> Array:
        return _flatten(self._spaces[0], observation).reshape(self.team.agents, -1)


class PettingZooAdapter:
    """A PettingZoo `ParallelEnv`. The reward is the mean over all its possible agents."""

    def __init__(self, env: Any) -> None:
        self.env, self._names = env, list(env.possible_agents)
        each = [(env.observation_space(name), env.action_space(name)) for name in self._names]
        for name, pair in zip(self._names, each, strict=True):
            if pair != each[0]:
                raise ValueError(
                    f"one controller cannot drive unlike agents: {self._names[0]} has the spaces"
                    f" {each[0]} and {name} has {pair}"
                )
        self.team = Team(len(each), *each[0])
        self.horizon: int | None = getattr(env, "max_cycles", None) or env.metadata.get("max_steps")
        self._seen = np.zeros((len(each), spaces.flatdim(each[0][0])), np.float32)
        self._known: dict[str, Array] = {}

    def reset(self, seed: int) -> tuple[Array, Info]:
        self._seen[:], self._known = 0, {}
        return self._gather(*self.env.reset(seed=seed))

    def step(self, actions: Array) -> tuple[Array, float, bool, Info]:
        present, space = set(self.env.agents), self.team.action_space
        chosen = {
            n: _as_action(space, actions[i]) for i, n in enumerate(self._names) if n in present
        }
        observations, rewards, _, _, infos = self.env.step(chosen)
        seen, info = self._gather(observations, infos)
        return seen, float(sum(rewards.values())) / len(self._names), not self.env.agents, info

    def _gather(self, observations: dict[str, Any], infos: dict[str, Info]) -> tuple[Array, Info]:
        """An agent that has left keeps its last observation and info."""
        present, count = set(self.env.agents), len(self._names)
        for i, name in enumerate(self._names):
            if name in observations:
                self._seen[i] = _flatten(self.team.observation_space, observations[name])
            for key in ("speed", "position"):
                if (value := infos.get(name, {}).get(key)) is not None:
                    self._known.setdefault(key, np.zeros((count, *np.shape(value))))[i] = value
        info = {key: values.copy() for key, values in self._known.items()}
        return self._seen.copy(), info | {"active": np.array([n in present for n in self._names])}


def _flatten(space: spaces.Space[Any], observation: Any) -> Array:
    boxed = isinstance(space, spaces.Box)
    return np.asarray(
        observation if boxed else spaces.flatten(space, observation), np.float32
    ).ravel()


def _as_action(space: spaces.Space[Any], values: Array) -> Any:
    if isinstance(space, spaces.Discrete):
        return values.item()
    return values.reshape(space.shape or ()).copy()  # the environment may keep it


class LockstepBatch:
    """Ordinary environments, side by side. Unlike Gymnasium's, a finished one is left alone."""

    keeps_last_info = True

    def __init__(self, adapters: Sequence[EnvAdapter]) -> None:
        self._adapters, self.team = adapters, adapters[0].team

    def reset(self, seeds: Array) -> tuple[Array, Info]:
        starts = [p.reset(seed) for p, seed in zip(self._adapters, seeds.tolist(), strict=True)]
        self._seen = np.stack([seen for seen, _ in starts])
        self._done = np.zeros(len(starts), bool)
        self._info = {  # the numbers that every world reports from the start
            key: np.array([info[key] for _, info in starts])
            for key, value in starts[0][1].items()
            if isinstance(value, bool | int | float | np.generic | np.ndarray)
            and all(key in info and np.shape(info[key]) == np.shape(value) for _, info in starts)
        }
        self._info = {
            k: v if v.dtype == bool else v.astype(float)
            for k, v in self._info.items()
            if v.dtype.kind in "biuf"
        }
        return self._report()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        actions = actions.reshape(len(self._adapters), self.team.agents, -1)
        rewards = np.zeros(len(self._adapters))
        for i in (~self._done).nonzero()[0].tolist():
            self._seen[i], rewards[i], self._done[i], info = self._adapters[i].step(actions[i])
            for key, values in self._info.items():
                if key in info and np.shape(info[key]) == values.shape[1:]:
                    values[i] = info[key]
        seen, info = self._report()
        return seen, rewards, self._done, self._done, info

    def _report(self) -> tuple[Array, Info]:
        seen = self._seen.reshape(-1, self._seen.shape[-1]).copy()
        return seen, {key: values.copy() for key, values in self._info.items()}

    def close(self) -> None:
        for adapter in self._adapters:
            adapter.env.close()
