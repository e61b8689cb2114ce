"""Lap every circuit in a folder: python examples/real_circuits.py FOLDER [CHAMPION]

The folder holds centre lines as NAME.csv or NAME.geojson. If it also has a reference.tsv, with the
columns circuit and seconds, only those are driven, and each lap time is given beside its reference.
"""

import csv
import sys
from pathlib import Path

import numpy as np

import envs  # noqa: F401 - registers the ids
from trainers import score

EPISODES = 20
folder, champion = Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "circuit"
files = {x.stem: x for x in sorted(folder.iterdir()) if x.suffix in (".csv", ".geojson")}
references = dict.fromkeys(files, np.nan)
if (folder / "reference.tsv").exists():
    with (folder / "reference.tsv").open(encoding="utf-8-sig") as file:
        table = csv.DictReader(file, delimiter="\t")
        references = {row["circuit"]: float(row["seconds"]) for row in table}


def last_info(name, cars):
    arguments = {"track": files[name], "cars": cars}
    result = score(champion, "CollectiveDrive-Custom", env_args=arguments, episodes=EPISODES)
    return result.last_info


print(f"{'circuit':16}{'alone':>8}{'seconds':>9}{'/ reference':>13}{'three cars':>12}")
rows = []
for name, reference in references.items():
    alone, three = last_info(name, 1), last_info(name, 3)
    finished = alone["finish_rate"] == 1
    seconds = alone["seconds"][finished].mean() if finished.any() else np.nan
    rows.append((finished.mean(), seconds, seconds / reference, three["finish_rate"].mean()))
    print("{:16}{:8.1%}{:9.1f}{:13.3f}{:12.1%}".format(name, *rows[-1]))
means = np.ma.masked_invalid(rows).mean(axis=0).filled(np.nan)
print("{:16}{:8.1%}{:9.1f}{:13.3f}{:12.1%}".format("mean", *means))
