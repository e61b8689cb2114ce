"""Which rules of the road did a champion invent? python examples/conventions.py [CHAMPION...]

It reads only the cars' positions, in episodes with eight cars. A share near 50% means no rule.
"""

import sys
from itertools import combinations

import gymnasium as gym
import numpy as np

import envs  # noqa: F401 - registers the ids
from trainers import load_champion

EPISODES = 200
ABREAST_M = 8  # oncoming cars that come this near have passed each other
CROSSING_M, RIVAL_STEPS = 1, 40  # two paths cross if they come this near, within this many steps
NECK_M = 5  # from the middle of a bottleneck, within which every neck is at its narrowest


def drives(champion, name):
    """Each episode's (steps, cars) positions as x + iy; NaN for a car that no longer drives."""
    env = gym.make(f"CollectiveDrive-{name}", **champion.metadata.policy_args)
    for seed in range(10**6, 10**6 + EPISODES):
        (observation, info), path, done = env.reset(seed=seed), [], False
        while not done:
            path.append(np.where(info["active"], info["position"] @ [1, 1j], np.nan))
            observation, _, terminated, truncated, info = env.step(champion(observation))
            done = terminated or truncated
        yield np.array(path)


def pairs(paths):
    """The positions and velocities of every two cars of each episode."""
    for path in paths:
        yield from combinations(zip(path.T, np.gradient(path, axis=0).T, strict=True), 2)


def passings(paths):
    """Where two oncoming cars were closest, and whether each kept to its right."""
    for (a, velocity_a), (b, velocity_b) in pairs(paths):
        step = np.nanargmin(abs(b - a))
        are_opposed = abs(np.angle(velocity_b[step] * velocity_a[step].conj())) > np.radians(150)
        if are_opposed and abs(b - a)[step] < ABREAST_M:
            yield (a + b)[step] / 2, ((b - a)[step] * velocity_a[step].conj()).imag > 0


def crossings(paths):
    """Where two paths cross: whether the first car came from the right, and was the nearer."""
    for (a, velocity_a), (b, velocity_b) in pairs(paths):
        gaps = abs(a[:, None] - b)
        i, j = np.unravel_index(np.nanargmin(gaps), gaps.shape)
        turn = np.angle(velocity_b[j] * velocity_a[i].conj())  # positive if b came from a's right
        is_square = np.radians(45) < abs(turn) < np.radians(135)
        if is_square and gaps[i, j] < CROSSING_M and 0 < abs(i - j) < RIVAL_STEPS:
            before = max(min(i, j) - 30, 0)
            b_was_nearer = abs(b[before] - b[j]) < abs(a[before] - a[i])
            yield (j < i) == (turn > 0), (j < i) == b_was_nearer


def report(what, outcomes):
    print(f"  {what:58}{np.mean(outcomes):6.0%} of {len(outcomes):,}" if len(outcomes) else what)


def describe(name):
    print(name)
    champion = load_champion(name)
    played = {x: list(drives(champion, x)) for x in ("Junction", "Roundabout", "Bottleneck")}
    for scenario, paths in played.items():
        report(f"{scenario}: oncoming cars keep right", [x for _, x in passings(paths)])
    crossed = list(crossings(played["Junction"]))
    report("Junction: the car from the right goes first", [x for x, _ in crossed])
    report("Junction: the car that was nearer 3 s before goes first", [x for _, x in crossed])
    in_neck = [
        any(abs(place) < NECK_M for place, _ in passings([path])) for path in played["Bottleneck"]
    ]
    report("Bottleneck: episodes in which cars pass in the neck", in_neck)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["collective"]:
        describe(name)
