"""Record missing golden files: PYTHONPATH=tests/helpers python tests/golden/record.py

A file is replaced only if its environment's `rules_version` has risen.
"""

import golden_cases as cases
import gymnasium as gym
import numpy as np

import riverworld
from trainers import load_champion
from trainers.scoring import SHIPPED

MOVES = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]


def driver(name, arguments):
    """The shipped champion, with the sensors that it knows. Its first car drifts into a wall."""
    twin = gym.make(name, **arguments | {"sensors": "focused", "typed_sensors": False})
    champion, seen = load_champion(SHIPPED / "driving.json"), twin.reset(seed=cases.SEED)[0]

    def choose(step, observation):
        nonlocal seen
        action = np.round(champion(seen) * cases.ACTION_LEVELS).astype(np.int8)
        if 120 < step < 160:
            action[:2] = 30, 100
        seen = twin.step(action / cases.ACTION_LEVELS)[0]
        return action

    return choose


def walker(name, arguments):
    """Each animat climbs the shunting model's landscape, which it makes from the whole grid."""
    twin = gym.make(name, **arguments | {"view_radius": None})
    seen, info = twin.reset(seed=cases.SEED)

    def choose(step, observation):
        nonlocal seen, info
        actions = []
        for own, place, carrying in zip(
            seen.reshape(len(info["active"]), -1), info["position"], info["carrying"], strict=True
        ):
            desires = riverworld.DEFAULT_TABLE[5 * carrying, 1:]
            iota = np.tensordot(desires, own[: 4 * 400].reshape(4, 20, 20), 1)
            heights = np.pad(riverworld.shunt(iota), 1, constant_values=-9)
            row, col = place.astype(int) + 1
            actions.append(8 + np.argmax([heights[row + r, col + c] for r, c in MOVES]))
        action = np.reshape(actions, twin.action_space.shape)
        seen, *_, info = twin.step(action)
        return action

    return choose


def decide(step, observation):
    return riverworld.DEFAULT_TABLE[int(5 * observation[5] + observation[:5].argmax())]


def trajectory(case):
    name, arguments = cases.TRAJECTORIES[case]
    if name == "RiverCrossing-Landscape":
        return cases.replay(case, None) | {"actions": []}
    policy, actions = decide, []
    if name != "RiverCrossing-Decision":
        policy = (walker if name == "RiverCrossing" else driver)(name, arguments)

    def choose(step, observation):
        actions.append(policy(step, observation))
        return actions[-1] if name.startswith("River") else actions[-1] / cases.ACTION_LEVELS

    return cases.play(case, choose) | {"actions": actions}


def main():
    for folder, names, measure in (
        ("trajectories", cases.TRAJECTORIES, trajectory),
        ("geometry", cases.GEOMETRY, cases.geometry),
        ("breeding", cases.BREEDING, cases.breed),
    ):
        for case in names:
            path, found = cases.HERE / folder / f"{case}.npz", measure(case)
            stored = np.load(path).get("rules_version", 0) if path.exists() else -1
            if found.get("rules_version", 0) > stored:
                np.savez_compressed(path, **found)
                print(f"Recorded {path.relative_to(cases.HERE)}")


if __name__ == "__main__":
    main()
