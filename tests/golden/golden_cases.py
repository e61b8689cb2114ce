"""What the golden files pin, and how each is measured. It uses only names that the manual shows."""

import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
from probes import track_geometry

import envs  # noqa: F401 - registers the ids
import riverworld
from trainers import train

HERE = Path(__file__).parent
SEED = 7
STRIDE = 10  # steps between stored observations; rewards and endings are kept for every step
ACTION_LEVELS = 100  # a stored driving action is a whole number of hundredths

TRACKS = ["Track1"] + [f"Track{n}-{x}" for n in (2, 3, 4) for x in ("Easy", "Medium", "Hard")]
CUSTOM = {"track": HERE / "custom-track.toml"}
DRIVING = {name: (name, {}) for name in (*TRACKS, "Random")} | {
    "Custom": ("Custom", CUSTOM),
    "Track1-options": (
        "Track1",
        {"reward": "dense", "sensors": "focused", "typed_sensors": True, "cars": 5, "width": 20},
    ),
    "Random-merges": ("Random", {"merges": 2, "traffic": 6, "hills": 2, "cars": 2}),
}
TRAJECTORIES = {
    f"{case}-{physics}": (f"CollectiveDrive-{name}", arguments | {"physics": physics})
    for case, (name, arguments) in DRIVING.items()
    for physics in ("fast", "box2d")
} | {
    "RiverCrossing": ("RiverCrossing", {}),
    "RiverCrossing-options": (
        "RiverCrossing",
        {"animats": 3, "view_radius": 2, "reward": "dense", "step_cost": 0.01},
    ),
    "RiverCrossing-Landscape": ("RiverCrossing-Landscape", {}),
    "RiverCrossing-Landscape-options": (
        "RiverCrossing-Landscape",
        {"size": 30, "random_resource": True, "width": 4, "step_cost": 0.01},
    ),
    "RiverCrossing-Decision": ("RiverCrossing-Decision", {}),
}

VARIED = {"length": (400, 1500), "width": (12, 40), "curves": (0, 2), "merges": 2, "traffic": 5}
GEOMETRY = (
    {name: (f"CollectiveDrive-{name}", {}, 0) for name in TRACKS}
    | {f"Random-{seed}": ("CollectiveDrive-Random", {}, seed) for seed in (0, 1, 2**31)}
    | {f"Random-varied-{seed}": ("CollectiveDrive-Random", VARIED, seed) for seed in (3, 4)}
)

# Each spells out its settings in a file, so that a change to a built-in preset leaves it alone.
BREEDING = {
    "neat-python": ("CollectiveDrive-Track1", "neat"),
    "sharpneat": ("CollectiveDrive-Track1", "neat"),
    "sharpneat-mating": ("CollectiveDrive-Track1", "neat"),
    "gauci": ("RiverCrossing-Landscape", "hyperneat"),
    "hybrid": ("RiverCrossing-Landscape", "hyperneat"),
}


def play(case, choose):
    """Play a case's episode. `choose(step, observation)` gives each action."""
    name, arguments = TRAJECTORIES[case]
    env = gym.make(name, **arguments)
    observation, info = env.reset(seed=SEED)
    samples, steps, done = [{"observation": observation, **info}], [], False
    while not done:
        observation, reward, terminated, truncated, info = env.step(choose(len(steps), observation))
        steps.append((reward, terminated, truncated))
        done = terminated or truncated
        if done or len(steps) % STRIDE == 0:
            samples.append({"observation": observation, **info})
    columns = {key: np.array([sample[key] for sample in samples]) for key in samples[0]}
    return columns | {"steps": np.array(steps), "rules_version": env.metadata["rules_version"]}


def replay(case, actions):
    """Play stored actions, so that rounding in an observation cannot grow through a policy."""

    def choose(step, observation):
        if case.startswith("RiverCrossing-Landscape"):
            return landscape(step, observation)
        assert step < len(actions), "the episode lasts longer than it did"
        return actions[step] if case.startswith("River") else actions[step] / ACTION_LEVELS

    return play(case, choose)


def landscape(step, iota):
    """The shunting model's, but flat once, late on, so that the animat roams."""
    return riverworld.shunt(iota) * (step != 11)


def geometry(case):
    name, arguments, seed = GEOMETRY[case]
    env = gym.make(name, **arguments)
    env.reset(seed=seed)
    return track_geometry(env) | {"rules_version": env.metadata["rules_version"]}


def breed(case):
    env, trainer = BREEDING[case]
    with tempfile.TemporaryDirectory() as folder:
        champion = train(
            env, trainer=trainer, preset=HERE / "breeding" / f"{case}.toml", out=folder, workers=1
        )
        tables = {
            name: np.loadtxt(Path(folder, f"{name}.csv"), delimiter=",", skiprows=1)
            for name in ("returns", "species")
        }
        history = np.genfromtxt(Path(folder, "history.csv"), delimiter=",", names=True)
    links = [(node.key, *link) for node in champion.network.nodes for link in node.links]
    return tables | {"connections": history["mean_connections"], "champion": np.array(links)}
