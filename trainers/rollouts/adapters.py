"""One Gymnasium or PettingZoo environment as a team of like agents, checked at every step."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from inputcheck.values import Table
from jitcore.arrays import Array, BoolArray, Float32Array, Float64Array
from trainers.rollouts.masks import as_masks, find_mask
from trainers.rollouts.team import Space, Team, network_shape, team_of
from trainers.user_code import Function

Info = Table
Anything: TypeAlias = Any  # an environment of another's, or what it gives; checked as it arrives
FORMAT_1_HORIZON = 1000  # what runs of protocol 1 take for a limit that is not in plain view
_OLD_API = "that is the old gym API; update it, or wrap it with the shimmy package"


class EnvAdapter(ABC):
    """Observations come out as (agents, values) float32, and actions go in an agent a row.

    `protocol` is `Settings.protocol`.
    """

    team: Team
    horizon: int | None  # the most steps in an episode, if the environment says
    observations: list[object]  # each agent's latest, as the environment gave it
    masks: BoolArray | None = None  # (agents, outputs): the legal choices, if it says

    def __init__(self, env: Anything, protocol: int) -> None:
        self.env, self._protocol = env, protocol

    @abstractmethod
    def reset(self, seed: int) -> tuple[Float32Array, Info]:
        """Start an episode."""

    @abstractmethod
    def step(self, actions: Array) -> tuple[Float32Array, float, bool, Info]:
        """Give the observations, the team's reward, whether the episode is over, and the info."""

    @abstractmethod
    def team_observation(self) -> object:
        """The latest observation, for a policy that drives the whole team."""

    def agents_info(self) -> dict[str, Float64Array]:
        """The numbers in each agent's own info, if they have one each, as (agents, ...)."""
        return {}

    def shared_numbers(self) -> dict[str, float]:
        """The single numbers in the agents' own infos that are about their whole world."""
        return {}

    def layers(self) -> Iterator[Anything]:
        """The environment's wrappers from the outside in, and then the environment itself."""
        layer = self.env
        while layer is not None:
            yield layer
            inside = getattr(layer, "__dict__", {})
            layer = inside.get("aec_env", inside.get("env"))

    def _call(self, method: Function, count: int, *args: object, **kwargs: object) -> Anything:
        """Call `reset` or `step`, which must return `count` values."""
        try:
            result = method(*args, **kwargs)
        except (TypeError, ValueError) as error:
            if "(expected 5, got 4)" in str(error):  # as a wrapper unpacked it
                raise ValueError(f"step() returns 4 values, not 5: {_OLD_API}") from error
            if "unexpected keyword argument 'seed'" in str(error):
                raise ValueError(f"reset() takes no seed: {_OLD_API}") from error
            error.add_note(f"raised by the environment's {method.__name__}()")
            raise
        if not isinstance(result, (tuple, list)) or len(result) != count:
            got = len(result) if isinstance(result, tuple) else 1
            raise ValueError(
                f"{method.__name__}() must return {count} values, not {got}: {_OLD_API}"
            )
        if not isinstance(result[-1], dict):
            raise ValueError(f"{method.__name__}() must end with a dict, not {result[-1]!r:.60}")
        return result


