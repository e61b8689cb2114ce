"""Look an environment over before any work rests on it."""

import math
from contextlib import closing
from typing import NamedTuple

import numpy as np
from gymnasium.envs.registration import EnvSpec as Registration

from inputcheck.values import Table
from trainers.notices import notify
from trainers.rollouts.adapters import EnvAdapter, Info, PettingZooAdapter
from trainers.rollouts.env_spec import EnvSpec, name_of
from trainers.rollouts.episodes import acting_in, check_finite
from trainers.rollouts.team import Team

TRIAL_STEPS = 20


class Survey(NamedTuple):
    """What one environment offers."""

    spec: EnvSpec
    team: Team
    horizon: int | None  # the most steps in an episode, if it says
    metadata: Table
    first_info: Info
    has_masks: bool
    classes: tuple[type, ...]  # of its wrappers and itself
    registration: Registration | None  # Gymnasium's record of how it was made, if it has one

    @property
    def observation_names(self) -> tuple[str, ...]:
        """A name for each value that an agent sees; empty if the metadata has none that fit."""
        return _names(self.metadata.get("observation_names"), self.team.input_shape)

    @property
    def action_names(self) -> tuple[str, ...]:
        """Likewise, for each value or choice of an action."""
        return _names(self.metadata.get("action_names"), self.team.output_shape)


def _names(given: object, shape: tuple[int, ...]) -> tuple[str, ...]:
    """A wrapper may have changed the space and kept the names, which then mean nothing."""
    fits = isinstance(given, list | tuple) and len(given) == math.prod(shape)
    return tuple(map(str, given)) if fits else ()  # type: ignore[call-overload]


def survey(spec: EnvSpec) -> Survey:
    """Make an environment, reset it, and close it."""
    adapter = spec.adapter()
    with closing(adapter.env) as env:
        _, info = adapter.reset(0)
        layers = list(adapter.layers())
        claim = env.metadata.get("team")
        agents = claim.get("agents", 1) if isinstance(claim, dict) else 1
        if agents > adapter.team.agents:
            notify(
                f"a wrapper has changed the spaces of {name_of(spec.env)}, and nothing says which"
                f" values are whose, so one policy drives all {agents} agents at once. For a"
                " shared policy, have the wrapper keep each agent's values together and give one"
                ' agent\'s shapes in metadata["team"]'
            )
        registration = getattr(layers[-1], "spec", None)
        return Survey(
            spec=spec,
            team=adapter.team,
            horizon=adapter.horizon,
            metadata=dict(env.metadata),
            first_info=info,
            has_masks=adapter.masks is not None,
            classes=tuple(map(type, layers)),
            registration=registration if isinstance(registration, Registration) else None,
        )


def can_play_side_by_side(spec: EnvSpec) -> bool:
    """Try two copies for a few steps. They cannot if they share, say, NumPy's global generator."""
    name, first, second = name_of(spec.env), spec.adapter(), spec.adapter()
    with closing(first.env), closing(second.env):
        if set(map(id, first.layers())) & set(map(id, second.layers())):
            raise ValueError(
                f"{name} gives the same instance every time, {first.env}. Episodes run side by"
                " side, so it must make a new one at each call"
            )
        alone, rewards = _trial(first)
        if any(map(any, rewards)) and all(math.isclose(sum(x), 0, abs_tol=1e-9) for x in rewards):
            notify(
                f"the agents' rewards in {name} add up to 0, as in a contest. One policy drives"
                " them all for their mean reward, so it has nothing to learn"
            )
        if _trial(first)[0] != alone:
            notify(f"{name} plays differently each time for one seed, so no result will repeat")
            return True
        return _trial(first, beside=second)[0] == alone


def _trial(
    adapter: EnvAdapter, beside: EnvAdapter | None = None
) -> tuple[list[object], list[list[float]]]:
    """Act at random from one seed. Give all that was seen, and each step's rewards by agent."""
    team, rng = adapter.team, np.random.default_rng(0)
    observations, info = adapter.reset(0)
    seen: list[object] = []
    rewards, done, other_done = [], False, True
    for _ in range(TRIAL_STEPS):
        check_finite(observations[acting_in(info, team.agents)])
        seen.append(observations.tobytes())
        outputs = rng.uniform(-1, 1, (team.agents, math.prod(team.output_shape))).astype(np.float32)
        if beside:
            if other_done:
                beside.reset(1)
            other_done = beside.step(team.actions(-outputs, beside.masks))[2]
        observations, reward, done, info = adapter.step(team.actions(outputs, adapter.masks))
        seen.append(repr(reward))
        if isinstance(adapter, PettingZooAdapter):
            rewards.append(adapter.rewards)
        if done:
            break
    return seen, rewards
