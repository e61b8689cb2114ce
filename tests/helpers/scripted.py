"""Drivers written by hand, and a way to score them."""

import gymnasium as gym
import numpy as np

from envs.driving.dynamics.motion import MAX_STEER_RAD, WHEELBASE_M
from envs.driving.state import MAX_SPEED_MPS

TRACKS = ["CollectiveDrive-Track1"] + [
    f"CollectiveDrive-Track{number}-{level}"
    for number in (2, 3, 4)
    for level in ("Easy", "Medium", "Hard")
]


def play_batch(name, policy, episodes, seed=0, **arguments):
    """Give each episode's return, and the last info. `policy` maps (..., values) to (..., 2)."""
    env = gym.make_vec(name, episodes, autoreset_mode="Disabled", **arguments)
    observations, info = env.reset(seed=seed)
    returns, done = np.zeros(episodes), np.zeros(episodes, bool)
    while not done.all():
        actions = policy(observations.reshape(episodes, env.metadata["team"]["agents"], -1))
        observations, rewards, terminated, truncated, info = env.step(actions.reshape(episodes, -1))
        returns, done = returns + rewards, terminated | truncated
    return returns, info


def steady_road_follower(speed_mps):
    """`follow_road`, at one speed."""

    def policy(observation):
        pedal = speed_mps - MAX_SPEED_MPS * observation[..., 6]
        return np.stack([follow_road(observation)[..., 0], pedal], axis=-1)

    return policy


def blind_follower(gain, speed):
    """Head for the next checkpoint at a steady speed, ignoring the sensors."""

    def policy(observation):
        return np.stack([gain * observation[..., -2], 10 * (speed - observation[..., -1])], axis=-1)

    return policy


class CarefulDriver:
    """Knows the map: follows a line that clears obstacles and oncoming lanes, and gives way."""

    CRUISE_MPS = 16.0

    def __init__(self, env):
        self.simulation = env.unwrapped.simulation
        track = self.simulation.track(0)
        self.paths = [self.plan(track, route) for route in range(len(track.lines))]

    @staticmethod
    def plan(track, route):
        """The cheapest gentle path through a lattice of offsets, by dynamic programming."""
        line = track.lines[route]
        along, offsets = np.arange(0, line.length_m + 40, 5.0), np.arange(-12, 12.1, 0.5)
        x, y, *_ = track.roads.places(route, along[:, None], offsets)
        cost = np.zeros_like(x)
        for box in track.obstacles:
            dx, dy = x - box["x"], y - box["y"]
            ahead, left = dx * box["cos"] + dy * box["sin"], dy * box["cos"] - dx * box["sin"]
            gap = abs(left) - box["half_width"]
            cost += (abs(ahead) < box["half_length"] + 10) * (4 - gap).clip(0) ** 2 * 100
        for lane in track.arrays.lanes[~track.arrays.lanes["crossing"]]:
            cost += (4 - abs(offsets - lane["offset"])).clip(0) * 3
        cost[0] += 1e3 * abs(offsets)
        swerve, choices = 4 * (offsets[:, None] - offsets) ** 2, []
        for i in range(1, len(along)):
            choices.append((cost[i - 1] + swerve).argmin(axis=1))
            cost[i] += (cost[i - 1] + swerve).min(axis=1)
        picks = [cost[-1].argmin()]
        for choice in reversed(choices):
            picks.append(choice[picks[-1]])
        steps = np.arange(len(along)), picks[::-1]
        return x[steps] + 1j * y[steps]

    def __call__(self):
        bodies = self.simulation.cars.bodies[0]
        places, headings = bodies["x"] + 1j * bodies["y"], bodies["cos"] + 1j * bodies["sin"]
        velocities, actions = bodies["vx"] + 1j * bodies["vy"], []
        for i, path in enumerate(self.paths):
            nearest = abs(path - places[i]).argmin()
            aim = (path[min(nearest + 2, len(path) - 1)] - places[i]) / headings[i]
            steer = np.arctan(2 * WHEELBASE_M * aim.imag / abs(aim) ** 2) / MAX_STEER_RAD
            target = self.CRUISE_MPS - 2 * i  # so that they reach a merge in turn
            for other in range(len(self.paths), len(bodies)):
                apart = (places[other] - places[i]) / headings[i]
                crosses = abs((velocities[other] / headings[i]).imag) > 0.7 * abs(velocities[other])
                if crosses and 8 < apart.real < 35 and -50 < apart.imag < -3:
                    target = 0.5 * (apart.real - 12) if apart.real > 12 else target
            actions += [steer, target - abs(velocities[i])]
        return np.array(actions)


ROAD_SENSORS = {"lookahead": (7, 15, 30)}


def follow_road(observation):
    """Steer for the centre line, and slow for bends. It needs `ROAD_SENSORS`."""
    near, middle, far = np.moveaxis(np.pi * observation[..., -3:], -1, 0)
    steer = np.arctan(2 * WHEELBASE_M * np.sin(near) / 7) / MAX_STEER_RAD
    bend = np.maximum(abs(middle) / 7.5, abs(far) / 15)
    target_mps = np.sqrt(5 / (bend + 1e-6)).clip(6, 20)
    return np.stack([steer, target_mps - MAX_SPEED_MPS * observation[..., 6]], axis=-1)
