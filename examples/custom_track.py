"""Evolve drivers for your own track: python examples/custom_track.py [GENERATIONS]"""

import sys
from pathlib import Path

from trainers import score, train

arguments = {"track": Path(__file__).with_name("figure_eight.toml")}
generations = int(sys.argv[1]) if len(sys.argv) > 1 else 40
champion = train("CollectiveDrive-Custom", env_args=arguments, generations=generations)
print(f"fitness {score(champion, env_args=arguments).mean_return:.3f}")