class GymnasiumAdapter(EnvAdapter):
    """A Gymnasium `Env`: one agent, or the team that its metadata describes."""

    def __init__(self, env: Anything, protocol: int) -> None:
        super().__init__(env, protocol)
        self._observation_space, self._action_space = env.observation_space, env.action_space
        self.team = team_of(env.metadata, env.observation_space, env.action_space)
        # A `TimeLimit` has only this private name for its limit, unless the environment has a spec.
        stated = [
            getattr(layer, "__dict__", {}).get("_max_episode_steps") for layer in self.layers()
        ]
        limits = _step_counts([*stated, env.metadata.get("max_steps")])
        if protocol == 1:
            limits = limits[:1] or [FORMAT_1_HORIZON]
        self.horizon = min(limits, default=None)

    def reset(self, seed: int) -> tuple[Float32Array, Info]:
        """Start an episode, and check its first observation."""
        observation, info = self._call(self.env.reset, 2, seed=seed)
        return self._observe(observation, info), info

    def step(self, actions: Array) -> tuple[Float32Array, float, bool, Info]:
        """Join the agents' actions into the environment's one."""
        action = _as_action(self._action_space, actions)
        observation, reward, terminated, truncated, info = self._call(self.env.step, 5, action)
        done = bool(terminated or truncated)
        return self._observe(observation, info), _as_reward(reward), done, info

    def team_observation(self) -> object:
        """The environment's own observation."""
        return self._observation

    def _observe(self, observation: Anything, info: Info) -> Float32Array:
        team, flat = self.team, _flatten(self._observation_space, observation)
        self._observation, self.observations = observation, [observation]
        if team.agents > 1:
            self.observations = list(np.reshape(observation, (team.agents, *team.input_shape)))
        mask = find_mask(observation, info) if self._protocol > 1 else None
        self.masks = None if mask is None else as_masks(mask, team, team.agents)
        return flat.reshape(team.agents, -1)


class PettingZooAdapter(EnvAdapter):
    """A PettingZoo `ParallelEnv`. The reward is the mean over all its possible agents."""

    def __init__(self, env: Anything, protocol: int) -> None:
        super().__init__(env, protocol)
        self._names = list(env.possible_agents)
        each = [(env.observation_space(name), env.action_space(name)) for name in self._names]
        for name, pair in zip(self._names, each, strict=True):
            if pair != each[0]:
                raise ValueError(
                    f"one controller cannot drive unlike agents: {self._names[0]} has the spaces"
                    f" {each[0]} and {name} has {pair}"
                )
        self.team = Team(len(each), *each[0])
        layers = [env] if protocol == 1 else self.layers()
        stated = [getattr(layer, "max_cycles", None) for layer in layers]
        limits = _step_counts([*stated, env.metadata.get("max_steps")])
        self.horizon = min(limits, default=FORMAT_1_HORIZON if protocol == 1 else None)
        self.observations = [None] * len(each)
        self.rewards: list[float] = []  # of the agents that the last step paid
        self._flat = np.zeros((len(each), spaces.flatdim(each[0][0])), np.float32)
        self._known: dict[str, Array] = {}
        self._newest: Info = {}  # one agent's, of the last step
        self._infos: list[Info] = []  # each agent's last value of each key

    def reset(self, seed: int) -> tuple[Float32Array, Info]:
        """Start an episode, and check its first observations."""
        self._flat[:], self._known = 0, {}
        self._infos = [{} for _ in self._names]
        return self._observe(*self._call(self.env.reset, 2, seed=seed))

    def step(self, actions: Array) -> tuple[Float32Array, float, bool, Info]:
        """Send the actions of the agents that are still there."""
        present, space = set(self.env.agents), self.team.action_space
        chosen = {
            name: _as_action(space, actions[i])
            for i, name in enumerate(self._names)
            if name in present
        }
        observations, rewards, terminated, truncated, infos = self._call(self.env.step, 5, chosen)
        for name in self.env.agents:
            if terminated.get(name) or truncated.get(name):
                raise ValueError(
                    f"the agent {name!r} has ended, but is still in `agents`;"
                    " PettingZoo's API needs step() to remove it"
                )
        self.rewards = [_as_reward(reward) for reward in rewards.values()]
        flat, info = self._observe(observations, infos)
        return flat, sum(self.rewards) / len(self._names), not self.env.agents, info

    def team_observation(self) -> object:
        """All agents' observations, flat and in a row; or the only agent's own."""
        return self._flat.flatten() if self.team.agents > 1 else self.observations[0]

    def agents_info(self) -> dict[str, Float64Array]:
        """An agent that has left keeps its last."""
        return stack_numbers(self._infos)

    def shared_numbers(self) -> dict[str, float]:
        """Those that `metadata["world_info"]` names, from an agent that played the last step."""
        keys, info = self.env.metadata.get("world_info", ()), self._newest
        return {key: float(info[key]) for key in keys if is_numeric(info.get(key))}

    def _observe(
        self, observations: Mapping[str, object], infos: Mapping[str, Info]
    ) -> tuple[Float32Array, Info]:
        """An agent that has left keeps its last observation and info."""
        team, present = self.team, set(self.env.agents)
        self.masks, self._newest = None, next(iter(infos.values()), {})
        for i, name in enumerate(self._names):
            own = infos.get(name, {})
            self._infos[i] |= own
            if name in observations:
                self.observations[i] = observations[name]
                self._flat[i] = _flatten(team.observation_space, observations[name])
            elif name in present:
                raise ValueError(f"the agent {name!r} is in `agents`, but has no observation")
            mask = find_mask(observations.get(name), own) if self._protocol > 1 else None
            if mask is not None:
                if self.masks is None:
                    self.masks = np.ones((team.agents, *team.output_shape), bool)
                self.masks[i] = as_masks(mask, team, 1)[0]
            for key in ("speed", "position"):
                if is_numeric(value := own.get(key)):
                    shape = team.agents, *np.shape(value)  # type: ignore[arg-type]
                    self._known.setdefault(key, np.zeros(shape))[i] = value
        info = {key: values.copy() for key, values in self._known.items()}
        info["active"] = np.array([name in present for name in self._names])
        return self._flat.copy(), info


