"""Figures of what novelty search and MAP-Elites have found."""

from pathlib import Path

import msgspec
import numpy as np
from matplotlib.ticker import MaxNLocator
from scipy.sparse.linalg import svds

from jitcore.arrays import Float64Array
from trainers.result_files import ARCHIVE, ELITE_GRID, ELITE_TABLE
from trainers.runs.history import read_table
from trainers.runs.identity import read_stored
from trainers.viz.figures import Figure, new_figure

MOST_POINTS = 5000


def novelty_archive(folder: Path, generations: int) -> Figure:
    """A point for each archived behaviour; a long one by its two principal components."""
    settings = read_stored(folder)
    each = min(settings["archive_rate"], settings["population"])
    born = np.arange(generations).repeat(each)
    behaviours = np.fromfile(folder / ARCHIVE, "<f4").reshape(len(born), -1)
    stride = -(-len(born) // MOST_POINTS)
    born, points = born[::stride], behaviours[::stride].astype(float)
    labels = [f"behaviour {i}" for i in range(2)]
    if points.shape[1] == 1:
        points, labels = np.column_stack([born, points]), ["generation", "behaviour"]
    elif points.shape[1] > 2:
        points, shares = _principal_components(points)
        labels = [f"component {i + 1} ({x:.0%} of the variance)" for i, x in enumerate(shares)]
    figure = new_figure(6.2, 4.8)
    axes = figure.subplots()
    dots = axes.scatter(points[:, 0], points[:, 1], 9, born, linewidths=0)
    axes.set(xlabel=labels[0], ylabel=labels[1], title="The novelty archive")
    figure.colorbar(dots, label="generation", ticks=MaxNLocator(integer=True))
    return figure


def _principal_components(points: Float64Array) -> tuple[Float64Array, Float64Array]:
    centred = points - points.mean(axis=0)
    if len(points) < 3 or not centred.any():
        return np.zeros((len(points), 2)), np.zeros(2)
    left, sizes, _ = svds(centred, 2, rng=0)
    return (left * sizes)[:, ::-1], sizes[::-1] ** 2 / (centred**2).sum()


def elite_archive(folder: Path) -> Figure:
    """Each cell's return. Past two measures, a square shows the best of the cells behind it."""
    grid, elites = (
        msgspec.json.decode((folder / ELITE_GRID).read_bytes()),
        read_table(folder / ELITE_TABLE),
    )
    names, cells, ranges = grid["names"], [*grid["cells"], 1], [*grid["ranges"], (0, 1)]
    best = np.full((cells[1], cells[0]), np.nan)
    for elite in elites[::-1]:  # the best come last, and stay
        row = int(elite["cell_1"]) if len(names) > 1 else 0
        best[row, int(elite["cell_0"])] = elite["mean_return"]
    figure = new_figure(6.2, 4.8 if len(names) > 1 else 2.4)
    axes = figure.subplots()
    extent = (*ranges[0], *ranges[1])
    image = axes.imshow(best, origin="lower", extent=extent, aspect="auto", interpolation="none")
    axes.set(xlabel=names[0], title=f"{len(elites):,} elites in {np.prod(cells):,} cells")
    if len(names) > 1:
        axes.set_ylabel(names[1])
    else:
        axes.set_yticks([])
    figure.colorbar(
        image, label="return" if len(names) < 3 else "best return over the other measures"
    )
    return figure
