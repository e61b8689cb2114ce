"""Many worlds of one environment, stepped together: its own batch, or ordinary ones in a row."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from jitcore.arrays import Array, BoolArray, Float32Array, Float64Array, Int64Array
from trainers.rollouts.adapters import Anything, EnvAdapter, Info, is_numeric, stack_numbers
from trainers.rollouts.team import Team, team_of

VectorEnv = gym.vector.VectorEnv[Any, Any, Any]
# Observations, rewards, terminations, truncations and info.
Step = tuple[Float32Array, Float64Array, BoolArray, BoolArray, Info]
_TRACKED = ("active", "speed", "position")  # the info that is read while an episode lasts


class Batch(Protocol):
    """Observations are (worlds * agents, values), and info has a leading world axis.

    The next step may overwrite both.
    """

    team: Team
    freezes: bool  # whether a finished world stays as it ended
    masks: BoolArray | None  # (worlds * agents, outputs): the legal choices, if any are not

    def reset(self, seeds: Int64Array) -> tuple[Float32Array, Info]:
        """Start an episode in every world."""

    def step(self, actions: Array) -> Step:
        """Act with a row for each agent of each world."""

    def last_info(self) -> dict[str, Float64Array]:
        """Each world's single numbers as its episode ended; NaN where it had none."""

    def numeric_info(self) -> dict[str, Float64Array]:
        """Each world's numbers and arrays now, or as its episode ended; NaN where it has none."""

    def close(self) -> None:
        """Close the environments."""


class NativeBatch:
    """A Gymnasium `VectorEnv`. Unless it `freezes`, it plays on and the caller masks the rest."""

    masks: BoolArray | None = None

    def __init__(self, env: VectorEnv) -> None:
        self._env = env
        self.seeds_each_world = bool(env.metadata.get("freezes_finished_worlds"))
        disabled = env.metadata.get("autoreset_mode") is gym.vector.AutoresetMode.DISABLED
        self.freezes = self.seeds_each_world and disabled
        self.team = team_of(env.metadata, env.single_observation_space, env.single_action_space)
        self._shape = env.num_envs * self.team.agents, math.prod(self.team.input_shape)
        self._action_shape = env.action_space.shape
        self._boxed = isinstance(env.single_observation_space, spaces.Box)

    def reset(self, seeds: Int64Array) -> tuple[Float32Array, Info]:
        """Start every world from its own seed, if the batch can; else all from the first."""
        self._info: Info = {}  # the last step's
        self._endings: dict[str, Float64Array] = {}  # the numeric info when a world last ended
        self._running = np.ones(len(seeds), bool)
        # Other people's batches may take only one seed.
        seed = seeds.tolist() if self.seeds_each_world else int(seeds[0])
        observations, info = self._env.reset(seed=seed)
        return self._flat(observations), info

    def step(self, actions: Array) -> Step:
        """Step all worlds in one call."""
        results = self._env.step(actions.reshape(self._action_shape))
        observations, rewards, terminated, truncated, info = results
        self._info = info
        if not self.freezes and (ending := self._running & (terminated | truncated)).any():
            self._endings = self.numeric_info()
            self._running &= ~ending
        return self._flat(observations), rewards, terminated, truncated, info

    def last_info(self) -> dict[str, Float64Array]:
        """Empty, unless the batch `seeds_each_world`."""
        info = self.numeric_info() if self.seeds_each_world else {}
        return {key: values for key, values in info.items() if values.ndim == 1}

    def numeric_info(self) -> dict[str, Float64Array]:
        """Gymnasium says under "_key" which worlds have a key."""
        found, ended = {}, ~self._running
        for key, values in self._info.items():
            if key[0] != "_" and is_numeric(values) and np.shape(values)[:1] == ended.shape:
                found[key] = np.array(values, float)
                found[key][ended | ~np.asarray(self._info.get(f"_{key}", True))] = np.nan
        for key, values in self._endings.items():
            found.setdefault(key, np.full_like(values, np.nan))[ended] = values[ended]
        return found

    def _flat(self, observations: Anything) -> Float32Array:
        if not self._boxed:
            each = gym.vector.utils.iterate(self._env.observation_space, observations)
            observations = [spaces.flatten(self.team.observation_space, one) for one in each]
        flat = np.asarray(observations, np.float32, "C")
        if flat.size != self._shape[0] * self._shape[1]:
            expected = self._env.observation_space.shape
            raise ValueError(f"expected observations of shape {expected}, got {flat.shape}")
        return flat.reshape(self._shape)

    def close(self) -> None:
        """Close the batch."""
        self._env.close()


class LockstepBatch:
    """Ordinary environments, side by side. Unlike Gymnasium's, a finished one is left alone."""

    freezes = True

    def __init__(self, adapters: Sequence[EnvAdapter]) -> None:
        self._adapters, self.team = adapters, adapters[0].team
        self.masks: BoolArray | None = None

    def reset(self, seeds: Int64Array) -> tuple[Float32Array, Info]:
        """Start each environment from its seed."""
        pairs = zip(self._adapters, seeds.tolist(), strict=True)
        observations, infos = zip(*(adapter.reset(seed) for adapter, seed in pairs), strict=True)
        self._observations, self._done = np.stack(observations), np.zeros(len(infos), bool)
        self._latest = [dict(info) for info in infos]  # each key's last value, in each world
        self._tracked: dict[str, Array] = {}
        for key in _TRACKED:
            if all(is_numeric(info.get(key)) for info in infos):
                values = np.array([info[key] for info in infos])
                self._tracked[key] = values if values.dtype == bool else values.astype(float)
        return self._report()

    def step(self, actions: Array) -> Step:
        """Step each environment that has not finished."""
        actions = actions.reshape(len(self._adapters), self.team.agents, -1)
        rewards = np.zeros(len(self._adapters))
        for i in (~self._done).nonzero()[0].tolist():
            adapter = self._adapters[i]
            self._observations[i], rewards[i], self._done[i], info = adapter.step(actions[i])
            self._latest[i] |= info
            for key, values in self._tracked.items():
                if is_numeric(info.get(key)) and np.shape(info[key]) == values.shape[1:]:
                    values[i] = info[key]
        observations, info = self._report()
        return observations, rewards, self._done, self._done, info

    def last_info(self) -> dict[str, Float64Array]:
        """The last value that each environment gave for each key."""
        pairs = zip(self._latest, self._adapters, strict=True)
        each = [single_numbers(latest) | adapter.shared_numbers() for latest, adapter in pairs]
        return {key: np.array([own.get(key, np.nan) for own in each]) for key in each[0]}

    def numeric_info(self) -> dict[str, Float64Array]:
        """The last value that each environment gave for each key."""
        pairs = zip(self._latest, self._adapters, strict=True)
        return stack_numbers([latest | adapter.agents_info() for latest, adapter in pairs])

    def _report(self) -> tuple[Float32Array, Info]:
        self.masks = None
        if any(adapter.masks is not None for adapter in self._adapters):
            free = np.ones((self.team.agents, *self.team.output_shape), bool)
            self.masks = np.vstack([free if a.masks is None else a.masks for a in self._adapters])
        observations = self._observations.reshape(-1, self._observations.shape[-1]).copy()
        return observations, {key: values.copy() for key, values in self._tracked.items()}

    def close(self) -> None:
        """Close every environment."""
        for adapter in self._adapters:
            adapter.env.close()


def single_numbers(info: Info) -> dict[str, float]:
    """The entries of one world's info that can be averaged over episodes."""
    return {
        str(key): float(value)
        for key, value in info.items()
        if is_numeric(value) and not np.ndim(value)
    }
