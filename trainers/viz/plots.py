"""The figures of a run."""

import base64
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from jitcore.arrays import Array, RecordArray
from trainers.evaluation import with_names
from trainers.result_files import ARCHIVE, ELITE_TABLE, NOVELTY, SPECIES
from trainers.runs.champion import Champion, load_champion
from trainers.runs.history import read_table
from trainers.viz.archives import elite_archive, novelty_archive
from trainers.viz.figures import Figure, encode, new_figure, styled
from trainers.viz.network import network_figure

NAMED_SPECIES = 9


class Plots(dict[str, Figure]):
    """matplotlib figures by name. A notebook shows them all."""

    def _repr_html_(self) -> str:
        pictures = {name: base64.b64encode(encode(x, "png", dpi=90)) for name, x in self.items()}
        return "".join(
            f'<img alt="{name}" src="data:image/png;base64,{data.decode()}">'
            for name, data in pictures.items()
        )


def plots(run: Champion | str | Path) -> Plots:
    """Draw a run.

    Args:
        run: A champion, as `train` gives it, or a run's folder. Of a champion's file alone, there
            is only the network to draw.

    Returns:
        "returns" and "network"; for NEAT, "species"; for novelty or hybrid search, "novelty" and
        "archive"; for MAP-Elites, "archive" and "coverage".

    Example:
        >>> plots(champion)["returns"].savefig("returns.pdf")
    """
    champion = run if isinstance(run, Champion) else load_champion(run)
    figures = Plots()
    with styled():
        if folder := champion.run_folder:
            figures.update(_of_logs(folder, champion.history))
        figures["network"] = network_figure(with_names(champion))
    return figures


def _of_logs(folder: Path, history: RecordArray) -> dict[str, Figure]:
    def has(name: str) -> bool:
        return (folder / name).exists() and (folder / name).stat().st_size > 0

    returns = {name: history[f"{name}_return"] for name in ("best", "mean")}
    figures = {"returns": _curves(history["generation"], returns, "return")}
    if has(SPECIES):
        figures["species"] = _species(read_table(folder / SPECIES))
    if has(NOVELTY):
        table = np.loadtxt(folder / NOVELTY, delimiter=",", skiprows=1, ndmin=2)
        novelty = {"highest": table[:, 1:].max(axis=1), "mean": table[:, 1:].mean(axis=1)}
        figures["novelty"] = _curves(table[:, 0], novelty, "novelty")
    if has(ARCHIVE):
        figures["archive"] = novelty_archive(folder, len(history))
    if has(ELITE_TABLE):
        figures |= {"archive": elite_archive(folder), "coverage": _coverage(history)}
    return figures


def _by_generation(axes: Axes, label: str) -> None:
    axes.set(xlabel="generation", ylabel=label)
    axes.xaxis.set_major_locator(
        MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
    )


def _curves(generations: Array, curves: Mapping[str, Array], label: str) -> Figure:
    figure = new_figure(6.4, 3.8)
    axes = figure.subplots()
    for name, values in curves.items():
        axes.plot(generations, values, ".-", markersize=3, linewidth=1, label=name)
    _by_generation(axes, label)
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def _coverage(history: RecordArray) -> Figure:
    figure = new_figure(8, 3.4)
    left, right = figure.subplots(1, 2)
    for axes, column, label in (left, "coverage", "cells filled"), (right, "qd_score", "QD-score"):
        axes.plot(history["generation"], history[column], ".-", markersize=3, linewidth=1)
        _by_generation(axes, label)
        axes.set_ylim(bottom=0)
        axes.grid(alpha=0.3)
    left.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _species(table: RecordArray) -> Figure:
    """Each generation's genomes, stacked by species. The largest species have a colour each."""
    keys, rows = np.unique(table["species"].astype(int), return_inverse=True)
    named = np.sort(np.argsort(-np.bincount(rows, table["size"]), kind="stable")[:NAMED_SPECIES])
    layer = np.full(len(keys), len(named))
    layer[named] = np.arange(len(named))
    generations = table["generation"].astype(int)
    sizes = np.zeros((layer.max() + 1, generations.max() + 1))
    np.add.at(sizes, (layer[rows], generations), table["size"])
    labels = [*(f"species {key}" for key in keys[named]), f"{len(keys) - len(named)} others"]
    colours = [*(f"C{i}" for i in (0, 1, 2, 3, 4, 5, 6, 8, 9)[: len(named)]), "#ccc"]

    figure = new_figure(7.4, 3.8)
    axes, edges = figure.subplots(), np.arange(sizes.shape[1] + 1) - 0.5
    stacked = np.pad(sizes, ((0, 0), (0, 1)), "edge")
    axes.stackplot(edges, stacked, labels=labels, colors=colours, step="post", linewidth=0)
    _by_generation(axes, "genomes")
    axes.margins(0)
    figure.legend(loc="outside right center", reverse=True, frameon=False)
    return figure
