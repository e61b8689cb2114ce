"""Figures of what a substrate computes."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import rankdata

from hyperneat import PaintedBatch
from jitcore.arrays import FloatArray
from trainers.evaluation import Evaluation
from trainers.viz.figures import Figure, new_figure

MOMENTS = 2  # of an episode: on the river, seeking a stone and then carrying it


def weight_pattern(evaluation: Evaluation, cell: tuple[int, ...]) -> Figure:
    """The weights into one output, each at its source's coordinates."""
    assert evaluation.champion is not None
    substrate, team = evaluation.champion.metadata.substrate, evaluation.survey.team
    assert substrate is not None
    shape = team.output_shape
    cell = cell or tuple(side // 2 for side in shape)
    if len(cell) != len(shape) or not all(0 <= i < n for i, n in zip(cell, shape, strict=False)):
        raise ValueError(f"--cell {' '.join(map(str, cell))} is not in outputs of shape {shape}")
    *_, sources, targets = substrate.layers(team.input_shape, shape)
    target = np.ravel_multi_index(cell, shape)
    painted = PaintedBatch([evaluation.champion.network], substrate, team.input_shape, shape)
    weights = painted.weights(depth=-1)[: len(sources), target]

    figure = new_figure(5.6, 4.6)
    axes, reach = figure.subplots(), np.abs(weights).max() or 1
    style: dict[str, Any] = {"marker": "s", "cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
    dots = axes.scatter(
        sources[:, 0], sources[:, 1], c=weights, s=min(62_000 / len(sources), 900), **style
    )
    axes.plot(*targets[target], "k+", markersize=12)
    axes.set(title=f"Weights into output {cell} (+)", xlabel="x1", ylabel="y1", aspect="equal")
    ticks = np.linspace(-1, 1, 5)
    axes.set(xlim=(-1.1, 1.1), ylim=(1.1, -1.1), xticks=ticks, yticks=ticks)
    figure.colorbar(dots, label="weight")
    return figure


def landscapes(evaluations: Mapping[str, Evaluation], seed: int) -> Figure:
    """Each policy's output for the same observations, as the first of them plays one world."""
    first = next(iter(evaluations.values()))
    arguments = {**first.spec.args, **first.survey.metadata.get("picture_args", {})}
    adapter = replace(first.spec, args=arguments).adapter()
    team, acting = adapter.team, np.ones(adapter.team.agents, bool)
    actors = {name: each.actor(adapter) for name, each in evaluations.items()}
    moments: list[tuple[FloatArray, list[FloatArray]]] = []  # what was seen, and each answer
    done = False
    with closing(adapter.env):
        observations, _ = adapter.reset(seed)
        while len(moments) < MOMENTS and not done:
            actions = [act(observations, acting, adapter.masks).copy() for act in actors.values()]
            moments.append((observations[0], [each[0] for each in actions]))
            observations, _, done, _ = adapter.step(actions[0])

    figure = new_figure(2.9 * (len(actors) + 1), 2.9 * len(moments) + 0.7)
    panels = figure.subplots(len(moments), len(actors) + 1, squeeze=False)
    reach = max(np.abs(seen).max() for seen, _ in moments) or 1
    for step, (row, (seen, outputs)) in enumerate(zip(panels, moments, strict=True)):
        plane = _as_plane(seen, team.input_shape)
        observed = row[0].imshow(
            plane, cmap="RdBu_r", vmin=-reach, vmax=reach, interpolation="none"
        )
        row[0].set(title=f"observation at step {step}", xticks=[], yticks=[])
        for axes, name, output in zip(row[1:], actors, outputs, strict=True):
            ranks = rankdata(output, "dense") - 1
            plane = _as_plane(ranks / max(ranks.max(), 1), team.action_space.shape or ())
            ranked = axes.imshow(plane, vmin=0, vmax=1, interpolation="none")
            axes.set(title=name, xticks=[], yticks=[])
    for axes in panels.flat:
        axes.spines[:].set_visible(True)
    below: dict[str, Any] = {"location": "bottom", "shrink": 0.8, "pad": 0.03}
    figure.colorbar(observed, ax=panels[:, 0], label="observed value", aspect=16, **below)
    bar = figure.colorbar(
        ranked, ax=panels[:, 1:], label="output, by rank", aspect=16 * len(actors), **below
    )
    bar.set_ticks([0, 1], labels=["lowest", "highest"])
    return figure


def _as_plane(values: FloatArray, shape: tuple[int, ...]) -> FloatArray:
    return values.reshape(shape[0] if len(shape) > 1 else 1, -1)
