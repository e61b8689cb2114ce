"""A deceptive maze: heading for the goal leads into a dead end, and the way out leads away.

From this folder, compare:

    python -m trainers.neat --env maze:Maze --episodes 1 --target 1
    python -m trainers.neat --env maze:Maze --episodes 1 --target 1 --search novelty \
        --behaviour maze:destination
    python -m trainers.mapelites --env maze:Maze --episodes 1 --target 1 --ranges 0 1 0 1

`python -m trainers.study maze-study.toml` does each many times, and counts the successes.
"""

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

MAP = """
################
#..............#
#......G.......#
#..............#
#...########...#
#...#......#...#
#...#......#...#
#...#......#...#
#.###......###.#
#.#..........#.#
#.#....S.....#.#
#.#..........#.#
#.#..........#.#
#..............#
#..............#
################
"""
CELLS = np.array([list(row) for row in MAP.split()])
WALLS, SIZE = CELLS == "#", len(CELLS)
START, GOAL = (np.argwhere(mark == CELLS)[0] + 0.5 for mark in "SG")
STEPS, SPEED, NEAR = 100, 0.5, 1.0  # the last two in cells
FEELERS = np.array([[-1, 0], [0, 1], [1, 0], [0, -1]])[:, None] * np.arange(0.5, 3.5, 0.5)[:, None]


def is_wall(places):
    rows, cols = np.moveaxis(places.astype(int).clip(0, SIZE - 1), -1, 0)
    return WALLS[rows, cols]


class Maze(gym.vector.VectorEnv):
    """A robot sees how near the walls are on four sides, and the way to the goal.

    It chooses its velocity. At the end it earns 1 for having reached the goal, or else less the
    farther from the goal it stands.
    """

    def __init__(self, num_envs, render_mode=None):
        self.num_envs, self.render_mode = num_envs, render_mode
        self.metadata = {
            "render_modes": ["rgb_array"],
            "max_steps": STEPS,
            "autoreset_mode": gym.vector.AutoresetMode.DISABLED,
            "freezes_finished_worlds": True,
            "observation_names": ["north", "east", "south", "west", "goal south", "goal east"],
            "action_names": ["south", "east"],
        }
        self.single_observation_space = spaces.Box(-1, 1, (6,))
        self.single_action_space = spaces.Box(-1, 1, (2,))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed=None, options=None):
        self.places, self.steps = np.tile(START, (self.num_envs, 1)), 0
        self.arrived = np.zeros(self.num_envs, bool)
        return self.observe(), {"position": self.places / SIZE}

    def step(self, actions):
        moving = ~self.arrived
        for axis in np.eye(2):  # one axis at a time, so that it slides along a wall
            moved = self.places + SPEED * axis * np.clip(actions, -1, 1)
            self.places = np.where((moving & ~is_wall(moved))[:, None], moved, self.places)
        self.steps += 1
        distances = np.linalg.norm(GOAL - self.places, axis=1)
        self.arrived = distances < NEAR
        truncated = ~self.arrived & (self.steps >= STEPS)
        rewards = np.where(self.arrived, moving, truncated * (1 - distances / SIZE))
        return self.observe(), rewards, self.arrived, truncated, {"position": self.places / SIZE}

    def observe(self):
        touches = is_wall(self.places[:, None, None] + FEELERS)
        nearness = np.maximum.accumulate(touches, axis=2).mean(axis=2)
        return np.hstack([nearness, (GOAL - self.places) / SIZE]).astype(np.float32)

    def render(self):
        frames = []
        for place in self.places:
            frame = np.where(WALLS, 60, 240).repeat(24, 0).repeat(24, 1)[..., None].repeat(3, 2)
            for (row, col), colour in ((GOAL * 24, (40, 160, 70)), (place * 24, (230, 120, 30))):
                frame[int(row) - 7 : int(row) + 7, int(col) - 7 : int(col) + 7] = colour
            frames.append(frame.astype(np.uint8))
        return frames


def destination(trace):
    """Where the robot ended up."""
    return trace.position[-1]
