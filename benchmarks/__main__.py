"""`python -m benchmarks [GROUP...]`: one table and one chart. It needs the `benchmarks` extra."""

import contextlib
import math
import os
import sys
import warnings
from pathlib import Path

import tyro
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from benchmarks import environments, learning, painting, parallel, rl, roads, training
from benchmarks.timing import Row, cores

GROUPS = {
    "driving": environments.driving,
    "roads": roads.roads,
    "river": environments.river,
    "scaling": environments.scaling,
    "rl": rl.rl,
    "painting": painting.painting,
    "neat": training.neat_training,
    "hyperneat": training.hyperneat_training,
    "parallel": parallel.parallel,
    "commands": training.commands,
    "cmaes": learning.cmaes,
}


def main(groups: tuple[str, ...] = (), /, chart: Path = Path("runs/benchmarks.png")) -> None:
    """Time every path beside its baseline, on one core unless a row says otherwise.

    Args:
        groups: Some of driving, roads, river, scaling, rl, painting, neat, hyperneat, parallel,
            commands and cmaes; else all.
        chart: Where to save the chart.
    """
    if unknown := set(groups) - set(GROUPS):
        sys.exit(f"error: no group {unknown.pop()!r}; there are {', '.join(GROUPS)}")
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    warnings.simplefilter("ignore")  # the baselines have plenty
    table, rows = sys.stdout, []
    print("| What | Ours | Baseline | Its figure | Times better |\n|---|--:|---|--:|--:|")
    with cores(1), threadpool_limits(1), contextlib.redirect_stdout(sys.stderr):
        for row in (row for name in groups or GROUPS for row in GROUPS[name]()):
            figures = (_short(value) for value in (row.baseline_value, row.ratio))
            cells = row.what, f"{_short(row.value)} {row.unit}", row.baseline, *figures
            print("|", " | ".join(cells), "|", file=table, flush=True)
            rows.append(row)
    _draw([row for row in rows if row.baseline], chart)


def _short(value: float) -> str:
    """Three significant figures, without an exponent."""
    return "" if math.isnan(value) else f"{float(f'{value:.3g}'):,.10g}"


def _draw(rows: list[Row], path: Path) -> None:
    figure = Figure((11, 1 + 0.22 * len(rows)), layout="constrained")
    axes, places = figure.subplots(), range(len(rows))
    colours = ["C0" if row.ratio >= 1 else "C1" for row in rows]
    bars = axes.barh(places, [row.ratio - 1 for row in rows], left=1, color=colours)
    axes.bar_label(bars, [_short(row.ratio) for row in rows], padding=3, fontsize=8)
    axes.set_yticks(places, [f"{r.what} ({r.unit}) / {r.baseline}" for r in rows], fontsize=8)
    axes.set(xscale="log", xlabel="times better than the baseline", ylim=(len(rows), -1))
    axes.margins(x=0.12)
    axes.axvline(1, color="black", linewidth=0.8)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    tyro.cli(main, prog="python -m benchmarks")
