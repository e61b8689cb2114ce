"""A batch of one world as an ordinary environment, for a factory that makes only batches."""

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import iterate

from inputcheck.values import Table
from trainers.rollouts.adapters import Anything
from trainers.rollouts.batches import VectorEnv


class OneWorld(gym.Env[object, object]):
    """Takes the world axis off everything that a `VectorEnv` of one world gives."""

    def __init__(self, env: VectorEnv) -> None:
        if env.metadata.get("autoreset_mode") is AutoresetMode.SAME_STEP:
            raise ValueError("a batch with the autoreset_mode SameStep hides each last observation")
        self.env, self.metadata, self.render_mode = env, env.metadata, env.render_mode
        self.observation_space = env.single_observation_space
        self.action_space = env.single_action_space

    def reset(
        self, *, seed: int | None = None, options: Table | None = None
    ) -> tuple[object, Table]:
        """Start the world's episode."""
        return self._first(*self.env.reset(seed=seed, options=options))

    def step(self, action: object) -> tuple[object, float, bool, bool, Table]:
        """Act in the world."""
        actions = np.asarray(action)[None]  # the trainers' actions are all arrays or numbers
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        observation, info = self._first(observations, infos)
        return observation, rewards[0], terminated[0], truncated[0], info

    def _first(self, observations: object, infos: Table) -> tuple[object, Table]:
        info = {
            key: values[0]
            for key, values in infos.items()
            if isinstance(values, np.ndarray) and key[0] != "_" and infos.get(f"_{key}", [True])[0]
        }
        return next(iterate(self.env.observation_space, observations)), info

    def render(self) -> Anything:
        """The world's picture."""
        frames: Anything = self.env.render()
        return frames and frames[0]

    def close(self) -> None:
        """Close the batch."""
        self.env.close()
