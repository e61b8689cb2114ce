"""A study's figures, as matplotlib draws them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.lines import Line2D

from jitcore.arrays import Float64Array
from trainers.evaluation import prepare_evaluation, with_names
from trainers.intervals import mean_interval
from trainers.runs.champion import load_champion
from trainers.runs.files import RETURNS
from trainers.study.design import RUN_MEASURES, Figure
from trainers.study.results import Results, Run
from trainers.study.statistics import rate_interval
from trainers.study.sweeps import name_at
from trainers.viz.figures import Figure as Canvas
from trainers.viz.figures import new_figure, styled
from trainers.viz.layout import Layout
from trainers.viz.network import draw_network
from trainers.viz.substrate import landscapes

BANDS = 20  # of return, in a heat map
SHOWN_NETWORKS = 3
LEGEND_CHARACTERS = 100  # that fit across a figure


def draw(results: Results, figure: Figure) -> Canvas | None:
    """None if no run that it shows is at hand."""
    names = [name for name in results.names(figure) if results.runs[name]]
    trained = [name for name in names if results.runs[name][0].job.settings]
    if figure.kind in ("heat_maps", "networks", "landscapes"):
        trained = [name for name in trained if _folders(results, name)]
    if not trained:
        return None
    with styled():
        if figure.kind in ("points", "lines"):
            return _means(results, figure, names)
        kinds = {
            "curves": _curves,
            "heat_maps": _heat_maps,
            "networks": _networks,
            "landscapes": _landscapes,
        }
        return kinds[figure.kind](results, figure, trained)


def _folders(results: Results, name: str) -> list[tuple[Run, Path]]:
    """The runs of a condition whose files are at hand."""
    return [(run, run.folder) for run in results.runs[name] if run.folder]


def _with_intervals(samples: Iterable[Float64Array], are_successes: bool = False) -> Float64Array:
    """Three rows: each sample's mean, and the two ends of its interval."""
    columns = []
    for values in samples:
        mean = values.mean() if len(values) else np.nan
        interval = rate_interval if are_successes and len(values) else mean_interval
        columns.append((mean, *(interval(values) or (mean, mean))))
    return np.reshape(columns, (-1, 3)).T


def _curves(results: Results, figure: Figure, names: Sequence[str]) -> Canvas:
    canvas = new_figure(8, 4.2)
    axes, lines = canvas.subplots(), []
    for name in names:
        curves = [run.best_returns for run in results.runs[name]]
        length = max(map(len, curves))  # a run that met its target early keeps its last return
        padded = np.array([np.pad(curve, (0, length - len(curve)), "edge") for curve in curves])
        mean, low, high = _with_intervals(padded.T)
        lines += axes.plot(mean)
        axes.fill_between(np.arange(length), low, high, alpha=0.2, linewidth=0)
    axes.legend(lines, names)
    axes.set(xlabel="generation", ylabel="best return (mean, 95% interval)")
    return canvas


def _series(
    results: Results, figure: Figure, names: Sequence[str]
) -> tuple[list[object], dict[str, list[Float64Array]]]:
    """The values of `by`, and for each line of the figure its runs' numbers at each of them."""
    by, points = figure.by or "", results.study.points()
    swept = {name: points[name] for name in names if name in points and by in points[name].values}
    if not swept:
        levels = results.levels(figure, figure.by)
        series = {name: [results.values(figure, name, x) for x in levels] for name in names}
        return [level.get(by) for level in levels], series
    values = list({repr(x.values[by]): x.values[by] for x in swept.values()}.values())
    series = {}
    for name in names:
        runs = results.values(figure, name)
        if name not in swept:  # it stands beside each value, to compare with
            series[name] = [runs] * len(values)
            continue
        others = {key: value for key, value in swept[name].values.items() if key != by}
        line = series.setdefault(name_at(swept[name].family, others), [np.zeros(0)] * len(values))
        line[values.index(swept[name].values[by])] = runs
    return values, series


