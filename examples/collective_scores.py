"""Score drivers on every collective task: python examples/collective_scores.py [CHAMPION...]

The first champion is also scored under Box2D. Each column is one champion.
"""

import sys
from itertools import product

import gymnasium as gym
import numpy as np

import envs  # noqa: F401 - registers the ids
from trainers import score

EPISODES = 500
ENTRIES = {"Junction": 4, "Roundabout": 4, "Bottleneck": 2}
champions = sys.argv[1:] or ["collective"]


def with_levels(name, **arguments):
    """An id, its arguments, and an environment. While that lives, no level is built twice."""
    name, arguments = f"CollectiveDrive-{name}", arguments | {"levels": EPISODES}
    return name, arguments, gym.make(name, **arguments)


def report(what, values):
    print(f"{what:44}", *(f"{value:6.3f}" for value in values), flush=True)


def unseen(champion):
    cells = product((2, 3, 4), ("Easy", "Medium", "Hard"), (1, 3, 5))
    return [
        score(champion, f"CollectiveDrive-Track{n}-{level}", env_args={"cars": cars}, episodes=20)
        for n, level, cars in cells
    ]


for (scenario, entries), cars in product(ENTRIES.items(), (8, 16)):
    name, arguments, env = with_levels(scenario, cars=cars // entries)
    for physics, whom in (("fast", champions), ("box2d", champions[:1])):
        task = {"env_args": arguments | {"physics": physics}, "episodes": EPISODES}
        rates = [score(each, name, **task).last_info["finish_rate"].mean() for each in whom]
        report(f"{scenario}, {cars} cars, {physics}: finish rate", rates)
for traffic in (2, 6):
    name, arguments, env = with_levels("Random", traffic=traffic)
    found = [score(each, name, env_args=arguments, episodes=EPISODES) for each in champions]
    report(f"Random, traffic={traffic}: return", [each.mean_return for each in found])
means = [np.mean([each.mean_return for each in unseen(champion)]) for champion in champions]
report("The nine unseen tracks: return", means)
