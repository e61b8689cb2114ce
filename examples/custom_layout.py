"""Watch the shunting model cross your own river, as text: python examples/custom_layout.py"""

from pathlib import Path

import gymnasium as gym

import riverworld

layout = Path(__file__).with_name("island.txt")
env = gym.make("envs:RiverCrossing-Landscape", layout=layout, render_mode="ansi")
iota, info = env.reset(seed=0)
done = False
while not done:
    print(env.render(), end="\n\n")
    iota, _, terminated, truncated, info = env.step(riverworld.shunt(iota))
    done = terminated or truncated
print(f"solved: {info['solved']}, in {info['steps']} steps")