def _means(results: Results, figure: Figure, names: Sequence[str]) -> Canvas:
    """Each condition's mean and interval, over its runs' own values."""
    (levels, series), is_rate = _series(results, figure, names), figure.success is not None
    names = list(series)
    canvas = new_figure(8.6, 4.4)
    axes, places = canvas.subplots(), np.arange(len(levels))
    marks: list[Line2D] = []
    for i, name in enumerate(names):
        shift = 0.7 * ((i + 0.5) / len(names) - 0.5) if figure.by else i
        xs, colour = places + shift * (figure.kind == "points" or not figure.by), f"C{i}"
        each = series[name]
        for x, values in () if is_rate else zip(xs, each, strict=True):
            scatter = np.linspace(-0.04, 0.04, len(values)) if len(values) > 1 else 0
            axes.plot(x + scatter + 0 * values, values, ".", color=colour, alpha=0.25)
        mean, low, high = _with_intervals(each, is_rate)
        reach = np.abs([mean - low, high - mean])
        style = "o-" if figure.kind == "lines" else "o"
        marks.append(axes.errorbar(xs, mean, reach, fmt=style, color=colour, capsize=3).lines[0])
    labels = [str(level) for level in levels] if figure.by else list(names)
    if figure.fittest:
        best = [max(np.concatenate(x), default=np.nan) for x in zip(*series.values(), strict=True)]
        marks += axes.plot(places, best, "k--")
        names.append("the fittest run")
    if figure.by == "env":
        family = labels[0].partition("-")[0] + "-" if labels else ""
        labels = [label.removeprefix(family) for label in labels]
    slanted: dict[str, Any] = {"rotation": 25, "ha": "right"} if len("".join(labels)) > 60 else {}
    axes.set_xticks(range(len(labels)), labels, **slanted)
    measure = figure.info or (figure.measure if figure.measure in RUN_MEASURES else "return")
    measure = measure.replace("_", " ")
    axes.set(xlabel=figure.by or "", ylabel=f"{measure} (runs, mean, 95% interval)")
    if is_rate:
        label = f"share of runs with {measure} of {figure.success:g} or more"
        axes.set(ylabel=label, ylim=(-0.03, 1.03))
    axes.grid(axis="y", alpha=0.3)
    if figure.by:
        fitting = LEGEND_CHARACTERS // (max(map(len, names)) + 8)  # 8 for a mark and a gap
        columns = min(max(fitting, 1), len(names))
        canvas.legend(marks, names, loc="outside upper center", ncols=columns, frameon=False)
    return canvas


def _heat_maps(results: Results, figure: Figure, names: Sequence[str]) -> Canvas:
    """The share of all genomes in each band of return, generation by generation."""
    tables = {
        name: np.vstack(
            [
                np.loadtxt(folder / RETURNS, delimiter=",", skiprows=1, ndmin=2)
                for _, folder in _folders(results, name)
            ]
        )
        for name in names
    }
    low = min(table[:, 1:].min() for table in tables.values())
    high = max(table[:, 1:].max() for table in tables.values())
    canvas = new_figure(8, 2.2 * len(names) + 0.4)
    panels = canvas.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for axes, (name, table) in zip(panels, tables.items(), strict=True):
        generations, length = np.repeat(table[:, 0], table.shape[1] - 1), int(table[:, 0].max()) + 1
        span = (0, length), (low, max(high, low + 1e-6))
        # Rounding must not decide the band of a return that lies on an edge, or stripes appear.
        returns = np.minimum(table[:, 1:].ravel() + 1e-9 * (high - low), high)
        counts = np.histogram2d(generations, returns, (length, BANDS), span)[0].T
        image = axes.imshow(
            counts / counts.sum(axis=0),
            origin="lower",
            aspect="auto",
            cmap="Greys",
            extent=(*span[0], *span[1]),
            norm=mpl.colors.PowerNorm(0.5, 0, 1),
            interpolation="nearest",
        )
        shown, runs = len(_folders(results, name)), len(results.runs[name])
        title = name if shown == runs else f"{name}: {shown} of its {runs} runs"
        axes.set(title=title, ylabel="return")
    panels[-1].set_xlabel("generation")
    canvas.colorbar(image, ax=panels, label="share of genomes")
    return canvas


def _return_in_training(folder: Path) -> float:
    metadata = load_champion(folder).metadata
    return metadata.fitness if metadata.validation_return is None else metadata.validation_return


def _ranked(results: Results, name: str) -> list[tuple[Run, Path]]:
    """By the champion's return in training, then smallness, so that no test result picks one."""

    def rank(pair: tuple[Run, Path]) -> tuple[float, float]:
        return -round(_return_in_training(pair[1]), 6), pair[0].fact("connections")

    return sorted(_folders(results, name), key=rank)


def _networks(results: Results, figure: Figure, names: Sequence[str]) -> Canvas:
    canvas = new_figure(4.2 * SHOWN_NETWORKS, 3.1 * len(names))
    for name, row in zip(
        names, canvas.subplots(len(names), SHOWN_NETWORKS, squeeze=False), strict=True
    ):
        for axes in row:
            axes.set_axis_off()
        for axes, (run, folder) in zip(row, _ranked(results, name), strict=False):
            draw_network(axes, Layout(with_names(load_champion(folder))), 3.3, 2.9)
            caption = f"{name}, run {run.job.run}: return {_return_in_training(folder):.2f}"
            axes.set_title(caption, fontsize=10)
    return canvas


def _landscapes(results: Results, figure: Figure, names: Sequence[str]) -> Canvas:
    """A champion of each condition beside any policies, in a world with `where` as arguments."""
    best = {name: _ranked(results, name)[0][1] for name in names}
    policies = {
        name: best.get(name, name)
        for name in results.names(figure)
        if name in best or any(run.job.settings is None for run in results.runs[name])
    }
    env = results.runs[names[0]][0].job.env
    return landscapes(
        {k: prepare_evaluation(v, env, figure.where, "agent") for k, v in policies.items()}, seed=0
    )