def is_numeric(value: object) -> bool:
    """Whether an entry of an info is a number, or an array or a plain sequence of them."""
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biuf"
    if isinstance(value, tuple | list):
        return all(isinstance(item, int | float | np.number) for item in value)
    return isinstance(value, int | float)


def stack_numbers(infos: Sequence[Info]) -> dict[str, Float64Array]:
    """Join the numeric entries of several infos along a new first axis; NaN where one has none."""
    stacked: dict[str, Float64Array] = {}
    for i, info in enumerate(infos):
        for key, value in info.items():
            if not is_numeric(value):
                continue
            if key not in stacked:
                stacked[key] = np.full((len(infos), *np.shape(value)), np.nan)
            if np.shape(value) == stacked[key].shape[1:]:
                stacked[key][i] = value
    return stacked


def _step_counts(limits: list[object]) -> list[int]:
    return [int(x) for x in limits if isinstance(x, int | float | np.number) and 1 <= x < math.inf]


def _flatten(space: Space, observation: Anything) -> Float32Array:
    """Refuse what does not fit the space. A Box's bounds are often loose, and go unchecked."""
    try:
        if isinstance(space, spaces.Box):
            flat = np.asarray(observation, np.float32)
            fits = flat.shape == space.shape or flat.squeeze().shape == space.low.squeeze().shape
        else:
            flat = np.asarray(spaces.flatten(space, observation), np.float32)
            fits = flat.size == spaces.flatdim(space)
    except (TypeError, ValueError, LookupError):
        raise ValueError(f"expected an observation in {space}, got {observation!r:.80}") from None
    if not fits:
        raise ValueError(
            f"expected an observation of shape {network_shape(space)}, as observation_space says,"
            f" got {flat.shape}"
        )
    return flat.ravel()


def _as_reward(reward: Anything) -> float:
    if not isinstance(reward, float) and np.ndim(reward):
        raise ValueError(f"expected a reward that is one number, got the shape {np.shape(reward)}")
    try:
        return float(reward)
    except (TypeError, ValueError):
        raise ValueError(f"expected a reward that is one number, got {reward!r:.60}") from None


def _as_action(space: Space, values: Array) -> object:
    if isinstance(space, spaces.Discrete):
        return values.item()
    return values.reshape(space.shape or ()).copy()  # the environment may keep it
